"""Reading an image at points between its pixels. The gradients follow from the ops that these are made of."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from tensor.core import Tensor, arrays
from tensor.core.arrays import Array, Shape
from tensor.ops.arguments import as_ints
from tensor.ops.creation import detach
from tensor.ops.define import primitive, signature
from tensor.ops.elementwise import abs, floor, saturate
from tensor.ops.network.arguments import positions, require_floats
from tensor.ops.operands import cast
from tensor.ops.products import matmul
from tensor.ops.search import where
from tensor.ops.shape import moveaxis, on_axis, reshape, shape, unsqueeze


@primitive
def _pixel(point: Array, image: Array, *, axis: int) -> list[Array]:
    """A whole-numbered point as an index that is safe to read, and whether it lies inside the image."""
    is_inside = (point >= 0) & (point < image.shape[axis])
    return [np.where(is_inside, point, 0).astype(np.int64), is_inside]


def _read(images: Tensor, which: Tensor, pixels: Sequence[list[Tensor]]) -> Tensor:
    is_inside = pixels[0][1]
    for _, also in pixels[1:]:
        is_inside = is_inside & also
    return where(unsqueeze(is_inside, -1), images[(which, *[index for index, _ in pixels])], 0.0)


def sample_linearly(images: Tensor, which: Tensor, points: Sequence[Tensor]) -> Tensor:
    """Reads [image, *space, channels] at points in pixels, with a tensor for each spatial axis. Outside are zeros.

    `which` picks each point's image. It broadcasts with the points, and the result has the channels after their axes.
    """
    neighbours = []
    for axis, point in enumerate(points, 1):
        below = floor(detach(point))
        part = point - below
        neighbours.append([(_pixel(below, images, axis=axis), 1 - part), (_pixel(below + 1, images, axis=axis), part)])
    terms = []
    for corner in itertools.product(*neighbours):
        weight = corner[0][1]
        for _, factor in corner[1:]:
            weight = weight * factor
        terms.append(_read(images, which, [pixel for pixel, _ in corner]) * unsqueeze(weight, -1))
    return sum(terms[1:], terms[0])


def _in_pixels(unit: Tensor, size: Tensor, padding_mode: str, align_corners: bool) -> Tensor:
    """Converts a coordinate that runs from -1 to 1 across the image into pixels."""
    if padding_mode == "reflection":
        unit = abs((unit - 1) - floor(detach(unit - 1) / 4) * 4 - 2) - 1
    point = (unit + 1) * (size - 1) / 2 if align_corners else ((unit + 1) * size - 1) / 2
    if padding_mode == "zeros":
        return point
    return where(point < size - 1, saturate(point, 0, np.inf), size - 1)


@primitive
def _nearest(point: Array) -> Array:
    return np.rint(point)


def grid_sample(
    x: Tensor,
    grid: Tensor,
    mode: str = "bilinear",
    padding_mode: str = "zeros",
    align_corners: bool = True,
    name: str | None = None,
) -> Tensor:
    """Reads `x` at the points of `grid`, whose last axis holds (x, y) or (x, y, z), each from -1 to 1."""
    require_floats("grid_sample", x, grid)
    if mode not in ("bilinear", "nearest") or padding_mode not in ("zeros", "border", "reflection"):
        raise ValueError(
            "grid_sample: mode must be 'bilinear' or 'nearest', and padding_mode 'zeros', 'border' or 'reflection', "
            f"not {mode!r} and {padding_mode!r}"
        )
    rank, given = x.ndim - 2, grid._data.shape
    if rank not in (2, 3) or grid.ndim != x.ndim or given[-1] != rank or given[0] != x._data.shape[0]:
        raise ValueError(
            f"{signature('grid_sample', (x, grid))}: the shapes must be [n, c, h, w] and [n, h', w', 2], "
            "or [n, c, d, h, w] and [n, d', h', w', 3]"
        )
    sizes, images = cast(shape(x), x.dtype), moveaxis(x, 1, -1)
    points = [_in_pixels(grid[..., rank - 1 - at], sizes[2 + at], padding_mode, align_corners) for at in range(rank)]
    which = reshape(positions(x, axis=0), [-1] + [1] * rank)
    if mode == "bilinear":
        return moveaxis(sample_linearly(images, which, points), -1, 1)
    pixels = [_pixel(_nearest(point), images, axis=axis) for axis, point in enumerate(points, 1)]
    return moveaxis(_read(images, which, pixels), -1, 1)


@primitive
def _unit_grid(*, sizes: Shape, align_corners: bool, dtype: Any) -> Array:
    """Each pixel's (x, y, 1) or (x, y, z, 1)."""
    coordinates = []
    for axis, size in enumerate(sizes):
        line = arrays.arange(size) * 2 + (1 - size)
        line = line / (size - 1) if align_corners and size > 1 else line - 1.0 if align_corners else line / size
        coordinates.append(np.broadcast_to(on_axis(line, axis, len(sizes)), sizes))
    return np.stack([*coordinates[::-1], arrays.ones(sizes)], -1).astype(dtype)


def affine_grid(theta: Tensor, out_shape: Any, align_corners: bool = True, name: str | None = None) -> Tensor:
    """The grid with which `grid_sample` applies each affine map of `theta`. `out_shape` is [n, c, *space]."""
    require_floats("affine_grid", theta)
    sizes = as_ints(out_shape)[2:]
    rank = len(sizes)
    if rank not in (2, 3) or theta._data.shape[1:] != (rank, rank + 1):
        raise ValueError(
            f"{signature('affine_grid', (theta,))}: theta must be [n, 2, 3] for an out_shape of 4 sizes, "
            f"or [n, 3, 4] for one of 5, and out_shape has {rank + 2}"
        )
    points = _unit_grid(sizes=sizes, align_corners=bool(align_corners), dtype=theta._data.dtype)
    return matmul(points, unsqueeze(theta, list(range(1, rank))), transpose_y=True)
