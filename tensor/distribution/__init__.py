"""Probability distributions. They are ordinary Python over ops, so they have gradients and compile."""

from tensor.core import names
from tensor.distribution.base import Distribution, Independent, kl_divergence, register_kl
from tensor.distribution.continuous import Cauchy, Gumbel, Laplace, LogNormal, Normal, StudentT, Uniform
from tensor.distribution.discrete import Bernoulli, Binomial, Categorical, Geometric, Multinomial, Poisson
from tensor.distribution.gammas import Beta, Chi2, Dirichlet, Exponential, Gamma
from tensor.distribution.multivariate import MultivariateNormal
from tensor.distribution.transforms import (
    AffineTransform,
    ChainTransform,
    ExpTransform,
    PowerTransform,
    SigmoidTransform,
    TanhTransform,
    Transform,
    TransformedDistribution,
)

__all__ = [
    "AffineTransform", "Bernoulli", "Beta", "Binomial", "Categorical", "Cauchy", "ChainTransform", "Chi2", "Dirichlet",
    "Distribution", "ExpTransform", "Exponential", "Gamma", "Geometric", "Gumbel", "Independent", "Laplace",
    "LogNormal", "Multinomial", "MultivariateNormal", "Normal", "Poisson", "PowerTransform", "SigmoidTransform",
    "StudentT", "TanhTransform", "Transform", "TransformedDistribution", "Uniform", "kl_divergence", "register_kl",
]  # fmt: skip
__getattr__ = names.fallback(__name__)
