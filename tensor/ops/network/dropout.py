"""Dropout."""

from typing import Any

import numpy as np

from tensor.core import Tensor, describe
from tensor.core.arrays import Array
from tensor.ops.arguments import as_axes, refuse
from tensor.ops.creation import ones_like
from tensor.ops.define import primitive
from tensor.ops.network.activations import SELU_ALPHA, SELU_SCALE
from tensor.ops.network.arguments import channels_last, require_floats
from tensor.ops.random import draw
from tensor.ops.search import where


@primitive
def _dropout(x: Array, *, p: float, scale: float, axes: tuple[int, ...]) -> tuple[Array, Array]:
    bits = draw("bits", tuple([size if axis in axes else 1 for axis, size in enumerate(x.shape)]), np.uint32)
    keep = bits > int(p * (2**32 - 1))
    return x * keep * scale, keep


_dropout.gradient(x=lambda grad, saved, scale: grad * saved[0] * scale)


def dropout(
    x: Tensor,
    p: float = 0.5,
    axis: Any = None,
    training: bool = True,
    inplace: bool = False,
    mode: str = "upscale_in_train",
    name: str | None = None,
) -> Tensor:
    """Elements that differ only along axes outside `axis` are dropped together."""
    refuse("dropout", "inplace", inplace)
    p = float(p)
    if not 0 <= p <= 1:
        raise ValueError(f"dropout: p must be between 0 and 1, not {p}")
    if mode not in ("upscale_in_train", "downscale_in_infer"):
        raise ValueError(f"dropout: mode must be 'upscale_in_train' or 'downscale_in_infer', not {mode!r}")
    upscales = mode == "upscale_in_train"
    if p == 0:
        return x
    if not training:
        return x * (1 if upscales else 1 - p)  # A new tensor either way, so that a write to it spares `x`.
    require_floats("dropout", x)
    return _dropout(x, p=p, scale=1 / (1 - p) if upscales and p < 1 else 1.0, axes=as_axes(axis, x.ndim))


def _whole_channels(rank: int, x: Tensor, p: float, training: bool, data_format: str) -> Tensor:
    if x.ndim != rank + 2:
        raise ValueError(f"dropout{rank}d: the input must have {rank + 2} axes, but is a {describe(x)}")
    return dropout(x, p, [0, -1 if channels_last(data_format) else 1], training)


def dropout1d(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """Drops whole channels of [n, c, length], or of [c, length]."""
    refuse("dropout1d", "inplace", inplace)
    return dropout(input, p, 0, training) if input.ndim == 2 else _whole_channels(1, input, p, training, "NCL")


def dropout2d(
    x: Tensor, p: float = 0.5, training: bool = True, data_format: str = "NCHW", name: str | None = None
) -> Tensor:
    return _whole_channels(2, x, p, training, data_format)


def dropout3d(
    x: Tensor, p: float = 0.5, training: bool = True, data_format: str = "NCDHW", name: str | None = None
) -> Tensor:
    return _whole_channels(3, x, p, training, data_format)


def _self_normalizing(x: Tensor, p: float, training: bool, axes: list[int] | None) -> Tensor:
    """Dropped elements take SELU's least value. An affine map then restores a mean of 0 and a variance of 1."""
    if not training or p in (0, 1):
        return dropout(x, p, training=training)
    least = -SELU_SCALE * SELU_ALPHA
    is_kept = dropout(ones_like(x), p, axes) > 0
    return (where(is_kept, x, least) - least * p) * ((1 - p) * (1 + p * least**2)) ** -0.5


def alpha_dropout(x: Tensor, p: float = 0.5, training: bool = True, name: str | None = None) -> Tensor:
    return _self_normalizing(x, p, training, None)


def feature_alpha_dropout(x: Tensor, p: float = 0.5, training: bool = True, name: str | None = None) -> Tensor:
    return _self_normalizing(x, p, training, [0, 1])
