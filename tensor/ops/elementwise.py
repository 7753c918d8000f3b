"""Arithmetic and mathematical functions, element by element."""

import math
import sys
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from tensor.core import Tensor, arrays
from tensor.core.arrays import Array
from tensor.ops.arguments import as_int, is_label, refuse
from tensor.ops.define import Rule, composite, primitive
from tensor.ops.operands import cast, floating, promote

__all__ = [
    "abs", "acos", "acosh", "asin", "asinh", "atan", "atan2", "atanh", "ceil", "clip", "cos", "cosh", "erf", "exp",
    "expm1", "floor", "floor_divide", "lerp", "log", "log1p", "log2", "log10", "maximum", "minimum", "mod", "multiply",
    "neg", "pow", "reciprocal", "remainder", "round", "rsqrt", "scale", "sigmoid", "sign", "sin", "sinh", "sqrt",
    "square", "tan", "tanh", "trunc",
]  # fmt: skip


BY_FORWARD: dict[Any, Callable[..., Tensor]] = {}  # The op for a ufunc, for recording a gradient rule that calls it.


class Unary(Protocol):
    def __call__(self, x: Tensor, name: str | None = None) -> Tensor: ...


class Binary(Protocol):
    def __call__(self, x: Any, y: Any, name: str | None = None) -> Tensor: ...


def _name(function: Any, label: str) -> None:
    """Names a function after the variable that will hold it in the module that defines the op, for pickle to find."""
    function.__name__ = function.__qualname__ = label
    function.__module__ = sys._getframe(2).f_globals["__name__"]


def unary(label: str, forward: Callable[[Array], Array], rule: Rule | None = None, floats: bool = True) -> Unary:
    """Defines an op of one operand, and returns its public function. With `floats`, integers are converted first."""
    op = primitive(lambda x: forward(x), label)
    if rule:
        op.gradient(x=rule)

    def function(x: Tensor, name: str | None = None) -> Tensor:
        if not isinstance(x, Tensor):
            raise TypeError(f"{label}: the operand must be a tensor, not a {type(x).__name__}")
        return op(floating(x) if floats else x)

    _name(function, label)
    BY_FORWARD[forward] = function
    return function


def binary(label: str, forward: Callable[[Array, Array], Array], floats: bool = False, **rules: Rule) -> Binary:
    op = primitive(lambda x, y: forward(x, y), label)
    op.gradient(**rules)

    def function(x: Any, y: Any, name: str | None = None) -> Tensor:
        x, y = promote(label, x, y)
        if floats:
            x, y = (floating(each) if isinstance(each, Tensor) else each for each in (x, y))
        return op(x, y)

    _name(function, label)
    BY_FORWARD[forward] = function
    return function


def _share(grad: Array, wins: Array, ties: Array) -> Array:
    return np.where(wins, grad, np.where(ties, grad * 0.5, 0))


def _by_nonzero(divide: Callable[[Array, Array], Array]) -> Callable[[Array, Array], Array]:
    def checked(x: Array, y: Array) -> Array:
        result = divide(x, y)
        if result.dtype.kind != "f":
            arrays.check(y != 0, ValueError, "integer division by zero")
        return result

    return checked


def _power_by_base(grad: Array, x: Array, y: Array) -> Array:
    if type(y) in (int, float):
        return grad * (y * x if y == 2 else y * x ** (y - 1) if y else 0)
    return np.where(y == 0, 0, grad * y * x ** (y - 1))


def _power_by_exponent(grad: Array, x: Array, out: Array) -> Array:
    base = arrays.asarray(x, out.dtype)
    return grad * out * np.log(np.where(base == 0, 1, base))


def _round(x: Array) -> Array:
    return np.rint(x) if x.dtype.kind == "f" else x.copy()


def _sigmoid(x: Array) -> Array:
    return 1 / (1 + np.exp(-x))


def _slope_of_abs(x: Array) -> Array:
    return np.sign(x) if x.dtype.kind != "c" else np.conjugate(x) / np.where(x == 0, 1, np.absolute(x))


def _flat(grad: Array) -> Array:
    return np.zeros_like(grad)


add = binary("add", np.add, x=lambda grad: grad, y=lambda grad: grad)
subtract = binary("subtract", np.subtract, x=lambda grad: grad, y=lambda grad: -grad)
multiply = binary("multiply", np.multiply, x=lambda grad, y: grad * y, y=lambda grad, x: grad * x)
divide = binary("divide", np.divide, True, x=lambda grad, y: grad / y, y=lambda grad, y, out: -grad * out / y)
floor_divide = binary("floor_divide", _by_nonzero(np.floor_divide))
remainder = binary("remainder", _by_nonzero(np.remainder), x=lambda grad: grad, y=lambda grad, x, y: -grad * (x // y))
pow = binary("pow", lambda x, y: x**y, x=_power_by_base, y=_power_by_exponent)
maximum = binary(
    "maximum",
    np.maximum,
    x=lambda grad, x, y: _share(grad, x > y, x == y),
    y=lambda grad, x, y: _share(grad, y > x, x == y),
)
minimum = binary(
    "minimum",
    np.minimum,
    x=lambda grad, x, y: _share(grad, x < y, x == y),
    y=lambda grad, x, y: _share(grad, y < x, x == y),
)
atan2 = binary(
    "atan2",
    np.arctan2,
    True,
    x=lambda grad, x, y: grad * y / (x * x + y * y),
    y=lambda grad, x, y: -grad * x / (x * x + y * y),
)
mod = remainder

neg = unary("neg", np.negative, lambda grad: -grad, floats=False)
abs = unary("abs", np.absolute, lambda grad, x: grad * _slope_of_abs(x), floats=False)
sign = unary("sign", np.sign, _flat, floats=False)
square = unary("square", np.square, lambda grad, x: grad * 2 * x, floats=False)
floor = unary("floor", np.floor, _flat, floats=False)
ceil = unary("ceil", np.ceil, _flat, floats=False)
trunc = unary("trunc", np.trunc, _flat, floats=False)
_round_to_whole = unary("round", _round, _flat, floats=False)
reciprocal = unary("reciprocal", np.reciprocal, lambda grad, out: -grad * out * out)
sqrt = unary("sqrt", np.sqrt, lambda grad, out: grad * 0.5 / out)
rsqrt = unary("rsqrt", lambda x: 1 / np.sqrt(x), lambda grad, out: grad * -0.5 * out * out * out)
exp = unary("exp", np.exp, lambda grad, out: grad * out)
expm1 = unary("expm1", np.expm1, lambda grad, out: grad * (out + 1))
log = unary("log", np.log, lambda grad, x: grad / x)
log2 = unary("log2", np.log2, lambda grad, x: grad / (x * math.log(2)))
log10 = unary("log10", np.log10, lambda grad, x: grad / (x * math.log(10)))
log1p = unary("log1p", np.log1p, lambda grad, x: grad / (x + 1))
sin = unary("sin", np.sin, lambda grad, x: grad * np.cos(x))
cos = unary("cos", np.cos, lambda grad, x: -grad * np.sin(x))
tan = unary("tan", np.tan, lambda grad, out: grad * (1 + out * out))
asin = unary("asin", np.arcsin, lambda grad, x: grad / np.sqrt(1 - x * x))
acos = unary("acos", np.arccos, lambda grad, x: -grad / np.sqrt(1 - x * x))
atan = unary("atan", np.arctan, lambda grad, x: grad / (1 + x * x))
sinh = unary("sinh", np.sinh, lambda grad, x: grad * np.cosh(x))
cosh = unary("cosh", np.cosh, lambda grad, x: grad * np.sinh(x))
tanh = unary("tanh", np.tanh, lambda grad, out: grad * (1 - out * out))
asinh = unary("asinh", np.arcsinh, lambda grad, x: grad / np.sqrt(x * x + 1))
acosh = unary("acosh", np.arccosh, lambda grad, x: grad / np.sqrt(x * x - 1))
atanh = unary("atanh", np.arctanh, lambda grad, x: grad / (1 - x * x))
erf = unary("erf", arrays.erf, lambda grad, x: grad * (2 / math.sqrt(math.pi)) * np.exp(-x * x))
sigmoid = unary("sigmoid", _sigmoid, lambda grad, out: grad * out * (1 - out))


def round(x: Tensor, decimals: int = 0, name: str | None = None) -> Tensor:
    """Halves go to the even neighbour. As in Paddle, integers stay as they are, even for negative `decimals`."""
    places = 0 if is_label(decimals) else arrays.fixed(as_int(decimals))
    if not places or not isinstance(x, Tensor) or x._data.dtype.kind != "f":
        return _round_to_whole(x)
    wide = cast(x, np.promote_types(x._data.dtype, np.float32))
    if places > 0:
        return cast(_round_to_whole(wide * 10.0**places) / 10.0**places, x.dtype)
    return cast(_round_to_whole(wide / 10.0**-places) * 10.0**-places, x.dtype)


@primitive
def _clip(x: Array, low: Any, high: Any, *, closed: bool) -> Array:
    result = x.copy() if low is None and high is None else x if low is None else np.maximum(x, low)
    return (result if high is None else np.minimum(result, high)).astype(x.dtype, copy=False)


def _clip_gradient(grad: Array, x: Array, low: Any, high: Any, closed: bool) -> Array:
    grad = grad if low is None else np.where(x >= low if closed else x > low, grad, 0)
    return grad if high is None else np.where(x <= high if closed else x < high, grad, 0)


_clip.gradient(x=_clip_gradient)


def clip(x: Tensor, min: Any = None, max: Any = None, name: str | None = None) -> Tensor:
    if "f" in (each._data.dtype.kind if isinstance(each, Tensor) else arrays.number_kind(each) for each in (min, max)):
        x = floating(x)
    return _clip(x, arrays.weak(min), arrays.weak(max), closed=True)


def saturate(x: Tensor, low: float, high: float) -> Tensor:
    """`clip`, but with no gradient at the bounds themselves, as activations have it."""
    return _clip(floating(x), arrays.weak(low), arrays.weak(high), closed=False)


def scale(
    x: Tensor,
    scale: Any = 1.0,
    bias: Any = 0.0,
    bias_after_scale: bool = True,
    act: None = None,
    name: str | None = None,
) -> Tensor:
    refuse("scale", "act", act is not None)
    if x._data.dtype.kind != "f":
        scale, bias = int(scale), int(bias)
    return (x * scale + bias if bias_after_scale else (x + bias) * scale).astype(x.dtype)


@composite
def lerp(x: Tensor, y: Tensor, weight: Any, name: str | None = None) -> Tensor:
    return x + (y - x) * weight
