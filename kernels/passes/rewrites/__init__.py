"""Changes to a graph that make its native code faster. The reference back end runs without them."""

from sot_kernels.ir.aliasing import Aliases
from sot_kernels.ir.flow import find_cycles
from sot_kernels.ir.graph import Graph, Invoke
from sot_kernels.ir.liveness import live_in
from sot_kernels.passes.rewrites.forwarding import forward_stores
from sot_kernels.passes.rewrites.hoisting import hoist
from sot_kernels.passes.rewrites.products import rewrite_products
from sot_kernels.passes.rewrites.selects import select_results


def rewrite(graph: Graph) -> None:
    blocks = graph.blocks()
    # A function may write anything, so a loop that calls one is left alone.
    if cycles := [each for each in find_cycles(blocks) if not any(type(block.end) is Invoke for block in each.body)]:
        aliases = Aliases(blocks, live_in(blocks))
        hoist(blocks, cycles, aliases)
        forward_stores(cycles, aliases)
    rewrite_products(graph)
    select_results(graph.blocks())
