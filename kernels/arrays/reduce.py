"""The reduce primitive, on which every reduction is built."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sot_kernels.arrays.convert import asarray, copy, operand
from sot_kernels.arrays.symbolic import Array, Scalar, require
from sot_kernels.ir.builder import current
from sot_kernels.ir.graph import INT, Reduce
from sot_kernels.ir.layout import iteration_order
from sot_kernels.ir.views import DType

UNROLLED = 7  # NumPy adds up to this many numbers one after another, so the bits agree.


def reduce(
    op: str, array: Array, axes: Sequence[int], dtype: DType, keepdims: bool = False, is_dot: bool = False
) -> Any:
    """Reduces in `dtype`. `argmax` and `argmin` take one axis, and give int64."""
    builder = current()
    ufunc = getattr(np, op)
    is_arg = op.startswith("arg")
    if is_arg or ufunc.identity is None:
        for axis in axes:
            require(array.shape[axis] > 0)
    order: Sequence[int] = range(array.ndim) if is_arg else iteration_order([array.memory], array.ndim)
    if 0 in array.memory.base.shape:
        # NumPy gives a new array with no elements strides of 0. Those of an input are not checked, so not known.
        long = [size for axis, size in enumerate(array.memory.shape) if axis not in axes and size != 1]
        require(not array.memory.base.is_foreign or len(long) < 2 or 0 in long)
        order = range(array.ndim)
    array = asarray(array, dtype)
    kept = [axis for axis in range(array.ndim) if keepdims or axis not in axes]
    shape = tuple(1 if axis in axes else array.memory.shape[axis] for axis in kept)
    order = [kept.index(axis) for axis in order if axis in kept]
    count = array.memory.pick(axes).size
    if isinstance(count, int) and count <= (1 if is_arg else UNROLLED):
        total = Scalar(np.int64(0)) if is_arg else _unrolled(ufunc, array, axes, keepdims)
        if not shape:
            return total
        return Array(builder.buffer("cast", total.dtype, shape, [operand(total, total.dtype, shape)], order))
    attr = Reduce(op, tuple(axes), is_dot)
    result = Array(builder.buffer("reduce", INT if is_arg else dtype, shape, [array.memory], order, attr))
    return result if shape else result[()]


def scan(op: str, array: Array, axis: int, dtype: DType) -> Array:
    """`ufunc.accumulate` in `dtype`, for `add`, `multiply`, `maximum` or `minimum`."""
    view = asarray(array, dtype).memory
    if view.shape[axis] == 1:
        return copy(array, dtype)
    order = iteration_order([array.memory], array.ndim)
    return Array(current().buffer("scan", dtype, view.shape, [view], order, Reduce(op, (axis,))))


def _unrolled(ufunc: np.ufunc, array: Array, axes: Sequence[int], keepdims: bool) -> Any:
    """A short reduction as elementwise operations, which vectorise along the axes that are kept."""
    total: Any = None if ufunc.identity is None else Scalar(array.dtype.type(ufunc.identity))
    shape: Any = array.memory.pick(axes).shape
    for position in () if 0 in shape else np.ndindex(*shape):
        index: list[Any] = [slice(None)] * array.ndim
        for axis, at in zip(axes, position):
            index[axis] = slice(at, at + 1) if keepdims else at
        total = array[tuple(index)] if total is None else ufunc(total, array[tuple(index)])
    return total
