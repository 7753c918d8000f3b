"""Reductions that skip NaNs. NumPy warns or raises where nothing is left, so those calls are left to it."""

from typing import Any

import numpy as np

from kernels.arrays.convert import asarray, cast
from kernels.arrays.functions.arguments import inexact
from kernels.arrays.functions.families import implements_each
from kernels.arrays.functions.numerics.pointwise import squared_modulus
from kernels.arrays.functions.results import into
from kernels.arrays.functions.statistics.moments import mean, var
from kernels.arrays.registry import implements
from kernels.arrays.symbolic import Array, is_int, require


def _filled(a: Any, value: float) -> Any:
    a = asarray(a)
    return np.where(np.isnan(a), value, a) if a.dtype.kind in "fc" else a


# For each, the plain function and the value that stands for NaN in it.
_TOTALS: dict[Any, tuple[Any, float]] = {
    np.nansum: (np.sum, 0),
    np.nanprod: (np.prod, 1),
    np.nancumsum: (np.cumsum, 0),
    np.nancumprod: (np.cumprod, 1),
}
_EXTREMES: dict[Any, tuple[Any, float]] = {
    np.nanmax: (np.max, -np.inf),
    np.nanmin: (np.min, np.inf),
    np.nanargmax: (np.argmax, -np.inf),
    np.nanargmin: (np.argmin, np.inf),
}


@implements_each(*_TOTALS)
def _total(function: Any, /, a: Any, *args: Any, **options: Any) -> Any:
    plain, identity = _TOTALS[function]
    return plain(_filled(a, identity), *args, **options)


@implements_each(*_EXTREMES)
def _extreme(function: Any, /, a: Any, axis: Any = None, out: Any = None, *, keepdims: bool = False) -> Any:
    a, (plain, worst) = asarray(a), _EXTREMES[function]
    result = plain(_filled(a, worst), axis, keepdims=keepdims)
    if a.dtype.kind == "f":
        # An extreme that is not the filler shows that there was a number, with no second pass.
        require(np.all(result != worst if result.dtype == a.dtype else np.any(a == a, axis)))
    return into(out, result)


def _mean_of(values: Any, a: Array, axis: Any, dtype: Any, keepdims: bool, ddof: Any = 0) -> Any:
    """Of `values`, which are 0 where `a` is NaN."""
    total = values.sum(axis, dtype, keepdims=keepdims)
    count = (a == a).sum(axis, keepdims=keepdims) - ddof
    require(np.all(count > 0))
    return cast(total / count, total.dtype)


@implements(np.nanmean)
def _nanmean(a: Any, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: bool = False) -> Any:
    a = asarray(a)
    if a.dtype.kind not in "fc":
        return mean(a, axis, dtype, out, keepdims)
    return into(out, _mean_of(_filled(a, 0), a, axis, inexact(a, dtype), keepdims))


@implements(np.nanvar)
def _nanvar(a: Any, axis: Any = None, *, ddof: Any = 0, keepdims: bool = False) -> Any:
    a = asarray(a)
    if a.dtype.kind not in "fc":
        return var(a, axis, ddof=ddof, keepdims=keepdims)
    require(is_int(ddof) and a.ndim > 0)
    deviations = np.where(np.isnan(a), 0, a - _nanmean(a, axis, keepdims=True))
    return _mean_of(squared_modulus(deviations), a, axis, None, keepdims, ddof)


@implements(np.nanstd)
def _nanstd(a: Any, axis: Any = None, *, ddof: Any = 0, keepdims: bool = False) -> Any:
    return np.sqrt(_nanvar(a, axis, ddof=ddof, keepdims=keepdims))
