"""Changes to a graph that make its native code faster. The reference back end runs without them."""

from kernels.ir.graph import Graph
from kernels.passes.rewrites.forwarding import forward_stores
from kernels.passes.rewrites.hoisting import hoist
from kernels.passes.rewrites.products import rewrite_products


def rewrite(graph: Graph) -> None:
    hoist(graph)
    forward_stores(graph)
    rewrite_products(graph)
