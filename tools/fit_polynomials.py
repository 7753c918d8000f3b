"""Derives the vector math's minimax polynomials by Remez's exchange.

python tools/fit_polynomials.py > kernels/backends/native/math/coefficients.py
"""

import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import mpmath as mp  # type: ignore[import-untyped]
import numpy as np

Real = Any
GRID_POINTS = 1200


class Fit(NamedTuple):
    """A polynomial P to be close to `wanted`. An error in P, times `weight`, is the formula's relative error."""

    name: str
    formula: str
    wanted: Callable[[Real], Real]
    weight: Callable[[Real], Real]
    interval: tuple[float, float]
    terms: dict[int, int]  # By the width of the results, in bits.


def odd(name: str, function: Callable[[Real], Real], limit: float, terms: dict[int, int]) -> Fit:
    return Fit(
        name,
        f"{function.__name__}(x) = x + x^3 P(x^2) for |x| <= {limit}",
        lambda z: (function(mp.sqrt(z)) / mp.sqrt(z) - 1) / z,
        lambda z: z * mp.sqrt(z) / function(mp.sqrt(z)),
        (0, limit**2),
        terms,
    )


FITS = [
    Fit(
        "EXPM1",
        "expm1(x) = x + x^2 P(x) for |x| <= 0.3467",
        lambda x: (mp.expm1(x) - x) / x**2,
        lambda x: x**2 / abs(mp.expm1(x)),
        (-0.3467, 0.3467),
        {32: 5, 64: 10},
    ),
    Fit(
        "LOG",
        "log((1 + x) / (1 - x)) = 2x + x^3 P(x^2) for |x| <= 0.1716",
        lambda z: 2 * (mp.atanh(mp.sqrt(z)) / mp.sqrt(z) - 1) / z,
        lambda z: z / 2,
        (0, 0.1716**2),
        {32: 3, 64: 7},
    ),
    Fit(
        "POWER_LOG",
        "atanh(x) = x + x^3 / 3 + x^5 P(x^2) for |x| <= 0.1716, with ten bits to spare",
        lambda z: (mp.atanh(mp.sqrt(z)) / mp.sqrt(z) - 1 - z / 3) / z**2,
        lambda z: z**2,
        (0, 0.1716**2),
        {32: 3, 64: 8},
    ),
    odd("SIN", mp.sin, 0.83, {32: 3, 64: 6}),
    Fit(
        "COS",
        "cos(x) = 1 + x^2 P(x^2) for |x| <= 0.83",
        lambda z: (mp.cos(mp.sqrt(z)) - 1) / z,
        lambda z: z / mp.cos(mp.sqrt(z)),
        (0, 0.83**2),
        {32: 4, 64: 7},
    ),
    Fit(
        "COT",
        "x cot(x) = 1 + x^2 P(x^2) for |x| <= 0.83",
        lambda z: (mp.sqrt(z) * mp.cot(mp.sqrt(z)) - 1) / z,
        lambda z: mp.sqrt(z) * mp.tan(mp.sqrt(z)),
        (0, 0.83**2),
        {32: 4, 64: 9},
    ),
    odd("ARCSIN", mp.asin, 0.5, {32: 5, 64: 12}),
    odd("ARCTAN", mp.atan, 0.5, {32: 5, 64: 12}),
    Fit("CBRT", "cbrt(x) = P(x) for 0.35 <= x <= 2.83", mp.cbrt, lambda x: 1 / mp.cbrt(x), (0.35, 2.83), {32: 6}),
]


def remez(fit: Fit, terms: int) -> tuple[list[Real], Real]:
    """The coefficients, constant term first, and the largest weighted error."""
    low, high = map(mp.mpf, fit.interval)
    grid = [low + (high - low) * mp.sin(mp.pi * (i + 0.5) / (2 * GRID_POINTS)) ** 2 for i in range(GRID_POINTS)]
    wanted, weight = [fit.wanted(x) for x in grid], [fit.weight(x) for x in grid]
    nodes = [int((i + 0.7) * GRID_POINTS / (terms + 1)) for i in range(terms + 1)]
    while True:
        rows = [[*(grid[i] ** n for n in range(terms)), (-1) ** row / weight[i]] for row, i in enumerate(nodes)]
        *coefficients, level = mp.lu_solve(rows, [wanted[i] for i in nodes])
        errors = [(mp.polyval(coefficients[::-1], x) - y) * w for x, y, w in zip(grid, wanted, weight)]
        sizes = [abs(error) for error in errors]
        if max(sizes) < abs(level) * 1.001:
            return coefficients, max(sizes)
        runs = itertools.groupby(range(GRID_POINTS), [error > 0 for error in errors].__getitem__)
        nodes = [max(run, key=sizes.__getitem__) for _, run in runs]
        while len(nodes) > terms + 1:
            nodes.pop(0 if sizes[nodes[0]] < sizes[nodes[-1]] else -1)


def main() -> None:
    mp.mp.dps = 60
    print('"""Minimax polynomials by float width, constant term first. Written by tools/fit_polynomials.py."""')
    for fit in FITS:
        print(f"\n# {fit.formula}\n{fit.name} = {{")
        for bits, terms in fit.terms.items():
            coefficients, error = remez(fit, terms)
            print(f"    {bits}: (  # Relative error {float(error):.1e}")
            for coefficient in coefficients:
                print(f"        {np.dtype(f'float{bits}').type(float(coefficient))!s},")
            print("    ),")
        print("}")


if __name__ == "__main__":
    main()
