"""Normalization."""

import math
from typing import Any

import numpy as np

from tensor.core import Tensor, arrays, describe
from tensor.core.arrays import Array, Shape
from tensor.ops.arguments import as_ints, refuse
from tensor.ops.creation import clone, detach
from tensor.ops.define import composite, primitive
from tensor.ops.elementwise import clip, rsqrt
from tensor.ops.network.arguments import (
    Sizes,
    channel_shape,
    channels_last,
    from_channels_first,
    per_axis,
    require_floats,
    require_vectors,
    to_channels_first,
)
from tensor.ops.network.padding import pad
from tensor.ops.products import matmul
from tensor.ops.reduction import Axes, mean, vector_norm
from tensor.ops.shape import flatten, moveaxis, reshape, reshaped_back, squeeze
from tensor.ops.writes import overwrite


def _mean(x: Array, axes: Axes) -> Array:
    wide = np.promote_types(x.dtype, np.float32)
    total = arrays.summed(x, axes, wide)
    return (total / math.prod([x.shape[axis] for axis in axes])).astype(x.dtype, copy=False)


@primitive
def _standardize(x: Array, *, axes: Axes, epsilon: float) -> list[Array]:
    """The result, the mean and the biased variance. The mean passes no gradient back."""
    mean = _mean(x, axes)
    centered = x - mean
    variance = _mean(centered * centered, axes)
    return [centered * (1 / np.sqrt(variance + epsilon)), mean, variance]


def _standardize_gradient(grad: list[Array], out: list[Array], axes: Axes, epsilon: float) -> Array:
    """The variance gets a gradient only in a second derivative, because this rule reads it."""
    given, result, spread = grad[0], out[0], out[2] + epsilon
    count = math.prod([result.shape[axis] for axis in axes])
    along_result = _mean(given * result, axes) - grad[2] * spread * (2 / count)
    return (given - _mean(given, axes) - result * along_result) * (1 / np.sqrt(spread))


_standardize.gradient(x=_standardize_gradient)


def affine(x: Tensor, weight: Tensor | None, bias: Tensor | None, shape: Shape) -> Tensor:
    x = x if weight is None else x * reshape(weight, shape)
    return x if bias is None else x + reshape(bias, shape)


@composite
def layer_norm(
    x: Tensor,
    normalized_shape: Sizes,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    epsilon: float = 1e-5,
    name: str | None = None,
) -> Tensor:
    shape = as_ints(normalized_shape)
    if not shape or x._data.shape[-len(shape) :] != shape:
        raise ValueError(f"layer_norm: a {describe(x)} does not end in the normalized_shape {list(shape)}")
    weight, bias = (
        each if each is None or each._data.shape != shape or each.ndim == 1 else flatten(each)
        for each in (weight, bias)
    )
    require_vectors("layer_norm", x, math.prod(shape), weight, bias)
    result = _standardize(x, axes=tuple(range(x.ndim - len(shape), x.ndim)), epsilon=arrays.weak(epsilon))[0]
    return affine(result, weight, bias, shape)


@primitive
def _grouped(x: Array, *, groups: int) -> Array:
    return x.reshape(x.shape[0], groups, math.prod(x.shape[1:]) // groups)


@primitive
def _reshape_as(x: Array, like: Array) -> Array:
    return x.reshape(like.shape)


_grouped.gradient(x=reshaped_back)
_reshape_as.gradient(x=reshaped_back)


@composite
def group_norm(
    x: Tensor,
    num_groups: int,
    epsilon: float = 1e-5,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Tensor:
    if epsilon is None or isinstance(epsilon, Tensor):
        raise TypeError("group_norm: epsilon must be a number; it comes before weight and bias")
    is_last = channels_last(data_format)
    x = to_channels_first("group_norm", x, max(x.ndim - 2, 0), is_last)
    if num_groups < 1 or x._data.shape[1] % num_groups:
        raise ValueError(f"group_norm: num_groups={num_groups} must divide the channels of a {describe(x)}")
    require_vectors("group_norm", x, x._data.shape[1], weight, bias)
    result = _standardize(_grouped(x, groups=num_groups), axes=(2,), epsilon=arrays.weak(epsilon))[0]
    return from_channels_first(affine(_reshape_as(result, x), weight, bias, channel_shape(x.ndim)), is_last)


def instance_norm(
    x: Tensor,
    running_mean: Tensor | None = None,
    running_var: Tensor | None = None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    use_input_stats: bool = True,
    momentum: float = 0.9,
    eps: float = 1e-5,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Tensor:
    """Standardizes each channel of each sample. As in Paddle, it neither reads nor updates running statistics."""
    refuse("instance_norm", "use_input_stats=False", not use_input_stats)
    is_last = channels_last(data_format)
    x = to_channels_first("instance_norm", x, max(x.ndim - 2, 0), is_last)
    require_vectors("instance_norm", x, x._data.shape[1], weight, bias)
    result = _standardize(x, axes=tuple(range(2, x.ndim)), epsilon=arrays.weak(eps))[0]
    return from_channels_first(affine(result, weight, bias, channel_shape(x.ndim)), is_last)


def rms_norm(
    input: Tensor, normalized_shape: Sizes, weight: Tensor | None = None, eps: float = 1e-5, name: str | None = None
) -> tuple[Tensor, Tensor]:
    """Divides by the root of the mean square. As in Paddle, it also returns the reciprocal of that root."""
    shape = as_ints(normalized_shape)
    if not shape or input._data.shape[-len(shape) :] != shape:
        raise ValueError(f"rms_norm: a {describe(input)} does not end in the normalized_shape {list(shape)}")
    require_floats("rms_norm", input, weight)
    axes = list(range(input.ndim - len(shape), input.ndim))
    factor = rsqrt(mean(input * input, axes, True) + eps)
    return affine(input * factor, weight, None, shape), squeeze(detach(factor), axes)


def local_response_norm(
    x: Tensor,
    size: int,
    alpha: float = 1e-4,
    beta: float = 0.75,
    k: float = 1.0,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Tensor:
    """Divides by `(k + alpha * m) ** beta`, where `m` is the mean square of `size` neighbouring channels."""
    is_last, [size] = channels_last(data_format), per_axis("size", size, 1)
    x = to_channels_first("local_response_norm", x, max(x.ndim - 2, 1), is_last)
    squares = pad(x * x, [0, 0, size // 2, (size - 1) // 2] + [0, 0] * (x.ndim - 2))
    shifted = [squares[:, at : at + 1 - size or None] for at in range(size)]
    return from_channels_first(x / (sum(shifted[1:], shifted[0]) * (alpha / size) + k) ** beta, is_last)


def batch_norm(
    x: Tensor,
    running_mean: Tensor,
    running_var: Tensor,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    training: bool = False,
    momentum: float = 0.9,
    epsilon: float = 1e-5,
    data_format: str = "NCHW",
    use_global_stats: bool | None = None,
    name: str | None = None,
) -> Tensor:
    """With the batch's own statistics, it also updates the running ones in place."""
    if x.ndim < 2:
        raise ValueError(f"batch_norm: a {describe(x)} has no channels")
    is_last = channels_last(data_format)
    channels, shape = x.ndim - 1 if is_last else 1, channel_shape(x.ndim, is_last)
    require_vectors("batch_norm", x, x._data.shape[channels], running_mean, running_var, weight, bias)
    if use_global_stats or (use_global_stats is None and not training):
        result = (x - reshape(running_mean, shape)) * reshape(rsqrt(running_var + epsilon), shape)
        return affine(result, weight, bias, shape)
    axes = tuple([axis for axis in range(x.ndim) if axis != channels])
    result, *statistics = _standardize(x, axes=axes, epsilon=arrays.weak(epsilon))
    for running, latest in zip((running_mean, running_var), statistics):
        overwrite(running, running * momentum + flatten(detach(latest)) * (1 - momentum))
    return affine(result, weight, bias, shape)


@composite
def normalize(
    x: Tensor, p: Any = 2, axis: int = 1, epsilon: float = 1e-12, out: None = None, name: str | None = None
) -> Tensor:
    refuse("normalize", "out", out is not None)
    return x / clip(vector_norm(x, p, 0 if x.ndim == 1 and axis == 1 else axis, True), epsilon)


def as_rows(weight: Tensor, axis: Any) -> Tensor:
    """A matrix with a row for each index of `axis`."""
    return reshape(moveaxis(weight, axis, 0), [0, -1])


def power_iterations(
    weight: Tensor, axis: Any, u: Tensor, v: Tensor, count: int, epsilon: float
) -> tuple[Tensor, Tensor]:
    """Better estimates than `u` and `v` of the weight's first singular vectors. They are copies, with no gradient."""
    matrix, u, v = as_rows(detach(weight), axis), clone(detach(u)), clone(detach(v))
    for _ in range(count):
        v = normalize(matmul(u, matrix), epsilon=epsilon)
        u = normalize(matmul(matrix, v), epsilon=epsilon)
    return u, v


def spectral_normalized(weight: Tensor, axis: Any, u: Tensor, v: Tensor) -> Tensor:
    """Divides by the singular value that belongs to the vectors `u` and `v`."""
    return weight / matmul(u, matmul(as_rows(weight, axis), v))
