"""How long a script is foreseen to run, from the loop that it is in."""

import types
import weakref

import pytest

from sot.frontend import NULL, bind, decode, segment
from sot.policy import Account
from sot.runtime import stops
from sot.watching import distances
from sot.watching.foresight import Foresight

END = 5.0


def counted(trip):
    for _ in range(500):
        trip()


def timed(trip):
    time = 0.0
    while time < END:
        trip()
        time += 0.01


def counting_down(trip):
    left = 500
    while left > 0:
        left -= 1
        trip()


def down_to_zero(trip):
    left = 500
    while left:
        left -= 1
        trip()


def over_text(trip):
    for _ in enumerate("x" * 500):
        trip()


def over_a_dict(trip):
    for _ in dict.fromkeys(range(500)).items():
        trip()


def with_a_way_out(trip):
    left = 500
    while left > 0:
        left -= 1
        if trip():
            break


def checked(trip):
    for step in range(500):
        if trip():
            raise ValueError(f"step {step} has failed")


def with_a_nearer_end(trip):
    time = 0.0
    for _ in range(10**6):
        trip()
        time += 0.01
        if time > END:
            break


def with_a_progress_bar(trip):
    def shown(items):
        try:
            for item in items:  # noqa: UP028
                yield item
        finally:
            pass

    for _ in enumerate(shown(range(500))):
        trip()


def converging(trip):
    error = 1.0
    while error > 1e-22:
        trip()
        error *= 0.9


def sweeping(trip):
    for _ in range(3):
        counted(trip)


def on_attributes(trip):
    run = types.SimpleNamespace(step=0, settings=types.SimpleNamespace(steps=500))
    while run.step < run.settings.steps:
        trip()
        run.step += 1


def on_a_cell(trip):
    step = 0

    def advance():
        nonlocal step
        step += 1

    while step < 500:
        trip()
        advance()


def as_a_segment(trip):
    code = counted.__code__
    bind(segment(code, decode(code).body, frozenset()), counted)([trip, NULL])


def on_a_property(trip):
    class Run:
        reads = 0

        @property
        def step(self):
            self.reads += 1
            return self.reads

    run, trips = Run(), 0
    while run.step < 500:
        trip()
        trips += 1
    assert trips == 499


def by_a_call(trip):
    items = [0] * 500
    while len(items) > 0:
        items.pop()
        trip()


@pytest.mark.parametrize(
    "loop,least",
    [
        *((loop, 0.8) for loop in (counted, timed, counting_down, checked, with_a_nearer_end, with_a_progress_bar)),
        *((loop, 0.8) for loop in (on_attributes, on_a_cell, as_a_segment, down_to_zero, over_text, over_a_dict)),
        *((loop, 0.25) for loop in (converging, sweeping)),
        *((loop, None) for loop in (on_a_property, by_a_call)),
    ],
)
def test_only_a_loop_whose_end_is_plain_counts(clock, loop, least):
    foreseen = foreseen_in(clock, loop, looks=20)
    assert least * clock.time < foreseen < clock.time if least else foreseen == 0


@pytest.mark.parametrize("looks,least,most", [(20, 0.3, 0.4), (300, 4.0, 4.5)])
def test_a_loop_that_might_end_at_any_time_counts_for_little(clock, looks, least, most):
    assert least < foreseen_in(clock, with_a_way_out, looks) < most


def test_the_trips_after_a_long_first_one_are_guessed_at(clock):
    def sweep(trip):
        for _ in range(4):
            by_a_call(trip)

    assert foreseen_in(clock, sweep, looks=20) == 0
    assert 2 < foreseen_in(clock, sweep, looks=100) < 4


@pytest.mark.parametrize("is_one_frame", [False, True])
def test_two_runs_of_a_short_loop_are_not_taken_for_one(clock, is_one_frame):
    def short(trip, seen_at):
        for at in range(10_000):
            if at == seen_at:
                trip()

    def outer(trip):
        for run in range(20):
            for at in range(10_000 * is_one_frame):
                if at == 5 * run:
                    trip()
            if not is_one_frame:
                short(trip, 5 * run)

    assert foreseen_in(clock, outer, looks=10) < 0.25


def foreseen_in(clock, loop, looks):
    account = Account(0, is_asked_for=False)
    foresight, foreseen = Foresight(account), []

    def trip():
        clock.time += 0.01
        if len(foreseen) < looks:
            foresight.look()
            foreseen.append(account.foreseen)

    account.open()
    loop(trip)
    return foreseen[-1]


@pytest.mark.parametrize("by", ["generator", "callback"])
def test_a_frame_may_be_looked_at_while_an_exception_frees_its_iterators(clock, by):
    account = Account(0, is_asked_for=False)
    foresight = Foresight(account)

    def look(*_):
        looks.append([{"filler": [str(at)]} for at in range(3)])
        foresight.look()

    def closed():
        try:
            yield 1
        finally:
            look()

    def watched():
        rows = (row for row in [1])
        references.append(weakref.ref(rows, look))
        return rows

    def consume(data):
        for _ in closed() if by == "generator" else watched():
            for at, _ in enumerate(zip(data, data)):
                1 / (2 - at)

    looks, references = [], []
    for _ in range(100):
        with pytest.raises(ZeroDivisionError):
            consume(list(range(10)))
    assert len(looks) == 100 and account.foreseen == 0


def test_a_generator_may_be_closed_while_it_is_looked_at(monkeypatch):
    def passing_on(items):
        for item in items:  # noqa: UP028
            yield item

    def closing(*args):
        found = loops_around(*args)
        generator.close()  # As another thread might.
        return found

    generator, loops_around = passing_on(range(500)), stops.loops_around
    next(generator)
    assert distances._items_left(generator).left == 499
    monkeypatch.setattr(stops, "loops_around", closing)
    assert distances._items_left(generator) is None
