"""Metropolis sweeps of a two-dimensional Ising magnet, one spin at a time."""

import numpy as np

KIND = "loops"


def make(rng):
    return rng.choice([-1, 1], size=(32, 32)), 0.42, 5, np.random.default_rng(rng.integers(2**32))


def sweep(spins, beta, rng):
    n = len(spins)
    for _ in range(n * n):
        i, j = rng.integers(n), rng.integers(n)
        neighbours = spins[(i + 1) % n, j] + spins[i - 1, j] + spins[i, (j + 1) % n] + spins[i, j - 1]
        cost = 2 * spins[i, j] * neighbours
        if cost <= 0 or rng.random() < np.exp(-beta * cost):
            spins[i, j] *= -1


def run(spins, beta, sweeps, rng):
    energies, magnetisations = [], []
    for _ in range(sweeps):
        sweep(spins, beta, rng)
        energies.append(-np.sum(spins * (np.roll(spins, 1, 0) + np.roll(spins, 1, 1))) / spins.size)
        magnetisations.append(abs(spins.mean()))
    return np.mean(energies), np.var(magnetisations)
