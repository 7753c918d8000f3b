"""Ops that choose, find or order elements."""

from typing import Any

import numpy as np

from tensor.core import Tensor, describe
from tensor.core.arrays import Array
from tensor.ops.arguments import as_axis, as_int, refuse
from tensor.ops.define import composite, primitive
from tensor.ops.indexing import getitem, take_along_axis
from tensor.ops.operands import cast, constant, promote
from tensor.ops.shape import along, flatten, unbind


@primitive
def _where(condition: Array, x: Any, y: Any) -> Array:
    return np.where(condition, x, y)


_where.gradient(
    x=lambda grad, condition: np.where(condition, grad, 0),
    y=lambda grad, condition: np.where(condition, 0, grad),
)


def where(condition: Tensor, x: Any = None, y: Any = None, name: str | None = None) -> Any:
    if x is None and y is None:
        return nonzero(condition, as_tuple=True)
    if not isinstance(condition, Tensor) or condition._data.dtype.kind != "b":
        raise TypeError(f"where: the condition must be a tensor of bools, not a {describe(condition)}")
    return _where(condition, *promote("where", x if isinstance(x, Tensor) or isinstance(y, Tensor) else constant(x), y))


def masked_fill(x: Tensor, mask: Tensor, value: Any, name: str | None = None) -> Tensor:
    value = cast(value, x.dtype) if isinstance(value, Tensor) else constant(value, x.dtype)
    return _where(cast(mask, np.bool_), value, x)


@primitive
def _nonzero(x: Array) -> Array:
    return np.argwhere(x)


def nonzero(x: Tensor, as_tuple: bool = False) -> Any:
    return tuple(unbind(_nonzero(x), 1)) if as_tuple else _nonzero(x)


@primitive
def _argmax(x: Array, *, axis: int | None, keepdim: bool) -> Array:
    return x.argmax(axis=axis, keepdims=keepdim)


@primitive
def _argmin(x: Array, *, axis: int | None, keepdim: bool) -> Array:
    return x.argmin(axis=axis, keepdims=keepdim)


def _axis_or_all(axis: Any, x: Tensor) -> int | None:
    return None if axis is None or not x.ndim else as_axis(axis, x.ndim)


def argmax(x: Tensor, axis: Any = None, keepdim: bool = False, dtype: Any = "int64", name: str | None = None) -> Tensor:
    return cast(_argmax(x, axis=_axis_or_all(axis, x), keepdim=bool(keepdim)), dtype)


def argmin(x: Tensor, axis: Any = None, keepdim: bool = False, dtype: Any = "int64", name: str | None = None) -> Tensor:
    return cast(_argmin(x, axis=_axis_or_all(axis, x), keepdim=bool(keepdim)), dtype)


@primitive
def _argsort(x: Array, *, axis: int, descending: bool) -> Array:
    if not descending:
        return np.argsort(x, axis, kind="stable")
    return x.shape[axis] - 1 - np.flip(np.argsort(np.flip(x, axis), axis, kind="stable"), axis)


def argsort(
    x: Tensor, axis: int = -1, descending: bool = False, stable: bool = False, name: str | None = None
) -> Tensor:
    """Always stable."""
    return _argsort(x, axis=as_axis(axis, x.ndim), descending=bool(descending))


@composite
def sort(x: Tensor, axis: int = -1, descending: bool = False, stable: bool = False, name: str | None = None) -> Tensor:
    return take_along_axis(x, argsort(x, axis, descending), axis)


@composite
def topk(
    x: Tensor, k: Any, axis: Any = None, largest: bool = True, sorted: bool = True, name: str | None = None
) -> tuple[Tensor, Tensor]:
    """Always sorted."""
    axis, k = as_axis(-1 if axis is None else axis, x.ndim), as_int(k)
    if k < 0 or k > x._data.shape[axis]:
        raise ValueError(f"topk({describe(x)}): axis {axis} does not have {k} elements")
    indices = getitem(argsort(x, axis, largest), along(axis, slice(k)))
    return take_along_axis(x, indices, axis), indices


@primitive
def _unique(x: Array, *, extras: Any) -> list[Array]:
    return list(np.unique(x, *extras)) if any(extras) else [np.unique(x)]


def unique(
    x: Tensor,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: None = None,
    dtype: Any = "int64",
    sorted: bool = True,
    name: str | None = None,
) -> Any:
    """Always sorted. `dtype` is that of the indices and the counts."""
    refuse("unique", "axis", axis is not None)
    values, *extras = _unique(flatten(x), extras=(bool(return_index), bool(return_inverse), bool(return_counts)))
    return (values, *[cast(each, dtype) for each in extras]) if extras else values
