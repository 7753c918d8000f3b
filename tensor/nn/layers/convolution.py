"""Convolution layers."""

import math
from typing import Any

from tensor.core import Tensor
from tensor.nn import functional as F
from tensor.nn.initializer import Normal
from tensor.nn.layer import Layer
from tensor.ops.arguments import refuse
from tensor.ops.network.arguments import Sizes, per_axis


def _check_groups(layer: Layer, in_channels: int, out_channels: int, groups: int) -> None:
    if groups < 1 or in_channels % groups or out_channels % groups:
        raise ValueError(
            f"{type(layer).__name__}: groups={groups} must divide {in_channels} and {out_channels} channels"
        )


class _Conv(Layer):
    _rank: int

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Any = 0,
        dilation: Sizes = 1,
        groups: int = 1,
        *,
        bias: bool = True,
        padding_mode: str = "zeros",
        weight_attr: Any = None,
        bias_attr: Any = None,
        data_format: str | None = None,
    ) -> None:
        super().__init__()
        refuse(type(self).__name__, f"padding_mode={padding_mode!r}", padding_mode != "zeros")
        _check_groups(self, in_channels, out_channels, groups)
        kernel = per_axis("kernel_size", kernel_size, self._rank)
        initializer = Normal(0.0, math.sqrt(2 / (in_channels * math.prod(kernel))))
        self.weight = self.create_parameter(
            [out_channels, in_channels // groups, *kernel], weight_attr, default_initializer=initializer
        )
        self.bias = self.create_parameter([out_channels], bias_attr if bias else False, is_bias=True)
        self._function: Any = (F.conv1d, F.conv2d, F.conv3d)[self._rank - 1]
        self._options = stride, padding, dilation, groups, data_format

    def forward(self, x: Tensor) -> Any:
        return self._function(x, self.weight, self.bias, *self._options)


class Conv1D(_Conv):
    _rank = 1


class Conv2D(_Conv):
    _rank = 2


class Conv3D(_Conv):
    _rank = 3


class _ConvTranspose(Layer):
    _rank: int

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Any = 0,
        output_padding: Sizes = 0,
        dilation: Sizes = 1,
        groups: int = 1,
        weight_attr: Any = None,
        bias_attr: Any = None,
        data_format: str | None = None,
    ) -> None:
        super().__init__()
        _check_groups(self, in_channels, out_channels, groups)
        kernel = per_axis("kernel_size", kernel_size, self._rank)
        self.weight = self.create_parameter([in_channels, out_channels // groups, *kernel], weight_attr)
        self.bias = self.create_parameter([out_channels], bias_attr, is_bias=True)
        self._output_padding = output_padding
        self._function: Any = (F.conv1d_transpose, F.conv2d_transpose, F.conv3d_transpose)[self._rank - 1]
        self._options = {
            "stride": stride,
            "padding": padding,
            "dilation": dilation,
            "groups": groups,
            "data_format": data_format,
        }

    def forward(self, x: Tensor, output_size: Sizes | None = None) -> Any:
        extra = self._output_padding if output_size is None else 0
        return self._function(x, self.weight, self.bias, output_padding=extra, output_size=output_size, **self._options)


class Conv1DTranspose(_ConvTranspose):
    _rank = 1

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Any = 0,
        output_padding: Sizes = 0,
        groups: int = 1,
        dilation: Sizes = 1,
        weight_attr: Any = None,
        bias_attr: Any = None,
        data_format: str = "NCL",
    ) -> None:
        """Paddle has `groups` before `dilation` here."""
        options = stride, padding, output_padding, dilation, groups, weight_attr, bias_attr, data_format
        super().__init__(in_channels, out_channels, kernel_size, *options)


class Conv2DTranspose(_ConvTranspose):
    _rank = 2


class Conv3DTranspose(_ConvTranspose):
    _rank = 3
