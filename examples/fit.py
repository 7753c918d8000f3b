"""Fits an epidemic model with a SciPy optimiser, which calls a translated objective.

pip install ".[examples]"
python examples/fit.py
"""

import time

import numpy as np
from scipy import optimize

import sot


def infections(rates, days, steps_per_day=20):
    """The share of people who are ill each day, in the SEIR model."""
    contact, onset, recovery = rates / steps_per_day
    state = np.array([0.999, 0.001, 0.0])  # Susceptible, exposed and ill.
    ill = np.empty(days)
    for day in range(days):
        for _ in range(steps_per_day):
            flows = np.array([contact * state[0] * state[2], onset * state[1], recovery * state[2]])
            state -= flows
            state[1:] += flows[:2]
        ill[day] = state[2]
    return ill


def misfit(log_rates, observed):
    return np.mean((infections(np.exp(log_rates), len(observed)) - observed) ** 2)


def main():
    observed = infections(np.array([0.6, 0.25, 0.12]), 120) + np.random.default_rng(0).normal(0, 0.002, 120)
    fast = sot.symbolic_translate(misfit)
    for name, objective in ("NumPy", misfit), ("sot", fast):
        start = time.perf_counter()
        fit = optimize.minimize(objective, np.log([0.4, 0.4, 0.2]), args=(observed,), method="Nelder-Mead")
        print(f"{name:5} rates {np.exp(fit.x).round(3)} after {fit.nfev} calls, in {time.perf_counter() - start:.2f} s")
    print(f"compiling took {sot.stats(fast).compile_seconds:.2f} s of that")


if __name__ == "__main__":
    main()
