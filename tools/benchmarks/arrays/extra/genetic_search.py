"""A genetic algorithm on Rastrigin's function: tournaments, uniform crossover, mutation and elitism."""

from dataclasses import dataclass

import numpy as np

KIND = "dynamic"


@dataclass
class Settings:
    population: int = 200
    genes: int = 30
    generations: int = 40
    elite: int = 4
    mutation: float = 0.05


def make(rng):
    return Settings(), np.random.default_rng(rng.integers(2**32))


def rastrigin(x):
    return 10 * x.shape[1] + np.sum(x**2 - 10 * np.cos(2 * np.pi * x), axis=1)


def tournament(cost, count, rng):
    entrants = rng.integers(0, len(cost), size=(count, 3))
    return entrants[np.arange(count), np.argmin(cost[entrants], axis=1)]


def run(settings, rng):
    population = rng.uniform(-5.12, 5.12, (settings.population, settings.genes))
    history = []
    for generation in range(settings.generations):
        cost = rastrigin(population)
        order = np.argsort(cost)
        history.append({"generation": generation, "best": cost[order[0]], "median": np.median(cost)})
        count = settings.population - settings.elite
        mothers, fathers = (population[tournament(cost, count, rng)] for _ in range(2))
        children = np.where(rng.random(mothers.shape) < 0.5, mothers, fathers)
        mutated = rng.random(children.shape) < settings.mutation
        children[mutated] += rng.normal(0, 0.5, mutated.sum())
        population = np.vstack([population[order[: settings.elite]], np.clip(children, -5.12, 5.12)])
    return population[0], history
