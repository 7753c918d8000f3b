"""Loops whose trips run in vectors and on threads give CPython's bits."""

import math

import numpy as np
import pytest
from graphs import TARGETS
from spreading import assert_loops

RNG = np.random.default_rng(0)
GRID, OTHER, ROW = RNG.normal(size=(61, 75)), RNG.normal(size=(75, 43)), RNG.normal(size=1003)
each_target = pytest.mark.parametrize("target", TARGETS.values(), ids=TARGETS)


@each_target
def test_branches_become_masks(target):
    def f(a):
        out = np.zeros(len(a))
        for i in range(len(a)):
            if a[i] < -1:
                continue
            out[i] = math.sqrt(a[i]) if a[i] > 0 and i % 3 else a[i] * a[i - 1]
        return out

    assert_loops(f, (ROW,), (ROW[:900],), expected=["own lanes"], target=target)


@each_target
def test_an_inner_while_loop_runs_until_its_last_lane_is_done(target):
    def f(starts):
        steps = np.zeros(len(starts), np.int32)
        for i in range(len(starts)):
            n, count = starts[i], 0
            while n != 1:
                n = n // 2 if n % 2 == 0 else 3 * n + 1
                count += 1
            steps[i] = count
        return steps

    assert_loops(f, (np.arange(1, 300),), expected=["own lanes"], target=target)


@each_target
def test_a_product_keeps_the_order_of_each_sum(target):
    def f(a, b, out):
        for i in range(len(a)):
            for j in range(b.shape[1]):
                for k in range(len(b)):
                    out[i, j] += a[i, k] * b[k, j]

    assert_loops(f, (GRID[:20], OTHER, np.ones((20, 43))), expected=["inner lanes"], target=target)


@each_target
@pytest.mark.parametrize("dtype", [np.uint8, np.float32, np.complex128])
def test_clamped_and_wrapped_neighbours(target, dtype):
    def f(a):
        n, m = a.shape
        out = np.empty_like(a)
        for i in range(n):
            for j in range(m):
                left = j - 1 if j > 0 else m - 1
                out[i, j] = a[i, left] + a[i - 1, (j + 1) % m] + a[max(i - 1, 0), min(j + 2, m - 1)]
        return out

    assert_loops(f, (abs(GRID * 9).astype(dtype),), expected=["inner lanes"], target=target)


def test_each_lane_has_its_own_recurrence():
    def f(a):
        for row in range(len(a)):
            for t in range(1, a.shape[1]):
                a[row, t] += 0.5 * a[row, t - 1] / (1 + abs(a[row, t - 1]))

    assert_loops(f, (GRID,), expected=["own lanes"])


def test_tiny_vectors_lie_in_registers():
    def f(points):
        pull = np.zeros_like(points)
        for i in range(len(points)):
            for j in range(len(points)):
                d = points[j] - points[i]
                pull[i] += d / (np.sqrt(d @ d) + 1)
        return pull

    assert_loops(f, (GRID[:, :3].copy(),), expected=["own lanes"])


def test_a_triangle_and_its_mirror_image_are_independent():
    def f(v):
        out = np.zeros((len(v), len(v)))
        for i in range(len(v)):
            for j in range(i, len(v)):
                out[i, j] = out[j, i] = math.sqrt(abs(v[i] - v[j])) / (1 + v[j] * v[j])
        return out

    (report,) = assert_loops(f, (ROW[:90],), expected=["inner lanes"])
    assert not report.is_partial


def test_trips_with_temporaries_run_on_threads():
    def f(queries, points):
        nearest = np.empty(len(queries), np.int64)
        for i in range(len(queries)):
            nearest[i] = np.argmin(abs(points - queries[i]).max(axis=1))
        return nearest

    assert_loops(f, (GRID, OTHER.T.copy()), expected=["threads"])


def test_sparse_rows():
    def f(starts, columns, values, x):
        y = np.zeros(len(starts) - 1)
        for i in range(len(y)):
            part = slice(starts[i], starts[i + 1])
            y[i] = values[part] @ x[columns[part]]
        return y

    starts = np.cumsum(RNG.integers(0, 12, 400))
    columns, whole = RNG.integers(0, 1003, starts[-1]), np.rint(9 * RNG.normal(size=starts[-1]))
    assert_loops(f, (starts, columns, whole, np.rint(ROW * 5)), expected=["threads"])


def test_counts_and_last_values_are_carried_out():
    def f(v):
        pairs, last = 0, -1
        for i in range(len(v)):
            for j in range(i):
                if abs(v[i] - v[j]) < 0.1:
                    pairs += 1
                    last = i * 1000 + j
        return pairs, last, i

    assert_loops(f, (ROW[:200],), (np.arange(200.0),), expected=["own lanes"])


def test_the_first_best_value_wins_with_its_position():
    def f(a, new):
        error, where = 0.0, -1
        for i in range(1, len(a)):
            for j in range(a.shape[1]):
                new[i, j] = change = (a[i, j] - a[i - 1, j]) / 3
                if change > error:
                    error, where = change, i * 100 + j
        return error, where

    ties = np.where(GRID > 2, np.nan, np.rint(GRID))
    calls = [(each, np.zeros(GRID.shape)) for each in (GRID, ties, GRID * 0)]
    assert_loops(f, *calls, expected=["own lanes"])


def test_an_inner_loop_in_lanes_gives_its_best_value_and_its_count():
    def f(a, new):
        error, moved = 0.0, 0
        for i in range(1, len(a) - 1):
            for j in range(1, a.shape[1] - 1):
                new[i, j] = (a[i - 1, j] + a[i + 1, j] + a[i, j - 1] + a[i, j + 1]) / 4
                error = max(error, abs(new[i, j] - a[i, j]))
                if new[i, j] > a[i, j]:
                    moved += 1
        return error, moved

    wide = GRID.reshape(15, 305).repeat(2, axis=0)
    assert_loops(f, (wide, wide * 0), (wide * 0, wide), expected=["inner lanes"])


def test_a_loop_variable_that_is_used_afterwards_needs_no_copy_of_the_loop():
    def f(starts, most):
        out = np.zeros(len(starts), int)
        for i in range(len(starts)):
            x = starts[i]
            for k in range(most):
                x = x * x + 0.3
                if x > 2:
                    break
            out[i] = k
        return out

    assert len(assert_loops(f, (ROW, 40), (ROW, 41), (ROW, 0), expected=["own lanes"])) == 2


def test_a_small_state_vector_is_carried_round_an_inner_loop():
    def f(starts):
        ends = np.empty_like(starts)
        for i in range(len(starts)):
            state, before = starts[i].copy(), starts[i] * 2
            for _ in range(50):
                state, before = state + np.array([before[1], -state[0]]) / 8, state
            ends[i] = state
        return ends

    assert_loops(f, (GRID[:, :2].copy(),), expected=["own lanes"])


def test_a_float_sum_is_added_in_order_after_its_terms():
    def f(v):
        total = best = 0.0
        for i in range(len(v)):
            term = math.sqrt(abs(v[i]) + 1) / (3 + v[i] * v[i]) / math.sqrt(i + 1) / 7
            total += term
            if term > best:
                best = term
        return total, best

    assert_loops(f, (ROW,), expected=["ahead, own lanes"])


def test_a_write_through_repeated_indices_stays_in_order():
    def f(v, index, out):
        for i in range(len(v)):
            out[index[i]] += math.sqrt(abs(v[i]) + 1) / (3 + v[i] * v[i]) / math.sqrt(i + 1) / 7

    assert_loops(f, (ROW, RNG.integers(0, 5, len(ROW)), np.zeros(5)), expected=["ahead, own lanes"])


def test_a_recurrence_stays_in_order_and_its_rows_do_not():
    def f(a):
        for t in range(1, len(a)):
            for j in range(1, a.shape[1] - 1):
                a[t, j] = (a[t - 1, j - 1] + a[t - 1, j + 1]) / 2.1

    outer, _ = assert_loops(f, (GRID,), expected=["in order", "own lanes"])
    assert outer.hindrance.reason == "one trip may write an element that another reads"


def test_sizes_decide_at_run_time():
    def f(a, shift, n):
        for i in range(n):
            a[i + shift] = a[i] / 3 + 1

    assert_loops(f, (ROW, 501, 499), (ROW, 502, 498), (ROW, 3, 500), expected=["own lanes"])


def test_buffers_that_swap_may_turn_out_to_be_one():
    def f(a, same):
        old = a.copy()
        new = old if same else a.copy()
        for _ in range(20):
            for i in range(1, len(a)):
                new[i] = old[i - 1] / 2 + 1
            old, new = new, old
        return old

    assert_loops(f, (ROW, np.True_), (ROW, np.False_), expected=["in order", "own lanes"])


@pytest.mark.parametrize("dtype", [np.float64, np.complex128])
@pytest.mark.parametrize("rows,columns", [(9, ()), (16, (3,)), (21, (40,))])
def test_independent_solves(dtype, rows, columns):
    def f(a, b):
        x = np.zeros_like(b)
        for i in range(len(a)):
            x[i] = np.linalg.solve(a[i], b[i])
        return np.allclose(x, np.linalg.inv(a[0]) @ b[0])

    matrix = RNG.normal(size=(rows, rows, 2)).view(complex)[..., 0]
    a, b = np.tile(matrix.real if dtype is np.float64 else matrix, (200, 1, 1)), np.ones((200, rows, *columns), dtype)
    assert f(a, b)
    assert_loops(f, (a, b), expected=["threads"])
    a[0, :, 2] = 0
    assert_loops(f, (a, b), expected=["in order"])


def test_a_load_waits_for_the_inner_loop_that_writes_its_element():
    def f(row):
        out = np.zeros((200, 300))
        for i in range(200):
            for j in range(300):
                out[i, j] = float(row[j]) ** 2
            out[i, i] += np.argmin(row - row[i])
        return out

    assert_loops(f, (ROW[:500],), expected=["inner lanes"])
