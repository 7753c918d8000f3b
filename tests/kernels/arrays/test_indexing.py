"""The memory order of what advanced indexing gives."""

import itertools

import numpy as np
import pytest
from graphs import assert_like_numpy

ROWS = np.arange(12).reshape(2, 3, 2) % 5
LAYOUTS = [ROWS.transpose(order).copy().transpose(np.argsort(order)) for order in itertools.permutations(range(3))]


@pytest.mark.parametrize("shape", [(5,), (5, 1), (5, 1, 1), (5, 2)])
@pytest.mark.parametrize("rows", LAYOUTS)
def test_single_elements_are_laid_out_like_their_indices(shape, rows):
    def f(a, rows):
        return a[rows,], a[None, rows], a[None][[0], rows]

    assert_like_numpy(f, np.arange(np.prod(shape)).reshape(shape), rows, targets=["numpy"])
