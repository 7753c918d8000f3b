"""The leading principal components of standardised data, by block power iteration on the covariance."""

import numpy as np

KIND = "blas"
RTOL = 1e-7


def make(rng, scale=1):
    n = 3000 * scale
    X = rng.standard_normal((n, 10)) * np.arange(10, 0, -1) @ rng.standard_normal((10, 300))
    return X + rng.normal(0, 3, X.shape), rng.standard_normal((300, 10)), 15


def run(X, start, steps):
    Z = (X - X.mean(axis=0)) / X.std(axis=0, ddof=1)
    covariance = Z.T @ Z / (len(Z) - 1)
    Q = start
    for _ in range(steps):
        Q, _ = np.linalg.qr(covariance @ Q)
    scores = Z @ Q
    explained = np.diag(Q.T @ covariance @ Q) / np.trace(covariance)
    return scores, explained, np.mean((Z - scores @ Q.T) ** 2, axis=1)
