"""Seeded random expressions, dtypes, shapes and strides, on each back end and each vector width."""

import pytest
from graphs import TARGETS, Traced, assert_like_numpy, duplicate
from programs import define, random_program

from sot_kernels.errors import Unsupported

CHECKED_BY_VALUE = 1e-9  # In ULP: equal, but for the sign of a zero, which NumPy's own max and min leave open.


def is_left_to_numpy(fn, args, symbolic):
    """For one: a selection that happens to have one element, and is broadcast, fails a check."""
    try:
        return Traced(fn, *args, symbolic=symbolic).compiled("numpy")(*duplicate(args)) is NotImplemented
    except Unsupported:
        return True


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("batch", range(4))
def test_native_code_matches_numpy(target, batch):
    first = (4 * list(TARGETS).index(target) + batch) * 25
    left_to_numpy = 0
    for seed in range(first, first + 25):
        source, args = random_program(seed, large=seed % 7 == 0)
        print(seed, source)
        fn, symbolic = define(source), seed % 3 == 0
        if is_left_to_numpy(fn, args, symbolic):
            left_to_numpy += 1
        else:
            assert_like_numpy(fn, *args, symbolic=symbolic, ulps=CHECKED_BY_VALUE, targets=("numpy", TARGETS[target]))
    assert left_to_numpy <= 2
