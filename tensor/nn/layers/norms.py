"""Normalization layers."""

import importlib
import math
from collections.abc import Sequence
from typing import Any

from tensor.core import Tensor
from tensor.core.keywords import aliased
from tensor.nn import functional as F
from tensor.nn.initializer import Constant, Normal
from tensor.nn.layer import Layer
from tensor.nn.layers.base import TakesInput
from tensor.nn.parameter import ParamAttr
from tensor.ops.arguments import as_axis
from tensor.ops.network.arguments import Sizes, per_axis
from tensor.ops.network.norms import power_iterations, spectral_normalized


class _Norm(Layer):
    def __init__(self, size: int, epsilon: float, weight_attr: Any, bias_attr: Any) -> None:
        super().__init__()
        self.weight = self.create_parameter([size], weight_attr, default_initializer=Constant(1.0))
        self.bias = self.create_parameter([size], bias_attr, is_bias=True)
        self._epsilon, self._weight_attr, self._bias_attr = epsilon, weight_attr, bias_attr


def _require_rank(layer: Any, input: Tensor) -> None:
    if input.ndim not in layer._ranks:
        raise ValueError(f"{type(layer).__name__}: the input's shape {input.shape} must have {layer._ranks[-1]} axes")


class _BatchNormBase(_Norm):
    _ranks: tuple[int, ...] = (2, 3, 4, 5)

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
        self._add_statistics(num_features, name and f"{name}_mean", name and f"{name}_variance")
        self._momentum, self._data_format, self._use_global_stats = momentum, data_format, use_global_stats

    def _add_statistics(self, size: int, mean_name: str | None, variance_name: str | None) -> None:
        self._num_features = size
        self._mean = self.create_parameter([size], ParamAttr(mean_name, Constant(0.0), trainable=False))
        self._variance = self.create_parameter([size], ParamAttr(variance_name, Constant(1.0), trainable=False))

    def forward(self, input: Tensor) -> Tensor:
        _require_rank(self, input)
        options = self._momentum, self._epsilon, self._data_format, self._use_global_stats
        return F.batch_norm(input, self._mean, self._variance, self.weight, self.bias, self.training, *options)


class BatchNorm(_BatchNormBase):
    """Paddle's older batch norm, for inputs of any rank. `act` names a function of `nn.functional` that follows it."""

    def __init__(
        self,
        num_channels: int,
        act: str | None = None,
        is_test: bool = False,
        momentum: float = 0.9,
        epsilon: float = 1e-5,
        param_attr: Any = None,
        bias_attr: Any = None,
        dtype: Any = "float32",
        data_layout: str = "NCHW",
        in_place: bool = False,
        moving_mean_name: str | None = None,
        moving_variance_name: str | None = None,
        do_model_average_for_mean_and_var: bool = True,
        use_global_stats: bool = False,
        trainable_statistics: bool = False,
    ) -> None:
        act = act and act.replace("hard_", "hard")  # Older models write "hard_swish".
        if act and act not in F.__all__:
            raise ValueError(f"BatchNorm: there is no activation named {act!r}")
        _Norm.__init__(self, num_channels, epsilon, param_attr, bias_attr)
        self._add_statistics(num_channels, moving_mean_name, moving_variance_name)
        self._momentum, self._data_format, self._data_layout = momentum, data_layout, data_layout
        # None follows the layer's mode. With `trainable_statistics` the batch's own are used in evaluation too.
        self._use_global_stats = True if use_global_stats else False if trainable_statistics else None
        self._act, self.training = act, not is_test
        self.to(dtype=dtype)

    def forward(self, input: Tensor) -> Tensor:
        output = super().forward(input)
        return getattr(F, self._act)(output) if self._act else output


class BatchNorm1D(_BatchNormBase):
    _ranks = (2, 3)


class BatchNorm2D(_BatchNormBase):
    _ranks = (4,)


class BatchNorm3D(_BatchNormBase):
    _ranks = (5,)


class SyncBatchNorm(_BatchNormBase):
    """In training it takes its statistics from the batches of all ranks. With one rank it is a plain batch norm."""

    def __init__(
        self,
        num_features: int,
        momentum: float = 0.9,
        epsilon: float = 1e-5,
        weight_attr: Any = None,
        bias_attr: Any = None,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__(num_features, momentum, epsilon, weight_attr, bias_attr, data_format, None, name)
        self._across_ranks = importlib.import_module("tensor.nn.synchronized").across_ranks

    def forward(self, x: Tensor) -> Tensor:
        output = self._across_ranks(self, x) if self.training else None
        return super().forward(x) if output is None else output

    @classmethod
    def convert_sync_batchnorm(cls, layer: Layer) -> Layer:
        """Replaces each `BatchNorm1D` to `BatchNorm3D`, at any depth, by a layer that shares its parameters."""
        if isinstance(layer, BatchNorm1D | BatchNorm2D | BatchNorm3D):
            made = cls(layer._num_features, layer._momentum, layer._epsilon, False, False, layer._data_format)
            made.weight, made.bias, made._mean, made._variance = layer.weight, layer.bias, layer._mean, layer._variance
            made.training = layer.training
            return made
        for name, child in layer._sub_layers.items():
            layer.add_sublayer(name, cls.convert_sync_batchnorm(child))
        return layer


class _InstanceNorm(Layer):
    _ranks: tuple[int, ...]

    def __init__(
        self,
        num_features: int,
        epsilon: float = 1e-5,
        momentum: float = 0.9,
        weight_attr: Any = None,
        bias_attr: Any = None,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        """As in Paddle, the weight is called `scale`, and there are no running statistics for `momentum` to act on."""
        super().__init__()
        self.scale = self.create_parameter([num_features], weight_attr, default_initializer=Constant(1.0))
        self.bias = self.create_parameter([num_features], bias_attr, is_bias=True)
        self._num_features, self._epsilon = num_features, epsilon
        self._momentum, self._data_format = momentum, data_format

    def forward(self, input: Tensor) -> Tensor:
        _require_rank(self, input)
        return F.instance_norm(
            input, weight=self.scale, bias=self.bias, eps=self._epsilon, data_format=self._data_format
        )


class InstanceNorm1D(_InstanceNorm):
    _ranks = (2, 3)


class InstanceNorm2D(_InstanceNorm):
    _ranks = (4,)


class InstanceNorm3D(_InstanceNorm):
    _ranks = (5,)


class LayerNorm(_Norm):
    @aliased(eps="epsilon")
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
    @aliased(eps="epsilon")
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
        self._num_groups, self._num_channels, self._data_format = num_groups, num_channels, data_format

    def forward(self, input: Tensor) -> Tensor:
        return F.group_norm(input, self._num_groups, self._epsilon, self.weight, self.bias, self._data_format)


class LocalResponseNorm(TakesInput):
    def __init__(
        self,
        size: int,
        alpha: float = 1e-4,
        beta: float = 0.75,
        k: float = 1.0,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__(F.local_response_norm, size=size, alpha=alpha, beta=beta, k=k, data_format=data_format)


class SpectralNorm(Layer):
    """Divides its input, a weight, by an estimate of its greatest singular value.

    As in Paddle, each call starts from the same vectors. `nn.utils.spectral_norm` improves them from call to call.
    """

    def __init__(
        self,
        weight_shape: Sequence[int],
        dim: int = 0,
        power_iters: int = 1,
        eps: float = 1e-12,
        dtype: Any = "float32",
    ) -> None:
        super().__init__(dtype=dtype)
        self._dim, self._power_iters, self._eps = as_axis(dim, len(weight_shape)), power_iters, eps
        rows, attr = weight_shape[dim], ParamAttr(None, Normal(), trainable=False)
        self.weight_u = self.create_parameter([rows], attr)
        self.weight_v = self.create_parameter([math.prod(weight_shape) // rows], attr)

    def forward(self, x: Tensor) -> Tensor:
        u, v = power_iterations(x, self._dim, self.weight_u, self.weight_v, self._power_iters, self._eps)
        return spectral_normalized(x, self._dim, u, v)
