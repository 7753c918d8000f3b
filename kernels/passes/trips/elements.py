"""Rewrites a body's work on tiny arrays as work on their elements, so that each trip can have a lane."""

import functools
import itertools
from collections.abc import Iterable

from sot_kernels.ir.graph import Graph, Node, Operand
from sot_kernels.ir.layout import TINY
from sot_kernels.ir.sizes import Shape, product
from sot_kernels.ir.views import View
from sot_kernels.passes.trips.copying import Writer
from sot_kernels.passes.trips.reports import Hindrance

Index = tuple[int, ...]

_REASON = "its array operations have vectors of their own"


def require_tiny_arrays(nodes: Iterable[Node]) -> None:
    for node in nodes:
        counts = [product(node.shape), *(arg.size for arg in node.args if isinstance(arg, View))]
        if not all(isinstance(count, int) and count <= TINY for count in counts):
            raise Hindrance(_REASON, node.line)


def split_tiny_arrays(body: Graph) -> None:
    """Takes a body that has only tiny arrays. Afterwards its own are all `empty`, and used at constant offsets."""
    blocks = body.blocks()
    own = {node for block in blocks for node in block.nodes if node.kind == "buffer"}
    for block in blocks:
        nodes, block.nodes = block.nodes, []
        writer = _Splitter(block, ("", 0))
        for node in nodes:
            views = [arg for arg in node.args if isinstance(arg, View)]
            if not _can_split(node, views, own):
                raise Hindrance(_REASON, node.line)
            writer.line = node.line
            is_one_element = node.kind != "buffer" and len(views) <= 1 and not any(view.shape for view in views)
            if is_one_element:
                writer.add(node)
            else:
                writer.split(node)


def _can_split(node: Node, views: list[View], own: set[Node]) -> bool:
    for view in (each for each in views if each.base in own):
        if view.dtype != view.base.dtype or not all(isinstance(each, int) for each in (view.offset, *view.strides)):
            return False
    if node.op == "reduce":
        return not node.attr.op.startswith("arg") and views[0].size != 0
    return not node.is_scatter and (node.kind != "buffer" or node.op == "empty" or node.row.is_elementwise)


def _indices(shape: Shape) -> list[Index]:
    return list(itertools.product(*map(range, shape)))  # type: ignore[arg-type]


def _element(view: View, index: Index) -> View:
    return view.remap((), index, ())


class _Splitter(Writer):
    def split(self, node: Node) -> None:
        if node.op == "store":
            target, source = node.args
            assert isinstance(target, View)
            values = {index: self._at(source, index) for index in _indices(target.shape)}
        else:
            target, values = View.of(node), self._reduced(node) if node.op == "reduce" else self._mapped(node)
            node.op, node.args, node.attr, node.operation = "empty", (), None, None
            self.add(node)
        for index, value in values.items():
            self.store(_element(target, index), value)

    def _at(self, operand: Operand, index: Index) -> Operand:
        return self.load(_element(operand, index)) if isinstance(operand, View) else operand

    def _mapped(self, node: Node) -> dict[Index, Operand]:
        values: dict[Index, Operand] = {}
        for index in _indices(node.shape) if node.op != "empty" else ():
            args = tuple(self._at(arg, index) for arg in node.args)
            values[index] = made = self.add(Node(node.op, "scalar", node.dtype, args))
            made.operation = node.operation
        return values

    def _reduced(self, node: Node) -> dict[Index, Operand]:
        (source,), axes, op = node.args, node.attr.axes, node.attr.op
        groups: dict[Index, list[Operand]] = {}
        for index in _indices(source.shape):
            kept = tuple(at for axis, at in enumerate(index) if axis not in axes)
            groups.setdefault(kept, [node.dtype.type(0)] * (op == "add")).append(self._at(source, index))
        totals = (functools.reduce(functools.partial(self.scalar, op, node.dtype), each) for each in groups.values())
        return dict(zip(_indices(node.shape), totals))
