"""Each limit on tracing is met soon, and leaves the work to CPython with a reason."""

import copy
from collections import deque

import numpy as np
import pytest
from graphs import assert_match
from tracing import assert_same, assert_same_calls, strictly

import sot
from sot.tracer import translate

X = np.arange(4.0)
NAMES = tuple("x" * length for length in range(300))


def reasons(stats):
    return " ".join(stop.reason for stop in (*stats.breaks, *stats.fallbacks))


def define(source):
    exec(source, names := {})
    return names["f"]


def test_a_function_that_is_too_long_is_not_simulated(monkeypatch):
    monkeypatch.setattr(translate, "MOST_INSTRUCTIONS", 100)
    translated = sot.symbolic_translate(f := define("def f(x):\n" + " x = x + 1\n" * 30 + " return x"))
    np.testing.assert_array_equal(translated(X), f(X))
    assert "it has more than 100 instructions" in reasons(sot.stats(translated))


def test_many_loops_take_one_attempt_each_at_most(monkeypatch):
    monkeypatch.setattr(translate, "MOST_INSTRUCTIONS", 8000)
    heads = "for i in range(40)", "for i, _ in enumerate(x)", "for _, i in zip(x, range(40))"
    loops = "".join(f" {head}: x[i] += 1\n" for head in heads * 6)
    assert_same(define(f"def f(x):\n{loops} return x"), np.zeros(40), graphs=1)


def test_a_long_stretch_of_python_between_array_operations_is_a_break(monkeypatch):
    monkeypatch.setattr(translate, "_LONGEST_IDLE", (500, 500))

    def fibonacci(n):
        return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)

    stats = assert_same(lambda x: (x * 2 + 1) * fibonacci(15), X, breaks=None)
    assert stats.graphs and "no array work" in reasons(stats)


def test_a_chain_of_calls_that_is_too_deep_is_tried_once():
    chain = "".join(f"def g{at}(x): return g{at + 1}(x + 1)\n" for at in range(150))
    stats = assert_same(define(f"{chain}def g150(x): return x\ndef f(x): return g0(x) * 2"), X, breaks=1)
    assert "100 deep" in reasons(stats) and stats.translations == 2


def test_many_containers_are_read_when_the_graph_runs():
    def f(x, rows):
        return x * 2 + sum([sum(row) for row in rows])

    assert_same(f, X, [[0.5] * 900 for _ in range(20)], graphs=1)


def test_a_function_of_many_numbers_takes_one_version_for_any_length():
    def f(x, values):
        return x * sum(values) - max(values), 40.0 in values

    calls = [(X, [*map(float, range(count))]) for count in range(35, 60)]
    assert_same_calls(f, *calls, graphs=1)
    assert_same_calls(f, calls[0], (X, [0.5] * 40 + [np.float32(1)]), (X, [1] * 40), breaks=None)


@pytest.mark.parametrize("dtype", [None, np.float32, np.int8])
@pytest.mark.parametrize("row", [lambda at: at, lambda at: (at, 0.5), lambda at: [[True, False]] * 2])
def test_an_array_of_many_numbers_is_made_from_the_list_itself(row, dtype):
    def f(values):
        return np.array(values, dtype) * 2, np.asarray(values), np.max(values)

    calls = [([row(at % 100) for at in range(count)],) for count in (40, 41, 42, 3000)]
    assert_same_calls(f, *calls, graphs=2)


@pytest.mark.parametrize("odd", [0.5, 2**70, 2**63, "text", None, [1], 300])
def test_an_array_of_many_numbers_sees_a_later_change(odd):
    def f(values):
        return np.array(values)[:3].shape, np.asarray(values).dtype, np.array(values, np.int8) + 1

    plain = list(range(40))
    assert assert_same_calls(f, (plain,), ([*plain[1:], odd],), breaks=None).graphs


def test_an_array_of_many_numbers_sees_a_write_to_a_row():
    def f(rows):
        rows[3][1] = 7
        return np.array(rows) + 1

    assert_same(f, [[at, 0] for at in range(20)], graphs=1)


@pytest.mark.parametrize("convert", [np.array, np.asarray])
def test_a_whole_list_cannot_become_an_array_without_a_copy(convert):
    assert_same(lambda values: convert(values, copy=False) + 1, [0.5] * 40, breaks=1)
    assert assert_same(lambda x: convert([each * 2 for each in x], copy=False), np.arange(99.0), breaks=None).breaks
    assert_same(lambda values: convert(values, copy=None) + 1, [0.5] * 40, graphs=1)


@pytest.mark.parametrize(
    "odd", [[[1.0], [2.0] * 3], [[[1.0], [2.0]]] * 2, [(3.0, 4.0)] * 2, ["12"] * 2, [{1.0: 0, 2.0: 0}] * 2]
)
def test_an_array_of_many_numbers_sees_later_rows_of_another_kind(odd):
    plain = [[1.0, 2.0]] * 20
    assert_same_calls(lambda rows: np.array(rows, float) + 1, (plain,), (plain[2:] + odd,), graphs=1)


def test_an_array_of_many_numbers_sees_a_write_to_a_row_that_is_not_a_list():
    def f(rows, window):
        window.append(5.0)
        return np.array(rows) + 1

    translated, plain, window = sot.symbolic_translate(f), [[1.0, 2.0]] * 20, deque([1.0, 2.0], 2)
    for args in (plain, window), ([*plain[1:], window], window):
        with strictly():
            assert_match(translated(*copy.deepcopy(args)), f(*copy.deepcopy(args)))
    assert sot.stats(translated).graphs


def test_paths_that_swap_types_and_grow_a_list_still_meet():
    def f(a, s, t, log):
        log.append(a[:2])
        for _ in range(35):
            for i in range(2):
                if a[i] > 0:
                    s, t = t, s
                    a -= 0.1
                log.append(a[2].item() - a[i])
        return s, t

    assert_same(f, np.arange(4.0), 0.0, np.float64(1), [], backend="numpy", graphs=1)


def test_a_dict_that_grows_on_each_trip_is_not_unrolled():
    def f(a, names, counts):
        found = {}
        for name in names:
            counts[0] += 1
            found[name] = a[counts[0]]
        return found

    assert_same(f, np.arange(400.0), NAMES, np.zeros(1, int), graphs=1)


@pytest.mark.parametrize("index", [1, 400])
def test_a_check_may_fail_while_hundreds_of_values_are_alive(index):
    def f(a, names, counts):
        kept = {name: a[len(name)] for name in names}
        counts[0] += 1
        return a[counts[1]], kept

    assert_same(f, np.arange(400.0), NAMES, np.array([0, index]), graphs=1)
