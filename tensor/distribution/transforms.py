"""Invertible functions of single elements, and the distributions that they make of others."""

import math
from collections.abc import Sequence
from typing import Any

from tensor.core import Tensor
from tensor.distribution.base import Distribution
from tensor.ops.arithmetic import logaddexp


class Transform:
    """A subclass defines `_forward`, `_inverse` and `_forward_log_det_jacobian`."""

    def _forward(self, x: Tensor) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} must define _forward")

    def _inverse(self, y: Tensor) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} must define _inverse")

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} must define _forward_log_det_jacobian")

    def __call__(self, input: Any) -> Any:
        """Applies it to a tensor or a distribution, or chains it before another transform."""
        if isinstance(input, Distribution):
            return TransformedDistribution(input, [self])
        return ChainTransform([self, input]) if isinstance(input, Transform) else self.forward(input)

    def forward(self, x: Tensor) -> Tensor:
        return self._forward(x)

    def inverse(self, y: Tensor) -> Tensor:
        return self._inverse(y)

    def forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        return self._forward_log_det_jacobian(x)

    def inverse_log_det_jacobian(self, y: Tensor) -> Tensor:
        return -self.forward_log_det_jacobian(self.inverse(y))


class AffineTransform(Transform):
    def __init__(self, loc: Tensor, scale: Tensor) -> None:
        self.loc, self.scale = loc, scale

    def _forward(self, x: Tensor) -> Tensor:
        return self.loc + self.scale * x

    def _inverse(self, y: Tensor) -> Tensor:
        return (y - self.loc) / self.scale

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        return self.scale.abs().log()


class ExpTransform(Transform):
    def _forward(self, x: Tensor) -> Tensor:
        return x.exp()

    def _inverse(self, y: Tensor) -> Tensor:
        return y.log()

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        return x


class PowerTransform(Transform):
    def __init__(self, power: Tensor) -> None:
        self.power = power

    def _forward(self, x: Tensor) -> Tensor:
        return x**self.power

    def _inverse(self, y: Tensor) -> Tensor:
        return y ** (1 / self.power)

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        return (self.power * x ** (self.power - 1)).abs().log()


class SigmoidTransform(Transform):
    def _forward(self, x: Tensor) -> Tensor:
        return x.sigmoid()

    def _inverse(self, y: Tensor) -> Tensor:
        return y.logit()

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        return -2 * logaddexp(x / 2, x / -2)


class TanhTransform(Transform):
    def _forward(self, x: Tensor) -> Tensor:
        return x.tanh()

    def _inverse(self, y: Tensor) -> Tensor:
        return y.atanh()

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        return 2 * (math.log(2) - logaddexp(x, -x))


class ChainTransform(Transform):
    def __init__(self, transforms: Sequence[Transform]) -> None:
        if not isinstance(transforms, list | tuple) or not all(isinstance(each, Transform) for each in transforms):
            raise TypeError(f"ChainTransform: it needs a list of transforms, not {transforms!r}")
        self.transforms = transforms

    def _forward(self, x: Tensor) -> Tensor:
        for each in self.transforms:
            x = each.forward(x)
        return x

    def _inverse(self, y: Tensor) -> Tensor:
        for each in self.transforms[::-1]:
            y = each.inverse(y)
        return y

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        total = x.new_zeros(x.shape)
        for each in self.transforms:
            total, x = total + each.forward_log_det_jacobian(x), each.forward(x)
        return total


class TransformedDistribution(Distribution):
    def __init__(self, base: Distribution, transforms: Sequence[Transform]) -> None:
        if not isinstance(base, Distribution):
            raise TypeError(f"TransformedDistribution: base must be a distribution, not a {type(base).__name__}")
        self._base, self._chain = base, ChainTransform(transforms)
        super().__init__(base.batch_shape, base.event_shape)

    def sample(self, shape: Sequence[int] = ()) -> Tensor:
        return self._chain.forward(self._base.sample(shape)).detach()

    def rsample(self, shape: Sequence[int] = ()) -> Tensor:
        return self._chain.forward(self._base.rsample(shape))

    def log_prob(self, value: Tensor) -> Tensor:
        source = self._chain.inverse(value)
        stretch = self._chain.forward_log_det_jacobian(source)
        if self.event_shape:
            stretch = stretch.sum(list(range(-len(self.event_shape), 0)))
        return self._base.log_prob(source) - stretch
