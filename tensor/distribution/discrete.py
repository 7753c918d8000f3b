"""Distributions of outcomes and counts. Only a `Categorical` draws integers; the others draw whole floats."""

import math
from collections.abc import Sequence
from typing import Any

from tensor.core import Tensor, describe
from tensor.distribution.base import (
    Distribution,
    like,
    open_unit,
    parameters,
    register_kl,
    require_positive,
    times_log,
)
from tensor.ops.creation import arange
from tensor.ops.random import binomial, multinomial, poisson
from tensor.ops.search import where


def _require_probability(owner: object, probs: Any) -> None:
    if isinstance(probs, int | float) and not 0 <= probs <= 1:
        raise ValueError(f"{type(owner).__name__}: probs must be from 0 to 1, not {probs}")


def _log_chance(successes: Tensor, failures: Tensor, probs: Tensor) -> Tensor:
    """Returns the logarithm of the chance of one sequence of trials."""
    return times_log(successes, probs) + times_log(failures, 1 - probs)


def _trial_divergence(p: Tensor, q: Tensor) -> Tensor:
    return _log_chance(p, 1 - p, p) - _log_chance(p, 1 - p, q)


def _counts_up_to(greatest: Tensor, parameter: Tensor) -> Tensor:
    """Returns 0, 1, ... along a new first axis, to sum over."""
    return arange(greatest.astype("int64").max() + 1).astype(parameter.dtype).reshape([-1] + [1] * parameter.ndim)


class Bernoulli(Distribution):
    probs: Any  # As in Paddle, the parameter hides the method of this name.

    def __init__(self, probs: Any, name: str | None = None) -> None:
        _require_probability(self, probs)
        [self.probs] = parameters(probs)
        super().__init__(self.probs.shape)

    @property
    def logits(self) -> Tensor:
        return self.probs.logit()

    @property
    def mean(self) -> Tensor:
        return self.probs

    @property
    def variance(self) -> Tensor:
        return self.probs * (1 - self.probs)

    def sample(self, shape: Sequence[int] = ()) -> Tensor:
        return (open_unit(self._extend_shape(shape), self.probs) < self.probs).astype(self.probs.dtype)

    def rsample(self, shape: Sequence[int] = (), temperature: float = 1.0) -> Tensor:
        """Returns logits, whose `sigmoid` comes closer to a draw as the temperature falls."""
        return (self.logits + open_unit(self._extend_shape(shape), self.probs).logit()) / temperature

    def log_prob(self, value: Tensor) -> Tensor:
        value = like(value, self.probs)
        return _log_chance(value, 1 - value, self.probs)

    def cdf(self, value: Tensor) -> Tensor:
        value = like(value, self.probs)
        return where(value < 0, 0.0, where(value < 1, 1 - self.probs, 1.0))

    def entropy(self) -> Tensor:
        return -self.log_prob(self.probs)


class Binomial(Distribution):
    probs: Any

    def __init__(self, total_count: Any, probs: Any) -> None:
        _require_probability(self, probs)
        self.probs, self.total_count = parameters(probs, total_count)
        super().__init__(self.probs.shape)

    @property
    def mean(self) -> Tensor:
        return self.total_count * self.probs

    @property
    def variance(self) -> Tensor:
        return self.mean * (1 - self.probs)

    def sample(self, shape: Sequence[int] = ()) -> Tensor:
        return binomial(self.total_count, self.probs.expand(self._extend_shape(shape))).astype(self.probs.dtype)

    def log_prob(self, value: Tensor) -> Tensor:
        successes = like(value, self.probs)
        failures = self.total_count - successes
        orders = (self.total_count + 1).lgamma() - (successes + 1).lgamma() - (failures + 1).lgamma()
        return orders + _log_chance(successes, failures, self.probs)

    def entropy(self) -> Tensor:
        counts = _counts_up_to(self.total_count.detach(), self.probs)
        chances = self.prob(counts.minimum(self.total_count))
        return -where(counts <= self.total_count, times_log(chances, chances), 0.0).sum(0)


class Geometric(Distribution):
    """The number of failures before the first success."""

    probs: Any

    def __init__(self, probs: Any) -> None:
        _require_probability(self, probs)
        [self.probs] = parameters(probs)
        super().__init__(self.probs.shape)

    @property
    def mean(self) -> Tensor:
        return 1 / self.probs - 1

    @property
    def variance(self) -> Tensor:
        return self.mean / self.probs

    def rsample(self, shape: Sequence[int] = ()) -> Tensor:
        """Its gradient is zero, since the draws are whole."""
        return (open_unit(self._extend_shape(shape), self.probs).log() / (-self.probs).log1p()).floor()

    def log_prob(self, value: Tensor) -> Tensor:
        return times_log(like(value, self.probs), 1 - self.probs) + self.probs.log()

    def log_pmf(self, k: Any) -> Tensor:
        return self.log_prob(k)

    def pmf(self, k: Any) -> Tensor:
        return self.prob(k)

    def cdf(self, k: Any) -> Tensor:
        return 1 - (1 - self.probs) ** (like(k, self.probs) + 1)

    def entropy(self) -> Tensor:
        return -self.log_prob(self.mean)


class Poisson(Distribution):
    def __init__(self, rate: Any) -> None:
        require_positive(self, rate=rate)
        [self.rate] = parameters(rate)
        super().__init__(self.rate.shape)

    @property
    def mean(self) -> Tensor:
        return self.rate

    variance = mean

    def sample(self, shape: Sequence[int] = ()) -> Tensor:
        return poisson(self.rate.expand(self._extend_shape(shape)))

    def log_prob(self, value: Tensor) -> Tensor:
        count = like(value, self.rate)
        return times_log(count, self.rate) - self.rate - (count + 1).lgamma()

    def entropy(self) -> Tensor:
        """Sums over the counts up to far beyond the mean, where the terms are below rounding."""
        rate = self.rate.detach()
        logs = self.log_prob(_counts_up_to(rate + rate.sqrt() * 10 + 20, rate))
        return -(logs.exp() * where(logs == -math.inf, 0.0, logs)).sum(0)


def _choices(weights: Tensor, shape: Sequence[int]) -> Tensor:
    """Returns indices into the last axis, of the shape that is asked for and then that of the other axes."""
    rows = weights.detach().reshape([-1, weights.shape[-1]])
    return multinomial(rows, math.prod(shape), True).T.reshape([*shape, *weights.shape[:-1]])


def _vectors(owner: object, values: Any) -> Tensor:
    [made] = parameters(values)
    if not made.ndim:
        raise ValueError(f"{type(owner).__name__}: it needs a last axis of outcomes, but has a {describe(made)}")
    return made


class Categorical(Distribution):
    """An index into the last axis of `logits`.

    As in Paddle, `sample`, `entropy` and `kl_divergence` take the softmax of `logits`, while `probs` and `log_prob`
    divide them by their sum.
    """

    def __init__(self, logits: Any, name: str | None = None) -> None:
        self.logits = _vectors(self, logits)
        super().__init__(self.logits.shape[:-1])

    def _log_softmax(self) -> Tensor:
        return self.logits - self.logits.logsumexp(-1, True)

    def sample(self, shape: Sequence[int] = ()) -> Tensor:
        return _choices(self._log_softmax().exp(), shape)

    def prob(self, value: Tensor) -> Tensor:
        """A vector of indices is looked up in every row. Otherwise each row has its own, along the last axis."""
        shares = self.logits / self.logits.sum(-1, keepdim=True)
        return shares[..., value] if shares.ndim == 1 or value.ndim <= 1 else shares.take_along_axis(value, -1)

    def log_prob(self, value: Tensor) -> Tensor:
        return self.prob(value).log()

    def entropy(self) -> Tensor:
        shares = self._log_softmax().exp()
        return -times_log(shares, shares).sum(-1)


class Multinomial(Distribution):
    """How often each outcome comes in `total_count` draws."""

    probs: Any

    def __init__(self, total_count: int, probs: Tensor) -> None:
        if not isinstance(total_count, int) or total_count < 1:
            raise ValueError(f"Multinomial: total_count must be a positive int, not {total_count!r}")
        probs = _vectors(self, probs)
        self.total_count, self.probs = total_count, probs / probs.sum(-1, keepdim=True)
        super().__init__(probs.shape[:-1], probs.shape[-1:])

    @property
    def mean(self) -> Tensor:
        return self.probs * self.total_count

    @property
    def variance(self) -> Tensor:
        return self.mean * (1 - self.probs)

    def sample(self, shape: Sequence[int] = ()) -> Tensor:
        draws = _choices(self.probs, [self.total_count, *shape])
        return (draws.unsqueeze(-1) == arange(self.probs.shape[-1])).sum(0, self.probs.dtype)

    def log_prob(self, value: Tensor) -> Tensor:
        counts = like(value, self.probs)
        return (counts.sum(-1) + 1).lgamma() + (times_log(counts, self.probs) - (counts + 1).lgamma()).sum(-1)

    def entropy(self) -> Tensor:
        total = like(self.total_count, self.probs)
        counts = _counts_up_to(total, self.probs)
        repeats = (Binomial(total, self.probs).prob(counts) * (counts + 1).lgamma()).sum([0, -1])
        return repeats - (total + 1).lgamma() - times_log(self.mean, self.probs).sum(-1)


@register_kl(Bernoulli, Bernoulli)
def _between_bernoullis(p: Bernoulli, q: Bernoulli) -> Tensor:
    return _trial_divergence(p.probs, q.probs)


@register_kl(Binomial, Binomial)
def _between_binomials(p: Binomial, q: Binomial) -> Tensor:
    """It is NaN where the numbers of trials differ."""
    return where(p.total_count == q.total_count, p.total_count * _trial_divergence(p.probs, q.probs), math.nan)


@register_kl(Geometric, Geometric)
def _between_geometrics(p: Geometric, q: Geometric) -> Tensor:
    return _trial_divergence(p.probs, q.probs) / p.probs


@register_kl(Poisson, Poisson)
def _between_poissons(p: Poisson, q: Poisson) -> Tensor:
    return times_log(p.rate, p.rate / q.rate) - p.rate + q.rate


@register_kl(Categorical, Categorical)
def _between_categoricals(p: Categorical, q: Categorical) -> Tensor:
    """As in Paddle, it keeps the last axis at size 1."""
    logs = p._log_softmax()
    return (logs.exp() * where(logs == -math.inf, 0.0, logs - q._log_softmax())).sum(-1, keepdim=True)
