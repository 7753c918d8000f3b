"""Recovers how well a rod conducts heat along its length, from the temperatures that a simulation predicts.

pip install ".[examples]"
python examples/gradient_fit.py
"""

import argparse
import time

import numpy as np
from scipy import optimize

import sot

CELLS, STEPS, EVERY = 40, 400, 20


def temperatures(conductivity):
    """Heats the rod in stripes and lets it cool. Returns the temperatures at every twentieth step."""
    u = np.sin(np.linspace(0, 5 * np.pi, CELLS + 1)) + np.linspace(0, 2, CELLS + 1)
    seen = np.empty((STEPS // EVERY, CELLS + 1))
    for step in range(STEPS):
        flux = conductivity * (u[1:] - u[:-1])
        u[:-1] += flux
        u[1:] -= flux
        if step % EVERY == 0:
            seen[step // EVERY] = u
    return seen


def misfit(conductivity, measured):
    return np.sum((temperatures(conductivity) - measured) ** 2) + np.sum(np.diff(conductivity) ** 2)


def plot(path, truth, found):
    from matplotlib.figure import Figure

    axes = Figure(figsize=(6, 3.5), layout="constrained").subplots()
    axes.plot(truth, label="true")
    axes.plot(found, "o", label="fitted")
    axes.set(xlabel="cell", ylabel="conductivity")
    axes.legend()
    axes.figure.savefig(path)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--plot", default="gradient_fit.png", help="the file that the plot goes to")
    parser.add_argument("--iterations", type=int, default=60, help="the most that the optimiser takes")
    options = parser.parse_args()
    truth = 0.1 + 0.2 * np.exp(-(np.linspace(-3, 4, CELLS) ** 2))
    measured = temperatures(truth) + np.random.default_rng(0).normal(0, 0.002, (STEPS // EVERY, CELLS + 1))
    settings = {"args": (measured,), "bounds": [(0.01, 0.45)] * CELLS, "options": {"maxiter": options.iterations}}
    for name, objective, jac in ("finite differences", misfit, None), ("sot", sot.value_and_grad(misfit), True):
        start = time.perf_counter()
        fit = optimize.minimize(objective, np.full(CELLS, 0.2), jac=jac, **settings)
        print(f"{name:18} misfit {fit.fun:.3f} after {fit.nfev} simulations, in {time.perf_counter() - start:.2f} s")
    plot(options.plot, truth, fit.x)
    print(f"sot's time includes compiling. The plot is in {options.plot}")


if __name__ == "__main__":
    main()
