"""Makes a function of the graph out of a Python function that calls itself.

The body is traced once, at the outermost call. An argument that every inner call passes on unchanged, such as the array
that is being sorted, stays what it is, and so do the function's closure and all that those lead to. The others are
parameters: numbers if they have one type, and otherwise real objects. The same goes for the result.

A *pure* function writes nothing that its callers can see. If one of its checks fails, the outermost caller goes back to
its own snapshot. In any other, each level hands its frames to the one before, and CPython carries them all on.
"""

from __future__ import annotations

import inspect
import sys
import types
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, NoReturn

import numpy as np

from sot.frontend import NULL
from sot.tracer.flow import handover
from sot.tracer.flow.joins import argument, is_same_leaf, number_of, number_type
from sot.tracer.flow.paths import Checkpoint, PathEnded, Paths
from sot.tracer.hints import Retrace
from sot.tracer.live import boxing
from sot.tracer.live.kinds import Kinds
from sot.tracer.state import Frame, State
from sot.tracer.trace import Trace
from sot.tracer.values import SCALARS, Function, Input, Made, Ref, Value
from sot_kernels.arrays.symbolic import Array, as_size, require
from sot_kernels.errors import NeedsConstant, Unsupported
from sot_kernels.ir.builder import Snapshot
from sot_kernels.ir.graph import DECLINED, INT, OBJECT, Block, Invoke, Node, Operand, Return

_MOST_INLINED = 1500  # Instructions, in the calls that a function makes of itself where constants decide them.
_DEEPEST_INLINED = 50  # Frames.
_MOST_NODES = 500  # Where it has to be inlined. A function that calls itself twice would soon have millions.
_SPARE_FRAMES = 16  # Of the recursion limit, for handing over to CPython.


@dataclass(frozen=True)
class _Passed:
    """A parameter or a result. `cls` is its type if it is a plain number or always None."""

    kinds: Kinds
    cls: type | None

    @staticmethod
    def of(kinds: Kinds) -> _Passed:
        classes = [kind.cls for kind in kinds.options()]
        is_plain = len(classes) == 1 and any(classes[0] is each for each in (*SCALARS, types.NoneType))
        return _Passed(kinds, classes[0] if is_plain else None)

    def receive(self, t: Trace, block: Block) -> Value:
        if self.cls is None:
            return Ref(t.builder.param(block, "object", OBJECT), self.kinds)
        if self.cls is types.NoneType:
            return None
        return number_of(t.builder.param(block, "scalar", np.dtype(self.cls)), self.cls)

    def send(self, t: Trace, value: Value) -> list[Operand]:
        """Ends the path if the value does not fit. The kinds have then widened, so it is traced again."""
        if self.cls is None:
            ref = boxing.as_ref(t, value)
            boxing.box(t, ref, self.kinds)
            return [ref.node]
        boxing.box(t, value, self.kinds)
        if len(self.kinds.options()) > 1:
            raise PathEnded
        value = t.resolve(value)
        return [] if value is None else [argument(t, value, Node("param", "scalar", np.dtype(self.cls)))]


@dataclass(eq=False)
class Scope:
    """One function of the graph."""

    name: Hashable
    first: Frame  # As the outermost call made it.
    base: int  # That frame's index.
    born: int  # The trace's clock at that call.
    outer: Scope | None
    checkpoint: Checkpoint
    is_pure: bool
    parameters: dict[int, _Passed]  # By slot.
    result: _Passed
    target: Block = field(default_factory=Block)
    room: Any = None  # For how many more frames, under the recursion limit.
    shared: dict[int, Value] = field(default_factory=dict)  # The callers' objects that its exits need, by a number.

    def opened_after(self, made: Made) -> Scope:
        """Returns the outermost function that the object is older than."""
        return self.outer.opened_after(made) if self.outer and made.born <= self.outer.born else self


class Recursion:
    def __init__(self, t: Trace, paths: Paths) -> None:
        self.t, self.paths = t, paths

    def enter(self, frame: Frame) -> None:
        """The frame, which is the top one, has just been called."""
        t, label = self.t, frame.decoded.label
        if scope := next((each for each in t.state.scopes() if each.first.code is frame.code), None):
            self._call_again(scope)
        elif t.hints.functions.get(label):
            self._open(frame)
        else:
            outer = (each for each in t.state.frames[:-1] if each.code is frame.code)
            if first := next((each for each in outer if _is_same(t, each.function, frame.function)), None):
                self._limit_inlining(frame, first)
        frame.is_new = False

    def _limit_inlining(self, frame: Frame, outermost: Frame) -> None:
        t, label = self.t, frame.decoded.label
        spent = t.effort(outermost.started)
        if label in t.hints.functions or t.meets_extension:  # It can only be inlined.
            if spent.nodes > _MOST_NODES and t.state.frames[-2].code is frame.code:
                raise Unsupported(f"the recursion of {frame.code.co_qualname} is too large to inline")
            return
        is_decided = not outermost.forked and not spent.decisions  # By constants.
        if is_decided and spent.instructions <= _MOST_INLINED and len(t.state.frames) <= _DEEPEST_INLINED:
            return
        if frame.code.co_flags & inspect.CO_GENERATOR:
            raise Unsupported(f"{frame.code.co_qualname} is a generator that calls itself, so it runs in Python")
        t.hints.functions[label] = True
        raise Retrace

    def check_purity(self) -> None:
        scope = self.t.state.scope
        if scope and scope.is_pure and self.t.builder.snapshot is None:
            self.t.hints.impure.add(scope.name)
            raise Retrace(scope.checkpoint)

    def inline_for_constant(self) -> None:
        """Retraces with the function that is being traced inlined, if there is one."""
        if scope := self.t.state.scope:
            self.t.hints.functions[scope.first.decoded.label] = False
            self.t.hints.prefer_constants()
            raise Retrace

    def leave(self, result: Value) -> NoReturn:
        assert self.t.state.scope
        self.paths.end(Return(tuple(self.t.state.scope.result.send(self.t, result))))

    def _open(self, frame: Frame) -> None:
        t, builder, checkpoint = self.t, self.t.builder, self.paths.checkpoint()
        name, state = t.state.point, t.state
        for owner in list(state.heap):
            if type(owner) is Made and owner.origin in t.hints.live_origins and boxing.can_box(t, [owner]):
                boxing.as_ref(t, owner)
        parameters = {}
        for slot in sorted(t.hints.widenings[name].varying):  # type: ignore[type-var]
            assert type(slot) is int
            boxing.box(t, frame.slots[slot], kinds := t.kinds.at((name, slot)))
            parameters[slot] = _Passed.of(kinds)
        is_pure = name not in t.hints.impure
        result = _Passed.of(t.kinds.at((name, "result")))
        scope = Scope(
            name, frame.copy(), len(state.frames) - 1, 0, state.scope, checkpoint, is_pure, parameters, result
        )
        after, then = self._invoke(scope, is_outermost=True)
        self.paths.postpone(after, then, is_meeting=True, after=checkpoint)

        scope.born, state.scope, builder.block = t.clock, scope, scope.target
        scope.room = number_of(builder.param(scope.target, "scalar", INT), int)
        for slot, parameter in parameters.items():
            frame.slots[slot] = parameter.receive(t, scope.target)
        frame.forked, frame.catch = True, ()
        builder.snapshot = Snapshot(self.paths.exits.giving_up) if is_pure else None
        t.native_loops.append(builder.nodes)
        t.operations += 2

    def _call_again(self, scope: Scope) -> NoReturn:
        t, frame = self.t, self.t.state.frames[-1]
        if not _is_same(t, frame.function, scope.first.function):
            raise NeedsConstant
        pairs = enumerate(zip(frame.slots, scope.first.slots))
        if changed := [at for at, pair in pairs if at not in scope.parameters and not _is_same(t, *pair)]:
            t.hints.widenings[scope.name].varying.update(changed)
            for slot in changed:
                boxing.box(t, frame.slots[slot], t.kinds.at((scope.name, slot)))
            raise Retrace(scope.checkpoint)
        self.paths.postpone(*self._invoke(scope, is_outermost=False), is_meeting=True)
        raise PathEnded

    def _invoke(self, scope: Scope, is_outermost: bool) -> tuple[State, Block]:
        """Ends the block with a call for the top frame. Returns the caller's state and block for after it."""
        t, builder, frame = self.t, self.t.builder, self.t.state.frames[-1]
        args = [each for slot, passed in scope.parameters.items() for each in passed.send(t, frame.slots[slot])]
        room = self._room() - (len(t.state.frames) - t.state.base - 1)
        require(room > 0)
        builder.check(builder.on_objects("has_stack"))
        builder.poll()
        t.state.loaded.clear()
        after, block = t.state.copy(), builder.block
        after.frames.pop()
        block.end = invoke = Invoke(scope.target, (builder.from_size(as_size(room)), *args), Block(), DECLINED)
        if scope.is_pure:
            invoke.exit = builder.failure()
        else:
            builder.note_write()
            self.check_purity()
            self._write_exit(invoke, block, scope if is_outermost else None)
        builder.effects += 1
        t.clock += 1
        after.frames[-1].stack.append(scope.result.receive(t, invoke.then))
        return after, invoke.then

    def _write_exit(self, invoke: Invoke, block: Block, opened: Scope | None) -> None:
        saved = handover.for_cpython(self.t.state)
        if not saved or any(frame.generator for frame in saved.frames[saved.base :]):
            raise Unsupported("a recursive function with effects is called from a generator or from a builtin")
        saved.frames.pop()

        def write() -> None:
            current, self.t.builder.block = self.t.builder.block, block
            invoke.exit = self.paths.exits.redoing(saved, opened.shared if opened else {})
            self.t.builder.block = current

        # What the function's own exits need of the caller's objects is only known once it has been traced.
        self.paths.deferred.append(write) if opened else write()

    def _room(self) -> Any:
        t = self.t
        if t.state.scope:
            return t.state.scope.room
        source = t.inputs.read(_frames_left(), "{}()", _frames_left, derived=True)
        t.unwatched.append(source)
        room = t.builder.add(
            Node("positive", "scalar", INT, (t.inputs.symbol(source).box().value,))
        )  # It is never a guard.
        return number_of(room, int)


def _frames_left() -> int:
    frame: Any = sys._getframe()
    left = sys.getrecursionlimit() - _SPARE_FRAMES
    while frame:
        frame, left = frame.f_back, left - 1
    return left


def _is_same(t: Trace, a: Value, b: Value) -> bool:
    a, b = (_plain(t, each) for each in (a, b))
    if a is b or a is NULL or b is NULL:
        return a is b
    if type(a) is Function and type(b) is Function:
        are_alike = a.code is b.code and a.attributes.keys() == b.attributes.keys()
        return are_alike and all(_is_same(t, held, b.attributes[name]) for name, held in a.attributes.items())
    if type(a) is tuple and type(b) is tuple:
        return len(a) == len(b) and all(_is_same(t, *pair) for pair in zip(a, b))
    return type(a) is not Array and number_type(a) is number_type(b) and is_same_leaf(a, b)


def _plain(t: Trace, value: Value) -> Value:
    value = t.current(value)
    return t.resolve(value) if type(value) is Input and type(value.value) is np.ndarray else value
