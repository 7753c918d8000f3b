"""Ops that rearrange elements."""

import math
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from tensor.core import Tensor, arrays, describe
from tensor.core.arrays import Array, Int, Shape
from tensor.ops.arguments import as_axes, as_axis, as_int, as_ints, is_label, separate_sizes
from tensor.ops.define import primitive
from tensor.ops.operands import same_dtype

__all__ = [
    "broadcast_to", "chunk", "concat", "expand", "expand_as", "flatten", "flip", "matrix_transpose", "moveaxis",
    "numel", "reshape", "roll", "shape", "split", "squeeze", "stack", "t", "tile", "transpose", "unbind", "unsqueeze",
    "unstack",
]  # fmt: skip


def along(axis: int, index: Any) -> tuple[Any, ...]:
    """Returns an index that applies `index` to one axis, and keeps the others whole."""
    return (*[slice(None)] * axis, index, ...)


def on_axis(vector: Array, axis: int, rank: int) -> Array:
    """Returns a view of the vector that broadcasts along this axis of an array with `rank` axes."""
    return vector[(..., *[None] * (rank - 1 - axis))]


def reshaped_back(grad: Array, x_shape: Shape) -> Array:
    return grad.reshape(x_shape)


@primitive
def _shape(x: Array) -> Array:
    return arrays.array(x.shape, np.int64)


def shape(input: Tensor) -> Tensor:
    return _shape(input)


@primitive
def _numel(x: Array) -> Array:
    return arrays.array(x.size, np.int64)


def numel(x: Tensor, name: str | None = None) -> Tensor:
    return _numel(x)


@primitive
def _reshape(x: Array, *, shape: Shape) -> Array:
    if any(size < -1 for size in shape):
        raise ValueError("a size cannot be below -1")
    return x.reshape([x.shape[axis] if axis < x.ndim and size == 0 else size for axis, size in enumerate(shape)])


_reshape.gradient(x=reshaped_back)


def reshape(x: Tensor, shape: Any, *sizes: Int, name: str | None = None) -> Tensor:
    """The shape may come as separate sizes. After a whole shape, `name` may come by position."""
    if len(sizes) == 1 and is_label(sizes[0]):
        sizes = ()
    return _reshape(x, shape=as_ints(shape, *sizes))


@primitive
def _flatten(x: Array, *, start: int, stop: int) -> Array:
    return x.reshape((*x.shape[:start], math.prod(x.shape[start:stop]), *x.shape[stop:]))


_flatten.gradient(x=reshaped_back)


def flatten(x: Tensor, start_axis: int = 0, stop_axis: int = -1, name: str | None = None) -> Tensor:
    start, stop = as_axis(start_axis, x.ndim), as_axis(stop_axis, x.ndim)
    if start > stop:
        raise ValueError(f"flatten({describe(x)}): start_axis {start_axis} comes after stop_axis {stop_axis}")
    return _flatten(x, start=start, stop=stop + 1)


@primitive
def _squeeze(x: Array, *, axes: tuple[int, ...]) -> Array:
    return x[(*(0 if axis in axes and size == 1 else slice(None) for axis, size in enumerate(x.shape)), ...)]


_squeeze.gradient(x=reshaped_back)


def squeeze(x: Tensor, axis: Any = None, name: str | None = None) -> Tensor:
    return _squeeze(x, axes=as_axes(axis, x.ndim))


@primitive
def _unsqueeze(x: Array, *, axes: tuple[int, ...]) -> Array:
    for axis in axes:
        x = x[along(axis, None)]
    return x


_unsqueeze.gradient(x=reshaped_back)


def unsqueeze(x: Tensor, axis: Any, name: str | None = None) -> Tensor:
    return _unsqueeze(x, axes=tuple(as_axis(each, x.ndim + at + 1) for at, each in enumerate(as_ints(axis))))


@primitive
def _transpose(x: Array, *, perm: tuple[int, ...]) -> Array:
    return x.transpose(perm)


_transpose.gradient(x=lambda grad, perm: grad.transpose([perm.index(axis) for axis in range(len(perm))]))


def transpose(x: Tensor, perm: Any, name: Any = None) -> Tensor:
    """`perm` lists all the axes in their new order. As `transpose(x, a, b)`, it swaps two axes."""
    if arrays.is_int(perm):
        if not arrays.is_int(name):
            raise TypeError(f"transpose({describe(x)}): give all the axes in their new order, or two to swap")
        first, second = as_axis(perm, x.ndim), as_axis(name, x.ndim)
        perm = [{first: second, second: first}.get(axis, axis) for axis in range(x.ndim)]
    return _transpose(x, perm=tuple(as_axis(axis, x.ndim) for axis in perm))


def reverse_axes(x: Tensor) -> Tensor:
    return transpose(x, range(x.ndim)[::-1])


def t(input: Tensor, name: str | None = None) -> Tensor:
    if input.ndim > 2:
        raise ValueError(f"t({describe(input)}): it takes at most 2 axes; use transpose")
    return reverse_axes(input)


def moveaxis(x: Tensor, source: Any, destination: Any, name: str | None = None) -> Tensor:
    sources, destinations = as_axes(source, x.ndim), as_axes(destination, x.ndim)
    perm = [axis for axis in range(x.ndim) if axis not in sources]
    for place, axis in sorted(zip(destinations, sources, strict=True)):
        perm.insert(place, axis)
    return transpose(x, perm)


def matrix_transpose(x: Tensor, name: str | None = None) -> Tensor:
    return moveaxis(x, -1, -2)


@primitive
def _expand(x: Array, *, shape: Shape) -> Array:
    sizes = [x.shape[axis] if -axis <= x.ndim and size == -1 else size for axis, size in enumerate(shape, -len(shape))]
    return np.broadcast_to(x, sizes).copy()


_expand.gradient(x=lambda grad: grad)


@separate_sizes(1)
def expand(x: Tensor, shape: Any, name: str | None = None) -> Tensor:
    return _expand(x, shape=as_ints(shape))


broadcast_to = expand


@primitive
def _expand_as(x: Array, y: Array) -> Array:
    return np.broadcast_to(x, y.shape).copy()


_expand_as.gradient(x=lambda grad: grad)


def expand_as(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    return _expand_as(x, y)


@primitive
def _tile(x: Array, *, times: Shape) -> Array:
    return np.tile(x, times)


def _tile_gradient(grad: Array, x_shape: Shape, times: Shape) -> Array:
    sizes, times = ((1,) * (grad.ndim - len(each)) + each for each in (x_shape, times))
    return grad.reshape([n for pair in zip(times, sizes) for n in pair]).sum(axis=tuple(range(0, 2 * grad.ndim, 2)))


_tile.gradient(x=_tile_gradient)


def tile(x: Tensor, repeat_times: Any, name: str | None = None) -> Tensor:
    return _tile(x, times=as_ints(repeat_times))


def _pieces(x: Array, sizes: Sequence[Int], axis: int) -> list[Array]:
    return [x[along(axis, slice(*ends))] for ends in pairwise([0, *accumulate(sizes)])]


@primitive
def _concat(*xs: Array, axis: int) -> Array:
    return np.concatenate(xs, axis)


_concat.gradient(xs=lambda grad, xs_shape, axis: _pieces(grad, [each[axis] for each in xs_shape], axis))


def concat(x: Sequence[Tensor], axis: Any = 0, name: str | None = None) -> Tensor:
    same_dtype("concat", x)
    return _concat(*x, axis=as_axis(axis, x[0].ndim))


@primitive
def _stack(*xs: Array, axis: int) -> Array:
    return np.stack(xs, axis)


_stack.gradient(xs=lambda grad, xs_shape, axis: [grad[along(axis, at)] for at in range(len(xs_shape))])


def stack(x: Sequence[Tensor], axis: int = 0, name: str | None = None) -> Tensor:
    same_dtype("stack", x)
    return _stack(*x, axis=as_axis(axis, x[0].ndim + 1))


@primitive
def _split(x: Array, *, sections: int | Shape, axis: int) -> list[Array]:
    total = x.shape[axis]
    if isinstance(sections, int):
        sizes = [total // sections] * sections if sections > 0 else []
    else:
        rest = total - sum(sections) - 1
        sizes = [rest if size == -1 else size for size in sections]
    if not sizes or sum(sizes) != total or any(size < 0 for size in sizes):
        raise ValueError(f"axis {axis} cannot be split into {sections}")
    return [piece.copy() for piece in _pieces(x, sizes, axis)]


_split.gradient(x=lambda grad, axis: np.concatenate(grad, axis))


def split(x: Tensor, num_or_sections: Any, axis: Any = 0, name: str | None = None) -> list[Tensor]:
    sections = arrays.fixed(num_or_sections) if arrays.is_int(num_or_sections) else as_ints(num_or_sections)
    return _split(x, sections=sections, axis=as_axis(axis, x.ndim))


def chunk(x: Tensor, chunks: int, axis: Any = 0, name: str | None = None) -> list[Tensor]:
    return split(x, as_int(chunks), axis)


@primitive
def _unbind(x: Array, *, axis: int) -> list[Array]:
    return [x[along(axis, at)] for at in range(arrays.fixed(x.shape[axis]))]


_unbind.gradient(x=lambda grad, axis: np.stack(grad, axis))


def unbind(input: Tensor, axis: int = 0) -> list[Tensor]:
    return _unbind(input, axis=as_axis(axis, input.ndim))


def unstack(x: Tensor, axis: int = 0, num: int | None = None) -> list[Tensor]:
    """Copies, where `unbind` gives views."""
    if num is not None and num != x._data.shape[as_axis(axis, x.ndim)]:
        raise ValueError(f"unstack({describe(x)}): num must be the size of axis {axis}, not {num}")
    return unbind(x.clone(), axis)


@primitive
def _flip(x: Array, *, axes: tuple[int, ...]) -> Array:
    return np.flip(x, axes).copy()


_flip.gradient(x=lambda grad, axes: np.flip(grad, axes))


def flip(x: Tensor, axis: Any, name: str | None = None) -> Tensor:
    return _flip(x, axes=tuple(as_axis(each, x.ndim) for each in as_ints(axis)))


@primitive
def _roll(x: Array, *, shifts: Shape, axes: tuple[int, ...] | None) -> Array:
    return np.roll(x, shifts, axes)


_roll.gradient(x=lambda grad, shifts, axes: np.roll(grad, tuple(-each for each in shifts), axes))


def roll(x: Tensor, shifts: Any, axis: Any = None, name: str | None = None) -> Tensor:
    return _roll(x, shifts=as_ints(shifts), axes=None if axis is None else as_axes(axis, x.ndim))
