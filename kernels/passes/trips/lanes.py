"""Chooses which loops of a nest put their trips in the lanes of vectors.

It is best to choose one along which memory is contiguous. That may be an outer loop: each lane then keeps its own sums,
in the user's order.
"""

import math
from typing import NamedTuple

from sot_kernels.ir.aliasing import Aliases
from sot_kernels.ir.graph import INT, Block, Node
from sot_kernels.ir.layout import INTERLEAVED
from sot_kernels.ir.loops import CountedLoop
from sot_kernels.ir.sizes import Size
from sot_kernels.ir.views import View
from sot_kernels.passes.trips.bodies import BodyMaker, require_fit
from sot_kernels.passes.trips.carrying import sort_carried
from sot_kernels.passes.trips.counting import start_and_step
from sot_kernels.passes.trips.dependence import find_apart
from sot_kernels.passes.trips.elements import require_tiny_arrays
from sot_kernels.passes.trips.ranges import Ranges
from sot_kernels.passes.trips.reports import Hindrance, LoopReport
from sot_kernels.passes.trips.variation import Variation

_LANES = 8  # Of a usual vector. The choice is the same for every processor.
_MOST_BLOCKS = 120
_MOST_RESULTS = 2**20
# In processor cycles, for one trip.
_SIMPLE_STEP, _FLOAT_STEP, _VECTOR_STEP = 0.3, 0.6, 0.6
_STRIDED, _GATHERED, _SCATTERED, _DIVISION, _RESULT, _FOLD = 1, 1.6, 3, 8, 0.3, 60
_BUSY_SHARE = 0.4  # Of the lanes, in a loop that some leave early.
_WORTH_CHANGING = 1.1  # Neighbouring trips of an inner loop tend to take the same branches.


class Choice(NamedTuple):
    loops: tuple[CountedLoop, ...] = ()
    saving: float = 0  # On one trip of the loop that the choice is for.
    assumptions: tuple[Size, ...] = ()


def try_lanes(maker: BodyMaker, aliases: Aliases, inner: list[CountedLoop], report: LoopReport) -> list[CountedLoop]:
    """Returns the chosen loops, and adds their assumptions.

    `maker` must have its own loop in lanes, and must not have made its body yet: that is made here, to be weighed.
    """
    try:
        choice = _choose(maker, aliases, inner)
    except Hindrance as hindrance:
        report.hindrance = hindrance.to_keep()
        choice = Choice()
    maker.ranges.assumptions |= dict.fromkeys(choice.assumptions)
    report.lanes = [loop.line for loop in choice.loops]
    return list(choice.loops)


def _choose(maker: BodyMaker, aliases: Aliases, inner: list[CountedLoop]) -> Choice:
    inside = _choose_among(inner, maker.loop, maker.ranges, aliases)
    try:
        own = Choice((maker.loop,), _saving(maker))
    except Hindrance:
        if not inside.loops:
            raise
        return inside
    return own if own.saving > _WORTH_CHANGING * inside.saving else inside


def _choose_among(loops: list[CountedLoop], top: CountedLoop, ranges: Ranges, aliases: Aliases) -> Choice:
    total = Choice()
    for loop in loops:
        best, before = _choose_among(loop.inner, top, ranges, aliases), ranges.assumptions.copy()
        try:
            maker = _independent_body(loop, top, ranges, aliases)
            saving = _saving(maker) - len(maker.carried) * (_RESULT + _FOLD / loop.typical_count)
            own = Choice((loop,), saving, tuple(ranges.assumptions))
            best = own if own.saving > _WORTH_CHANGING * best.saving else best
        except Hindrance:
            pass
        ranges.assumptions = before
        saving = total.saving + best.saving * loop.typical_count
        total = Choice(total.loops + best.loops, saving, total.assumptions + best.assumptions)
    return total


def _independent_body(loop: CountedLoop, top: CountedLoop, ranges: Ranges, aliases: Aliases) -> BodyMaker:
    """Raises Hindrance unless an inner loop's trips are independent."""
    require_tiny_arrays(loop.cycle.nodes())
    require_fit(loop)
    maker = BodyMaker(loop, ranges, [loop])
    maker.carried = sort_carried(loop, ranges)
    breaks = [block for block, target in loop.ways_out() if block not in loop.tests and target in top.members]
    if breaks or not ranges.can_count(loop):
        raise Hindrance("its trips must come in order", loop.line)
    starts = [ranges.resolved(start_and_step(loop, limit)[0]) for limit in loop.tests.values()]
    if maker.carried and not ranges.holds((_MOST_RESULTS - starts[0],), ranges.facts[loop.header], is_hopeful=True):
        raise Hindrance("it has too many results", loop.line)
    find_apart(loop, ranges, aliases)
    return maker


def _saving(maker: BodyMaker) -> float:
    loop = maker.loop
    if len(loop.cycle.body) > _MOST_BLOCKS:
        raise Hindrance("it has too many branches", loop.line)
    require_tiny_arrays(filter(maker.takes, loop.cycle.nodes()))
    variation = Variation(maker.make())
    counts = {maker.blocks.get(each.header): each.typical_count for each in loop.with_inner() if each is not loop}
    lanes, saving = min(loop.typical_count, _LANES), 0.0
    for block in variation.blocks:
        runs, share = 1, 1.0
        for inner in (each for each in variation.loops.values() if block in each.members):
            runs, share = runs * counts[inner.header], _BUSY_SHARE if variation.is_uneven(inner) else share
        gain = sum(_gain(node, variation, lanes, share) for node in block.nodes)
        saving += runs * (gain - _cost_of_mask(block, variation) / lanes)
    if saving <= 0:
        raise Hindrance("its elements lie too far apart, or it has too little arithmetic", loop.line)
    return saving


def _cost_of_mask(block: Block, variation: Variation) -> float:
    return 2 if block is variation.blocks[0] or variation.has_own_mask(block) else 0


def _gain(node: Node, variation: Variation, lanes: float, share: float) -> float:
    """`share` of the lanes do useful work."""
    view = node.args[0] if node.args else None
    if isinstance(view, View) and view.base not in variation.own_buffers:
        slope = variation.slope_of_size(view.offset)
        if slope is None:
            return _FLOAT_STEP - (_GATHERED if node.op == "load" else _SCATTERED) / share
        items = abs(slope) / view.dtype.itemsize if isinstance(slope, int) else math.inf
        is_near = items <= (INTERLEAVED if node.op == "load" else 1)
        return _FLOAT_STEP - (max(items, 1) / lanes if is_near else _STRIDED) / share
    is_division = node.op in ("floor_divide", "remainder") and node.dtype == INT and isinstance(node.args[1], Node)
    if is_division and variation.slope(node) is None:
        return _DIVISION - _DIVISION / share  # No processor has it for vectors.
    step = _FLOAT_STEP if node.dtype.kind in "fc" else _SIMPLE_STEP
    return max(node.row.cost, 1) * (step - _VECTOR_STEP / lanes / share) if node.kind == "scalar" else 0
