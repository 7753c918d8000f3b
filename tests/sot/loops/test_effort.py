"""Tracing takes effort in proportion to the code, however its loops nest."""

import numpy as np
import pytest
from tracing import assert_same, assert_same_calls

from sot.tracer import translate

X = np.arange(60.0) % 7


@pytest.fixture(autouse=True)
def little_budget(monkeypatch):
    monkeypatch.setattr(translate, "MOST_INSTRUCTIONS", 4000)


@pytest.mark.parametrize("join", [np.vstack, np.hstack, np.column_stack, np.cumsum, np.sort])
@pytest.mark.parametrize("kept", [lambda u: u.copy(), lambda u: u[3]])
def test_a_short_loop_round_a_native_one_builds_its_list_natively(join, kept):
    def f(u):
        history = [kept(u)]
        for step in range(60):
            for i in range(1, len(u)):
                u[i] -= 0.5 * u[i - 1]
            if step % 10 == 0:
                history.append(kept(u))
        return join(history)

    assert_same(f, X, graphs=1)


def test_too_many_kinds_of_result_are_one_break():
    def f(x, centres):
        for _ in range(12):
            labels = abs(x[:, None] - centres[:, 0]).argmin(1)
            centres = np.array([x[labels == j][:1] + 0 if np.any(labels == j) else centres[j] for j in range(8)])
        return centres

    assert assert_same(f, X, np.arange(8.0)[:, None] * 2, breaks=None).translations < 12


def test_the_end_of_a_growing_list_needs_no_guard_on_its_length():
    def f(x, seen):
        seen.append(x.sum())
        return x * seen[-1] - seen[-2] + len(seen)

    assert_same_calls(f, *[(X, [1.0] * count) for count in range(1, 30)], graphs=2)
    assert_same(f, X, [], graphs=None, breaks=None)


def test_a_loop_that_unrolling_does_not_help_stays_native():
    def f(x):
        found = []
        for k in range(60):
            for i in range(1, len(x)):
                x[i] -= 0.5 * x[i - 1]
            if x[k] > 5.5:
                found.append(x.sum(axis=-(int(x[k]) % 2)))
        return found

    assert assert_same(f, X, ulps=64, breaks=1).translations < 8


@pytest.mark.filterwarnings("ignore:.*has been translated")
@pytest.mark.parametrize("made_here", [False, True])
@pytest.mark.parametrize("given", [list(range(60)), list(range(40)), [*range(59), "last"]])
def test_a_list_is_written_at_a_place_that_the_graph_finds(made_here, given):
    def f(x, order):
        order = list(range(len(order))) if made_here else order
        for k in range(59):
            m = k + x[k:].argmax()
            x[k], x[m] = x[m], x[k]
            order[k], order[m] = order[m], order[k]
        return order

    is_plain = len(given) == 60 and (made_here or "last" not in given)
    assert_same(f, X, given, **({"graphs": 1} if is_plain else {"breaks": None}))


def test_a_table_of_tuples_is_looked_up_in_the_graph():
    def f(x, moves):
        row = column = 0
        for value in x:
            down, across = moves[int(value) % 4]
            row, column = row + down, column + across * (5, 7)[int(value) % 2]
        return row, column

    assert_same(f, X, [(0, 1), (1, 0), (0, -1), (-1, 0)], graphs=1)
    assert_same(f, X, [(0, 1), (1, 0), (0, -1), (-1, 0.5)], breaks=None)


def test_a_recursion_that_fans_out_is_not_inlined_whole(monkeypatch):
    monkeypatch.setattr(translate, "MOST_INSTRUCTIONS", 20_000)

    def f(x, depth):
        return x * 2 if depth == 0 else f(x + 1, depth - 1) - f(x * 0.5, depth - 1)

    assert_same(f, X, 3, graphs=1)
    assert assert_same(f, X, 12).kernels < 30


def test_an_append_before_a_native_loop_does_not_unroll_the_loop_round_both():
    def f(u):
        firsts = []
        for _ in range(30):
            firsts.append(u[0])
            for i in range(len(u)):
                u[i] -= 0.5 * u[i - 1]
        return firsts

    assert assert_same(f, X, graphs=1).kernels < 5


def test_a_nest_of_short_loops_is_not_unrolled(monkeypatch):
    def f(x):
        total = 0
        for a in range(3):
            for b in range(3):
                for c in range(3):
                    for d in range(3):
                        total += np.exp(-x[a] * x[b] / (x[c] + x[d] + 1))
        return total

    monkeypatch.setattr(translate, "MOST_INSTRUCTIONS", 300)
    assert_same(f, X, graphs=1)
