"""Drops the scalar work that only served a result which nobody has asked for, such as the running total of a loss."""

from collections import defaultdict
from collections.abc import Iterable

from sot_kernels.ir.graph import Block, Graph, Invoke, Jump, Node, nodes_of


def prune(graph: Graph, own: Iterable[Block], kept: Iterable[Node]) -> None:
    """Unlike `simplify`, it also drops the parameters of its `own` blocks, and nodes that could only give a warning."""
    blocks = graph.blocks()
    called = {target for block in blocks if isinstance(block.end, Invoke) for target in block.successors}
    chosen = [block for block in own if block not in called]
    optional = {
        node for block in chosen for node in (*block.params, *block.nodes) if node.kind == "scalar" and not node.exit
    }
    passed: dict[Node, list[Node]] = defaultdict(list)
    pending = list(kept)
    for block in blocks:
        pending += (node for node in (*block.params, *block.nodes) if node not in optional)
        if isinstance(block.end, Jump):
            for param, arg in zip(block.end.target.params, block.end.args):
                passed[param] += nodes_of([arg])
        else:
            pending += block.end.reads()
    live: set[Node] = set()
    while pending:
        if (node := pending.pop()) not in live:
            live.add(node)
            pending += (*node.reads(), *passed.get(node, ()))
    for block in blocks:
        if isinstance(end := block.end, Jump):
            block.end = Jump(end.target, tuple(arg for arg, param in zip(end.args, end.target.params) if param in live))
    for block in chosen:
        block.params[:] = filter(live.__contains__, block.params)
        block.nodes = [node for node in block.nodes if node in live]
