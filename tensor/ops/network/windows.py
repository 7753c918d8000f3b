"""Convolution on arrays, as matrix products with a bounded piece of the input unfolded at a time.

Arrays are [batch, channels, *space], and weights [outputs, channels / groups, *taps].
"""

import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tensor.arrays import Array, fixed

Pads = Sequence[tuple[int, int]]

_UNFOLDED = 2**23  # Elements. A piece may also be as large as the input, which bounds the number of pieces.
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
    """A view of shape [batch, channels, *taps, *positions]."""
    rank = len(taps)
    space = tuple(range(2, 2 + rank))
    spans = tuple((count - 1) * dilation + 1 for count, dilation in zip(taps, how.dilations))
    windows: Array = sliding_window_view(padded(x, how.pads), spans, space)
    windows = windows[(..., *[slice(None, None, step) for step in (*how.strides, *how.dilations)])]
    return windows.transpose(0, 1, *[axis + rank for axis in space], *space)


def _pieces(x: Array, windows: Array) -> tuple[list[slice], list[tuple[int, ...]]]:
    """The runs of samples, and the indices of the leading tap axes, to unfold one by one."""
    batch, taps, size = x.shape[0], windows.shape[2 : x.ndim], windows.size
    if size <= _UNFOLDED:
        return [_ALL], [()]
    room = max(_UNFOLDED, x.size)
    if isinstance(size, int) and size <= room * batch:
        rows = room * batch // size
        return [slice(first, first + rows) for first in range(0, batch, rows)], [()]
    looped = 0
    while looped < len(taps) and size > room * math.prod(taps[:looped]):
        looped += 1
    return [_ALL], list(itertools.product(*[range(fixed(count)) for count in taps[:looped]]))


def _matrices(part: Array, groups: int, rank: int) -> Array:
    """[batch, groups, a group's channels and taps, positions], from an array that ends in `rank` spatial axes."""
    return part.reshape(part.shape[0], groups, math.prod(part.shape[1:-rank]) // groups, math.prod(part.shape[-rank:]))


def correlate(x: Array, weight: Array, how: Geometry) -> Array:
    rank, outputs = x.ndim - 2, weight.shape[0]
    windows = _windows(x, weight.shape[2:], how)
    runs, taps = _pieces(x, windows)
    parts = []
    for run in runs:
        total: Any = None
        for tap in taps:
            rows = weight[(_ALL, _ALL, *tap)].reshape(how.groups, outputs // how.groups, -1)
            product = rows @ _matrices(windows[(run, _ALL, *tap)], how.groups, rank)
            # In place, or a graph would keep every product for one fused sum.
            total = product if total is None else np.add(total, product, out=total)
        parts.append(total)
    result = parts[0] if len(parts) == 1 else np.concatenate(parts)
    return result.reshape(x.shape[0], outputs, *windows.shape[-rank:])


def weight_gradient(x: Array, grad: Array, shape: Sequence[int], how: Geometry) -> Array:
    rank = x.ndim - 2
    windows = _windows(x, shape[2:], how)
    runs, taps = _pieces(x, windows)
    parts = []
    for tap in taps:
        total: Any = None
        for run in runs:
            left, right = (_matrices(each, how.groups, rank) for each in (grad[run], windows[(run, _ALL, *tap)]))
            product = _summed_products(left, right)
            total = product if total is None else np.add(total, product, out=total)
        parts.append(total.reshape(shape[0], shape[1], -1))
    return (parts[0] if len(parts) == 1 else np.stack(parts, 2)).reshape(shape)


def _summed_products(left: Array, right: Array) -> Array:
    """Each sample's `left @ right.T`, added up."""
    batch, groups, outputs, positions = left.shape
    if positions >= outputs:
        return (left @ right.swapaxes(2, 3)).sum(0)
    # A product for each sample would outgrow the unfolded input, so samples join the positions.
    left, right = (
        each.transpose(1, 2, 0, 3).reshape(groups, each.shape[2], batch * positions) for each in (left, right)
    )
    return left @ right.swapaxes(1, 2)


def spread(y: Array, weight: Array, sizes: Sequence[int], how: Geometry) -> Array:
    """The transpose of `correlate`, onto inputs of these spatial sizes.

    Positions a stride apart are reached by the same taps. Each such phase is a correlation with
    those taps reversed, so nothing is scattered and no inserted zero is multiplied.
    """
    outputs, channels = weight.shape[:2]
    taps = [fixed(count) for count in weight.shape[2:]]
    grouped = weight.reshape(how.groups, outputs // how.groups, channels, *taps)
    weight = grouped.swapaxes(1, 2).reshape(how.groups * channels, outputs // how.groups, *taps)
    shape = (y.shape[0], weight.shape[0], *sizes)
    is_dense = all(stride == 1 for stride in how.strides)
    result = None if is_dense else np.zeros_like(y, order="C", shape=shape)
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
