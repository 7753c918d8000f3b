"""Activation functions."""

import math
from typing import Any

import numpy as np

from tensor.core import Tensor
from tensor.core.arrays import Array
from tensor.ops.arguments import as_axis, refuse
from tensor.ops.define import composite, primitive
from tensor.ops.elementwise import erf, maximum, minimum, saturate, sigmoid, tanh, unary
from tensor.ops.network.arguments import channel_shape, channels_last, require_floats, require_vectors
from tensor.ops.operands import cast, floating
from tensor.ops.search import where
from tensor.ops.shape import reshape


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
    "logsigmoid", lambda x: np.minimum(x, 0) - np.log1p(np.exp(-abs(x))), lambda grad, x: grad / (1 + np.exp(x))
)
softsign = unary("softsign", lambda x: x / (1 + abs(x)), lambda grad, x: grad / np.square(1 + abs(x)))


@composite
def softplus(x: Tensor, beta: float = 1, threshold: float = 20, name: str | None = None) -> Tensor:
    scaled = x * beta
    return where(scaled > threshold, x, log_sigmoid(-scaled) / -beta)


@composite
def mish(x: Tensor, name: str | None = None) -> Tensor:
    return x * tanh(softplus(x))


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
