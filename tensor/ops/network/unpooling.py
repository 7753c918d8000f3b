"""Putting the maxima of a pooling back where they came from."""

import math
from typing import Any

import numpy as np

from tensor.core import Tensor, arrays
from tensor.core.arrays import Array, Shape
from tensor.ops.arguments import as_ints
from tensor.ops.define import primitive
from tensor.ops.indexing import along_axis
from tensor.ops.network.arguments import (
    Sizes,
    channels_last,
    from_channels_first,
    per_axis,
    require_same_shape,
    to_channels_first,
)
from tensor.ops.network.common import check_range
from tensor.ops.operands import require_integers


def _rows(x: Array) -> Array:
    return x.reshape(*x.shape[:2], math.prod(x.shape[2:]))


@primitive
def _max_unpool(x: Array, indices: Array, *, sizes: Shape | None, strides: Shape, margins: Shape) -> Array:
    if sizes is None:
        sizes = tuple([(size - 1) * stride + margin for size, stride, margin in zip(x.shape[2:], strides, margins)])
    check_range(indices, math.prod(sizes), "every index")
    result = arrays.zeros((*x.shape[:2], math.prod(sizes)), x.dtype)
    result[along_axis(result.shape, _rows(indices), 2)] = _rows(x)
    return result.reshape(*x.shape[:2], *sizes)


_max_unpool.gradient(x=lambda grad, indices: np.take_along_axis(_rows(grad), _rows(indices), 2).reshape(indices.shape))


def _unpool(
    rank: int,
    x: Tensor,
    indices: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None,
    padding: Sizes,
    data_format: str,
    output_size: Any,
) -> Tensor:
    name, is_last = f"max_unpool{rank}d", channels_last(data_format)
    require_integers(name, x, indices)
    require_same_shape(name, x, indices)
    widths = per_axis("kernel_size", kernel_size, rank)
    strides = widths if stride is None else per_axis("stride", stride, rank)
    margins = tuple([width - 2 * pad for width, pad in zip(widths, per_axis("padding", padding, rank, 0))])
    sizes = None if output_size is None else as_ints(output_size)
    if sizes is not None and len(sizes) != rank:
        if len(sizes) != rank + 2:
            raise ValueError(f"{name}: output_size must have {rank} or {rank + 2} sizes, not {len(sizes)}")
        sizes = sizes[1:-1] if is_last else sizes[2:]
    x, indices = (to_channels_first(name, each, rank, is_last) for each in (x, indices))
    return from_channels_first(_max_unpool(x, indices, sizes=sizes, strides=strides, margins=margins), is_last)


def max_unpool1d(
    x: Tensor,
    indices: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    data_format: str = "NCL",
    output_size: Any = None,
    name: str | None = None,
) -> Tensor:
    return _unpool(1, x, indices, kernel_size, stride, padding, data_format, output_size)


def max_unpool2d(
    x: Tensor,
    indices: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    data_format: str = "NCHW",
    output_size: Any = None,
    name: str | None = None,
) -> Tensor:
    return _unpool(2, x, indices, kernel_size, stride, padding, data_format, output_size)


def max_unpool3d(
    x: Tensor,
    indices: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    data_format: str = "NCDHW",
    output_size: Any = None,
    name: str | None = None,
) -> Tensor:
    return _unpool(3, x, indices, kernel_size, stride, padding, data_format, output_size)
