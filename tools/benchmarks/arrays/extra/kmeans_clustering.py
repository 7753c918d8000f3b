"""Lloyd's k-means from a k-means++ start, until the centres stop moving."""

import numpy as np

KIND = "dynamic"


def make(rng, scale=1):
    n = 4000 * scale
    X = rng.normal(0, 4, (8, 6))[rng.integers(8, size=n)] + rng.normal(0, 1, (n, 6))
    return X, 8, int(rng.integers(1000))


def seed_centres(X, k, rng):
    centres = [X[rng.integers(len(X))]]
    while len(centres) < k:
        gap = np.min([np.sum((X - c) ** 2, axis=1) for c in centres], axis=0)
        centres.append(X[rng.choice(len(X), p=gap / gap.sum())])
    return np.array(centres)


def run(X, k, seed, max_steps=12):
    centres = seed_centres(X, k, np.random.default_rng(seed))
    for _ in range(max_steps):
        distances = np.linalg.norm(X[:, None] - centres[None], axis=2)
        labels = distances.argmin(axis=1)
        moved = np.array([X[labels == j].mean(axis=0) if np.any(labels == j) else centres[j] for j in range(k)])
        if np.allclose(moved, centres):
            break
        centres = moved
    return {"centres": centres, "sizes": np.bincount(labels), "inertia": (distances.min(axis=1) ** 2).sum()}
