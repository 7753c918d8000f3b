"""Runs the passes that rewrite the graph, in order."""

from sot_kernels.ir.aliasing import Aliases
from sot_kernels.ir.flow import Cycle, find_cycles
from sot_kernels.ir.graph import Block, Graph, Invoke
from sot_kernels.ir.liveness import live_in
from sot_kernels.passes.rewrites.forwarding import forward_stores
from sot_kernels.passes.rewrites.hoisting import hoist
from sot_kernels.passes.rewrites.products import rewrite_products
from sot_kernels.passes.rewrites.selects import select_results
from sot_kernels.passes.rewrites.snapshots import copy_broadcast_operands
from sot_kernels.passes.rewrites.solves import rewrite_solves
from sot_kernels.passes.trips.reports import LoopReport
from sot_kernels.passes.trips.spreading import spread_trips


def rewrite(graph: Graph) -> list[LoopReport]:
    """Returns what has become of each loop."""
    blocks = graph.blocks()
    has_work = any(node.kind == "buffer" or node.row.writes_memory for block in blocks for node in block.nodes)
    if has_work and (cycles := _find_plain_cycles(blocks)):
        hoist(blocks, cycles, Aliases(blocks, live_in(blocks)))
    rewrite_products(graph)
    rewrite_solves(blocks)
    copy_broadcast_operands(blocks)
    select_results(blocks)
    reports = spread_trips(graph)
    if has_work and (cycles := _find_plain_cycles(blocks := graph.blocks())):
        forward_stores(cycles, Aliases(blocks, live_in(blocks)))
    return reports


def _find_plain_cycles(blocks: list[Block]) -> list[Cycle]:
    return [each for each in find_cycles(blocks) if not _meets_a_call(each)]


def _meets_a_call(cycle: Cycle) -> bool:
    """A function may write anything, so no work may move across a call in the loop or on the way into it."""
    return any(isinstance(block.end, Invoke) for block in (*cycle.preheaders, *cycle.body))
