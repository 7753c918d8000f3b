"""The shape of the trace: where it forks, joins, loops and ends."""

import math
from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from types import GeneratorType
from typing import Any, NoReturn

from kernels.ir.builder import NeedsConstant, Snapshot, Unsupported
from kernels.ir.graph import Block, Branch, Exit, Jump, Node
from sot.report.stats import Stop
from sot.tracer.exits import Break, Exits
from sot.tracer.heap import lists
from sot.tracer.hints import LoopMode, Retrace
from sot.tracer.joins import Walk, argument, is_same_leaf
from sot.tracer.state import Frame, State, Trip
from sot.tracer.trace import Trace
from sot.tracer.values import Input, Made, Value

LONG_LOOP = 16  # A numeric loop with more trips than this is not unrolled, if it can be helped.
MOST_NODES = 5000  # In unrolled loops.
_MOST_TRIPS = 1000
_MANY_TRIPS = 48  # Of one short loop, over all the paths and outer trips on which it is unrolled.
_MOST_FORKED_TRIPS = 300  # Of any loop, likewise.
_COSTLY_BODY = 200  # Nodes. Compiling such a loop once is quicker than compiling each trip.
_SHORT_LIST = 64
_CHEAP_TO_UNROLL = 1000  # Nodes.
_MOST_VERSIONS = 8
_LOOP_SAVING = 20_000  # Nanoseconds.
_SNAPSHOT = -1  # Among a join's leaves.


class PathEnded(Exception):
    pass


class TooManyCases(Unsupported):
    def __init__(self) -> None:
        super().__init__("the branches before this point leave too many kinds of result")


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
        return id(self.frame.code), self.header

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

    path: tuple[State, Block, Snapshot | None]
    pending: list[tuple[State, Block, Snapshot | None]]
    counts: tuple[int, int, int]  # The trace's nodes, operations and saving.
    lengths: tuple[int, int, int]  # Of the versions, headers and breaks.
    unrolled: Counter[Hashable]


class Paths:
    def __init__(self, t: Trace) -> None:
        self.t, self.exits = t, Exits(t)
        self.pending: list[tuple[State, Block, Snapshot | None]] = []
        self.apart: dict[Node, set[Node]] = {}  # For a parameter, the buffers that are certainly other objects.
        self._versions: dict[Hashable, dict[Hashable, _Version]] = {}
        self._made: list[tuple[Hashable, Hashable]] = []  # The versions' points and keys, in order.
        self.breaks: list[tuple[Break, Stop | None]] = []
        self._headers: list[tuple[Loop, Block]] = []
        self._numeric: set[Hashable] = set()
        self._unrolled: Counter[Hashable] = Counter()
        t.builder.snapshot = Snapshot(self.exits.restart)

    def end(self, end: Exit | Jump | Branch) -> NoReturn:
        self.t.builder.block.end = end
        raise PathEnded

    def fork(self, condition: Node) -> tuple[State, State]:
        """The states in which the condition is true and false. Both are pending, and the current path is over."""
        t = self.t
        for loop in self.loops():
            if not loop.is_for and not loop.frame.internal:
                self._prefer_blocks(loop)
            if loop.trip.number > _MANY_TRIPS and loop.is_testing:  # Unrolling it might never end.
                self._switch(loop, LoopMode.BREAK)
        for frame in t.state.frames:
            frame.forked = True
        t.clock += 1
        yes, no = t.state.copy(), t.state.copy()
        t.builder.block.end = branch = Branch(condition, Block(), Block())
        self.pending += [(no, branch.no, t.builder.snapshot), (yes, branch.yes, t.builder.snapshot)]
        return yes, no

    def take_snapshot(self) -> bool:
        """Between instructions of the top frame. It can only be done if CPython could carry on from here."""
        state = self.t.state
        *outer, top = state.frames
        if state.handling or top.index >= 0 or not top.instruction.resumable:
            return False
        if any(frame.internal or frame.generator or frame.catch for frame in state.frames):
            return False
        if not all(
            f.index == len(f.instruction.ops) and f.instruction.ops[-1][0] in ("apply", "call", "call_ex")
            for f in outer
        ):
            return False
        if self.t.builder.snapshot and any(type(each) is Made and each.cls is GeneratorType for each in top.stack):
            return False  # A generator cannot be rebuilt, but the older snapshot may not need it.
        saved = state.copy()
        self.t.builder.take_snapshot(lambda: self.exits.redoing(saved))
        return True

    def loops(self) -> Iterator[Loop]:
        """From the outermost."""
        calls: tuple[Any, ...] = ()
        within: tuple[Hashable, ...] = ()
        for frame in self.t.state.frames:
            for header in frame.loops:
                yield (loop := Loop((calls, id(frame.code), header), frame, header, within))
                within += (loop.key,)
            calls += (id(frame.code), frame.offset)

    def mode(self, loop: Loop) -> LoopMode | None:
        loops = self.t.hints.loops
        return loops.get(loop.key) or loops.get(loop.place)

    def _switch(self, loop: Loop, mode: LoopMode) -> NoReturn:
        self.t.hints.loops[loop.key] = mode
        raise Retrace

    def _prefer_blocks(self, loop: Loop) -> None:
        if self.mode(loop) is None:
            if not loop.frame.internal:  # Other calls of the function need not each cost an attempt.
                self.t.hints.loops[loop.place] = LoopMode.BLOCKS
            self._switch(loop, LoopMode.BLOCKS)

    def arrive(self, frame: Frame) -> None:
        """The top frame is about to begin an instruction."""
        t, offset, loops = self.t, frame.offset, frame.decoded.loops
        for header in [header for header in frame.loops if offset not in loops[header]]:
            del frame.loops[header]
        if offset in loops:
            is_entering = offset not in frame.loops
            trip = frame.loops.setdefault(offset, Trip(0, t.builder.nodes, t.clock))
            loop = next(each for each in self.loops() if each.frame is frame and each.header == offset)
            if self.mode(loop) is LoopMode.BLOCKS:
                self._enter_blocks(is_entering)
                self._headers.append((loop, t.builder.block))
                return
            if not is_entering:
                frame.loops[offset] = trip._replace(number=trip.number + 1)
                self._limit_unrolling(loop)
            elif self.mode(loop) is LoopMode.BREAK and loop.is_for:
                raise Unsupported("this loop can be neither compiled nor unrolled")
        if frame.forked and offset in frame.decoded.joins:
            self.join()

    def _enter_blocks(self, is_entering: bool) -> None:
        t = self.t
        for frame in t.state.frames:
            frame.forked = True
        if is_entering:
            for owner, contents in list(t.state.heap.items()):
                if (
                    type(owner) is Made
                    and type(contents) is list
                    and owner.origin in t.hints.built_lists
                    and owner.cls is list
                ):
                    lists.build(t, owner)
        self.join(is_loop=True)
        t.builder.poll()

    def _limit_unrolling(self, loop: Loop) -> None:
        trip, nodes = loop.trip, self.t.builder.nodes - loop.trip.nodes
        if self.mode(loop) is LoopMode.BREAK:
            raise Unsupported("this loop can be neither compiled nor unrolled")
        if self.t.hints.appending.get(loop.key) and self._holds_native_loop(loop):
            self.t.hints.appending[loop.key] = False
            self._switch(loop, LoopMode.BLOCKS)
        if not loop.frame.internal:
            remaining = self.t.hints.trips.get(loop.key, 0) - trip.number
            is_costly = loop.key in self._numeric and nodes // trip.number * remaining > _COSTLY_BODY and remaining > 2
            is_costly |= loop.key in self._numeric and remaining > 0 and self._holds_native_loop(loop)
            self._unrolled[loop.key] += loop.frame.forked
            is_repeated = self._unrolled[loop.key] > _MANY_TRIPS and (loop.key in self._numeric or not loop.is_for)
            if is_costly or is_repeated or (not loop.is_for and trip.number > LONG_LOOP):
                self._prefer_blocks(loop)
        most = _MOST_FORKED_TRIPS if loop.is_for else _MANY_TRIPS
        if nodes > MOST_NODES or trip.number > _MOST_TRIPS or self._unrolled[loop.key] > most:
            self.t.history.too_long.update(each.key for each in self.loops())
            self._switch(loop, LoopMode.BREAK)

    def _holds_native_loop(self, loop: Loop) -> bool:
        return any(loop.key in inner.within for inner, _ in self._headers)

    def refuse_endless_loops(self) -> None:
        """A loop with no way out may be waiting on a flag that a thread or a signal handler sets, so must reread it."""
        if not self._headers:
            return
        blocks, ending = self.t.builder.graph.blocks(), set[Block]()
        while (
            more := {each for each in blocks if not each.successors or not ending.isdisjoint(each.successors)} - ending
        ):
            ending |= more
        for loop, block in self._headers:
            if block not in ending and not loop.is_for:
                self._switch(loop, LoopMode.BREAK)

    def note_length(self, count: int | None, is_constant: bool) -> None:
        """A numeric iterator is being advanced. On this call it has `count` items left, if the inputs tell."""
        for loop in self.loops():
            if loop.frame.offset == loop.header:
                self._numeric.add(loop.key)
                if count is not None:
                    self.t.hints.trips.setdefault(loop.key, count)
                if count is None or count > LONG_LOOP or not is_constant:
                    self._prefer_blocks(loop)

    def before_append(self, owner: Made | Input, item: Value) -> None:
        """A list that grows in a native loop would give every trip a key of its own."""
        t = self.t
        grown = [
            each
            for each in self.loops()
            if self.mode(each) is LoopMode.BLOCKS and getattr(owner, "born", 0) <= each.trip.clock
        ]
        if not grown or lists.built(t, owner):
            return
        trips = math.prod(t.hints.trips.get(loop.key, _MOST_TRIPS) for loop in grown)
        nodes = trips * (t.builder.nodes - grown[0].trip.nodes)
        is_short = trips <= _SHORT_LIST and nodes <= MOST_NODES and not self._holds_native_loop(grown[-1])
        is_short &= t.hints.appending.get(grown[-1].key, True)
        if (is_short and nodes <= _CHEAP_TO_UNROLL) or lists.identity(owner) in t.hints.built_lists:
            t.hints.appending.setdefault(grown[-1].key, True)
            self.give_up_blocks()
        t.hints.built_lists[lists.identity(owner)] = lists.likeness(t, item)
        t.hints.short_builders += [loop.key for loop in grown if is_short]
        raise Retrace

    def before_scatter(self, owner: Made | Input, like: Any) -> None:
        """A list is to be written at a place that only the graph knows, so the graph must hold the real one."""
        if lists.identity(owner) not in self.t.hints.built_lists:
            self.t.hints.built_lists[lists.identity(owner)] = like
            raise Retrace

    def unroll_short_builders(self) -> None:
        """Retraces with the short loops that build lists unrolled, so that the lists' items can be seen."""
        hints = self.t.hints
        if hints.short_builders:
            hints.loops |= dict.fromkeys(hints.short_builders, LoopMode.UNROLL)
            hints.short_builders.clear()
            hints.built_lists.clear()
            raise Retrace

    def give_up_blocks(self) -> None:
        """Retraces with the innermost native loop unrolled or broken, if there is one."""
        for loop in reversed(list(self.loops())):
            if self.mode(loop) is LoopMode.BLOCKS:
                can_unroll = self.t.hints.trips.get(loop.key, _MOST_TRIPS * loop.is_for + loop.is_for) <= _MOST_TRIPS
                can_unroll &= loop.is_for or loop.key not in self.t.history.too_long
                self.t.hints.built_lists.clear()
                self.t.hints.given_up[self._place()].append(loop.key)
                self._switch(loop, LoopMode.UNROLL if can_unroll else LoopMode.BREAK)

    def restore_blocks(self) -> bool:
        """Whether loops were unrolled for the sake of this instruction, in vain. If so, they are native again."""
        hints = self.t.hints
        unrolled = [key for key in hints.given_up.pop(self._place(), ()) if hints.loops[key] is LoopMode.UNROLL]
        hints.loops |= dict.fromkeys(unrolled, LoopMode.BLOCKS)
        return bool(unrolled)

    def _place(self) -> Hashable:
        return tuple((id(frame.code), frame.offset) for frame in self.t.state.frames if not frame.internal)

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
                raise PathEnded
            t.operations += 2 * is_loop  # A loop that really goes round is always worth compiling.
            t.saving += _LOOP_SAVING * is_loop
            self.end(self._jump(version, walk.leaves))
        if len(versions) >= _MOST_VERSIONS:
            raise NeedsConstant if is_loop else TooManyCases
        block, incoming = Block(), builder.snapshot
        arrival = self._arrival() if is_loop else None
        self._made.append((point, key))
        general = Walk(t, parameters, block) if parameters - {_SNAPSHOT} else walk
        self.apart |= {param: general.bases - {param} for param in block.params if param.kind == "buffer"}
        builder.block.end = self._jump(_Version(block, walk.leaves, general.replaced, None), walk.leaves)
        t.state, builder.block = general.state, block
        if _SNAPSHOT in parameters:
            builder.snapshot = None
        is_fresh = (is_loop or builder.snapshot is None) and self.take_snapshot()
        inherited = None if is_fresh or builder.snapshot is None else incoming
        versions[key] = _Version(block, walk.leaves, general.replaced, inherited, arrival)

    def _arrival(self) -> _Arrival:
        t, builder = self.t, self.t.builder
        counts, lengths = (
            (builder.nodes, t.operations, t.saving),
            (len(self._made), len(self._headers), len(self.breaks)),
        )
        return _Arrival(
            (t.state, builder.block, builder.snapshot), self.pending.copy(), counts, lengths, self._unrolled.copy()
        )

    def _go_back(self, arrival: _Arrival) -> bool:
        """Forgets all that was traced since, unless some of that was on other paths. Only guards stay.

        So a loop learns which of its leaves vary at the cost of its own body, and not of a new attempt.
        """
        t, builder, count = self.t, self.t.builder, len(arrival.pending)
        if len(self.pending) < count or any(a is not b for a, b in zip(self.pending, arrival.pending)):
            return False
        versions, headers, breaks = arrival.lengths
        for point, key in self._made[versions:]:
            del self._versions[point][key]
        del self._made[versions:], self._headers[headers:], self.breaks[breaks:], self.pending[count:]
        t.state, builder.block, builder.snapshot = arrival.path
        builder.nodes, t.operations, t.saving = arrival.counts
        self._unrolled = arrival.unrolled
        return True

    def _jump(self, version: _Version, leaves: list[Any]) -> Jump:
        pairs = zip(version.replaced, version.block.params)
        return Jump(version.block, tuple(argument(self.t, leaves[at], param) for at, param in pairs))
