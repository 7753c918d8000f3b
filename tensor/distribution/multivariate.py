"""The normal distribution of vectors."""

import math
from collections.abc import Sequence
from typing import Any

from tensor.core import Tensor, describe
from tensor.distribution.base import Distribution, like, parameters, register_kl
from tensor.ops.decompositions import cholesky
from tensor.ops.joining import broadcast_shape
from tensor.ops.random import randn
from tensor.ops.solving import inv, triangular_solve


class MultivariateNormal(Distribution):
    """Its spread is given by one of a covariance matrix, its inverse, or its lower Cholesky factor."""

    def __init__(
        self, loc: Any, covariance_matrix: Any = None, precision_matrix: Any = None, scale_tril: Any = None
    ) -> None:
        given = [each for each in (covariance_matrix, precision_matrix, scale_tril) if each is not None]
        if len(given) != 1:
            raise ValueError("MultivariateNormal: give one of covariance_matrix, precision_matrix and scale_tril")
        [loc] = parameters(loc)
        loc, matrix = loc.atleast_1d(), like(given[0], loc)
        if matrix.shape[-2:] != [loc.shape[-1]] * 2:
            raise ValueError(f"MultivariateNormal: a {describe(matrix)} is no spread for a mean of {describe(loc)}")
        if scale_tril is None:
            matrix = cholesky(matrix if precision_matrix is None else inv(matrix))
        super().__init__(broadcast_shape(loc.shape[:-1], matrix.shape[:-2]), loc.shape[-1:])
        self.loc, self.scale_tril = loc.expand(self._extend_shape([])), matrix.tril()

    @property
    def covariance_matrix(self) -> Tensor:
        return self.scale_tril @ self.scale_tril.mT

    @property
    def precision_matrix(self) -> Tensor:
        return inv(self.covariance_matrix)

    @property
    def mean(self) -> Tensor:
        return self.loc

    @property
    def variance(self) -> Tensor:
        return self.scale_tril.square().sum(-1).expand_as(self.loc)

    def _log_volume(self) -> Tensor:
        return self.scale_tril.diagonal(0, -2, -1).log().sum(-1)

    def _whitened_squares(self, columns: Tensor) -> Tensor:
        return triangular_solve(self.scale_tril, columns, False).square().sum([-2, -1])

    def rsample(self, shape: Sequence[int] = ()) -> Tensor:
        noise = randn([*self._extend_shape(shape), 1], dtype=self.loc.dtype)
        return self.loc + (self.scale_tril @ noise).squeeze(-1)

    def log_prob(self, value: Tensor) -> Tensor:
        squares = self._whitened_squares((like(value, self.loc) - self.loc).unsqueeze(-1))
        return (squares + self.event_shape[0] * math.log(math.tau)) / -2 - self._log_volume()

    def entropy(self) -> Tensor:
        return (self._log_volume() + self.event_shape[0] * (1 + math.log(math.tau)) / 2).expand(self.batch_shape)


@register_kl(MultivariateNormal, MultivariateNormal)
def _between_normals(p: MultivariateNormal, q: MultivariateNormal) -> Tensor:
    squares = q._whitened_squares(p.scale_tril) + q._whitened_squares((p.loc - q.loc).unsqueeze(-1))
    return (squares - p.event_shape[0]) / 2 + q._log_volume() - p._log_volume()
