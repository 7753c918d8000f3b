"""Goes through a graph's loops from the outside in, and spreads the trips of the first in each nest that allows it."""

from sot_kernels.ir.aliasing import Aliases
from sot_kernels.ir.graph import INT, Block, Graph, Invoke
from sot_kernels.ir.liveness import live_in
from sot_kernels.ir.loops import CountedLoop, find_loops
from sot_kernels.passes.estimates import numpy_seconds
from sot_kernels.passes.simplify import drop_dead_nodes
from sot_kernels.passes.trips.ahead import run_ahead
from sot_kernels.passes.trips.copying import ZERO
from sot_kernels.passes.trips.ranges import Ranges
from sot_kernels.passes.trips.reports import Hindrance, LoopReport
from sot_kernels.passes.trips.strips import Strips
from sot_kernels.passes.trips.tidying import tidy_loops
from sot_kernels.passes.trips.whole import run_whole
from sot_kernels.passes.trips.work import typical_work

LEAST_TOTAL = 2000  # Of the work in one run of the graph, for which a loop is worth compiling twice.
FEW_TRIPS = 8  # They cannot keep all cores busy, so the loops inside are tried first.


def spread_trips(graph: Graph) -> list[LoopReport]:
    """Returns what has become of each loop that was considered. It also drops the checks that counters settle."""
    while tidy_loops(blocks := graph.blocks()):
        pass
    loops = [loop for loop in find_loops(blocks) if not any(type(each.end) is Invoke for each in loop.cycle.body)]
    if not loops:
        return []
    spreader = _Spreader(blocks, loops)
    for loop in loops:
        if loop.outer not in loops:
            spreader.consider(loop, 1)
    _settle(blocks, spreader.ranges)
    _splice(graph, loops, spreader.strips)
    drop_dead_nodes(graph)
    return spreader.reports


class _Spreader:
    def __init__(self, blocks: list[Block], loops: list[CountedLoop]) -> None:
        self.ranges, self.aliases = Ranges(blocks, loops), Aliases(blocks, live_in(blocks))
        self.reports: list[LoopReport] = []
        self.strips: list[Strips] = []

    def consider(self, loop: CountedLoop, runs: int) -> bool:
        """Returns whether it or a loop inside it has been spread. It is entered `runs` times in a run of the graph."""
        self.reports.append(report := LoopReport(loop.line, loop.header))

        def consider_inner() -> bool:
            return any([self.consider(inner, runs * loop.typical_count) for inner in loop.inner])  # noqa: C419

        if runs * loop.typical_count * typical_work(loop, self.ranges) < LEAST_TOTAL:
            report.hindrance = Hindrance("it is too short", loop.line)
            return False
        if loop.typical_count >= FEW_TRIPS:
            return self._spread(loop, report) or consider_inner()
        report.hindrance = Hindrance("it has few trips", loop.line)
        return consider_inner() or self._spread(loop, report)

    def _spread(self, loop: CountedLoop, report: LoopReport) -> bool:
        hindrances = []
        for way in run_whole, run_ahead:
            report.hindrance = None
            try:
                self.strips.append(way(loop, self.ranges, self.aliases, report))
            except Hindrance as hindrance:
                hindrances.append(hindrance.to_keep())
            else:
                report.hindrance = hindrances[0] if hindrances else report.hindrance
                report.numpy_seconds = 0 if report.is_partial else _numpy_seconds(loop)
                return True
        report.hindrance, report.lanes = hindrances[0], []
        return False


def _numpy_seconds(loop: CountedLoop) -> float:
    nested = loop.inner_blocks()
    own = sum(numpy_seconds(block) for block in loop.cycle.body if block not in nested)
    return own + sum(inner.typical_count * _numpy_seconds(inner) for inner in loop.inner)


def _settle(blocks: list[Block], ranges: Ranges) -> None:
    """Drops the checks that cannot fail, and the clamps and wraps that never act."""
    for block in blocks:
        block.nodes = [node for node in block.nodes if node not in ranges.passed]
        for node in block.nodes:
            if node in ranges.values and node.op in ("where", "minimum", "maximum", "remainder"):
                arms = [arg for arg in node.args if arg.dtype == INT and ranges.value(arg) == ranges.value(node)]
                if arms:
                    node.op, node.args, node.operation = "positive", (arms[0],), None


def _splice(graph: Graph, loops: list[CountedLoop], all_strips: list[Strips]) -> None:
    for strips in all_strips:
        strips.splice()
    read = {node for block in graph.blocks() for node in block.reads()} if all_strips else set()
    done = {strips.loop: strips.first for strips in all_strips}
    for loop in loops:
        if loop.counter in read:
            loop.keep_counter(done.get(loop, ZERO))
