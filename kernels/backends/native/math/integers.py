"""Integer operations, which NumPy defines for every operand although C does not."""

from collections.abc import Callable

from sot_kernels.backends.native.llvm.values import BOOL, F32, F64, I32, I64, U64, Type, Value
from sot_kernels.backends.native.math.literals import known_int


def _is_signed(x: Value) -> bool:
    return x.type.kind == "i"


def _unsigned(x: Value) -> Value:
    return x.to(Type("u", x.type.bits))


def absolute(x: Value) -> Value:
    if not _is_signed(x):
        return x
    return x.fn.call(x.type, f"llvm.abs.{x.type.mangled}", x, x.fn.const(BOOL, 0))


def sign(x: Value) -> Value:
    return (x.maximum(-1) if _is_signed(x) else x).minimum(1)


def compare(relation: Callable[[Value, Value], Value], a: Value, b: Value) -> Value:
    """Also compares int64 with uint64, exactly."""
    if a.type.kind == b.type.kind:
        return relation(a, b)
    negative = (a if _is_signed(a) else b) < 0
    a_rank, b_rank = (a.to(I64).coerce(0 if _is_signed(x) else 1) for x in (a, b))
    return negative.select(relation(a_rank, b_rank), relation(a.to(U64), b.to(U64)))


def left_shift(x: Value, count: Value) -> Value:
    return (_unsigned(count) < x.type.bits).select(x << count, 0)


def right_shift(x: Value, count: Value) -> Value:
    if _is_signed(x):
        return x >> _unsigned(count).minimum(x.type.bits - 1)
    return (count < x.type.bits).select(x >> count, 0)


def _truncated_division(a: Value, b: Value) -> tuple[Value, Value]:
    """C's quotient and remainder; both are 0 for a divisor of 0, and the quotient wraps for one of -1."""
    traps = _unsigned(b + 1) <= 1 if _is_signed(a) else b.eq(0)
    divisor = b if known_int(b) not in (None, 0, -1) else traps.select(1, b)
    if a.type.lanes > 1 and a.type.bits <= 32 and divisor is not b:
        # No vector instruction divides integers. A float's rounding error is too small to reach the next integer.
        real, whole = (F32, I32) if a.type.bits <= 16 else (F64, a.type)
        quotient = (a.to(real) / divisor.to(real)).to(whole).to(a.type)
        rest = a - quotient * divisor
    else:
        quotient, rest = a // divisor, a % divisor
    return traps.select(b.eq(0).select(0, -a), quotient), rest


def _floored_division(a: Value, b: Value) -> tuple[Value, Value]:
    divisor = known_int(b)
    if divisor is not None and divisor > 0:
        if divisor.bit_count() == 1:
            return a >> divisor.bit_length() - 1, a & divisor - 1
        if _is_signed(a):
            # For negative a, a // b == ~(~a // b).
            flip = a >> a.type.bits - 1
            quotient = flip ^ (_unsigned(a ^ flip) // divisor)
            return quotient, a - quotient * b
    quotient, rest = _truncated_division(a, b)
    if not _is_signed(a):
        return quotient, rest
    rounded_up = rest.ne(0) & ((rest ^ b) < 0)
    return quotient - rounded_up.to(a.type), rest + rounded_up.select(b, 0)


def floor_divide(a: Value, b: Value) -> Value:
    return _floored_division(a, b)[0]


def remainder(a: Value, b: Value) -> Value:
    return _floored_division(a, b)[1]


def fmod(a: Value, b: Value) -> Value:
    return _truncated_division(a, b)[1]


def power(base: Value, exponent: Value) -> Value:
    count = known_int(_unsigned(exponent))
    if count is not None:
        return repeated_product(base, count)
    fn = base.fn
    result, square, rest = fn.variable(base.coerce(1)), fn.variable(base), fn.variable(_unsigned(exponent))
    with fn.forever() as done:
        factor, bits = square.get(), rest.get()
        result.set(result.get() * (bits & 1).ne(0).select(factor, 1))
        fn.jump_if(~(bits > 1).any(), done)
        square.set(factor * factor)
        rest.set(bits >> 1)
    return result.get()


def repeated_product(base: Value, count: int) -> Value:
    if count <= 1:
        return base if count else base.coerce(1)
    half = repeated_product(base, count // 2)
    return half * half * base if count % 2 else half * half


def overflows(operation: str, a: Value, b: Value) -> Value:
    """`operation` is add, sub or mul."""
    flags = a.type.like(BOOL)
    sign = "u" if a.type.kind == "u" else "s"
    name, pair = f"llvm.{sign}{operation}.with.overflow.{a.type.mangled}", f"{{{a.type}, {flags}}}"
    a.fn.module.declare(name, f"declare {pair} @{name}({a.type}, {b.type})")
    both = a.fn.emit(a.type, f"call {pair} @{name}({a}, {b})")
    return a.fn.emit(flags, f"extractvalue {pair} {both.name}, 1")
