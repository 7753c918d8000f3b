"""Shortest routes between all towns by Floyd-Warshall, with the next hop of each, and one route spelled out."""

import numpy as np

KIND = "loops"


def make(rng, scale=1):
    n = int(200 * scale**0.5)
    roads = np.where(rng.random((n, n)) < 0.05, rng.uniform(1, 50, (n, n)), np.inf)
    np.fill_diagonal(roads, 0)
    return roads, 0, n - 1


def run(roads, source, target):
    n = roads.shape[0]
    distance = roads.copy()
    hop = np.tile(np.arange(n), (n, 1))
    for k in range(n):
        through = distance[:, k, None] + distance[None, k, :]
        shorter = through < distance
        hop = np.where(shorter, hop[:, k, None], hop)
        distance = np.minimum(distance, through)
    route = [source]
    while route[-1] != target:
        route.append(hop[route[-1], target])
    return distance, np.array(route)
