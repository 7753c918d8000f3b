"""Copies of a tensor in which chosen elements are replaced, or combined with new values."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tensor.core import Tensor, arrays
from tensor.core.arrays import Array
from tensor.ops.arguments import as_axis, as_int, refuse
from tensor.ops.creation import arange, ones_like, zeros
from tensor.ops.define import composite, primitive, signature
from tensor.ops.elementwise import clip
from tensor.ops.indexing import along_axis, assigned, corner, gather, getitem, overwritten, replaced, take_along_axis
from tensor.ops.operands import cast, constant, require_integers, same_dtype
from tensor.ops.reduction import cumsum
from tensor.ops.search import where
from tensor.ops.shape import along, expand_as, flatten, reshape, stack, unbind
from tensor.ops.views import strided_index

__all__ = [
    "index_add", "index_fill", "index_put", "index_sample", "masked_scatter", "multiplex", "put_along_axis", "scatter",
    "scatter_add", "scatter_nd", "scatter_nd_add", "scatter_reduce", "select_scatter", "slice_scatter", "take",
]  # fmt: skip


@primitive
def _put_along_axis(x: Array, indices: Array, values: Any, *, axis: int, add: bool) -> Array:
    result, index = x.copy(), along_axis(x.shape, indices, axis)
    if add:
        np.add.at(result, index, values)
    else:
        result[index] = values
    return result


_put_along_axis.gradient(
    x=lambda grad, indices, axis, add: grad if add else overwritten(grad, along_axis(grad.shape, indices, axis)),
    values=lambda grad, indices, axis, add: (
        grad[along_axis(grad.shape, indices, axis)] if add else assigned(grad, along_axis(grad.shape, indices, axis))
    ),
)


_COMBINERS = {"mul": np.multiply, "amax": np.maximum, "amin": np.minimum}


@primitive
def _combine_along_axis(x: Array, indices: Array, values: Array, *, axis: int, how: str) -> Array:
    result = x.copy()
    _COMBINERS[how].at(result, along_axis(x.shape, indices, axis), values)
    return result


def _shares(x: Array, indices: Array, values: Array, out: Array, axis: int, how: str) -> tuple[Array, Array]:
    """Returns the result's slope by each old element, and by each value. Ties for an extreme share it."""
    index = along_axis(x.shape, indices, axis)

    def counted(old: Array, new: Array) -> Array:
        return _put_along_axis.on_arrays(old.astype(x.dtype), indices, new.astype(x.dtype), axis=axis, add=True)

    if how != "mul":
        old, new = x == out, values == out[index]
        ties = counted(old, new)
        return old / ties, new / ties[index]
    zeros = counted(x == 0, values == 0)
    safe_x, safe_values = np.where(x == 0, 1, x), np.where(values == 0, 1, values)
    product = _combine_along_axis.on_arrays(safe_x, indices, safe_values, axis=axis, how=how)
    return (zeros == (x == 0)) * product / safe_x, (zeros[index] == (values == 0)) * product[index] / safe_values


_combine_along_axis.gradient(
    x=lambda grad, x, indices, values, out, axis, how: grad * _shares(x, indices, values, out, axis, how)[0],
    values=lambda grad, x, indices, values, out, axis, how: (
        grad[along_axis(x.shape, indices, axis)] * _shares(x, indices, values, out, axis, how)[1]
    ),
)


def _neutral(reduce: str, dtype: np.dtype[Any]) -> float:
    """Returns the number that leaves any other as it is."""
    if reduce not in ("amax", "amin"):
        return int(reduce == "mul")
    least, greatest = (-np.inf, np.inf) if dtype.kind == "f" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return least if reduce == "amax" else greatest


def put_along_axis(
    arr: Tensor,
    indices: Tensor,
    values: Any,
    axis: int,
    reduce: str = "assign",
    include_self: bool = True,
    broadcast: bool = True,
) -> Tensor:
    """Without `broadcast`, `indices` may cover only a corner of the other axes, and of `values`."""
    reduce, axis = "mul" if reduce == "multiply" else reduce, as_axis(axis, arr.ndim)
    if reduce not in ("assign", "add", "mean", *_COMBINERS):
        raise ValueError(f"put_along_axis: reduce must be assign, add, mul, mean, amax or amin, not {reduce!r}")
    values = values if isinstance(values, Tensor) else constant(values, arr.dtype)
    same_dtype("put_along_axis", (arr, values))
    require_integers("put_along_axis", arr, indices)
    if not broadcast:
        part = corner("put_along_axis", arr, indices, axis)
        values = getitem(values, corner("put_along_axis", values, indices, None)) if values.size != 1 else values
        return replaced(arr, part, put_along_axis(getitem(arr, part), indices, values, axis, reduce, include_self))
    if reduce == "mean":
        total = put_along_axis(arr, indices, values, axis, "add", include_self)
        count = put_along_axis(ones_like(arr), indices, 1, axis, "add", include_self)
        return total / count if arr._data.dtype.kind in "fc" else total // count
    if reduce != "assign" and not include_self:
        arr = put_along_axis(arr, indices, _neutral(reduce, arr._data.dtype), axis)
    if reduce in _COMBINERS:
        return _combine_along_axis(arr, indices, values, axis=axis, how=reduce)
    return _put_along_axis(arr, indices, values, axis=axis, add=reduce == "add")


@primitive
def _scatter(x: Array, index: Array, updates: Array, *, overwrite: bool) -> Array:
    if updates.shape != (*index.shape, *x.shape[1:]):
        raise ValueError("there must be one row of updates for each index")
    result = x.copy()
    result[index] = updates if overwrite else 0
    if not overwrite:
        np.add.at(result, index, updates)
    return result


_scatter.gradient(
    x=lambda grad, index: overwritten(grad, (index,)),
    updates=lambda grad, index, overwrite: assigned(grad, (index,)) if overwrite else grad[index],
)


def scatter(
    x: Tensor, index: Any, updates: Tensor, overwrite: Any = True, name: str | None = None, out: None = None
) -> Tensor:
    """Replaces whole rows. As `scatter(x, dim, index, src)` it replaces single elements, as PyTorch's does."""
    refuse("scatter", "out", out is not None)
    if arrays.is_int(index):
        return put_along_axis(x, updates, overwrite, index, broadcast=False)
    same_dtype("scatter", (x, updates))
    require_integers("scatter", x, index)
    index = flatten(index) if index.ndim == 2 else index
    return _scatter(x, index, updates, overwrite=bool(overwrite))


def scatter_reduce(
    input: Tensor, dim: int, index: Tensor, src: Any, reduce: str, *, include_self: bool = True
) -> Tensor:
    """As PyTorch's: `reduce` is "sum", "prod", "mean", "amax" or "amin"."""
    return put_along_axis(
        input, index, src, dim, {"sum": "add", "prod": "mul"}.get(reduce, reduce), include_self, False
    )


def scatter_add(input: Tensor, dim: int, index: Tensor, src: Tensor) -> Tensor:
    return scatter_reduce(input, dim, index, src, "sum")


def scatter_nd_add(x: Tensor, index: Tensor, updates: Tensor, name: str | None = None) -> Tensor:
    same_dtype("scatter_nd_add", (x, updates))
    require_integers("scatter_nd_add", x, index)
    return replaced(x, tuple(unbind(index, -1)), updates, add=True)


def scatter_nd(index: Tensor, updates: Tensor, shape: Any, name: str | None = None) -> Tensor:
    return scatter_nd_add(zeros(shape, updates.dtype), index, updates)


def index_add(x: Tensor, index: Any, axis: Any, value: Tensor, alpha: Any = 1, name: str | None = None) -> Tensor:
    """The axis may also come before the index."""
    index, axis = (axis, index) if arrays.is_int(index) else (index, axis)
    same_dtype("index_add", (x, value))
    require_integers("index_add", x, index)
    value = value if type(alpha) is int and alpha == 1 else value * alpha
    return replaced(x, along(as_axis(axis, x.ndim), index), value, add=True)


def index_fill(x: Tensor, index: Any, axis: Any, value: Any, name: str | None = None) -> Tensor:
    """The axis may also come before the index."""
    index, axis = (axis, index) if arrays.is_int(index) else (index, axis)
    require_integers("index_fill", x, index)
    return replaced(x, along(as_axis(axis, x.ndim), index), value)


def index_put(
    x: Tensor, indices: Sequence[Tensor], value: Tensor, accumulate: bool = False, name: str | None = None
) -> Tensor:
    return replaced(x, tuple(indices), value, add=bool(accumulate))


def select_scatter(x: Tensor, values: Tensor, axis: int, index: int, name: str | None = None) -> Tensor:
    return replaced(x, along(as_axis(axis, x.ndim), as_int(index)), values)


def slice_scatter(
    x: Tensor, value: Tensor, axes: Sequence[int], starts: Any, ends: Any, strides: Any, name: str | None = None
) -> Tensor:
    return replaced(x, strided_index(x.ndim, axes, starts, ends, strides), value)


@primitive
def _require_enough(places: Array, value: Array) -> Array:
    arrays.check(places < value.size, ValueError, "the mask chooses more elements than there are values")
    return places


@composite
def masked_scatter(x: Tensor, mask: Tensor, value: Tensor, name: str | None = None) -> Tensor:
    """Returns a copy whose masked elements are the first ones of `value`, in order."""
    same_dtype("masked_scatter", (x, value))
    mask = expand_as(cast(mask, "bool"), x)
    places = _require_enough(cumsum(mask) - 1, value)
    return where(mask, reshape(getitem(flatten(value), clip(places, 0)), x._data.shape), x)


def index_sample(x: Tensor, index: Tensor) -> Tensor:
    if x.ndim != 2:
        raise ValueError(f"{signature('index_sample', (x, index))}: the operands must be matrices")
    return take_along_axis(x, index, 1)


@composite
def take(x: Tensor, index: Tensor, mode: str = "raise", name: str | None = None) -> Tensor:
    """Indexes the flattened tensor. `mode` says what an index out of range does: "raise", "wrap" or "clip"."""
    require_integers("take", x, index)
    if mode not in ("raise", "wrap", "clip"):
        raise ValueError(f"take: mode must be 'raise', 'wrap' or 'clip', not {mode!r}")
    index = index % x.size if mode == "wrap" else clip(index, 0, x.size - 1) if mode == "clip" else index
    return gather(flatten(x), flatten(index)).reshape(index._data.shape)


@composite
def multiplex(inputs: Sequence[Tensor], index: Tensor, name: str | None = None) -> Tensor:
    """Returns a tensor whose row `i` is that row of `inputs[index[i]]`."""
    return getitem(stack(inputs), (flatten(index), arange(index._data.shape[0])))
