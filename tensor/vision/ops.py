"""The layers and functions of `paddle.vision.ops`."""

from collections.abc import Callable
from typing import Any

from tensor import nn
from tensor.core import Tensor, names
from tensor.nn.layers.base import Stateless
from tensor.ops.network.arguments import Sizes, per_axis
from tensor.vision.boxes import nms, yolo_box
from tensor.vision.deformable import deform_conv2d
from tensor.vision.regions import roi_align, roi_pool

__all__ = [
    "ConvNormActivation",
    "DeformConv2D",
    "RoIAlign",
    "RoIPool",
    "deform_conv2d",
    "nms",
    "roi_align",
    "roi_pool",
    "yolo_box",
]


class ConvNormActivation(nn.Sequential):
    """By default the padding keeps the size, and the convolution has a bias only if there is no norm."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: int = 3,
        stride: Sizes = 1,
        padding: Any = None,
        groups: int = 1,
        norm_layer: Callable[[int], nn.Layer] | None = nn.BatchNorm2D,
        activation_layer: Callable[[], nn.Layer] | None = nn.ReLU,
        dilation: int = 1,
        bias: bool | None = None,
    ) -> None:
        padding = (kernel_size - 1) // 2 * dilation if padding is None else padding
        attr = norm_layer is None if bias is None else bias
        super().__init__(
            nn.Conv2D(in_channels, out_channels, kernel_size, stride, padding, dilation, groups, bias_attr=attr)
        )
        if norm_layer is not None:
            self.append(norm_layer(out_channels))
        if activation_layer is not None:
            self.append(activation_layer())


class DeformConv2D(nn.Layer):
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Sizes = 0,
        dilation: Sizes = 1,
        deformable_groups: int = 1,
        groups: int = 1,
        weight_attr: Any = None,
        bias_attr: Any = None,
    ) -> None:
        super().__init__()
        if min(groups, deformable_groups) < 1 or in_channels % groups or in_channels % deformable_groups:
            raise ValueError(f"DeformConv2D: groups and deformable_groups must divide the {in_channels} input channels")
        rows, columns = per_axis("kernel_size", kernel_size, 2)
        initializer = nn.initializer.Normal(0.0, (2 / (in_channels * rows * columns)) ** 0.5)
        shape = [out_channels, in_channels // groups, rows, columns]
        self.weight = self.create_parameter(shape, weight_attr, default_initializer=initializer)
        self.bias = self.create_parameter([out_channels], bias_attr, is_bias=True)
        self._options = stride, padding, dilation, deformable_groups, groups

    def forward(self, x: Tensor, offset: Tensor, mask: Tensor | None = None) -> Tensor:
        return deform_conv2d(x, offset, self.weight, self.bias, *self._options, mask)


class _Regions(Stateless):
    def __init__(self, output_size: Sizes, spatial_scale: float = 1.0) -> None:
        super().__init__()
        self._output_size, self._spatial_scale = output_size, spatial_scale


class RoIAlign(_Regions):
    def forward(self, x: Tensor, boxes: Tensor, boxes_num: Tensor, aligned: bool = True) -> Tensor:
        return roi_align(x, boxes, boxes_num, self._output_size, self._spatial_scale, aligned=aligned)


class RoIPool(_Regions):
    def forward(self, x: Tensor, boxes: Tensor, boxes_num: Tensor) -> Tensor:
        return roi_pool(x, boxes, boxes_num, self._output_size, self._spatial_scale)


__getattr__ = names.fallback(__name__)
