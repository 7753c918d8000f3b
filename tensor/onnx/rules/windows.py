"""Rules for ops on images: convolution, pooling, padding and resizing."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from tensor.nn import functional as F
from tensor.onnx.builder import Builder, Inexpressible, Var, known, rule
from tensor.onnx.rules.shapes import split_axis
from tensor.ops.network import arguments, rearranging
from tensor.ops.network.arguments import as_padding, channels_last, per_axis


def _channels_first(g: Builder, x: Var, data_format: str | None, convert: Callable[[Var], Var]) -> Var:
    axis = x.ndim - 1 if channels_last(data_format and data_format.upper()) else 1
    return g.moved(convert(g.moved(x, x.ndim, [axis], 1)), x.ndim, [1], axis)


def _pads(padding: Any, rank: int, data_format: str | None) -> dict[str, Any]:
    pairs = as_padding(known(padding, "padding"), rank, channels_last(data_format))
    return {"pads": [pair[end] for end in (0, 1) for pair in pairs]} if pairs else {"auto_pad": "SAME_UPPER"}


@rule(F.conv1d, F.conv2d, F.conv3d, F.conv1d_transpose, F.conv2d_transpose, F.conv3d_transpose)
def _conv(
    g: Builder,
    x: Var,
    weight: Var,
    bias: Var | None,
    stride: Any,
    padding: Any,
    dilation: Any,
    groups: int,
    data_format: str,
    output_padding: Any = None,
) -> Var:
    rank = x.ndim - 2
    options = _pads(padding, rank, data_format) | {
        "strides": per_axis("stride", known(stride, "stride"), rank),
        "dilations": per_axis("dilation", known(dilation, "dilation"), rank),
        "group": known(groups, "groups"),
    }
    if output_padding is None:
        return _channels_first(g, x, data_format, lambda x: g.Conv(x, weight, bias, **options))
    if "auto_pad" in options:
        raise Inexpressible("ONNX gives padding='SAME' another meaning")
    options["output_padding"] = per_axis("output_padding", known(output_padding, "output_padding"), rank, 0)
    return _channels_first(g, x, data_format, lambda x: g.ConvTranspose(x, weight, bias, **options))


@rule(F.max_pool1d, F.max_pool2d, F.max_pool3d, F.avg_pool1d, F.avg_pool2d, F.avg_pool3d)
def _pool(
    g: Builder,
    x: Var,
    kernel_size: Any,
    stride: Any,
    padding: Any,
    ceil_mode: bool,
    data_format: str | None = None,
    exclusive: bool | None = None,
) -> Var:
    widths = per_axis("kernel_size", known(kernel_size, "kernel_size"), x.ndim - 2)
    options = _pads(padding, x.ndim - 2, data_format) | {
        "kernel_shape": widths,
        "strides": widths if stride is None else per_axis("stride", known(stride, "stride"), x.ndim - 2),
        "ceil_mode": int(bool(ceil_mode) and not isinstance(padding, str)),
    }
    if exclusive is None:
        return _channels_first(g, x, data_format, lambda x: g.MaxPool(x, **options))
    return _channels_first(
        g, x, data_format, lambda x: g.AveragePool(x, count_include_pad=int(not exclusive), **options)
    )


def _adapted(g: Builder, x: Var, counts: list[Any], is_max: bool) -> Var:
    """Along each axis, a mask says which elements each window holds. So the sizes need not be known."""
    rank = len(counts) + 2
    if all(count == 1 for count in counts):
        return g.GlobalMaxPool(x) if is_max else g.GlobalAveragePool(x)
    for axis, wanted in [(axis, count) for axis, count in enumerate(counts, 2) if count is not None]:
        size, count, one = g.size(x, axis), g.integer(wanted), g.integer(1)
        elements, windows = g.unsqueezed(g.positions(size), 1), g.positions(count)
        is_after_start = g.Greater(g.Mul(g.Add(elements, one), count), g.Mul(windows, size))
        mask = g.And(is_after_start, g.Less(g.Mul(elements, count), g.Mul(g.Add(windows, one), size)))
        x = g.moved(x, rank, [axis], rank - 1)
        if is_max:
            x = g.ReduceMax(g.Where(mask, g.unsqueezed(x, -1), g.cast(-math.inf)), g.integers(-2), keepdims=0)
        else:
            x = g.Div(g.MatMul(x, g.cast(mask)), g.ReduceSum(g.cast(mask), g.integers(0)))
        x = g.moved(x, rank, [rank - 1], axis)
    return x


@rule(F.adaptive_avg_pool1d, F.adaptive_avg_pool2d, F.adaptive_avg_pool3d)
def _adaptive_avg_pool(g: Builder, x: Var, output_size: Any, data_format: str | None = None) -> Var:
    counts = g.each(output_size, x.ndim - 2)
    return _channels_first(g, x, data_format, lambda x: _adapted(g, x, counts, False))


@rule(F.adaptive_max_pool1d, F.adaptive_max_pool2d, F.adaptive_max_pool3d)
def _adaptive_max_pool(g: Builder, x: Var, output_size: Any) -> Var:
    return _adapted(g, x, g.each(output_size, x.ndim - 2), True)


@rule(F.pad)
def _pad(g: Builder, x: Var, pad: Any, mode: str, value: Any, data_format: str | None, pad_from_left_axis: bool) -> Var:
    count = pad.shape[0] if isinstance(pad, Var) else len(pad)
    widths, pairs = g.each(pad, count or 0), (count or 0) // 2
    last = x.ndim - 1 - (pairs == x.ndim - 2 and channels_last(data_format and data_format.upper()))
    axes = list(range(pairs) if pairs == x.ndim and pad_from_left_axis else range(last, last - pairs, -1))
    if mode == "circular":
        for axis, before, after in zip(axes, widths[::2], widths[1::2]):
            size = g.size(x, axis)
            places = g.Range(g.Neg(g.integer(before)), g.Add(size, g.integer(after)), g.integer(1))
            x = g.Gather(x, g.Mod(places, size), axis=axis)
        return x
    pads = g.integers([*widths[::2], *widths[1::2]])
    return g.Pad(x, pads, g.scalar(value), g.integers(axes), mode=mode.replace("replicate", "edge"))


def _nearest(g: Builder, x: Var, counts: list[Any]) -> Var:
    """Repeats the op's own arithmetic, since the rounding in `Resize` would choose other neighbours."""
    for axis, count in enumerate(counts, 2):
        size = g.size(x, axis)
        step = g.cast(g.Div(g.cast(size, np.float64), g.scalar(count, np.float64)), np.float32)
        places = g.cast(g.Mul(g.cast(g.positions(count), np.float32), step), np.int64)
        x = g.Gather(x, g.Min(places, g.Sub(size, g.integer(1))), axis=axis)
    return x


@rule(F.interpolate)
def _interpolate(
    g: Builder,
    x: Var,
    size: Any,
    scale_factor: Any,
    mode: str,
    align_corners: bool,
    align_mode: int,
    data_format: str | None,
    recompute_scale_factor: bool | None,
) -> Var:
    rank, mode = x.ndim - 2, mode.lower()
    kernel = "cubic" if mode == "bicubic" else "linear" if mode.endswith("linear") else mode
    starts_at_origins = kernel == "nearest" or (kernel == "linear" and align_mode == 1)
    grid = "align_corners" if align_corners else "asymmetric" if starts_at_origins else "half_pixel"
    options = {"mode": kernel, "coordinate_transformation_mode": grid, "nearest_mode": "floor"}

    def resized(x: Var) -> Var:
        if size is not None:
            counts = g.each(size, rank)
        else:
            scales = g.each(known(scale_factor, "scale_factor"), rank)
            if not (align_corners or recompute_scale_factor or kernel == "area"):
                return g.Resize(x, None, g.constant([1, 1, *scales], np.float32), **options)
            olds = [g.cast(g.size(x, axis), np.float64) for axis in range(2, rank + 2)]
            counts = [g.cast(g.Mul(old, g.constant(float(scale))), np.int64) for old, scale in zip(olds, scales)]
        if kernel == "area":
            return _adapted(g, x, counts, False)
        if kernel == "nearest":
            return _nearest(g, x, counts)
        return g.Resize(x, None, None, g.integers([g.sizes(x, 0, 2), *counts]), **options)

    return _channels_first(g, x, data_format, resized)


@rule(F.grid_sample)
def _grid_sample(g: Builder, x: Var, grid: Var, mode: str, padding_mode: str, align_corners: bool) -> Var:
    if x.ndim != 4:
        raise Inexpressible("only images of two spatial axes can be sampled")
    return g.GridSample(x, grid, mode=mode, padding_mode=padding_mode, align_corners=int(align_corners))


rule(rearranging._split_axis)(lambda g, x, axis, sizes: split_axis(g, x, axis, sizes))
rule(arguments.positions)(lambda g, x, axis: g.positions(g.size(x, axis)))
