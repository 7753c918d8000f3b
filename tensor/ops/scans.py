"""Ops that run along an axis: running products and extremes, differences and integrals."""

from typing import Any

import numpy as np

from tensor.core import Tensor, arrays, describe
from tensor.core.arrays import Array
from tensor.ops import reduction
from tensor.ops.arguments import as_axis
from tensor.ops.define import composite, primitive
from tensor.ops.indexing import getitem, take_along_axis
from tensor.ops.operands import cast, floating
from tensor.ops.reduction import cumsum, summed_from_end
from tensor.ops.shape import along, concat, flatten, on_axis, reshape

__all__ = ["cummax", "cummin", "cumprod", "cumulative_trapezoid", "diff", "logcumsumexp", "trapezoid"]


def _scanned(x: Tensor, axis: Any) -> tuple[Tensor, int]:
    """With no axis, a scan runs over all elements."""
    return (flatten(x), 0) if axis is None or not x.ndim else (x, as_axis(axis, x.ndim))


@primitive
def _cumprod(x: Array, *, axis: int) -> Array:
    return np.cumprod(x, axis, x.dtype)


def _cumprod_gradient(grad: Array, x: Array, out: Array, axis: int) -> Array:
    """Before the first zero it divides the products. At that zero it takes them again without it."""
    zeros = np.cumsum(x == 0, axis)
    is_first_zero = (x == 0) & (zeros == 1)
    without = _cumprod.on_arrays(np.where(is_first_zero, 1, x), axis=axis)
    is_zero_later = (x == 0) & (zeros > 1)
    before = summed_from_end(grad * out, axis) / np.where(x == 0, 1, x)
    return np.where(is_first_zero, summed_from_end(grad * without, axis), np.where(is_zero_later, 0, before))


_cumprod.gradient(x=_cumprod_gradient)


def cumprod(x: Tensor, dim: int | None = None, dtype: Any = None, name: str | None = None) -> Tensor:
    x, axis = _scanned(x if dtype is None else cast(x, dtype), dim)
    return _cumprod(x, axis=axis)


@primitive
def _running_extreme_index(x: Array, *, axis: int, greatest: bool) -> Array:
    """Among equal elements it takes the latest."""
    extremes = (np.maximum if greatest else np.minimum).accumulate(x, axis)
    places = on_axis(arrays.arange(x.shape[axis]), axis, x.ndim)
    return np.maximum.accumulate(np.where((x == extremes) | (x != x), places, 0), axis)


def _running_extreme(x: Tensor, axis: Any, dtype: Any, greatest: bool) -> tuple[Tensor, Tensor]:
    x, axis = _scanned(x, axis)
    indices = _running_extreme_index(x, axis=axis, greatest=greatest)
    return take_along_axis(x, indices, axis), cast(indices, dtype)


def cummax(x: Tensor, axis: int | None = None, dtype: Any = "int64", name: str | None = None) -> tuple[Tensor, Tensor]:
    """Returns the values, and their indices in `dtype`."""
    return _running_extreme(x, axis, dtype, True)


def cummin(x: Tensor, axis: int | None = None, dtype: Any = "int64", name: str | None = None) -> tuple[Tensor, Tensor]:
    """Returns the values, and their indices in `dtype`."""
    return _running_extreme(x, axis, dtype, False)


@primitive
def _logcumsumexp(x: Array, *, axis: int) -> Array:
    return arrays.in_numpy(_accumulated_logs, x, axis, dtype=x.dtype, shape=x.shape)


def _accumulated_logs(x: Array, axis: int) -> Array:
    return np.ascontiguousarray(np.logaddexp.accumulate(x, axis))


def _logcumsumexp_gradient(grad: Array, x: Array, out: Array, axis: int) -> Array:
    """Sums `grad * exp(x - out)` from the end, in logarithms so that nothing overflows.

    Logarithms need positive terms, so the gradient is written as a difference of two positive ones.
    """

    def summed(weights: Array) -> Array:
        backwards = _logcumsumexp.on_arrays(np.flip(np.log(weights) - out, axis), axis=axis)
        return np.exp(np.flip(backwards, axis) + x)

    greatest = abs(grad).max(axis=axis, keepdims=True)
    shift = np.where(greatest == 0, 1, 2 * greatest)
    return summed(grad + shift) - summed(shift)


_logcumsumexp.gradient(x=_logcumsumexp_gradient)


def logcumsumexp(x: Tensor, axis: int | None = None, dtype: Any = None, name: str | None = None) -> Tensor:
    x, axis = _scanned(floating(x) if dtype is None else cast(x, dtype), axis)
    return _logcumsumexp(x, axis=axis)


def _neighbours(x: Tensor, axis: int) -> tuple[Tensor, Tensor]:
    return getitem(x, along(axis, slice(None, -1))), getitem(x, along(axis, slice(1, None)))


def diff(
    x: Tensor,
    n: int = 1,
    axis: int = -1,
    prepend: Tensor | None = None,
    append: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    if n < 1 or not x.ndim:
        raise ValueError(f"diff({describe(x)}): it needs an axis, and an n of at least 1, not {n}")
    axis = as_axis(axis, x.ndim)
    if prepend is not None or append is not None:
        x = concat([each for each in (prepend, x, append) if each is not None], axis)
    for _ in range(n):
        earlier, later = _neighbours(x, axis)
        x = later ^ earlier if x._data.dtype.kind == "b" else later - earlier
    return x


def _trapezoids(y: Tensor, x: Tensor | None, dx: Any, axis: int) -> Tensor:
    if x is not None and dx is not None:
        raise ValueError("trapezoid: give the points x or their spacing dx, not both")
    axis = as_axis(axis, y.ndim)
    if x is not None:
        dx = reshape(diff(x), [-1] + [1] * (y.ndim - 1 - axis)) if x.ndim == 1 else diff(x, 1, axis)
    earlier, later = _neighbours(y, axis)
    return (earlier + later) * (1 if dx is None else dx) / 2


@composite
def trapezoid(y: Tensor, x: Tensor | None = None, dx: Any = None, axis: int = -1, name: str | None = None) -> Tensor:
    return reduction.sum(_trapezoids(y, x, dx, axis), axis)


@composite
def cumulative_trapezoid(
    y: Tensor, x: Tensor | None = None, dx: Any = None, axis: int = -1, name: str | None = None
) -> Tensor:
    return cumsum(_trapezoids(y, x, dx, axis), axis)
