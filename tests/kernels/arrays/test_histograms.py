"""A histogram of floats in equal bins is native code, and puts each value in the bin that NumPy does."""

import numpy as np
import pytest
from graphs import Traced, assert_match

RNG = np.random.default_rng(0)


def assert_native(fn, *args):
    traced = Traced(fn, *args, rewrite=True)
    assert_match(traced.compiled()(*args), fn(*args))
    assert "call" not in traced.ops()


@pytest.mark.parametrize(("bins", "ends"), [(1, None), (7, None), (10, (0.1, 0.7)), (1000, (-3, 2))])
def test_values_on_the_edges_and_next_to_them(bins, ends):
    edges = np.linspace(*(ends or (-1.3, 4.9)), bins + 1)
    values = np.concatenate([edges, np.nextafter(edges[1:], -9), np.nextafter(edges[:-1], 9), RNG.uniform(-1, 4, 99)])
    assert_native(lambda a: np.histogram(a, bins, ends), values)


def test_values_outside_the_range_are_not_counted():
    values = np.array([np.nan, np.inf, -np.inf, 1e300, -1e-300, 0.0, 0.5, 1.0] * 5)
    assert_native(lambda a: np.histogram(a, 4, (0, 1)), values)


@pytest.mark.parametrize("size", [100, 65_536, 150_000])
def test_weights(size):
    values, weights = RNG.normal(size=size), RNG.integers(-9, 9, size).astype(float)
    assert_native(lambda a, w: np.histogram(a, 20, weights=w), values, weights)
