"""`round(x, digits)` of a run-time number.

NumPy scales by a power of ten, rounds and scales back. Python rounds the number's exact decimal expansion. While the
power of ten is exact, the two differ only where scaling lands on a half that the true value does not lie on, and there
the scaling's own error tells which way to go. For example 2.675 * 100 gives 267.5 though 2.675 is stored as
2.67499..., so NumPy gives 2.68 and Python 2.67.
"""

import operator
from typing import Any

import numpy as np

from sot_kernels.arrays import python_numbers
from sot_kernels.arrays.convert import as_index, asarray, cast, numeric
from sot_kernels.arrays.symbolic import Int, Scalar, larger, require
from sot_kernels.errors import Unsupported
from sot_kernels.ir.graph import FLOAT, INT

_FLOAT_POWERS = np.array([float(10**count) for count in range(23)])  # All those that a double holds exactly.
_INT_POWERS = np.array([10**count for count in range(19)])
_SPLITTER = 2.0**27 + 1


def round_to_digits(value: Any, digits: Any) -> Any:
    """Returns `round(value, digits)` for a Python number or a NumPy scalar."""
    digits, kind = as_index(digits), python_numbers.python_type(value)
    if kind is int or kind is bool:
        return _python_int(python_numbers.unary(operator.pos, value), digits)
    number = numeric(value)
    if not isinstance(number, Scalar) or number.dtype.kind not in "iuf":
        raise Unsupported("only real numbers are rounded to digits")
    if kind is float:
        return python_numbers.as_python(_by_sign(digits, lambda scale, up: _python_float(number, scale, up)))
    if number.dtype.kind == "f":
        return _by_sign(digits, lambda scale, up: _scaled(number, cast(scale, number.dtype), up))
    if digits >= 0:
        return number
    rounded = _scaled(cast(number, FLOAT), _power(_FLOAT_POWERS, -digits), False)
    limits = np.iinfo(number.dtype)
    require((rounded >= float(limits.min)) & (rounded < float(limits.max)))
    return cast(rounded, number.dtype)


def _power(table: Any, count: Int) -> Any:
    require(count < len(table))
    return Scalar(table[count]) if isinstance(count, int) else asarray(table)[count]


def _by_sign(digits: Any, rounded: Any) -> Any:
    """Calls `rounded` with the power of ten, and with whether the number is to be multiplied by it."""
    require(digits > -len(_FLOAT_POWERS))
    scale, is_up = _power(_FLOAT_POWERS, larger(digits, -digits)), digits >= 0
    if isinstance(is_up, bool):
        return rounded(scale, is_up)
    return python_numbers.choose(is_up, rounded(scale, True), rounded(scale, False))


def _scaled(x: Any, scale: Any, is_up: bool) -> Any:
    return np.rint(x * scale) / scale if is_up else np.rint(x / scale) * scale


def _python_float(x: Any, scale: Any, is_up: bool) -> Any:
    # From 2**53 on, the digits are finer than the floats, so the number stays as it is.
    is_coarse = abs(x) < (2.0**53 / scale if is_up else 2.0**53 * scale) * 2
    small = python_numbers.choose(is_coarse, x, 0.0)  # This keeps the steps below from overflowing.
    scaled = small * scale if is_up else small / scale
    excess = _product_error(small, scale) if is_up else (small - scaled * scale) - _product_error(scaled, scale)
    nearest = np.rint(scaled)
    is_false_tie = (abs(scaled - nearest) == 0.5) & (excess != 0)
    whole = python_numbers.choose(is_false_tie, scaled + np.copysign(0.5, excess), nearest)
    result = np.copysign(whole / scale if is_up else whole * scale, x)
    return python_numbers.choose(is_coarse & (abs(scaled) < 2.0**53), result, x)


def _product_error(a: Any, b: Any) -> Any:
    """Returns the exact product less the rounded one, by Dekker's method."""
    (a_high, a_low), (b_high, b_low) = _halves(a), _halves(b)
    return ((a_high * b_high - a * b) + a_high * b_low + a_low * b_high) + a_low * b_low


def _halves(x: Any) -> tuple[Any, Any]:
    spread = x * _SPLITTER
    high = spread - (spread - x)
    return high, x - high


def _python_int(number: Any, digits: Any) -> Any:
    if isinstance(digits, int) and digits >= 0:
        return number
    require(digits > -len(_INT_POWERS))
    scale = _power(_INT_POWERS, larger(-digits, 0))
    quotient, rest = numeric(number) // scale, numeric(number) % scale
    goes_up = 2 * rest + (quotient & 1) > scale  # A tie goes to the even quotient.
    return python_numbers.binary(operator.add, number, as_index(cast(goes_up, INT) * scale - rest))
