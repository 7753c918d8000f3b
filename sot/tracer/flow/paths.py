"""Keeps track of a trace's paths, from where they fork to where they meet or end.

Paths are traced in the order of the program. One that comes to a join waits there until all the earlier ones have come
too, or have gone past. So a block's parameters are known before its code is traced, and that code is traced once.

Only a loop's header cannot wait for the paths that come round to it. If one of them does not fit the block that was
made for the header, that is widened, and the trace goes back to a checkpoint at the loop's entry. Since widening never
narrows again, a loop is traced at most once more for each value that varies in it, and usually twice in all.
"""

from __future__ import annotations

import heapq
import itertools
import math
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple, NoReturn

from sot.signals import Break
from sot.tracer.flow import handover, loops, snapshots
from sot.tracer.flow.exits import Exits
from sot.tracer.flow.joins import Route, Walk, argument, is_same_leaf, walk
from sot.tracer.flow.widening import MOST_CASES, carry_globals, foresee, let_be_either, widen_keys, widen_leaves
from sot.tracer.heap.contents import Escapes
from sot.tracer.hints import Cause, Retrace, Widenings
from sot.tracer.models import iteration
from sot.tracer.polyfills.marks import BRIEF
from sot.tracer.state import Frame, OpenLoop, State
from sot.tracer.trace import Trace
from sot.tracer.values import Input, Ref
from sot_kernels.errors import NeedsConstant, Unsupported
from sot_kernels.ir.builder import Mark, Snapshot
from sot_kernels.ir.graph import Block, Branch, End, Jump, Location, Node, next_id

_SNAPSHOT = ("snapshot",)  # The route to it, among the leaves that vary.
_MOST_FOR_AN_OP = 64  # Paths.
_LARGEST_COPY = 3000  # Objects in the heap. With more, an unrolled loop gets no checkpoint.


class Path(NamedTuple):
    """One that is waiting for its turn. Its state is never changed, so that a checkpoint can keep it."""

    order: tuple[float, ...]
    is_meeting: bool  # It is to be joined with the others at the same point.
    number: int
    state: State
    block: Block
    snapshot: Snapshot | None
    line: Location
    after: Checkpoint | None  # It follows a function, which is traced again from there if its kinds have widened.


class PathEnded(Exception):
    pass


class TooManyCases(Unsupported):
    def __init__(self) -> None:
        super().__init__("the branches before this point leave too many kinds of result")


@dataclass(frozen=True)
class Checkpoint:
    """How things stood at the start of an instruction. Only the guards keep what has been traced since."""

    state: State
    mark: Mark
    pending: tuple[Path, ...]
    operations: int
    reads: int  # Of kinds.
    lengths: tuple[int, ...]  # Of `Paths.logs`.


@dataclass(frozen=True)
class _Header:
    """A block for a loop's header, which takes the states that have one key."""

    point: Hashable
    loop: Hashable
    block: Block
    first: Walk
    state: State  # That of the first path, before it was walked.
    parameters: dict[Route, Any]
    snapshot: Snapshot | None  # The one from before the loop, if the loop relies on that.
    checkpoint: Checkpoint | None


class Paths:
    def __init__(self, t: Trace) -> None:
        self.t, self.exits = t, Exits(t)
        self.breaks: list[tuple[Break, Cause]] = []
        self.deferred: list[Callable[[], None]] = []  # To be done when the trace is complete, the latest first.
        self.goes_round = self.has_cycle = False  # As for a Translation.
        self._pending: list[Path] = []
        self._headers: list[_Header] = []
        self._numbers = itertools.count()
        self._logs: tuple[list[Any], ...] = self.breaks, self.deferred, self._headers, t.native_loops, t.decisions
        self._undone: set[Input] = set()  # The decisions of what was traced and then dropped.
        t.builder.snapshot = Snapshot(self.exits.restart)

    def end(self, end: End) -> NoReturn:
        self.t.builder.block.end = end
        raise PathEnded

    def postpone(self, state: State, block: Block, is_meeting: bool = False, after: Checkpoint | None = None) -> None:
        builder = self.t.builder
        path = Path(_order(state), is_meeting, next(self._numbers), state, block, builder.snapshot, builder.line, after)
        heapq.heappush(self._pending, path)

    def fork(self, condition: Node, answer: bool, prepare: Callable[[State], object]) -> None:
        """The current path goes on with this answer. The other waits, once `prepare` has changed its state."""
        t = self.t
        for frame in t.state.frames:
            frame.forked = True
        t.clock += 1
        own, other, state = Block(), Block(), t.state.copy()
        t.builder.block.end = Branch(condition, *((own, other) if answer else (other, own)))
        t.builder.block = own
        prepare(state)
        self.postpone(state, other)

    def limit_cases(self) -> None:
        """One op may ask for the types of many objects, as in a list, and each answer multiplies its paths."""
        if len(self._pending) > _MOST_FOR_AN_OP:
            here = _order(self.t.state)
            if sum(path.order == here for path in self._pending) > _MOST_FOR_AN_OP:
                raise TooManyCases

    def resume(self) -> bool:
        """Makes the earliest of the waiting paths the current one. Returns False if none is left."""
        while self._pending:
            first = heapq.heappop(self._pending)
            arrivals = [first]
            while first.is_meeting and self._pending and self._pending[0].order == first.order:
                arrivals.append(heapq.heappop(self._pending))
            for path in arrivals:
                if path.after and self.t.kinds.has_widened(path.after.reads):
                    raise Retrace(path.after)
            if len(arrivals) == 1:
                self._take_up(first)
                return True
            try:
                self._join(arrivals)
            except Escapes:
                raise
            except Unsupported:
                raise TooManyCases from None
        return False

    def _take_up(self, path: Path) -> None:
        t, block = self.t, Block()
        path.block.end = Jump(block)
        t.state, t.builder.block, t.builder.snapshot, t.builder.line = (
            path.state.copy(),
            block,
            path.snapshot,
            path.line,
        )

    def checkpoint(self) -> Checkpoint:
        t = self.t
        counts = t.operations, t.kinds.reads, tuple(map(len, self._logs))
        return Checkpoint(t.state.copy(), t.builder.mark(), tuple(self._pending), *counts)

    def rewind(self, checkpoint: Checkpoint) -> None:
        t = self.t
        t.state, t.operations, self._pending = checkpoint.state.copy(), checkpoint.operations, list(checkpoint.pending)
        t.builder.rewind(checkpoint.mark)
        t.kinds.forget_reads(checkpoint.reads)
        self._undone.update(t.decisions[checkpoint.lengths[-1] :])
        for log, length in zip(self._logs, checkpoint.lengths):
            del log[length:]

    def has_needless_guards(self) -> bool:
        """Returns whether a dropped pass has guarded a test that the graph now makes for itself."""
        return not self._undone.issubset(self.t.decisions)

    def wait_for_others(self) -> None:
        """Lets the paths that are earlier in the program catch up, if there are any."""
        t = self.t
        if self._pending and self._pending[0].order <= _order(t.state):
            if t.builder.snapshot is None:
                snapshots.take(t, self.exits)
            self.postpone(t.state, t.builder.block, is_meeting=True)
            raise PathEnded

    def arrive(self, frame: Frame) -> None:
        """The top frame is about to begin an instruction."""
        t = self.t
        if not frame.has_met:
            frame.has_met = True
            has_left = bool(frame.loops) and loops.leave_finished(frame)
            # Cases that meet before `isinstance`'s answer has been branched on would lose what it says.
            must_meet = frame.must_meet and not (frame.stack and type(frame.stack[-1]) is bool)
            if self._pending and (has_left or must_meet or frame.offset in frame.decoded.joins):
                frame.must_meet = False
                self.wait_for_others()
        is_header = frame.offset in frame.decoded.loops
        if is_header and (loop := loops.arrive(t, frame, self._checkpoint_if_cheap, iteration.foresee)):
            self._enter_header(loop)

    def _checkpoint_if_cheap(self) -> Checkpoint | None:
        return self.checkpoint() if len(self.t.state.heap) < _LARGEST_COPY else None

    def _join(self, arrivals: list[Path]) -> None:
        """Leaves one path waiting for each key that the arrivals still have after widening."""
        t, widenings, taken = self.t, Widenings(), []
        for path in arrivals:
            self._take_up(path)
            taken.append(path._replace(state=t.state, block=t.builder.block))
        name, repeats = t.state.point, bool(t.state.scope or loops.native_loops(t))
        while True:
            groups: dict[Hashable, list[tuple[Path, Walk]]] = {}
            for path in taken:
                self._select(path)
                found = walk(t, name, widenings)
                groups.setdefault(found.key, []).append((path, found))
            cases = [(group[0][1], group[0][0].state) for group in groups.values()]
            if len(cases) == 1 or not widen_keys(t, widenings, cases, repeats):
                break
        if len(cases) > MOST_CASES:
            raise TooManyCases
        t.clock += 1
        for group in groups.values():
            self._merge(
                group, name, Widenings(either=widenings.either, unbound=widenings.unbound, boxed=widenings.boxed)
            )

    def _select(self, path: Path) -> None:
        self.t.state, self.t.builder.block, self.t.builder.snapshot = path.state, path.block, path.snapshot

    def _merge(self, group: list[tuple[Path, Walk]], name: Hashable, widenings: Widenings) -> None:
        t, (first, found), block = self.t, group[0], Block()
        for _, other in group[1:]:
            widen_leaves(widenings, found, other)
        self._select(first)
        general = self._generalise(name, widenings, block) if widenings.varying or widenings.unchecked else found
        for path, other in group:
            self._select(path)
            path.block.end = self._jump(block, general.parameters, other, name)
        general.state.keep_common_facts([path.state for path, _ in group])
        if any(path.snapshot is not first.snapshot for path, _ in group):
            t.builder.snapshot = None
        self.postpone(general.state, block)

    def _generalise(self, name: Hashable, widenings: Widenings, block: Block) -> Walk:
        general = walk(self.t, name, widenings, block)
        self.t.apart |= {param: general.bases - {param} for param in block.params if param.kind == "buffer"}
        return general

    def _jump(self, block: Block, parameters: Iterable[Route], found: Walk, name: Hashable) -> Jump:
        leaves = [found.leaves[route] for route in parameters]
        for route, leaf in zip(parameters, leaves):
            if type(leaf) is Ref:
                kinds = self.t.kinds.at((name, route))
                kinds.add(leaf.kind) if leaf.kind else kinds.include(leaf.kinds)
        return Jump(block, tuple(argument(self.t, leaf, param) for leaf, param in zip(leaves, block.params)))

    def _enter_header(self, loop: OpenLoop) -> None:
        """Goes on in a new block, or ends the path with a jump to one that fits."""
        t, builder = self.t, self.t.builder
        for frame in t.state.frames:
            frame.forked = True
        point, widenings = (t.state.scope, t.state.position), t.hints.widenings[loop.key]
        headers = [each for each in self._headers if each.point == point]
        if not headers:
            carry_globals(t, loop)
        found = walk(t, loop.key, widenings)
        t.clock += 1
        for header in headers:
            if header.first.key == found.key:
                self._go_round(header, loop, found)
        if headers:
            self._widen_nest(headers[0], found)
        if headers and widen_keys(
            t, widenings, [*((each.first, each.state) for each in headers), (found, t.state)], True
        ):
            for header in headers:
                widen_leaves(widenings, header.first, found)
            raise Retrace(headers[0].checkpoint)
        if len(headers) >= MOST_CASES:
            raise NeedsConstant
        foresee(widenings, found, loop, len(t.state.frames) - 1)
        block, before, state = Block(), next_id(), t.state
        general = self._generalise(loop.key, widenings, block)
        builder.block.end = self._jump(block, general.parameters, found, loop.key)
        t.state, builder.block = general.state, block
        if _SNAPSHOT in widenings.varying:
            builder.snapshot = None
        is_fresh = snapshots.take(t, self.exits)
        inherited = None if is_fresh else builder.snapshot
        self._headers.append(
            _Header(point, loop.key, block, found, state, general.parameters, inherited, loop.trip.checkpoint)
        )
        t.native_loops.append(builder.nodes)
        if loop.frame.code not in BRIEF:
            poll = builder.poll()
            if builder.snapshot and builder.snapshot.age > before and handover.is_plain(t.state):
                t.fresh_polls.add(poll)

    def _widen_nest(self, inner: _Header, found: Walk) -> None:
        """A total that starts as `0` changes its type in the innermost loop of a nest. All learn that at once."""
        t, open_loops = self.t, {loop.key for loop in self.t.state.loops()}
        around = [each for each in reversed(self._headers) if each.loop in open_loops and each.loop != inner.loop]
        for route, leaf in inner.first.leaves.items():
            nest = [inner]
            for header in around:
                if route in header.parameters and is_same_leaf(leaf, header.parameters[route]):
                    nest.append(header)
                    leaf = header.first.leaves[route]
            if len(nest) > 1 and route in found.values:
                pair = leaf, found.values[route]
                if sum(let_be_either(t.hints.widenings[each.loop], route, *pair) for each in nest):
                    raise Retrace(nest[-1].checkpoint)

    def _go_round(self, header: _Header, loop: OpenLoop, found: Walk) -> NoReturn:
        t, widenings = self.t, self.t.hints.widenings[loop.key]
        has_widened = widen_leaves(widenings, header.first, found)
        has_widened |= any(route in widenings.varying for route in found.leaves.keys() - header.parameters)
        if header.snapshot is not None and t.builder.snapshot is not header.snapshot:
            widenings.varying.add(_SNAPSHOT)
            has_widened = True
        jump = self._jump(header.block, header.parameters, found, loop.key)
        for route, leaf in found.leaves.items():  # So that the next pass starts with all that this one has seen.
            if has_widened and type(leaf) is Ref and route in widenings.varying:
                t.kinds.at((loop.key, route)).include(leaf.kinds)
        if has_widened or (header.checkpoint and t.kinds.has_widened(header.checkpoint.reads)):
            raise Retrace(header.checkpoint)
        self.goes_round |= len(t.state.frames) == 1 and loop.header == t.request.offset
        self.has_cycle |= not loop.frame.internal
        t.operations += 2  # A loop that really goes round is always worth compiling.
        self.end(jump)


def _order(state: State) -> tuple[float, ...]:
    """Returns a key that sorts a state before those that it can lead to, other than round a native loop."""
    key: list[float] = []
    scopes = {scope.base: scope for scope in state.scopes()}
    for depth, frame in enumerate(state.frames):
        if depth in scopes:  # Two paths may each open a function at one call, and those never meet.
            key.append(scopes[depth].born)
        ranks, bodies = frame.decoded.ranks, frame.decoded.loops
        for header, trip in frame.loops.items():
            if frame.offset in bodies[header]:
                key += ranks[header], trip.number
        comes_round = frame.index < 0 and frame.offset in frame.loops
        key += math.inf if comes_round else ranks[frame.offset], frame.index
    return *key, math.inf
