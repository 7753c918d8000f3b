"""The functions of `math` and `cmath` that have no primitive, as quick calls of the real ones on run-time numbers.

If one raises, or gives an int that outgrows int64, its node fails and CPython does the work again.
"""

import cmath
import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from sot_kernels.arrays import python_numbers
from sot_kernels.arrays.calls import Returns, call
from sot_kernels.arrays.convert import numeric
from sot_kernels.arrays.python_numbers import as_python, python_type
from sot_kernels.arrays.symbolic import Array, Dim, Scalar, require

_LARGEST_FACTORIAL = 20  # That fits int64. A larger one could take long, only to be thrown away.
_MOST_COORDINATES = 32  # Each is compiled on its own.

# Each takes and gives ordinary or symbolic numbers, as those in `python_numbers` do.
FUNCTIONS: dict[Callable[..., Any], Callable[..., Any]] = {}


def _number(value: Any, kinds: str) -> Any:
    """Returns the number if its dtype is of one of these kinds. Converting any other might warn or run Python."""
    require(python_type(value) is not None or isinstance(value, Scalar | Dim | np.generic))
    kind = np.dtype(python_type(value) or value.dtype).kind
    require(kind in kinds)
    return value


def _quick(function: Callable[..., Any], kinds: str, results: tuple[type, ...], *args: Any, **kwargs: Any) -> Any:
    returns = tuple(map(Returns, results))
    values, options = [_number(each, kinds) for each in args], {key: _number(kwargs[key], kinds) for key in kwargs}
    return call(function, values, options, returns=returns if len(returns) > 1 else returns[0], quick=True)


def _register(module: Any, names: str, kinds: str, *results: type) -> None:
    for function in (getattr(module, name) for name in names.split() if hasattr(module, name)):
        FUNCTIONS[function] = functools.partial(_quick, function, kinds, results)


_register(math, "gamma lgamma erf erfc ldexp remainder nextafter ulp fma", "biuf", float)
_register(math, "isqrt gcd lcm comb perm", "biu", int)
_register(math, "frexp", "biuf", float, int)
_register(math, "modf", "biuf", float, float)
_register(cmath, "sqrt exp log log10 sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh", "biufc", complex)
_register(cmath, "rect", "biuf", complex)
_register(cmath, "phase", "biufc", float)
_register(cmath, "polar", "biufc", float, float)
_register(cmath, "isnan isinf isfinite", "biufc", bool)


def _factorial(n: Any, /) -> Any:
    require(_number(n, "biu") <= _LARGEST_FACTORIAL)
    return _quick(math.factorial, "biu", (int,), n)


def _float(value: Any) -> Any:
    return numeric(python_numbers.FUNCTIONS[float](_number(value, "biuf")))


def _isclose(a: Any, b: Any, *, rel_tol: Any = 1e-09, abs_tol: Any = 0.0) -> Any:
    a, b, rel_tol, abs_tol = map(_float, (a, b, rel_tol, abs_tol))
    require(~((rel_tol < 0) | (abs_tol < 0)))
    gap = abs(b - a)
    is_near = (gap <= abs(rel_tol * b)) | (gap <= abs(rel_tol * a)) | (gap <= abs_tol)
    return as_python((a == b) | is_near & ~np.isinf(a) & ~np.isinf(b))


def _complex_isclose(a: Any, b: Any, *, rel_tol: Any = 1e-09, abs_tol: Any = 0.0) -> Any:
    tolerances = {"rel_tol": _number(rel_tol, "biuf"), "abs_tol": _number(abs_tol, "biuf")}
    return _quick(cmath.isclose, "biufc", (bool,), a, b, **tolerances)


def _length(*coordinates: Any) -> Any:
    return _quick(math.hypot, "biuf", (float,), *coordinates)


def _coordinates(point: Any) -> list[Any]:
    if isinstance(point, Array):
        require(point.ndim == 1 and point.size <= _MOST_COORDINATES)
        return [point[index] for index in range(point.shape[0])]
    require(type(point) in (tuple, list) and len(point) <= _MOST_COORDINATES)
    return list(point)


def _dist(p: Any, q: Any, /) -> Any:
    """`dist` finds the length of the differences in just the way that `hypot` does."""
    p, q = _coordinates(p), _coordinates(q)
    require(len(p) == len(q))
    return _length(*(as_python(_float(x) - _float(y)) for x, y in zip(p, q)))


def _hypot(*coordinates: Any) -> Any:
    if len(coordinates) == 2:
        return python_numbers.mathematical(np.hypot)(*map(_float, coordinates))
    return _length(*coordinates)


FUNCTIONS |= {math.factorial: _factorial, math.isclose: _isclose, cmath.isclose: _complex_isclose}
FUNCTIONS |= {math.dist: _dist, math.hypot: _hypot}
