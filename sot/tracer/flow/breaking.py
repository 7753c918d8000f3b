"""Decides what becomes of an instruction that cannot be traced: a way out for that case, a retrace, or a break."""

import contextlib
import dataclasses
import types
from typing import NamedTuple, NoReturn

import numpy as np

from sot import marks
from sot.codes import Origin, callback_in, origin_of
from sot.errors import InternalError
from sot.frontend import decode, per_code
from sot.signals import Break
from sot.tracer import libraries
from sot.tracer.blame import Blame
from sot.tracer.calls import Untraceable
from sot.tracer.flow import loops
from sot.tracer.flow.paths import Paths, TooManyCases
from sot.tracer.flow.recursion import Recursion
from sot.tracer.flow.updates import updates
from sot.tracer.frames import TooDeep
from sot.tracer.heap.contents import Escapes
from sot.tracer.hints import Cause, Fallback, Retrace
from sot.tracer.state import Frame
from sot.tracer.trace import Trace
from sot.tracer.values import Function, Input, Made, Method, Position, Value, peek
from sot_kernels.errors import NeedsConstant, Unsupported
from sot_kernels.ir.graph import Fallible, Node

_OPERANDS = 4  # How many, on top of the stack, may be the cause of a break.
_COMMON = 3  # Times.
_MOST_DOUBTS = 100  # Cases that one attempt leaves out in the hope that they are rare.


class _Before(NamedTuple):
    """How things stood when the outermost frame began its latest instruction."""

    stack: list[Value]
    clock: int
    effects: int

    def is_current(self, t: Trace) -> bool:
        """Returns whether the instruction has changed nothing but that stack, so that CPython can run it instead."""
        return (self.clock, self.effects) == (t.clock, t.builder.effects)


class Breaking:
    def __init__(self, t: Trace, paths: Paths, recursion: Recursion, blame: Blame) -> None:
        self.t, self.paths, self.recursion, self._blame = t, paths, recursion, blame
        self._before: _Before | None = None
        self._doubts = 0
        self._anchors: dict[int, Position] = {}  # The latest at each offset.

    def arrive(self, frame: Frame) -> None:
        """The outermost frame is at an instruction where it could be handed to CPython."""
        self.t.state.anchor = self._anchors[frame.offset] = frame.position
        self.forget_instruction()

    def break_if_known(self, frame: Frame) -> None:
        """Breaks here if an earlier attempt has found that it must."""
        anchor, breaks = self.t.state.anchor, self.t.hints.breaks
        if cause := breaks.get(anchor) or breaks.get(on_every_trip(anchor)):
            self._guard_operands(frame)
            self._break(cause)

    def begin_instruction(self, frame: Frame) -> None:
        self._before = _Before(frame.stack.copy(), self.t.clock, self.t.builder.effects)

    def forget_instruction(self) -> None:
        self._before = None

    def _guard_operands(self, frame: Frame) -> None:
        """A break that an earlier attempt found should not also catch calls with other types, which may not need it."""
        t, pending = self.t, frame.stack[-_OPERANDS:]
        while pending:
            value = pending.pop()
            if type(value) is Input and not t.is_null(value):
                if t.type_of(value) is np.ndarray:
                    t.resolve(value)
            elif type(value) is tuple or (type(value) is Made and type(t.state.heap[value]) is list):
                items = t.state.heap[value] if isinstance(value, Made) else value
                pending += [item for item in items[:_OPERANDS] if type(item) is Input]

    def leave_to_raise(self) -> NoReturn:
        """CPython raises the exception, with its own message and traceback."""
        self.recursion.check_purity()
        if self.t.builder.snapshot is None:
            self._retrace(self.t.state.anchor, Cause(None))
        self.paths.end(self.t.builder.failure())

    def _leave_unless_common(self) -> None:
        """A case that cannot be traced is not worth a break until it has been seen to happen, and often."""
        t, point, taken = self.t, self.t.state.point, self.t.history.taken

        def learn(_: object) -> bool:
            taken[point] += 1
            return taken[point] >= _COMMON

        if taken[point] < _COMMON and not t.request.is_whole and self._doubts < _MOST_DOUBTS:
            self._doubts += 1
            attr = Fallible(t.builder.failure(), learn)
            t.builder.add(Node("check", "effect", args=(np.False_, t.builder.literal(None)), attr=attr))
            self.paths.end(attr.exit)

    def give_up(self, error: Unsupported) -> NoReturn:
        t = self.t
        frames = t.state.frames
        self.recursion.check_purity()
        if t.is_stale or t.kinds.has_widened():
            raise Retrace
        if t.state.is_guessed and t.builder.snapshot and not isinstance(error, TooManyCases | Escapes):
            self._leave_unless_common()
        user = next(frame for frame in reversed(frames) if not frame.internal)
        if user.offset not in _doomed(user.code):
            libraries.abandon_call(t)
        if isinstance(error, NeedsConstant):
            loops.unroll_for_constant(t)
            self.recursion.inline_for_constant()
            if t.hints.chose_live and not t.hints.needs_constants:
                t.hints.prefer_constants()
                raise Retrace
        if isinstance(error, Escapes):
            self._retrace(error.made.anchor, Cause(self._blame.stop(str(error)), in_callee=len(error.made.origin) > 1))
        can_be_caught = any(frame.instruction.handler or frame.catch for frame in frames)
        is_doomed = user.offset in _doomed(user.code) and not isinstance(error, TooManyCases)
        if t.builder.snapshot and is_doomed and not can_be_caught:
            with contextlib.suppress(Unsupported):
                self.leave_to_raise()
        libraries.abandon_call(t)
        stop = self._blame.stop(str(error), error.why if isinstance(error, Untraceable) else "")
        if t.is_derivative:
            from sot.tracer.gradients import opaque

            opaque.retrace_or_refuse(t, self._blame, stop, error)
        if any(frame.code in marks.must_not_break for frame in frames):
            raise InternalError(f"a function marked with check_no_breakgraph breaks at {stop}")
        # A wrapper round the callee would only meet the same again, one level further down.
        is_recursive = isinstance(error, TooDeep) or any(frame.code is frames[0].code for frame in frames[1:])
        in_callee = any(not frame.internal for frame in frames[1:]) and not is_recursive
        cause = Cause(stop, in_callee, is_certain=isinstance(error, Untraceable))
        if isinstance(error, TooManyCases) or (isinstance(error, NeedsConstant) and loops.release_unrolled(t)):
            self._retrace(on_every_trip(t.state.anchor), cause)
        if t.state.anchor and not in_callee:
            cause = self._of_whole_update(cause)
        if self._before is None or not self._before.is_current(t):
            self._retrace(t.state.anchor, cause)
        frames[0].offset, frames[0].stack = t.state.anchor[1], self._before.stack
        self._break(cause)

    def _of_whole_update(self, cause: Cause) -> Cause:
        """Moves a break inside an update to that statement's start, or failing that runs it to the statement's end."""
        offset = self.t.state.anchor[1]
        start, end = updates(self.t.request.code).get(offset, (offset, None))
        cause = dataclasses.replace(cause, through=end)
        if start != offset and start in self._anchors and self._anchors[start] not in self.t.hints.breaks:
            self._retrace(self._anchors[start], cause)
        return cause

    def _retrace(self, anchor: Position, cause: Cause) -> NoReturn:
        if not anchor or anchor in self.t.hints.breaks:
            raise Fallback(cause.stop or self._blame.stop("no break is possible here"))
        self.t.hints.breaks[anchor] = cause
        raise Retrace

    def _break(self, cause: Cause) -> NoReturn:
        frame = self.t.state.frames[0]
        action = Break(frame.offset, cause.in_callee, _passes_callback(frame), self.t.package, cause.through)
        try:
            exit_ = self.paths.exits.breaking(self.t.state, action)
        except Escapes as error:
            if error.made.cls is not types.GeneratorType or not cause.stop:
                raise
            self._retrace(error.made.anchor, Cause(cause.stop, in_callee=len(error.made.origin) > 1))
        self.paths.breaks.append((action, cause))
        self.paths.end(exit_)


def _passes_callback(frame: Frame) -> bool:
    """Whether the frame is about to give one of the user's functions to a call. It only steers, so needs no guard."""
    name, *args = frame.instruction.ops[-1] if frame.instruction.ops else ("",)
    if name != "call":
        return False
    count = args[0] + sum(op[0] == "pop" for op in frame.instruction.ops)
    functions = (
        peek(each.function if type(each) is Method else each) for each in frame.stack[len(frame.stack) - count :]
    )
    return any(
        type(each) is Function or ((found := callback_in(each)) and origin_of(found) is Origin.USER)
        for each in functions
    )


def on_every_trip(anchor: Position) -> Position:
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
