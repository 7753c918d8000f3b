"""Convolution layers."""

import math
from typing import Any

from tensor.core import Tensor
from tensor.nn import functional as F
from tensor.nn.initializer import Normal
from tensor.nn.layer import Layer
from tensor.ops.network.arguments import Sizes, per_axis


class _ConvNd(Layer):
    """Keeps the options under Paddle's names, which models read to fuse or rebuild their convolutions."""

    _rank: int

    def __init__(
        self,
        channels: tuple[int, int],
        kernel_size: Sizes,
        stride: Sizes,
        padding: Any,
        dilation: Sizes,
        groups: int,
        attrs: tuple[Any, Any],
        data_format: str | None,
    ) -> None:
        super().__init__()
        if groups < 1 or channels[0] % groups or channels[1] % groups:
            raise ValueError(
                f"{type(self).__name__}: groups={groups} must divide {channels[0]} and {channels[1]} channels"
            )
        self._in_channels, self._out_channels = channels
        self._kernel_size = list(per_axis("kernel_size", kernel_size, self._rank))
        self._stride = list(per_axis("stride", stride, self._rank))
        self._dilation = list(per_axis("dilation", dilation, self._rank))
        self._padding, self._groups = padding, groups
        self._param_attr, self._bias_attr = attrs
        self._data_format = data_format or ("NCL", "NCHW", "NCDHW")[self._rank - 1]


class _Conv(_ConvNd):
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
        device: Any = None,
        dtype: Any = None,
        weight_attr: Any = None,
        bias_attr: Any = None,
        data_format: str | None = None,
    ) -> None:
        attrs = weight_attr, bias_attr if bias else False
        super().__init__(
            (in_channels, out_channels), kernel_size, stride, padding, dilation, groups, attrs, data_format
        )
        if padding_mode not in ("zeros", "reflect", "replicate", "circular"):
            raise ValueError(
                f"{type(self).__name__}: padding_mode must be 'zeros' or a mode of pad, not {padding_mode!r}"
            )
        self._padding_mode = padding_mode
        if padding_mode != "zeros":
            widths = per_axis("padding", padding, self._rank, 0)
            self._border = [width for width in reversed(widths) for _ in range(2)]
        initializer = Normal(0.0, math.sqrt(2 / (in_channels * math.prod(self._kernel_size))))
        shape = [out_channels, in_channels // groups, *self._kernel_size]
        self.weight = self.create_parameter(shape, weight_attr, dtype, False, initializer, device)
        self.bias = self.create_parameter([out_channels], self._bias_attr, dtype, is_bias=True)
        self._function: Any = (F.conv1d, F.conv2d, F.conv3d)[self._rank - 1]

    def forward(self, x: Tensor) -> Any:
        padding = self._padding
        if self._padding_mode != "zeros":
            x, padding = F.pad(x, self._border, self._padding_mode, data_format=self._data_format), 0
        return self._function(
            x, self.weight, self.bias, self._stride, padding, self._dilation, self._groups, self._data_format
        )


class Conv1D(_Conv):
    _rank = 1


class Conv2D(_Conv):
    _rank = 2


class Conv3D(_Conv):
    _rank = 3


class _ConvTranspose(_ConvNd):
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
        attrs = weight_attr, bias_attr
        super().__init__(
            (in_channels, out_channels), kernel_size, stride, padding, dilation, groups, attrs, data_format
        )
        self.weight = self.create_parameter([in_channels, out_channels // groups, *self._kernel_size], weight_attr)
        self.bias = self.create_parameter([out_channels], bias_attr, is_bias=True)
        self.output_padding = output_padding
        self._function: Any = (F.conv1d_transpose, F.conv2d_transpose, F.conv3d_transpose)[self._rank - 1]

    def forward(self, x: Tensor, output_size: Sizes | None = None) -> Any:
        extra = self.output_padding if output_size is None else 0
        options = {"dilation": self._dilation, "groups": self._groups, "data_format": self._data_format}
        return self._function(
            x, self.weight, self.bias, self._stride, self._padding, extra, output_size=output_size, **options
        )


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
