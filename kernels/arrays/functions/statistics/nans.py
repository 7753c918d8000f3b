"""Reductions that skip NaNs. NumPy warns or raises where nothing is left, so those calls are left to it."""

from typing import Any

import numpy as np

from sot_kernels.arrays.convert import asarray, cast
from sot_kernels.arrays.functions.arguments import inexact
from sot_kernels.arrays.functions.numerics.pointwise import squared_modulus
from sot_kernels.arrays.functions.results import into, laid_out
from sot_kernels.arrays.functions.statistics.moments import mean, var
from sot_kernels.arrays.registry import implements, implements_each
from sot_kernels.arrays.symbolic import Array, is_int, require
from sot_kernels.ir.layout import kept_order

# For each, the plain function and the value that stands for NaN in it.
_PLAIN: dict[Any, tuple[Any, float]] = {
    np.nansum: (np.sum, 0),
    np.nanprod: (np.prod, 1),
    np.nancumsum: (np.cumsum, 0),
    np.nancumprod: (np.cumprod, 1),
    np.nanmax: (np.max, -np.inf),
    np.nanmin: (np.min, np.inf),
    np.nanargmax: (np.argmax, -np.inf),
    np.nanargmin: (np.argmin, np.inf),
}


def _filled(a: Array, value: float) -> Any:
    """With `value` for each NaN, in the memory order of a copy."""
    return laid_out(np.where(np.isnan(a), value, a), kept_order(a.memory)) if a.dtype.kind in "fc" else a


@implements_each(np.nansum, np.nanprod, np.nancumsum, np.nancumprod)
def _total(function: Any, /, a: Any, *args: Any, **options: Any) -> Any:
    plain, identity = _PLAIN[function]
    return plain(_filled(asarray(a), identity), *args, **options)


@implements_each(np.nanmax, np.nanmin)
def _extreme(function: Any, /, a: Any, axis: Any = None, out: Any = None, keepdims: bool = False) -> Any:
    a, (plain, worst) = asarray(a), _PLAIN[function]
    if a.dtype.kind != "f":
        return into(out, plain(a, axis, keepdims=keepdims))
    # Unlike the others, these make no copy in NumPy, so the result's order follows `a` itself.
    result = plain(np.where(np.isnan(a), worst, a), axis, keepdims=keepdims)
    require(np.all(result != worst))  # This shows that there was a number, with no second pass.
    return into(out, result)


@implements_each(np.nanargmax, np.nanargmin)
def _search(function: Any, /, a: Any, axis: Any = None, out: Any = None, *, keepdims: bool = False) -> Any:
    a, (plain, worst) = asarray(a), _PLAIN[function]
    position = plain(_filled(a, worst), axis, keepdims=keepdims)
    if a.dtype.kind == "f":
        require(np.all(np.any(a == a, axis)))
    return into(out, position)


def _mean_of(values: Any, a: Array, axis: Any, dtype: Any, keepdims: bool, ddof: Any = 0) -> Any:
    """Of `values`, which are 0 where `a` is NaN."""
    total = values.sum(axis, dtype, keepdims=keepdims)
    count = laid_out(a == a, kept_order(a.memory)).sum(axis, keepdims=keepdims) - ddof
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
    deviations = laid_out(np.where(np.isnan(a), 0, a - _nanmean(a, axis, keepdims=True)), kept_order(a.memory))
    return _mean_of(squared_modulus(deviations), a, axis, None, keepdims, ddof)


@implements(np.nanstd)
def _nanstd(a: Any, axis: Any = None, *, ddof: Any = 0, keepdims: bool = False) -> Any:
    return np.sqrt(_nanvar(a, axis, ddof=ddof, keepdims=keepdims))
