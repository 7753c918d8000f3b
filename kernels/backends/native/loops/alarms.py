"""Emits the code that notices floating-point errors.

Every error leaves an infinity or a NaN, and most arithmetic hands those on. So for a run of operations only the last
results are tested, in one sum. If that is not finite, code off the hot path spills the operands, and
`runtime/examining.py` finds the operations at fault. For `np.log(a / b - 1)`, the logarithm alone is tested.

Data may be full of NaNs or infinities that no operation here has made, or may repeat one error. So after a few
fruitless looks, lanes that only hand on what came in are passed over. After some more, the function looks only at lanes
of the other kind, NaN or infinite, and in the end no further. Scalar code goes on looking wherever a divisor is zero,
or a function of a finite number is not finite.
"""

import functools
import hashlib
import math
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from sot_kernels.backends.native import numbers
from sot_kernels.backends.native.llvm.module import Function, Variable
from sot_kernels.backends.native.llvm.values import BOOL, F64, I64, U8, Type, Value
from sot_kernels.backends.native.loops.lanes import Lanes
from sot_kernels.backends.native.math import Complex, Number, faults
from sot_kernels.backends.native.math.ieee import absolute, isfinite, isnan
from sot_kernels.backends.native.runtime.examining import SILENT, How, examine
from sot_kernels.ir.float_errors import Operation

_THOROUGH_LOOKS, _MOST_LOOKS = 4, 32
_LONGEST_RUN = 24  # Of steps. Their operands stay in registers until the test.

_ARITHMETIC = {"add": How.ADD, "subtract": How.SUBTRACT, "multiply": How.MULTIPLY, "square": How.MULTIPLY}
_ARITHMETIC |= {"divide": How.DIVIDE | How.POLE_AT_SECOND}
_POLES = dict.fromkeys(("log", "log2", "log10", "log1p", "arctanh"), How.ONLY_POLES)
_POLES |= dict.fromkeys(("reciprocal", "power"), How.POLE_AT_FIRST)
_POLES |= dict.fromkeys(("divide", "floor_divide"), How.POLE_AT_SECOND)
_HAND_ON = frozenset({*_ARITHMETIC, "scalar_square", "sqrt", "log", "sin", "cos"})  # Their first operand's, at least.


class _Step(NamedTuple):
    how: How
    args: tuple[Number, Number]
    result: Value
    offset: int
    is_redone: bool = False  # The result is not spilled.
    condition: Value | None = None  # Of an error that leaves no trace. `result` stands for the trace it would leave.


class Alarm:
    """For one function. `flags` points into the log, and `offset_of` gives an operation's place from there.

    Functions that call each other share their count of `looks`, or each call would start looking afresh.
    """

    def __init__(
        self,
        fn: Function,
        flags: Callable[[], Value],
        offset_of: Callable[[Operation], int],
        looks: Variable | None = None,
    ) -> None:
        self._fn, self._flags, self._offset_of = fn, flags, offset_of
        self._looks = functools.cache(lambda: looks or fn.zeroed(I64))  # That found nothing new.
        self._saw_nans = functools.cache(lambda: fn.zeroed(BOOL))  # In the last look before it chose one kind.
        self._steps: list[_Step] = []
        self._untested: dict[str, Value] = {}  # By name.
        self._loads: dict[str, Callable[[], Value]] = {}
        self._lanes = Lanes(fn, 1, 1)

    def rearm(self) -> None:
        self._looks().set(0)

    def begin(self, lanes: Lanes) -> None:
        """What follows is computed in these lanes."""
        self._lanes = lanes
        self._loads.clear()

    def loaded(self, value: Number, load_again: Callable[[], Number] | None) -> Number:
        """Returns the value to compute with. One that can be loaded again need not be kept until the test.

        The caller calls `test` before it writes to memory.
        """
        if load_again and isinstance(value, Value):
            self._loads[value.name] = lambda: numbers.parts(load_again())[0]
        return value

    def note(self, op: str, operation: Operation | None, args: Sequence[Number], result: Number) -> None:
        """Takes each primitive that has been emitted, whether it may warn or not."""
        pair = args[0], args[-1]
        if operation is None:
            handed_on = [each for each in args if isinstance(each, Value) and each.name in self._untested]
            if op in _ARITHMETIC and handed_on and isinstance(result, Value):
                self._add_real(op, pair, result, SILENT)
        elif isinstance(result, Complex):
            for part in result:
                self._steps.append(_Step(_POLES.get(op, How(0)), pair, part, self._offset_of(operation)))
                self._untested[part.name] = part
        elif result.type.kind == "f":
            self._add_real(op, pair, result, self._offset_of(operation))
        else:
            one = self._fn.const(F64.vector(result.type.lanes), 1)
            for kind, condition in faults.conditions(op, args, result).items():
                trace = one.coerce(math.nan if kind == "invalid" else math.inf)
                how = How.ONLY_POLES if kind == "divide" else How(0)
                self._steps.append(_Step(how, (one, one), trace, self._offset_of(operation), condition=condition))
        if len(self._steps) >= _LONGEST_RUN:
            self.test()

    def _add_real(self, op: str, args: tuple[Number, Number], result: Value, offset: int) -> None:
        how = _ARITHMETIC.get(op) or _POLES.get(op, How(0))
        is_redone = op in _ARITHMETIC
        self._steps.append(_Step(how | How.SINGLE if result.type.bits == 32 else how, args, result, offset, is_redone))
        for each in args[: 1 if op == "divide" else 2] if op in _HAND_ON else ():
            assert isinstance(each, Value)
            self._untested.pop(each.name, None)
        self._untested[result.name] = result

    def test(self) -> None:
        """Emits the test of all that has been noted since the last."""
        steps, results = self._steps, list(self._untested.values())
        self._steps, self._untested = [], {}
        if not steps:
            return
        totals = [_sum([each for each in results if each.type == type_]) for type_ in {r.type: 0 for r in results}]
        conditions = [step.condition for step in steps if step.condition is not None]
        active = self._lanes.active()

        def suspects(totals: list[Value]) -> Value:
            lanes = functools.reduce(operator.or_, [*(isnan(each - each) for each in totals), *conditions])
            return lanes if active is None else lanes & active

        is_foldable = len(totals) == 1 and not conditions and active is None
        with self._fn.when(suspects([self._folded(totals[0])] if is_foldable else totals).any(), rare=True):
            self._respond(steps, totals, suspects(totals))

    def _respond(self, steps: list[_Step], totals: list[Value], chosen: Value) -> None:
        looks = self._looks()
        has_room = looks.get() < _MOST_LOOKS
        nans = None
        if self._lanes.count > 1 and totals:
            nans = functools.reduce(operator.or_, map(isnan, totals))
            others = self._saw_nans().get().select(chosen & ~nans, chosen & nans)
            chosen = has_room.select(chosen, others)
            has_room = chosen.any() & (looks.get() < 2 * _MOST_LOOKS)
        elif self._lanes.count == 1:
            has_room = functools.reduce(operator.or_, _sure_signs(steps), has_room)
        with self._fn.when(has_room):
            self._look(steps, chosen, nans)

    def _folded(self, total: Value) -> Value:
        """Adds the halves of a vector that is longer than the machine's."""
        while total.type.lanes * total.type.bits > 8 * self._fn.module.target.vector_bytes:
            half = total.type.lanes // 2
            total = total.shuffle(range(half)) + total.shuffle(range(half, 2 * half))
        return total

    def _look(self, steps: list[_Step], suspects: Value, nans: Value | None) -> None:
        fn, looks, count = self._fn, self._looks(), self._lanes.count
        rows: dict[str, int] = {}
        spilled: dict[int, Value] = {}
        operands: list[Value] = []

        def row_of(number: Number, is_redone: bool = False) -> int:
            name = str([str(part) for part in numbers.parts(number)])
            if name not in rows and not is_redone:
                spilled[len(rows)] = value = self._real(number)
                operands.extend([value] if value.name.startswith("%") else [])
            return rows.setdefault(name, len(rows))

        program = []
        for step in steps:
            a, b = map(row_of, step.args)
            before = len(operands)
            result = step.result if step.condition is None else step.condition.select(step.result, 0)
            program += [step.how.value, a, b, row_of(result, step.is_redone), step.offset]
            del operands[before:]
        if nans is not None and operands:
            # The sum of sizes is NaN if an operand is, and otherwise infinite if one is.
            sizes = _sum([absolute(each.to(F64)) for each in operands])
            is_handed_on = isnan(sizes) | (sizes.eq(math.inf) & ~nans)
            suspects = (looks.get() < _THOROUGH_LOOKS).select(suspects, suspects & ~is_handed_on)
        with fn.when(suspects.any()):
            memory = fn.scratch(len(rows) * count * 8)
            for row, value in spilled.items():
                (memory + row * count * 8).store(value.to(F64))
            chosen = (suspects.bitcast(Type("u", count)) if count > 1 else suspects).to(I64)
            is_news = examine(_constant(fn, program), len(steps), memory, count, chosen, self._flags())
            if nans is not None:
                saw_nans = self._saw_nans()
                saw_nans.set((looks.get() < _MOST_LOOKS).select((suspects & nans).any(), saw_nans.get()))
            looks.set(looks.get() + (~is_news).to(I64))

    def _real(self, number: Number) -> Value:
        """For a complex number, a real one that is likewise zero, finite, infinite or NaN."""
        if isinstance(number, Complex):
            return absolute(number.real) * 0.5 + absolute(number.imag) * 0.5
        return self._loads[number.name]() if number.name in self._loads else number


class PlainAlarm(Alarm):
    """Only sets a tripwire's cell, for code whose idle lanes would raise the processor's flags."""

    def __init__(self, fn: Function, cell: Callable[[], Value]) -> None:
        super().__init__(fn, cell, lambda _: 0)

    def _respond(self, steps: list[_Step], totals: list[Value], chosen: Value) -> None:
        with self._fn.when(chosen.any()):
            self._flags().store(self._fn.const(U8, 1))


def _sure_signs(steps: list[_Step]) -> Iterator[Value]:
    """Yields conditions on scalars that mean an error in one of the steps other than sums and products."""
    for step in steps:
        first, second = step.args
        if step.condition is not None:
            yield step.condition
        elif step.how & How.DIVIDE and isinstance(second, Value):
            yield second.eq(0)
        elif not step.is_redone and isinstance(first, Value) and first.type.kind == "f":
            yield isfinite(first) & ~isfinite(step.result)


def _sum(values: list[Value]) -> Value:
    """In pairs, so that no addition waits for all the others."""
    half = len(values) // 2
    return _sum(values[:half]) + _sum(values[half:]) if half else values[0]


def _constant(fn: Function, words: list[int]) -> Value:
    type_, items = f"[{len(words)} x i32]", ", ".join(f"i32 {word}" for word in words)
    name = f"program{hashlib.sha256(items.encode()).hexdigest()[:16]}"
    fn.module.define_global(name, f"constant {type_} [{items}]")
    fn.module.declare(name, f"@{name} = external constant {type_}")
    return fn.symbol(name)
