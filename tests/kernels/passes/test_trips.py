"""What a native loop need not do on every trip: work that stays the same, and allocation."""

import threading
import tracemalloc

import numpy as np
import pytest
from tracing import assert_same

import sot
from kernels.passes.hoisting import hoist

A = np.arange(400.0).reshape(20, 20) % 3 - 1


@pytest.fixture
def hoisted(monkeypatch):
    moved = []

    def watched(graph):
        homes = {node: block for block in graph.blocks() for node in block.nodes}
        hoist(graph)
        moved.extend(node.op for block in graph.blocks() for node in block.nodes if homes[node] is not block)

    monkeypatch.setattr("kernels.backends.hoist", watched)
    return moved


def steady(a, x):
    for _ in range(30):
        x = np.sign(x + (a.T @ a).sum(0) - np.sqrt(abs(a[0])))
    return x


def written_in_the_loop(a, x):
    for step in range(30):
        x = x + a.sum(0)
        a[step % 20] += 1
    return x


def written_through_a_swap(a, x):
    p, q = a, a * 2
    for _ in range(30):
        x = x + a.sum(0)
        p += 1
        p, q = q, p
    return x


def changed_after_it_is_made(a, x):
    for _ in range(30):
        total = a.sum(0)
        total += x
        x = np.sign(total)
    return x


def kept_apart(a, x):
    totals = []
    for _ in range(100):
        totals.append(a.sum(0))
    totals[0][0] = 99
    return totals


def behind_a_check(a, x):
    row = int(x[0]) + 10**9
    for _ in range(int(x[1]) * 0):
        x = x + a[row].sum()
    return x


def test_steady_work_leaves_the_loop(hoisted):
    assert_same(steady, A, A[1], graphs=1)
    assert {"matmul", "reduce", "sqrt"} <= set(hoisted)


@pytest.mark.parametrize(
    "fn", [written_in_the_loop, written_through_a_swap, changed_after_it_is_made, kept_apart, behind_a_check]
)
def test_other_work_stays(fn, hoisted):
    assert assert_same(fn, A, A[1].copy(), breaks=None).graphs and "reduce" not in hoisted


def test_a_loop_may_wait_for_another_thread_to_write():
    @sot.symbolic_translate
    def wait(flags):
        spins = 0
        while not flags.any():
            spins += 1
        return spins

    flags = np.ones(100)
    wait(flags)
    flags[:] = 0
    threading.Timer(0.05, flags.fill, [1]).start()
    assert wait(flags) > 0 and sot.stats(wait).graphs == 1


def leapfrog(old, now):
    kept = []
    for step in range(100):
        old, now = now, np.sign(now - old + step % 3)
        if step % 7 == 0:
            kept.append(now[1:])
    return old, now, kept


def test_an_array_that_is_still_held_is_not_reused():
    assert_same(leapfrog, A, A.T.copy(), graphs=1)


def test_reused_arrays_are_released():
    translated, big = sot.symbolic_translate(steady), np.ones((20, 20000))
    translated(A, big.T)
    tracemalloc.start()
    translated(A, big.T)
    left, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert left < big.nbytes / 10 and peak < 3.1 * big.nbytes and sot.stats(translated).graphs == 1
