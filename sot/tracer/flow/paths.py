"""Keeps track of a trace's paths, from where they fork to where they join or end."""

from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from types import GeneratorType
from typing import Any, NamedTuple, NoReturn

from sot.signals import Break
from sot.tracer.flow import loops
from sot.tracer.flow.exits import Exits
from sot.tracer.flow.joins import Walk, argument, is_same_leaf
from sot.tracer.hints import Cause
from sot.tracer.models import iteration
from sot.tracer.state import Frame, State
from sot.tracer.trace import Trace
from sot.tracer.values import Made
from sot_kernels.errors import NeedsConstant, Unsupported
from sot_kernels.ir.builder import Snapshot
from sot_kernels.ir.graph import Block, Branch, Exit, Jump, Node, next_id

_MOST_VERSIONS = 8
# Where paths run side by side without meeting, what one join learns reaches the next only in another attempt.
_MOST_STALE_ATTEMPTS, _MOST_STALE_WORK = 3, 20_000
_SNAPSHOT = -1  # Among a join's leaves.


class Path(NamedTuple):
    state: State
    block: Block
    snapshot: Snapshot | None


class PathEnded(Exception):
    pass


class TooManyCases(Unsupported):
    def __init__(self) -> None:
        super().__init__("the branches before this point leave too many kinds of result")


@dataclass(frozen=True)
class _Version:
    block: Block
    leaves: list[Any]
    replaced: list[int]
    snapshot: Snapshot | None
    arrival: "_Arrival | None" = None


@dataclass(frozen=True)
class _Arrival:
    """How things stood when the trace came to a loop's header."""

    path: Path
    pending: list[Path]
    counts: tuple[int, int]  # The trace's nodes and operations.
    lengths: tuple[int, int, int]  # Of the versions, native loops and breaks.
    forked_trips: Counter[Hashable]


class Paths:
    def __init__(self, t: Trace) -> None:
        self.t, self.exits = t, Exits(t)
        self._pending: list[Path] = []
        self._versions: dict[Hashable, dict[Hashable, _Version]] = {}
        self._made: list[tuple[Hashable, Hashable]] = []  # The versions' points and keys, in order.
        self.breaks: list[tuple[Break, Cause]] = []
        t.builder.snapshot = Snapshot(self.exits.restart)

    def _current(self) -> Path:
        return Path(self.t.state, self.t.builder.block, self.t.builder.snapshot)

    def each(self) -> Iterator[None]:
        """Makes each path the trace's current one in turn, until no fork has left another."""
        self._pending.append(self._current())
        while self._pending:
            self.t.state, self.t.builder.block, self.t.builder.snapshot = self._pending.pop()
            yield

    def end(self, end: Exit | Jump | Branch) -> NoReturn:
        self.t.builder.block.end = end
        raise PathEnded

    def fork(self, condition: Node) -> tuple[State, State]:
        """The states in which the condition is true and false. Both are pending, and the current path is over."""
        t = self.t
        loops.before_fork(t)
        for frame in t.state.frames:
            frame.forked = True
        t.clock += 1
        yes, no = t.state.copy(), t.state.copy()
        t.builder.block.end = branch = Branch(condition, Block(), Block())
        self._pending += [Path(no, branch.no, t.builder.snapshot), Path(yes, branch.yes, t.builder.snapshot)]
        return yes, no

    def take_snapshot(self) -> bool:
        """Between instructions of the top frame. It can only be done if CPython could carry on from here."""
        state = self.t.state
        *outer, top = state.frames
        if state.handling or top.index >= 0 or not top.instruction.resumable:
            return False
        if any(frame.internal or frame.generator or frame.catch for frame in state.frames):
            return False
        if not all(each.index == len(each.instruction.ops) and each.instruction.ends_in_call for each in outer):
            return False
        if self.t.builder.snapshot and any(type(each) is Made and each.cls is GeneratorType for each in top.stack):
            return False  # A generator cannot be rebuilt, but the older snapshot may not need it.
        saved = state.copy()
        self.t.builder.take_snapshot(lambda: self.exits.redoing(saved))
        return True

    def arrive(self, frame: Frame) -> None:
        """The top frame is about to begin an instruction."""
        t = self.t
        if loop := loops.arrive(t, frame, iteration.foresee):
            for each in t.state.frames:
                each.forked = True
            before = next_id()
            self.join(is_loop=True)
            poll = t.builder.poll()
            if t.builder.snapshot and t.builder.snapshot.age > before:
                t.fresh_polls.add(poll)
            t.native_loops.append(loop)
        elif frame.forked and frame.offset in frame.decoded.joins:
            self.join()

    def join(self, is_loop: bool = False) -> None:
        """Goes on in a new block, or ends the path with a jump to one that fits."""
        t, builder = self.t, self.t.builder
        walk = Walk(t)
        point = t.state.position, t.state.frames[-1].index
        key = tuple(walk.key)
        versions = self._versions.setdefault(point, {})
        parameters = t.hints.parameters[point, key]
        t.clock += 1
        if version := versions.get(key):
            differing = {at for at, (a, b) in enumerate(zip(version.leaves, walk.leaves)) if not is_same_leaf(a, b)}
            if version.snapshot is not None and builder.snapshot is not version.snapshot:
                differing.add(_SNAPSHOT)
            if not differing <= parameters:
                parameters |= differing
                if version.arrival and self._go_back(version.arrival):
                    return self.join(is_loop)
                t.is_stale = True
                if not is_loop and len(t.hints.stale) >= _MOST_STALE_ATTEMPTS and sum(t.hints.stale) > _MOST_STALE_WORK:
                    t.history.too_long.add(loops.place(t))
                raise PathEnded
            t.operations += 2 * is_loop  # A loop that really goes round is always worth compiling.
            self.end(self._jump(version, walk.leaves))
        if len(versions) >= _MOST_VERSIONS or (not is_loop and loops.place(t) in t.history.too_long):
            raise NeedsConstant if is_loop else TooManyCases
        block, incoming = Block(), builder.snapshot
        arrival = self._arrival() if is_loop else None
        self._made.append((point, key))
        general = Walk(t, parameters, block) if parameters - {_SNAPSHOT} else walk
        t.apart |= {param: general.bases - {param} for param in block.params if param.kind == "buffer"}
        builder.block.end = self._jump(_Version(block, walk.leaves, general.replaced, None), walk.leaves)
        t.state, builder.block = general.state, block
        if _SNAPSHOT in parameters:
            builder.snapshot = None
        is_fresh = (is_loop or builder.snapshot is None) and self.take_snapshot()
        inherited = None if is_fresh or builder.snapshot is None else incoming
        versions[key] = _Version(block, walk.leaves, general.replaced, inherited, arrival)

    def _arrival(self) -> _Arrival:
        t = self.t
        counts = t.builder.nodes, t.operations
        lengths = len(self._made), len(t.native_loops), len(self.breaks)
        return _Arrival(self._current(), self._pending.copy(), counts, lengths, t.forked_trips.copy())

    def _go_back(self, arrival: _Arrival) -> bool:
        """Forgets all that was traced since, unless some of that was on other paths. Only guards stay.

        So a loop learns which of its leaves vary at the cost of its own body, and not of a new attempt.
        """
        t, builder, count = self.t, self.t.builder, len(arrival.pending)
        if len(self._pending) < count or any(a is not b for a, b in zip(self._pending, arrival.pending)):
            return False
        versions, native_loops, breaks = arrival.lengths
        for point, key in self._made[versions:]:
            del self._versions[point][key]
        del self._made[versions:], t.native_loops[native_loops:], self.breaks[breaks:], self._pending[count:]
        t.state, builder.block, builder.snapshot = arrival.path
        builder.nodes, t.operations = arrival.counts
        t.forked_trips = arrival.forked_trips
        return True

    def _jump(self, version: _Version, leaves: list[Any]) -> Jump:
        pairs = zip(version.replaced, version.block.params)
        return Jump(version.block, tuple(argument(self.t, leaves[at], param) for at, param in pairs))
