"""Rows of a known length whose last vector is only partly filled."""

import numpy as np
import pytest
from graphs import assert_like_numpy

LENGTHS = [9, 11, 13, 18, 258, 265, 266]


def chosen(a, b, k):
    return np.where(k > 1, a, b)


def copied(a, b, k):
    np.copyto(b, a, where=k != 0)


def converted(a, b, k):
    return k - np.float32(0.5), a.conj() * k


def summed(a, b, k):
    return np.where(k > 1, a, b).sum()


@pytest.mark.parametrize("step", [1, -1, 2])
@pytest.mark.parametrize("dtype", ["f8", "u8", "c16", "f4"])
@pytest.mark.parametrize("fn", [chosen, copied, converted, summed])
def test_each_lane_gets_its_own_element(fn, dtype, step):
    rng = np.random.default_rng(0)

    def row(length, dtype):
        parts = rng.integers(1, 100, (2, length * abs(step)))
        return (parts[0] + 1j * parts[1] if dtype == "c16" else parts[0]).astype(dtype)[::step]

    rows = [(row(length, dtype), row(length, dtype), row(length, "u8")) for length in LENGTHS]
    assert_like_numpy(lambda rows: [fn(*each) for each in rows], rows, targets=[None])
