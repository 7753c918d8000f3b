"""The derivatives of the array ops that compute: reductions, scans and matrix products.

A rule takes the node, `g`, a function that gives `x`, `y` or `out` by name, and an operand's position. It returns that
operand's adjoint.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from sot_kernels.arrays.elementwise import iota
from sot_kernels.arrays.functions.creation.filled import zeros
from sot_kernels.arrays.symbolic import Array
from sot_kernels.derivatives.rules.elementwise import conj, over, times
from sot_kernels.ir.graph import Node
from sot_kernels.ir.views import STILL

Values = Callable[[str], Any]
_ZEROS_FOLLOWED = 2  # In one product. More would only show in its third derivatives.


def along(places: Any, axis: int, rank: int) -> Any:
    """Returns a vector as an array of this rank that lies along the axis."""
    return places[(slice(None), *[None] * (rank - axis % rank - 1))]


def added_along(shape: Sequence[Any], places: Any, g: Any, axis: int) -> Any:
    """Reverses `take_along_axis` of an array of this shape."""
    total, rank = zeros(tuple(shape), g.dtype), len(shape)
    index = [places if each == axis % rank else along(iota(size), each, rank) for each, size in enumerate(shape)]
    np.add.at(total, tuple(index), g)
    return total


def _with_kept_axes(node: Node, reduced: Any) -> Any:
    rank, axes = len(node.args[0].shape), node.attr.axes
    if reduced.ndim in (0, rank):
        return reduced
    kept = [axis for axis in range(rank) if axis not in axes]
    view = reduced.memory
    shape = tuple(1 if axis in axes else view.shape[kept.index(axis)] for axis in range(rank))
    return Array(view.remap(shape, (), [STILL if axis in axes else (kept.index(axis), 1) for axis in range(rank)]))


def _sums_from_the_end(g: Any, axis: int) -> Any:
    return np.flip(np.cumsum(np.flip(g, axis), axis), axis)


def _running_product(g: Any, x: Any, axis: int, zeros_left: int = _ZEROS_FOLLOWED) -> Any:
    """It would divide by a zero, so the first one along the axis is taken out as a factor of its own."""
    if not zeros_left:
        return over(_sums_from_the_end(times(g, np.cumprod(x, axis)), axis), np.where(x == 0, 1, x))
    passed = np.cumsum(x == 0, axis)
    is_first = (x == 0) & (passed == 1)
    rest, factor = np.where(is_first, 1, x), np.where(is_first, x, 0).sum(axis, keepdims=True)
    own = _sums_from_the_end(times(g, np.cumprod(rest, axis)), axis)
    others = _running_product(np.where(passed > 0, g * conj(factor), g), rest, axis, zeros_left - 1)
    return np.where(is_first, own, others)


def _product(g: Any, x: Any, axes: tuple[int, ...]) -> Any:
    order = [*(axis for axis in range(x.ndim) if axis not in axes), *axes]
    turned, kept = x.transpose(order), x.ndim - len(axes)
    rows = turned.reshape((*turned.shape[:kept], math.prod(turned.shape[kept:])))
    g = g.transpose(order).reshape((*rows.shape[:-1], 1)) if g.ndim else g
    at_end = np.broadcast_to(np.where(iota(rows.shape[-1]) == rows.shape[-1] - 1, g, 0), rows.shape)
    return _running_product(at_end, rows, kept).reshape(turned.shape).transpose(np.argsort(order).tolist())


def _reduce(node: Node, g: Any, value_of: Values, position: int) -> Any:
    g = _with_kept_axes(node, g)
    if node.attr.op == "add":
        return g
    if node.attr.op == "multiply":
        return _product(g, value_of("x"), node.attr.axes)
    x = value_of("x")
    is_extreme = (x == _with_kept_axes(node, value_of("out"))) | np.isnan(x)
    return np.where(is_extreme, g / is_extreme.astype(g.dtype).sum(node.attr.axes, keepdims=True), 0)


def _scan(node: Node, g: Any, value_of: Values, position: int) -> Any:
    (axis,) = node.attr.axes
    if node.attr.op == "add":
        return _sums_from_the_end(g, axis)
    x = value_of("x")
    if node.attr.op == "multiply":
        return _running_product(g, x, axis)
    leaders = np.where(x == value_of("out"), along(iota(x.shape[axis]), axis, x.ndim), 0)
    return added_along(x.shape, np.maximum.accumulate(leaders, axis), g, axis)


def _matmul(node: Node, g: Any, value_of: Values, position: int) -> Any:
    return g @ value_of("y").mT if position == 0 else value_of("x").mT @ g


RULES: dict[str, Callable[[Node, Any, Values, int], Any]] = {
    "load": lambda node, g, value_of, position: g,
    "reduce": _reduce,
    "scan": _scan,
    "matmul": _matmul,
}
