"""Further ways to see a tensor's elements: with other axes, in windows, or along a diagonal."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tensor.core import Tensor, arrays, describe, dtypes
from tensor.core.arrays import Array, Int, Shape
from tensor.ops import reduction
from tensor.ops.arguments import as_axis, as_int, as_ints, separate_sizes
from tensor.ops.creation import arange, clone, diag, zeros
from tensor.ops.define import composite, primitive
from tensor.ops.indexing import getitem, replaced
from tensor.ops.operands import constant
from tensor.ops.shape import along, flatten, flip, moveaxis, reshape, transpose

__all__ = [
    "crop", "diag_embed", "diagflat", "diagonal", "diagonal_scatter", "narrow", "permute", "rank", "ravel", "rot90",
    "strided_slice", "trace", "unflatten", "unfold", "view", "view_as",
]  # fmt: skip


@separate_sizes(1)
def permute(input: Tensor, dims: Sequence[int]) -> Tensor:
    return transpose(input, as_ints(dims))


def ravel(input: Tensor) -> Tensor:
    return flatten(input)


def rank(input: Tensor) -> Tensor:
    return constant(input.ndim, np.int32)


@primitive
def _reinterpreted(x: Array, *, dtype: np.dtype[Any]) -> Array:
    return x.view(dtype)


@separate_sizes(1)
def view(x: Tensor, shape_or_dtype: Any, name: str | None = None) -> Tensor:
    """Returns `reshape` for a shape. For a dtype, it returns the same bytes read as that type, with no gradient."""
    if isinstance(shape_or_dtype, str | dtypes.DType | np.dtype):
        return _reinterpreted(x, dtype=dtypes.as_numpy(shape_or_dtype))
    return reshape(x, shape_or_dtype)


@composite
def view_as(x: Tensor, other: Tensor, name: str | None = None) -> Tensor:
    return reshape(x, other._data.shape)


@composite
def unflatten(x: Tensor, axis: int, shape: Any, name: str | None = None) -> Tensor:
    axis = as_axis(axis, x.ndim)
    return reshape(x, (*x._data.shape[:axis], *as_ints(shape), *x._data.shape[axis + 1 :]))


@composite
def narrow(input: Tensor, dim: int, start: Any, length: int) -> Tensor:
    axis, first = as_axis(dim, input.ndim), as_int(start)
    size = input._data.shape[axis]
    first = first + size if first < 0 else first
    if first < 0 or length < 0 or first + length > size:
        raise ValueError(f"narrow({describe(input)}): axis {axis} has no {length} elements from {start}")
    return getitem(input, along(axis, slice(first, first + length)))


def strided_index(rank: int, axes: Sequence[int], starts: Any, ends: Any, strides: Any) -> tuple[slice, ...]:
    index = [slice(None)] * rank
    for axis, *bounds in zip(axes, as_ints(starts), as_ints(ends), as_ints(strides), strict=True):
        index[as_axis(axis, rank)] = slice(*bounds)
    return tuple(index)


def strided_slice(
    x: Tensor, axes: Sequence[int], starts: Any, ends: Any, strides: Any, name: str | None = None
) -> Tensor:
    return getitem(x, strided_index(x.ndim, axes, starts, ends, strides))


@composite
def crop(x: Tensor, shape: Any = None, offsets: Any = None, name: str | None = None) -> Tensor:
    """A size of -1 keeps the rest of its axis."""
    sizes = [-1] * x.ndim if shape is None else as_ints(shape)
    starts = [0] * x.ndim if offsets is None else as_ints(offsets)
    for axis, (whole, size, start) in enumerate(zip(x._data.shape, sizes, starts, strict=True)):
        x = narrow(x, axis, start, whole - start if size == -1 else size)
    return clone(x)


def rot90(x: Tensor, k: int = 1, axes: Sequence[int] = (0, 1), name: str | None = None) -> Tensor:
    first, second = _two_axes("rot90", axes[0], axes[1], x.ndim)
    flipped = flip(x, [[], [second], [first, second], [first]][turns := arrays.fixed(k) % 4])
    return transpose(flipped, first, second) if turns % 2 else flipped


@primitive
def _unfold(x: Array, *, axis: int, size: int, step: int) -> Array:
    windows: Array = sliding_window_view(x, size, axis)
    return windows[along(axis, slice(None, None, step))].copy()


def _unfold_gradient(grad: Array, x_shape: Shape, axis: int, size: int, step: int) -> Array:
    result, length = arrays.zeros(x_shape, grad.dtype), (grad.shape[axis] - 1) * step + 1
    for tap in range(size):
        result[along(axis, slice(tap, tap + length, step))] += grad[..., tap]
    return result


_unfold.gradient(x=_unfold_gradient)


def unfold(x: Tensor, axis: int, size: int, step: int, name: str | None = None) -> Tensor:
    """Returns a copy of the windows along the axis. Each window's elements lie along a new last axis."""
    if size < 1 or step < 1:
        raise ValueError(f"unfold({describe(x)}): size and step must be positive, not {size} and {step}")
    return _unfold(x, axis=as_axis(axis, x.ndim), size=arrays.fixed(size), step=arrays.fixed(step))


def _two_axes(label: str, first: int, second: int, rank: int) -> tuple[int, int]:
    if rank < 2 or as_axis(first, rank) == as_axis(second, rank):
        raise ValueError(f"{label}: it needs two different axes, but has {first} and {second} of {rank}")
    return as_axis(first, rank), as_axis(second, rank)


def _diagonal_index(rows: Int, columns: Int, offset: int) -> tuple[Any, ...]:
    """Returns the index of a diagonal in the last two axes."""
    down, right = max(-offset, 0), max(offset, 0)
    steps = arange(max(min(rows - down, columns - right), 0))
    return ..., steps + down, steps + right


@composite
def diagonal(x: Tensor, offset: int = 0, axis1: int = 0, axis2: int = 1, name: str | None = None) -> Tensor:
    """Returns a copy, with the diagonal as its last axis."""
    x = moveaxis(x, _two_axes("diagonal", axis1, axis2, x.ndim), (-2, -1))
    return getitem(x, _diagonal_index(x._data.shape[-2], x._data.shape[-1], offset))


@composite
def diagonal_scatter(
    x: Tensor, y: Any, offset: int = 0, axis1: int = 0, axis2: int = 1, name: str | None = None
) -> Tensor:
    """Returns a copy of `x` whose `diagonal` is `y`."""
    axes = _two_axes("diagonal_scatter", axis1, axis2, x.ndim)
    x = moveaxis(x, axes, (-2, -1))
    return moveaxis(replaced(x, _diagonal_index(x._data.shape[-2], x._data.shape[-1], offset), y), (-2, -1), axes)


@composite
def diag_embed(input: Tensor, offset: int = 0, dim1: int = -2, dim2: int = -1) -> Tensor:
    """Returns matrices that have the last axis of `input` on a diagonal."""
    *batch, length = input._data.shape
    matrices = diagonal_scatter(zeros([*batch, *[length + abs(offset)] * 2], input.dtype), input, offset, -2, -1)
    return moveaxis(matrices, (-2, -1), _two_axes("diag_embed", dim1, dim2, matrices.ndim))


def diagflat(x: Tensor, offset: int = 0, name: str | None = None) -> Tensor:
    return diag(flatten(x), offset)


def trace(x: Tensor, offset: int = 0, axis1: int = 0, axis2: int = 1, name: str | None = None) -> Tensor:
    return reduction.sum(diagonal(x, offset, axis1, axis2), -1, x.dtype)


@composite
def merged_last(x: Tensor, axes: Sequence[int]) -> Tensor:
    """Returns the tensor with these axes merged into one, which comes last."""
    others = [axis for axis in range(x.ndim) if axis not in axes]
    sizes = x._data.shape
    shape = [*[sizes[axis] for axis in others], math.prod([sizes[axis] for axis in axes])]
    return reshape(transpose(x, [*others, *axes]), shape)
