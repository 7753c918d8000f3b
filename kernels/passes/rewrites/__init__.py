"""Changes to a graph that make its native code faster. The reference back end runs without them."""

from sot_kernels.ir.aliasing import Aliases
from sot_kernels.ir.flow import Cycle, find_cycles
from sot_kernels.ir.graph import Graph, Invoke
from sot_kernels.ir.liveness import live_in
from sot_kernels.passes.rewrites.forwarding import forward_stores
from sot_kernels.passes.rewrites.hoisting import hoist
from sot_kernels.passes.rewrites.products import rewrite_products
from sot_kernels.passes.rewrites.selects import select_results


def rewrite(graph: Graph) -> None:
    blocks = graph.blocks()
    has_work = any(node.kind == "buffer" or node.row.writes_memory for block in blocks for node in block.nodes)
    if has_work and (cycles := [each for each in find_cycles(blocks) if not _meets_a_call(each)]):
        aliases = Aliases(blocks, live_in(blocks))
        hoist(blocks, cycles, aliases)
        forward_stores(cycles, aliases)
    rewrite_products(graph)
    select_results(graph.blocks())


def _meets_a_call(cycle: Cycle) -> bool:
    """A function may write anything, so no work may move across a call in the loop or on the way into it."""
    return any(isinstance(block.end, Invoke) for block in (*cycle.preheaders, *cycle.body))
