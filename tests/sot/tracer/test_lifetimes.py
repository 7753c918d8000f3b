"""Objects die when they would in CPython, and a translation keeps none of them alive."""

import gc
import sys
import weakref

import numpy as np
import pytest
from tracing import assert_same, strictly

import sot
from sot.psdb import breakgraph

X = np.arange(4.0)


class Noisy:
    def __init__(self, log):
        self.log = log

    def __del__(self):
        self.log.append("dead")


class Plain:
    def method(self, x):
        return x + 1


@pytest.fixture
def no_collector():
    gc.disable()
    yield
    gc.enable()


def by_deleting(log):
    obj = Noisy(log)
    del obj
    return len(log)


def by_rebinding_an_attribute(log):
    holder = Plain()
    holder.obj = Noisy(log)
    holder.obj = None
    return len(log)


def by_clearing_a_list(log):
    items = [Noisy(log)]
    items.clear()
    return len(log)


def by_returning(log):
    (lambda obj: None)(Noisy(log))
    return len(log)


def by_dropping_a_new_container(log):
    items = [Noisy(log)]
    items = None
    return len(log)


def by_finishing_a_loop(log):
    for _ in map(bool, [Noisy(log)]):
        pass
    return len(log)


def by_testing(log):
    return len(log) if Noisy(log) is not None else None


def by_reading_an_attribute(log):
    return len(Noisy(log).log)


@pytest.mark.parametrize("release", [each for name, each in globals().items() if name.startswith("by_")])
def test_a_finalizer_runs_on_time(release):
    assert_same(release, [], breaks=None)


def test_a_weak_reference_dies_on_time():
    def f(x):
        obj = Plain()
        reference = weakref.ref(obj)
        x = x + 1
        del obj
        return x, reference() is None

    assert_same(f, X, breaks=None)


def whole(x, obj):
    return obj.method(x) * 2


def broken(x, obj):
    method = x.__getitem__
    breakgraph()
    return obj.method(method(0)), sorted([obj], key=id)[0] is obj


def failing(x, obj):
    try:
        return obj.method(x)[9]
    except IndexError:
        return {obj: 1}[obj]


@pytest.mark.parametrize("f", [whole, broken, failing])
def test_arguments_are_let_go(f, no_collector):
    translated = sot.symbolic_translate(f)
    args = [X.copy(), Plain()]
    references = list(map(weakref.ref, args))
    with strictly():
        translated(*args)
    args.clear()
    assert [each() for each in references] == [None, None]


def test_a_class_is_let_go():
    translated = sot.symbolic_translate(whole)
    cls = type("Temporary", (Plain,), {})
    reference = weakref.ref(cls)
    with strictly():
        translated(X, cls())
    del cls
    gc.collect()
    assert reference() is None


def test_a_function_that_watches_its_callees_runs_in_python():
    def f(x):
        events, previous = [], sys.getprofile()
        sys.setprofile(lambda frame, event, _: events.append(frame.f_code.co_name))
        Plain().method(x)
        sys.setprofile(previous)
        return "method" in events

    translated = sot.symbolic_translate(f)
    assert translated(X)
    assert "setprofile" in sot.stats(translated).fallbacks[0].reason


def test_a_caught_exception_does_not_keep_a_frame_that_reads_its_variables(no_collector):
    def f(log):
        noisy = Noisy(log)
        names = len(locals())
        try:
            int(repr(noisy))
        except ValueError as error:
            return names, type(error)

    log = []
    with strictly():
        assert sot.symbolic_translate(f)(log) == (2, ValueError)
    assert log == ["dead"]
