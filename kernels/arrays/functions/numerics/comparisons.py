"""Whether two arrays agree."""

from typing import Any

import numpy as np

from sot_kernels.arrays.convert import asarray, cast, numeric, result_type, weak_type
from sot_kernels.arrays.registry import implements
from sot_kernels.arrays.symbolic import Scalar, require, unwrapped


@implements(np.isclose)
def isclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> Any:
    require(all(weak_type(each) in (int, float) for each in (rtol, atol)))
    require(np.isfinite(numeric(rtol)) & np.isfinite(numeric(atol)))
    x: Any = a if weak_type(a) else numeric(a)
    y = cast(numeric(b), result_type(numeric(b), 1.0))
    tolerance = atol + rtol * abs(y)
    if weak_type(b):
        # Arithmetic on Python numbers leaves them weak.
        y, tolerance = (Scalar(each.operand, python=True) for each in (y, tolerance))
    close = (abs(x - y) <= tolerance) & np.isfinite(y) | (x == y)
    return unwrapped(close | (np.isnan(numeric(x)) & np.isnan(y)) if equal_nan else close)


@implements(np.allclose)
def _allclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> Scalar:
    return Scalar(isclose(a, b, rtol, atol, equal_nan).all().operand, python=True)


@implements(np.array_equal)
def _array_equal(a1: Any, a2: Any, equal_nan: bool = False) -> Scalar | bool:
    a, b = asarray(a1), asarray(a2)
    if a.ndim != b.ndim or any(left != right for left, right in zip(a.shape, b.shape)):
        return False
    equal = (a == b) | ((a != a) & (b != b)) if equal_nan else a == b
    return Scalar(equal.all().operand, python=True)
