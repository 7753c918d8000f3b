"""Which buffers of a region are written, and whether that happens before the reverse pass could read them."""

from collections import defaultdict

from sot_kernels.derivatives.structure import Structure
from sot_kernels.ir.aliasing import Aliases, written_by
from sot_kernels.ir.flow import reachable
from sot_kernels.ir.graph import Block, Graph, Invoke, Jump, Node
from sot_kernels.ir.layout import kept_order
from sot_kernels.ir.liveness import live_in
from sot_kernels.ir.views import View, dense_strides


def is_dense(buffer: Node) -> bool:
    dense = dense_strides(buffer.shape, buffer.dtype.itemsize, kept_order(View.of(buffer)))
    return all(size == 1 or a == b for size, a, b in zip(buffer.shape, buffer.strides, dense))


def is_opaque(node: Node) -> bool:
    """Returns whether the node calls code that may read and write anything that Python can reach."""
    return node.is_ordered and node.writes_outside


def may_change_objects(node: Node) -> bool:
    """Returns whether the node may change a Python object. A quick call counts if it is given one."""
    is_given_object = node.op == "call" and node.attr.is_quick and any(each.dtype.kind == "O" for each in node.args)
    return node.is_ordered or node.writes_object or node.writes_outside or is_given_object


class Writes:
    def __init__(self, graph: Graph, structure: Structure) -> None:
        blocks, self._structure = graph.blocks(), structure
        self.aliases = Aliases(blocks, live_in(blocks))
        self.writers: dict[Node, list[Node]] = defaultdict(list)  # Of each buffer, under its own name.
        self.passed_to: dict[Node, list[Node]] = defaultdict(list)
        self._position = {node: at for block in structure.blocks for at, node in enumerate(block.nodes)}
        self._has_opaque_call = any(map(is_opaque, self._position))
        self._later: dict[tuple[Block, Block | None], set[Block]] = {}
        for block in structure.blocks:
            for node in block.nodes:
                for base in written_by(node):
                    self.writers[base].append(node)
            if isinstance(block.end, Jump):
                for param, arg in zip(block.end.target.params, block.end.args):
                    if isinstance(arg, Node) and arg.kind == "buffer" and arg is not param:
                        self.passed_to[arg].append(param)

    def knows(self, node: Node) -> bool:
        """Returns whether the node was in the region from the start."""
        return node in self._position

    def is_written(self, buffer: Node) -> bool:
        return bool(self.writers.get(buffer)) or self._is_written_as_another(buffer)

    def is_written_after(self, buffer: Node, node: Node) -> bool:
        """Returns whether the contents that the buffer has at the node may be gone by the region's end."""
        if self._is_written_as_another(buffer):
            return True
        if not (writers := self.writers.get(buffer)):
            return False
        home = self._structure.home
        block = home[node]
        later = self._blocks_after(block, home.get(buffer))
        return any(
            home[each] in later or (home[each] is block and self._position[each] >= self._position[node])
            for each in writers
        )

    def _is_written_as_another(self, buffer: Node) -> bool:
        names, pending = set(self.aliases.of(buffer)) - {buffer}, list(self.passed_to.get(buffer, ()))
        seen = set()
        while pending:
            if (param := pending.pop()) not in seen:
                seen.add(param)
                names.update(self.aliases.of(param))
                pending += self.passed_to.get(param, ())
        is_exposed = self._has_opaque_call and any(
            each.is_outside for each in (buffer, *names) if each.kind == "buffer"
        )
        return is_exposed or any(self.writers.get(each) for each in names)

    def _blocks_after(self, block: Block, making: Block | None) -> set[Block]:
        """Past the block that makes a buffer, its name means a new one."""
        structure = self._structure

        def following(each: Block) -> list[Block]:
            called = [each.end.target] if isinstance(each.end, Invoke) and each.end.target in structure.sources else []
            return [target for target in (*structure.successors(each), *called) if target is not making]

        if (block, making) not in self._later:
            is_own = structure.is_in_main(block) or structure.function_of[block] is structure.function_of.get(making)  # type: ignore[arg-type]
            self._later[block, making] = reachable(following(block), following) if is_own else set(structure.blocks)
        return self._later[block, making]
