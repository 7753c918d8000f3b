"""Paddle's fused layers. Here they are made of plain ops, which the compiler fuses."""

from typing import Any

from tensor.core import Tensor, names
from tensor.nn import Layer
from tensor.nn.functional import linear

__all__ = ["FusedLinear"]


class FusedLinear(Layer):
    def __init__(
        self,
        in_features: int,
        out_features: int,
        weight_attr: Any = None,
        bias_attr: Any = None,
        transpose_weight: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__()
        shape = [out_features, in_features] if transpose_weight else [in_features, out_features]
        self.weight = self.create_parameter(shape, weight_attr)
        self.bias = self.create_parameter([out_features], bias_attr, is_bias=True)
        self.transpose_weight = transpose_weight

    def forward(self, input: Tensor) -> Tensor:
        return linear(input, self.weight.T if self.transpose_weight else self.weight, self.bias)


__getattr__ = names.fallback(__name__)
