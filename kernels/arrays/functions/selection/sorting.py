"""Functions that put elements in order, or rely on their order."""

from typing import Any

import numpy as np

from sot_kernels.arrays.calls import Returns, call
from sot_kernels.arrays.convert import as_axes, as_axis, asarray, assign, numeric, writeable
from sot_kernels.arrays.probing import kept_scalar, probed
from sot_kernels.arrays.registry import implements, implements_each
from sot_kernels.arrays.symbolic import Array, Int, require
from sot_kernels.ir.graph import INT


def _sorted_shape(a: Array, axis: Any) -> tuple[Int, ...]:
    if axis is None:
        return (a.size,)
    as_axis(axis, a.ndim)
    return a.shape


@implements(np.sort)
def sort(a: Any, axis: Any = -1, kind: Any = None, **options: Any) -> Any:
    a = asarray(a)
    return probed(np.sort, [a, axis, kind], options, _sorted_shape(a, axis))


@implements(method="sort")
def _sort_in_place(a: Array, axis: int = -1, kind: Any = None, **options: Any) -> None:
    writeable(a)
    assign(a, sort(a, as_axis(axis, a.ndim), kind, **options))


@implements(np.argsort, method="argsort")
def argsort(a: Any, axis: Any = -1, kind: Any = None, **options: Any) -> Any:
    a = asarray(a)
    return probed(np.ndarray.argsort, [a, axis, kind], options, _sorted_shape(a, axis))


@implements_each(np.partition, np.argpartition, methods="argpartition")
def _partition(function: Any, /, a: Any, kth: Any, axis: Any = -1) -> Any:
    a = asarray(a)
    require(numeric(kth).dtype.kind in "iu")
    return probed(function, [a, kth, axis], None, _sorted_shape(a, axis), trial=lambda a, _, axis: function(a, 0, axis))


@implements(np.searchsorted, method="searchsorted")
def searchsorted(a: Any, v: Any, side: str = "left", sorter: Any = None) -> Any:
    a = asarray(a)
    require(a.ndim == 1 and type(side) is str and side in ("left", "right"))
    v = kept_scalar(v)
    args = [a, v] if side == "left" and sorter is None else [a, v, side, None if sorter is None else asarray(sorter)]
    return call(np.ndarray.searchsorted, args, returns=Returns(INT, numeric(v).shape or None))


@implements(np.digitize)
def digitize(x: Any, bins: Any, right: bool = False) -> Any:
    x = kept_scalar(x)
    return probed(np.digitize, [x, asarray(bins), right], None, numeric(x).shape)


@implements(np.interp)
def interp(x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None, period: Any = None) -> Any:
    x, xp, fp = kept_scalar(x), asarray(xp), asarray(fp)
    # NumPy may warn where it drops an imaginary part.
    require(all(numeric(value).dtype.kind != "c" for value in (x, xp, period) if value is not None))
    require(fp.dtype.kind == "c" or all(numeric(end).dtype.kind != "c" for end in (left, right) if end is not None))
    return probed(np.interp, [x, xp, fp, left, right, period], None, numeric(x).shape)


def _reduced_shape(a: Array, axis: Any, keepdims: bool) -> tuple[Int, ...]:
    require(a.dtype.kind in "iuf")
    require(a.size > 0)  # NumPy warns or raises.
    axes = as_axes(axis, a.ndim)
    return tuple(1 if each in axes else size for each, size in enumerate(a.shape) if keepdims or each not in axes)


@implements(np.median)
def median(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    a = asarray(a)
    return probed(np.median, [a, axis], {"keepdims": keepdims}, _reduced_shape(a, axis, keepdims))


@implements_each(np.quantile, np.percentile)
def _quantile(
    function: Any, /, a: Any, q: Any, axis: Any = None, *, method: str = "linear", keepdims: bool = False
) -> Any:
    a, q = asarray(a), kept_scalar(q)
    require(numeric(q).ndim <= 1 and numeric(q).dtype.kind in "iuf")
    shape = (*numeric(q).shape, *_reduced_shape(a, axis, keepdims))
    return probed(function, [a, q, axis], {"method": method, "keepdims": keepdims}, shape)
