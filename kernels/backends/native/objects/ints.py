"""Emits the reading and overwriting of the digits of a Python int."""

from sot_kernels.backends.native.llvm.values import I64, U64, Value
from sot_kernels.backends.native.objects.layouts import (
    DIGIT_BITS,
    INT_DIGITS,
    INT_HAS_TAG,
    INT_HEADER,
    SHARED_INTS,
    U32,
)


def _has_at_most(header: Value, digits: int) -> Value:
    return header.to(U64) < 8 * (digits + 1) if INT_HAS_TAG else (header + digits).to(U64) <= 2 * digits


def read_compact(obj: Value) -> tuple[Value, Value]:
    """Returns whether the int has at most one digit, and its value if so. Even zero has room for a digit."""
    header = INT_HEADER.get(obj)
    sign = 1 - (header & 3) if INT_HAS_TAG else header
    return _has_at_most(header, 1), sign * INT_DIGITS[0].get(obj).to(I64)


def read(obj: Value, too_large: str) -> Value:
    """Returns the value of an int with at most two digits, and jumps to the label for any other."""
    fn = obj.fn
    is_compact, compact = read_compact(obj)
    value = fn.variable(compact)
    with fn.when(~is_compact, rare=True):
        header = INT_HEADER.get(obj)
        fn.jump_if(~_has_at_most(header, 2), too_large)
        low, high = (digit.get(obj).to(I64) for digit in INT_DIGITS)
        value.set((1 - (header & 3) if INT_HAS_TAG else header >> 1) * (high << DIGIT_BITS | low))
    return value.get()


def overwrite(obj: Value, value: Value, unfit: str) -> None:
    """Gives another value to an int that nothing else refers to. Jumps to the label if that needs another object."""
    fn = obj.fn
    fn.jump_if((value - SHARED_INTS.start).to(U64) < len(SHARED_INTS), unfit)
    is_negative = value < 0
    size = is_negative.select(-value, value).to(U64)
    high = size >> DIGIT_BITS
    is_long = high.ne(0)
    with fn.when(is_long):
        fn.jump_if((high >> DIGIT_BITS).ne(0) | _has_at_most(INT_HEADER.get(obj), 1), unfit)
        INT_DIGITS[1].set(obj, high.to(U32))
    INT_DIGITS[0].set(obj, size.to(U32) & (1 << DIGIT_BITS) - 1)
    digits = is_long.to(I64) + 1
    INT_HEADER.set(obj, digits * 8 + is_negative.to(I64) * 2 if INT_HAS_TAG else is_negative.select(-digits, digits))
