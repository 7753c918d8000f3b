"""Writes whose result depends on the order of NumPy's own loop."""

import numpy as np
import pytest
from tracing import assert_same, assert_same_calls


@pytest.mark.parametrize("steps", [(1, 2), (2, 1), (2, 3), (-1, -2), (-3, -1), (1, -2)])
def test_a_copy_between_overlapping_vectors(steps):
    def f(a, to, start):
        a[to :: steps[0]][:5] = a[start :: steps[1]][:5]
        np.copyto(a[start :: steps[1]][:5], a[to :: steps[0]][:5])

    assert_same_calls(f, *((np.arange(40), to, start) for to in range(15, 22) for start in (16, 19)))


def test_a_row_that_is_copied_to_a_column():
    def f(q):
        for i in range(len(q)):
            q[:, i - 1] = q[i]

    assert_same(f, np.arange(400.0).reshape(20, 20))


def test_a_copy_that_reads_nothing_it_has_written_stays_in_the_graph():
    def f(q, a):
        q[:, 2] = q[2]
        a[:10] = a[::2]

    assert_same(f, np.arange(36.0).reshape(6, 6), np.arange(20), graphs=1)


def test_an_operand_that_is_written_as_it_is_read():
    def f(p, a):
        p[p[::-1]] = False
        a[a % 2 == 1] = a[:4]

    assert_same(f, np.array([1, 0, 1, 1, 1], bool), np.arange(8), breaks=None)


@pytest.mark.parametrize("layout", [np.asfortranarray, np.flip, np.copy])
def test_which_of_several_values_for_one_element_stays(layout):
    def f(a, b, indices, values):
        a[layout(indices)] = layout(values)
        b[layout(indices[0]), layout(indices[1])] = layout(values[0])

    indices = np.array([[0, 1, 0, 1], [0, 1, 0, 0], [2, 1, 1, 1]])
    assert_same(f, np.zeros(3), np.zeros((2, 2)), indices, np.arange(12.0).reshape(3, 4), breaks=None)


def test_an_output_that_is_written_in_several_steps():
    def f(a, b):
        np.concatenate([a[2:], a[:2]], out=a)
        np.ptp(b, 0, out=b[0])

    assert_same(f, np.arange(4), np.arange(3.0, 9).reshape(3, 2), breaks=None)
