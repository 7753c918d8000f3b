"""Operands of less usual kinds, which NumPy or Python converts or compares for itself."""

import math

import numpy as np
import pytest
from tracing import assert_same, assert_same_calls

import sot

X = np.sin(np.arange(40.0))


@pytest.mark.parametrize("kind", ["f8", "f4", "i1"])
def test_a_range_is_an_operand(kind):
    def f(a, n):
        return a * range(1, n + 1), range(n) + a, a > range(n)

    assert_same_calls(f, *[((9 * X[:n]).astype(kind), n) for n in (40, 30, 20)])
    assert_same_calls(f, (X[:0].astype(kind), 0), (X[:5].astype(kind), 5), (X[:0].astype(kind), 0), breaks=None)


def test_a_positive_constant_has_a_complex_power():
    def f(angles):
        total = 0j
        for angle in angles.tolist():
            total += math.e ** (1j * angle) + 2 ** complex(angle, -3 * angle)
        return total

    run = sot.symbolic_translate(f, full_graph=True)
    assert run(X) == pytest.approx(f(X), rel=1e-14) and sot.stats(run).graphs == 1


@pytest.mark.parametrize(
    "exponent", [-1.5 + 0j, complex(-math.inf, 0), complex(math.nan, 1), complex(-0.0, -0.0), -70 + 0j]
)
def test_a_real_or_infinite_exponent_gives_cpythons_value(exponent):
    def f(exponents):
        return 1e5 ** exponents[0].item(), 1.0 ** exponents[0].item()

    exponents = np.array([exponent])
    assert repr(sot.symbolic_translate(f)(exponents)) == repr(f(exponents))


def test_tuples_are_looked_for_by_equality():
    def f(a):
        steps = [(i, j) for i in np.arange(-1, 2) for j in (-1, 0, 1)]
        steps.remove((0, 0))
        nan = (math.nan, 1)
        return a * len(steps), steps.index((1, 1)), (0, 0) in steps, nan in [nan], (0, 1) in [(0, 1)]

    assert_same(f, X, graphs=1)


def test_rollaxis_is_traced_through():
    assert_same(lambda a: np.rollaxis(a.reshape(2, 4, 5), 2) + 1, X, graphs=1)
