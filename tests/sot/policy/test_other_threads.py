"""Calls that one thread has another make, and the policy's state beside other threads."""

import contextlib
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import sot
from sot import psdb
from sot.watching import pending
from sot_kernels.switching import switching_within


def spin(state):
    while not state["stop"]:
        state["trips"] += 1
    state["tracer"] = sys.gettrace()


@contextlib.contextmanager
def spinning(tracer=None):
    def work():
        sys.settrace(tracer)
        spin(state)

    state, thread = {"stop": False, "trips": 0}, threading.Thread(target=work)
    thread.start()
    try:
        while not state["trips"]:
            time.sleep(0.001)
        yield thread, state
    finally:
        state["stop"] = True
        thread.join()


def test_only_the_chosen_thread_makes_the_call():
    callers, called = [], threading.Event()
    with spinning() as (chosen, state), spinning():
        pending.call_in(chosen.ident, spin.__code__, lambda: (callers.append(threading.get_ident()), called.set()))
        assert called.wait(10)
    assert callers == [chosen.ident] and state["tracer"] is None


def test_a_thread_keeps_its_own_trace_function():
    def tracer(*_):
        return None

    with spinning(tracer) as (thread, state):
        pending.call_in(thread.ident, spin.__code__, lambda: None)
        time.sleep(0.02)
    assert state["tracer"] is tracer


def test_threads_may_end_while_they_are_asked():
    made = []
    for _ in range(300):
        threads = [threading.Thread(target=made.append, args=(1,)) for _ in range(3)]
        for thread in threads:
            thread.start()
            pending.call_in(thread.ident, spin.__code__, lambda: None)
        for thread in threads:
            thread.join()
    assert len(made) == 900


def test_busy_threads_wait_during_an_import_and_then_go_on(monkeypatch):
    monkeypatch.setattr(pending, "_LONGEST_HOLD_UP", 60)
    with spinning() as (_, state):
        with pending.holding_up_other_threads():
            time.sleep(0.02)
            trips = state["trips"]
            time.sleep(0.02)
            assert state["trips"] <= trips + 1
        while state["trips"] <= trips + 1:
            time.sleep(0.001)


def test_threads_may_share_a_wrapper_that_is_being_timed(monkeypatch):
    def scaled(x, k):
        return (x * k + 1)[k % 3]

    def with_a_break(x, k):
        total = 0.0
        for at in range(40):
            total += x[at % 8] * k
            if at % 10 == 0:
                psdb.breakgraph()
        return total

    def work(seed):
        for call in range(1500):
            k = (call + seed) % 8 + 1
            x = np.arange(8.0 + k)
            assert all(wrapper(x, k) == function(x, k) for function, wrapper in pairs)

    monkeypatch.delenv("SOT_COMPILE", raising=False)
    pairs = [(function, sot.symbolic_translate(function)) for function in (scaled, with_a_break)]
    with switching_within(1e-6), ThreadPoolExecutor(5) as pool:
        list(pool.map(work, range(5)))
    assert sot.stats(pairs[0][1]).translations
