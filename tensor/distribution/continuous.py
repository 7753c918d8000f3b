"""Distributions of one real number that have a location and a scale."""

import math
from collections.abc import Sequence
from typing import Any

from tensor.core import Tensor
from tensor.core.mode import no_grad
from tensor.distribution.base import Distribution, like, open_unit, parameters, register_kl, require_positive
from tensor.ops.arguments import refuse
from tensor.ops.random import randn, standard_gamma, uniform
from tensor.ops.search import where

_LOG_ROOT_TAU = math.log(math.tau) / 2
_EULER = 0.5772156649015329


class _Scaled(Distribution):
    """A standard variable times `scale`, plus `loc`. A subclass describes that variable."""

    _ENTROPY = 0.0

    def __init__(self, loc: Any, scale: Any, name: str | None = None) -> None:
        require_positive(self, scale=scale)
        self.loc, self.scale = parameters(loc, scale)
        super().__init__(self.loc.shape)

    def _log_density(self, z: Tensor) -> Tensor:
        self._lacks("log_prob")

    def _below(self, z: Tensor) -> Tensor:
        self._lacks("cdf")

    def _quantile(self, share: Tensor) -> Tensor:
        self._lacks("icdf")

    def _draw(self, shape: list[int]) -> Tensor:
        return self._quantile(open_unit(shape, self.loc))

    def rsample(self, shape: Sequence[int] = ()) -> Tensor:
        return self.loc + self.scale * self._draw(self._extend_shape(shape))

    def log_prob(self, value: Tensor) -> Tensor:
        return self._log_density((like(value, self.loc) - self.loc) / self.scale) - self.scale.log()

    def cdf(self, value: Tensor) -> Tensor:
        return self._below((like(value, self.loc) - self.loc) / self.scale)

    def icdf(self, value: Tensor) -> Tensor:
        return self.loc + self.scale * self._quantile(like(value, self.loc))

    def entropy(self) -> Tensor:
        return self.scale.log() + self._ENTROPY


class Normal(_Scaled):
    _ENTROPY = _LOG_ROOT_TAU + 0.5

    @property
    def mean(self) -> Tensor:
        return self.loc

    @property
    def variance(self) -> Tensor:
        return self.scale.square()

    def sample(self, shape: Sequence[int] = (), seed: int = 0) -> Tensor:
        refuse("Normal.sample", "seed", seed)
        return super().sample(shape)

    def _draw(self, shape: list[int]) -> Tensor:
        return randn(shape, dtype=self.loc.dtype)

    def _log_density(self, z: Tensor) -> Tensor:
        return z * z * -0.5 - _LOG_ROOT_TAU

    def _below(self, z: Tensor) -> Tensor:
        return (z * math.sqrt(0.5)).erf() * 0.5 + 0.5

    def _quantile(self, share: Tensor) -> Tensor:
        return (share * 2 - 1).erfinv() * math.sqrt(2)


class Laplace(_Scaled):
    _ENTROPY = 1 + math.log(2)

    @property
    def mean(self) -> Tensor:
        return self.loc

    @property
    def variance(self) -> Tensor:
        return self.scale.square() * 2

    def _log_density(self, z: Tensor) -> Tensor:
        return -z.abs() - math.log(2)

    def _below(self, z: Tensor) -> Tensor:
        return 0.5 - z.sign() * (-z.abs()).expm1() * 0.5

    def _quantile(self, share: Tensor) -> Tensor:
        return (0.5 - share).sign() * ((share - 0.5).abs() * -2).log1p()


class Cauchy(_Scaled):
    _ENTROPY = math.log(4 * math.pi)

    def sample(self, shape: Sequence[int] = (), name: str | None = None) -> Tensor:
        return super().sample(shape)

    def rsample(self, shape: Sequence[int] = (), name: str | None = None) -> Tensor:
        return super().rsample(shape)

    def _log_density(self, z: Tensor) -> Tensor:
        return -(z * z).log1p() - math.log(math.pi)

    def _below(self, z: Tensor) -> Tensor:
        return z.atan() / math.pi + 0.5

    def _quantile(self, share: Tensor) -> Tensor:
        return ((share - 0.5) * math.pi).tan()


class Gumbel(_Scaled):
    _ENTROPY = 1 + _EULER

    @property
    def mean(self) -> Tensor:
        return self.loc + self.scale * _EULER

    @property
    def variance(self) -> Tensor:
        return (self.scale * math.pi).square() / 6

    def _log_density(self, z: Tensor) -> Tensor:
        return -z - (-z).exp()

    def _below(self, z: Tensor) -> Tensor:
        return (-(-z).exp()).exp()

    def _quantile(self, share: Tensor) -> Tensor:
        return -(-share.log()).log()


class StudentT(_Scaled):
    def __init__(self, df: Any, loc: Any, scale: Any, name: str | None = None) -> None:
        require_positive(self, df=df, scale=scale)
        self.df, loc, scale = parameters(df, loc, scale)
        super().__init__(loc, scale)

    @property
    def mean(self) -> Tensor:
        return where(self.df > 1, self.loc, math.nan)

    @property
    def variance(self) -> Tensor:
        finite = self.scale.square() * self.df / where(self.df > 2, self.df - 2, 1.0)
        return where(self.df > 1, where(self.df > 2, finite, math.inf), math.nan)

    def _log_peak(self) -> Tensor:
        return ((self.df + 1) / 2).lgamma() - (self.df / 2).lgamma() - (self.df * math.pi).log() / 2

    def _draw(self, shape: list[int]) -> Tensor:
        half = (self.df / 2).expand(shape)
        return randn(shape, dtype=half.dtype) * (half / standard_gamma(half)).sqrt()

    def _log_density(self, z: Tensor) -> Tensor:
        return self._log_peak() - (self.df + 1) / 2 * (z * z / self.df).log1p()

    def entropy(self) -> Tensor:
        power = (self.df + 1) / 2
        return self.scale.log() - self._log_peak() + power * (power.digamma() - (self.df / 2).digamma())


class Uniform(_Scaled):
    def __init__(self, low: Any, high: Any, name: str | None = None) -> None:
        if isinstance(low, int | float) and isinstance(high, int | float) and not low < high:
            raise ValueError(f"Uniform: low must be below high, but they are {low} and {high}")
        self.low, self.high = parameters(low, high)
        super().__init__(self.low, self.high - self.low)

    @property
    def mean(self) -> Tensor:
        return (self.low + self.high) / 2

    @property
    def variance(self) -> Tensor:
        return self.scale.square() / 12

    def sample(self, shape: Sequence[int] = (), seed: int = 0) -> Tensor:
        with no_grad():
            return self.icdf(uniform(self._extend_shape(shape), self.low.dtype, seed=seed))

    def _log_density(self, z: Tensor) -> Tensor:
        return ((z >= 0) & (z < 1)).astype(z.dtype).log()

    def _below(self, z: Tensor) -> Tensor:
        return z.clip(0.0, 1.0)

    def _quantile(self, share: Tensor) -> Tensor:
        return share


class LogNormal(Distribution):
    """The exponential of a `Normal(loc, scale)`."""

    def __init__(self, loc: Any, scale: Any) -> None:
        self._base = Normal(loc, scale)
        self.loc, self.scale = self._base.loc, self._base.scale
        super().__init__(self.loc.shape)

    @property
    def mean(self) -> Tensor:
        return (self.loc + self._base.variance / 2).exp()

    @property
    def variance(self) -> Tensor:
        return self._base.variance.expm1() * self.mean.square()

    def rsample(self, shape: Sequence[int] = ()) -> Tensor:
        return self._base.rsample(shape).exp()

    def log_prob(self, value: Tensor) -> Tensor:
        exponent = like(value, self.loc).log()
        return self._base.log_prob(exponent) - exponent

    def entropy(self) -> Tensor:
        return self._base.entropy() + self.loc


@register_kl(Normal, Normal)
@register_kl(LogNormal, LogNormal)
def _between_normals(p: Normal, q: Normal) -> Tensor:
    ratio = p.scale / q.scale
    return (ratio.square() + ((p.loc - q.loc) / q.scale).square() - 1) / 2 - ratio.log()


@register_kl(Laplace, Laplace)
def _between_laplaces(p: Laplace, q: Laplace) -> Tensor:
    ratio, gap = p.scale / q.scale, (p.loc - q.loc).abs()
    return ratio * (-gap / p.scale).exp() + gap / q.scale - ratio.log() - 1


@register_kl(Cauchy, Cauchy)
def _between_cauchys(p: Cauchy, q: Cauchy) -> Tensor:
    return (((p.scale + q.scale).square() + (p.loc - q.loc).square()) / (4 * p.scale * q.scale)).log()


@register_kl(Uniform, Uniform)
def _between_uniforms(p: Uniform, q: Uniform) -> Tensor:
    return where((q.low <= p.low) & (p.high <= q.high), (q.scale / p.scale).log(), math.inf)
