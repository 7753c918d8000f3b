"""Reading elements by their positions, and making copies with some elements replaced."""

import builtins
from collections.abc import Sequence
from typing import Any

import numpy as np

from tensor.core import Tensor, arrays, describe
from tensor.core.arrays import Array, Shape
from tensor.ops.arguments import as_axis, as_int, as_ints
from tensor.ops.creation import to_tensor
from tensor.ops.define import primitive
from tensor.ops.operands import constant, require_integers, same_dtype
from tensor.ops.shape import along, flatten, unbind

Pattern = tuple[Any, ...]  # An index, with TENSOR in the place of each tensor.
TENSOR = "tensor"


def parse(index: Any) -> tuple[Pattern, list[Tensor]]:
    """The pattern ends in an ellipsis if it has none, so that a single element is a view too."""
    pattern, tensors = [], []
    for item in index if type(index) is tuple else (index,):
        if type(item) is builtins.slice:
            item = builtins.slice(*(end if end is None else as_int(end) for end in (item.start, item.stop, item.step)))
        elif isinstance(item, (Tensor, list, tuple, range, bool, *arrays.ARRAYS)):
            if not isinstance(item, Tensor):
                item = list(item) if isinstance(item, range) else item
                item = constant(item, np.int64) if isinstance(item, list | tuple) and not item else to_tensor(item)
            if item._data.dtype.kind == "f":
                raise IndexError(f"an index must hold integers or bools, not {describe(item)}")
            tensors.append(item)
            item = TENSOR
        elif item is not None and item is not ...:
            item = as_int(item)
        pattern.append(item)
    if not any(item is ... for item in pattern):
        pattern.append(...)
    return tuple(pattern), tensors


def filled(pattern: Pattern, indices: Sequence[Array]) -> Pattern:
    rest = iter(indices)
    return tuple(next(rest) if item is TENSOR else item for item in pattern) if indices else pattern


def _may_repeat(index: Pattern) -> bool:
    return any(isinstance(item, arrays.ARRAYS) and item.ndim and item.dtype.kind != "b" for item in index)


def scatter_add(shape: Shape, index: Pattern, values: Array) -> Array:
    """Zeros, with the values added at an index that may repeat positions."""
    result = arrays.zeros(shape, values.dtype)
    if _may_repeat(index):
        np.add.at(result, index, values)
    else:
        result[index] = values
    return result


@primitive
def _index(x: Array, *indices: Array, pattern: Pattern) -> Array:
    return x[filled(pattern, indices)]


_index.gradient(x=lambda grad, x_shape, indices, pattern: scatter_add(x_shape, filled(pattern, indices), grad))


def getitem(x: Tensor, index: Any) -> Tensor:
    pattern, tensors = parse(index)
    return _index(x, *tensors, pattern=pattern)


def slice(input: Tensor, axes: Sequence[int], starts: Any, ends: Any) -> Tensor:
    index = [builtins.slice(None)] * input.ndim
    for axis, start, end in zip(axes, as_ints(starts), as_ints(ends), strict=True):
        index[as_axis(axis, input.ndim)] = builtins.slice(start, end)
    return getitem(input, tuple(index))


def gather(x: Tensor, index: Tensor, axis: Any = None, name: str | None = None) -> Tensor:
    require_integers("gather", x, index)
    index = flatten(index) if index.ndim == 2 and index._data.shape[1] == 1 else index
    return getitem(x, along(as_axis(0 if axis is None else axis, x.ndim), index))


def index_select(x: Tensor, index: Tensor, axis: int = 0, name: str | None = None) -> Tensor:
    return gather(x, index, axis)


def gather_nd(x: Tensor, index: Tensor, name: str | None = None) -> Tensor:
    require_integers("gather_nd", x, index)
    return getitem(x, tuple(unbind(index, -1)))


def masked_select(x: Tensor, mask: Tensor, name: str | None = None) -> Tensor:
    if mask._data.dtype.kind != "b":
        raise TypeError(f"masked_select: the mask must hold bools, not {describe(mask)}")
    return getitem(x, mask.expand_as(x))


def along_axis(shape: Shape, indices: Array, axis: int) -> Pattern:
    """The index that `np.take_along_axis` uses."""
    if indices.ndim != len(shape):
        raise ValueError("the indices must have as many axes as the tensor")
    lines = (arrays.arange(size)[(..., *[None] * (len(shape) - 1 - at))] for at, size in enumerate(shape))
    return tuple(indices if at == axis else line for at, line in enumerate(lines))


@primitive
def _take_along_axis(x: Array, indices: Array, *, axis: int) -> Array:
    return x[along_axis(x.shape, indices, axis)]


_take_along_axis.gradient(
    x=lambda grad, x_shape, indices, axis: scatter_add(x_shape, along_axis(x_shape, indices, axis), grad)
)


def take_along_axis(arr: Tensor, indices: Tensor, axis: int) -> Tensor:
    require_integers("take_along_axis", arr, indices)
    return _take_along_axis(arr, indices, axis=as_axis(axis, arr.ndim))


def overwritten(grad: Array, index: Pattern) -> Array:
    """The gradient of the old contents after an assignment."""
    result = arrays.array(grad)
    result[index] = 0
    return result


def assigned(grad: Array, index: Pattern) -> Array:
    """The gradient of the assigned values. Where positions repeat, only the last value stays."""
    picked = grad[index]
    if not _may_repeat(index):
        return picked
    turns, last = arrays.arange(picked.size).reshape(picked.shape), arrays.zeros(grad.shape, np.int64)
    last[index] = turns
    return np.where(last[index] == turns, picked, 0)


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


def put_along_axis(arr: Tensor, indices: Tensor, values: Any, axis: int, reduce: str = "assign") -> Tensor:
    if reduce not in ("assign", "add"):
        raise NotImplementedError(f"put_along_axis: reduce={reduce!r} is not supported")
    values = values if isinstance(values, Tensor) else constant(values, arr.dtype)
    same_dtype("put_along_axis", (arr, values))
    require_integers("put_along_axis", arr, indices)
    return _put_along_axis(arr, indices, values, axis=as_axis(axis, arr.ndim), add=reduce == "add")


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


def scatter(x: Tensor, index: Tensor, updates: Tensor, overwrite: bool = True, name: str | None = None) -> Tensor:
    same_dtype("scatter", (x, updates))
    require_integers("scatter", x, index)
    index = flatten(index) if index.ndim == 2 else index
    return _scatter(x, index, updates, overwrite=bool(overwrite))
