"""Simulates charged particles in a box with plain loops. The program never mentions sot, so compare:

python examples/particles.py
python -m sot examples/particles.py
"""

import argparse
import time

import numpy as np


def forces(position):
    total = np.zeros_like(position)
    for i in range(len(position)):
        for j in range(i):
            gap = position[i] - position[j]
            push = gap / (gap[0] * gap[0] + gap[1] * gap[1] + 0.01)
            total[i] += push
            total[j] -= push
    return total


def simulate(position, velocity, steps, dt=0.001):
    bounces = 0
    for _ in range(steps):
        velocity += dt * forces(position)
        position += dt * velocity
        for i in range(len(position)):
            for axis in range(2):
                if abs(position[i, axis]) > 1 and position[i, axis] * velocity[i, axis] > 0:
                    velocity[i, axis] = -velocity[i, axis]
                    bounces += 1
    return bounces


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--steps", type=int, default=2000)
    steps = parser.parse_args().steps
    position, velocity = np.random.default_rng(0).uniform(-1, 1, (2, 40, 2))
    start = time.perf_counter()
    bounces = simulate(position, velocity, steps)
    print(f"{bounces} bounces, kinetic energy {(velocity**2).sum() / 2:.6f}")
    print(f"{time.perf_counter() - start:.2f} s")


if __name__ == "__main__":
    main()
