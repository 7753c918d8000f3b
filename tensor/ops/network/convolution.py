"""Convolution and its transpose, in one to three dimensions."""

from typing import Any, NamedTuple

from tensor.algorithms.windows import Geometry, correlate, spread, weight_gradient
from tensor.core import Tensor
from tensor.core.arrays import Array, Shape, fixed
from tensor.ops.arguments import refuse
from tensor.ops.define import primitive, signature
from tensor.ops.network.arguments import (
    Padding,
    Sizes,
    as_padding,
    channel_shape,
    channels_last,
    from_channels_first,
    per_axis,
    require_floats,
    same_padding,
    to_channels_first,
)
from tensor.ops.shape import reshape


class _Options(NamedTuple):
    strides: tuple[int, ...]
    padding: Padding
    dilations: tuple[int, ...]
    groups: int
    extra: tuple[int, ...]  # The transpose's output padding.
    sizes: tuple[int, ...] | None  # The transpose's output size.

    def spans(self, weight_shape: Shape) -> list[int]:
        return [(fixed(taps) - 1) * dilation + 1 for taps, dilation in zip(weight_shape[2:], self.dilations)]

    def forward(self, x_shape: Shape, weight_shape: Shape) -> Geometry:
        pads = self.padding or list(map(same_padding, x_shape[2:], self.spans(weight_shape), self.strides))
        return Geometry(self.strides, pads, self.dilations, self.groups)

    def transposed(self, x_shape: Shape, weight_shape: Shape) -> tuple[list[int], Geometry]:
        """The output's spatial sizes, and the convolution that leads from them back to the input's."""
        how = self.forward(x_shape, weight_shape)
        full = [
            (size - 1) * stride + span
            for size, stride, span in zip(x_shape[2:], self.strides, self.spans(weight_shape))
        ]
        least = [size - sum(pad) for size, pad in zip(full, how.pads)]
        sizes = list(self.sizes or [size + extra for size, extra in zip(least, self.extra)])
        for size, low, stride, dilation in zip(sizes, least, self.strides, self.dilations):
            if size < 1 or not low <= size < low + max(stride, dilation):
                raise ValueError(
                    f"the output cannot have sizes {sizes}: the least are {least}, and the strides {self.strides}"
                )
        return sizes, how._replace(
            pads=[(pad[0], whole - size - pad[0]) for pad, whole, size in zip(how.pads, full, sizes)]
        )


@primitive
def _conv(x: Array, weight: Array, *, options: _Options) -> Array:
    if x.shape[1] != weight.shape[1] * options.groups or weight.shape[0] % options.groups:
        raise ValueError(f"the channels do not match, with groups={options.groups}")
    how = options.forward(x.shape, weight.shape)
    if any(size + sum(pad) < span for size, pad, span in zip(x.shape[2:], how.pads, options.spans(weight.shape))):
        raise ValueError("the kernel is larger than the padded input")
    return correlate(x, weight, how)


_conv.gradient(
    x=lambda grad, weight, x_shape, options: spread(grad, weight, x_shape[2:], options.forward(x_shape, weight.shape)),
    weight=lambda grad, x, weight_shape, options: weight_gradient(
        x, grad, weight_shape, options.forward(x.shape, weight_shape)
    ),
)


@primitive
def _conv_transpose(x: Array, weight: Array, *, options: _Options) -> Array:
    if x.shape[1] != weight.shape[0] or weight.shape[0] % options.groups:
        raise ValueError(f"the channels do not match, with groups={options.groups}")
    return spread(x, weight, *options.transposed(x.shape, weight.shape))


_conv_transpose.gradient(
    x=lambda grad, weight, x_shape, options: correlate(grad, weight, options.transposed(x_shape, weight.shape)[1]),
    weight=lambda grad, x, weight_shape, options: weight_gradient(
        grad, x, weight_shape, options.transposed(x.shape, weight_shape)[1]
    ),
)


def _convolve(
    op: primitive,
    rank: int,
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: Sizes,
    padding: Any,
    dilation: Sizes,
    groups: int,
    data_format: str,
    output_padding: Sizes = 0,
    output_size: Sizes | None = None,
) -> Tensor:
    name, is_last = op.name.replace("conv", f"conv{rank}d"), channels_last(data_format)
    require_floats(name, x, weight, bias)
    if weight.ndim != rank + 2:
        raise ValueError(f"{signature(name, (x, weight))}: the weight must have {rank + 2} axes")
    options = _Options(
        per_axis("stride", stride, rank),
        as_padding(padding, rank, is_last),
        per_axis("dilation", dilation, rank),
        per_axis("groups", groups, 1)[0],
        per_axis("output_padding", output_padding, rank, 0),
        None if output_size is None else per_axis("output_size", output_size, rank),
    )
    if options.sizes and any(options.extra):
        raise ValueError(f"{name}: give output_padding or output_size, not both")
    refuse(name, "padding='SAME' with a dilation", options.padding is None and max(options.dilations) > 1)
    result = op(to_channels_first(name, x, rank, is_last), weight, options=options)
    if bias is not None:
        if bias._data.shape != result._data.shape[1:2]:
            raise ValueError(
                f"{signature(name, (x, weight, bias))}: the bias must have one element for each output channel"
            )
        result = result + reshape(bias, channel_shape(x.ndim))
    return from_channels_first(result, is_last)


def conv1d(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Sizes = 1,
    padding: Any = 0,
    dilation: Sizes = 1,
    groups: int = 1,
    data_format: str = "NCL",
    name: str | None = None,
) -> Tensor:
    return _convolve(_conv, 1, x, weight, bias, stride, padding, dilation, groups, data_format)


def conv2d(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Sizes = 1,
    padding: Any = 0,
    dilation: Sizes = 1,
    groups: int = 1,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Tensor:
    return _convolve(_conv, 2, x, weight, bias, stride, padding, dilation, groups, data_format)


def conv3d(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Sizes = 1,
    padding: Any = 0,
    dilation: Sizes = 1,
    groups: int = 1,
    data_format: str = "NCDHW",
    name: str | None = None,
) -> Tensor:
    return _convolve(_conv, 3, x, weight, bias, stride, padding, dilation, groups, data_format)


def conv1d_transpose(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Sizes = 1,
    padding: Any = 0,
    output_padding: Sizes = 0,
    groups: int = 1,
    dilation: Sizes = 1,
    output_size: Sizes | None = None,
    data_format: str = "NCL",
    name: str | None = None,
) -> Tensor:
    options = stride, padding, dilation, groups, data_format, output_padding, output_size
    return _convolve(_conv_transpose, 1, x, weight, bias, *options)


def conv2d_transpose(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Sizes = 1,
    padding: Any = 0,
    output_padding: Sizes = 0,
    dilation: Sizes = 1,
    groups: int = 1,
    output_size: Sizes | None = None,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Tensor:
    options = stride, padding, dilation, groups, data_format, output_padding, output_size
    return _convolve(_conv_transpose, 2, x, weight, bias, *options)


def conv3d_transpose(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Sizes = 1,
    padding: Any = 0,
    output_padding: Sizes = 0,
    groups: int = 1,
    dilation: Sizes = 1,
    output_size: Sizes | None = None,
    data_format: str = "NCDHW",
    name: str | None = None,
) -> Tensor:
    options = stride, padding, dilation, groups, data_format, output_padding, output_size
    return _convolve(_conv_transpose, 3, x, weight, bias, *options)
