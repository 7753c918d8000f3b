"""Pooling. A window's maximum or mean is taken one axis at a time."""

import functools
import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from tensor.algorithms.windows import padded
from tensor.core import Tensor, arrays
from tensor.core.arrays import Array, Int, Shape
from tensor.ops.arguments import refuse
from tensor.ops.define import primitive
from tensor.ops.indexing import take_along_axis
from tensor.ops.network.arguments import (
    Sizes,
    as_padding,
    channels_last,
    from_channels_first,
    per_axis,
    require_floats,
    same_padding,
    to_channels_first,
)
from tensor.ops.reduction import mean
from tensor.ops.search import argmax
from tensor.ops.shape import along, concat, on_axis


class _Window(NamedTuple):
    axis: int
    width: int
    stride: int
    pad: tuple[int, int] | None = (0, 0)
    ceil_mode: bool = False

    def plan(self, shape: Shape) -> tuple[int, Int, Int]:
        """The padding before and after the axis, and the number of windows."""
        size = shape[self.axis]
        before, after = self.pad or same_padding(size, self.width, self.stride)
        slack = size + before + after - self.width + (self.stride - 1 if self.ceil_mode else 0)
        count = slack // self.stride + 1
        if slack < 0:
            raise ValueError(f"a window of {self.width} is larger than the padded axis {self.axis}")
        if before >= self.width or (count - 1) * self.stride >= size + before:
            raise ValueError(f"a window on axis {self.axis} would hold only padding")
        return before, max((count - 1) * self.stride + self.width - size - before, 0), count

    def places(self, count: Int) -> list[tuple[Any, ...]]:
        """For each position in a window, the index of that element of every window."""
        length = (count - 1) * self.stride + 1
        return [along(self.axis, slice(tap, tap + length, self.stride)) for tap in range(self.width)]

    def taps(self, x: Array, filler: float) -> list[Array]:
        before, after, count = self.plan(x.shape)
        if before != 0 or after != 0:
            pads = [(before, after)] + [(0, 0)] * (x.ndim - self.axis)
            x = np.moveaxis(padded(np.moveaxis(x, 1, -1), pads, filler), -1, 1)
        return [x[place] for place in self.places(count)]

    def returned(self, grads: Iterable[Array], shape: Shape, like: Array) -> Array:
        """The input's gradient, from those of its taps. It has the dtype and the memory order of `like`."""
        before, after, count = self.plan(shape)
        size = shape[self.axis]
        whole = (*shape[: self.axis], before + size + after, *shape[self.axis + 1 :])
        is_tiled = self.width == self.stride and count * self.width == whole[self.axis]
        result = arrays.new_laid_like(arrays.empty if is_tiled else arrays.zeros, whole, like)
        for tap, (place, grad) in enumerate(zip(self.places(count), grads)):
            result[place] = grad if tap < self.stride else result[place] + grad
        return result[along(self.axis, slice(before, before + size))]

    def divisors(self, shape: Shape, dtype: Any, exclusive: bool) -> Any:
        before, after, count = self.plan(shape)
        if before == 0 and after == 0:
            return self.width
        margin, starts = 0 if exclusive else before, arrays.arange(count) * self.stride - before
        counts = np.minimum(starts + self.width, shape[self.axis] + margin) - np.maximum(starts, -margin)
        return on_axis(counts.astype(dtype), self.axis, len(shape))


@primitive
def _max_pool(x: Array, *, window: _Window) -> Array:
    taps = window.taps(x, -np.inf)
    return functools.reduce(np.maximum, taps) if len(taps) > 1 else taps[0].copy()


def _to_first_maximum(grad: Array, x: Array, out: Array, window: _Window) -> Array:
    grads = []
    grad = arrays.laid_like(grad, out)
    for tap in window.taps(x, -np.inf)[:-1]:
        grads.append(grad * (tap == out))
        grad = grad - grads[-1]
    return window.returned([*grads, grad], x.shape, x)


_max_pool.gradient(x=_to_first_maximum)


@primitive
def _flat_positions(x: Array) -> Array:
    """Each element's position within its channel, counted by rows."""
    flat = arrays.arange(math.prod(x.shape[2:])).astype(np.int32)
    return np.broadcast_to(flat.reshape(x.shape[2:]), x.shape)


@primitive
def _places_of_maxima(x: Array, places: Array, out: Array, *, window: _Window) -> Array:
    """Returns, for each window, the item of `places` at the first element that equals the window's maximum `out`."""
    taps = list(zip(window.taps(x, -np.inf), window.taps(places, -1)))
    chosen = taps[-1][1].copy()
    for tap, place in reversed(taps[:-1]):
        chosen = np.where(((tap == out) | (tap != tap)) & (place >= 0), place, chosen)
    return chosen


def _maxima(x: Tensor, places: Tensor | None, window: _Window) -> tuple[Tensor, Tensor | None]:
    out = _max_pool(x, window=window)
    return out, None if places is None else _places_of_maxima(x, places, out, window=window)


def _results(x: Tensor, places: Tensor | None, is_last: bool) -> Any:
    x = from_channels_first(x, is_last)
    return x if places is None else (x, from_channels_first(places, is_last))


@primitive
def _avg_pool(x: Array, *, window: _Window, exclusive: bool) -> Array:
    return functools.reduce(np.add, window.taps(x, 0)) / window.divisors(x.shape, x.dtype, exclusive)


_avg_pool.gradient(
    x=lambda grad, out, x_shape, window, exclusive: window.returned(
        [grad / window.divisors(x_shape, grad.dtype, exclusive)] * window.width, x_shape, out
    )
)


def _pool(
    rank: int,
    x: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None,
    padding: Any,
    ceil_mode: bool,
    data_format: str | None,
    exclusive: bool | None = None,
    divisor: float | None = None,
    return_mask: bool = False,
) -> Any:
    """An average if `exclusive` is given, and otherwise a maximum."""
    name, is_last = f"{'max' if exclusive is None else 'avg'}_pool{rank}d", channels_last(data_format)
    require_floats(name, x)
    widths = per_axis("kernel_size", kernel_size, rank)
    strides = widths if stride is None else per_axis("stride", stride, rank)
    pads = as_padding(padding, rank, is_last)
    if ceil_mode and isinstance(padding, str):
        if pads:
            raise ValueError(f"{name}: padding='VALID' contradicts ceil_mode=True")
        ceil_mode = False
    x = to_channels_first(name, x, rank, is_last)
    places = _flat_positions(x) if return_mask else None
    for at in reversed(range(rank)):  # In this order a tie goes to the first element by rows, as in Paddle.
        window = _Window(at + 2, widths[at], strides[at], pads[at] if pads else None, bool(ceil_mode))
        if exclusive is None:
            x, places = _maxima(x, places, window)
        else:
            x = _avg_pool(x, window=window, exclusive=exclusive)
    if divisor is not None:
        if divisor <= 0:
            raise ValueError(f"{name}: divisor_override must be positive, not {divisor}")
        x = x * (int(np.prod(widths)) / divisor)
    return _results(x, places, is_last)


def _whole_axis(x: Tensor, places: Tensor | None, axis: int, is_max: bool) -> tuple[Tensor, Tensor | None]:
    if not is_max:
        return mean(x, axis, True), None
    best = argmax(x, axis, True)
    return take_along_axis(x, best, axis), None if places is None else take_along_axis(places, best, axis)


def _adaptive(
    rank: int, x: Tensor, output_size: Any, is_max: bool, data_format: str | None = None, return_mask: bool = False
) -> Any:
    name, is_last = f"adaptive_{'max' if is_max else 'avg'}_pool{rank}d", channels_last(data_format)
    require_floats(name, x)
    x = to_channels_first(name, x, rank, is_last)
    wanted = output_size if isinstance(output_size, list | tuple) else [output_size] * rank
    counts = per_axis("output_size", [1 if count is None else count for count in wanted], rank)
    places = _flat_positions(x) if return_mask else None
    for axis in reversed(range(2, rank + 2)):
        if wanted[axis - 2] is not None:
            x, places = _adapted(x, places, axis, counts[axis - 2], is_max)
    return _results(x, places, is_last)


def _adapted(x: Tensor, places: Tensor | None, axis: int, count: int, is_max: bool) -> tuple[Tensor, Tensor | None]:
    if count == 1:
        return _whole_axis(x, places, axis, is_max)
    size = arrays.fixed(x._data.shape[axis])
    if size % count == 0:
        window = _Window(axis, size // count, size // count)
        return _maxima(x, places, window) if is_max else (_avg_pool(x, window=window, exclusive=True), None)
    spans = [along(axis, slice(at * size // count, -(-(at + 1) * size // count))) for at in range(count)]
    parts, found = zip(
        *[_whole_axis(x[span], None if places is None else places[span], axis, is_max) for span in spans]
    )
    return concat(parts, axis), None if places is None else concat(found, axis)


def max_pool1d(
    x: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Any = 0,
    return_mask: bool = False,
    ceil_mode: bool = False,
    name: str | None = None,
) -> Any:
    return _pool(1, x, kernel_size, stride, padding, ceil_mode, None, return_mask=return_mask)


def avg_pool1d(
    x: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Any = 0,
    exclusive: bool = True,
    ceil_mode: bool = False,
    name: str | None = None,
) -> Tensor:
    return _pool(1, x, kernel_size, stride, padding, ceil_mode, None, bool(exclusive))


def adaptive_max_pool1d(x: Tensor, output_size: Any, return_mask: bool = False, name: str | None = None) -> Any:
    return _adaptive(1, x, output_size, True, return_mask=return_mask)


def adaptive_avg_pool1d(x: Tensor, output_size: Any, name: str | None = None) -> Tensor:
    return _adaptive(1, x, output_size, False)


def max_pool2d(
    x: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Any = 0,
    return_mask: bool = False,
    ceil_mode: bool = False,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Any:
    return _pool(2, x, kernel_size, stride, padding, ceil_mode, data_format, return_mask=return_mask)


def avg_pool2d(
    x: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Any = 0,
    ceil_mode: bool = False,
    exclusive: bool = True,
    divisor_override: float | None = None,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Tensor:
    return _pool(2, x, kernel_size, stride, padding, ceil_mode, data_format, bool(exclusive), divisor_override)


def adaptive_max_pool2d(x: Tensor, output_size: Any, return_mask: bool = False, name: str | None = None) -> Any:
    return _adaptive(2, x, output_size, True, return_mask=return_mask)


def adaptive_avg_pool2d(x: Tensor, output_size: Any, data_format: str = "NCHW", name: str | None = None) -> Tensor:
    return _adaptive(2, x, output_size, False, data_format)


def max_pool3d(
    x: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Any = 0,
    return_mask: bool = False,
    ceil_mode: bool = False,
    data_format: str = "NCDHW",
    name: str | None = None,
) -> Any:
    return _pool(3, x, kernel_size, stride, padding, ceil_mode, data_format, return_mask=return_mask)


def avg_pool3d(
    x: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Any = 0,
    ceil_mode: bool = False,
    exclusive: bool = True,
    divisor_override: float | None = None,
    data_format: str = "NCDHW",
    name: str | None = None,
) -> Tensor:
    return _pool(3, x, kernel_size, stride, padding, ceil_mode, data_format, bool(exclusive), divisor_override)


def adaptive_max_pool3d(x: Tensor, output_size: Any, return_mask: bool = False, name: str | None = None) -> Any:
    return _adaptive(3, x, output_size, True, return_mask=return_mask)


def adaptive_avg_pool3d(x: Tensor, output_size: Any, data_format: str = "NCDHW", name: str | None = None) -> Tensor:
    return _adaptive(3, x, output_size, False, data_format)


def _lp_pool(
    rank: int, x: Tensor, power: float, size: Sizes, stride: Sizes | None, padding: Any, ceil_mode: bool, layout: str
) -> Tensor:
    """The `power`-norm of each window."""
    if power == 0:
        raise ValueError(f"lp_pool{rank}d: norm_type must not be 0")
    if power == math.inf:
        return _pool(rank, x, size, stride, padding, ceil_mode, layout)
    refuse(f"lp_pool{rank}d", "ceil_mode", ceil_mode)
    return _pool(rank, x**power, size, stride, padding, ceil_mode, layout, False, 1) ** (1 / power)


def lp_pool1d(
    x: Tensor,
    norm_type: float,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Any = 0,
    ceil_mode: bool = False,
    data_format: str = "NCL",
    name: str | None = None,
) -> Tensor:
    return _lp_pool(1, x, float(norm_type), kernel_size, stride, padding, ceil_mode, data_format)


def lp_pool2d(
    x: Tensor,
    norm_type: float,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Any = 0,
    ceil_mode: bool = False,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Tensor:
    return _lp_pool(2, x, float(norm_type), kernel_size, stride, padding, ceil_mode, data_format)
