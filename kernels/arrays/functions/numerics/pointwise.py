"""Elementwise functions that are not ufuncs."""

from typing import Any

import numpy as np

from sot_kernels.arrays.broadcasting import is_uniform
from sot_kernels.arrays.convert import as_dtype, asarray, cast, copy, fixed, numeric, result_type, weak_type
from sot_kernels.arrays.elementwise import elementwise, from_parts, parts
from sot_kernels.arrays.functions.arguments import ABSENT, items
from sot_kernels.arrays.functions.results import axis_order, into, is_dense, laid_out
from sot_kernels.arrays.indexing import nonzero
from sot_kernels.arrays.registry import implements, implements_each
from sot_kernels.arrays.symbolic import Array, require, unwrapped
from sot_kernels.ir.builder import current
from sot_kernels.ir.graph import BOOL
from sot_kernels.ir.layout import kept_order

_EXACT_POWERS = 22  # Of ten, in a double.
# Early in NumPy 2, bounds that are scalars have no loop of their own.
CLIP_KEEPS_ZEROS = bool(np.signbit(np.clip([-0.0, -0.0], 0.0, 1.0)[0]))


def squared_modulus(z: Any) -> Any:
    if z.dtype.kind != "c":
        return z * z
    real, imag = parts(z)
    return real * real + imag * imag


_NEAR_ZERO = 0.03  # Up to here, four terms of the series of sin(x) / x are as good as float64.


@implements(np.where)
def where(condition: Any, /, *choices: Any) -> Any:
    if not choices:
        return nonzero(condition)
    require(len(choices) == 2)
    dtype = result_type(*choices)
    return asarray(elementwise("where", [numeric(condition), *choices], [BOOL, dtype, dtype], dtype))


@implements(np.select)
def _select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    require(isinstance(condlist, list | tuple) and isinstance(choicelist, list | tuple) and bool(condlist))
    dtype = result_type(*choicelist, default)
    result = default
    for condition, choice in zip(condlist[::-1], choicelist[::-1], strict=True):
        require(numeric(condition).dtype == BOOL and np.can_cast(numeric(choice).dtype, dtype, "same_kind"))
        result = elementwise("where", [numeric(condition), choice, result], [BOOL, dtype, dtype], dtype)
    return laid_out(asarray(result))


@implements(method="clip")
def clip(a: Any, min: Any = None, max: Any = None, out: Any = None) -> Any:
    a = asarray(a)
    if a.dtype.kind in "iu" and np.lib.NumpyVersion(np.__version__) >= "2.1.0":
        limits = np.iinfo(a.dtype)
        min = None if type(min) is int and min <= limits.min else min
        max = None if type(max) is int and max >= limits.max else max
        if min is None and max is None:
            return into(out, +a)
        if min is not None and max is not None and result_type(a, min, max) != a.dtype:
            # NumPy drops an int at or past the limit, which shows once the other bound widens the result.
            require(weak_type(min) is not int or min > limits.min)
            require(weak_type(max) is not int or max < limits.max)
    require(min is not None or max is not None)
    if min is None or max is None:
        return into(out, np.minimum(a, max) if min is None else np.maximum(a, min))
    bounds = [bound if weak_type(bound) else numeric(bound) for bound in (min, max)]
    dtype = as_dtype(result_type(a, *bounds))
    require(dtype.kind != "c")
    uniform = CLIP_KEEPS_ZEROS and all(map(is_uniform, bounds))
    return into(out, elementwise("clip" if uniform else "clip_between_arrays", [a, *bounds], [dtype] * 3, dtype))


@implements(np.clip)
def _clip(a: Any, a_min: Any = ABSENT, a_max: Any = ABSENT, out: Any = None, **named: Any) -> Any:
    if a_min is ABSENT and a_max is ABSENT and np.lib.NumpyVersion(np.__version__) >= "2.1.0":
        return clip(a, out=out, **named)
    require(a_min is not ABSENT and a_max is not ABSENT and not named)
    return clip(a, a_min, a_max, out)


@implements(np.round, np.around, method="round")
def _round(a: Any, decimals: Any = 0, out: Any = None) -> Any:
    a, decimals = asarray(a), fixed(decimals)
    require(abs(decimals) <= _EXACT_POWERS and a.dtype.kind != "b")
    if a.dtype.kind in "iu":
        require(decimals >= 0)
        sample = np.zeros(1, int)
        return into(out, unwrapped(a if sample.round() is sample else copy(a)))
    if a.dtype.kind == "c":
        require(a.ndim < 2 or is_dense(a, "C"))
        return into(out, laid_out(from_parts(*(_round(part, decimals) for part in parts(a)))))
    if decimals == 0:
        return into(out, np.rint(a))
    scale = 10.0 ** abs(decimals)
    rounded = np.rint(a * scale) / scale if decimals > 0 else np.rint(a / scale) * scale
    return into(out, laid_out(rounded, axis_order("A", a.ndim, a)))


@implements(method="conj conjugate")
def _conjugate(a: Array) -> Any:
    return np.conjugate(a) if a.dtype.kind == "c" else a


@implements(np.angle)
def _angle(z: Any, deg: bool = False) -> Any:
    z = numeric(z)
    real, imag = parts(z) if z.dtype.kind == "c" else (z, 0)
    angle = np.arctan2(imag, real)
    return angle * (180 / np.pi) if deg else angle


@implements(np.sinc)
def _sinc(x: Any) -> Any:
    x = np.pi * numeric(x)
    require(x.dtype.kind == "f")
    if current().is_differentiated:  # Near zero, the derivatives of the quotient would be lost in rounding.
        is_near, square = abs(x) < _NEAR_ZERO, x * x
        x = np.where(is_near, 1, x)
        return np.where(is_near, 1 - square / 6 * (1 - square / 20 * (1 - square / 42)), np.sin(x) / x)[()]
    x = np.where(x == 0, np.finfo(x.dtype).eps, x)
    return np.sin(x) / x


@implements_each(np.isposinf, np.isneginf)
def _is_infinity(function: Any, /, x: Any) -> Any:
    require(numeric(x).dtype.kind != "c")
    return numeric(x) == (np.inf if function is np.isposinf else -np.inf)


@implements(np.nan_to_num)
def _nan_to_num(x: Any, copy: bool = True, nan: Any = 0.0, posinf: Any = None, neginf: Any = None) -> Any:
    array = asarray(x)
    require(array.dtype.kind != "c" and (copy is True or (copy is False and array is x)))
    result: Any = array.copy("K")
    if array.dtype.kind == "f":
        most = np.finfo(array.dtype).max
        found = np.isnan(array), array == np.inf, array == -np.inf
        for where, value in zip(found, (nan, most if posinf is None else posinf, -most if neginf is None else neginf)):
            require(numeric(value).ndim == 0)
            result = np.where(where, cast(numeric(value), array.dtype), result)
    return unwrapped(laid_out(result, kept_order(array.memory)) if copy else into(array, result))


@implements(np.polyval)
def _polyval(p: Any, x: Any) -> Any:
    p, x = asarray(p), asarray(x)
    total = np.zeros_like(x)
    for coefficient in items(p):
        total = total * x + coefficient
    return total
