"""Reductions and scans by one primitive."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sot_kernels.arrays.broadcasting import broadcast_shapes, require_shape
from sot_kernels.arrays.convert import as_axes, as_axis, as_dtype, as_element, asarray, numeric
from sot_kernels.arrays.functions.arguments import ABSENT
from sot_kernels.arrays.functions.results import into
from sot_kernels.arrays.functions.shapes.reshaping import reshape, with_axis
from sot_kernels.arrays.reduce import reduce, scan
from sot_kernels.arrays.registry import implements, implements_each
from sot_kernels.arrays.symbolic import Array, require
from sot_kernels.errors import Unsupported
from sot_kernels.ir.graph import BOOL
from sot_kernels.ir.primitives import ELEMENTWISE, REDUCTIONS
from sot_kernels.ir.views import DType

_UFUNCS: dict[Any, np.ufunc] = {
    **dict.fromkeys((np.sum, np.cumsum), np.add),
    **dict.fromkeys((np.prod, np.cumprod), np.multiply),
    **dict.fromkeys((np.max, np.amax), np.maximum),
    **dict.fromkeys((np.min, np.amin), np.minimum),
    np.all: np.logical_and,
    np.any: np.logical_or,
}


def _is_whole(array: Array, axis: Any) -> bool:
    """Whether `axis` means all of the array. A 0-d array takes 0 and -1 for that too."""
    return axis is None or (not array.ndim and type(axis) is int and axis in (0, -1))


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
    initial: Any = ABSENT,
    where: Any = True,
) -> Any:
    require(isinstance(keepdims, int))
    array, op = asarray(array), ufunc.__name__
    dtype = _loop_dtype(ufunc, array, dtype, REDUCTIONS)
    axis = None if _is_whole(array, axis) else axis
    keeps_sign = ufunc is np.add and dtype.kind == "f" and initial is not ABSENT  # NumPy then adds no 0.0 to -0.0.
    if initial is not ABSENT:
        require(numeric(initial).ndim == 0 and dtype.kind != "c")  # Neither 0j nor 1+0j leaves every complex as it is.
        initial = as_element(initial, dtype)
    if where is not True:
        where, neutral = numeric(where), initial if ufunc.identity is None else dtype.type(ufunc.identity)
        require(where.dtype == BOOL and neutral is not ABSENT)
        require_shape(broadcast_shapes(array.shape, where.shape), array.shape)
        array = np.where(where, asarray(array, dtype), -neutral if keeps_sign else neutral)
    axes = as_axes(axis, array.ndim)
    total = reduce(op, array, axes, dtype, keepdims)
    if keeps_sign:
        total = np.where(np.signbit(asarray(array, dtype)).all(tuple(axes), keepdims=keepdims), -abs(total), total)
    return into(out, total if initial is ABSENT else ufunc(initial, total))


@implements_each(np.sum, np.prod, methods="sum prod")
def _total(function: Any, /, a: Any, axis: Any = None, *args: Any, **options: Any) -> Any:
    return reduce_ufunc(_UFUNCS[function], a, axis, *args, **options)


@implements_each(np.max, np.amax, np.min, np.amin, np.all, np.any, methods="max min all any")
def _extreme(
    function: Any, /, a: Any, axis: Any = None, out: Any = None, keepdims: bool = False, **options: Any
) -> Any:
    require("initial" not in options or function not in (np.all, np.any))
    return reduce_ufunc(_UFUNCS[function], a, axis, None, out, keepdims, **options)


@implements_each(np.argmax, np.argmin, methods="argmax argmin")
def _search(function: Any, /, a: Any, axis: Any = None, out: None = None, *, keepdims: bool = False) -> Any:
    array = asarray(a)
    require(out is None and array.dtype.kind != "c")
    if not _is_whole(array, axis):
        return reduce(function.__name__, array, [as_axis(axis, array.ndim)], array.dtype, keepdims)
    position = reduce(function.__name__, reshape(array, -1), [0], array.dtype)
    return position.reshape((1,) * array.ndim) if keepdims else position


@implements(np.ufunc.accumulate)
def accumulate(ufunc: np.ufunc, array: Any, axis: Any = 0, dtype: Any = None, out: Any = None) -> Any:
    array = asarray(array)
    dtype = _loop_dtype(ufunc, array, dtype, ("add", "multiply", "maximum", "minimum"))
    return into(out, scan(ufunc.__name__, array, as_axis(axis, array.ndim), dtype))


@implements_each(np.cumsum, np.cumprod, methods="cumsum cumprod")
def _running(function: Any, /, a: Any, axis: Any = None, dtype: Any = None, out: Any = None) -> Any:
    return accumulate(_UFUNCS[function], *with_axis(a, axis), dtype, out)
