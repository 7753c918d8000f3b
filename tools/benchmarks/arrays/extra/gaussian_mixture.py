"""One expectation-maximisation step for a mixture of Gaussians with diagonal covariances."""

import numpy as np

KIND = "fusion"


def make(rng, scale=1):
    n = 30_000 * scale
    centres = rng.normal(0, 3, (6, 5))
    X = centres[rng.integers(6, size=n)] + rng.normal(0, 1, (n, 5))
    return X, np.full(6, 1 / 6), centres + rng.normal(0, 0.5, (6, 5)), np.ones((6, 5))


def logsumexp(a, axis):
    top = np.max(a, axis=axis, keepdims=True)
    return top + np.log(np.sum(np.exp(a - top), axis=axis, keepdims=True))


def run(X, weights, means, variances):
    deviation = X[:, None, :] - means
    log_density = -0.5 * np.sum(deviation**2 / variances + np.log(2 * np.pi * variances), axis=2)
    joint = log_density + np.log(weights)
    evidence = logsumexp(joint, axis=1)
    responsibility = np.exp(joint - evidence)

    counts = responsibility.sum(axis=0)
    means = responsibility.T @ X / counts[:, None]
    variances = np.sum(responsibility[:, :, None] * (X[:, None, :] - means) ** 2, axis=0) / counts[:, None]
    return counts / len(X), means, variances + 1e-6, evidence.mean()
