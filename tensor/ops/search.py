"""Ops that choose, find or order elements."""

from typing import Any

import numpy as np

from tensor.core import Tensor, arrays, describe
from tensor.core.arrays import Array
from tensor.ops.arguments import as_axis, as_int, require_axis
from tensor.ops.define import composite, primitive, signature
from tensor.ops.indexing import getitem, take_along_axis
from tensor.ops.operands import cast, constant, promote, same_dtype
from tensor.ops.shape import along, flatten, unbind

__all__ = [
    "argmax", "argmin", "argsort", "argwhere", "bucketize", "isin", "masked_fill", "msort", "nonzero", "searchsorted",
    "sort", "topk", "unique", "unique_consecutive", "where",
]  # fmt: skip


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
    require_axis("sort", x)
    return take_along_axis(x, argsort(x, axis, descending), axis)


@composite
def topk(
    x: Tensor, k: Any, axis: Any = None, largest: bool = True, sorted: bool = True, name: str | None = None
) -> tuple[Tensor, Tensor]:
    """Always sorted."""
    require_axis("topk", x)
    axis, k = as_axis(-1 if axis is None else axis, x.ndim), as_int(k)
    if k < 0 or k > x._data.shape[axis]:
        raise ValueError(f"topk({describe(x)}): axis {axis} does not have {k} elements")
    indices = getitem(argsort(x, axis, largest), along(axis, slice(k)))
    return take_along_axis(x, indices, axis), indices


@primitive
def _unique(x: Array, *, extras: Any, axis: int | None) -> list[Array]:
    found = np.unique(x, extras[0], extras[1], extras[2], axis)
    return list(found) if any(extras) else [found]


def unique(
    x: Tensor,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    dtype: Any = "int64",
    sorted: bool = True,
    name: str | None = None,
) -> Any:
    """Always sorted. `dtype` is that of the indices and the counts."""
    wanted, axis = (bool(return_index), bool(return_inverse), bool(return_counts)), _axis_or_all(axis, x)
    values, *extras = _unique(flatten(x) if axis is None else x, extras=wanted, axis=axis)
    return (values, *[cast(each, dtype) for each in extras]) if extras else values


@primitive
def _runs(x: Array, *, axis: int) -> list[Array]:
    """Returns where each run of equal slices starts, the run that each slice is in, and each run's length."""
    slices, count = np.moveaxis(x, axis, 0), x.shape[axis]
    is_start = arrays.ones(count, np.bool_)
    is_start[1:] = (slices[1:] != slices[:-1]).any(axis=tuple(range(1, x.ndim)))
    starts = np.flatnonzero(is_start)
    return [starts, np.cumsum(is_start) - 1, np.concatenate([starts, arrays.full(1, count, np.int64)])[1:] - starts]


def unique_consecutive(
    x: Tensor,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    dtype: Any = "int64",
    name: str | None = None,
) -> Any:
    x, axis = (flatten(x), 0) if axis is None else (x, as_axis(axis, x.ndim))
    starts, *extras = _runs(x, axis=axis)
    extras = [cast(each, dtype) for each, is_wanted in zip(extras, (return_inverse, return_counts)) if is_wanted]
    values = getitem(x, along(axis, starts))
    return (values, *extras) if extras else values


def argwhere(input: Tensor) -> Tensor:
    return _nonzero(input)


def msort(input: Tensor) -> Tensor:
    return sort(input, 0)


@primitive
def _searchsorted(rows: Array, values: Array, *, right: bool) -> Array:
    if rows.ndim == 1:
        return np.searchsorted(rows, values, "right" if right else "left")
    if rows.shape[:-1] != values.shape[:-1]:
        raise ValueError("there must be one row of values for each sorted row")
    rows, values = rows[..., None, :], values[..., None]
    return rows.shape[-1] - (rows > values if right else rows >= values).sum(axis=-1)


def searchsorted(
    sorted_sequence: Tensor,
    values: Tensor,
    out_int32: bool = False,
    right: bool = False,
    name: str | None = None,
    *,
    side: str | None = None,
) -> Tensor:
    if side not in (None, "left", "right") or not sorted_sequence.ndim:
        label = signature("searchsorted", (sorted_sequence, values))
        raise ValueError(f"{label}: the sequence needs an axis, and side must be 'left' or 'right'")
    found = _searchsorted(sorted_sequence, values, right=bool(right) if side is None else side == "right")
    return cast(found, "int32" if out_int32 else "int64")


def bucketize(
    x: Tensor, sorted_sequence: Tensor, out_int32: bool = False, right: bool = False, name: str | None = None
) -> Tensor:
    if sorted_sequence.ndim != 1:
        raise ValueError(f"bucketize: the boundaries must be a vector, not a {describe(sorted_sequence)}")
    return searchsorted(sorted_sequence, x, out_int32, right)


@primitive
def _isin(x: Array, candidates: Array, *, unique: bool, invert: bool) -> Array:
    return np.isin(x, candidates, unique, invert)


def isin(
    x: Tensor, test_x: Tensor, assume_unique: bool = False, invert: bool = False, name: str | None = None
) -> Tensor:
    same_dtype("isin", (x, test_x))
    return _isin(x, test_x, unique=bool(assume_unique), invert=bool(invert))
