"""Finalizers that the garbage collector runs, beside a loop that assigns what they assign."""

import gc
import io
import types
import weakref

import pytest

import sot
from sot.tracer import finalizers


class Tally:
    def __init__(self):
        self.total = 0

    def add_one(self, *_):
        self.total += 1


class Ring:
    def __init__(self):
        self.next = self


class Finalized(Ring):
    def __del__(self):
        self.tally.add_one()


def with_del(tally):
    Finalized().tally = tally


def with_finalize(tally):
    weakref.finalize(Ring(), tally.add_one)


def with_callback(tally):
    tally.reference = weakref.ref(Ring(), lambda _: tally.add_one())


def with_generator(tally):
    def waiting(ring):
        try:
            yield
        finally:
            tally.add_one()

    ring = Ring()
    ring.generator = waiting(ring)
    next(ring.generator)


def with_coroutine(tally):
    @types.coroutine
    def pause():
        yield

    async def waiting(ring):
        try:
            await pause()
        finally:
            tally.add_one()

    ring = Ring()
    ring.coroutine = waiting(ring)
    ring.coroutine.send(None)


def with_file(tally):
    class File(io.RawIOBase):
        def close(self):
            tally.add_one()
            super().close()

    file = File()
    file.itself = file


def with_collectors_callback(tally):
    def once(phase, details):
        gc.callbacks.remove(once)
        tally.add_one()

    gc.callbacks.append(once)


def count_and_build(tally, made, trips):
    for at in range(trips):
        tally.total += 1000
        made.append([at])


LEAVERS = [with_del, with_finalize, with_callback, with_generator, with_coroutine, with_file, with_collectors_callback]


@pytest.mark.parametrize("wait", [0.0, 100.0])
@pytest.mark.parametrize("leave_garbage", LEAVERS)
def test_a_finalizers_write_is_kept(leave_garbage, wait, monkeypatch):
    run = sot.symbolic_translate(count_and_build, full_graph=True)
    for trips in (300, 400):
        run(Tally(), [[0]], trips)
    monkeypatch.setattr(finalizers, "_wait", wait)
    tally, made = Tally(), [[0]]
    gc.collect()
    leave_garbage(tally)
    run(tally, made, 300_000)
    gc.collect()
    assert tally.total == 300_000_001 and len(made) == 300_001
    assert gc.isenabled() and sot.stats(run).graphs and not sot.stats(run).breaks


def test_a_collector_that_the_program_turned_off_stays_off(monkeypatch):
    monkeypatch.setattr(finalizers, "_wait", 0.0)
    run, tally = sot.symbolic_translate(count_and_build, full_graph=True), Tally()
    gc.disable()
    try:
        run(tally, [[0]], 300_000)
        assert not gc.isenabled() and tally.total == 300_000_000
    finally:
        gc.enable()


def collections_inside_a_long_loop():
    run, tally, totals = sot.symbolic_translate(count_and_build, full_graph=True), Tally(), []
    finalizers._wait = 0.0
    run(Tally(), [[0]], 300)
    gc.collect()
    before = gc.get_stats()[0]["collections"]
    run(tally, totals, 1_000_000)
    return gc.get_stats()[0]["collections"] - before > 2, finalizers._heap_has_finalizers(), tally.total


def test_a_long_loop_collects_as_it_goes_if_nothing_has_a_finalizer(in_new_process):
    assert in_new_process(collections_inside_a_long_loop, 1) == (True, False, 1_000_000_000)
