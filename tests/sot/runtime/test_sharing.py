"""Other threads and signal handlers see only states that CPython could have shown, and their writes are kept."""

import collections
import contextlib
import sys
import threading
import time
import types

import numpy as np
import pytest
from systems import signalled
from tracing import strictly

import sot
from sot import observers, psdb

LARGE = np.ones(300_000)


def in_threads(work, count=4):
    """Runs `work(number)` in so many threads, with switches as frequent as can be."""

    def run(number):
        with strictly():
            work(number)

    interval, threads = sys.getswitchinterval(), [threading.Thread(target=run, args=(k,)) for k in range(count)]
    sys.setswitchinterval(1e-5)
    try:
        for each in threads:
            each.start()
        for each in threads:
            each.join()
    finally:
        sys.setswitchinterval(interval)


def every_two_milliseconds(handler):
    return signalled(lambda *_: handler(), 0.002, 0.002)


@contextlib.contextmanager
def in_another_thread(look):
    def run():
        while not done.wait(0.001):
            look()

    done, thread = threading.Event(), threading.Thread(target=run)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


each_observer = pytest.mark.parametrize("observing", [every_two_milliseconds, in_another_thread])


class Slotted:
    __slots__ = ("count",)


class Plain:
    count = 0.0


def counters():
    cell, slotted = 0, Slotted()
    slotted.count = 0

    def in_cell():
        nonlocal cell
        cell += 1

    def attribute(owner):
        def add():
            owner.count += 1

        return add, lambda: owner.count

    def item(owner, key):
        def add():
            owner[key] += 1

        return add, lambda: owner[key]

    return {
        "cell": (in_cell, lambda: cell),
        "slot": attribute(slotted),
        "attribute": attribute(Plain()),
        "namespace": attribute(types.SimpleNamespace(count=0)),
        "dict": item({"count": 0}, "count"),
        "defaultdict": item(collections.defaultdict(int), "count"),
        "list": item([0.0, 0], 1),
        "element": item(np.zeros(3), 1),
    }


@pytest.mark.parametrize("kind", counters())
@pytest.mark.parametrize("in_place", [False, True])
def test_no_increment_is_lost(kind, in_place):
    add, read = counters()[kind]

    @sot.symbolic_translate
    def work(x, out):
        if in_place:
            out += np.sin(x)
        total = np.cos(x).sum()
        add()
        return total

    outs = np.zeros((4, len(LARGE)))
    in_threads(lambda number: [work(LARGE, outs[number]) for _ in range(20)])
    assert read() == 80 and sot.stats(work).graphs and not sot.stats(work).breaks
    np.testing.assert_allclose(outs[:, -1], 20 * np.sin(1) * in_place)


@pytest.mark.parametrize("kind", ["class attribute", "Counter"])
def test_an_update_whose_write_is_a_break_is_not_lost(kind):
    model, counts = type("Model", (), {"calls": 0}), collections.Counter(calls=0)

    @sot.symbolic_translate
    def work(x):
        total = np.cos(x).sum()
        if kind == "Counter":
            counts["calls"] += 1
        else:
            model.calls = model.calls + 1
        return total

    in_threads(lambda number: [work(LARGE) for _ in range(50)])
    assert model.calls + counts["calls"] == 200 and sot.stats(work).graphs


def test_each_job_is_taken_once_and_none_that_is_added_is_lost():
    jobs, done = [float(k) for k in range(6)], []

    @sot.symbolic_translate
    def work(x):
        job = jobs.pop()
        return (np.cos(x * 0) * job).max()

    def produce_or_work(number):
        for step in range(3):
            done.append(work(LARGE)) if number else jobs.insert(0, 10.0 + step)

    in_threads(produce_or_work, 3)
    assert sorted([*done, *jobs]) == [0, 1, 2, 3, 4, 5, 10, 11, 12] and sot.stats(work).graphs


def test_threads_fill_their_own_places_in_one_list():
    results = [None] * 4

    @sot.symbolic_translate
    def work(x, place):
        results[place] = (np.cos(x * 0) * place).max()

    in_threads(lambda number: [work(LARGE, number) for _ in range(5)])
    assert results == [0, 1, 2, 3] and sot.stats(work).graphs


def in_place(state, steps):
    for _ in range(steps):
        state.x += np.cos(state.x * 0)
        state.step += 1


def rebinding(state, steps):
    for _ in range(steps):
        state.x = state.x + np.cos(state.x * 0)
        state.step += 1


def in_a_callee(state, steps):
    for _ in range(4):
        in_place(state, steps // 4)


def with_draws(state, steps):
    for _ in range(steps):
        state.x += np.cos(state.x * 0)
        state.step += 1 + int(np.random.random() > 2)


@each_observer
@pytest.mark.parametrize("advance", [in_place, rebinding, in_a_callee, with_draws])
def test_an_observer_sees_a_loop_advance_with_its_counter_and_its_array_in_step(observing, advance):
    state, seen = types.SimpleNamespace(step=0, x=np.zeros(100)), []
    translated = sot.symbolic_translate(advance)
    with observing(lambda: seen.append((state.step, state.x[0]))), strictly():
        translated(state, 1_000_000)
    assert state.step == state.x[0] == 1_000_000 and not sot.stats(translated).breaks
    assert all(0 <= added - step <= 1 for step, added in seen)
    assert len({step for step, _ in seen}) > 3


@each_observer
def test_a_call_that_lets_others_in_between_an_act_and_a_write_is_a_break(observing):
    @sot.symbolic_translate
    def advance(state, m):
        for _ in range(2000):
            state.x += 1
            state.y = np.linalg.eigvalsh(m * state.x[0])
            state.step += 1

    state, seen = types.SimpleNamespace(step=0, x=np.zeros(100)), []
    with observing(lambda: seen.append(state.x[0] - state.step)), strictly():
        advance(state, np.eye(20))
    assert set(seen) <= {0, 1} and "signal handlers" in sot.stats(advance).breaks[0].reason


def test_a_call_after_an_act_stays_in_the_graph_while_no_write_is_in_hand():
    @sot.symbolic_translate
    def work(state, out, m):
        out += 1
        values = np.linalg.eigvalsh(m)
        state.count += 1
        return values

    state, outs = Plain(), np.zeros((4, 100))
    in_threads(lambda number: [work(state, outs[number], np.eye(60)) for _ in range(100)])
    assert state.count == 400 and (outs == 100).all() and not sot.stats(work).breaks


@each_observer
@pytest.mark.parametrize("counts", [False, True])
@pytest.mark.parametrize("backend", ["native", "numpy"])
def test_a_running_loop_notices_a_flag_and_a_new_value(observing, counts, backend):
    def simulate(x, control):
        while not control.stop:
            x[0] = control.level
            if not np.isfinite(x).all():
                raise ValueError("diverged")
            if counts:
                control.trips += 1
        return psdb.in_sot()

    def steer():
        control.stop |= bool(x[0] == 3)
        control.level = float(min(x[0] + 1, 3))

    x, control = np.zeros(100), types.SimpleNamespace(stop=False, level=1.0, trips=0)
    translated = sot.symbolic_translate(simulate, backend=backend)
    with observing(steer), strictly():
        assert translated(x, control)
    assert x[0] == 3 and not sot.stats(translated).breaks


@each_observer
def test_a_flag_may_have_any_name(observing):
    @sot.symbolic_translate
    def work(job, x):
        while job.state == "running":
            x[:] = np.sin(x) + 1

    job, x = types.SimpleNamespace(state="running"), np.zeros(50)
    with observing(lambda: x[0] and setattr(job, "state", "stopped")), strictly():
        work(job, x)
    assert sot.stats(work).graphs and not sot.stats(work).breaks


def into_an_array(box, steps):
    for i in range(steps):
        box.bins[i % 7] += 1


def into_an_object(box, steps):
    for i in range(steps):
        box.bins.count += int(np.cos(i * 0.0))


@pytest.mark.parametrize(
    ("add", "make", "total"), [(into_an_array, lambda: np.zeros(7), np.sum), (into_an_object, Plain, lambda x: x.count)]
)
def test_no_write_goes_to_an_object_that_has_been_swapped_out(add, make, total):
    def swap():
        new = make()  # The next signal may come during this call.
        old, box.bins = box.bins, new
        flushed.append(total(old))

    box, flushed, translated = types.SimpleNamespace(bins=make()), [], sot.symbolic_translate(add)
    with every_two_milliseconds(swap), strictly():
        translated(box, 20_000_000)
    # CPython itself may lose the one step that a swap falls into.
    assert 0 <= 20_000_000 - sum(flushed) - total(box.bins) <= len(flushed) and sot.stats(translated).graphs


@each_observer
def test_a_loop_sees_writes_to_the_elements_that_it_keeps_copies_of(observing):
    @sot.symbolic_translate
    def work(count, level):
        while count[0] >= 0:
            count[0] += 1
        x = np.zeros(50)
        while x[0] < 5:
            x = x * 0.5 + np.exp(level)
            count[1] += 1

    def steer():
        count[0] = -1e15 if count[0] > 0 else count[0]
        level.fill(count[1] > 0)

    count, level = np.zeros(2), np.zeros(50)
    with observing(steer), strictly():
        work(count, level)
    assert count[0] < 0 and not sot.stats(work).breaks


def test_a_loop_sees_what_a_thread_wrote_just_before_it_ended():
    @sot.symbolic_translate
    def work(x, level, trips):
        while x[0] < 5:
            x = x * 0.5 + np.exp(level)
            trips[0] += 1

    def steer():
        while not trips[0]:
            time.sleep(0.001)
        level.fill(1)

    trips, level = np.zeros(1), np.zeros(50)
    threading.Thread(target=steer).start()
    with strictly():
        work(np.zeros(50), level, trips)
    assert sot.stats(work).graphs and not sot.stats(work).breaks


def test_a_loop_that_pauses_after_much_hoisted_work_still_gets_on():
    @sot.symbolic_translate
    def work(x):
        total = 0.0
        for i in range(20):
            total += np.cos(x * 0).sum() + (x * i).max()
        return total

    with in_another_thread(lambda: None), strictly():
        assert work(np.zeros(2_000_000)) == 40_000_000
    assert not sot.stats(work).breaks


def test_a_loop_of_slow_calls_stops_within_three_trips_of_its_flag():
    @sot.symbolic_translate
    def work(m, trips, stop):
        while not stop.is_set():
            trips += np.linalg.solve(m, m[0])[0]

    def steer():
        if trips[0] and not stop.is_set():
            stop.set()
            seen.append(trips[0])

    trips, stop, seen = np.zeros(1), threading.Event(), []
    with in_another_thread(steer), strictly():
        work(np.eye(500), trips, stop)
    # The trip under way, one more if that came before the graph's first poll, and the one that CPython resumes in.
    assert trips[0] <= seen[0] + 3 and not sot.stats(work).breaks


def test_long_work_in_place_does_not_keep_the_gil():
    @sot.symbolic_translate
    def work(state, x):
        for _ in range(3):
            x += np.sin(x) * 2
            state.count += 1

    with in_another_thread(lambda: None), strictly():
        work(Plain(), np.ones(2_000_000))
    assert "signal handlers" in sot.stats(work).breaks[0].reason


def test_what_a_handler_raises_in_a_pause_reaches_the_functions_own_handler():
    @sot.symbolic_translate
    def advance(state):
        try:
            while True:
                state.x += 1
                state.step += 1
        except TimeoutError:
            return state.x[0] - state.step

    def stop_late():
        if state.step > 1_000_000 and sys._getframe(2).f_code.co_name == "_let_others_run":
            raise TimeoutError

    state = types.SimpleNamespace(step=0, x=np.zeros(100))
    with every_two_milliseconds(stop_late), strictly():
        assert advance(state) == 0


@pytest.mark.parametrize("in_place", [False, True])
def test_large_kernels_release_the_gil_in_a_graph_that_writes_objects(in_place):
    @sot.symbolic_translate
    def work(state, x):
        state.calls += 1
        if in_place:
            x += np.sin(x) ** 1.5
        return np.cos(x).sum()

    state, x, seen = types.SimpleNamespace(calls=0), np.ones(1_000_000), []
    main, interval = threading.get_ident(), sys.getswitchinterval()
    with in_another_thread(lambda: seen.append(sys._current_frames()[main].f_code.co_name)), strictly():
        work(state, x), work(state, x)
        sys.setswitchinterval(100)  # So that the other thread gets the GIL only when it is given.
        try:
            seen.clear()
            while "version" not in seen and state.calls < 50:
                work(state, x)
        finally:
            sys.setswitchinterval(interval)
    assert "version" in seen


def test_threads_of_a_notebook_or_a_progress_bar_do_not_count():
    done = threading.Event()

    def wait():
        done.wait()

    if observers.has_threads():
        pytest.skip("the process has threads already")
    answers = []
    for wait.__module__ in "tqdm.std", "__main__":
        threading.Thread(target=wait).start()
        answers.append(observers.has_threads())
    done.set()
    assert answers == [False, True]
