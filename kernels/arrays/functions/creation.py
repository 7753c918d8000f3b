"""New arrays, and conversions of existing ones."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from kernels.arrays import convert
from kernels.arrays.calls import Returns, call
from kernels.arrays.convert import as_dtype, as_shape, asarray, assign, numeric, operand
from kernels.arrays.registry import implements
from kernels.arrays.symbolic import Array, Int, as_int, as_size, as_sizes, require
from kernels.ir import sizes
from kernels.ir.builder import Unsupported, current
from kernels.ir.graph import INT
from kernels.ir.layout import kept_order
from kernels.ir.views import dense_strides

_LAZILY_ZEROED = 2**28  # From this many bytes, it matters that NumPy leaves the pages that are never written alone.


def axis_order(order: Any, rank: int, like: Array | None = None) -> Sequence[int]:
    """The axes, outermost first, that an `order` argument asks for."""
    if like is not None and order in ("K", None) and like.ndim == rank:
        return kept_order(like.memory)
    if like is not None and order == "A":
        order = "F" if not is_dense(like, "C") and is_dense(like, "F") else "C"
    require(order in ("C", "F", None) or (order == "K" and like is not None))
    return range(rank)[::-1] if order == "F" else range(rank)


def is_dense(array: Array, order: str) -> bool:
    """Whether it is contiguous in C's or Fortran's order."""
    view = array.memory
    wanted = dense_strides(view.shape, view.dtype.itemsize, axis_order(order, array.ndim))
    # The last test is for a size that only the running code knows, since the stride does not matter if that is 1.
    return 0 in view.shape or all(
        size == 1 or as_int(have) == as_int(want) or as_int(size) == 1
        for size, have, want in zip(view.shape, view.strides, wanted)
    )


def _new(shape: Any, dtype: Any, order: Any, value: Any, like: Array | None = None) -> Array:
    shape, dtype = as_sizes(as_shape(shape)), as_dtype(dtype)
    if sizes.estimate(sizes.product(shape)) > sizes.LARGEST_SIZE >> 10:
        raise Unsupported("the array may be too large to allocate")
    axes = axis_order(order, len(shape), like)
    if value is None:
        return Array(current().buffer("empty", dtype, shape, order=axes))
    value = value if convert.weak_type(value) is int else numeric(value)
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


def iota(count: Int) -> Array:
    """`arange(count)` for a count that is known not to be negative."""
    return Array(current().buffer("iota", INT, (as_size(count),)))


@implements(np.array)
def array(
    object: Any, dtype: Any = None, *, copy: Any = True, order: Any = "K", subok: bool = False, ndmin: int = 0
) -> Array:
    require(copy is None or type(copy) is bool)
    result = asarray(object, dtype)
    if order not in ("K", "A", None) and not is_dense(result, order):
        result = convert.copy(result, order=axis_order(order, result.ndim))
    elif copy and result is object:
        result = convert.copy(result, order=axis_order(order, result.ndim, result))
    require(copy is not False or result is object)
    return result[(None,) * (ndmin - result.ndim)] if ndmin > result.ndim else result


@implements(np.asarray, np.asanyarray)
def _asarray(a: Any, dtype: Any = None, order: Any = None, *, copy: Any = None) -> Array:
    return array(a, dtype, copy=copy, order=order)


@implements(np.copy)
def _copy(a: Any, order: Any = "K", subok: bool = False) -> Array:
    return array(a, order=order)


@implements(method="copy")
def _copy_method(a: Array, order: Any = "C") -> Array:
    return convert.copy(a, order=axis_order(order, a.ndim, a))


@implements(method="astype")
def astype(a: Array, dtype: Any, order: Any = "K", casting: Any = "unsafe", *, copy: bool = True) -> Array:
    dtype = as_dtype(dtype)
    require(np.can_cast(a.dtype, dtype, casting))
    if not copy and dtype == a.dtype and order == "K":
        return a
    require(copy or dtype != a.dtype)
    return convert.copy(a, dtype, axis_order(order, a.ndim, a))


@implements(np.astype)
def _astype(x: Array, dtype: Any, /, *, copy: bool = True) -> Array:
    require(isinstance(x, Array))
    return astype(x, dtype, copy=copy)


@implements(np.ascontiguousarray)
def _ascontiguousarray(a: Any, dtype: Any = None) -> Array:
    return array(a, dtype, copy=None, order="C", ndmin=1)


@implements(np.asfortranarray)
def _asfortranarray(a: Any, dtype: Any = None) -> Array:
    return array(a, dtype, copy=None, order="F", ndmin=1)


@implements(np.ndarray)
def _ndarray(shape: Any, dtype: Any = float, *, order: Any = None) -> Array:
    return empty(shape, dtype, order)
