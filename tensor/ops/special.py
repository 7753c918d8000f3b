"""The gamma function's family and the inverse of `erf`. NumPy lacks them, so each is a series in float64."""

import functools
import math

import numpy as np

from tensor.core import Tensor, arrays
from tensor.core.arrays import Array
from tensor.ops.arguments import as_int
from tensor.ops.define import composite, primitive
from tensor.ops.elementwise import unary
from tensor.ops.operands import floating

__all__ = ["digamma", "erfinv", "gammaln", "lgamma", "multigammaln", "polygamma"]

_BERNOULLI = {2: 1 / 6, 4: -1 / 30, 6: 1 / 42, 8: -1 / 30, 10: 5 / 66, 12: -691 / 2730, 14: 7 / 6}
_SHIFT = 10  # From here up, Stirling's series with those terms is good to the last digits of a float64.


def _stirling(x: Array, order: int) -> Array:
    """Returns the terms with Bernoulli numbers in this derivative of log-gamma, less their common sign."""
    inverse, total = 1 / x, 0.0
    for k, number in reversed(_BERNOULLI.items()):
        total = total * inverse * inverse + number * math.factorial(k + order - 2) / math.factorial(k)
    return total * inverse ** (order + 1)


def _lgamma(x: Array) -> Array:
    wide = x.astype(np.float64)
    positive = np.where(wide > 0, wide, 1 - wide)
    is_near = positive < _SHIFT
    near, far = np.where(is_near, positive, 1), np.where(is_near, positive + _SHIFT, positive)
    skipped = np.where(is_near, functools.reduce(np.multiply, [near + step for step in range(_SHIFT)]), 1)
    value = (far - 0.5) * np.log(far) - far + math.log(2 * math.pi) / 2 + _stirling(far, 0) - np.log(skipped)
    reflected = np.log(math.pi / abs(np.sin(math.pi * (wide - np.rint(wide))))) - value
    value = np.where((wide == 1) | (wide == 2), 0, np.where(wide > 0, value, reflected))
    return np.where(np.isinf(wide), np.inf, value).astype(x.dtype)


def _cotangent_derivative(x: Array, n: int) -> Array:
    """Returns the nth derivative of `pi * cot(pi * x)`, which is a polynomial in the cotangent."""
    coefficients = np.array([math.pi, 0.0])
    for _ in range(n):
        coefficients = np.polymul(np.polyder(coefficients), [-math.pi, 0, -math.pi])
    cotangent = 1 / np.tan(math.pi * (x - np.rint(x)))
    return functools.reduce(lambda total, each: total * cotangent + each, coefficients.tolist())


@primitive
def _polygamma(x: Array, *, n: int) -> Array:
    wide = x.astype(np.float64)
    positive = np.where(wide > 0, wide, 1 - wide)
    far = positive + _SHIFT
    leading = math.factorial(n - 1) / far**n if n else -np.log(far)
    skipped = functools.reduce(np.add, [1 / (positive + step) ** (n + 1) for step in range(_SHIFT)])
    total = leading + (skipped + 0.5 / far ** (n + 1)) * math.factorial(n) + _stirling(far, n + 1)
    return np.where(wide > 0, total if n % 2 else -total, -total - _cotangent_derivative(wide, n)).astype(x.dtype)


_polygamma.gradient(x=lambda grad, x, n: grad * _polygamma.on_arrays(x, n=n + 1))


def polygamma(x: Tensor, n: int, name: str | None = None) -> Tensor:
    """Returns the nth derivative of `digamma`."""
    if (order := arrays.fixed(as_int(n))) < 0:
        raise ValueError(f"polygamma: n must be at least 0, not {order}")
    return _polygamma(floating(x), n=order)


def digamma(x: Tensor, name: str | None = None) -> Tensor:
    return polygamma(x, 0)


lgamma = gammaln = unary("lgamma", _lgamma, lambda grad, x: grad * _polygamma.on_arrays(x, n=0))


@composite
def multigammaln(x: Tensor, p: int, name: str | None = None) -> Tensor:
    if p < 1:
        raise ValueError(f"multigammaln: p must be at least 1, not {p}")
    return sum((lgamma(x - at / 2) for at in range(1, p)), lgamma(x)) + p * (p - 1) / 4 * math.log(math.pi)


def _erfinv(x: Array) -> Array:
    """Starts from Winitzki's approximation, which has three digits, and triples them twice by Halley's method."""
    wide = x.astype(np.float64)
    logarithm = np.log1p(-wide) + np.log1p(wide)
    middle = 2 / (math.pi * 0.147) + logarithm / 2
    root = np.copysign(np.sqrt(abs(np.sqrt(middle * middle - logarithm / 0.147) - middle)), wide)
    for _ in range(2):
        step = (arrays.erf(root) - wide) * np.exp(root * root) * (math.sqrt(math.pi) / 2)
        root = root - step / (1 + root * step)
    return np.where(abs(wide) == 1, wide * np.inf, root).astype(x.dtype)


erfinv = unary("erfinv", _erfinv, lambda grad, out: grad * np.exp(out * out) * (math.sqrt(math.pi) / 2))


def _gamma_sample_slopes(shape: Array, sample: Array) -> Array:
    """Returns -(dF / d shape) / (dF / dx), for the distribution function F, from its power series."""
    shape, x = shape.astype(np.float64), np.maximum(sample.astype(np.float64), np.finfo(np.float64).tiny)
    term, gap = x / shape, _polygamma.forward(shape + 1, n=0) - np.log(x)
    total, count = term * gap, 0
    while np.any(term * (1 + abs(gap)) > 1e-16 * abs(total)):
        count += 1
        term, gap = term * x / (shape + count), gap + 1 / (shape + count)
        total = total + term * gap
    return np.array(total, sample.dtype, order="C")


def gamma_sample_slope(shape: Array, sample: Array) -> Array:
    """Returns how a draw from a gamma distribution moves with the shape parameter, while its quantile stays."""
    return arrays.in_numpy(_gamma_sample_slopes, shape, sample, dtype=sample.dtype, shape=sample.shape)
