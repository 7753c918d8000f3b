"""Seeded random expressions, dtypes, shapes and strides, on each back end and each vector width."""

import pytest
from graphs import TARGETS, assert_like_numpy
from programs import define, random_program

CHECKED_BY_VALUE = 1e-9  # In ULP: equal, but for the sign of a zero, which NumPy's own max and min leave open.


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("batch", range(4))
def test_native_code_matches_numpy(target, batch):
    first = (4 * list(TARGETS).index(target) + batch) * 25
    for seed in range(first, first + 25):
        source, args = random_program(seed, large=seed % 7 == 0)
        print(seed, source)
        options = {"symbolic": seed % 3 == 0, "ulps": CHECKED_BY_VALUE, "targets": ("numpy", TARGETS[target])}
        assert_like_numpy(define(source), *args, **options)
