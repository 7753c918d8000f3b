"""`np.ndindex` loops as a range does, and is NumPy's own iterator wherever Python sees it."""

import numpy as np
import pytest
from tracing import assert_same, assert_same_calls

SHAPES = [(), (3,), (2, 3), (2, 1, 3), (0,), (2, 0), (0, 2), (np.int64(2), np.uint8(2))]


def test_a_loop_that_writes_is_one_graph():
    def f(a):
        for i, j in np.ndindex(a.shape):
            a[i, j] += i * 100 + j

    assert_same_calls(f, (np.zeros((40, 50)),), (np.zeros((40, 50)),), graphs=1)


def test_sizes_may_change_between_calls():
    def f(a):
        for index in np.ndindex(*a.shape):
            a[index] = index[0] - index[1]

    assert_same_calls(f, *[(np.zeros(shape),) for shape in [(40, 50), (30, 7), (5, 0), (0, 5), (9, 60)]])


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_the_indices_and_their_types(shape):
    def f(shape):
        return list(np.ndindex(shape)), list(np.ndindex(*shape)), type(np.ndindex(shape))

    assert_same(f, shape)


@pytest.mark.parametrize("taken", [0, 1, 4, 6, 9])
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_it_goes_on_in_python_from_where_it_was(shape, taken):
    def f(shape):
        indices = np.ndindex(shape)
        seen = [next(indices, None) for _ in range(taken)]
        print(end="")
        return seen, type(indices), list(indices)

    assert_same(f, shape, breaks=None)


@pytest.mark.parametrize("size", [2.0, True, "2", [2, 2]], ids=repr)
def test_other_sizes_are_left_to_numpy(size):
    def f(size):
        return list(np.ndindex(size))

    assert_same(f, size, breaks=1)


def test_a_negative_size_raises():
    def f(size):
        return list(np.ndindex(2, size))

    assert_same_calls(f, (2,), (3,), (-1,))
