"""Logistic regression by iteratively reweighted least squares, with standard errors."""

import numpy as np

KIND = "blas"
RTOL = 1e-7


def make(rng, scale=1):
    X = rng.standard_normal((8000 * scale, 80))
    return X, (X @ rng.normal(0, 0.2, 80) > rng.logistic(size=len(X))).astype(float), 1.0


def run(X, y, penalty):
    X = np.hstack([np.ones((len(X), 1)), X])
    beta = np.zeros(X.shape[1])
    for _ in range(25):
        p = 1 / (1 + np.exp(-X @ beta))
        hessian = X.T @ (X * (p * (1 - p))[:, None]) + penalty * np.eye(len(beta))
        step = np.linalg.solve(hessian, X.T @ (y - p) - penalty * beta)
        beta += step
        if np.max(np.abs(step)) < 1e-6:
            break
    return beta, np.sqrt(np.diag(np.linalg.inv(hessian)))
