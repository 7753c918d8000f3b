"""Which buffers may be the same memory.

Only block parameters alias: each other buffer is fresh, and the entry declines inputs that overlap a written one.
"""

from collections import defaultdict
from collections.abc import Iterator

from sot_kernels.ir.graph import Block, Graph, Jump, Node
from sot_kernels.ir.views import View


class Aliases:
    def __init__(self, blocks: list[Block], live: dict[Block, set[Node]]) -> None:
        self._others: dict[Node, set[Node]] = defaultdict(set)
        changed = True
        while changed:
            changed = False
            for jump in (block.end for block in blocks if isinstance(block.end, Jump)):
                passed = _buffers_passed(jump)
                # Past the jump, a buffer goes by a parameter's name, or by its own if it is still in use.
                renamed = passed + [(node, node) for node in live[jump.target]] if passed else []
                for param, arg in passed:
                    for other, source in renamed:
                        if other is not param and other not in self._others[param] and source in self.of(arg):
                            self._others[param].add(other)
                            self._others[other].add(param)
                            changed = True

    def of(self, buffer: Node) -> tuple[Node, ...]:
        """The buffer itself, and those that may share its memory."""
        return (buffer, *self._others[buffer]) if buffer in self._others else (buffer,)


def written_by(node: Node) -> Iterator[Node]:
    """The existing buffers that a node may write."""
    if node.op == "store" or node.is_ordered:
        for arg in node.args[:1] if node.op == "store" else node.args:
            if isinstance(arg, View):
                yield arg.base
            elif isinstance(arg, Node) and arg.kind == "buffer":
                yield arg


def written_inputs(graph: Graph) -> list[Node]:
    """The inputs that a store may reach, directly or through block parameters."""
    blocks = graph.blocks()
    sources = defaultdict(list)
    for block in blocks:
        for param, arg in _buffers_passed(block.end) if isinstance(block.end, Jump) else ():
            sources[param].append(arg)
    pending = [base for block in blocks for node in block.nodes if node.op == "store" for base in written_by(node)]
    written = set()
    while pending:
        if (buffer := pending.pop()) not in written:
            written.add(buffer)
            pending += sources[buffer]
    return [param for param in graph.entry.params if param in written]


def has_effects(graph: Graph) -> bool:
    """Returns whether a run may change something outside the graph, so that it cannot be made again."""
    return any(node.is_ordered for block in graph.blocks() for node in block.nodes) or bool(written_inputs(graph))


def _buffers_passed(jump: Jump) -> list[tuple[Node, Node]]:
    pairs = zip(jump.target.params, jump.args)
    return [(param, arg) for param, arg in pairs if param.kind == "buffer" and isinstance(arg, Node)]
