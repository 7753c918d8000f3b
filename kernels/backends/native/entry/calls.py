"""Emits the calls between a graph's functions, and their returns.

A function takes the addresses of its outer frames, and then its arguments, whose objects it borrows. It gives a flag
that is set if it was left by an exit, and then its results, whose objects are new references. So `fib` is

    {i1, i64} @function0(ptr main_frame, i64 n)
"""

import itertools
from collections.abc import Iterable, Iterator, Sequence

from sot_kernels.backends.native import numbers
from sot_kernels.backends.native.entry.exits import Exits
from sot_kernels.backends.native.entry.scope import Scope
from sot_kernels.backends.native.entry.survey import Survey
from sot_kernels.backends.native.llvm.module import Variable
from sot_kernels.backends.native.llvm.values import BOOL, I64, PTR, U64, Type, Value
from sot_kernels.backends.native.objects.references import retain
from sot_kernels.backends.native.runtime import stacks
from sot_kernels.ir.flow import own_successors
from sot_kernels.ir.functions import GraphFunction
from sot_kernels.ir.graph import Block, Invoke, Node, Operand, Return

FUEL = 2**19  # Between two looks at signals and the GIL. A unit lasts a nanosecond or two.


def passed_types(operands: Iterable[Operand]) -> list[Type]:
    """Returns the types of the values that stand for these operands. A complex number has two."""
    return [each for one in operands for each in ([PTR] if _is_pointer(one) else numbers.part_types(one.dtype))]


def signature(function: GraphFunction) -> tuple[Type, list[Type]]:
    """Returns the types of the function's result and of its parameters."""
    params = [PTR] * len(function.outer) + passed_types(function.blocks[0].params)
    return Type.structure(BOOL, *passed_types(function.results)), params


def _is_pointer(operand: Operand) -> bool:
    return isinstance(operand, Node) and operand.kind != "scalar"


def _grouped(values: Iterable[Value], operands: Iterable[Operand]) -> Iterator[list[Value]]:
    rest = iter(values)
    return (list(itertools.islice(rest, len(passed_types([each])))) for each in operands)


class Calls:
    """For one function, as a caller and as a callee. It must be made at the function's start."""

    def __init__(self, scope: Scope, exits: Exits, function: GraphFunction, survey: Survey, has_loop: bool) -> None:
        self.scope, self.fn, self.exits, self.function, self.survey = scope, scope.fn, exits, function, survey
        self._slots = scope.references, scope.memory
        self._filled: dict[Block, list[int]] = {}  # What each block leaves in those slots.
        self._returns: dict[Block, tuple[str, list[Value]]] = {}
        self.fuel: Variable | None = None
        self._run_fuel: Variable | None = None  # Given only if `fuel` is a copy of it.
        if survey.has_polls:
            self.fuel = scope.shared("fuel", I64)
            if scope.is_main:
                self.fuel.set(FUEL)
            if has_loop and scope.run.has_functions:  # A loop counts in a register.
                self._run_fuel, self.fuel = self.fuel, self.fn.variable(self.fuel.get())
        if survey.asks_for_stack:
            self._stack_limit = scope.shared("stack_limit", U64)
            if scope.is_main:
                self._stack_limit.set(stacks.limit(self.fn) + survey.stack_bytes())

    def has_stack(self) -> Value:
        return stacks.pointer(self.fn) > self._stack_limit.get()

    def arguments(self) -> Iterator[list[Value]]:
        """Returns the values of each of the function's own parameters."""
        return _grouped(self.fn.params[len(self.function.outer) :], self.function.blocks[0].params)

    def emit_call(self, invoke: Invoke) -> Iterator[list[Value]]:
        """Returns the values of each result."""
        scope, callee = self.scope, self.survey.functions[invoke.target]
        frames = dict(zip((*self.function.outer, self.function), (*scope.frame.outer.values(), scope.frame)))
        args = [scope.frame.address_of(frames[each]) for each in callee.outer]
        args += [value for arg in invoke.args for value in self._values(arg)]
        self._hand_over()
        answer = self.fn.call(signature(callee)[0], self.survey.names[callee], *args)
        self.exits.fail_if(answer.field(0), invoke.exit)
        if self.fuel and self._run_fuel:
            self.fuel.set(self._run_fuel.get())
        return _grouped([answer.field(at) for at in range(1, len(answer.type.fields))], callee.results)

    def _values(self, operand: Operand) -> Sequence[Value]:
        if isinstance(operand, Node) and operand.kind == "object":
            return [self.scope.object(operand)]
        return numbers.parts(self.scope.scalar(operand))

    def _hand_over(self) -> None:
        """Stores what the function knows of the run in registers, before another function goes on."""
        if self.fuel and self._run_fuel:
            self._run_fuel.set(self.fuel.get())
        if self.scope.tripwire:
            self.scope.tripwire.collect(from_processor=False)

    def take_results(self, block: Block, end: Return) -> None:
        """Emitted before the block releases what it has made."""
        values = [value for arg in end.args for value in self._values(arg)]
        owned = [retain(value) if value.type == PTR else value for value in values]
        self._returns[block] = self.fn.label(), owned

    def end_block(self, block: Block) -> None:
        self._filled[block] = [slots.take_filled() for slots in self._slots]
        if block in self._returns:
            self.fn.jump(self._returns[block][0])

    def emit_returns(self) -> None:
        """Emitted after the last block. A return looks only at the slots that some path to it may have filled."""
        held = self._held() if self._returns else {}
        for block, (label, values) in self._returns.items():
            self.fn.start(label)
            self._hand_over()
            for slots, filled in zip(self._slots, held[block]):
                slots.release(filled)
            self.fn.ret(self._answer([self.fn.const(BOOL, 0), *values]))

    def _held(self) -> dict[Block, list[int]]:
        held, changed = self._filled.copy(), True
        while changed:
            changed = False
            for block, filled in held.items():
                for successor in filter(held.__contains__, own_successors(block)):
                    joined = [a | b for a, b in zip(filled, held[successor])]
                    changed |= joined != held[successor]
                    held[successor] = joined
        return held

    def failure(self) -> Value:
        """Returns the function's answer after an exit."""
        self._hand_over()
        return self._answer([self.fn.const(BOOL, 1)])

    def _answer(self, values: Sequence[Value]) -> Value:
        assert self.fn.result
        answer = Value(self.fn, self.fn.result, "poison")
        for index, value in enumerate(values):
            answer = answer.with_field(index, value)
        return answer
