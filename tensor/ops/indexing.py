"""Reading elements by their positions, and making copies with some elements replaced."""

import builtins
from collections.abc import Sequence
from typing import Any

import numpy as np

from tensor.core import Tensor, arrays, describe
from tensor.core.arrays import Array, Shape
from tensor.ops.arguments import as_axis, as_int, as_ints, refuse
from tensor.ops.creation import clone, to_tensor
from tensor.ops.define import primitive
from tensor.ops.operands import cast, constant, require_integers
from tensor.ops.shape import along, flatten, on_axis, unbind

__all__ = ["gather", "gather_nd", "index_select", "masked_select", "slice", "take_along_axis"]

Pattern = tuple[Any, ...]  # An index, with TENSOR in the place of each tensor.
TENSOR = "tensor"
_ALL = builtins.slice(None)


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


def located(x: Array, pattern: Pattern, indices: Sequence[Array]) -> tuple[Array, Pattern]:
    """A view, and NumPy's index into it.

    Paddle applies integers first. NumPy counts them among the arrays, and so may move the arrays' axes to the front.
    """
    if not indices:
        return x, pattern
    given = (arrays.as_index(each) if not each.ndim and each.dtype.kind != "b" else each for each in indices)
    index = tuple(next(given) if item is TENSOR else item for item in pattern)
    unnamed = x.ndim - sum(map(_axes_used, index))
    integers: list[Any] = []
    rest: list[Any] = []
    for item in index:
        if arrays.is_int(item):
            integers.append(item)
        elif item is ...:
            integers += [_ALL] * unnamed
            rest += [_ALL] * unnamed
        else:
            integers += [_ALL] * _axes_used(item)
            rest.append(item)
    return x[(*integers, ...)], (*rest, ...)


def _axes_used(item: Any) -> int:
    if item is None or item is ...:
        return 0
    return item.ndim if isinstance(item, arrays.ARRAYS) and item.dtype.kind == "b" else 1


def _may_repeat(index: Pattern) -> bool:
    return any(isinstance(item, arrays.ARRAYS) and item.ndim and item.dtype.kind != "b" for item in index)


@primitive
def _index(x: Array, *indices: Array, pattern: Pattern) -> Array:
    view, index = located(x, pattern, indices)
    return view[index]


def _index_gradient(grad: Array, x_shape: Shape, indices: Sequence[Array], pattern: Pattern) -> Array:
    result = arrays.zeros(x_shape, grad.dtype)
    view, index = located(result, pattern, indices)
    if _may_repeat(index):
        np.add.at(view, index, grad)
    else:
        view[index] = grad
    return result


_index.gradient(x=_index_gradient)


def getitem(x: Tensor, index: Any) -> Tensor:
    pattern, tensors = parse(index)
    return _index(x, *tensors, pattern=pattern)


def slice(input: Tensor, axes: Sequence[int], starts: Any, ends: Any) -> Tensor:
    index = [_ALL] * input.ndim
    for axis, start, end in zip(axes, as_ints(starts), as_ints(ends), strict=True):
        index[as_axis(axis, input.ndim)] = builtins.slice(start, end)
    return getitem(input, tuple(index))


def gather(
    x: Tensor, index: Any, axis: Any = None, name: str | None = None, out: None = None, *, dim: int | None = None
) -> Tensor:
    """Takes whole slices. As `gather(x, dim, index)`, or with `dim=`, it takes single elements, as PyTorch's does."""
    refuse("gather", "out", out is not None)
    if dim is not None or arrays.is_int(index):
        return take_along_axis(x, axis, index, False) if dim is None else take_along_axis(x, index, dim, False)
    require_integers("gather", x, index)
    index = flatten(index) if index.ndim == 2 and index._data.shape[1] == 1 else index
    result = getitem(x, along(as_axis(0 if axis is None else axis, x.ndim), index))
    return result if index.ndim else clone(result)


def index_select(x: Tensor, index: Any, axis: Any = 0, name: str | None = None) -> Tensor:
    """The axis may also come before the index."""
    index, axis = (axis, index) if arrays.is_int(index) else (index, axis)
    require_integers("index_select", x, index)
    return gather(x, index, axis)


def gather_nd(x: Tensor, index: Tensor, name: str | None = None) -> Tensor:
    require_integers("gather_nd", x, index)
    result = getitem(x, tuple(unbind(index, -1)))
    return result if index.ndim > 1 else clone(result)


def masked_select(x: Tensor, mask: Tensor, name: str | None = None) -> Tensor:
    if mask._data.dtype.kind != "b":
        raise TypeError(f"masked_select: the mask must hold bools, not {describe(mask)}")
    return getitem(x, mask.expand_as(x))


def along_axis(shape: Shape, indices: Array, axis: int) -> Pattern:
    """The index that `np.take_along_axis` uses."""
    if indices.ndim != len(shape):
        raise ValueError("the indices must have as many axes as the tensor")
    lines = (on_axis(arrays.arange(size), at, len(shape)) for at, size in enumerate(shape))
    return tuple(indices if at == axis else line for at, line in enumerate(lines))


@primitive
def _take_along_axis(x: Array, indices: Array, *, axis: int) -> Array:
    return x[along_axis(x.shape, indices, axis)]


_take_along_axis.gradient(
    x=lambda grad, x_shape, indices, axis: _index_gradient(grad, x_shape, (), along_axis(x_shape, indices, axis))
)


def take_along_axis(arr: Tensor, indices: Tensor, axis: int, broadcast: bool = True) -> Tensor:
    """Without `broadcast`, the result has the shape of `indices`, which may cover only a corner of the other axes."""
    require_integers("take_along_axis", arr, indices)
    axis = as_axis(axis, arr.ndim)
    if not broadcast:
        arr = getitem(arr, corner("take_along_axis", arr, indices, axis))
    return _take_along_axis(arr, indices, axis=axis)


def corner(name: str, x: Tensor, indices: Tensor, axis: int | None) -> Pattern:
    """Returns the index of the part of `x` that is as large as `indices`, except along the axis."""
    sizes = list(enumerate(indices._data.shape))
    if indices.ndim != x.ndim or any(at != axis and size > x._data.shape[at] for at, size in sizes):
        raise ValueError(f"{name}: without broadcast, a {describe(indices)} cannot index {describe(x)}")
    return tuple([_ALL if at == axis else builtins.slice(size) for at, size in sizes])


def overwritten(grad: Array, pattern: Pattern, indices: Sequence[Array] = ()) -> Array:
    """The gradient of the old contents after an assignment."""
    result = arrays.array(grad)
    view, index = located(result, pattern, indices)
    view[index] = 0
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
def _index_put(x: Array, value: Any, *indices: Array, pattern: Pattern, add: bool) -> Array:
    result = x.copy()
    view, index = located(result, pattern, indices)
    if add and _may_repeat(index):
        np.add.at(view, index, value)
    else:
        view[index] = view[index] + value if add else value
    return result


def value_gradient(grad: Array, value_shape: Shape, indices: Any, pattern: Pattern, add: bool = False) -> Array:
    """The gradient of a value that is assigned or added at an index. The value may have further axes of size 1."""
    view, index = located(grad, pattern, indices)
    picked = view[index] if add else assigned(view, index)
    return picked[(*[None] * (len(value_shape) - picked.ndim), ...)]


_index_put.gradient(
    x=lambda grad, indices, pattern, add: grad if add else overwritten(grad, pattern, indices), value=value_gradient
)


def replaced(x: Tensor, index: Any, value: Any, add: bool = False) -> Tensor:
    """Returns a copy of `x` after `x[index] = value`. With `add`, every value is added, even where positions repeat."""
    pattern, tensors = parse(index)
    return _index_put(x, as_value(value, x), *tensors, pattern=pattern, add=add)


def as_value(value: Any, x: Tensor) -> Any:
    """Returns what is to be written to `x` as a number, or else as a tensor of its dtype."""
    if arrays.number_kind(value):
        return value
    return cast(value if isinstance(value, Tensor) else to_tensor(value, x.dtype), x.dtype)
