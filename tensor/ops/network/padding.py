"""Padding the borders of a tensor."""

from typing import Any

from tensor.algorithms.windows import Pads, padded
from tensor.core import Tensor, arrays, describe
from tensor.core.arrays import Array
from tensor.ops.arguments import as_ints
from tensor.ops.creation import clone
from tensor.ops.define import primitive
from tensor.ops.network.arguments import channels_last
from tensor.ops.shape import along, concat, flip, tile

_MODES = ("constant", "reflect", "replicate", "circular")


@primitive
def _pad(x: Array, *, pads: Pads, value: float) -> Array:
    if any(size + before + after < 0 for size, (before, after) in zip(x.shape, pads)):
        raise ValueError(f"the widths {list(pads)} crop more than there is")
    result = padded(x, pads, value)
    return result.copy() if arrays.storage(result) is arrays.storage(x) else result


_pad.gradient(x=lambda grad, pads: padded(grad, [(-before, -after) for before, after in pads]))


def _bordered(x: Tensor, axis: int, before: int, after: int, mode: str) -> Tensor:
    """Adds copies of the tensor's own elements at both ends of one axis. Negative widths are left to the caller."""

    def part(start: int | None, stop: int | None) -> Tensor:
        return x[along(axis, slice(start, stop))]

    def repeated(edge: Tensor, count: int) -> Tensor:
        return tile(edge, [count if each == axis else 1 for each in range(x.ndim)])

    size = x._data.shape[axis]
    if type(size) is int or arrays.is_symbolic():  # A static program may not know the size yet.
        most = {"reflect": size - 1, "circular": size}.get(mode)
        if most is not None and max(before, after) > most:
            raise ValueError(f"pad: mode {mode!r} can add at most {most} elements to axis {axis} of a {describe(x)}")
    before, after = max(before, 0), max(after, 0)
    if mode == "reflect":
        ends = flip(part(1, before + 1), axis), flip(part(-after - 1, -1), axis)
    elif mode == "circular":
        ends = part(-before, None), part(None, after)
    else:
        ends = repeated(part(None, 1), before or 1), repeated(part(-1, None), after or 1)
    return concat([*ends[: before > 0], x, *ends[1 : 1 + (after > 0)]], axis)


def pad(
    x: Tensor,
    pad: Any,
    mode: str = "constant",
    value: float = 0.0,
    data_format: str | None = None,
    pad_from_left_axis: bool = True,
    name: str | None = None,
) -> Tensor:
    """`pad` holds a width before and a width after each axis. A negative width crops.

    The pairs start from the last spatial axis and go backwards. With a pair for every axis, they start from the first.
    """
    if mode not in _MODES:
        raise ValueError(f"pad: mode must be one of {list(_MODES)}, not {mode!r}")
    widths = as_ints(pad)
    pairs, is_spatial = list(zip(widths[::2], widths[1::2])), len(widths) == 2 * (x.ndim - 2)
    if len(widths) % 2 or len(pairs) > x.ndim or not (is_spatial or mode == "constant"):
        axes = "axis" if mode == "constant" else "spatial axis"
        raise ValueError(f"pad: {len(widths)} widths do not make a pair for each {axes} of a {describe(x)}")
    if not pairs:
        return clone(x)
    if len(pairs) < x.ndim or not pad_from_left_axis:
        pairs = pairs[::-1] + [(0, 0)] * (is_spatial and channels_last(data_format and data_format.upper()))
    pairs = [(0, 0)] * (x.ndim - len(pairs)) + pairs
    if mode == "constant":
        return _pad(x, pads=tuple(pairs), value=arrays.weak(value))
    pairs = [(arrays.fixed(before), arrays.fixed(after)) for before, after in pairs]
    result = x
    for axis, (before, after) in enumerate(pairs):
        if before > 0 or after > 0:
            result = _bordered(result, axis, before, after, mode)
    if result is x or min(widths) < 0:
        return _pad(result, pads=tuple([(min(before, 0), min(after, 0)) for before, after in pairs]), value=0.0)
    return result


def zeropad2d(x: Tensor, padding: Any, data_format: str = "NCHW", name: str | None = None) -> Tensor:
    """`padding` is [left, right, top, bottom]."""
    return pad(x, padding, data_format=data_format)
