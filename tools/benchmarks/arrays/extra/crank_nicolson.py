"""Heat flow along a rod by Crank-Nicolson steps, each solved with the Thomas algorithm."""

import numpy as np

KIND = "loops"


def make(rng, scale=1):
    x = np.linspace(0, 1, 200 * scale)
    return np.sin(np.pi * x) + 0.1 * rng.random(x.size), 0.8, 60


def thomas(lower, diagonal, upper, rhs):
    n = len(rhs)
    b, d = diagonal.copy(), rhs.copy()
    for i in range(1, n):
        w = lower[i - 1] / b[i - 1]
        b[i] -= w * upper[i - 1]
        d[i] -= w * d[i - 1]
    x = np.empty(n)
    x[-1] = d[-1] / b[-1]
    for i in reversed(range(n - 1)):
        x[i] = (d[i] - upper[i] * x[i + 1]) / b[i]
    return x


def run(initial, r, steps):
    u = initial.copy()
    n = len(u) - 2
    off, diagonal = -r / 2 * np.ones(n - 1), (1 + r) * np.ones(n)
    history = [u.copy()]
    for step in range(1, steps + 1):
        rhs = (1 - r) * u[1:-1] + r / 2 * (u[2:] + u[:-2])
        rhs[0] += r / 2 * u[0]
        rhs[-1] += r / 2 * u[-1]
        u[1:-1] = thomas(off, diagonal, off, rhs)
        if step % 10 == 0:
            history.append(u.copy())
    return np.vstack(history)
