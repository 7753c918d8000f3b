"""The interpreter's state along one path: frames, and the contents of mutable objects."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from types import CodeType
from typing import TYPE_CHECKING, Any, NamedTuple

from sot.frontend import Decoded, Instruction
from sot.tracer.values import Input, Made, Position, Value
from sot_kernels.ir.graph import Node

if TYPE_CHECKING:
    from sot.tracer.flow.paths import Checkpoint
    from sot.tracer.flow.recursion import Scope

RUNNING, FINISHED = "running", "finished"  # What the heap holds for a generator that is not suspended.


class Effort(NamedTuple):
    """How much an attempt has done so far."""

    instructions: int = 0
    nodes: int = 0
    decisions: int = 0


NO_EFFORT = Effort()


class Trip(NamedTuple):
    """How far an enclosing loop has been unrolled."""

    number: int
    started: Effort
    checkpoint: Checkpoint | None  # From which the loop can be traced again.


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
    started: Effort = NO_EFFORT
    is_new: bool = False  # It has just been called, and may yet become a function of the graph.
    has_met: bool = False  # The other paths that come to this instruction have been waited for.
    must_meet: bool = False  # They are to be waited for at the next instruction, even if that is no join.

    @property
    def instruction(self) -> Instruction:
        return self.decoded.instructions[self.offset]

    @property
    def position(self) -> Position:
        return self.decoded.label, self.offset, tuple((header, trip.number) for header, trip in self.loops.items())

    def copy(self) -> Frame:
        new = Frame(self.function, self.code, self.decoded, self.slots.copy(), self.offset, self.internal)
        new.stack, new.index, new.loops = self.stack.copy(), self.index, self.loops.copy()
        new.catch, new.generator, new.forked = self.catch, self.generator, self.forked
        new.started, new.is_new, new.has_met, new.must_meet = self.started, self.is_new, self.has_met, self.must_meet
        return new

    def is_live(self, slot: int) -> bool:
        return slot in self.decoded.live(self.offset) or self.decoded.reads_own_frame


@dataclass(frozen=True)
class OpenLoop:
    """One that the trace is inside."""

    key: Hashable
    frame: Frame
    header: int

    @property
    def trip(self) -> Trip:
        return self.frame.loops[self.header]

    @property
    def source(self) -> Hashable:
        """The key, less the calls that led here."""
        return self.frame.decoded.label, self.header

    @property
    def is_for(self) -> bool:
        return self.frame.decoded.is_for(self.header)


class State:
    """The heap maps a made object to its contents, and an outside object to the writes that it has yet to get."""

    def __init__(self, frames: list[Frame], heap: dict[Made | Input, Any]) -> None:
        self.frames, self.heap = frames, heap
        self.handling: Made | None = None  # What `sys.exception()` would give, if it was raised in the trace.
        self.anchor: Position = ()  # The latest position in the outermost frame at which a break was possible.
        self.trips: dict[int, Value] = {}  # How often the outermost frame has come to each header that is counted.
        self.known: dict[Node, Any] = {}  # What this path has found each object to be.
        # What is left after tests: the keys of an object's kinds, or the ranks that a number's tag may have.
        self.cases: dict[Node, frozenset[Hashable]] = {}
        # The reads of live objects that still hold, by the class or the attribute's name that a write would upset.
        self.loaded: dict[tuple[Hashable, ...], Any] = {}
        self.is_guessed = False  # It has taken a kind that may never occur here, and has met no other path since.
        self.scope: Scope | None = None  # The function of the graph that is being traced, if it is not the graph's own.
        self._unshared: set[Made | Input] = set()

    @property
    def base(self) -> int:
        """The index of the first frame that belongs to the function being traced. Those under it do not change."""
        return self.scope.base if self.scope else 0

    @property
    def point(self) -> Position:
        """Where it is in the program, through all frames. Unlike the position, it is the same on every trip."""
        return tuple([(frame.decoded.label, frame.offset) for frame in self.frames])

    def scopes(self) -> Iterator[Scope]:
        """Yields the functions of the graph that are being traced, from the innermost."""
        scope = self.scope
        while scope:
            yield scope
            scope = scope.outer

    def is_inherited(self, owner: Made | Input) -> bool:
        """Returns whether the object was there before the function that is being traced was first called."""
        return self.scope is not None and (isinstance(owner, Input) or owner.born <= self.scope.born)

    @property
    def position(self) -> Position:
        return tuple(frame.position for frame in self.frames)

    def keep_common_facts(self, states: list[State]) -> None:
        """This state stands for the others, so it knows what they all do."""
        first = states[0]
        self.known = {node: fact for node, fact in first.known.items() if all(_has(s, node, fact) for s in states)}
        self.loaded = dict(set.intersection(*(set(each.loaded.items()) for each in states)))
        tested = (node for node in first.cases if all(node in each.cases for each in states))
        self.cases = {node: frozenset().union(*(each.cases[node] for each in states)) for node in tested}
        self.is_guessed = first.is_guessed and len(states) == 1

    def forget_loaded(self, subject: Hashable) -> None:
        self.loaded = {key: node for key, node in self.loaded.items() if key[0] != subject}

    def loops(self) -> Iterator[OpenLoop]:
        """From the outermost."""
        calls: tuple[Any, ...] = ()
        for frame in self.frames:
            for header in frame.loops:
                yield OpenLoop((calls, frame.decoded.label, header), frame, header)
            calls += (frame.decoded.label, frame.offset)

    def copy(self) -> State:
        """Contents are shared until one side changes them."""
        state = State([frame.copy() for frame in self.frames], self.heap.copy())
        state.handling, state.anchor, state.trips = self.handling, self.anchor, self.trips
        state.known, state.scope, state.is_guessed = self.known.copy(), self.scope, self.is_guessed
        state.loaded, state.cases = self.loaded.copy(), self.cases.copy()
        self._unshared.clear()
        return state

    def changing(self, owner: Made | Input) -> Any:
        """The contents, to be changed in place."""
        if owner not in self._unshared:
            self._unshared.add(owner)
            self.heap[owner] = self.heap[owner].copy()
        return self.heap[owner]


def _has(state: State, node: Node, fact: Value) -> bool:
    return node in state.known and state.known[node] is fact
