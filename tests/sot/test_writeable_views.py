"""A view that leaves the graph can be written just where NumPy's can."""

import warnings

import numpy as np
import pytest
from tracing import strictly

import sot

pytestmark = pytest.mark.parametrize("backend", ["native", "numpy"])


def overlapping(strides, writeable=True):
    return np.lib.stride_tricks.as_strided(np.arange(48.0), (6, 8), strides, writeable=writeable)


def views(a):
    b = a[1:, ::2]
    for _ in range(int(a[0, 0]) + 2):
        b = b[1:]
    stretched = np.broadcast_arrays(a[0], a)[0]
    fixed = np.broadcast_to(a[0], (2, 8)), a.diagonal(), np.broadcast_arrays(a.diagonal(), a.T)[0]
    return (b + b) * b, b, a.T, a[None], a.view(np.int64), np.einsum("ij->ji", a), stretched, stretched[1:], *fixed


def written(array):
    with warnings.catch_warnings(record=True, action="always") as seen:
        try:
            array[...] = array
            array += 0
        except ValueError as error:
            return str(error)
    return [each.category for each in seen]


@pytest.mark.parametrize("strides", [(8, 8), (0, 8), (64, 8)])
def test_views_are_writeable_as_in_numpy(backend, strides):
    translated = sot.symbolic_translate(views, backend=backend)
    for writeable in True, False:
        with strictly(), warnings.catch_warnings(action="error"):
            got = translated(overlapping(strides, writeable))
        assert list(map(written, got)) == list(map(written, views(overlapping(strides, writeable))))
    assert (sot.stats(translated).graphs, sot.stats(translated).breaks) == (1, ())


def test_a_write_through_a_view_of_an_overlapping_argument_is_left_to_numpy(backend):
    def f(a):
        b = a[1:, ::2]
        c = b * 2 + 1
        sot.psdb.breakgraph()
        b += c
        return a

    translated = sot.symbolic_translate(f, backend=backend)
    with strictly():
        np.testing.assert_array_equal(translated(overlapping((8, 8))), f(overlapping((8, 8))))
    assert sot.stats(translated).graphs and len(sot.stats(translated).breaks) == 2
