"""One adaptive Dormand-Prince step of a six-species mass-action reaction network."""

import numpy as np

KIND = "overhead"
REACTANTS = np.array(
    [[1, 1, 0, 0, 0, 0], [0, 0, 1, 0, 0, 0], [0, 0, 1, 0, 0, 0], [0, 0, 0, 2, 0, 0], [0, 1, 0, 0, 1, 0]]
)
PRODUCTS = np.array(
    [[0, 0, 1, 0, 0, 0], [1, 1, 0, 0, 0, 0], [1, 0, 0, 1, 0, 0], [0, 0, 0, 0, 1, 0], [0, 0, 0, 0, 0, 1]]
)
TABLEAU = [
    [1 / 5],
    [3 / 40, 9 / 40],
    [44 / 45, -56 / 15, 32 / 9],
    [19372 / 6561, -25360 / 2187, 64448 / 6561, -212 / 729],
    [9017 / 3168, -355 / 33, 46732 / 5247, 49 / 176, -5103 / 18656],
    [35 / 384, 0, 500 / 1113, 125 / 192, -2187 / 6784, 11 / 84],
]
ERROR = np.array([71 / 57600, 0, -71 / 16695, 71 / 1920, -17253 / 339200, 22 / 525, -1 / 40])


def make(rng):
    return rng.uniform(0.2, 1, 6), rng.uniform(1, 5, 5), rng.uniform(2e3, 9e3, 5), 310.0, 0.5


def derivative(c, prefactor, activation, temperature):
    k = prefactor * np.exp(-activation / (8.314 * temperature))
    return (PRODUCTS - REACTANTS).T @ (k * np.prod(c**REACTANTS, axis=1))


def run(c, prefactor, activation, temperature, h, tolerance=1e-4):
    k = np.empty((7, len(c)))
    k[0] = derivative(c, prefactor, activation, temperature)
    for stage, row in enumerate(TABLEAU, start=1):
        new = c + h * np.dot(row, k[:stage])
        k[stage] = derivative(new, prefactor, activation, temperature)
    allowed = tolerance * (1 + np.maximum(abs(c), abs(new)))
    error = np.sqrt(np.mean((h * ERROR @ k / allowed) ** 2))
    factor = min(5.0, max(0.2, 0.9 * error**-0.2))
    return (new if error <= 1 else c), h * factor
