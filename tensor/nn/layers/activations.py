"""Activation layers."""

from typing import Any

from tensor.core import Tensor
from tensor.core.keywords import aliased
from tensor.nn import functional as F
from tensor.nn.initializer import Constant
from tensor.nn.layer import Layer
from tensor.nn.layers.base import Functional, Stateless
from tensor.ops.arguments import refuse
from tensor.ops.network.activations import SELU_ALPHA, SELU_SCALE


class ReLU(Stateless):
    def forward(self, x: Tensor) -> Tensor:
        return F.relu(x)


class ReLU6(Stateless):
    def forward(self, x: Tensor) -> Tensor:
        return F.relu6(x)


class Sigmoid(Stateless):
    def forward(self, x: Tensor) -> Tensor:
        return F.sigmoid(x)


class Tanh(Stateless):
    def forward(self, x: Tensor) -> Tensor:
        return F.tanh(x)


class Swish(Stateless):
    def forward(self, x: Tensor) -> Tensor:
        return F.silu(x)


class Mish(Stateless):
    def forward(self, x: Tensor) -> Tensor:
        return F.mish(x)


class Softsign(Stateless):
    def forward(self, x: Tensor) -> Tensor:
        return F.softsign(x)


class Hardswish(Stateless):
    def forward(self, x: Tensor) -> Tensor:
        return F.hardswish(x)


class Hardsigmoid(Stateless):
    def forward(self, x: Tensor) -> Tensor:
        return F.hardsigmoid(x)


class LogSigmoid(Stateless):
    def forward(self, x: Tensor) -> Tensor:
        return F.log_sigmoid(x)


class Silu(Swish):
    def __init__(self, inplace: bool = False, name: str | None = None) -> None:
        super().__init__()
        refuse("Silu", "inplace", inplace)


class LeakyReLU(Functional):
    def __init__(self, negative_slope: float = 0.01, name: str | None = None) -> None:
        super().__init__(F.leaky_relu, _negative_slope=negative_slope)


class ELU(Functional):
    def __init__(self, alpha: float = 1.0, name: str | None = None) -> None:
        super().__init__(F.elu, _alpha=alpha)


class GELU(Functional):
    def __init__(self, approximate: bool = False, name: str | None = None) -> None:
        super().__init__(F.gelu, _approximate=approximate)


class Softplus(Functional):
    def __init__(self, beta: float = 1, threshold: float = 20, name: str | None = None) -> None:
        super().__init__(F.softplus, _beta=beta, _threshold=threshold)


class Hardtanh(Functional):
    def __init__(self, min: float = -1.0, max: float = 1.0, name: str | None = None) -> None:
        super().__init__(F.hardtanh, _min=min, _max=max)


class Softmax(Functional):
    @aliased(dim="axis")
    def __init__(self, axis: int = -1, name: str | None = None) -> None:
        super().__init__(F.softmax, _axis=axis)


class LogSoftmax(Functional):
    @aliased(dim="axis")
    def __init__(self, axis: int = -1, name: str | None = None) -> None:
        super().__init__(F.log_softmax, _axis=axis)


class CELU(Functional):
    def __init__(self, alpha: float = 1.0, name: str | None = None) -> None:
        super().__init__(F.celu, _alpha=alpha)


class SELU(Functional):
    def __init__(self, scale: float = SELU_SCALE, alpha: float = SELU_ALPHA, name: str | None = None) -> None:
        super().__init__(F.selu, _scale=scale, _alpha=alpha)


class Hardshrink(Functional):
    def __init__(self, threshold: float = 0.5, name: str | None = None) -> None:
        super().__init__(F.hardshrink, _threshold=threshold)


class Softshrink(Functional):
    def __init__(self, threshold: float = 0.5, name: str | None = None) -> None:
        super().__init__(F.softshrink, _threshold=threshold)


class ThresholdedReLU(Functional):
    def __init__(self, threshold: float = 1.0, value: float = 0.0, name: str | None = None) -> None:
        super().__init__(F.thresholded_relu, _threshold=threshold, _value=value)


class GLU(Functional):
    def __init__(self, axis: int = -1, name: str | None = None) -> None:
        super().__init__(F.glu, _axis=axis)


class Maxout(Functional):
    def __init__(self, groups: int, axis: int = 1, name: str | None = None) -> None:
        super().__init__(F.maxout, _groups=groups, _axis=axis)


class Tanhshrink(Stateless):
    def forward(self, x: Tensor) -> Tensor:
        return F.tanhshrink(x)


class Softmax2D(Stateless):
    """Takes the softmax over the channels of [c, h, w] or [n, c, h, w]."""

    def forward(self, x: Tensor) -> Tensor:
        return F.softmax(x, -3)


class RReLU(Stateless):
    def __init__(self, lower: float = 1 / 8, upper: float = 1 / 3, name: str | None = None) -> None:
        super().__init__()
        self._lower, self._upper = lower, upper

    def forward(self, x: Tensor) -> Tensor:
        return F.rrelu(x, self._lower, self._upper, self.training)


class PReLU(Layer):
    def __init__(
        self,
        num_parameters: int = 1,
        init: float = 0.25,
        weight_attr: Any = None,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__()
        self._weight = self.create_parameter([num_parameters], weight_attr, default_initializer=Constant(init))
        self._data_format = data_format

    def forward(self, x: Tensor) -> Tensor:
        return F.prelu(x, self._weight, self._data_format)
