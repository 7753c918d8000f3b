"""The interpreter's state along one path: frames, and the contents of mutable objects."""

from __future__ import annotations

import copy
from dataclasses import dataclass, field
from types import CodeType
from typing import Any, NamedTuple, NoReturn

from kernels.ir.builder import NeedsConstant, Unsupported
from sot.frontend import Decoded, Instruction
from sot.tracer.hierarchy import namespace
from sot.tracer.values import Input, Made, Position, Value


class Trip(NamedTuple):
    """How far an enclosing loop has been unrolled."""

    number: int
    nodes: int  # In the graph when the loop was entered.
    clock: int


@dataclass(eq=False, slots=True)
class Frame:
    function: Value
    code: CodeType
    decoded: Decoded
    slots: list[Value]
    offset: int
    internal: bool  # It stands in for something that CPython does in C, so CPython cannot resume it.
    stack: list[Value] = field(default_factory=list)
    index: int = -1  # Of the next op; -1 before the instruction has begun.
    loops: dict[int, Trip] = field(default_factory=dict)
    catch: tuple[tuple[type, Value], ...] = ()  # An exception of such a class becomes the call's result instead.
    generator: Made | None = None
    forked: bool = False  # Whether several paths may be running this very frame.
    first_node: int = 0  # How many nodes the graph had when it was called.

    @property
    def instruction(self) -> Instruction:
        return self.decoded.instructions[self.offset]

    @property
    def position(self) -> Position:
        return id(self.code), self.offset, tuple((header, trip.number) for header, trip in self.loops.items())

    def copy(self) -> Frame:
        frame = copy.copy(self)
        frame.slots, frame.stack, frame.loops = self.slots.copy(), self.stack.copy(), self.loops.copy()
        return frame

    def is_live(self, slot: int) -> bool:
        return slot in self.decoded.live(self.offset) or self.decoded.reads_own_frame


class State:
    """The heap maps a made object to its contents, and an outside object to the writes that it has yet to get."""

    def __init__(self, frames: list[Frame], heap: dict[Made | Input, Any]) -> None:
        self.frames, self.heap = frames, heap
        self.handling: Made | None = None  # What `sys.exception()` would give, if it was raised in the trace.
        self.anchor: Position = ()  # The latest place in the outermost frame at which a break was possible.
        self._unshared: set[Made | Input] = set()

    @property
    def position(self) -> Position:
        return tuple(frame.position for frame in self.frames)

    def copy(self) -> State:
        """Contents are shared until one side changes them."""
        state = State([frame.copy() for frame in self.frames], self.heap.copy())
        state.handling, state.anchor = self.handling, self.anchor
        self._unshared.clear()
        return state

    def changing(self, owner: Made | Input) -> Any:
        """The contents, to be changed in place."""
        if owner not in self._unshared:
            self._unshared.add(owner)
            self.heap[owner] = self.heap[owner].copy()
        return self.heap[owner]


class Appended(list[Value]):
    """The pending writes of an outside list that has only been appended to, and so need not be read."""

    def copy(self) -> Appended:
        return Appended(self)


@dataclass(frozen=True, slots=True)
class Dropped:
    """Among an outside dict's pending writes: the key is removed before the others are applied."""

    key: Value


@dataclass(frozen=True, slots=True)
class SetLog:
    """The contents of a set. Its order depends on its history, so that is what is kept."""

    steps: tuple[tuple[Any, ...], ...] = ()  # Each is a method and its constant arguments.
    origin: tuple[Any, ...] = (set,)  # The call that made it. An argument of either may be another log.
    cost: int = 0


class NeedsContents(NeedsConstant):
    """The trace wants to look inside a container that has moved into the graph."""


@dataclass(frozen=True, slots=True)
class Built:
    """The contents of a list that a native loop appends to, or of an item in one: the real object is in the graph."""

    handle: Value

    def copy(self) -> Built:
        return self

    def _refuse(self, *args: object) -> NoReturn:
        raise NeedsContents

    __contains__ = __iter__ = __setitem__ = get = items = pop = _refuse


class Escapes(Unsupported):
    """An object that cannot be rebuilt would have to outlive the trace, so it must be made for real."""

    def __init__(self, made: Made) -> None:
        name = namespace(made.cls).get("stands_for", made.cls).__name__
        super().__init__(f"a new {name} object is still in use where Python takes over")
        self.made = made


@dataclass(frozen=True, slots=True)
class Lost:
    """The contents of a stand-in that no longer does as the real object would. That is harmless until it is used."""

    made: Made

    def __contains__(self, name: str) -> NoReturn:
        raise Escapes(self.made)
