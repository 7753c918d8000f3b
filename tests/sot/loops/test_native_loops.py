"""Loops and branches on run-time values stay in one graph."""

import collections
import ctypes
import math
import threading

import numpy as np
import pytest
from systems import signalled
from tracing import assert_same, assert_same_calls, strictly

import sot

RNG = np.random.default_rng(0)
X = RNG.standard_normal(200)
M = RNG.integers(-9, 9, (30, 30)).astype(float)


def nested_with_else(m, limit):
    count = 0
    for i in range(m.shape[0]):
        for j in range(m.shape[1]):
            if m[i, j] < 0:
                continue
            if m[i][j] > limit:
                break
            count += i * j
        else:
            if i > 20:
                return -count
    return count


def rows_zipped_and_counted(m, limit):
    best, where = -np.inf, -1
    for index, (row, weight) in enumerate(zip(m, m[0]), 1):
        score = row.sum() * weight
        if score > best and score < limit * 50:
            best, where = score, index
    return best, where


def triangular(m, limit):
    out = np.zeros(len(m))
    for i in range(len(m)):
        out[i] = m[i, :i] @ m[:i, i] + m[i, max(0, i - 2) : i + 3].sum() - limit
    return out


def backwards(m, limit):
    for i in reversed(range(1, len(m))):
        m[i - 1] += m[i] * (i % 2)
        m[i, -i] = limit


def rotating_buffers(m, limit):
    a, b, c = m[0].copy(), m[1].copy(), m[2].copy()
    for _ in range(100):
        c[1:-1] = np.minimum(a[2:] + b[:-2], limit)
        a, b, c = b, c, a
    return a, b, c


def appending(m, limit):
    kept, rows = [], []
    for i in range(100):
        if m[i % 30, 3] < limit:
            kept.append(m[i % 30, 3] * i)
            rows.append(m[i % 30] + 1)
    return kept, len(kept), kept[-1], np.array(rows)


def collatz(m, limit):
    longest = 0
    for start in range(1, 300):
        n, steps = start, 0
        while n != 1:
            n = n // 2 if n % 2 == 0 else 3 * n + 1
            steps += 1
        longest = max(longest, steps)
    return longest


def escape_times(m, limit):
    out = np.zeros((20, 20), np.uint8)
    for i in range(20):
        for j in range(20):
            z, c, n = 0j, complex(i / 8 - 2, j / 8 - 1.2), 0
            while n < 50 and z.real * z.real + z.imag * z.imag < limit:
                z = z * z + c
                n += 1
            out[i, j] = n
    return out


def generator_sum(m, limit):
    return sum(m[i, i] * i for i in range(len(m))), any(row[0] > limit for row in m)


def shrinking(m, limit):
    values = m.ravel()
    while len(values) > 3 and values.max() > -limit:
        values = values[values < values.max()]
    return values


def bits(m, limit):
    state = 12345
    for _ in range(1000):
        state = (state * 1103515245 + 12345) & 0x7FFFFFFF
        state ^= state >> 7
    return state, divmod(-state, 1000), state / 3, int(state**0.5), abs(-state) << 3


@pytest.mark.parametrize("backend", ["native", "numpy"])
@pytest.mark.parametrize(
    "fn",
    [nested_with_else, rows_zipped_and_counted, triangular, backwards, rotating_buffers, appending, generator_sum]
    + [shrinking, bits],
)
def test_one_graph_serves_every_value(fn, backend):
    assert_same_calls(fn, (M, 7.0), (M[::-1].copy(), 9.0), (M, 0.5), backend=backend, graphs=1, translations=1)


@pytest.mark.parametrize("fn", [collatz, escape_times])
def test_a_purely_scalar_loop_compiles(fn):
    assert_same(fn, None, 4.0, graphs=1)


def test_math_functions_follow_pythons_rules():
    def f(a):
        total = 0.0
        for x in a:
            total += math.log(x) + math.sqrt(x) * math.floor(x) + round(x) + math.atan2(x, 2)
        return total

    assert_same_calls(f, (abs(X),), (X,), (np.where(X > 2, np.inf, 1),), ulps=64, graphs=1)


def test_attributes_are_carried_round_a_loop():
    class Body:
        def __init__(self):
            self.x, self.v, self.bounces = 1.0, np.zeros(2), 0

        def run(self, steps):
            for _ in range(steps):
                self.v = self.v - 0.125
                self.x += self.v[0]
                if self.x < 0:
                    self.x, self.v, self.bounces = -self.x, -self.v, self.bounces + 1

    assert_same(Body.run, Body(), 500, graphs=1)


def test_a_list_from_outside_grows_in_the_loop():
    def f(a, log):
        for i in range(len(a)):
            if a[i] > 1:
                log.append((i, a[i]))

    assert_same_calls(f, (X, []), (-X, ["earlier"]), graphs=1)


@pytest.mark.parametrize("reads_back", [False, True])
def test_a_costly_loop_that_collects_records_compiles_once_if_it_can(reads_back):
    Row = collections.namedtuple("Row", "index facts")

    def f(m):
        rows, parts = [], []
        for index, row in enumerate(m):
            for shift in 1, 2, 3, 4, 5, 6:
                row = np.roll(row, shift) * 2 - row.max()
            rows.append(Row(index, {"ends": [row[0], row[-1]], "row": row}))
            parts.append(row[:2] + 1)
        return rows[3].facts if reads_back else rows, np.concatenate(parts)

    shorter, longer = (assert_same(f, M[:count], graphs=1).kernels for count in (20, 30))
    assert reads_back or shorter == longer


def test_lists_of_numbers_are_read_by_a_run_time_index():
    def f(weights, moves):
        x, total, steps = 0, 0.0, (0, 1, 0, -1)
        for move in moves:
            x += steps[move]
            total += weights[x]
        for weight in weights:
            total *= weight
        return x, total

    moves, weights = RNG.integers(0, 4, 300), RNG.uniform(0.9, 1.1, 2000).tolist()
    assert_same(f, weights, moves, graphs=1)
    assert_same_calls(f, (weights, moves), ([*weights[:1500], 2], moves), (weights, moves + 1), breaks=None)


def test_draws_in_a_loop_keep_their_stream():
    def f(seed):
        np.random.seed(seed)
        position = 0.0
        for _ in range(100):
            position += np.random.randn() if np.random.rand() < 0.5 else 0.0
        return position, np.random.rand()

    assert_same(f, 3, graphs=1)


def test_a_rare_break_does_not_end_the_native_loop():
    def f(a):
        total = 0.0
        for i in range(len(a)):
            total += a[i] * a[i]
            if i % 50 == 7:
                sot.psdb.breakgraph()
        return total

    stats = assert_same(f, X, breaks=1)
    assert stats.translations <= 4


def test_a_loop_over_a_list_of_python_objects_unrolls():
    def f(a, steps):
        for i in range(20):
            a = steps[i](a) if a[0] > 0 else a + i
        return a

    assert_same(f, X, [np.negative, np.abs] * 10, graphs=1)


@pytest.mark.parametrize("bad", [200, -201])
def test_a_bad_index_leaves_the_earlier_writes_done_once(bad):
    def f(out, index):
        for i in range(len(index)):
            out[i] += 1
            out[index[i]] += 10

    index = np.arange(150) - 70
    assert_same_calls(f, (X, index), (X, np.where(index == 30, bad, index)), graphs=1)


def test_a_shape_mismatch_in_the_middle_of_a_loop():
    def f(a, b):
        for i in range(2, 60):
            a[:i] += b[:i]

    assert_same_calls(f, (X, X[:100]), (X, X[:40]), breaks=0)


def test_an_int_that_outgrows_64_bits_goes_on_in_python():
    def f(out):
        a, b = 0, 1
        for i in range(len(out)):
            a, b = b, a + b
            out[i] += a % 10
        return a

    assert assert_same(f, np.zeros(150), breaks=None).graphs


def test_a_handler_inside_the_loop_catches_what_a_check_finds():
    def f(a, index):
        missed = 0
        for i in range(len(index)):
            try:
                a[index[i]] += 1
            except IndexError:
                missed += 1
        return missed

    assert assert_same(f, X, np.arange(100) * 7 % 260, breaks=None).graphs


def test_a_failed_check_inside_inlined_calls_raises_from_their_lines():
    def bump(a, at):
        a[0] += 1
        return a[at]

    def f(a):
        try:
            for i in range(300):
                bump(a, i)
        finally:
            a[1] = -1

    assert_same(f, X, graphs=1)


def test_an_interrupt_reaches_the_functions_own_handler():
    def f(a):
        try:
            while a[0] >= 0:
                a[0] += 1
        except KeyboardInterrupt:
            return "stopped"

    def interrupt(number, frame):
        raise KeyboardInterrupt

    translated = sot.symbolic_translate(f)
    with strictly():
        translated(np.array([-1.0]))
        with signalled(interrupt, 0.05):
            assert translated(np.zeros(1)) == "stopped"
    assert sot.stats(translated).graphs == 1


def test_other_threads_run_during_a_native_loop():
    def wait(flag):
        while flag[0] == 0:
            flag[1] += 1

    translated, flag = sot.symbolic_translate(wait), np.zeros(2)
    translated(np.ones(2))
    timer = threading.Timer(0.05, flag.__setitem__, (0, 1))
    timer.start()
    translated(flag)
    assert flag[1] > 0 and sot.stats(translated).graphs == 1


def test_a_native_loop_answers_the_requests_of_other_threads_as_cpython_does():
    def count(flag):
        try:
            while flag[1] < flag[0]:
                flag[1] += 1
        except KeyError:
            return "stopped"

    translated, flag = sot.symbolic_translate(count), np.array([3e9, 0])
    translated(np.zeros(2))
    request = ctypes.c_ulong(threading.get_ident()), ctypes.py_object(KeyError)
    threading.Timer(0.05, ctypes.pythonapi.PyThreadState_SetAsyncExc, request).start()
    assert translated(flag) == "stopped" and 0 < flag[1] < flag[0]


def test_a_stream_of_shapes_needs_few_compilations():
    def f(a, w, k):
        b = a[1:, : a.shape[1] // 2] * k
        return b.sum(0) / len(a), (a @ w).reshape(-1, 1), np.zeros(k) + b.size

    calls = [
        (RNG.integers(0, 9, (n, m)) * 1.0, np.ones(m), n % 7 + 2) for n in range(4, 30, 3) for m in range(31, 50, 3)
    ]
    assert assert_same_calls(f, *calls).graphs <= 3


def test_sizes_that_depend_on_the_data_stay_in_the_graph():
    def f(a):
        kept = a[a > 0]
        values, counts = np.unique(np.floor(kept), return_counts=True)
        a[np.nonzero(a < -1)] = len(kept)
        return kept * 2, values + counts

    assert_same_calls(f, (X,), (-X,), (-abs(X),), graphs=1)


def test_a_matrix_that_grows_from_nothing_goes_round_one_loop():
    def f(values):
        table = np.zeros((0, 0))
        for value in values:
            if value > 0.9:
                table = np.pad(table, (0, 2))
            table = table + value
        return table

    assert_same(f, np.sin(np.arange(100.0)), graphs=1)
