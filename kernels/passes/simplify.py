"""Joins straight runs of blocks, and drops the nodes that nothing needs."""

import operator
from collections import Counter, defaultdict
from dataclasses import replace

from sot_kernels.ir.aliasing import written_buffers, written_by
from sot_kernels.ir.graph import Branch, Graph, Jump, Node


def simplify(graph: Graph) -> None:
    _join_blocks(graph)
    drop_dead_nodes(graph)
    if _drop_idle_branches(graph):
        _join_blocks(graph)
        drop_dead_nodes(graph)
    for buffer in written_buffers(graph):
        if buffer.is_shared:
            buffer.attr = replace(buffer.attr, is_written=True)


def _join_blocks(graph: Graph) -> None:
    blocks = graph.blocks()
    arrivals = Counter(successor for block in blocks for successor in block.successors)
    joined = set()
    for block in blocks[1:]:
        while block not in joined and isinstance(block.end, Jump):
            following = block.end.target
            if arrivals[following] > 1 or following.params:
                break
            joined.add(following)
            block.nodes += following.nodes
            block.end = following.end


def _drop_idle_branches(graph: Graph) -> bool:
    """The tracer forks on a number's type, and often the two sides turn out alike. Returns whether there were any."""
    found = False
    for block in reversed(graph.blocks()):
        if isinstance(block.end, Branch) and not block.end.yes.nodes and not block.end.no.nodes:
            yes, no = block.end.yes.end, block.end.no.end
            is_one_way = isinstance(yes, Jump) and isinstance(no, Jump) and yes.target is no.target
            if is_one_way and all(map(operator.is_, yes.args, no.args)):  # type: ignore[union-attr]
                block.end, found = replace(yes), True
    return found


def drop_dead_nodes(graph: Graph) -> None:
    blocks = graph.blocks()
    pending = [read for block in blocks for user in (*block.params, block.end) for read in user.reads()]
    stores: dict[Node, list[Node]] = defaultdict(list)
    exits = set()
    for node in (node for block in blocks for node in block.nodes):
        if node.row.writes_memory:
            (base,) = written_by(node)
            (pending if base.is_foreign else stores[base]).append(node)
        elif node.exit or (node.operation and node.kind == "scalar"):  # Even with no use, it may raise or warn.
            pending.append(node)
            exits.add(node.exit)
    pending += {read for exit_ in exits if exit_ for read in exit_.reads()}
    live = set()
    while pending:
        if (node := pending.pop()) not in live:
            live.add(node)
            pending += node.own_reads()
            pending += stores.get(node, ())
    for block in blocks:
        block.nodes = [node for node in block.nodes if node in live]
