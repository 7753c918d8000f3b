"""Weight decay that is added to the gradient."""

from tensor.core import Tensor
from tensor.ops.elementwise import sign

__all__ = ["L1Decay", "L2Decay"]


class L1Decay:
    def __init__(self, coeff: float = 0.0) -> None:
        self._coeff = float(coeff)

    def _gradient(self, weights: Tensor) -> Tensor:
        return sign(weights) * self._coeff


class L2Decay:
    def __init__(self, coeff: float = 0.0) -> None:
        self._coeff = float(coeff)

    def _gradient(self, weights: Tensor) -> Tensor:
        return weights * self._coeff
