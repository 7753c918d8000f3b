"""Runs whole trips of a loop together, where they are independent."""

from sot_kernels.ir.aliasing import Aliases
from sot_kernels.ir.graph import Exit
from sot_kernels.ir.loops import CountedLoop
from sot_kernels.ir.sizes import atom
from sot_kernels.ir.trips import Trips
from sot_kernels.ir.views import View
from sot_kernels.passes.trips.bodies import BodyMaker, require_fit
from sot_kernels.passes.trips.carrying import sort_carried
from sot_kernels.passes.trips.dependence import find_apart
from sot_kernels.passes.trips.lanes import try_lanes
from sot_kernels.passes.trips.ranges import Ranges
from sot_kernels.passes.trips.reports import Hindrance, LoopReport
from sot_kernels.passes.trips.results import Results
from sot_kernels.passes.trips.strips import Strips, find_undone, require_countable
from sot_kernels.passes.trips.work import Workload, least_work, typical_work


def run_whole(loop: CountedLoop, always: Ranges, aliases: Aliases, report: LoopReport) -> Strips:
    """Raises Hindrance if that cannot be done."""
    require_fit(loop)
    for block, target in loop.ways_out():
        # A strip is lost whenever the loop is left early, which is bearable only if that ends the graph.
        if block not in loop.tests and loop.outer and not isinstance(target.end, Exit):
            raise Hindrance("the data decide when it ends", block.nodes[-1].line if block.nodes else loop.line)
    ranges = always.assuming(loop)
    carried = sort_carried(loop, ranges)
    require_countable(loop, ranges)
    apart = find_apart(loop, ranges, aliases)
    weighed = BodyMaker(loop, ranges, [loop])
    weighed.carried = carried
    in_lanes = try_lanes(weighed, aliases, loop.inner, report)
    least = least_work(loop.typical_count * typical_work(loop, ranges), report)

    strips = Strips(loop, ranges)
    workload = Workload(loop, ranges, strips.before)
    results = Results.of(strips.before, carried, atom(strips.first), strips.most_results)
    maker = BodyMaker(loop, ranges, in_lanes, workload.polled)
    maker.carried, maker.results = carried, results
    trips = Trips(maker.make(), loop in in_lanes, loop.typical_count, workload.work, not workload.polled)
    trips.apart = tuple(apart)
    trips.undone = find_undone(trips, loop, ranges, results.buffers())
    _require_cheap_undoing(loop, trips)
    done = strips.run(trips, results, least, [each.param for each in carried if each.kind == "sum"])
    strips.take_results(carried, results, done)
    report.trips = trips
    return strips


def _require_cheap_undoing(loop: CountedLoop, trips: Trips) -> None:
    """To keep the old elements of a slice, on each trip of an inner loop, would cost more than the threads give."""
    for node in (node for inner in loop.inner for node in inner.cycle.nodes() if node.row.writes_memory):
        target = node.args[0]
        if isinstance(target, View) and target.shape and target.base in trips.undone and not trips.in_lanes:
            raise Hindrance("a trip might fail after it has written many slices", node.line)
