"""Pooling layers."""

from typing import Any

from tensor.core.keywords import aliased
from tensor.nn import functional as F
from tensor.nn.layer import Functional
from tensor.ops.network.arguments import Sizes


class _TakesInput(Functional):
    """Paddle calls the argument of these layers `input`, and that of the others `x`."""

    forward = aliased(input="x")(Functional.forward)


class MaxPool1D(_TakesInput):
    def __init__(
        self,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        padding: Any = 0,
        return_mask: bool = False,
        ceil_mode: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__(F.max_pool1d, kernel_size, stride, padding, return_mask, ceil_mode)


class AvgPool1D(Functional):
    def __init__(
        self,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        padding: Any = 0,
        exclusive: bool = True,
        ceil_mode: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__(F.avg_pool1d, kernel_size, stride, padding, exclusive, ceil_mode)


class AdaptiveAvgPool1D(_TakesInput):
    def __init__(self, output_size: Any, name: str | None = None) -> None:
        super().__init__(F.adaptive_avg_pool1d, output_size)


class AdaptiveMaxPool1D(_TakesInput):
    def __init__(self, output_size: Any, return_mask: bool = False, name: str | None = None) -> None:
        super().__init__(F.adaptive_max_pool1d, output_size, return_mask)


class MaxPool2D(Functional):
    def __init__(
        self,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        padding: Any = 0,
        return_mask: bool = False,
        ceil_mode: bool = False,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__(F.max_pool2d, kernel_size, stride, padding, return_mask, ceil_mode, data_format)


class AvgPool2D(Functional):
    def __init__(
        self,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        padding: Any = 0,
        ceil_mode: bool = False,
        exclusive: bool = True,
        divisor_override: float | None = None,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__(
            F.avg_pool2d, kernel_size, stride, padding, ceil_mode, exclusive, divisor_override, data_format
        )


class AdaptiveAvgPool2D(Functional):
    def __init__(self, output_size: Any, data_format: str = "NCHW", name: str | None = None) -> None:
        super().__init__(F.adaptive_avg_pool2d, output_size, data_format)


class AdaptiveMaxPool2D(Functional):
    def __init__(self, output_size: Any, return_mask: bool = False, name: str | None = None) -> None:
        super().__init__(F.adaptive_max_pool2d, output_size, return_mask)


class MaxPool3D(Functional):
    def __init__(
        self,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        padding: Any = 0,
        return_mask: bool = False,
        ceil_mode: bool = False,
        data_format: str = "NCDHW",
        name: str | None = None,
    ) -> None:
        super().__init__(F.max_pool3d, kernel_size, stride, padding, return_mask, ceil_mode, data_format)


class AvgPool3D(Functional):
    def __init__(
        self,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        padding: Any = 0,
        ceil_mode: bool = False,
        exclusive: bool = True,
        divisor_override: float | None = None,
        data_format: str = "NCDHW",
        name: str | None = None,
    ) -> None:
        super().__init__(
            F.avg_pool3d, kernel_size, stride, padding, ceil_mode, exclusive, divisor_override, data_format
        )


class AdaptiveAvgPool3D(Functional):
    def __init__(self, output_size: Any, data_format: str = "NCDHW", name: str | None = None) -> None:
        super().__init__(F.adaptive_avg_pool3d, output_size, data_format)


class AdaptiveMaxPool3D(Functional):
    def __init__(self, output_size: Any, return_mask: bool = False, name: str | None = None) -> None:
        super().__init__(F.adaptive_max_pool3d, output_size, return_mask)
