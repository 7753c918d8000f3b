"""Moves costly array work that is the same on every trip out of its loop."""

from dataclasses import replace

from sot_kernels.ir.aliasing import Aliases, written_by
from sot_kernels.ir.flow import Cycle
from sot_kernels.ir.graph import Block, Branch, Node, nodes_of
from sot_kernels.ir.views import View

_COSTLY = 5  # A cheaper element is computed again as quickly as it is loaded.


def hoist(blocks: list[Block], cycles: list[Cycle], aliases: Aliases) -> None:
    chosen = [each for each in cycles if len(each.preheaders) == 1 and any(map(_is_costly, each.nodes_on_every_trip()))]
    own = _unshareable(blocks) if chosen else set()
    for cycle in chosen:
        _hoist(cycle, own, aliases)


def _unshareable(blocks: list[Block]) -> set[Node]:
    """Each trip must have its own copy of a buffer that is written, or that Python or a parameter may get."""
    found = {base for block in blocks for node in block.nodes for base in written_by(node)}
    for block in blocks:
        found.update(block.end.reads())
        for node in block.nodes:
            found.update(node.reads() if node.row.hands_over else node.exit.reads() if node.exit else ())
    return {node for node in found if node.kind == "buffer"}


def _is_costly(node: Node) -> bool:
    return node.kind == "buffer" and node.row.cost >= _COSTLY


def _hoist(cycle: Cycle, own: set[Node], aliases: Aliases) -> None:
    nodes, varying = cycle.nodes(), cycle.defined()
    varying.update(each for node in nodes for base in written_by(node) for each in aliases.of(base))
    has_effects = any(node.is_ordered for node in nodes)
    steady = []
    for node in cycle.nodes_on_every_trip():
        reads = set(node.reads())
        may_change = has_effects and any(each.is_foreign for each in reads if each.kind == "buffer")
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
    buffers = {read for node in moved for read in node.reads() if read.kind == "buffer"}
    if any(each.is_outside for buffer in buffers for each in aliases.of(buffer)):
        for poll in (node for node in nodes if node.op == "poll" and node.attr.must_leave):
            poll.attr = replace(poll.attr, must_leave=poll.attr.must_leave_copies or poll.attr.must_leave)
    cycle.preheaders[0].nodes += [node for node in steady if node in moved]
    for block in cycle.always:
        block.nodes = [node for node in block.nodes if node not in moved]


def _is_safe(node: Node) -> bool:
    """Whether it is pure, and needs no check: the guards in the start block vouch for every size that it uses."""
    if not node.row.is_pure:
        return False
    views = [each for arg in node.args if isinstance(arg, View) for each in (arg, View.of(arg.base))]
    sizes = nodes_of([*views, View.of(node)] if node.kind == "buffer" else views)
    return all(each.example is not None for each in sizes if each.kind == "scalar")
