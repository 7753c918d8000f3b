"""The interpreter's state along one path: frames, and the contents of mutable objects."""

from __future__ import annotations

import copy
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from types import CodeType
from typing import Any, NamedTuple

from sot.frontend import Decoded, Instruction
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
        return self.decoded.label, self.offset, tuple((header, trip.number) for header, trip in self.loops.items())

    def copy(self) -> Frame:
        frame = copy.copy(self)
        frame.slots, frame.stack, frame.loops = self.slots.copy(), self.stack.copy(), self.loops.copy()
        return frame

    def is_live(self, slot: int) -> bool:
        return slot in self.decoded.live(self.offset) or self.decoded.reads_own_frame


@dataclass(frozen=True)
class Loop:
    """One that the trace is inside."""

    key: Hashable
    frame: Frame
    header: int
    within: tuple[Hashable, ...]  # The keys of the loops around it.

    @property
    def trip(self) -> Trip:
        return self.frame.loops[self.header]

    @property
    def place(self) -> Hashable:
        """The key, less the calls that led here."""
        return self.frame.decoded.label, self.header

    @property
    def is_for(self) -> bool:
        return any(op[0] == "next" for op in self.frame.decoded.instructions[self.header].ops)

    @property
    def is_testing(self) -> bool:
        """Whether it is deciding on another trip."""
        if self.is_for:
            return self.frame.offset == self.header
        instruction = self.frame.instruction
        return not self.frame.decoded.loops[self.header].issuperset({instruction.next, instruction.target} - {None})


class State:
    """The heap maps a made object to its contents, and an outside object to the writes that it has yet to get."""

    def __init__(self, frames: list[Frame], heap: dict[Made | Input, Any]) -> None:
        self.frames, self.heap = frames, heap
        self.handling: Made | None = None  # What `sys.exception()` would give, if it was raised in the trace.
        self.anchor: Position = ()  # The latest place in the outermost frame at which a break was possible.
        self.trips: dict[int, Value] = {}  # How often the outermost frame has come to each header that is counted.
        self._unshared: set[Made | Input] = set()

    @property
    def position(self) -> Position:
        return tuple(frame.position for frame in self.frames)

    def loops(self) -> Iterator[Loop]:
        """From the outermost."""
        calls: tuple[Any, ...] = ()
        within: tuple[Hashable, ...] = ()
        for frame in self.frames:
            for header in frame.loops:
                yield (loop := Loop((calls, frame.decoded.label, header), frame, header, within))
                within += (loop.key,)
            calls += (frame.decoded.label, frame.offset)

    def copy(self) -> State:
        """Contents are shared until one side changes them."""
        state = State([frame.copy() for frame in self.frames], self.heap.copy())
        state.handling, state.anchor, state.trips = self.handling, self.anchor, self.trips
        self._unshared.clear()
        return state

    def changing(self, owner: Made | Input) -> Any:
        """The contents, to be changed in place."""
        if owner not in self._unshared:
            self._unshared.add(owner)
            self.heap[owner] = self.heap[owner].copy()
        return self.heap[owner]
