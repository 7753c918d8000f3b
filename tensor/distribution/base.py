"""What all distributions share, and the table of divergences between them."""

from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np

from tensor.core import Tensor
from tensor.core.mode import no_grad
from tensor.ops.creation import to_tensor
from tensor.ops.define import direct
from tensor.ops.elementwise import log
from tensor.ops.joining import broadcast_tensors
from tensor.ops.operands import cast, floating
from tensor.ops.random import rand
from tensor.ops.search import where

Divergence = Callable[[Any, Any], Tensor]
_DIVERGENCES: list[tuple[type, type, Divergence]] = []


class Distribution:
    """A draw has the shape that was asked for, then `batch_shape`, then `event_shape`."""

    def __init__(self, batch_shape: Sequence[int] = (), event_shape: Sequence[int] = ()) -> None:
        self.batch_shape, self.event_shape = tuple(batch_shape), tuple(event_shape)

    def _lacks(self, what: str) -> NoReturn:
        raise NotImplementedError(f"{type(self).__name__} has no {what}")

    def _extend_shape(self, shape: Sequence[int]) -> list[int]:
        return [*shape, *self.batch_shape, *self.event_shape]

    @property
    def mean(self) -> Tensor:
        self._lacks("mean")

    @property
    def variance(self) -> Tensor:
        self._lacks("variance")

    @property
    def stddev(self) -> Tensor:
        return self.variance.sqrt()

    def sample(self, shape: Sequence[int] = ()) -> Tensor:
        """Returns draws that have no gradient."""
        with no_grad():
            return self.rsample(shape)

    def rsample(self, shape: Sequence[int] = ()) -> Tensor:
        """Returns draws through which a gradient reaches the parameters."""
        self._lacks("rsample")

    def log_prob(self, value: Tensor) -> Tensor:
        self._lacks("log_prob")

    def prob(self, value: Tensor) -> Tensor:
        return self.log_prob(value).exp()

    def probs(self, value: Tensor) -> Tensor:
        return self.prob(value)

    def entropy(self) -> Tensor:
        self._lacks("entropy")

    def kl_divergence(self, other: "Distribution") -> Tensor:
        return kl_divergence(self, other)


class Independent(Distribution):
    """Takes the last axes of a distribution's batch as part of one event."""

    def __init__(self, base: Distribution, reinterpreted_batch_rank: int) -> None:
        if not 0 < reinterpreted_batch_rank <= len(base.batch_shape):
            raise ValueError(f"Independent: the batch {base.batch_shape} has no {reinterpreted_batch_rank} last axes")
        kept = len(base.batch_shape) - reinterpreted_batch_rank
        super().__init__(base.batch_shape[:kept], base.batch_shape[kept:] + base.event_shape)
        self._base, self._axes = base, list(range(-reinterpreted_batch_rank, 0))

    @property
    def mean(self) -> Tensor:
        return self._base.mean

    @property
    def variance(self) -> Tensor:
        return self._base.variance

    def sample(self, shape: Sequence[int] = ()) -> Tensor:
        return self._base.sample(shape)

    def rsample(self, shape: Sequence[int] = ()) -> Tensor:
        return self._base.rsample(shape)

    def log_prob(self, value: Tensor) -> Tensor:
        return self._base.log_prob(value).sum(self._axes)

    def entropy(self) -> Tensor:
        return self._base.entropy().sum(self._axes)


def register_kl(cls_p: type, cls_q: type) -> Callable[[Divergence], Divergence]:
    """Returns a decorator that makes a function the divergence between these classes and their subclasses."""
    if not issubclass(cls_p, Distribution) or not issubclass(cls_q, Distribution):
        raise TypeError(f"register_kl: {cls_p.__name__} and {cls_q.__name__} must both be distributions")

    def register(function: Divergence) -> Divergence:
        _DIVERGENCES.append((cls_p, cls_q, function))
        return function

    return register


def kl_divergence(p: Distribution, q: Distribution) -> Tensor:
    """Returns the Kullback-Leibler divergence of `p` from `q`, by the latest function registered for them."""
    for cls_p, cls_q, function in _DIVERGENCES[::-1]:
        if isinstance(p, cls_p) and isinstance(q, cls_q):
            return function(p, q)
    raise NotImplementedError(f"kl_divergence: none is known for {type(p).__name__} and {type(q).__name__}")


@register_kl(Independent, Independent)
def _between_independents(p: Independent, q: Independent) -> Tensor:
    if p._axes != q._axes:
        raise ValueError(f"kl_divergence: the events {p.event_shape} and {q.event_shape} differ")
    return kl_divergence(p._base, q._base).sum(p._axes)


@direct
def parameters(*values: Any) -> list[Tensor]:
    """Returns numbers, lists, arrays and tensors as float tensors of one shape and dtype."""
    given = [floating(each)._data.dtype for each in values if isinstance(each, Tensor)]
    made = [floating(each if isinstance(each, Tensor) else to_tensor(each, *given[:1])) for each in values]
    dtype = np.result_type(*[each._data.dtype for each in made])
    made = [cast(each, dtype) for each in made]
    return made if all(each.shape == made[0].shape for each in made) else broadcast_tensors(made)


def require_positive(owner: object, **values: Any) -> None:
    """Checks Python numbers. Reading a tensor would make a compiled step wait for it, so a bad one gives NaN."""
    for name, value in values.items():
        if isinstance(value, int | float) and not value > 0:
            raise ValueError(f"{type(owner).__name__}: {name} must be positive, not {value}")


@direct
def like(value: Any, parameter: Tensor) -> Tensor:
    """Returns a value as a tensor of the parameter's dtype."""
    return cast(value, parameter.dtype) if isinstance(value, Tensor) else to_tensor(value, parameter.dtype)


@direct
def open_unit(shape: Sequence[int], parameter: Tensor) -> Tensor:
    """Returns uniform draws between 0 and 1 that are neither, in the parameter's dtype."""
    margin = float(np.finfo(parameter._data.dtype).epsneg)
    return rand(shape, dtype=parameter.dtype).clip(margin, 1 - margin)


@direct
def times_log(x: Tensor, y: Tensor) -> Tensor:
    """Returns `x * log(y)`, which is 0 where both are."""
    return x * log(where((x == 0) & (y == 0), 1.0, y))
