"""How long a script is foreseen to run, from the loop that it is in."""

import pytest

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


def by_a_call(trip):
    items = [0] * 500
    while len(items) > 0:
        items.pop()
        trip()


@pytest.mark.parametrize(
    "loop,least",
    [
        *((loop, 0.8) for loop in (counted, timed, counting_down, checked, with_a_nearer_end, with_a_progress_bar)),
        *((loop, 0.25) for loop in (converging, sweeping)),
        *((loop, None) for loop in (with_a_way_out, by_a_call)),
    ],
)
def test_only_a_loop_whose_end_is_plain_counts(clock, loop, least):
    account = Account(0, is_asked_for=False)
    foresight, foreseen = Foresight(account), []

    def trip():
        clock.time += 0.01
        if len(foreseen) < 20:
            foresight.look()
            foreseen.append(account.foreseen)

    account.open()
    loop(trip)
    assert least * clock.time < foreseen[-1] < clock.time if least else foreseen[-1] == 0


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
