"""Which buffers may be the same memory.

A block parameter may be any buffer that is passed to it, and a *shared* array, which is one out of a container, may be
any that Python can reach. Each other buffer is fresh, and the entry declines inputs that overlap a written one.
"""

from collections import defaultdict
from collections.abc import Iterator

from sot_kernels.ir.flow import reachable
from sot_kernels.ir.graph import Block, Graph, Jump, Node, nodes_of
from sot_kernels.ir.views import View


class Aliases:
    def __init__(self, blocks: list[Block], live: dict[Block, set[Node]]) -> None:
        self._others: dict[Node, set[Node]] = defaultdict(set)
        jumps = [(block.end.target, _buffers_passed(block.end)) for block in blocks if isinstance(block.end, Jump)]
        changed = True
        while changed:
            changed = False
            for target, passed in jumps:
                for param, arg in passed:
                    # Past the jump, a buffer goes by a parameter's name, or by its own if it is still in use.
                    same = set(self.of(arg))
                    names = (same & live[target]).union(other for other, source in passed if source in same)
                    for other in names - self._others[param] - {param}:
                        self._others[param].add(other)
                        self._others[other].add(param)
                        changed = True
        if shared := {node for block in blocks for node in block.nodes if node.is_shared}:
            exposed = shared | _exposed(blocks)
            for buffer in exposed:
                self._others[buffer] |= (exposed if buffer in shared else shared) - {buffer}

    def of(self, buffer: Node) -> tuple[Node, ...]:
        """The buffer itself, and those that may share its memory."""
        return (buffer, *self._others[buffer]) if buffer in self._others else (buffer,)


def _exposed(blocks: list[Block]) -> set[Node]:
    """Returns the buffers that a container might hold."""
    found = {param for block in blocks for param in block.params}
    for block in blocks:
        found.update(block.end.reads() if isinstance(block.end, Jump) else ())
        found.update(nodes_of(arg for node in block.nodes if node.row.hands_over for arg in node.args))
    return {node for node in found if node.kind == "buffer"}


def written_by(node: Node) -> Iterator[Node]:
    """The existing buffers that a node may write."""
    if node.op == "trips":
        yield from node.attr.written()
    for arg in node.args[:1] if node.row.writes_memory else node.args if node.is_ordered else ():
        if isinstance(arg, View):
            yield arg.base
        elif isinstance(arg, Node) and arg.kind == "buffer":
            yield arg


def written_inputs(graph: Graph) -> list[Node]:
    written = written_buffers(graph)
    return [param for param in graph.start.params if param in written]


def written_buffers(graph: Graph) -> set[Node]:
    """Returns the buffers that a store may reach, directly or through block parameters."""
    blocks = graph.blocks()
    sources = defaultdict(list)
    for block in blocks:
        for param, arg in _buffers_passed(block.end) if isinstance(block.end, Jump) else ():
            sources[param].append(arg)
    stores = (node for block in blocks for node in block.nodes if node.row.writes_memory)
    return reachable((base for store in stores for base in written_by(store)), sources.__getitem__)


def has_effects(graph: Graph) -> bool:
    """Returns whether a run may change something outside the graph, so that it cannot be made again."""
    nodes = (node for block in graph.blocks() for node in block.nodes)
    return any(node.is_ordered or node.writes_outside for node in nodes) or writes_outside_arrays(graph)


def writes_outside_arrays(graph: Graph) -> bool:
    return any(buffer.is_outside for buffer in written_buffers(graph))


def _buffers_passed(jump: Jump) -> list[tuple[Node, Node]]:
    pairs = zip(jump.target.params, jump.args)
    return [(param, arg) for param, arg in pairs if param.kind == "buffer" and isinstance(arg, Node)]
