"""Means and spreads. NumPy warns or raises where there are too few elements, so those calls are left to it."""

from typing import Any

import numpy as np

from sot_kernels.arrays.broadcasting import require_shape
from sot_kernels.arrays.convert import as_axes, as_index, asarray, cast, writeable
from sot_kernels.arrays.functions.arguments import inexact, listed_axes
from sot_kernels.arrays.functions.numerics.pointwise import clip, squared_modulus
from sot_kernels.arrays.functions.results import into
from sot_kernels.arrays.functions.shapes.axes import at_least, expand_dims, squeeze, transpose
from sot_kernels.arrays.functions.shapes.joining import concatenate
from sot_kernels.arrays.hazards import require_apart
from sot_kernels.arrays.reduce import reduce
from sot_kernels.arrays.registry import implements
from sot_kernels.arrays.symbolic import Array, as_int, is_int, require
from sot_kernels.ir.builder import current
from sot_kernels.ir.graph import BOOL, FLOAT, INT
from sot_kernels.ir.views import DType

_COUNTS_ARE_PYTHON_INTS = not hasattr(np.count_nonzero(0), "dtype")  # Before NumPy 2.3.


def _count(a: Array, axes: tuple[int, ...]) -> Any:
    return as_int(a.memory.pick(axes).size)


def _centre(a: Array, axes: tuple[int, ...], dtype: DType, keepdims: bool) -> Any:
    """The mean. Its sum is shared, since code that wants a variance mostly takes the mean too."""
    require(isinstance(keepdims, int))
    require(_count(a, axes) > 0)
    partial = len(axes) < a.ndim

    def add() -> Any:
        return reduce("add", a, axes, dtype, keepdims=partial)

    total: Any = current().remembered(("sum", axes, dtype), a.memory, add)
    if partial and not keepdims:
        total = squeeze(total, axes)
    elif keepdims and not partial and a.ndim:
        total = expand_dims(total, axes)
    return total / _count(a, axes)


@implements(np.mean, method="mean")
def mean(a: Any, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: bool = False) -> Any:
    a = asarray(a)
    return into(out, _centre(a, as_axes(axis, a.ndim), inexact(a, dtype), keepdims))


@implements(np.var, method="var")
def var(a: Any, axis: Any = None, dtype: Any = None, out: Any = None, ddof: Any = 0, keepdims: bool = False) -> Any:
    a = asarray(a)
    axes, wide = as_axes(axis, a.ndim), inexact(a, dtype)
    require(is_int(ddof) and isinstance(keepdims, int))
    freedom = _count(a, axes) - ddof
    require(freedom > 0)
    squares = asarray(squared_modulus(a - _centre(a, axes, wide, len(axes) < a.ndim)))
    return into(out, reduce("add", squares, axes, squares.dtype if dtype is None else wide, keepdims) / freedom)


@implements(np.std, method="std")
def std(a: Any, axis: Any = None, dtype: Any = None, out: Any = None, ddof: Any = 0, keepdims: bool = False) -> Any:
    return into(out, np.sqrt(var(a, axis, dtype, None, ddof, keepdims)))


@implements(np.average)
def _average(a: Any, axis: Any = None, weights: Any = None, returned: bool = False, *, keepdims: bool = False) -> Any:
    a = asarray(a)
    axes = listed_axes(axis, a.ndim)
    require(not returned)
    if weights is None:
        require(a.size > 0)
        return mean(a, axes, keepdims=keepdims)
    weights = asarray(weights)
    if weights.ndim == a.ndim:
        require_shape(weights.shape, a.shape)
    else:
        require(axis is not None)
        require_shape(weights.shape, tuple(a.shape[each] for each in axes))
        weights = transpose(weights, sorted(range(len(axes)), key=axes.__getitem__))
        weights = expand_dims(weights, [each for each in range(a.ndim) if each not in axes])
    dtype = np.result_type(a.dtype, weights.dtype, *[FLOAT] * (a.dtype.kind in "biu"))
    scale = weights.sum(axes, dtype, keepdims=keepdims)
    weighted = np.multiply(a, weights, dtype=dtype).sum(axes, keepdims=keepdims)
    require(np.all(scale != 0))
    return weighted / scale


@implements(np.ptp)
def _ptp(a: Any, axis: Any = None, out: Any = None, keepdims: bool = False) -> Any:
    a = asarray(a)
    if out is not None:
        require_apart(writeable(out), a)
    return into(out, a.max(axis, keepdims=keepdims) - a.min(axis, keepdims=keepdims))


@implements(np.count_nonzero)
def _count_nonzero(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    count = asarray(a, BOOL).sum(axis, INT, keepdims=keepdims)
    return as_index(count) if axis is None and not keepdims and _COUNTS_ARE_PYTHON_INTS else count


@implements(np.cov)
def cov(m: Any, y: Any = None, rowvar: bool = True, bias: bool = False, ddof: Any = None) -> Any:
    given = [asarray(each) for each in ((m,) if y is None else (m, y))]
    require(all(1 <= each.ndim <= 2 for each in given) and (ddof is None or is_int(ddof)))
    dtype = np.result_type(FLOAT, *(each.dtype for each in given))
    rows = [cast(at_least(2, each) if rowvar or each.ndim == 1 else each.T, dtype) for each in given]
    for each in given:
        require(rowvar or each.ndim == 1 or each.shape[0] > 1)  # Versions of NumPy disagree about a single row.
    data = rows[0] if y is None else concatenate(rows)
    freedom = data.shape[1] - (int(not bias) if ddof is None else ddof)
    require(rows[0].shape[0] > 0)
    require(freedom > 0)
    centred = data - mean(data, 1, keepdims=True)
    return squeeze((centred @ centred.T.conj()) * (1 / freedom))


@implements(np.corrcoef)
def _corrcoef(x: Any, y: Any = None, rowvar: bool = True) -> Any:
    covariance = cov(x, y, rowvar)
    if not covariance.ndim:
        return covariance / covariance
    spread = np.sqrt(covariance.diagonal())
    return clip(covariance / spread[:, None] / spread, -1, 1)
