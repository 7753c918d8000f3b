"""Does ahead of time the part of each trip that waits for no other.

In `for x in xs: total += f(x)`, a body computes `f(x)` for a strip of trips, in vectors and on threads. A copy of the
loop, the *rest*, then only adds the results up, in the user's order. That serves any use of the results: a search for
the best, a list that grows, or a write through an index that repeats.

The blocks that every trip passes are the loop's *spine*. Their nodes go ahead one by one. What lies between two of
them, such as a branch or an inner loop, goes ahead whole or not at all.
"""

import itertools
from collections.abc import Collection
from dataclasses import replace

from sot_kernels.ir.aliasing import Aliases, written_by
from sot_kernels.ir.flow import own_successors, reachable
from sot_kernels.ir.graph import BOOL, Block, Jump, Node, Operand, Return
from sot_kernels.ir.loops import CountedLoop, new_counter
from sot_kernels.ir.sizes import atom, atoms
from sot_kernels.ir.trips import Trips
from sot_kernels.passes.trips.bodies import BodyMaker, why_unfit
from sot_kernels.passes.trips.carrying import carried_params
from sot_kernels.passes.trips.copying import Copier
from sot_kernels.passes.trips.lanes import try_lanes
from sot_kernels.passes.trips.ranges import Ranges
from sot_kernels.passes.trips.reports import Hindrance, LoopReport
from sot_kernels.passes.trips.results import Results
from sot_kernels.passes.trips.strips import Strips, require_countable
from sot_kernels.passes.trips.work import Workload, least_work, typical_work

LEAST_AHEAD = 16  # Of a trip's work. With less, the processor would do it while it waits for the rest.
LEAST_SHARE, COST_OF_A_RESULT = 0.5, 3


def _blocks_between(loop: CountedLoop, start: Block, end: Block) -> list[Block]:
    """They need not lie between the two in the graph's order, which may put an inner loop's exit before its body."""
    found = reachable([start], lambda block: loop.members.intersection(own_successors(block)) - {end})
    return [block for block in loop.cycle.body if block in found and block is not start]


class _Division:
    """Which nodes and blocks of a loop must wait for earlier trips."""

    def __init__(self, loop: CountedLoop, ranges: Ranges, aliases: Aliases) -> None:
        self.loop, self.ranges, self.inside = loop, ranges, loop.cycle.defined()
        nested = loop.inner_blocks()
        self.spine = [block for block in loop.cycle.always if block not in nested]
        self.next = dict(itertools.pairwise(self.spine))
        self.between = {block: _blocks_between(loop, block, end) for block, end in self.next.items()}
        nodes = loop.cycle.nodes()
        written = {each for node in nodes for base in written_by(node) for each in aliases.of(base)}
        self.late = {*carried_params(loop, ranges), *(written - self.inside), *filter(why_unfit, self.inside)}
        if any(node.is_ordered for node in nodes):
            self.late.update(each for node in nodes for each in node.own_reads() if each.kind == "buffer")
        self.late_after: set[Block] = set()  # The blocks of the spine that lead into late ones.
        count = -1
        while count != len(self.late):
            count = len(self.late)
            self._spread()

    def reads(self, node: Node) -> list[Node]:
        """Returns what a copy of the node would read."""
        return [each for read in node.own_reads() for each in self.sources_of(read)]

    def sources_of(self, operand: Operand) -> list[Node]:
        operand = self.ranges.original(operand)
        if not isinstance(operand, Node):
            return []
        return atoms([self.ranges.value(operand)]) if operand in self.ranges.values else [operand]

    def _waits(self, node: Node) -> bool:
        if node in self.ranges.values or node in self.ranges.passed or node.op == "poll":
            return False  # It is copied to neither side as it stands.
        waits = node in self.late or not self.late.isdisjoint(self.reads(node))
        self.late.update([node, *written_by(node)] if waits else ())
        return waits

    def _spread(self) -> None:
        for block in self.spine:
            for node in block.nodes:
                self._waits(node)
            if block in self.next and block not in self.loop.tests:
                self._spread_between(block)

    def _spread_between(self, block: Block) -> None:
        blocks = self.between[block]
        nodes = [node for each in blocks for node in (*each.params, *each.nodes)]
        ends = [node for each in (block, *blocks) for read in each.end.reads() for node in self.sources_of(read)]
        if any([self._waits(node) for node in nodes]) or not self.late.isdisjoint(ends):  # noqa: C419
            self.late_after.add(block)
            self.late.update(nodes, self.next[block].params, *map(written_by, nodes))
            self.late.update(
                inner.counter for top in self.loop.inner if top.header in blocks for inner in top.with_inner()
            )

    def find_needed(self) -> tuple[set[Node], list[Node]]:
        """Returns the nodes that the rest must run, and the scalars that it takes from the body."""
        late_blocks = [each for block in self.late_after for each in (block, *self.between[block])]
        kept = {node for node in self.inside & self.late if node not in self.ranges.passed}
        ends = [block.end for block in (*late_blocks, self.loop.latch)]
        pending = [read for user in (*kept, *ends) for read in user.reads()]
        own = self.inside.union(inner.counter for top in self.loop.inner for inner in top.with_inner())
        on_spine, taken = {node for block in self.spine for node in block.nodes}, set()
        while pending:
            for node in self.sources_of(pending.pop()):
                if node in own and node.kind == "scalar" and node not in self.late:
                    taken.add(node)
                elif node in own and node not in kept and node not in self.late:
                    if node not in on_spine or any(node in written_by(each) for each in self.loop.cycle.nodes()):
                        raise Hindrance("a trip hands on a whole array", node.line)
                    kept.add(node)
                    pending += node.own_reads()
        return kept, sorted(taken, key=lambda node: node.id)


class _Ahead(BodyMaker):
    def __init__(
        self,
        division: _Division,
        taken: list[Node],
        in_lanes: Collection[CountedLoop],
        polled: Collection[CountedLoop] = (),
    ) -> None:
        super().__init__(division.loop, division.ranges, in_lanes, polled)
        self._division, self._taken = division, taken

    def takes(self, node: Node) -> bool:
        return super().takes(node) and node not in self._division.late

    def copy_end(self, block: Block) -> None:
        if block in self._division.late_after:
            self.watch_time(block)
            self.blocks[self._division.next[block]] = self.block
        else:
            super().copy_end(block)

    def end_trip(self) -> None:
        for node in self._taken:
            self.give(node, self.operand(node))
        self.block.end = Return()


class _Rest(Copier):
    """A loop over the strip's trips, inside the loop over strips."""

    def __init__(self, division: _Division, kept: set[Node], strips: Strips) -> None:
        self._division, self._kept, self._strips = division, kept, strips
        self._counter = new_counter(division.loop.counter.bounds[1])
        self._carried = {param: Node("param", param.kind, param.dtype) for param in strips.carried}
        self._header = Block([self._counter, *self._carried.values()])
        super().__init__(division.loop, division.ranges, self._header, {**self._carried})
        self.names[self.loop.counter] = self._counter

    def make(self, results: Results, done: Node, reads_outside: bool) -> None:
        strips, loop = self._strips, self.loop
        strips.inside.block.end = Jump(self._header, tuple(strips.header.params))
        poll = self.copy_first_poll()
        if reads_outside and poll.attr.must_leave:  # Others might change what has been read ahead.
            poll.attr = replace(poll.attr, must_leave=poll.attr.must_leave_copies or poll.attr.must_leave)
        goes_on = self.scalar("less", BOOL, self._counter, self.number(atom(strips.first) + atom(done)))
        self.branch(goes_on, trip := Block(), Block(end=Jump(strips.header, tuple(self._header.params))))
        self.block = trip
        for node, buffer in results.values.items():
            self.names[node] = self.load(results.element(buffer, self._counter))
        self.copy_blocks(loop.cycle.body)

    def copy_node(self, node: Node) -> None:
        if node in self._kept:
            super().copy_node(node)

    def copy_end(self, block: Block) -> None:
        division = self._division
        if block in division.next and block not in division.late_after:
            self.blocks[division.next[block]] = self.block
        else:
            super().copy_end(block)

    def end_trip(self) -> None:
        passed = dict(zip(self.loop.header.params, self.loop.back.args))
        following = [self.number(atom(self._counter) + 1), *(self.operand(passed[param]) for param in self._carried)]
        self.block.end = Jump(self._header, tuple(following))


def run_ahead(loop: CountedLoop, always: Ranges, aliases: Aliases, report: LoopReport) -> Strips:
    """Raises Hindrance if that cannot be done, or would not pay."""
    has_arrays = any(param.kind == "buffer" for block in loop.cycle.body for param in block.params)
    if has_arrays or any(block not in loop.tests for block, _ in loop.ways_out()):
        raise Hindrance("its trips must come in order", loop.line)
    _require_gain(loop, always, _Division(loop, always, aliases), 0)
    ranges = always.assuming(loop)
    require_countable(loop, ranges)
    division = _Division(loop, ranges, aliases)
    kept, taken = division.find_needed()
    work = _require_gain(loop, ranges, division, len(taken), kept)
    early = [inner for inner in loop.inner if inner.counter not in division.late]
    in_lanes = try_lanes(_Ahead(division, taken, [loop]), aliases, early, report)
    least = least_work(loop.typical_count * work, report)

    strips = Strips(loop, ranges)
    workload = Workload(loop, ranges, strips.before, division.late)
    results = Results(strips.before, taken, (), atom(strips.first), strips.most_results)
    maker = _Ahead(division, taken, in_lanes, workload.polled)
    maker.results = results
    trips = Trips(maker.make(), loop in in_lanes, loop.typical_count, workload.work, not workload.polled)
    done = strips.run(trips, results, least)
    buffers = [node for node in trips.needs() if node.kind == "buffer"]
    _Rest(division, kept, strips).make(results, done, any(each.is_outside for at in buffers for each in aliases.of(at)))
    report.trips, report.is_partial = trips, True
    return strips


def _require_gain(
    loop: CountedLoop, ranges: Ranges, division: _Division, results: int, kept: Collection[Node] = ()
) -> int:
    """Returns the work of a trip that goes ahead. It must be at least half of the whole."""
    ahead = typical_work(loop, ranges, {*division.late, *kept})
    if ahead - COST_OF_A_RESULT * results < max(LEAST_AHEAD, typical_work(loop, ranges) * LEAST_SHARE):
        raise Hindrance("its trips must come in order", loop.line)
    return ahead
