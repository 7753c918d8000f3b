"""Replaces calls of `np.linalg.solve` and `inv` on modest matrices by the `solve` op.

LAPACK spends most of its time there on setting up, and a call of Python keeps a loop's trips from running together.
"""

import numpy as np

from sot_kernels.ir.graph import BOOL, FLOAT, Block, Fallible, Node
from sot_kernels.ir.views import View, dense_strides

_MOST_ROWS, _MOST_WORK = 96, 2**21
PADDING = 8  # The rows of the work space are whole vectors of so many floats.


def rewrite_solves(blocks: list[Block]) -> None:
    for block in blocks:
        nodes: list[Node] = []
        for node in block.nodes:
            call = nodes[-1] if nodes and node.op == "unbox" and node.args[0] is nodes[-1] else None
            if call and _is_modest_solve(call, node):
                nodes[-1:] = _as_op(call, node)
            else:
                nodes.append(node)
        block.nodes = nodes


def _is_modest_solve(call: Node, result: Node) -> bool:
    if call.op != "call" or call.attr.public not in (np.linalg.solve, np.linalg.inv):
        return False
    rows, *others = result.shape
    columns = others[0] if others else 1
    if len(call.args[0].shape) != 2 or len(others) > 1 or not (isinstance(rows, int) and isinstance(columns, int)):
        return False
    return 0 < rows <= _MOST_ROWS and 0 < rows * rows * columns <= _MOST_WORK


def _as_op(call: Node, result: Node) -> list[Node]:
    """The node that took the call's result becomes the op."""
    operands = (arg if isinstance(arg, View) else View.of(arg) for arg in call.args)  # type: ignore[arg-type]
    rows, dtype = result.shape[0], result.dtype
    columns = result.shape[1] if len(result.shape) > 1 else 1
    assert isinstance(rows, int) and isinstance(columns, int)
    shape = rows, dtype.itemsize // FLOAT.itemsize, -(-(rows + columns) // PADDING) * PADDING
    space = Node("empty", "buffer", FLOAT, shape=shape, strides=dense_strides(shape, FLOAT.itemsize))
    result.op, result.args, result.attr = "solve", (View.of(space), *operands), None
    first = Node("load", "scalar", dtype, (View.of(result).pick([]),))
    is_solved = Node("isfinite", "scalar", BOOL, (first,))
    nodes = [space, result, first, is_solved, Node("check", "effect", args=(is_solved,), attr=Fallible(call.attr.exit))]
    for node in nodes:
        node.line = call.line
    return nodes
