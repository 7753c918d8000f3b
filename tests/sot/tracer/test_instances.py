"""Attributes are read and written by name, so that an instance never gets a real `__dict__`."""

import functools

import numpy as np
import pytest
from tracing import assert_same, strictly

import sot
from sot.frontend import storage_of


class Body:
    drag = 0.5

    def __init__(self, x):
        self.x = x

    def speed(self):
        return self.x * self.drag

    @functools.cached_property
    def twice(self):
        return self.x * 2


def push(p, q):
    p.x = p.speed() + 1
    return Body(q.x * 2)


def bodies():
    return Body(np.ones(3)), Body(np.zeros(3))


def test_instances_are_left_without_a_dict():
    translated, (p, q) = sot.symbolic_translate(push), bodies()
    with strictly():
        made = [translated(p, q) for _ in range(2)]
    assert sot.stats(translated).graphs == 1 and not sot.stats(translated).breaks
    assert p.x.tolist() == [1.75] * 3 and all(storage_of(each) == id(each) for each in (p, q, *made))
    assert id(vars(p)) == storage_of(p)


def share_a_dict(p, q):
    q.__dict__ = p.__dict__


@pytest.mark.parametrize("is_first", [False, True])
@pytest.mark.parametrize(
    "upset",
    [
        share_a_dict,
        lambda p, q: setattr(p, "drag", 3.0),
        lambda p, q: setattr(p, "speed", q.speed),
        lambda p, q: setattr(p, "speed", lambda: 7.0),
    ],
)
def test_what_the_instance_holds_is_guarded(upset, is_first):
    translated = sot.symbolic_translate(push)
    for is_upset in is_first, not is_first:
        ours, theirs = bodies(), bodies()
        if is_upset:
            upset(*ours), upset(*theirs)
        with strictly():
            np.testing.assert_equal(translated(*ours).x, push(*theirs).x)
        np.testing.assert_equal([each.x for each in ours], [each.x for each in theirs])
    assert sot.stats(translated).graphs and not sot.stats(translated).breaks


def test_a_write_through_the_dict_is_seen():
    def f(p, names):
        names["x"] = p.x + 1
        return p.x * 2

    translated = sot.symbolic_translate(f)
    with strictly():
        assert translated(Body(np.ones(1)), {}) == 2
        p = Body(np.ones(1))
        assert translated(p, vars(p)) == 4
    assert not sot.stats(translated).breaks


def test_a_trace_that_needs_the_dict_gets_it():
    def f(p):
        p.y = p.x + 1
        del p.x
        return list(vars(p)), p.y * 2

    assert_same(f, Body(np.ones(3)), graphs=1)
    assert_same(lambda p: p.x + p.twice + p.twice, Body(np.ones(3)), breaks=None)


def test_each_look_at_a_class_method_gives_a_new_object():
    holder = type("Holder", (), {"make": classmethod(lambda cls: 2.0)})()
    assert_same(lambda a, h: (a * h.make() + 1, h.make is h.make), np.ones(3), holder, graphs=1)
