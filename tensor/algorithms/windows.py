"""Convolution on arrays, as matrix products with the input's windows.

Arrays are [batch, channels, *space], and weights [outputs, channels / groups, *taps]. Results have their channels
innermost in memory, where vectors fit them whatever the size of the image. NumPy unfolds a bounded piece of the
windows at a time; native code reads them where they lie, unless there are groups or only one output.
"""

import functools
import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tensor.core.arrays import Array, fixed

Pads = Sequence[tuple[int, int]]

_UNFOLDED = 2**20  # Elements.
_MOST_COMPILED_PIECES = 8
_MOST_TAPS = 49
_ALL = slice(None)


class Geometry(NamedTuple):
    strides: Sequence[int]
    pads: Pads
    dilations: Sequence[int]
    groups: int


def padded(x: Array, pads: Pads, value: float = 0) -> Array:
    """Pads the last axes. A negative width crops."""
    widths = [(0, 0)] * (x.ndim - len(pads)) + [(max(before, 0), max(after, 0)) for before, after in pads]
    if any(before != 0 or after != 0 for before, after in widths):
        x = np.pad(x, widths, constant_values=value)
    sizes = x.shape[x.ndim - len(pads) :]
    return x[(..., *[slice(max(-before, 0), size + min(after, 0)) for size, (before, after) in zip(sizes, pads)])]


def _windows(x: Array, taps: Sequence[int], how: Geometry) -> Array:
    """A view of shape [groups, batch, *positions, *taps, a group's channels]."""
    rank = len(taps)
    x = padded(np.moveaxis(x, 1, -1), [*how.pads, (0, 0)])
    x = x.reshape(*x.shape[:-1], how.groups, x.shape[-1] // how.groups)
    spans = tuple((count - 1) * dilation + 1 for count, dilation in zip(taps, how.dilations))
    windows: Array = sliding_window_view(x, spans, tuple(range(1, 1 + rank)))
    windows = windows[(_ALL, *[slice(None, None, step) for step in (*how.strides, 1, 1, *how.dilations)])]
    return np.moveaxis(windows, (rank + 1, rank + 2), (0, -1))


def _pieces(windows: Array, rank: int, outputs: int) -> list[tuple[slice, ...]]:
    """The indices of the parts to unfold one by one: runs of samples, or of rows within one."""
    size, room = windows.size, _UNFOLDED
    if type(windows) is not np.ndarray:
        if not isinstance(size, int) or (windows.shape[0] == 1 and outputs > 1):
            return [()]
        room = max(room, size // _MOST_COMPILED_PIECES)
    if size <= room:
        return [()]
    axis = 1
    while (size := size // windows.shape[axis]) > room and axis <= rank:
        axis += 1
    step = max(room // size, 1)
    outer = itertools.product(*[[slice(at, at + 1) for at in range(count)] for count in windows.shape[1:axis]])
    return [(_ALL, *at, slice(first, first + step)) for at in outer for first in range(0, windows.shape[axis], step)]


def _matrices(x: Array, rank: int) -> Array:
    """Of [groups, batch, *positions, ...]: for each group, a row for each position of each sample."""
    shape = math.prod(x.shape[1 : rank + 2]), math.prod(x.shape[rank + 2 :])
    return x[0].reshape(shape) if x.shape[0] == 1 else x.reshape(x.shape[0], *shape)


def _depthwise_taps(weight_shape: Sequence[int], how: Geometry) -> list[tuple[int, ...]]:
    """If each product would have one column: the taps, which are then taken one by one for all groups at once."""
    if how.groups == 1 or tuple(weight_shape[:2]) != (how.groups, 1) or math.prod(weight_shape[2:]) > _MOST_TAPS:
        return []
    return list(itertools.product(*[range(fixed(count)) for count in weight_shape[2:]]))


def correlate(x: Array, weight: Array, how: Geometry) -> Array:
    rank, outputs = x.ndim - 2, weight.shape[0]
    windows = _windows(x, weight.shape[2:], how)
    if taps := _depthwise_taps(weight.shape, how):
        windows, weight = np.moveaxis(windows[..., 0], 0, -1), np.moveaxis(weight[:, 0], 0, -1).copy()
        terms = (windows[(..., *tap, _ALL)] * weight[tap] for tap in taps)
        return np.moveaxis(functools.reduce(np.add, terms), -1, 1)
    grouped = weight.reshape(how.groups, outputs // how.groups, *weight.shape[1:])
    columns = _matrices(np.moveaxis(grouped, (1, 2), (-1, -2)), rank)
    parts = [_matrices(windows[piece], rank) @ columns for piece in _pieces(windows, rank, outputs)]
    rows = parts[0] if len(parts) == 1 else np.concatenate(parts, -2)
    rows = rows.swapaxes(0, 1) if how.groups > 1 else rows
    return np.moveaxis(rows.reshape(*windows.shape[1 : rank + 2], outputs), -1, 1)


def weight_gradient(x: Array, grad: Array, shape: Sequence[int], how: Geometry) -> Array:
    rank = x.ndim - 2
    windows, grad = _windows(x, shape[2:], how), np.moveaxis(grad, 1, -1)
    if taps := _depthwise_taps(shape, how):
        windows = np.moveaxis(windows[..., 0], 0, -1)
        sums = [(windows[(..., *tap, _ALL)] * grad).sum(tuple(range(rank + 1))) for tap in taps]
        return np.stack(sums, 1).reshape(shape)
    grad = np.moveaxis(grad.reshape(*grad.shape[:-1], how.groups, shape[0] // how.groups), -2, 0)
    pieces = _pieces(windows, rank, shape[0])
    parts = (_matrices(windows[piece], rank).mT @ _matrices(grad[piece], rank) for piece in pieces)
    total = functools.reduce(np.add, parts).reshape(how.groups, *shape[2:], shape[1], shape[0] // how.groups)
    return np.moveaxis(total, (-1, -2), (1, 2)).reshape(shape)


def spread(y: Array, weight: Array, sizes: Sequence[int], how: Geometry) -> Array:
    """The transpose of `correlate`, onto inputs of these spatial sizes.

    Positions a stride apart are reached by the same taps. Each such phase is a correlation with
    those taps reversed, so nothing is scattered and no inserted zero is multiplied.
    """
    outputs, channels = weight.shape[:2]
    taps = [fixed(count) for count in weight.shape[2:]]
    grouped = weight.reshape(how.groups, outputs // how.groups, channels, *taps)
    weight = grouped.swapaxes(1, 2).reshape(how.groups * channels, outputs // how.groups, *taps)
    is_dense = all(stride == 1 for stride in how.strides)
    result = (
        None
        if is_dense
        else np.moveaxis(np.zeros_like(y, order="C", shape=(y.shape[0], *sizes, weight.shape[0])), -1, 1)
    )
    axes = map(_phases, sizes, y.shape[2:], taps, how.strides, how.pads, how.dilations)
    for phase in itertools.product(*axes):
        places, used, pads, dilations = zip(*phase)
        part = correlate(
            y,
            np.flip(weight[(..., *used)], tuple(range(2, y.ndim))),
            Geometry([1] * len(taps), pads, dilations, how.groups),
        )
        if result is None:
            return part
        result[(..., *places)] = part
    return result


def _phases(
    size: int, given: int, taps: int, stride: int, pad: tuple[int, int], dilation: int
) -> list[tuple[Any, ...]]:
    """Along one axis: each phase's positions, taps, padding and dilation."""
    common = math.gcd(stride, dilation)
    period, gap = stride // common, dilation // common
    phases = []
    for tap in range(min(taps, period)):
        shift, first = divmod(tap * dilation - pad[0], stride)
        if first < size:
            span, count = (taps - 1 - tap) // period * gap, (size - first + stride - 1) // stride
            phases.append(
                (slice(first, None, stride), slice(tap, None, period), (span + shift, count - shift - given), gap)
            )
    return phases
