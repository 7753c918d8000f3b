"""Copies a small operand that is about to be overwritten, so that a large result need not be kept in memory.

In `d[:] = np.minimum(d, d[:, k, None] + d[k])` the sum cannot be computed while `d` is written, since it reads a row
and a column of `d`. With copies of those two it can, and the whole line is one pass.
"""

from sot_kernels.ir.aliasing import written_by
from sot_kernels.ir.graph import Block, Node, Operand
from sot_kernels.ir.sizes import bounds, estimate
from sot_kernels.ir.views import STILL, View, dense_strides

_LEAST_REPEATS = 8
_MOST_TARGETS = 4  # A value that goes to more buffers than this is kept in memory anyway.


def copy_broadcast_operands(blocks: list[Block]) -> None:
    for block in blocks:
        overwritten: dict[Node, set[Node]] = {}  # For each buffer, those to which its elements go by way of maps.
        nodes: list[Node] = []
        for node in reversed(block.nodes):
            nodes.append(node)
            targets = set(written_by(node)) if node.row.writes_memory else overwritten.get(node)
            if not targets or len(targets) > _MOST_TARGETS or not (node.row.writes_memory or node.row.is_elementwise):
                continue
            if node.row.is_elementwise:
                node.args = tuple(_copied(arg, node, nodes) if _repeats(arg, targets) else arg for arg in node.args)
            for arg in node.args[node.row.writes_memory :]:
                if isinstance(arg, View):
                    overwritten.setdefault(arg.base, set()).update(targets)
        block.nodes = nodes[::-1]


def _moving_axes(view: View) -> list[int]:
    return [axis for axis, (_, step) in enumerate(view.steps) if step != 0]


def _repeats(operand: Operand, targets: set[Node]) -> bool:
    if not isinstance(operand, View) or operand.base not in targets:
        return False
    axes = _moving_axes(operand)
    is_read = all(bounds(size)[0] > 0 for size in operand.shape)  # Otherwise its start may be out of range.
    return is_read and bool(axes) and estimate(operand.size) >= _LEAST_REPEATS * estimate(operand.pick(axes).size)


def _copied(view: Operand, user: Node, nodes: list[Node]) -> View:
    assert isinstance(view, View)
    axes = _moving_axes(view)
    source = view.pick(axes)
    strides = dense_strides(source.shape, view.dtype.itemsize)
    nodes.append(copy := Node("cast", "buffer", view.dtype, (source,), None, source.shape, strides))
    copy.line = user.line
    steps = tuple((axes.index(axis), 1) if axis in axes else STILL for axis in range(len(view.shape)))
    return View(copy, view.dtype, view.shape, (0,) * len(axes), steps)
