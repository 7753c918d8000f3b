"""Declares a graph's inputs from examples. The graph's entry checks each later call against them."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from sot_kernels.arrays.symbolic import MOST_AXES, TOO_MANY_AXES, Array, Dim, Handle, Scalar, as_int, require
from sot_kernels.errors import Unsupported
from sot_kernels.ir import sizes
from sot_kernels.ir.builder import current
from sot_kernels.ir.graph import INT, OBJECT, Access
from sot_kernels.ir.layout import INTERLEAVED
from sot_kernels.ir.primitives import is_supported
from sot_kernels.ir.sizes import Shape, Size
from sot_kernels.ir.views import dense_strides


def why_unsupported(example: np.ndarray[Any, Any]) -> str | None:
    if not is_supported(example.dtype):
        return f"arrays of dtype {example.dtype} are left to NumPy"
    if example.ndim > MOST_AXES:
        return TOO_MANY_AXES
    return None if example.flags.aligned else "unaligned arrays are left to NumPy"


def array_input(example: np.ndarray[Any, Any], varying: Sequence[bool]) -> Array:
    """The axes marked `varying` get symbolic sizes, except that 0 and 1 stay constants."""
    if reason := why_unsupported(example):
        raise Unsupported(reason)
    builder = current()
    start = builder.graph.start
    node = builder.param(start, "buffer", example.dtype)

    def extent(axis: int, size: int) -> Size:
        if size < 2 or not varying[axis]:
            return size
        # Sizes that are equal now are taken to stay equal, which lets their loops fuse.
        twin = next((each for each in start.nodes if each.op == "extent" and each.example == size), None)
        return sizes.atom(twin) if twin else builder.measure("extent", node, axis, start, size)

    node.shape = tuple(extent(axis, size) for axis, size in enumerate(example.shape))
    long = sorted((axis for axis, size in enumerate(example.shape) if size > 1), key=lambda a: -abs(example.strides[a]))
    places = iter(long)
    order = [next(places) if size > 1 else axis for axis, size in enumerate(example.shape)]
    dense = dense_strides(example.shape, example.itemsize, order)
    if not example.size or all(dense[axis] == example.strides[axis] for axis in long):
        node.strides = dense_strides(node.shape, example.itemsize, order)
        return Array(node)
    node.strides = tuple(
        builder.measure("stride", node, axis, start, stride)
        if axis in long and abs(stride) > INTERLEAVED * example.itemsize  # A shorter one is worth code of its own.
        else stride
        for axis, stride in enumerate(example.strides)
    )
    is_apart = _guard_order(node.shape, node.strides, long, example.itemsize)
    return Array(node, Access.WRITEABLE if is_apart else Access.OVERLAPPING)


def _guard_order(shape: Shape, strides: Shape, axes: list[int], itemsize: int) -> bool:
    """Guards the order of the axes, which results inherit. Returns whether no two elements share memory."""
    steps = [as_int(strides[axis]) for axis in axes]
    steps = [-step if step < 0 else step for step in steps]
    apart = True
    reach: Any = 0  # From the first to the last element, along the axes inside this one.
    for step, axis in zip(reversed(steps), reversed(axes)):
        apart = apart and bool(step >= reach + itemsize)
        reach = reach + step * (as_int(shape[axis]) - 1)
    for outer, inner in pairwise(steps):
        if outer != inner:
            require(outer > inner)
    return apart


def scalar_input(example: complex | np.generic) -> Scalar | Dim:
    """A Python int must fit int64. Branches on sizes made from it become guards."""
    builder = current()
    python = not isinstance(example, np.generic)
    node = builder.param(builder.graph.start, "scalar", np.dtype(type(example)), python)
    if type(example) is not int:
        return Scalar(node, python)
    assert node.dtype == INT
    node.example = example
    return Dim(sizes.atom(node))


def object_input() -> Handle:
    builder = current()
    return Handle(builder.param(builder.graph.start, "object", OBJECT))
