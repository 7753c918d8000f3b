"""Pooling the regions of a feature map that boxes mark. A box is (left, top, right, bottom).

The work on each box depends on its size, so a graph calls NumPy for the loop over the boxes.
"""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from tensor.core import Tensor, arrays
from tensor.core.arrays import Array, Shape
from tensor.ops.define import direct, primitive, signature
from tensor.ops.network.arguments import Sizes, per_axis, require_floats
from tensor.ops.operands import require_integers
from tensor.ops.search import where
from tensor.ops.shape import flatten


def _checked(name: str, x: Tensor, boxes: Tensor, boxes_num: Tensor, output_size: Sizes) -> Shape:
    require_floats(name, x, boxes)
    require_integers(name, x, boxes_num)
    if x.ndim != 4 or boxes._data.shape[1:] != (4,) or boxes_num._data.shape != x._data.shape[:1]:
        raise ValueError(
            f"{signature(name, (x, boxes, boxes_num))}: the shapes must be [n, c, h, w], [boxes, 4] and [n]"
        )
    return per_axis("output_size", output_size, 2)


def _check_counts(boxes: Array, counts: Array) -> None:
    is_right = (counts >= 0) & (counts.sum() == boxes.shape[0])
    arrays.check(is_right, ValueError, "boxes_num must hold each image's number of boxes")


def _bin_weights(start: float, length: float, bins: int, size: int, samples: int) -> tuple[slice, Array]:
    """Along one axis: the pixels that a box touches, and the matrix that averages linear samples of them into bins."""
    count = samples if samples > 0 else max(math.ceil(length / bins), 0)
    points = start + (np.arange(bins * count).reshape(bins, count) + 0.5) * (length / max(bins * count, 1))
    is_near, points = (points >= -1) & (points <= size), points.clip(0, size - 1)
    first, last = int(points.min(initial=size - 1)), math.ceil(points.max(initial=0))
    tents = np.maximum(1 - abs(points[..., None] - np.arange(first, last + 1)), 0)
    return slice(first, last + 1), (tents * is_near[..., None]).sum(1) / max(count, 1)


def _windows(shape: Shape, boxes: Array, counts: Array, how: Any) -> Iterator[tuple[Any, Array, Array]]:
    """For each box, the index of its part of the input, and the matrices for its rows and its columns."""
    bins, scale, samples, aligned = how
    for image, (left, top, right, bottom) in zip(np.repeat(range(len(counts)), counts), boxes * scale - aligned / 2):
        height, width = (each if aligned else max(each, 1) for each in (bottom - top, right - left))
        rows, down = _bin_weights(top, height, bins[0], shape[2], samples)
        columns, across = _bin_weights(left, width, bins[1], shape[3], samples)
        yield (image, slice(None), rows, columns), down.astype(boxes.dtype), across.astype(boxes.dtype)


def _averaged(x: Array, boxes: Array, counts: Array, how: Any) -> Array:
    result = np.empty((len(boxes), x.shape[1], *how[0]), x.dtype)
    for at, (part, down, across) in enumerate(_windows(x.shape, boxes, counts, how)):
        result[at] = down @ x[part] @ across.T
    return result


def _spread(grad: Array, boxes: Array, counts: Array, how: Any, *shape: int) -> Array:
    result = np.zeros(shape, grad.dtype)
    for at, (part, down, across) in enumerate(_windows(shape, boxes, counts, how)):
        result[part] += down.T @ grad[at] @ across
    return result


@primitive
def _roi_align(x: Array, boxes: Array, counts: Array, *, how: Any) -> Array:
    _check_counts(boxes, counts)
    return arrays.in_numpy(_averaged, x, boxes, counts, how, dtype=x.dtype, shape=(boxes.shape[0], x.shape[1], *how[0]))


_roi_align.gradient(
    x=lambda grad, x_shape, boxes, counts, how: arrays.in_numpy(
        _spread, grad, boxes, counts, how, *x_shape, dtype=grad.dtype, shape=x_shape
    )
)


@direct
def roi_align(
    x: Tensor,
    boxes: Tensor,
    boxes_num: Tensor,
    output_size: Sizes,
    spatial_scale: float = 1.0,
    sampling_ratio: int = -1,
    aligned: bool = True,
    name: str | None = None,
) -> Tensor:
    """The mean of bilinear samples in each bin of each box. `boxes_num` says how many boxes each image has."""
    bins = _checked("roi_align", x, boxes, boxes_num, output_size)
    return _roi_align(
        x, boxes, boxes_num, how=(bins, float(spatial_scale), arrays.fixed(sampling_ratio), bool(aligned))
    )


def _bins(first: int, last: int, count: int, size: int) -> list[slice]:
    step = np.float32(max(last - first + 1, 1)) / count
    ends = [(first + math.floor(at * step), first + math.ceil((at + 1) * step)) for at in range(count)]
    return [slice(*np.clip(each, 0, size)) for each in ends]


def _best(x: Array, boxes: Array, counts: Array, bins: Shape, scale: float) -> Array:
    """The flat position in `x` of each bin's maximum, or -1 for a bin outside the image."""
    result, places = np.full((len(boxes), x.shape[1], *bins), -1, np.int64), np.arange(x[0].size).reshape(x.shape[1:])
    corners = np.trunc(boxes * scale + np.copysign(0.5, boxes)).astype(int).tolist()
    for at, (image, (left, top, right, bottom)) in enumerate(zip(np.repeat(range(len(counts)), counts), corners)):
        down, across = _bins(top, bottom, bins[0], x.shape[2]), _bins(left, right, bins[1], x.shape[3])
        for (row, rows), (column, columns) in itertools.product(enumerate(down), enumerate(across)):
            if (part := x[image, :, rows, columns]).size:
                best = np.unravel_index(part.reshape(len(part), -1).argmax(1), part.shape[1:])
                result[at, :, row, column] = image * places.size + places[:, rows, columns][np.arange(len(part)), *best]
    return result


@primitive
def _roi_maxima(x: Array, boxes: Array, counts: Array, *, bins: Shape, scale: float) -> Array:
    _check_counts(boxes, counts)
    shape = boxes.shape[0], x.shape[1], *bins
    return arrays.in_numpy(_best, x, boxes, counts, bins, scale, dtype=np.dtype(np.int64), shape=shape)


@direct
def roi_pool(
    x: Tensor, boxes: Tensor, boxes_num: Tensor, output_size: Sizes, spatial_scale: float = 1.0, name: str | None = None
) -> Tensor:
    """The maximum in each bin of each box, whose corners are rounded to pixels."""
    bins = _checked("roi_pool", x, boxes, boxes_num, output_size)
    places = _roi_maxima(x, boxes, boxes_num, bins=bins, scale=float(spatial_scale))
    return where(places >= 0, flatten(x)[places], 0.0)
