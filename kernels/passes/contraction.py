"""Shrinks a buffer that only one kernel touches to a register, or to one row of scratch memory."""

from collections import Counter, defaultdict

from sot_kernels.ir.graph import Node
from sot_kernels.ir.layout import kept_order
from sot_kernels.ir.sizes import product
from sot_kernels.ir.views import STILL, View, dense_strides
from sot_kernels.passes.fusion import row_axes
from sot_kernels.passes.statements import Kernel, Nest, Statement, Step

_SCRATCH_BYTES = 2**17  # Per kernel. It lies on the thread's stack.


def contract(steps: list[Step], needed_later: set[Node]) -> None:
    users = Counter(node for step in steps for node in {*step.reads(), step} if isinstance(node, Node))
    for kernel in steps:
        if isinstance(kernel, Kernel):
            made = {each.node for each in kernel.statements if each.node.kind == "buffer"}
            _contract(kernel, {node for node in made - needed_later if users[node] == 1 and not node.is_foreign})


def _contract(kernel: Kernel, private: set[Node]) -> None:
    touches: dict[Node, list[tuple[Nest, Statement, View]]] = defaultdict(list)
    for nest in kernel.nests:
        for statement in nest.statements:
            for view in statement.views():
                if view.base in private:
                    touches[view.base].append((nest, statement, view))
    room = _SCRATCH_BYTES
    for base, found in touches.items():
        loops, statements, views = zip(*found)
        if len(set(loops)) == 1 and base.is_map:
            kernel.registers.add(base)
        elif kernel.rows and (axes := row_axes(list(views), kernel.rows)) is not None:
            shape = tuple(1 if axis in axes else size for axis, size in enumerate(base.shape))
            nbytes = product(shape) * base.dtype.itemsize
            if isinstance(nbytes, int) and nbytes <= room:
                room -= nbytes
                strides = dense_strides(shape, base.dtype.itemsize, kept_order(View.of(base)))
                scratch = Node("scratch", "buffer", base.dtype, shape=shape, strides=strides)
                for statement in set(statements):
                    _move(statement, base, scratch, axes, kernel.rows)


def _move(statement: Statement, base: Node, scratch: Node, axes: set[int], rows: int) -> None:
    def moved(view: View) -> View:
        if view.base is not base:
            return view
        start = tuple(0 if axis in axes else index for axis, index in enumerate(view.start))
        return view._replace(base=scratch, start=start, steps=(STILL,) * rows + view.steps[rows:])

    statement.change_views(moved)
