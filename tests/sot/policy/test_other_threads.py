"""Calls that one thread has another make."""

import contextlib
import sys
import threading
import time

from sot.watching import pending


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
