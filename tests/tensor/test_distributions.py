"""Draws from distributions. `test_recorded_ops.py` compares their formulas with Paddle's."""

import numpy as np
import pytest

import sot
import tensor as T
from tensor import distribution as D

COUNT = 20_000
PAIR = [0.3, 0.6]
CONTINUOUS = {
    "Normal": lambda p: D.Normal(p, p * 2),
    "Uniform": lambda p: D.Uniform(-1, p),
    "Laplace": lambda p: D.Laplace(p, p),
    "Gumbel": lambda p: D.Gumbel(1, p),
    "LogNormal": lambda p: D.LogNormal(0, p),
    "StudentT": lambda p: D.StudentT(p * 40, p, 1),
    "Gamma": lambda p: D.Gamma(p * [1.0, 50.0], 2),
    "Exponential": D.Exponential,
    "Beta": lambda p: D.Beta(p, 2),
    "Dirichlet": lambda p: D.Dirichlet(p * 3),
    "MultivariateNormal": lambda p: D.MultivariateNormal(p, T.outer(p, p) + T.eye(2)),
}
DISCRETE = {
    "Bernoulli": D.Bernoulli,
    "Binomial": lambda p: D.Binomial(7, p),
    "Geometric": D.Geometric,
    "Poisson": D.Poisson,
    "Multinomial": lambda p: D.Multinomial(5, p),
}


@pytest.fixture(autouse=True)
def seeded():
    T.seed(0)


@pytest.mark.parametrize("name", CONTINUOUS | DISCRETE)
def test_draws_have_the_stated_moments(name):
    distribution = (CONTINUOUS | DISCRETE)[name](T.to_tensor(PAIR, stop_gradient=False))
    draws = distribution.sample([COUNT])
    assert draws.shape == [COUNT, 2] and draws.dtype is T.float32 and draws.stop_gradient
    assert ((draws.mean(0) - distribution.mean).abs() < distribution.stddev * 4 / COUNT**0.5).all()
    np.testing.assert_allclose(draws.var(0), distribution.variance, rtol=0.1)


@pytest.mark.parametrize("name", CONTINUOUS)
def test_the_gradient_of_draws_estimates_that_of_the_mean(name):
    p = T.to_tensor(PAIR, stop_gradient=False)
    [found] = T.grad(CONTINUOUS[name](p).rsample([COUNT]).mean(0) * [1.0, 2.0], p)
    [want] = T.grad(CONTINUOUS[name](p).mean * [1.0, 2.0], p)
    np.testing.assert_allclose(found, want, rtol=0.05, atol=0.05)


def test_categorical_and_cauchy_draws():
    draws = D.Categorical(T.to_tensor([[0.1, 0.9], [0.75, 0.25]]).log()).sample([COUNT])
    np.testing.assert_allclose(draws.astype("float32").mean(0), [0.9, 0.25], atol=0.02)
    np.testing.assert_allclose(D.Cauchy(1, 2).sample([COUNT]).quantile([0.25, 0.75]), [-1, 3], atol=0.2)


def test_a_compiled_step_draws_what_eager_code_does():
    def step(p):
        normal, beta = D.Normal(p, p), D.Beta(p, 2.0)
        loss = (normal.rsample([3]) * beta.rsample([3])).sum() + D.kl_divergence(normal, D.Normal(0.0, 1.0)).sum()
        return loss, T.grad(loss, p)[0], D.Categorical(p).sample([4]), D.Poisson(p).sample([2])

    traced, results = sot.symbolic_translate(step, full_graph=True, backend="numpy"), []
    for function in step, traced:
        T.seed(1)
        results.append(function(T.to_tensor(PAIR, stop_gradient=False)))
    for want, found in zip(*results):
        np.testing.assert_allclose(found, want, rtol=1e-5)
    assert sot.stats(traced).graphs == 1


@pytest.mark.parametrize(
    "call, error, message",
    [
        (lambda: D.Normal(0, -1), ValueError, "scale must be positive"),
        (lambda: D.Bernoulli(1.5), ValueError, "probs must be from 0 to 1"),
        (lambda: D.Uniform(1, 0), ValueError, "low must be below high"),
        (lambda: D.MultivariateNormal(PAIR), ValueError, "give one of"),
        (lambda: D.Cauchy(0, 1).mean, NotImplementedError, "Cauchy has no mean"),
        (lambda: D.Poisson(1.0).rsample(), NotImplementedError, "Poisson has no rsample"),
        (lambda: D.kl_divergence(D.Normal(0, 1), D.Beta(1, 1)), NotImplementedError, "Normal and Beta"),
    ],
)
def test_misuse_is_named(call, error, message):
    with pytest.raises(error, match=message):
        call()
