"""Moves costly array work that is the same on every trip out of its loop."""

from kernels.ir.aliasing import Aliases, written_by
from kernels.ir.flow import Cycle, find_cycles
from kernels.ir.graph import FOREIGN, Branch, Call, Graph, Node, nodes_of
from kernels.ir.liveness import live_in
from kernels.ir.primitives import ELEMENTWISE
from kernels.ir.views import View

_WHOLE = frozenset({"reduce", "scan", "matmul"})
_COSTLY = 5  # A cheaper element is computed again as quickly as it is loaded.


def hoist(graph: Graph) -> None:
    blocks = graph.blocks()
    cycles = [cycle for cycle in find_cycles(blocks) if any(_is_costly(n) for each in cycle.always for n in each.nodes)]
    if not cycles:
        return
    aliases = Aliases(blocks, live_in(blocks))
    # Each trip must have its own copy of a buffer that is written, or that Python or a parameter may get.
    own = {base for block in blocks for node in block.nodes for base in written_by(node)}
    for block in blocks:
        own.update(block.end.reads())
        for node in block.nodes:
            own.update(node.reads() if node.op == "call" else node.exit.reads() if node.exit else ())
    for cycle in (each for each in cycles if len(each.entries) == 1):
        _hoist(cycle, {node for node in own if node.kind == "buffer"}, aliases)


def _is_costly(node: Node) -> bool:
    return node.kind == "buffer" and (
        node.op in _WHOLE or (node.op in ELEMENTWISE and ELEMENTWISE[node.op].cost >= _COSTLY)
    )


def _hoist(cycle: Cycle, own: set[Node], aliases: Aliases) -> None:
    nodes = [node for block in cycle.body for node in block.nodes]
    varying = {*nodes, *(param for block in cycle.body for param in block.params)}
    varying.update(each for node in nodes for base in written_by(node) for each in aliases.of(base))
    has_effects = any(isinstance(node.attr, Call) and node.attr.ordered for node in nodes)
    steady = []
    for node in (node for block in cycle.always for node in block.nodes):
        reads = set(node.reads())
        may_change = has_effects and any(each.op in FOREIGN for each in reads if each.kind == "buffer")
        if node not in own and varying.isdisjoint(reads) and not may_change and _is_safe(node):
            varying.remove(node)
            steady.append(node)
    ends = [block.end for block in cycle.body if isinstance(block.end, Branch)]
    if any(end.condition in steady for end in ends):
        return  # It may be waiting for another thread to write to an array.
    moved: set[Node] = set()
    for node in reversed(steady):
        if node in moved or _is_costly(node):
            moved.update((node, *node.reads()))
    moved.intersection_update(steady)
    cycle.entries[0].nodes += [node for node in steady if node in moved]
    for block in cycle.always:
        block.nodes = [node for node in block.nodes if node not in moved]


def _is_safe(node: Node) -> bool:
    """Whether it is pure, and needs no check: the guards at entry vouch for every size that it uses."""
    if node.op not in _WHOLE and node.op not in ELEMENTWISE and node.op not in ("iota", "load", "size"):
        return False
    views = [each for arg in node.args if isinstance(arg, View) for each in (arg, View.of(arg.base))]
    sizes = nodes_of([*views, View.of(node)] if node.kind == "buffer" else views)
    return all(each.example is not None for each in sizes if each.kind == "scalar")
