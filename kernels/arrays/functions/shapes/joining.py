"""Joins arrays end to end."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from sot_kernels.arrays.broadcasting import require_shape
from sot_kernels.arrays.convert import as_axis, as_dtype, as_index, asarray, assign, result_type, weak_type, writeable
from sot_kernels.arrays.functions.arguments import items
from sot_kernels.arrays.functions.creation.conversions import array
from sot_kernels.arrays.functions.creation.ranges import arange, linspace
from sot_kernels.arrays.functions.results import axis_order, into
from sot_kernels.arrays.functions.shapes.axes import along, at_least, expand_dims, moveaxis, replaced, transpose
from sot_kernels.arrays.functions.shapes.reshaping import reshape, with_axis
from sot_kernels.arrays.hazards import require_apart
from sot_kernels.arrays.registry import implements
from sot_kernels.arrays.symbolic import Array, as_size, require
from sot_kernels.ir import sizes
from sot_kernels.ir.builder import current
from sot_kernels.ir.sizes import Size
from sot_kernels.ir.views import DType, View


def joined(parts: Sequence[Array], axis: int, dtype: DType, order: Sequence[int] | None = None) -> Array:
    """Each part is stored in its place, so whatever computes a part writes it there directly."""
    first = parts[0]
    for part in parts[1:]:
        require(part.ndim == first.ndim)
        require_shape(replaced(part.shape, axis, 0), replaced(first.shape, axis, 0))
    shape, lengths = first.memory.shape, [part.memory.shape[axis] for part in parts]
    result = Array(current().buffer("empty", dtype, replaced(shape, axis, sum(lengths)), order=order))
    start: list[Size] = [0] * first.ndim
    for part, length in zip(parts, lengths):
        assign(Array(result.memory._replace(shape=replaced(shape, axis, length), start=tuple(start))), part)
        start[axis] += length
    return result


def _joined_order(parts: Sequence[Array], axis: int) -> list[int]:
    """An empty part has a say too, though its strides may be unknown. Then they must make no difference."""
    views = [part.memory for part in parts]
    shape = replaced(views[0].shape, axis, sum(view.shape[axis] for view in views))
    orders = [_voted_order(views, guess) for guess in (-1, 1)]
    as_c, as_fortran = ([each for each in order if shape[each] != 1] for order in orders)
    require(0 in shape or as_c == as_fortran)
    return orders[0]


def _strides(view: View, guess: int) -> list[int]:
    """Unknown ones rise from axis to axis by `guess`. Those of a new empty array are zero."""
    base = view.base
    if 0 in base.shape and not base.is_foreign:
        return [0] * len(view.shape)
    if 0 in view.shape and (0 in base.shape or 1 in base.shape or view.flat):
        return [guess * axis for axis in range(len(view.shape))]
    return [abs(sizes.estimate(each)) for each in view.strides]


def _voted_order(views: Sequence[View], guess: int = -1) -> list[int]:
    """The axes by falling stride, where C order wins every tie and disagreement."""
    voters = [(view.shape, _strides(view, guess)) for view in views]
    order: list[int] = []
    for axis in range(len(views[0].shape)):
        place = axis
        for position, other in reversed(list(enumerate(order))):
            votes = [strides[axis] > strides[other] for shape, strides in voters if shape[axis] != 1 != shape[other]]
            if not all(votes):
                break
            place = position if votes else place
        order.insert(place, axis)
    return order


@implements(np.concatenate)
def concatenate(
    arrays: Any, /, axis: Any = 0, out: Any = None, *, dtype: Any = None, casting: Any = "same_kind"
) -> Any:
    given = items(arrays)
    require(bool(given) and not any(map(weak_type, given)) and (out is None or dtype is None))
    parts = [reshape(part, -1) if axis is None else asarray(part) for part in given]
    require(all(part.ndim == parts[0].ndim for part in parts))
    dtype = as_dtype(np.result_type(*{part.dtype for part in parts}) if dtype is None else dtype)
    require(all(np.can_cast(part.dtype, dtype, casting) for part in parts))
    if out is not None:
        require_apart(writeable(out), *parts)
    axis = 0 if axis is None else as_axis(axis, parts[0].ndim)
    return into(out, joined(parts, axis, dtype, _joined_order(parts, axis)))


@implements(np.stack)
def stack(arrays: Any, axis: Any = 0, out: Any = None, *, dtype: Any = None, casting: Any = "same_kind") -> Any:
    parts = [expand_dims(part, (axis,)) for part in items(arrays)]
    return concatenate(parts, axis, out, dtype=dtype, casting=casting)


@implements(np.hstack)
def _hstack(tup: Any, *, dtype: Any = None, casting: Any = "same_kind") -> Any:
    parts = [at_least(1, part) for part in items(tup)]
    return concatenate(parts, int(parts[0].ndim > 1), dtype=dtype, casting=casting)


@implements(np.vstack)
def _vstack(tup: Any, *, dtype: Any = None, casting: Any = "same_kind") -> Any:
    return concatenate([at_least(2, part) for part in items(tup)], dtype=dtype, casting=casting)


@implements(np.dstack)
def _dstack(tup: Any) -> Any:
    return concatenate([at_least(3, part) for part in items(tup)], 2)


def _as_columns(value: Any) -> Array:
    part = asarray(value)
    return part if part.ndim > 1 else transpose(at_least(2, part))


@implements(np.column_stack)
def _column_stack(tup: Any) -> Any:
    return concatenate([_as_columns(part) for part in items(tup)], 1)


@implements(np.append)
def _append(arr: Any, values: Any, axis: Any = None) -> Any:
    return concatenate([asarray(arr), asarray(values)], axis)


@implements(np.insert)
def _insert(arr: Any, obj: Any, values: Any, axis: Any = None) -> Array:
    """At one index."""
    arr, axis = with_axis(arr, axis)
    require(not isinstance(obj, bool))
    index = as_index(obj)
    require(index <= arr.shape[axis])
    require(index >= -arr.shape[axis])
    values = moveaxis(array(values, arr.dtype, copy=None, ndmin=arr.ndim), 0, axis)
    values = np.broadcast_to(values, replaced(arr.shape, axis, values.shape[axis]))
    parts = [arr[along(axis, slice(index))], values, arr[along(axis, slice(index, None))]]
    return joined(parts, axis, arr.dtype, axis_order("A", arr.ndim, arr))


@implements(np.block)
def _block(arrays: Any) -> Array:
    """Of a list of vectors, or a list of lists of matrices, that are in C order."""
    require(type(arrays) is list and bool(arrays))
    nested = type(arrays[0]) is list
    rows = arrays if nested else [arrays]
    require(all(type(row) is list and row and not any(isinstance(x, list | tuple) for x in row) for row in rows))
    rows = [[asarray(part) for part in row] for row in rows]
    rank = max(1 + nested, *(part.ndim for row in rows for part in row))
    rows = [[array(part, copy=None, ndmin=rank) for part in row] for row in rows]
    require(rank <= 2 and all(_voted_order([part.memory]) == list(range(rank)) for row in rows for part in row))
    dtype = result_type(*(part for row in rows for part in row))
    # NumPy picks between two algorithms by size, and they disagree on the order where every block is a row or column.
    require(rank < 2 or any(1 not in map(as_size, part.shape) for row in rows for part in row))
    strips = [joined(row, rank - 1, dtype) for row in rows]
    return joined(strips, 0, dtype) if nested else strips[0]


def _expanded(item: Any) -> Any:
    """An item of the index of `np.r_` or `np.c_`."""
    if not isinstance(item, slice):
        return item if weak_type(item) else asarray(item)
    require(item.stop is not None)
    start = 0 if item.start is None else item.start
    if type(item.step) is complex:
        return linspace(start, item.stop, int(abs(item.step)))
    return arange(start, item.stop, step=item.step)


def _concatenated(key: Any, shaped: Callable[[Array], Array], axis: int) -> Any:
    parts = [_expanded(item) for item in (key if isinstance(key, tuple) else (key,))]
    dtype = result_type(*parts)
    return concatenate([shaped(asarray(part, dtype)) for part in parts], axis)


@implements(np.r_)
def _rows(key: Any) -> Any:
    return _concatenated(key, lambda part: at_least(1, part), 0)


@implements(np.c_)
def _columns(key: Any) -> Any:
    return _concatenated(key, _as_columns, -1)
