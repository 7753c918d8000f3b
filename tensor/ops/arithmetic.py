"""Further functions of single elements, most of them made of those in `elementwise.py`."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tensor.core import Tensor, arrays
from tensor.core.arrays import Array
from tensor.ops import elementwise
from tensor.ops.arguments import is_label, refuse
from tensor.ops.creation import clone
from tensor.ops.define import composite, primitive, signature
from tensor.ops.elementwise import abs, binary, clip, log, sin, tanh, trunc, unary
from tensor.ops.logic import isinf, isnan
from tensor.ops.operands import cast, floating, promote, same_dtype
from tensor.ops.search import where

__all__ = [
    "add", "add_n", "bitwise_left_shift", "bitwise_right_shift", "copysign", "deg2rad", "divide", "fmax", "fmin",
    "frac", "frexp", "gcd", "heaviside", "hypot", "isneginf", "isposinf", "lcm", "ldexp", "logaddexp", "logit",
    "nan_to_num", "nextafter", "positive", "rad2deg", "sgn", "signbit", "sinc", "stanh", "subtract",
]  # fmt: skip


def add(x: Any, y: Any, name: str | None = None, *, alpha: Any = 1) -> Tensor:
    """Returns `x + alpha * y`."""
    return elementwise.add(x, y if type(alpha) is int and alpha == 1 else y * alpha)


def subtract(x: Any, y: Any, name: str | None = None, *, alpha: Any = 1) -> Tensor:
    """Returns `x - alpha * y`."""
    return elementwise.subtract(x, y if type(alpha) is int and alpha == 1 else y * alpha)


def divide(x: Any, y: Any, name: str | None = None, *, rounding_mode: str | None = None) -> Tensor:
    """With a `rounding_mode`, "floor" or "trunc", the result is whole and keeps the operands' dtype."""
    if rounding_mode is None:
        return elementwise.divide(x, y)
    if rounding_mode not in ("floor", "trunc"):
        raise ValueError(f"divide: rounding_mode must be None, 'floor' or 'trunc', not {rounding_mode!r}")
    floored = elementwise.floor_divide(x, y)
    if rounding_mode == "floor":
        return floored
    if floored._data.dtype.kind == "f":
        return trunc(elementwise.divide(x, y))
    return where((floored < 0) & (floored * y != x), floored + 1, floored)


def add_n(inputs: Tensor | Sequence[Tensor], name: str | None = None) -> Tensor:
    terms = [inputs] if isinstance(inputs, Tensor) else list(inputs)
    same_dtype("add_n", terms)
    if any(each.shape != terms[0].shape for each in terms):
        raise ValueError(f"{signature('add_n', terms)}: the operands must have one shape")
    return sum(terms[1:], terms[0]) if len(terms) > 1 else clone(terms[0])


def positive(x: Tensor, name: str | None = None) -> Tensor:
    return x


def _if_first_is_chosen(grad: Array, x: Array, out: Array) -> Array:
    return np.where(out == x, grad, 0)


def _if_second_is_chosen(grad: Array, x: Array, out: Array) -> Array:
    return np.where(out == x, 0, grad)


fmax = binary("fmax", np.fmax, x=_if_first_is_chosen, y=_if_second_is_chosen)
fmin = binary("fmin", np.fmin, x=_if_first_is_chosen, y=_if_second_is_chosen)
hypot = binary("hypot", np.hypot, True, x=lambda grad, x, out: grad * x / out, y=lambda grad, y, out: grad * y / out)
logaddexp = binary(
    "logaddexp",
    np.logaddexp,
    True,
    x=lambda grad, x, out: grad * np.exp(x - out),
    y=lambda grad, y, out: grad * np.exp(y - out),
)
heaviside = binary(
    "heaviside",
    lambda x, y: np.where(x == 0, y, x > 0).astype((x + y).dtype),
    x=lambda grad: np.zeros_like(grad),
    y=lambda grad, x: np.where(x == 0, grad, 0),
)
copysign = binary("copysign", np.copysign, True, x=lambda grad, x, out: grad * np.sign(x) * np.sign(out))
nextafter = binary("nextafter", np.nextafter, True)
gcd, lcm = binary("gcd", np.gcd), binary("lcm", np.lcm)
signbit = unary("signbit", np.signbit)
_left_shift, _right_shift = binary("bitwise_left_shift", np.left_shift), binary("bitwise_right_shift", np.right_shift)


def bitwise_left_shift(x: Any, y: Any, is_arithmetic: bool = True, out: None = None, name: str | None = None) -> Tensor:
    refuse("bitwise_left_shift", "is_arithmetic=False", not is_arithmetic)
    refuse("bitwise_left_shift", "out", not is_label(out))
    return _left_shift(x, y)


def bitwise_right_shift(
    x: Any, y: Any, is_arithmetic: bool = True, out: None = None, name: str | None = None
) -> Tensor:
    refuse("bitwise_right_shift", "is_arithmetic=False", not is_arithmetic)
    refuse("bitwise_right_shift", "out", not is_label(out))
    return _right_shift(x, y)


def isposinf(x: Tensor, name: str | None = None) -> Tensor:
    return isinf(x) & (x > 0)


def isneginf(x: Tensor, name: str | None = None) -> Tensor:
    return isinf(x) & (x < 0)


@composite
def nan_to_num(
    x: Tensor, nan: float = 0.0, posinf: float | None = None, neginf: float | None = None, name: str | None = None
) -> Tensor:
    """By default an infinity becomes the dtype's greatest or least number."""
    if x._data.dtype.kind != "f":
        return clone(x)
    greatest = float(np.finfo(x._data.dtype).max)
    result = where(isposinf(x), greatest if posinf is None else posinf, x)
    return where(isnan(x), nan, where(isneginf(x), -greatest if neginf is None else neginf, result))


@composite
def logit(x: Tensor, eps: float | None = None, name: str | None = None) -> Tensor:
    """With `eps`, the input is first clipped to [eps, 1 - eps]."""
    x = clip(x, eps, 1 - eps) if eps else floating(x)
    return log(x / (1 - x))


@composite
def sinc(x: Tensor, name: str | None = None) -> Tensor:
    turn = floating(x) * math.pi
    safe = where(turn == 0, 1.0, turn)
    return where(turn == 0, 1 - turn * turn / 6, sin(safe) / safe)  # The series gives the derivatives at 0.


def frac(x: Tensor, name: str | None = None) -> Tensor:
    return x - trunc(x)


def deg2rad(x: Tensor, name: str | None = None) -> Tensor:
    return floating(x) * (math.pi / 180)


def rad2deg(x: Tensor, name: str | None = None) -> Tensor:
    return floating(x) * (180 / math.pi)


def stanh(x: Tensor, scale_a: float = 0.67, scale_b: float = 1.7159, name: str | None = None) -> Tensor:
    return tanh(x * scale_a) * scale_b


def ldexp(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    x, y = promote("ldexp", floating(x), floating(y))
    return x * 2.0**y


@primitive
def _binary_exponent(x: Array) -> Array:
    return arrays.in_numpy(_exponents, x, dtype=x.dtype, shape=x.shape)


def _exponents(x: Array) -> Array:
    return np.array(np.frexp(x)[1], x.dtype, order="C")


def frexp(x: Tensor, name: str | None = None) -> tuple[Tensor, Tensor]:
    """Returns a mantissa of magnitude in [0.5, 1) and an exponent, both in the dtype of `x`."""
    exponent = _binary_exponent(x := floating(x))
    half = elementwise.floor(exponent / 2)  # The whole power of two may not be representable.
    return x * 2.0**-half * 2.0 ** (half - exponent), exponent


def sgn(x: Tensor, name: str | None = None) -> Tensor:
    """Returns the sign of a real number, or a complex number's direction."""
    if x._data.dtype.kind != "c":
        return elementwise.sign(x)
    return x / cast(where(x == 0, 1.0, abs(x)), x.dtype)
