"""Normalization layers."""

import math
from typing import Any

from tensor.core import Tensor
from tensor.nn import functional as F
from tensor.nn.initializer import Constant
from tensor.nn.layer import Layer
from tensor.nn.parameter import ParamAttr
from tensor.ops.network.arguments import Sizes, per_axis


class _Norm(Layer):
    def __init__(self, size: int, epsilon: float, weight_attr: Any, bias_attr: Any) -> None:
        super().__init__()
        self.weight = self.create_parameter([size], weight_attr, default_initializer=Constant(1.0))
        self.bias = self.create_parameter([size], bias_attr, is_bias=True)
        self._epsilon = epsilon


class _BatchNorm(_Norm):
    _ranks: tuple[int, ...]

    def __init__(
        self,
        num_features: int,
        momentum: float = 0.9,
        epsilon: float = 1e-5,
        weight_attr: Any = None,
        bias_attr: Any = None,
        data_format: str = "NCHW",
        use_global_stats: bool | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(num_features, epsilon, weight_attr, bias_attr)
        self._mean = self.create_parameter(
            [num_features], ParamAttr(name and f"{name}_mean", Constant(0.0), trainable=False)
        )
        self._variance = self.create_parameter(
            [num_features], ParamAttr(name and f"{name}_variance", Constant(1.0), trainable=False)
        )
        self._options = momentum, epsilon, data_format, use_global_stats

    def forward(self, input: Tensor) -> Tensor:
        if input.ndim not in self._ranks:
            raise ValueError(f"{type(self).__name__}: the input's shape {input.shape} must have {self._ranks[-1]} axes")
        return F.batch_norm(input, self._mean, self._variance, self.weight, self.bias, self.training, *self._options)


class BatchNorm1D(_BatchNorm):
    _ranks = (2, 3)


class BatchNorm2D(_BatchNorm):
    _ranks = (4,)


class BatchNorm3D(_BatchNorm):
    _ranks = (5,)


class LayerNorm(_Norm):
    def __init__(
        self,
        normalized_shape: Sizes,
        epsilon: float = 1e-5,
        *,
        elementwise_affine: bool = True,
        bias: bool = True,
        weight_attr: Any = None,
        bias_attr: Any = None,
        name: str | None = None,
    ) -> None:
        shape = per_axis(
            "normalized_shape",
            normalized_shape,
            len(normalized_shape) if isinstance(normalized_shape, list | tuple) else 1,
        )
        super().__init__(
            math.prod(shape), epsilon, elementwise_affine and weight_attr, elementwise_affine and bias and bias_attr
        )
        self._normalized_shape = shape

    def forward(self, input: Tensor) -> Tensor:
        return F.layer_norm(input, self._normalized_shape, self.weight, self.bias, self._epsilon)


class GroupNorm(_Norm):
    def __init__(
        self,
        num_groups: int,
        num_channels: int,
        epsilon: float = 1e-5,
        *,
        affine: bool = True,
        weight_attr: Any = None,
        bias_attr: Any = None,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__(num_channels, epsilon, affine and weight_attr, affine and bias_attr)
        self._num_groups, self._data_format = num_groups, data_format

    def forward(self, input: Tensor) -> Tensor:
        return F.group_norm(input, self._num_groups, self._epsilon, self.weight, self.bias, self._data_format)
