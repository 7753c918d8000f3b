"""Several seconds in a small NumPy function that is called back, and in a top-level loop over array elements."""

import functools

import numpy as np


def step(state, _):
    force = 1 - np.sin(state) - 0.1 * state
    return state + 0.001 * force / (1 + np.abs(force).max())


print(functools.reduce(step, range(400_000), np.linspace(0, 3, 8)).round(9))

signal = np.sin(np.arange(4_000_000) / 1000)
smooth = np.empty_like(signal)
level = 0.0
for i in range(len(signal)):
    level += 0.01 * (signal[i] - level)
    smooth[i] = level if level > 0 else -level
print(i, level, smooth.max())
