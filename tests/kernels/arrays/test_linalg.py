"""Small matrices are factored natively, as accurately as by LAPACK."""

import functools

import numpy as np
import pytest
from graphs import Traced, assert_like_numpy

EPS = np.finfo(float).eps


def everything(a, b):
    return np.linalg.solve(a, b), np.linalg.det(a), np.linalg.slogdet(a)


@functools.cache
def compiled(function, n):
    traced = Traced(function, *[np.eye(n), np.ones(n)][: 1 + (function in (everything, np.linalg.solve))])
    assert "call" not in traced.ops()
    return traced.compiled()


def conditioned(rng, n, condition):
    u, v = (np.linalg.qr(rng.normal(size=(n, n))).Q for _ in range(2))
    return (u * np.geomspace(1, 1 / condition, n)) @ v


@pytest.mark.parametrize("n", [1, 2, 3, 5, 8])
def test_solutions_are_backward_stable(n):
    rng = np.random.default_rng(n)
    for condition in [1, 10, 100, 1e3] * 20 + [1e6, 1e10, 1e13] * 20:
        a, b = conditioned(rng, n, condition) * 10.0 ** rng.integers(-20, 20), rng.normal(size=n)
        result = compiled(everything, n)(a, b)
        if result is NotImplemented:
            assert condition > 1e3
            continue
        x, det, (sign, log) = result
        assert np.linalg.norm(a @ x - b) <= 2 * n * EPS * np.linalg.norm(a, 2) * np.linalg.norm(x)
        want = np.linalg.slogdet(a)
        tolerance = 8 * n * EPS * (condition + abs(want.logabsdet))
        assert sign == want.sign and abs(log - want.logabsdet) <= tolerance
        assert abs(det / np.linalg.det(a) - 1) <= tolerance


def test_the_inverse_of_a_badly_scaled_matrix_stays_native():
    a = np.random.default_rng(0).normal(size=(6, 6)) * np.geomspace(1e-30, 1e30, 6)
    np.testing.assert_allclose(compiled(np.linalg.inv, 6)(a), np.linalg.inv(a), rtol=1e-11)


def test_cholesky_reads_one_triangle():
    root = np.random.default_rng(0).normal(size=(8, 12))
    a = root @ root.T
    np.testing.assert_allclose(
        compiled(np.linalg.cholesky, 8)(np.where(np.tri(8), a, np.nan)), np.linalg.cholesky(a), atol=1e-13
    )


@pytest.mark.parametrize("function", [np.linalg.inv, np.linalg.det, np.linalg.cholesky])
def test_singular_and_non_finite_matrices_are_left_to_numpy(function):
    rng, run = np.random.default_rng(0), compiled(function, 4)
    for _ in range(500):
        root = rng.integers(-9, 10, (4, 3)) * rng.choice([1, 0.1, 1e3], 3)
        assert run(root @ root.T) is NotImplemented
    for value in np.nan, np.inf, -np.inf:
        for i, j in zip(*np.tril_indices(4)):
            a = np.eye(4)
            a[i, j] = a[j, i] = value
            assert run(a) is NotImplemented


def test_overflow_is_left_to_numpy():
    assert compiled(np.linalg.solve, 2)(np.eye(2), np.array([1, np.inf])) is NotImplemented
    for diagonal in [1e200, 1e200, 1e-200, 1], [1e-160, 1e-160, 1e160, 1]:
        assert compiled(np.linalg.det, 4)(np.diag(diagonal)) is NotImplemented


def test_a_large_singular_matrix_leaves_the_error_state_alone():
    run, before = Traced(np.linalg.inv, np.eye(9)).compiled(), np.geterr()
    assert run(np.ones((9, 9))) is NotImplemented
    assert np.geterr() == before


def test_complex_eigenvalues_are_right_or_left_to_numpy():
    rotation = np.array([[0.0, -1], [1, 0]])
    values = assert_like_numpy(np.linalg.eigvals, np.eye(2)).compiled()(rotation)
    assert values is NotImplemented or np.array_equal(values, np.linalg.eigvals(rotation))
