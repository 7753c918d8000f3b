"""The op that stands for each NumPy function which a gradient rule may call. See `stand_ins.py`."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tensor.core import Tensor, arrays, trees, wrap
from tensor.core.arrays import Array
from tensor.ops import complex_numbers, contractions, creation, elementwise, indexing, reduction, search, shape, solving
from tensor.ops.arguments import as_axes, as_axis
from tensor.ops.operands import cast
from tensor.ops.products import matmul


class NotRecordable(NotImplementedError):
    """A gradient rule does something that the tape cannot record."""


# Their results do not change with a small change of an operand.
FLAT = {
    np.equal, np.not_equal, np.less, np.less_equal, np.greater, np.greater_equal, np.isnan, np.isinf, np.isfinite,
    np.logical_and, np.logical_or, np.logical_not, np.logical_xor, np.sign, np.signbit, np.floor, np.ceil, np.trunc,
    np.rint, np.floor_divide, np.all, np.any, np.argmax, np.argmin, np.argsort, np.zeros_like, np.ones_like,
    np.empty_like, np.shape, np.ndim, np.size, np.result_type, arrays.check, arrays.as_index,
}  # fmt: skip
# Their results are views that cannot be written back.
READ_ONLY = {np.broadcast_to, np.diagonal, np.imag, np.real, sliding_window_view}
# They only move the elements of their first operand, and fill in zeros.
_MOVING = {np.diag, np.diagonal, np.repeat, np.take, np.take_along_axis, np.tile, sliding_window_view}


def _index(index: Any) -> indexing.Pattern:
    """Returns NumPy's index as a pattern that holds its arrays itself, so that it keeps NumPy's meaning."""
    items = [arrays.asarray(item) if type(item) is list else item for item in trees.as_tuple(index)]
    return tuple(items) if any(item is ... for item in items) else (*items, ...)


def _picked(x: Tensor, index: Any) -> Tensor:
    return indexing._index(x, pattern=_index(trees.mapped(_array, index)))


def written(x: Tensor, index: Any, value: Any, add: bool = False) -> Tensor:
    """Returns a copy after NumPy's `x[index] = value` or `np.add.at(x, index, value)`."""
    return indexing._index_put(x, indexing.as_value(value, x), pattern=_index(index), add=add)


def _array(value: Any) -> Any:
    return value._data if isinstance(value, Tensor) else value


def _slicing(x: Array, index: Any) -> Any:
    if any(isinstance(item, (list, *arrays.ARRAYS)) for item in trees.as_tuple(index)):
        return None
    return lambda base: _picked(base, index), lambda base, new: written(base, index, new)


def _flipping(x: Array, axis: Any = None) -> Any:
    return _slicing(x, tuple(slice(None, None, -1 if at in as_axes(axis, x.ndim) else 1) for at in range(x.ndim)))


def _reshaping(function: Callable[..., Array]) -> Callable[..., Any]:
    def link(x: Array, *args: Any, **kwargs: Any) -> Any:
        sizes = function(x, *args, **kwargs).shape
        return lambda base: shape.reshape(base, sizes), lambda base, new: shape.reshape(new, x.shape)

    return link


def _transposing(function: Callable[..., Array]) -> Callable[..., Any]:
    def link(x: Array, *args: Any, **kwargs: Any) -> Any:
        perm = function(np.broadcast_to(0, range(x.ndim)), *args, **kwargs).shape  # Each axis's size is its number.
        back = [perm.index(axis) for axis in range(x.ndim)]
        return lambda base: shape.transpose(base, perm), lambda base, new: shape.transpose(new, back)

    return link


# Each takes the arguments as arrays. It gives the functions that read the view and write it back, or None for a copy.
VIEWS: dict[Any, Callable[..., Any]] = {
    operator.getitem: _slicing,
    np.flip: _flipping,
    **{each: _reshaping(each) for each in (np.reshape, np.ravel, np.squeeze, np.expand_dims)},
    **{each: _transposing(each) for each in (np.transpose, np.matrix_transpose, np.moveaxis, np.swapaxes)},
}


def _places(x: Tensor) -> Array:
    """Numbers the elements from 1."""
    return arrays.arange(1, x.size + 1).reshape(x._data.shape)


def _gathered(x: Tensor, places: Array, filler: Any = 0) -> Tensor:
    """Returns the elements with these numbers, and the filler for 0."""
    return _picked(shape.concat([creation.full([1], filler, x.dtype), shape.flatten(x)]), places)


def _pad(x: Tensor, widths: Any, mode: str = "constant", constant_values: Any = 0) -> Tensor:
    if mode not in ("constant", "edge", "reflect", "symmetric", "wrap"):
        raise NotRecordable(f"it pads with the mode {mode!r}")
    return _gathered(x, np.pad(_places(x), widths, mode), constant_values)  # type: ignore[call-overload]


def _alike(*operands: Any) -> list[Any]:
    """Casts the tensors to the dtype that NumPy would compute in."""
    dtype = np.result_type(*[each._data.dtype for each in operands if isinstance(each, Tensor)])
    return [cast(each, dtype) if isinstance(each, Tensor) else each for each in operands]


def _reducing(op: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def reduce(x: Tensor, axis: Any = None, dtype: Any = None, keepdims: bool = False) -> Tensor:
        x = x if dtype is None else cast(x, dtype)
        return x if axis == () else op(x, axis, keepdim=keepdims)

    return reduce


def _converted(x: Tensor, dtype: Any = None, **layout: Any) -> Tensor:
    """Stands for `np.array` and its like. A stand-in's tensor is never written to, so it serves as its own copy."""
    result = x if dtype is None else cast(x, dtype)
    return result if result._data.dtype.kind in "fc" else creation.detach(result)


_FUNCTIONS: dict[Any, Callable[..., Any]] = {
    operator.getitem: _picked,
    arrays.array: _converted,
    arrays.asarray: _converted,
    arrays.erf: elementwise.erf,
    arrays.laid_like: lambda x, like: x,
    arrays.new_laid_like: lambda make, sizes, like: wrap(make(sizes, like._data.dtype)),
    np.ascontiguousarray: _converted,
    np.astype: _converted,
    np.broadcast_to: lambda x, sizes: shape.expand(x, sizes),
    np.clip: elementwise.clip,
    np.concatenate: lambda xs, axis=0: shape.concat(_alike(*xs), axis),
    np.copy: lambda x, order="C": x,
    np.cumsum: lambda x, axis=None, dtype=None: reduction.cumsum(x, axis, dtype),
    np.einsum: lambda equation, *xs, optimize=False: contractions.einsum(equation, *_alike(*xs)),
    np.imag: complex_numbers.imag,
    np.linalg.inv: solving.inv,
    np.matmul: lambda x, y: matmul(*_alike(x, y)),
    np.max: _reducing(reduction.max),
    np.mean: _reducing(reduction.mean),
    np.min: _reducing(reduction.min),
    np.pad: _pad,
    np.power: lambda x, y: elementwise.pow(*_alike(x, y)),
    np.prod: _reducing(reduction.prod),
    np.real: complex_numbers.real,
    np.roll: shape.roll,
    np.stack: lambda xs, axis=0: shape.stack(_alike(*xs), as_axis(axis, xs[0].ndim + 1)),
    np.sum: _reducing(reduction.sum),
    np.tril: lambda x, k=0: creation.tril(x, k),
    np.triu: lambda x, k=0: creation.triu(x, k),
    np.where: lambda condition, x, y: search.where(cast(condition, "bool"), *_alike(x, y)),
}


def recorded(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Returns what the function gives for the tensors' arrays, as a tensor that the tape knows."""
    if function in _FUNCTIONS:
        return _FUNCTIONS[function](*args, **kwargs)
    if function in elementwise.BY_FORWARD and not kwargs:
        return elementwise.BY_FORWARD[function](*_alike(*args))
    if function in _MOVING:
        rest, options = trees.mapped(_array, (args[1:], kwargs))
        return _gathered(args[0], function(_places(args[0]), *rest, **options))
    raise NotRecordable(f"it calls {getattr(function, '__name__', function)}")
