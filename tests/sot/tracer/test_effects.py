"""Writes to the outside world happen once, in order, and later reads see them."""

import contextlib
import random
import sys

import numpy as np
import pytest
from tracing import assert_same, assert_same_calls, strictly

import sot

X = np.arange(4.0)
total = 0


class Box:
    def __init__(self, **fields):
        vars(self).update(fields)


def test_globals_and_cells(monkeypatch):
    monkeypatch.setitem(globals(), "total", 0)
    calls = 0

    def f(x):
        global total
        nonlocal calls
        calls += 1
        total = total + x * calls
        return sys.modules[__name__].total

    translated = sot.symbolic_translate(f, full_graph=True)
    with strictly():
        results = [translated(X) for _ in range(3)]
    assert calls == 3 and results[-1] is total
    np.testing.assert_array_equal(total, X * 6)


def test_attributes_keep_their_order():
    def f(x, box):
        del box.a
        box.c, box.a = x + 1, box.b
        vars(box)["b"] = box.c * 2
        return box.b, list(vars(box))

    assert_same(f, X, Box(a=1, b=2), graphs=1)


def test_a_write_is_seen_under_every_name():
    def f(x, given):
        boxes = given["boxes"]
        for at, box in enumerate(boxes):
            box.value = x + at
        return boxes[0].value

    for count, translations in (2, 2), (8, 1):  # The graph itself writes to the objects of a longer list.
        distinct = [Box() for _ in range(count)]
        calls = [(X, {"boxes": each}) for each in (distinct, [*distinct[1:], distinct[1]], distinct)]
        assert_same_calls(f, *calls, translations=translations)


def test_effects_before_an_error_stay():
    def f(x, log):
        log.append(x + 1)
        print("before")
        x[9] = 1
        log.append("after")

    assert_same(f, X, [], breaks=None)


def test_new_objects_keep_their_cycles():
    def f(x):
        box = Box(value=x + 1, items=[])
        box.items.append((box, lambda: box))
        return box

    with strictly():
        box = sot.symbolic_translate(f, full_graph=True)(X)
    assert box.items[0][0] is box and box.items[0][1]() is box


def test_printing_stays_in_order():
    def f(x):
        print("before", x, end="|")
        x += 1
        print(x, x.shape, None, [1, "a"], sep="-")

    assert_same(f, X, graphs=1)


def test_a_stream_written_in_python_is_seen_to_change():
    lines = []

    class Stream:
        def write(self, text):
            lines.append(text)

    def f(x):
        before = len(lines)
        print(x + 1)
        return len(lines) - before

    with strictly(), contextlib.redirect_stdout(Stream()):
        assert sot.symbolic_translate(f)(X) == 2


@pytest.mark.parametrize("source", [random, random.Random()], ids=["module", "instance"])
def test_random_draws_follow_the_stream(source):
    def f(x):
        for _ in range(30):
            x = x * source.random() + source.gauss(0, sigma=2.0) + source.uniform(1, 2) + source.expovariate(3)
        return x[source.randrange(4)], source.randint(1, 6), source.getrandbits(9)

    translated = sot.symbolic_translate(f, full_graph=True)
    outcomes = []
    for run in f, translated, translated:
        source.seed(1)
        with strictly():
            outcomes.append((run(X), source.getstate()))
    assert outcomes[0] == outcomes[1] == outcomes[2]


@pytest.mark.parametrize(
    "draw",
    [
        lambda source: source.choice("abc"),
        lambda source: source.getrandbits(100),
        lambda source: source.randint(0, 2**70),
        lambda source: source.randrange(0),
        lambda source: source.expovariate(0),
        lambda source: source.sample(range(9), 2),
    ],
)
def test_other_draws_happen_once(draw):
    def f(source):
        try:
            return source.random(), draw(source), source.random()
        except (ValueError, ZeroDivisionError):
            return source.random()

    with strictly():
        assert sot.symbolic_translate(f)(random.Random(1)) == f(random.Random(1))
