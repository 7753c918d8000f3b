"""Code with no decorators, by a fake clock: what is promoted, and what a frame that is taken over looks like."""

import contextlib
import gc
import math
import sys
import threading
import traceback
import types
import weakref
from concurrent.futures import ThreadPoolExecutor

import bytecode
import numpy as np
import pytest

from sot import codes, psdb
from sot.frontend import LiveFrame
from sot.policy import Account, Budget
from sot.runtime import builds
from sot.scripts.session import Session
from sot.tracer.hints import Hints, History, Request
from sot.tracer.translate import translate
from sot.watching import candidates, sampler, watch

A = np.arange(3000.0)


@pytest.fixture
def run(clock):
    def in_session(function, *args, subject=None):
        with Session(subject).running():
            return function(*args)

    return in_session


def outcome(run, function, *args):
    """The result, or the exception with its traceback."""
    try:
        return run(function, *args)
    except Exception as error:
        frames = [each for each in traceback.extract_tb(error.__traceback__) if each.name == function.__name__]
        return repr(error), repr(error.__context__), [(each.lineno, each.colno) for each in frames]


class Idle:
    def sample(self, seconds):
        pass


def test_a_short_run_compiles_nothing(clock, run):
    def main(a):
        total = 0.0
        while total < 100:
            total += a[1]
            clock.sample(0.005)
        return total

    assert run(main, A) == 100 and not clock.traced


def test_the_hot_function_is_promoted_and_gets_its_code_back(clock, run):
    def step(a):
        if not psdb.in_sot():
            clock.sample(0.005)
        clock.time += 1e-3
        return a * 0.5 + 1, psdb.in_sot()

    def main(a):
        return [step(a)[1] for _ in iter(lambda: clock.time > 5, True)]

    code = step.__code__
    compiled = run(main, A)
    assert clock.traced == ["step"] and not compiled[100] and np.mean(compiled[-1000:]) > 0.98
    assert step.__code__ is code


def test_arguments_that_varied_before_a_function_was_hot_are_not_taken_for_constants(clock, run):
    def step(a, at, cell):
        if not psdb.in_sot():
            clock.sample(0.005)
        clock.time += 1e-3
        return (a * 0.5 + at)[cell[0]], psdb.in_sot()

    def main(a):
        calls = enumerate(iter(lambda: clock.time > 5, True))
        return [step(a[: 100 + at % 7], at, (at % 5, 0)) for at, _ in calls]

    values, compiled = zip(*run(main, A))
    assert list(values) == [at % 5 * 0.5 + at for at in range(len(values))]
    assert clock.traced == ["step"] and np.mean(compiled[-1000:]) > 0.98


@pytest.mark.parametrize("own_samples,is_compiled", [(4, False), (150, True)])
def test_the_caller_of_compiled_code_is_compiled_only_if_its_own_lines_repay_it(clock, run, own_samples, is_compiled):
    def step(a):
        if not psdb.in_sot():
            clock.sample(0.005)
        clock.time += 1e-4
        return a * 0.5 + 1

    def caller(a):
        step(a)
        if clock.time > 8 and spare[0] > 0 and not psdb.in_sot():
            spare[0] -= 1
            clock.sample(0.02)
        return psdb.in_sot()

    def main(a):
        return [caller(a) for _ in iter(lambda: clock.time > 12, True)]

    spare = [own_samples]
    clock.trace_seconds = {"step": 0.1, "caller": 0.6}
    compiled = run(main, A)
    assert clock.traced[0] == "step" and any(compiled) == is_compiled


def over_a_range(a, clock, log):
    total = 0.0
    for i in range(len(a)):
        total += a[i] * 2
        if not psdb.in_sot():
            clock.sample(0.005)
    return total, i


def over_iterators(a, clock, log):
    total = 0.0
    for i, (x, y) in enumerate(zip(a, a.tolist()), 5):
        total += x * y + i
        if not psdb.in_sot():
            clock.sample(0.005)
    else:
        log.append(total)


def returning_from_inside(a, clock, log):
    i = 0
    while True:
        i += 1
        for scale in [1.0, 2.0]:
            if a[i] * scale > 5000:
                return True
            if not psdb.in_sot():
                clock.sample(0.002)


def with_cells(a, clock, log):
    total, peek = 0.0, lambda: total
    for x in a:
        total = peek() + x * 2
        if not psdb.in_sot():
            clock.sample(0.005)
    log.append(peek())


def with_cells_after_a_callee_has_read_them(a, clock, log):
    total, peek = 0.0, lambda: total
    read_callers_variables()
    for x in a:
        total = peek() + x * 2
        if not psdb.in_sot():
            clock.sample(0.005)
    return peek


def read_callers_variables():
    return sys._getframe(1).f_locals


def test_cells_keep_their_values_after_a_callee_has_read_the_frame(clock, run):
    assert run(with_cells_after_a_callee_has_read_them, A, clock, [])() == A.sum() * 2 and clock.traced


def test_an_exception_lets_go_of_the_frames_variables(clock, run):
    a = A.copy()
    reference = weakref.ref(a)
    gc.disable()
    try:
        with contextlib.suppress(IndexError):
            run(raising, a, clock, [])
        del a
        assert reference() is None and clock.traced
    finally:
        gc.enable()


@pytest.mark.parametrize("step", ["release", "return_"])
def test_an_interrupt_during_the_handover_runs_the_handlers_once(clock, run, monkeypatch, step):
    def main(a, log):
        try:
            for i in range(len(a)):
                a[i] += 1
                if not psdb.in_sot():
                    clock.sample(0.005)
        finally:
            log.append(len(a))

    def interrupted(*args):
        if step == "release":
            original(*args)
        monkeypatch.setattr(LiveFrame, step, original)
        raise KeyboardInterrupt

    original, log = getattr(LiveFrame, step), []
    monkeypatch.setattr(LiveFrame, step, interrupted)
    with pytest.raises(KeyboardInterrupt):
        run(main, A.copy(), log)
    assert log == [len(A)]


def raising(a, clock, log):
    for i in range(len(a) + 1):
        a[i] = a[i] * 2 + 1
        if not psdb.in_sot():
            clock.sample(0.005)


def raising_through_handlers(a, clock, log):
    try:
        with contextlib.suppress(KeyError):
            for i in range(len(a) + 1):
                a[i] = a[i] * 2 + 1
                if not psdb.in_sot():
                    clock.sample(0.005)
    except IndexError:
        raise ValueError(i)
    finally:
        log.append(i)


def releasing(a, clock, log):
    held = type("Held", (), {"__del__": lambda self: log.append("died")})()
    for i in range(len(a)):
        a[i] = a[i] * 2 + 1
        if not psdb.in_sot():
            clock.sample(0.005)
    del held
    log.append("after")


@pytest.mark.parametrize(
    "function",
    [over_a_range, over_iterators, returning_from_inside, with_cells, raising, raising_through_handlers, releasing],
)
def test_a_running_loop_is_entered_and_its_frame_ends_as_it_would_have(clock, run, function):
    ours, theirs = (A.copy(), clock, []), (A.copy(), Idle(), [])
    assert outcome(run, function, *ours) == outcome(lambda fn, *args: fn(*args), function, *theirs)
    assert (ours[0] == theirs[0]).all() and ours[2] == theirs[2]
    assert clock.traced[0] == f"{function.__name__} loop" and clock.time < 5
    assert sys.gettrace() is None


def test_an_inner_loop_is_tried_when_the_outer_one_overdraws(clock, run):
    def main(a):
        for _ in range(150):
            for i in range(len(a)):
                a[i] += 1
                if not psdb.in_sot() and i % 1000 == 0:
                    clock.sample(0.02)
                    clock.trace_seconds["main loop"] = 0 if clock.traced else 1.0
        return a

    assert (run(main, np.zeros(3000)) == 150).all()
    assert len(clock.traced) >= 2 and clock.time < 5


def test_the_other_loops_of_a_frame_that_has_been_taken_over_are_still_found(clock, run, monkeypatch):
    def main(a):
        compiled = np.zeros((400, 2))
        for step in range(400):
            id(a)
            for i in range(len(a)):
                a[i] += 1
                compiled[step, 0] = psdb.in_sot()
                if not psdb.in_sot() and i % 1000 == 0:
                    clock.sample(0.01)
            for i in range(len(a)):
                a[i] *= 1.0
                compiled[step, 1] = psdb.in_sot()
                if not psdb.in_sot() and i == 0 and step > 100:
                    clock.sample(0.02)
        return compiled

    monkeypatch.setattr(watch, "_LONG_BODY", 60)
    monkeypatch.setattr(watch, "_LONG_NEST_SECONDS", 100)
    assert (run(main, np.zeros(3000))[-100:].mean(axis=0) > 0.9).all()


def test_a_running_loop_is_entered_in_another_thread(clock, run):
    def work():
        total, trips_in_python = 0.0, 0
        for i in range(len(A)):
            total += A[i] * 2
            if not psdb.in_sot():
                trips_in_python += 1
                clock.sample(0.005)
        return total, trips_in_python, sys.gettrace()

    def main():
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(work).result()

    total, trips_in_python, tracer = run(main)
    assert total == 2 * A.sum() and trips_in_python < len(A) / 2 and tracer is None
    assert clock.traced == ["work loop"]


def test_an_endless_loop_is_entered_again_after_its_compiling_has_waited(clock, run):
    def endless(a):
        at = 0
        while True:
            a[at] += 1
            at += 1
            if not psdb.in_sot():
                clock.sample(0.005)

    clock.trace_seconds, a = {"endless": 0.4}, np.zeros(100_000)
    with pytest.raises(IndexError):
        run(endless, a)
    assert (a == 1).all() and clock.traced.count("endless") > 1 and clock.time < 100


@pytest.mark.parametrize("library_seconds,is_compiled", [(0.002, True), (0.05, False)])
def test_little_is_spent_while_the_time_goes_on_another_library(clock, run, monkeypatch, library_seconds, is_compiled):
    names = {"__name__": "pandas.frames", "clock": clock}
    exec(compile("def lookup(seconds): clock.sample(seconds)", "site-packages/pandas/frames.py", "exec"), names)
    monkeypatch.setattr(codes, "_is_large", lambda package, loaded: package == "pandas")
    monkeypatch.setattr(candidates, "_HOT_IN_A_PACKAGE", math.inf)

    def step(a):
        if not psdb.in_sot():
            clock.sample(0.005)
        return a * 0.5 + 1, psdb.in_sot()

    def main(a):
        first = [(step(a), names["lookup"](library_seconds)) for _ in iter(lambda: clock.time > 3, True)]
        return first, [(late(a), names["lookup"](library_seconds)) for _ in iter(lambda: clock.time > 6, True)]

    late = types.FunctionType(step.__code__.replace(co_name="late"), globals(), closure=step.__closure__)
    run(main, A)
    assert ("late" in clock.traced) == is_compiled


def test_a_debugger_keeps_its_trace_function(clock, run):
    def trace(frame, event, arg):
        return None

    sys.settrace(trace)
    try:
        assert run(over_a_range, A[:300], clock, [])[1] == 299
        assert sys.gettrace() is trace and not clock.traced
    finally:
        sys.settrace(None)


def test_the_next_run_compiles_what_won_at_once_unless_its_entry_is_damaged(clock, run, tmp_path):
    def main(a):
        i = 0
        while i < len(a):
            i += int(a[i] * 0 + 1)
            if not psdb.in_sot():
                clock.sample(0.005)

    def seconds():
        start = clock.time
        run(main, A, subject="program")
        return clock.time - start

    clock.trace_seconds["main loop"] = 0.01
    cold, warm = seconds(), seconds()
    for path in (tmp_path / "cache").iterdir():
        path.write_bytes(path.read_bytes()[:-1])
    assert warm < cold / 4 and seconds() > cold / 2


def test_a_loop_is_entered_in_a_module_that_uses_threads_and_signals(clock, run):
    exec("import signal, threading", names := {"psdb": psdb})
    run(types.FunctionType(over_a_range.__code__, names), A[:600], clock, [])
    assert clock.traced


@pytest.mark.parametrize("has_trace", [False, True])
def test_only_a_build_that_has_been_traced_holds_up_others_while_its_unit_runs_on(clock, has_trace):
    account = Account(0.1, is_asked_for=False)
    unit = account.unit("work", is_asked_for=False)
    unit.spent, unit.has_trace = 0.1, has_trace
    unit.postpone(lambda: clock.time > 1, stalls=False)
    assert account.has_work_in_hand == has_trace
    clock.time = 2
    assert not account.has_work_in_hand


@pytest.mark.parametrize("has_break", [False, True])
def test_only_a_loop_that_goes_round_with_no_break_is_finished_on_credit(clock, has_break):
    def total(a):
        result = 0.0
        for x in a:
            result += x
            if has_break:
                psdb.breakgraph()
        return result

    def trace(build):
        account.spent += account.balance  # Tracing takes all that there is.
        request = Request(total.__code__, None, frozenset(), 2, False, True)
        return translate(request, total, [A], History(), build.hints, build.effort)

    account = Account(0.1, is_asked_for=False)
    account.foreseen = 3.0
    unit = account.unit("total", is_asked_for=True)
    assert builds.Build(Hints(), 0).advance(Budget(unit), trace, "native", timed=False) != has_break


def test_the_compilers_own_dependencies_are_never_promoted(clock, run):
    def instructions():
        while clock.time < 3:
            yield bytecode.Instr("NOP")

    def sample_in_dependency(frame, event, arg):
        if event == "call" and frame.f_globals["__name__"].startswith("bytecode"):
            clock.time += 0.005
            for observer in sampler._observers.copy():
                observer({threading.get_ident(): frame}, 0.005)

    def main():
        sys.setprofile(sample_in_dependency)
        try:
            return len(bytecode.Bytecode(instructions()))
        finally:
            sys.setprofile(None)

    assert run(main) > 10 and set(clock.traced) <= {"main"}


@pytest.mark.parametrize("detour_seconds,traces", [(0, 1), (5, 2)])
def test_a_rare_break_is_traced_past_only_if_the_rest_of_its_trip_is_slow(clock, run, detour_seconds, traces):
    def main(a, clock):
        total, saved = 0.0, []
        for step in range(3000):
            if step % 100 == 0:
                psdb.breakgraph()
                saved.append(total)
                clock.time += 0.0 if psdb.in_sot() or step < 1000 else detour_seconds
            total += a[step]
            if not psdb.in_sot() and not clock.traced and step < 1000:
                clock.sample(0.01)
        return total, saved

    assert run(main, A, clock) == main(A, types.SimpleNamespace(time=0, traced=True))
    assert clock.traced.count("main loop") == traces
