"""New arrays that are uninitialised, or filled with one value."""

from typing import Any

import numpy as np

from sot_kernels.arrays.calls import Returns, call
from sot_kernels.arrays.convert import as_dtype, as_shape, asarray, assign, numeric, operand, weak_type
from sot_kernels.arrays.functions.arguments import as_tuple
from sot_kernels.arrays.functions.results import axis_order, is_dense
from sot_kernels.arrays.registry import implements
from sot_kernels.arrays.symbolic import Array, as_sizes, require
from sot_kernels.errors import Unsupported
from sot_kernels.ir import sizes
from sot_kernels.ir.builder import current

_LAZILY_ZEROED = 2**28  # From this many bytes, it matters that NumPy leaves the pages that are never written alone.


def _new(shape: Any, dtype: Any, order: Any, value: Any, like: Array | None = None) -> Array:
    shape, dtype = as_sizes(as_shape(shape)), as_dtype(dtype)
    if sizes.estimate(sizes.product(shape)) > sizes.LARGEST_SIZE >> 10:
        raise Unsupported("the array may be too large to allocate")
    axes = axis_order(order, len(shape), like)
    if value is None:
        return Array(current().buffer("empty", dtype, shape, order=axes))
    value = value if weak_type(value) is int else numeric(value)
    if not getattr(value, "ndim", 0):
        return Array(current().buffer("cast", dtype, shape, [operand(value, dtype, shape)], axes))
    array = Array(current().buffer("empty", dtype, shape, order=axes))
    assign(array, value)
    return array


@implements(np.empty)
def empty(shape: Any, dtype: Any = None, order: Any = "C") -> Array:
    return _new(shape, dtype, order, None)


@implements(np.zeros)
def zeros(shape: Any, dtype: Any = None, order: Any = "C") -> Array:
    shape, dtype = as_shape(shape), as_dtype(dtype)
    if sizes.estimate(sizes.product(as_sizes(shape))) * dtype.itemsize < _LAZILY_ZEROED:
        return _new(shape, dtype, order, 0)
    made: Array = call(np.zeros, [shape, dtype, order], returns=Returns(dtype, shape, axis_order(order, len(shape))))
    return made


@implements(np.ones)
def ones(shape: Any, dtype: Any = None, order: Any = "C") -> Array:
    return _new(shape, dtype, order, 1)


@implements(np.full)
def full(shape: Any, fill_value: Any, dtype: Any = None, order: Any = "C") -> Array:
    return _new(shape, numeric(fill_value).dtype if dtype is None else dtype, order, _given(fill_value))


def _given(fill_value: Any) -> Any:
    require(fill_value is not None)
    return fill_value


def _like(a: Any, value: Any, dtype: Any, order: Any, shape: Any) -> Array:
    a = asarray(a)
    keeps_order = shape is not None and order in ("K", None) and len(as_tuple(shape)) == a.ndim > 1
    if keeps_order and {0, 1} & set(a.memory.shape):
        require(is_dense(a, "C"))  # Otherwise the new order depends on strides that the graph does not know.
        order = "C"
    return _new(a.shape if shape is None else shape, a.dtype if dtype is None else dtype, order, value, a)


@implements(np.empty_like)
def empty_like(prototype: Any, /, dtype: Any = None, order: Any = "K", subok: bool = True, shape: Any = None) -> Array:
    return _like(prototype, None, dtype, order, shape)


@implements(np.zeros_like)
def zeros_like(a: Any, dtype: Any = None, order: Any = "K", subok: bool = True, shape: Any = None) -> Array:
    return _like(a, 0, dtype, order, shape)


@implements(np.ones_like)
def ones_like(a: Any, dtype: Any = None, order: Any = "K", subok: bool = True, shape: Any = None) -> Array:
    return _like(a, 1, dtype, order, shape)


@implements(np.full_like)
def full_like(
    a: Any, fill_value: Any, dtype: Any = None, order: Any = "K", subok: bool = True, shape: Any = None
) -> Array:
    return _like(a, _given(fill_value), dtype, order, shape)


@implements(np.ndarray)
def _ndarray(shape: Any, dtype: Any = float, *, order: Any = None) -> Array:
    return empty(shape, dtype, order)
