"""`round(x, digits)` of run-time numbers."""

import numpy as np
import pytest
from tracing import assert_same, assert_same_calls

rng = np.random.default_rng(0)


def near_ties(digits):
    halves = (rng.integers(-(10**6), 10**6, 300) + 0.5) / 10.0**digits
    edges = rng.uniform(0.4, 2.5, 300) * 2.0**53 / 10.0**digits
    odd = [0.0, -0.0, np.nan, np.inf, -np.inf, 1e308, -1e308, 5e-324, 2.675, 0.5, -0.5 / 10.0**digits]
    spread = rng.normal(size=300) * 10.0 ** rng.uniform(-25, 40, 300)
    powers = 2.0 ** np.arange(-80, 140)
    return np.concatenate([halves, np.nextafter(halves, np.inf), np.nextafter(halves, 0), edges, odd, spread, powers])


def round_floats(a, digits):
    out = np.empty_like(a)
    for i in range(len(a)):
        out[i] = round(float(a[i]), digits)
    return out


def round_each(a, digits, convert):
    out = np.empty_like(a)
    for i in range(len(a)):
        out[i] = round(convert(a[i]), ndigits=digits[i])
    return out


def same(x):
    return x


@pytest.mark.parametrize("digits", [-22, -7, -1, 0, 1, 2, 9, 22])
def test_python_floats_are_rounded_by_their_exact_digits(digits):
    assert_same(round_floats, near_ties(digits), digits, graphs=1)


@pytest.mark.parametrize(("convert", "dtype"), [(float, "f8"), (same, "f8"), (same, "f4")])
def test_digits_that_only_the_graph_knows(convert, dtype):
    digits = range(-22, 23)
    values = [near_ties(each) for each in digits]
    with np.errstate(over="ignore"):
        a = np.concatenate(values).astype(dtype)
    assert_same(round_each, a, np.repeat(digits, len(values[0])), convert, graphs=1)


@pytest.mark.parametrize(("convert", "dtype"), [(int, "i8"), (same, "i8"), (same, "i2"), (same, "u1")])
def test_integers(convert, dtype):
    a = (rng.integers(-2000, 2000, 500) * 5).astype(dtype)
    assert_same(round_each, a, rng.integers(-4, 3, 500), convert)
    assert_same(round_each, a, rng.integers(0, 3, 500), convert)
    assert_same(round_each, a, rng.integers(-4, 0, 500), convert)


def test_each_type_keeps_its_type():
    def f(a):
        x = a.sum()
        return (
            round(x, 1),
            round(float(x), 1),
            round(int(x), -1),
            round(bool(x), 1),
            round(x, None),
            round(max(x, 0), 2),
        )

    assert_same_calls(f, (np.full(3, 8.55),), (np.full(3, -8.55),), graphs=1)


@pytest.mark.parametrize("digits", [23, -23, 400, -400, 2**70, 1.0, "1", True])
@pytest.mark.parametrize("convert", [float, same, int, complex, np.bool_, np.atleast_1d])
def test_the_rest_is_left_to_python(convert, digits):
    assert_same(lambda a, digits: round(convert(a.sum()), digits), np.full(3, 1.25), digits, breaks=None)


def test_an_int_that_outgrows_64_bits():
    assert_same(lambda a: round(int(a[0]), -1), np.array([2**63 - 1]))
