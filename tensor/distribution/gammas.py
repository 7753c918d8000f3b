"""The gamma distribution, and those made of it."""

from collections.abc import Sequence
from typing import Any

from tensor.core import Tensor, describe
from tensor.distribution.base import (
    Distribution,
    kl_divergence,
    like,
    open_unit,
    parameters,
    register_kl,
    require_positive,
    times_log,
)
from tensor.ops.random import standard_gamma
from tensor.ops.shape import stack


class Gamma(Distribution):
    def __init__(self, concentration: Any, rate: Any) -> None:
        require_positive(self, concentration=concentration, rate=rate)
        self.concentration, self.rate = parameters(concentration, rate)
        super().__init__(self.rate.shape)

    @property
    def mean(self) -> Tensor:
        return self.concentration / self.rate

    @property
    def variance(self) -> Tensor:
        return self.mean / self.rate

    def rsample(self, shape: Sequence[int] = ()) -> Tensor:
        return standard_gamma(self.concentration.expand(self._extend_shape(shape))) / self.rate

    def log_prob(self, value: Tensor) -> Tensor:
        scaled = like(value, self.rate) * self.rate
        return times_log(self.concentration - 1, scaled) - scaled + self.rate.log() - self.concentration.lgamma()

    def entropy(self) -> Tensor:
        shape = self.concentration
        return shape + shape.lgamma() + (1 - shape) * shape.digamma() - self.rate.log()


class Chi2(Gamma):
    def __init__(self, df: Any) -> None:
        require_positive(self, df=df)
        [self.df] = parameters(df)
        super().__init__(self.df / 2, 0.5)


class Exponential(Gamma):
    def __init__(self, rate: Any) -> None:
        super().__init__(1.0, rate)

    def rsample(self, shape: Sequence[int] = ()) -> Tensor:
        return self.icdf(open_unit(self._extend_shape(shape), self.rate))

    def cdf(self, value: Tensor) -> Tensor:
        return -(-self.rate * like(value, self.rate)).expm1()

    def icdf(self, value: Tensor) -> Tensor:
        return -(-like(value, self.rate)).log1p() / self.rate


class Dirichlet(Distribution):
    """Shares that sum to 1 along the last axis."""

    def __init__(self, concentration: Tensor) -> None:
        [self.concentration] = parameters(concentration)
        if not self.concentration.ndim:
            raise ValueError(f"Dirichlet: concentration needs an axis, but is a {describe(self.concentration)}")
        super().__init__(self.concentration.shape[:-1], self.concentration.shape[-1:])

    def _total(self) -> Tensor:
        return self.concentration.sum(-1, keepdim=True)

    def _log_beta(self) -> Tensor:
        return self.concentration.lgamma().sum(-1) - self.concentration.sum(-1).lgamma()

    def _mean_logs(self) -> Tensor:
        return self.concentration.digamma() - self._total().digamma()

    @property
    def mean(self) -> Tensor:
        return self.concentration / self._total()

    @property
    def variance(self) -> Tensor:
        return self.mean * (1 - self.mean) / (self._total() + 1)

    def rsample(self, shape: Sequence[int] = ()) -> Tensor:
        draws = standard_gamma(self.concentration.expand(self._extend_shape(shape)))
        return draws / draws.sum(-1, keepdim=True)

    def log_prob(self, value: Tensor) -> Tensor:
        return times_log(self.concentration - 1, like(value, self.concentration)).sum(-1) - self._log_beta()

    def entropy(self) -> Tensor:
        return self._log_beta() - ((self.concentration - 1) * self._mean_logs()).sum(-1)


class Beta(Distribution):
    """The first share of a Dirichlet distribution with two."""

    def __init__(self, alpha: Any, beta: Any) -> None:
        require_positive(self, alpha=alpha, beta=beta)
        self.alpha, self.beta = parameters(alpha, beta)
        self._shares = Dirichlet(stack([self.alpha, self.beta], -1))
        super().__init__(self.alpha.shape)

    @property
    def mean(self) -> Tensor:
        return self._shares.mean[..., 0]

    @property
    def variance(self) -> Tensor:
        return self._shares.variance[..., 0]

    def rsample(self, shape: Sequence[int] = ()) -> Tensor:
        return self._shares.rsample(shape)[..., 0]

    def log_prob(self, value: Tensor) -> Tensor:
        share = like(value, self.alpha)
        return self._shares.log_prob(stack([share, 1 - share], -1))

    def entropy(self) -> Tensor:
        return self._shares.entropy()


@register_kl(Gamma, Gamma)
def _between_gammas(p: Gamma, q: Gamma) -> Tensor:
    a, b, ratio = p.concentration, q.concentration, q.rate / p.rate
    return (a - b) * a.digamma() - a.lgamma() + b.lgamma() - b * ratio.log() + a * (ratio - 1)


@register_kl(Dirichlet, Dirichlet)
def _between_dirichlets(p: Dirichlet, q: Dirichlet) -> Tensor:
    return q._log_beta() - p._log_beta() + ((p.concentration - q.concentration) * p._mean_logs()).sum(-1)


@register_kl(Beta, Beta)
def _between_betas(p: Beta, q: Beta) -> Tensor:
    return kl_divergence(p._shares, q._shares)
