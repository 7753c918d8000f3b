"""Emits the code that notices, at almost no cost, that there may have been a floating-point error somewhere.

The processor keeps flags for plain arithmetic. The results of other functions are tested here, with no branch. That is
enough for a graph with no effects, which can be run again with the alarms of `alarms.py` to find out more.
"""

from collections.abc import Callable, Sequence

from sot_kernels.backends.native import numbers
from sot_kernels.backends.native.entry import capi
from sot_kernels.backends.native.llvm.module import Function, Variable
from sot_kernels.backends.native.llvm.values import BOOL, I32, U8, Type, Value
from sot_kernels.backends.native.loops.lanes import Lanes
from sot_kernels.backends.native.math import Number, faults
from sot_kernels.backends.native.math.ieee import as_bits
from sot_kernels.ir.float_errors import Operation

_FLAGGED = frozenset({"add", "subtract", "multiply", "square"})
# The last three are polynomials, whose own arithmetic raises a flag wherever the function has an error.
_FLAGGED_IF_REAL = frozenset({"divide", "reciprocal", "sqrt", "cast", "sin", "cos", "exp"})
_ERROR_BITS = 1 | 2 | 8  # NumPy's for division by zero, overflow and an invalid value.


class Tripwire:
    """For one function. It takes the calls that an `Alarm` does. `cell` points to the byte that says it has tripped."""

    def __init__(self, fn: Function, cell: Callable[[], Value]) -> None:
        self._fn, self._cell = fn, cell
        self._lanes = Lanes(fn, 1, 1)
        self._scalars = fn.zeroed(BOOL)
        self._vectors: dict[Type, Variable] = {}  # Any bit that is set in one of these stands for an error.
        self._sink: Value | None = None
        self._pin: Value | None = None

    def keep_order(self) -> None:
        """Stops LLVM from putting arithmetic off. It could land where the flags have been read and will be cleared."""
        self._sink = self._fn.allocate("double")

    def pin(self, result: Number) -> None:
        """Has a scalar computed here. LLVM might move it to where it is used, which some paths never reach."""
        if self._pin is None:
            self._pin = self._fn.allocate("double")
        for part in numbers.parts(result):
            self._pin.store(part, volatile=True)

    def begin(self, lanes: Lanes) -> None:
        self._lanes = lanes

    def loaded(self, value: Number, load_again: Callable[[], Number] | None) -> Number:
        """Lanes with no element get a copy of the first, since a zero in them could raise a flag."""
        active = self._lanes.active()
        if active is None:
            return value
        return numbers.each_part(lambda part: active.select(part, part.lane(0).splat(part.type.lanes)), value)

    def note(self, op: str, operation: Operation | None, args: Sequence[Number], result: Number) -> None:
        if operation is None:
            return
        if isinstance(result, Value) and result.type.kind != "f":
            for condition in faults.conditions(op, args, result).values():
                self._add(condition)
            return
        is_folded = not any(part.name.startswith("%") for arg in args for part in numbers.parts(arg))
        if is_folded or not (op in _FLAGGED or (op in _FLAGGED_IF_REAL and isinstance(result, Value))):
            for part in numbers.parts(result):
                self._add(as_bits(part - part))
        elif self._sink is not None:
            for part in (part for part in numbers.parts(result) if part.type.lanes == 1):
                self._sink.store(part, volatile=True)

    def _add(self, bits: Value) -> None:
        if bits.type.lanes == 1:
            self._scalars.set(self._scalars.get() | bits.to(BOOL))
            return
        if bits.type not in self._vectors:
            self._vectors[bits.type] = self._fn.zeroed(bits.type)
        self._vectors[bits.type].set(self._vectors[bits.type].get() | bits)

    def test(self) -> None:
        """Does nothing. A tripwire keeps no operands, so its test can wait until `collect`."""

    def rearm(self) -> None:
        """Does nothing. Unlike an alarm, a tripwire has no count of looks that could run out."""

    def clear_flags(self) -> Value:
        """Returns whether the processor had noted an error in this thread. It needs no GIL."""
        return (capi.call(self._fn, I32, "PyUFunc_getfperr") & _ERROR_BITS).ne(0)

    def collect(self, from_processor: bool = True) -> None:
        """Sets the cell if there has been an error. It must come after the code of any vectors."""
        has_tripped = self._scalars.get()
        for each in self._vectors.values():
            has_tripped |= each.get().to(BOOL).any()
        with self._fn.when(has_tripped | self.clear_flags() if from_processor else has_tripped, rare=True):
            self._cell().store(self._fn.const(U8, 1))
