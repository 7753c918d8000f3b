"""`interpolate`: resizing an image, one axis at a time.

Along an axis, each output element is a weighted sum of a few input elements, its *taps*. Doubling [a, b] linearly has
the taps ([0, 0, 0, 1], [1, 0.75, 0.25, 1]) and ([1, 1, 1, 1], [0, 0.25, 0.75, 0]): positions, and their weights.
"""

import functools
import math
from typing import Any

import numpy as np

from tensor.core import Tensor, arrays, describe
from tensor.core.arrays import Array, Int, Shape
from tensor.ops.arguments import as_int, as_ints
from tensor.ops.define import primitive
from tensor.ops.network.arguments import channels_last, from_channels_first, require_floats, to_channels_first
from tensor.ops.network.pooling import adaptive_avg_pool1d, adaptive_avg_pool2d, adaptive_avg_pool3d
from tensor.ops.shape import along, on_axis

Taps = list[tuple[Array, Array | None]]  # Positions and their weights. None stands for weights of 1.

# By mode: the kernel, and the numbers of spatial axes that it serves.
_MODES = {
    "nearest": ("nearest", (1, 2, 3)),
    "area": ("area", (1, 2, 3)),
    "linear": ("linear", (1,)),
    "bilinear": ("linear", (2,)),
    "trilinear": ("linear", (3,)),
    "bicubic": ("cubic", (2,)),
}


def _cubic(distance: Array, sharpness: float) -> Array:
    """Keys' cubic convolution kernel."""
    near = ((sharpness + 2) * distance - (sharpness + 3)) * distance * distance + 1
    far = (((distance - 5) * distance + 8) * distance - 4) * sharpness
    return np.where(distance <= 1, near, np.where(distance < 2, far, 0))


def _smoothing_taps(size: int, count: int, step: float, kernel: str) -> Taps:
    """Widens the kernel by the factor of shrinking, so that every input element counts."""
    width = max(step, 1.0)
    reach = width * (1 if kernel == "linear" else 2)
    centers = (arrays.arange(count) + 0.5) * step
    first = np.floor(centers - reach + 0.5).astype(np.int64)
    taps = []
    for offset in range(2 * math.ceil(reach) + 1):
        places = first + offset
        distance = abs(places + 0.5 - centers) / width
        weights = np.maximum(1 - distance, 0) if kernel == "linear" else _cubic(distance, -0.5)
        taps.append((np.clip(places, 0, size - 1), np.where((places >= 0) & (places < size), weights, 0)))
    total = functools.reduce(np.add, [weights for _, weights in taps])
    return [(places, weights / total) for places, weights in taps]


def _taps(size: Int, count: Int, scale: float | None, kernel: str, grid: str) -> Taps:
    """`grid` says what the input and the output have in line: their corner elements, their edges or their origins."""
    if grid == "corners":
        step = (size - 1) / (count - 1) if count > 1 else 0.0
    else:
        step = size / count if scale is None else 1 / scale
    if grid == "smoothed":
        size, count = arrays.fixed(size), arrays.fixed(count)
        return _smoothing_taps(size, count, size / count if scale is None else 1 / scale, kernel)
    if kernel == "nearest":
        # In float32, as in Paddle: the rounding decides between neighbours.
        return [(np.minimum((arrays.arange(count).astype(np.float32) * step).astype(np.int64), size - 1), None)]
    points = (arrays.arange(count) + 0.5) * step - 0.5 if grid == "edges" else arrays.arange(count) * step
    points = np.maximum(points, 0) if kernel == "linear" else points
    below = np.floor(points)
    part, first = points - below, below.astype(np.int64)
    if kernel == "linear":
        return [(np.minimum(first, size - 1), 1 - part), (np.minimum(first + 1, size - 1), part)]
    return [(np.clip(first + at, 0, size - 1), _cubic(abs(part - at), -0.75)) for at in range(-1, 3)]


def _weighted(x: Array, weights: Array | None, axis: int) -> Array:
    return x if weights is None else x * on_axis(weights.astype(x.dtype), axis, x.ndim)


def _scaled(size: Int, scale: float) -> Int:
    return size * int(scale) if scale == int(scale) else int(arrays.fixed(size) * scale)


@primitive
def _resize(x: Array, *, axis: int, count: Int | None, scale: float | None, kernel: str, grid: str) -> Array:
    size = x.shape[axis]
    count = _scaled(size, scale) if count is None and scale is not None else count
    if size < 1 or count is None or count < 1:
        raise ValueError(f"axis {axis} cannot be resized to {count} elements")
    taps = _taps(size, count, scale, kernel, grid)
    return functools.reduce(np.add, (_weighted(np.take(x, places, axis), weights, axis) for places, weights in taps))


def _resize_gradient(grad: Array, x_shape: Shape, axis: int, scale: float | None, kernel: str, grid: str) -> Array:
    result = arrays.zeros(x_shape, grad.dtype)
    for places, weights in _taps(x_shape[axis], grad.shape[axis], scale, kernel, grid):
        share = _weighted(grad, weights, axis)
        if type(result) is np.ndarray and type(share) is np.ndarray:
            # The positions are sorted, and NumPy sums runs many times faster than `at` adds elements.
            distinct, starts = np.unique(places, return_index=True)
            result[along(axis, distinct)] += np.add.reduceat(share, starts, axis)
        else:
            np.add.at(result, along(axis, places), share)
    return result


_resize.gradient(x=_resize_gradient)


def _targets(size: Any, scale_factor: Any, rank: int) -> list[tuple[Int | None, float | None]]:
    """For each spatial axis, its new size or its scale."""
    if (size is None) == (scale_factor is None):
        raise ValueError("interpolate: give either size or scale_factor")
    targets: list[tuple[Int | None, float | None]]
    if size is not None:
        is_single = arrays.is_int(size) or (isinstance(size, Tensor) and not size.ndim)
        targets = [(count, None) for count in ([as_int(size)] * rank if is_single else as_ints(size))]
    else:
        scales = scale_factor.tolist() if isinstance(scale_factor, Tensor | np.ndarray) else scale_factor
        scales = [float(each) for each in scales] if isinstance(scales, list | tuple) else [float(scales)]
        if min(scales) <= 0:
            raise ValueError(f"interpolate: scale_factor must be positive, not {scales}")
        targets = [(None, scale) for scale in (scales * rank if len(scales) == 1 else scales)]
    if len(targets) != rank:
        raise ValueError(
            f"interpolate: the input has {rank} spatial axes, but {len(targets)} sizes or scales are given"
        )
    return targets


def interpolate(
    x: Tensor,
    size: Any = None,
    scale_factor: Any = None,
    mode: str = "nearest",
    align_corners: bool = False,
    align_mode: int = 0,
    data_format: str | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
    name: str | None = None,
) -> Tensor:
    """Resizes the spatial axes to `size`, or by `scale_factor`."""
    mode, rank, is_last = mode.lower(), x.ndim - 2, channels_last(data_format and data_format.upper())
    if mode not in _MODES:
        raise ValueError(f"interpolate: mode must be one of {list(_MODES)}, not {mode!r}")
    kernel, ranks = _MODES[mode]
    if rank not in ranks:
        raise ValueError(f"interpolate: mode {mode!r} takes {[each + 2 for each in ranks]} axes, not a {describe(x)}")
    if align_mode not in (0, 1):
        raise ValueError(f"interpolate: align_mode must be 0 or 1, not {align_mode!r}")
    if align_corners and (antialias or kernel == "nearest"):
        raise ValueError("interpolate: align_corners goes with neither mode 'nearest' nor antialias")
    if antialias and mode not in ("bilinear", "bicubic"):
        raise ValueError(f"interpolate: antialias needs mode 'bilinear' or 'bicubic', not {mode!r}")
    if kernel != "nearest":
        require_floats("interpolate", x)
    x = to_channels_first("interpolate", x, rank, is_last)
    targets = _targets(size, scale_factor, rank)
    if recompute_scale_factor or kernel == "area":
        sizes = x._data.shape[2:]
        targets = [
            (count if scale is None else _scaled(old, scale), None) for old, (count, scale) in zip(sizes, targets)
        ]
    if kernel == "area":
        pool = (adaptive_avg_pool1d, adaptive_avg_pool2d, adaptive_avg_pool3d)[rank - 1]
        return from_channels_first(pool(x, [count for count, _ in targets]), is_last)
    grid = "origins" if align_mode == 1 and kernel == "linear" else "edges"
    grid = "corners" if align_corners else "smoothed" if antialias else grid
    for axis in reversed(range(2, x.ndim)):
        count, scale = targets[axis - 2]
        x = _resize(x, axis=axis, count=count, scale=scale, kernel=kernel, grid=grid)
    return from_channels_first(x, is_last)


def upsample(
    x: Tensor,
    size: Any = None,
    scale_factor: Any = None,
    mode: str = "nearest",
    align_corners: bool = False,
    align_mode: int = 0,
    data_format: str | None = None,
    name: str | None = None,
) -> Tensor:
    return interpolate(x, size, scale_factor, mode, align_corners, align_mode, data_format)
