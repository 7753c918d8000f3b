"""Softened gravitational accelerations and the total energy of a star cluster, by direct summation."""

import numpy as np

KIND = "fusion"


def make(rng, scale=1):
    n = int(700 * scale**0.5)
    return rng.normal(0, 1, (n, 3)), rng.normal(0, 0.3, (n, 3)), rng.uniform(0.5, 1.5, n) / n, 0.05


def run(position, velocity, mass, softening):
    separation = position[np.newaxis, :, :] - position[:, np.newaxis, :]
    distance = np.sqrt(np.sum(separation**2, axis=2) + softening**2)
    np.fill_diagonal(distance, np.inf)
    acceleration = np.sum(mass[None, :, None] * separation / distance[:, :, None] ** 3, axis=1)
    potential = -0.5 * np.sum(np.outer(mass, mass) / distance)
    kinetic = 0.5 * np.sum(mass * np.sum(velocity**2, axis=1))
    return acceleration, kinetic + potential
