"""Non-negative factors of a document-term matrix, by multiplicative updates on the KL divergence."""

import numpy as np

KIND = "blas"


def make(rng, scale=1):
    documents = 600 * scale
    V = rng.poisson(rng.gamma(0.5, 1, (documents, 16)) @ rng.gamma(0.5, 1, (16, 500))).astype(float)
    return V, rng.random((documents, 16)), rng.random((16, 500)), 10


def run(V, W, H, steps, eps=1e-9):
    for _ in range(steps):
        H = H * (W.T @ (V / (W @ H + eps))) / W.sum(axis=0)[:, None]
        W = W * ((V / (W @ H + eps)) @ H.T) / H.sum(axis=1)
    return W, H, np.linalg.norm(V - W @ H, "fro")
