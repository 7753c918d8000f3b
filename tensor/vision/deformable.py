"""Deformable convolution (Dai et al., 2017): each tap reads the input at an offset that the network supplies."""

import numpy as np

from tensor.core import Tensor, arrays
from tensor.core.arrays import Array, Shape
from tensor.ops.define import direct, primitive, signature
from tensor.ops.network.arguments import Sizes, per_axis, positions, require_floats
from tensor.ops.network.convolution import conv2d
from tensor.ops.network.rearranging import split_axis
from tensor.ops.network.sampling import sample_linearly
from tensor.ops.shape import flatten, moveaxis, reshape, unsqueeze


@primitive
def _tap_positions(x: Array, offset: Array, *, axis: int, taps: Shape, stride: int, pad: int, dilation: int) -> Array:
    """Where a plain convolution would read along one spatial axis. It broadcasts with [taps, h, w]."""
    count = (x.shape[2 + axis] + 2 * pad - (taps[axis] - 1) * dilation - 1) // stride + 1
    if count != offset.shape[2 + axis]:
        raise ValueError(f"the offsets must have the output's size, which is {count} on axis {2 + axis}")
    within = np.divmod(arrays.arange(taps[0] * taps[1]), taps[1])[axis] * dilation
    places = (within[:, None] + (arrays.arange(count) * stride - pad)).astype(x.dtype)
    return places[:, None, :] if axis else places[:, :, None]


@direct
def deform_conv2d(
    x: Tensor,
    offset: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Sizes = 1,
    padding: Sizes = 0,
    dilation: Sizes = 1,
    deformable_groups: int = 1,
    groups: int = 1,
    mask: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """The channels of `offset` hold (y, x) for each tap of each deformable group, and those of `mask` a factor."""
    operands = x, offset, weight, mask
    require_floats("deform_conv2d", *operands)
    taps = per_axis("the kernel's size", list(weight._data.shape[2:]), 2)
    count = deformable_groups * taps[0] * taps[1]
    if (
        x.ndim != 4
        or offset.ndim != 4
        or offset._data.shape[1] != 2 * count
        or (mask is not None and mask._data.shape[1] != count)
    ):
        raise ValueError(f"{signature('deform_conv2d', operands)}: offset needs {2 * count} channels, and mask {count}")

    def by_group(x: Tensor, *sizes: int) -> Tensor:
        return flatten(split_axis(x, 1, [deformable_groups, *sizes]), 0, 1)

    images, moves = moveaxis(by_group(x, -1), 1, -1), by_group(offset, -1, 2)
    options = zip(per_axis("stride", stride, 2), per_axis("padding", padding, 2, 0), per_axis("dilation", dilation, 2))
    points = [
        moves[:, :, axis] + _tap_positions(x, offset, axis=axis, taps=taps, stride=step, pad=pad, dilation=gap)
        for axis, (step, pad, gap) in enumerate(options)
    ]
    found = sample_linearly(images, reshape(positions(images, axis=0), [-1, 1, 1, 1]), points)
    found = found if mask is None else found * unsqueeze(by_group(mask, -1), -1)
    columns = flatten(split_axis(moveaxis(found, -1, 1), 0, [-1, deformable_groups]), 1, 3)
    return conv2d(columns, reshape(weight, [0, -1, 1, 1]), bias, groups=groups)
