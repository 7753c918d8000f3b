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
