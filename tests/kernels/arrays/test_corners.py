"""Arguments for which NumPy takes another path than usual."""

import numpy as np
import pytest
from tracing import assert_same

ODD = np.array([-0.0, -np.inf, np.inf, np.nan, 4])


@pytest.mark.parametrize("exponent", [np.array([0.5]), np.broadcast_to(0.5, 5)])
def test_an_array_of_one_exponent(exponent):
    assert_same(lambda a: a**exponent, ODD, graphs=1)


def test_complex_powers_of_infinity_and_zero():
    def f(z):
        return (z**3).view(float), (z**4).view(float)

    assert_same(f, np.array([complex(np.inf, 1), 1e200j, complex(-0.0, 0), complex(0, -0.0), 2j]), breaks=None)


@pytest.mark.parametrize("zero", [np.array(0.0), np.zeros(1), np.zeros((1, 1))])
def test_a_dot_product_with_a_single_zero(zero):
    assert_same(lambda a, b: np.dot(a, b) + 1, zero, ODD[None] if zero.ndim else ODD)


def test_a_range_whose_span_does_not_fit_the_dtype_of_its_ends():
    assert_same(lambda start, stop: np.arange(start, stop, 50), np.int8(-100), np.int8(100))


def test_a_diagonal_that_is_too_far_out():
    assert_same(lambda a, k: np.triu(a, k), np.ones((3, 3)), -(2**63), breaks=None)


@pytest.mark.parametrize("exponent", [0.5, 2.0, np.float32(2), np.array(0.5)])
def test_the_power_operator_and_the_ufunc(exponent):
    assert_same(lambda a, i, p: (a**p, np.power(a, p), a**0.5, i**p), ODD, np.int16([0, 1, 4]), exponent, breaks=None)


def test_the_zeros_that_clip_gives():
    assert_same(lambda a: np.clip(a, 0.0, 1.0), ODD, graphs=1)


@pytest.mark.filterwarnings("ignore:complex:DeprecationWarning")
@pytest.mark.parametrize("backend", ["native", "numpy"])
def test_the_zeros_of_python_numbers(backend):
    def f(a):
        zero = float(a[0])
        return zero**0.5, complex(complex(1, zero), 0.0).imag, complex(complex(1, zero)).imag

    assert_same(f, ODD, backend=backend, breaks=None)


def test_memory_orders_that_follow_an_empty_array():
    full = np.ones((3, 4, 5), order="F")
    empty = full[..., :0]
    assert_same(
        lambda: [(each.sum(-1), np.concatenate([each, full], 2)) for each in (empty, full[..., :0] + 1)], breaks=None
    )
