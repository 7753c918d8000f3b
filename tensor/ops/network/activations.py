"""Activation functions."""

import math
from typing import Any

import numpy as np

from tensor.core import Tensor
from tensor.core.arrays import Array
from tensor.ops.arguments import as_axis, refuse
from tensor.ops.creation import detach
from tensor.ops.define import composite, primitive
from tensor.ops.elementwise import abs, erf, expm1, log, maximum, minimum, saturate, sigmoid, tanh, unary
from tensor.ops.in_place import variant
from tensor.ops.indexing import take_along_axis
from tensor.ops.network.arguments import channel_shape, channels_last, positions, require_floats, require_vectors
from tensor.ops.network.rearranging import split_axis
from tensor.ops.operands import cast, floating
from tensor.ops.random import rand_like
from tensor.ops.search import argmax, where
from tensor.ops.shape import reshape, split, squeeze

SELU_SCALE, SELU_ALPHA = 1.0507009873554805, 1.6732632423543772


@composite
def _relu(x: Tensor) -> Tensor:
    return maximum(x, 0)


_relu.gradient(x=lambda grad, out: grad * (out > 0))


def relu(x: Tensor, name: str | None = None) -> Tensor:
    return _relu(x)


@composite
def _hardswish(x: Tensor) -> Tensor:
    return minimum(maximum(x + 3, 0), 6) * x / 6


_hardswish.gradient(x=lambda grad, x: np.where(x <= -3, 0, np.where(x < 3, grad * (x / 3 + 0.5), grad)))


def hardswish(x: Tensor, name: str | None = None) -> Tensor:
    return _hardswish(floating(x))


@composite
def gelu(x: Tensor, approximate: bool | str = False, name: str | None = None) -> Tensor:
    if approximate in (False, "none"):
        return x * (erf(x * math.sqrt(0.5)) * 0.5 + 0.5)
    if approximate not in (True, "tanh"):
        raise ValueError(f"gelu: approximate must be a bool, 'tanh' or 'none', not {approximate!r}")
    # (1 + tanh(u)) / 2 is sigmoid(2u), which does not cancel for negative u.
    return x * sigmoid((x * x * 0.044715 + 1) * x * math.sqrt(8 / math.pi))


@composite
def relu6(x: Tensor, name: str | None = None) -> Tensor:
    return saturate(x, 0, 6)


@composite
def hardtanh(x: Tensor, min: float = -1.0, max: float = 1.0, name: str | None = None) -> Tensor:
    return saturate(x, min, max)


@composite
def hardsigmoid(x: Tensor, slope: float = 0.1666667, offset: float = 0.5, name: str | None = None) -> Tensor:
    return saturate(x * slope + offset, 0, 1)


@composite
def leaky_relu(x: Tensor, negative_slope: float = 0.01, name: str | None = None) -> Tensor:
    return where(x < 0, x * negative_slope, x)


@composite
def prelu(x: Tensor, weight: Tensor, data_format: str = "NCHW", name: str | None = None) -> Tensor:
    is_last = channels_last(data_format)
    is_shared = weight.size == 1 or x.ndim < 2
    require_vectors("prelu", x, 1 if is_shared else x._data.shape[-1 if is_last else 1], weight)
    return where(x > 0, x, x * reshape(weight, () if is_shared else channel_shape(x.ndim, is_last)))


@primitive
def _elu(x: Array, *, alpha: float) -> Array:
    return np.where(x > 0, x, np.expm1(x) * alpha)


_elu.gradient(x=lambda grad, x, alpha: np.where(x > 0, grad, grad * np.exp(x) * alpha))


def elu(x: Tensor, alpha: float = 1.0, name: str | None = None) -> Tensor:
    return _elu(floating(x), alpha=float(alpha))


@composite
def silu(x: Tensor, inplace: bool = False, name: str | None = None) -> Tensor:
    refuse("silu", "inplace", inplace)
    return x * sigmoid(x)


def swish(x: Tensor, name: str | None = None) -> Tensor:
    return silu(x)


# The op has the second name, under which pickle looks for the function.
log_sigmoid = logsigmoid = unary(
    "logsigmoid", lambda x: np.minimum(x, 0) - np.log1p(np.exp(-np.abs(x))), lambda grad, x: grad / (1 + np.exp(x))
)
softsign = unary("softsign", lambda x: x / (1 + np.abs(x)), lambda grad, x: grad / np.square(1 + np.abs(x)))


@composite
def softplus(x: Tensor, beta: float = 1, threshold: float = 20, name: str | None = None) -> Tensor:
    scaled = x * beta
    return where(scaled > threshold, x, log_sigmoid(-scaled) / -beta)


@composite
def mish(x: Tensor, name: str | None = None) -> Tensor:
    return x * tanh(softplus(x))


def celu(x: Tensor, alpha: float = 1.0, name: str | None = None) -> Tensor:
    if alpha == 0:
        raise ZeroDivisionError("celu: alpha must not be 0")
    return where(x > 0, x, expm1(where(x > 0, 0.0, x) / alpha) * alpha)


def selu(x: Tensor, scale: float = SELU_SCALE, alpha: float = SELU_ALPHA, name: str | None = None) -> Tensor:
    if scale <= 1 or alpha < 0:
        raise ValueError(f"selu: scale must be above 1 and alpha not negative, but they are {scale} and {alpha}")
    return elu(x, alpha) * scale


def hardshrink(x: Tensor, threshold: float = 0.5, name: str | None = None) -> Tensor:
    return where(abs(x) <= threshold, 0.0, x)


def softshrink(x: Tensor, threshold: float = 0.5, name: str | None = None) -> Tensor:
    if threshold < 0:
        raise ValueError(f"softshrink: threshold must not be negative, but is {threshold}")
    return where(abs(x) <= threshold, 0.0, where(x > 0, x - threshold, x + threshold))


def tanhshrink(x: Tensor, name: str | None = None) -> Tensor:
    return x - tanh(x)


def thresholded_relu(x: Tensor, threshold: float = 1.0, value: float = 0.0, name: str | None = None) -> Tensor:
    return where(x > threshold, x, float(value))


def rrelu(
    x: Tensor, lower: float = 1 / 8, upper: float = 1 / 3, training: bool = True, name: str | None = None
) -> Tensor:
    """A leaky ReLU whose slopes are random in training, and their mean otherwise."""
    if not 0 <= lower <= upper <= 1:
        raise ValueError(f"rrelu: 0 <= lower <= upper <= 1 must hold, but they are {lower} and {upper}")
    return where(x < 0, x * (rand_like(x) * (upper - lower) + lower if training else (lower + upper) / 2), x)


def glu(x: Tensor, axis: int = -1, name: str | None = None) -> Tensor:
    values, gates = split(x, 2, axis)
    return values * sigmoid(gates)


def swiglu(x: Tensor, y: Tensor | None = None, name: str | None = None) -> Tensor:
    """Without `y`, the two halves of the last axis serve as `x` and `y`."""
    gates, values = split(x, 2, -1) if y is None else (x, y)
    return silu(gates) * values


def maxout(x: Tensor, groups: int, axis: int = 1, name: str | None = None) -> Tensor:
    """The greatest of each run of `groups` channels."""
    within = as_axis(axis, x.ndim) + 1
    runs = split_axis(x, axis, [-1, groups])
    return squeeze(take_along_axis(runs, argmax(runs, within, True), within), within)


def exp_below(x: Array, top: Array) -> Array:
    shifted = x - top
    # A large temporary costs NumPy more in page faults than `exp` does; in a graph, a store would prevent fusion.
    return np.exp(shifted, out=shifted) if type(shifted) is np.ndarray else np.exp(shifted)


@primitive
def _softmax(x: Array, *, axis: int) -> Array:
    powers = exp_below(x, x.max(axis=axis, keepdims=True))
    return powers * (1 / powers.sum(axis=axis, keepdims=True))


_softmax.gradient(x=lambda grad, out, axis: out * (grad - (grad * out).sum(axis=axis, keepdims=True)))


@primitive
def _log_softmax(x: Array, *, axis: int) -> Array:
    shifted = x - x.max(axis=axis, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=axis, keepdims=True))


_log_softmax.gradient(x=lambda grad, out, axis: grad - np.exp(out) * grad.sum(axis=axis, keepdims=True))


def _along_axis(op: primitive, x: Tensor, axis: int, dtype: Any) -> Tensor:
    x = x if dtype is None else cast(x, dtype)
    require_floats(op.name, x)
    return op(x, axis=as_axis(axis, x.ndim))


def softmax(x: Tensor, axis: int = -1, dtype: Any = None, name: str | None = None) -> Tensor:
    return _along_axis(_softmax, x, axis, dtype)


def log_softmax(x: Tensor, axis: int = -1, dtype: Any = None, name: str | None = None) -> Tensor:
    return _along_axis(_log_softmax, x, axis, dtype)


def gumbel_softmax(
    x: Tensor, temperature: float = 1.0, hard: bool = False, axis: int = -1, name: str | None = None
) -> Tensor:
    """A soft random draw from the logits `x`. With `hard` it is one-hot, and has the soft draw's gradient."""
    if temperature <= 0:
        raise ValueError(f"gumbel_softmax: temperature must be positive, not {temperature}")
    soft = softmax((x - log(-log(maximum(rand_like(x), 1e-30)))) / temperature, axis)
    if not hard:
        return soft
    classes = reshape(positions(x, axis=axis), [-1] + [1] * (x.ndim - 1 - as_axis(axis, x.ndim)))
    return cast(classes == argmax(soft, axis, True), x.dtype) + (soft - detach(soft))


relu_, elu_, tanh_ = variant(relu, "relu_"), variant(elu, "elu_"), variant(tanh, "tanh_")
hardtanh_, leaky_relu_ = variant(hardtanh, "hardtanh_"), variant(leaky_relu, "leaky_relu_")
softmax_, thresholded_relu_ = variant(softmax, "softmax_"), variant(thresholded_relu, "thresholded_relu_")
