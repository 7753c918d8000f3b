"""Ops that combine elements along axes."""

import math
from typing import Any

import numpy as np

from tensor.core import Tensor
from tensor.core.arrays import Array, Shape
from tensor.ops import elementwise
from tensor.ops.arguments import as_axes, as_axis, is_label, refuse
from tensor.ops.define import composite, primitive
from tensor.ops.operands import cast, floating
from tensor.ops.search import where
from tensor.ops.shape import flatten

__all__ = ["all", "amax", "amin", "any", "cumsum", "logsumexp", "max", "mean", "min", "prod", "std", "sum", "var"]

Axes = tuple[int, ...]


def kept(reduced: Array, shape: Shape, axes: Axes) -> Array:
    """With the reduced axes put back at size 1."""
    return reduced.reshape([1 if axis in axes else size for axis, size in enumerate(shape)])


def _widened(x: Tensor, dtype: Any) -> Tensor:
    return cast(x, dtype) if dtype is not None else x if x._data.dtype.kind in "fc" else cast(x, np.int64)


@primitive
def _sum(x: Array, *, axes: Axes, keepdim: bool) -> Array:
    return x.sum(axes, x.dtype, keepdims=keepdim)


_sum.gradient(x=lambda grad, x_shape, axes: kept(grad, x_shape, axes))


def sum(x: Tensor, axis: Any = None, dtype: Any = None, keepdim: bool = False, name: str | None = None) -> Tensor:
    if isinstance(dtype, bool):  # Paddle also reads `sum(x, axis, keepdim, dtype)`.
        dtype, keepdim = keepdim or None, dtype
    return _sum(_widened(x, dtype), axes=as_axes(axis, x.ndim), keepdim=bool(keepdim))


def _count(x: Tensor, axis: Any) -> Any:
    return math.prod(x._data.shape[each] for each in as_axes(axis, x.ndim))


@composite
def mean(x: Tensor, axis: Any = None, keepdim: bool = False, name: str | None = None, *, dtype: Any = None) -> Tensor:
    x = x if dtype is None else cast(x, dtype)
    wide = cast(x, np.promote_types(x._data.dtype, np.float32) if x._data.dtype.kind in "fc" else np.float64)
    return cast(sum(wide, axis, keepdim=keepdim) / _count(x, axis), x.dtype)


@composite
def var(
    x: Tensor,
    axis: Any = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    name: str | None = None,
    *,
    correction: float = 1,
) -> Tensor:
    """Divides by the count less `correction`. If `unbiased` is given, that is 1 or 0."""
    x, correction = floating(x), correction if unbiased is None else bool(unbiased)
    gaps = x - mean(x, axis, True)
    squares = elementwise.square(elementwise.abs(gaps) if x._data.dtype.kind == "c" else gaps)
    return sum(squares, axis, keepdim=keepdim) / (_count(x, axis) - correction)


@composite
def std(x: Tensor, axis: Any = None, unbiased: bool = True, keepdim: bool = False, name: str | None = None) -> Tensor:
    return elementwise.sqrt(var(x, axis, unbiased, keepdim))


@primitive
def _prod(x: Array, *, axes: Axes, keepdim: bool) -> Array:
    return x.prod(axes, x.dtype, keepdims=keepdim)


def _prod_gradient(grad: Array, x: Array, axes: Axes) -> Array:
    """The product of the other elements, with no division by zero."""
    is_zero = x == 0
    safe = np.where(is_zero, 1, x)
    others = safe.prod(axis=axes, keepdims=True) / safe
    return np.where(is_zero.sum(axis=axes, keepdims=True) == is_zero, kept(grad, x.shape, axes) * others, 0)


_prod.gradient(x=_prod_gradient)


def prod(
    x: Tensor, axis: Any = None, keepdim: bool = False, dtype: Any = None, out: None = None, name: str | None = None
) -> Tensor:
    refuse("prod", "out", not is_label(out))
    return _prod(x if dtype is None else cast(x, dtype), axes=as_axes(axis, x.ndim), keepdim=bool(keepdim))


@primitive
def _max(x: Array, *, axes: Axes, keepdim: bool) -> Array:
    return x.max(axis=axes, keepdims=keepdim)


@primitive
def _min(x: Array, *, axes: Axes, keepdim: bool) -> Array:
    return x.min(axis=axes, keepdims=keepdim)


def _shared_among_ties(grad: Array, x: Array, out: Array, axes: Axes) -> Array:
    ties = x == kept(out, x.shape, axes)
    return np.where(ties, kept(grad, x.shape, axes) / ties.sum(axis=axes, keepdims=True, dtype=x.dtype), 0)


_max.gradient(x=_shared_among_ties)
_min.gradient(x=_shared_among_ties)


def max(x: Tensor, axis: Any = None, keepdim: bool = False, name: str | None = None) -> Tensor:
    return _max(x, axes=as_axes(axis, x.ndim), keepdim=bool(keepdim))


def min(x: Tensor, axis: Any = None, keepdim: bool = False, name: str | None = None) -> Tensor:
    return _min(x, axes=as_axes(axis, x.ndim), keepdim=bool(keepdim))


amax, amin = max, min


@primitive
def _all(x: Array, *, axes: Axes, keepdim: bool) -> Array:
    return x.all(axis=axes, keepdims=keepdim)


@primitive
def _any(x: Array, *, axes: Axes, keepdim: bool) -> Array:
    return x.any(axis=axes, keepdims=keepdim)


def all(x: Tensor, axis: Any = None, keepdim: bool = False, name: str | None = None) -> Tensor:
    return _all(x, axes=as_axes(axis, x.ndim), keepdim=bool(keepdim))


def any(x: Tensor, axis: Any = None, keepdim: bool = False, name: str | None = None) -> Tensor:
    return _any(x, axes=as_axes(axis, x.ndim), keepdim=bool(keepdim))


@primitive
def _logsumexp(x: Array, *, axes: Axes, keepdim: bool) -> Array:
    top = x.max(axis=axes, keepdims=True)
    top = np.where(np.isfinite(top), top, 0)
    result = np.log(np.exp(x - top).sum(axis=axes, keepdims=True)) + top
    return result if keepdim else result.reshape([size for axis, size in enumerate(x.shape) if axis not in axes])


_logsumexp.gradient(x=lambda grad, x, out, axes: kept(grad, x.shape, axes) * np.exp(x - kept(out, x.shape, axes)))


def logsumexp(x: Tensor, axis: Any = None, keepdim: bool = False, name: str | None = None) -> Tensor:
    return _logsumexp(floating(x), axes=as_axes(axis, x.ndim), keepdim=bool(keepdim))


@primitive
def _euclidean_norm(x: Array, *, axes: Axes, keepdim: bool) -> Array:
    return np.sqrt((x * x).sum(axis=axes, keepdims=keepdim))


_euclidean_norm.gradient(x=lambda grad, x, out, axes: x * kept(np.where(out == 0, 0, grad / out), x.shape, axes))


@composite
def vector_norm(
    x: Tensor, p: Any = 2.0, axis: Any = None, keepdim: bool = False, name: str | None = None, *, dtype: Any = None
) -> Tensor:
    """Takes the elements along all the axes together as one vector."""
    if isinstance(p, str):
        raise ValueError(f"vector_norm: p must be a number, not {p!r}")
    x, axes = floating(x if dtype is None else cast(x, dtype)), as_axes(axis, x.ndim)
    if p == 2:
        real = elementwise.abs(x) if x._data.dtype.kind == "c" else x
        return _euclidean_norm(real, axes=axes, keepdim=bool(keepdim))
    size = elementwise.abs(x)
    if math.isinf(p):
        return (max if p > 0 else min)(size, axes, keepdim)
    if p == 0:
        return sum(size != 0, axes, size.dtype, keepdim)
    total = sum(size**p, axes, keepdim=keepdim)
    return where(total == 0, 0.0, total) ** (1 / p)  # The root's slope at 0 is infinite, and must not pass back.


@primitive
def _cumsum(x: Array, *, axis: int) -> Array:
    return np.cumsum(x, axis, x.dtype)


def summed_from_end(x: Array, axis: int) -> Array:
    return np.flip(np.cumsum(np.flip(x, axis), axis), axis)


_cumsum.gradient(x=lambda grad, axis: summed_from_end(grad, axis))


def cumsum(x: Tensor, axis: Any = None, dtype: Any = None, name: str | None = None) -> Tensor:
    x = _widened(flatten(x) if axis is None else x, dtype)
    return _cumsum(x, axis=as_axis(0 if axis is None else axis, x.ndim))
