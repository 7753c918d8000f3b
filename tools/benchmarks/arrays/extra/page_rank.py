"""PageRank over an edge list with dangling pages, then the top pages and a histogram of the ranks."""

import numpy as np

KIND = "dynamic"


def make(rng, scale=1):
    pages, links = 20_000 * scale, 150_000 * scale
    edges = np.column_stack([rng.integers(pages, size=links), (pages * rng.random(links) ** 3).astype(int)])
    return edges, pages, 0.85


def run(edges, pages, damping, tolerance=1e-9):
    edges = edges[edges[:, 0] != edges[:, 1]]
    source, target = edges.T
    degree = np.bincount(source, minlength=pages)
    dangling = np.flatnonzero(degree == 0)
    rank = np.ones(pages) / pages
    for _ in range(100):
        new = np.zeros(pages)
        np.add.at(new, target, rank[source] / degree[source])
        new = damping * (new + rank[dangling].sum() / pages) + (1 - damping) / pages
        change, rank = np.abs(new - rank).sum(), new
        if change < tolerance:
            break
    else:
        raise RuntimeError("PageRank did not converge")
    top = np.argsort(rank)[::-1][:10]
    counts, _ = np.histogram(np.log10(rank), bins=20)
    return dict(zip(top.tolist(), rank[top])), counts
