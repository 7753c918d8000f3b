"""Works out which operations had a floating-point error, once a kernel has come upon an infinity or a NaN.

The kernel spills its operands as rows of float64, one number for each lane. A program, which is data, says how each
row came from the others. Plain arithmetic is done again here, so the kernel need not keep those results.
"""

import enum

from sot_kernels.backends.native.llvm import jit
from sot_kernels.backends.native.llvm.module import Function, Import, Module
from sot_kernels.backends.native.llvm.target import host
from sot_kernels.backends.native.llvm.values import F32, F64, I32, I64, PTR, U8, Value
from sot_kernels.backends.native.math.ieee import isfinite, isnan
from sot_kernels.backends.native.runtime.linking import permanent

STEP_WORDS = 5  # How it was computed, the rows of its two operands and of its result, and the offset of its flags.
SILENT = -1  # In place of that offset.


class How(enum.IntFlag):
    """With none of the first four, the result has been spilled too."""

    ADD, SUBTRACT, MULTIPLY, DIVIDE = 1, 2, 4, 8
    SINGLE = 16  # In float32.
    # An infinity from finite operands is an overflow, unless one of these makes it a division by zero.
    POLE_AT_FIRST, POLE_AT_SECOND, ONLY_POLES = 32, 64, 128


def examine(program: Value, steps: int, rows: Value, lanes: int, chosen: Value, flags: Value) -> Value:
    """`chosen` has a bit for each lane to look at. Returns whether an error was found that was not in the log."""
    fn = program.fn
    args = program, fn.const(I64, steps), rows, fn.const(I64, lanes), chosen, flags
    return fn.call(I64, "sot_examine", *args, address=Import(_library(), "sot_examine")).ne(0)


@permanent
def _library() -> jit.Library:
    module = Module(host())
    fn = Function(module, I64, [PTR, I64, PTR, I64, I64, PTR])
    program, steps, rows, lanes, chosen, flags = fn.params
    news = fn.zeroed(I64)
    with fn.loop(0, lanes) as lane, fn.when((chosen >> lane & 1).ne(0)), fn.loop(0, steps) as step:
        how, *numbers, offset = ((program + (step * STEP_WORDS + at) * 4).load(I32).to(I64) for at in range(STEP_WORDS))
        *operands, place = (rows + (number * lanes + lane) * 8 for number in numbers)
        a, b = (each.load(F64) for each in operands)
        place.store(result := _result(how, a, b, place.load(F64)))
        is_new = isnan(result).select(~isnan(a) & ~isnan(b), ~isfinite(result) & isfinite(a) & isfinite(b))
        with fn.when(is_new & offset.ne(SILENT)):
            is_pole = _has(how, How.ONLY_POLES) | _has(how, How.POLE_AT_FIRST) & a.eq(0)
            is_pole |= _has(how, How.POLE_AT_SECOND) & b.eq(0)
            flag = flags + offset + isnan(result).select(2, is_pole.select(0, fn.const(I64, 1)))  # The place in KINDS.
            news.set(news.get() | flag.load(U8).eq(0).to(I64))
            flag.store(fn.const(U8, 1))
    fn.ret(news.get())
    module.define(fn, "sot_examine", exported=True)
    return jit.Library(module, ["sot_examine"])


def _has(how: Value, bit: How) -> Value:
    return (how & bit.value).ne(0)


def _result(how: Value, a: Value, b: Value, spilled: Value) -> Value:
    """Rounding these four to float64 and then to float32 gives the same as rounding once."""
    result = spilled
    for bit, value in (How.ADD, a + b), (How.SUBTRACT, a - b), (How.MULTIPLY, a * b), (How.DIVIDE, a / b):
        result = _has(how, bit).select(value, result)
    return _has(how, How.SINGLE).select(result.to(F32).to(F64), result)
