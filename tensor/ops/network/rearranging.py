"""Ops that move an image's elements between its space and its channels."""

import itertools
import math
from typing import Any

from numpy.lib.stride_tricks import sliding_window_view

from tensor.algorithms.windows import Geometry, padded
from tensor.core import Tensor, arrays, describe
from tensor.core.arrays import Array, Shape
from tensor.ops.arguments import as_axis, as_ints
from tensor.ops.define import primitive
from tensor.ops.network.arguments import Sizes, channels_last, from_channels_first, per_axis, to_channels_first
from tensor.ops.network.padding import pad
from tensor.ops.shape import concat, flatten, reshaped_back, transpose


@primitive
def _split_axis(x: Array, *, axis: int, sizes: Shape) -> Array:
    size, known = x.shape[axis], math.prod([each for each in sizes if each != -1])
    sizes = tuple([size // known if each == -1 else each for each in sizes])
    if math.prod(sizes) != size:
        raise ValueError(f"axis {axis} does not divide into {known} parts")
    return x.reshape(*x.shape[:axis], *sizes, *x.shape[axis + 1 :])


_split_axis.gradient(x=reshaped_back)


def split_axis(x: Tensor, axis: int, sizes: Any) -> Tensor:
    """Turns one axis into several. One of `sizes` may be -1."""
    return _split_axis(x, axis=as_axis(axis, x.ndim), sizes=as_ints(sizes))


def pixel_shuffle(x: Tensor, upscale_factor: int, data_format: str = "NCHW", name: str | None = None) -> Tensor:
    """[n, c * f * f, h, w] becomes [n, c, h * f, w * f]."""
    is_last, [factor] = channels_last(data_format), per_axis("upscale_factor", upscale_factor, 1)
    blocks = split_axis(to_channels_first("pixel_shuffle", x, 2, is_last), 1, [-1, factor, factor])
    return from_channels_first(flatten(flatten(transpose(blocks, [0, 1, 4, 2, 5, 3]), 4), 2, 3), is_last)


def pixel_unshuffle(x: Tensor, downscale_factor: int, data_format: str = "NCHW", name: str | None = None) -> Tensor:
    """Undoes `pixel_shuffle`."""
    is_last, [factor] = channels_last(data_format), per_axis("downscale_factor", downscale_factor, 1)
    x = to_channels_first("pixel_unshuffle", x, 2, is_last)
    blocks = split_axis(split_axis(x, 3, [-1, factor]), 2, [-1, factor])
    return from_channels_first(flatten(transpose(blocks, [0, 1, 3, 5, 2, 4]), 1, 3), is_last)


def channel_shuffle(x: Tensor, groups: int, data_format: str = "NCHW", name: str | None = None) -> Tensor:
    """Deals the channels out, so that neighbours come from different groups."""
    is_last, [groups] = channels_last(data_format), per_axis("groups", groups, 1)
    grouped = split_axis(to_channels_first("channel_shuffle", x, 2, is_last), 1, [groups, -1])
    return from_channels_first(flatten(transpose(grouped, [0, 2, 1, 3, 4]), 1, 2), is_last)


def temporal_shift(
    x: Tensor, seg_num: int, shift_ratio: float = 0.25, name: str | None = None, data_format: str = "NCHW"
) -> Tensor:
    """In each run of `seg_num` frames, a share of the channels comes from the frame before, and one from the next."""
    is_last = channels_last(data_format)
    clips = split_axis(to_channels_first("temporal_shift", x, 2, is_last), 0, [-1, seg_num])
    channels = arrays.fixed(clips._data.shape[2])
    first, second = int(channels * shift_ratio), int(channels * 2 * shift_ratio)
    earlier = pad(clips[:, :, :first], [0, 0, 1, -1] + [0] * 6)
    later = pad(clips[:, :, first:second], [0, 0, -1, 1] + [0] * 6)
    return from_channels_first(flatten(concat([earlier, later, clips[:, :, second:]], 2), 0, 1), is_last)


def _window_counts(sizes: Shape, taps: Shape, how: Geometry) -> Shape:
    slack = [size + sum(pad) - (tap - 1) * gap - 1 for size, pad, tap, gap in zip(sizes, how.pads, taps, how.dilations)]
    if any(each < 0 for each in slack):
        raise ValueError("the kernel is larger than the padded image")
    return tuple([each // stride + 1 for each, stride in zip(slack, how.strides)])


def _columns(x: Array, taps: Shape, how: Geometry) -> Array:
    count = math.prod(_window_counts(x.shape[2:], taps, how))
    spans = tuple([(tap - 1) * gap + 1 for tap, gap in zip(taps, how.dilations)])
    windows: Array = sliding_window_view(padded(x, how.pads), spans, (2, 3))
    windows = windows[(..., *[slice(None, None, step) for step in (*how.strides, *how.dilations)])]
    return windows.transpose(0, 1, 4, 5, 2, 3).copy().reshape(x.shape[0], x.shape[1] * math.prod(taps), count)


def _summed_columns(columns: Array, sizes: Shape, taps: Shape, how: Geometry) -> Array:
    counts, (batch, rows, count) = _window_counts(sizes, taps, how), columns.shape
    if rows % math.prod(taps) or count != math.prod(counts):
        raise ValueError(f"the shape must be [n, c * {math.prod(taps)}, {math.prod(counts)}], a column for each window")
    windows = columns.reshape(batch, rows // math.prod(taps), *taps, *counts)
    result = arrays.zeros((*windows.shape[:2], *[size + sum(pad) for size, pad in zip(sizes, how.pads)]), columns.dtype)
    for tap in itertools.product(*map(range, taps)):
        places = [
            slice(at * gap, at * gap + (length - 1) * stride + 1, stride)
            for at, gap, length, stride in zip(tap, how.dilations, counts, how.strides)
        ]
        result[(..., *places)] += windows[:, :, tap[0], tap[1]]
    return padded(result, [(-before, -after) for before, after in how.pads])


@primitive
def _unfold_image(x: Array, *, taps: Shape, how: tuple[Any, ...]) -> Array:
    return _columns(x, taps, Geometry(*how))


@primitive
def _fold_image(x: Array, *, sizes: Shape, taps: Shape, how: tuple[Any, ...]) -> Array:
    return _summed_columns(x, sizes, taps, Geometry(*how))


_unfold_image.gradient(x=lambda grad, x_shape, taps, how: _summed_columns(grad, x_shape[2:], taps, Geometry(*how)))
_fold_image.gradient(x=lambda grad, taps, how: _columns(grad, taps, Geometry(*how)))


def _geometry(strides: Sizes, paddings: Sizes, dilations: Sizes) -> tuple[Any, ...]:
    """Four paddings are [top, left, bottom, right]."""
    widths = per_axis("paddings", paddings, 4 if isinstance(paddings, list | tuple) and len(paddings) == 4 else 2, 0)
    return per_axis("strides", strides, 2), tuple(zip(widths[:2], widths[-2:])), per_axis("dilations", dilations, 2), 1


def unfold(
    x: Tensor,
    kernel_sizes: Sizes,
    strides: Sizes = 1,
    paddings: Sizes = 0,
    dilations: Sizes = 1,
    name: str | None = None,
) -> Tensor:
    """Makes a column of each window: [n, c, h, w] becomes [n, c * taps, windows]."""
    x = to_channels_first("unfold", x, 2, False)
    return _unfold_image(x, taps=per_axis("kernel_sizes", kernel_sizes, 2), how=_geometry(strides, paddings, dilations))


def fold(
    x: Tensor,
    output_sizes: Any,
    kernel_sizes: Sizes,
    strides: Sizes = 1,
    paddings: Sizes = 0,
    dilations: Sizes = 1,
    name: str | None = None,
) -> Tensor:
    """Puts the columns of `unfold` back. Where windows overlap, they are added."""
    sizes = as_ints(output_sizes)
    if x.ndim != 3 or len(sizes) not in (1, 2):
        raise ValueError(
            f"fold: expected columns of 3 axes and two output_sizes, not a {describe(x)} and {list(sizes)}"
        )
    taps, how = per_axis("kernel_sizes", kernel_sizes, 2), _geometry(strides, paddings, dilations)
    return _fold_image(x, sizes=(sizes[0], sizes[-1]), taps=taps, how=how)
