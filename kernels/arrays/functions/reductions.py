"""Reductions and scans by one primitive."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from kernels.arrays.broadcasting import broadcast_shapes, require_shape
from kernels.arrays.convert import as_axes, as_axis, as_dtype, as_element, asarray, numeric
from kernels.arrays.functions.results import into
from kernels.arrays.functions.views import reshape
from kernels.arrays.reduce import reduce, scan
from kernels.arrays.registry import implements
from kernels.arrays.symbolic import Array, require
from kernels.ir.builder import Unsupported
from kernels.ir.graph import BOOL
from kernels.ir.primitives import ELEMENTWISE, REDUCTIONS
from kernels.ir.views import DType


def _loop_dtype(ufunc: np.ufunc, array: Array, dtype: Any, supported: Sequence[str]) -> DType:
    signature = (None if dtype is None else np.dtype(dtype), None, None)
    loop = ufunc.resolve_dtypes((None, array.dtype, None), signature=signature, casting="unsafe", reduction=True)[0]
    if ufunc.__name__ not in supported or loop.kind not in ELEMENTWISE[ufunc.__name__].kinds:
        raise Unsupported(f"{ufunc.__name__} along an axis of {loop} is not supported")
    return as_dtype(loop)


@implements(np.ufunc.reduce)
def reduce_ufunc(
    ufunc: np.ufunc,
    array: Any,
    axis: Any = 0,
    dtype: Any = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = ...,
    where: Any = True,
) -> Any:
    array, op = asarray(array), ufunc.__name__
    dtype = _loop_dtype(ufunc, array, dtype, REDUCTIONS)
    axis = None if not array.ndim and type(axis) is int and axis in (0, -1) else axis
    if initial is not ...:
        require(numeric(initial).ndim == 0)
        initial = as_element(initial, dtype)
    if where is not True:
        where, neutral = numeric(where), initial if ufunc.identity is None else dtype.type(ufunc.identity)
        require(where.dtype == BOOL and neutral is not ...)
        require_shape(broadcast_shapes(array.shape, where.shape), array.shape)
        array = np.where(where, asarray(array, dtype), neutral)
    total = reduce(op, array, as_axes(axis, array.ndim), dtype, keepdims)
    return into(out, total if initial is ... else ufunc(initial, total))


def _register_total(ufunc: np.ufunc, function: Any) -> None:
    @implements(function, method=function.__name__)
    def _(a: Any, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: bool = False, **options: Any) -> Any:
        return reduce_ufunc(ufunc, a, axis, dtype, out, keepdims, **options)


_register_total(np.add, np.sum)
_register_total(np.multiply, np.prod)


def _register(ufunc: np.ufunc, *functions: Any) -> None:
    @implements(*functions, method=functions[0].__name__)
    def _(a: Any, axis: Any = None, out: Any = None, keepdims: bool = False, **options: Any) -> Any:
        require("initial" not in options or ufunc.identity is None)
        return reduce_ufunc(ufunc, a, axis, None, out, keepdims, **options)


_register(np.maximum, np.max, np.amax)
_register(np.minimum, np.min, np.amin)
_register(np.logical_and, np.all)
_register(np.logical_or, np.any)


def _register_search(function: Any) -> None:
    @implements(function, method=function.__name__)
    def _(a: Any, axis: Any = None, out: None = None, *, keepdims: bool = False) -> Any:
        array = asarray(a)
        require(out is None and array.dtype.kind != "c")
        if axis is not None and (array.ndim or axis not in (0, -1)):
            return reduce(function.__name__, array, [as_axis(axis, array.ndim)], array.dtype, keepdims)
        position = reduce(function.__name__, reshape(array, -1), [0], array.dtype)
        return position.reshape((1,) * array.ndim) if keepdims else position


_register_search(np.argmax)
_register_search(np.argmin)


@implements(np.ufunc.accumulate)
def accumulate(ufunc: np.ufunc, array: Any, axis: Any = 0, dtype: Any = None, out: Any = None) -> Any:
    array = asarray(array)
    dtype = _loop_dtype(ufunc, array, dtype, ("add", "multiply", "maximum", "minimum"))
    return into(out, scan(ufunc.__name__, array, as_axis(axis, array.ndim), dtype))


def _register_running(function: Any, ufunc: np.ufunc) -> None:
    @implements(function, method=function.__name__)
    def _(a: Any, axis: Any = None, dtype: Any = None, out: Any = None) -> Any:
        return accumulate(ufunc, reshape(a, -1) if axis is None else a, 0 if axis is None else axis, dtype, out)


_register_running(np.cumsum, np.add)


_register_running(np.cumprod, np.multiply)
