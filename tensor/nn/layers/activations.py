"""Activation layers."""

from typing import Any

from tensor.core import Tensor
from tensor.nn import functional as F
from tensor.nn.initializer import Constant
from tensor.nn.layer import Functional, Layer, Stateless
from tensor.ops.arguments import refuse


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
        super().__init__(F.leaky_relu, negative_slope)


class ELU(Functional):
    def __init__(self, alpha: float = 1.0, name: str | None = None) -> None:
        super().__init__(F.elu, alpha)


class GELU(Functional):
    def __init__(self, approximate: bool = False, name: str | None = None) -> None:
        super().__init__(F.gelu, approximate)


class Softplus(Functional):
    def __init__(self, beta: float = 1, threshold: float = 20, name: str | None = None) -> None:
        super().__init__(F.softplus, beta, threshold)


class Hardtanh(Functional):
    def __init__(self, min: float = -1.0, max: float = 1.0, name: str | None = None) -> None:
        super().__init__(F.hardtanh, min, max)


class Softmax(Functional):
    def __init__(self, axis: int = -1, name: str | None = None) -> None:
        super().__init__(F.softmax, axis)


class LogSoftmax(Functional):
    def __init__(self, axis: int = -1, name: str | None = None) -> None:
        super().__init__(F.log_softmax, axis)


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
