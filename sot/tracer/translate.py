"""Translates a frame: traces it, and traces again for as long as an attempt learns something."""

import contextlib
import types
from collections import defaultdict
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from kernels.errors import NeedsConstant, Unsupported
from kernels.ir.graph import Exit, Graph
from sot import marks
from sot.codes import Origin, origin_of
from sot.errors import InternalError
from sot.frontend import NULL, decode, per_code
from sot.report.stats import Stop
from sot.signals import Break
from sot.tracer.flow import loops
from sot.tracer.flow.exits import ExitCode
from sot.tracer.flow.paths import PathEnded, Paths, TooManyCases
from sot.tracer.frames import TooDeep, closure, why_never_traced
from sot.tracer.guards.aliasing import guard_distinct_objects
from sot.tracer.guards.sources import Guards
from sot.tracer.heap import lists
from sot.tracer.heap.contents import Escapes, NeedsContents
from sot.tracer.hints import Cause, Fallback, Hints, History, Retrace
from sot.tracer.interpreter import Interpreter
from sot.tracer.models import iteration
from sot.tracer.state import Frame
from sot.tracer.trace import Trace
from sot.tracer.values import Input, Made, Position, Raised, Value, real_function

MOST_INSTRUCTIONS = 200_000  # Simulated for one translation, over all its attempts.
_OPERANDS = 4
_LONGEST_IDLE = 20_000, 50_000  # Instructions before the first array operation, and between two.


@dataclass(frozen=True)
class Translation:
    guards: Guards
    graph: Graph
    inputs: list[Input]
    exits: list[ExitCode]
    breaks: dict[Break, Stop | None]
    operations: int
    saving: int
    only_exit: int | None  # If the graph has nothing at all to do.
    array_guards: list[str]  # A rough check of the arrays, for use in place of the graph's own.
    lines: dict[str, set[int]]  # The user's, by file.


def translate(
    function: types.FunctionType, code: types.CodeType, offset: int | None, values: list[Any], history: History
) -> Translation:
    """From the function's start, where `values` are its parameters, or else from a frame's state at `offset`."""
    if reason := why_never_traced(code):
        raise Fallback(Stop(reason, code.co_filename, code.co_firstlineno))
    if len(decode(code).instructions) > MOST_INSTRUCTIONS:
        raise Fallback(
            Stop(f"it has more than {MOST_INSTRUCTIONS} instructions", code.co_filename, code.co_firstlineno)
        )
    hints, budget = Hints(), MOST_INSTRUCTIONS
    own_ranges = [] if offset is None else iteration.own_ranges(values, len(decode(code).names))
    while True:
        attempt = _Attempt(function, history, hints, budget, own_ranges)
        try:
            with attempt.t.builder.active():
                attempt.run(code, offset, values)
            if not attempt.t.is_stale:
                return attempt.result()
            hints.stale.append(budget - attempt.budget)
        except Retrace:
            pass
        finally:
            history.instructions += budget - attempt.budget
            budget = attempt.budget
            attempt.t.release()


class _Attempt:
    def __init__(
        self, function: types.FunctionType, history: History, hints: Hints, budget: int, own_ranges: list[int]
    ) -> None:
        self.function, self.budget, self.own_ranges = function, budget, own_ranges
        self.t = t = Trace(history, hints)
        self.paths = Paths(t)
        self.interpreter = Interpreter(t, self.paths)
        self.lines: dict[str, set[int]] = defaultdict(set)
        self._is_users: dict[int, bool] = {}
        self._progress = 0, budget  # The count of operations, and the budget when it last changed.
        self._before: tuple[Any, ...] = ()  # The outermost frame's stack at its latest instruction, and the time.

    def run(self, code: types.CodeType, offset: int | None, values: list[Any]) -> None:
        t = self.t
        t.state.frames.append(self._first_frame(code, offset, values))
        for _ in self.paths.each():
            self._before = ()  # It is of another path.
            try:
                try:
                    self._follow_path()
                except Unsupported as error:
                    self._give_up(error)
            except PathEnded:
                pass
            except Escapes as error:
                self._give_up(error)
            except Unsupported as error:  # The exit itself cannot be written.
                raise Fallback(self._stop(str(error))) from None
        loops.refuse_endless(t)

    def result(self) -> Translation:
        t = self.t
        guard_distinct_objects(t)
        for number, value in t.specialised.items():
            t.history.seen[number].add(value)
        for source in t.graph_inputs:
            t.guards.fetch(source)
        for mirror in t.mirrors.values():
            mirror.finish(self.paths.exits.code)
        graph = t.builder.graph
        end = graph.blocks()[-1].end
        is_empty = not t.builder.nodes and not t.graph_inputs
        only_exit = end.number if is_empty and isinstance(end, Exit) and not end.outputs else None
        checks = [self._rough_guard(source) for source in t.input_arrays()]
        exits, breaks = self.paths.exits.code, dict(self.paths.breaks)
        return Translation(
            t.guards, graph, t.graph_inputs, exits, breaks, t.operations, t.saving, only_exit, checks, self.lines
        )

    def _rough_guard(self, source: Input) -> str:
        name, real = self.t.guards.constant, source.value
        is_steady = len(self.t.history.seen[source.number]) == 1
        size = f"shape == {real.shape}" if is_steady else f"ndim == {real.ndim}"
        kind = f"type({source.name}) is {name(type(real))}"
        return f"{kind} and {source.name}.{size} and {source.name}.dtype == {name(real.dtype)}"

    def _first_frame(self, code: types.CodeType, offset: int | None, values: list[Any]) -> Frame:
        t, decoded = self.t, decode(code)
        function = t.read(self.function, "function")
        if offset is None:
            t.guards.require_code(function, code)
            slots: list[Value] = [t.read(value, f"a{index}", lazy=True) for index, value in enumerate(values)]
            slots += [NULL] * (len(decoded.names) - len(slots))
        else:
            slots = [t.read(value, "state[{}]", index, lazy=True) for index, value in enumerate(values)]
            for index in self.own_ranges:
                slots[index] = iteration.adopt_range(t, slots[index])
        slots[decoded.first_free : len(decoded.names)] = closure(t, function, len(code.co_freevars))
        start = decoded.start if offset is None else offset
        return Frame(function, code, decoded, slots[: len(decoded.names)], start, False, slots[len(decoded.names) :])

    def _follow_path(self) -> NoReturn:
        while True:
            frame = self.t.state.frames[-1]
            try:
                if frame.index < 0:
                    self._begin_instruction(frame)
                self.interpreter.step()
            except Raised as raised:
                if not self.interpreter.unwind(raised.exception):
                    self._leave_to_raise()

    def _begin_instruction(self, frame: Frame) -> None:
        t = self.t
        self.budget -= 1
        if self.budget < 0:
            raise Fallback(self._stop(f"more than {MOST_INSTRUCTIONS} instructions would have to be simulated"))
        can_break = len(t.state.frames) == 1 and frame.instruction.resumable
        if can_break:
            t.state.anchor = frame.position
            self._before = ()
            if cause := t.hints.breaks.get(t.state.anchor) or t.hints.breaks.get(_on_every_trip(t.state.anchor)):
                self._guard_operands(frame)
                self._break(cause)
        if t.operations != self._progress[0]:
            self._progress = t.operations, self.budget
        elif self._progress[1] - self.budget > _LONGEST_IDLE[t.operations > 0]:
            self._progress = t.operations, self.budget
            raise Unsupported("a long stretch with no array work is left to Python")
        if frame.loops or frame.forked or frame.offset in frame.decoded.loops:
            self.paths.arrive(frame)
            frame = t.state.frames[-1]
        if t.builder.snapshot is None:
            self.paths.take_snapshot()
        if can_break:
            self._before = frame.stack.copy(), t.clock, t.builder.effects
        if self._belongs_to_user(frame):
            t.builder.line = filename, line = frame.code.co_filename, frame.instruction.line
            self.lines[filename].add(line)
        frame.index = 0

    def _guard_operands(self, frame: Frame) -> None:
        """A break that an earlier attempt found should not also catch calls with other types, which may not need it."""
        t, pending = self.t, frame.stack[-_OPERANDS:]
        while pending:
            value = pending.pop()
            if type(value) is Input and not t.is_null(value):
                if t.type_of(value) is np.ndarray:
                    t.resolve(value)
            elif type(value) is tuple or (type(value) is Made and value.cls is list and not lists.built(t, value)):
                items = t.state.heap[value] if isinstance(value, Made) else value
                pending += [item for item in items[:_OPERANDS] if type(item) is Input]

    def _belongs_to_user(self, frame: Frame) -> bool:
        if id(frame.code) not in self._is_users:
            function = real_function(frame.function)
            is_borrowed = frame.internal or (type(function) is Input and origin_of(function.value) is Origin.LIBRARY)
            self._is_users[id(frame.code)] = frame.code is self.t.state.frames[0].code or not is_borrowed
        return self._is_users[id(frame.code)]

    def _stop(self, reason: str) -> Stop:
        """At the user's innermost line."""
        frames = self.t.state.frames
        frame = next(filter(self._belongs_to_user, reversed(frames)), frames[0])
        return Stop(reason, frame.code.co_filename, frame.instruction.line)

    def _leave_to_raise(self) -> NoReturn:
        """CPython raises the exception, with its own message and traceback."""
        if self.t.builder.snapshot is None:
            self._retrace(self.t.state.anchor, Cause(None))
        self.paths.end(self.t.builder.failure())

    def _give_up(self, error: Unsupported) -> NoReturn:
        t = self.t
        frames = t.state.frames
        if isinstance(error, NeedsContents):
            loops.unroll_short_builders(t)
        if isinstance(error, NeedsConstant):
            loops.give_up_blocks(t)
        if isinstance(error, Escapes):
            self._retrace(error.made.anchor, Cause(self._stop(str(error)), in_callee=len(error.made.origin) > 1))
        user = next(frame for frame in reversed(frames) if not frame.internal)
        can_be_caught = any(frame.instruction.handler or frame.catch for frame in frames)
        if t.builder.snapshot and user.offset in _doomed(user.code) and not can_be_caught:
            with contextlib.suppress(Unsupported):
                self._leave_to_raise()
        stop = self._stop(str(error))
        if any(frame.code in marks.must_not_break for frame in frames):
            raise InternalError(f"a function marked with check_no_breakgraph breaks at {stop}")
        # A wrapper round the callee would only meet the same again, one level further down.
        is_recursive = isinstance(error, TooDeep) or any(frame.code is frames[0].code for frame in frames[1:])
        cause = Cause(stop, in_callee=any(not frame.internal for frame in frames[1:]) and not is_recursive)
        if isinstance(error, TooManyCases) or (isinstance(error, NeedsConstant) and loops.restore_blocks(t)):
            self._retrace(_on_every_trip(t.state.anchor), cause)
        if self._before[1:] != (t.clock, t.builder.effects):
            self._retrace(t.state.anchor, cause)
        frames[0].offset, frames[0].stack = t.state.anchor[1], self._before[0]
        self._break(cause)

    def _retrace(self, anchor: Position, cause: Cause) -> NoReturn:
        if not anchor or anchor in self.t.hints.breaks:
            raise Fallback(cause.stop or self._stop("no break is possible here"))
        self.t.hints.breaks[anchor] = cause
        raise Retrace

    def _break(self, cause: Cause) -> NoReturn:
        action = Break(self.t.state.frames[0].offset, cause.in_callee)
        exit_ = self.paths.exits.breaking(self.t.state, action)
        self.paths.breaks.append((action, cause.stop))
        self.paths.end(exit_)


def _on_every_trip(anchor: Position) -> Position:
    return anchor and (*anchor[:2], None)


@per_code
def _doomed(code: types.CodeType) -> frozenset[int]:
    """The offsets in an expression that is about to be raised: whatever cannot be traced there is no loss."""
    doomed: set[int] = set()
    for offset, instruction in reversed(decode(code).instructions.items()):
        names = {op[0] for op in instruction.ops}
        leads_there = instruction.target is None and instruction.next in doomed and names.isdisjoint(("pop", "store"))
        if "raise" in names or leads_there:
            doomed.add(offset)
    return frozenset(doomed)
