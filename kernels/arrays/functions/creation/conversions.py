"""The same elements in another dtype or memory order."""

from typing import Any

import numpy as np

from sot_kernels.arrays import convert
from sot_kernels.arrays.convert import as_dtype, asarray
from sot_kernels.arrays.functions.results import axis_order, is_dense
from sot_kernels.arrays.registry import implements
from sot_kernels.arrays.symbolic import MOST_AXES, Array, require


@implements(np.array)
def array(
    object: Any, dtype: Any = None, *, copy: Any = True, order: Any = "K", subok: bool = False, ndmin: int = 0
) -> Array:
    require(copy is None or type(copy) is bool)
    require(type(ndmin) is int and ndmin <= MOST_AXES)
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
    return convert.copy(a, order=axis_order("C" if order is None else order, a.ndim, a))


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
