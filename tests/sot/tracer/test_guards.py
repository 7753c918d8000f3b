"""Whatever a trace has read is guarded, and nothing else is."""

import functools
import types

import numpy as np
import pytest
from tracing import assert_same_calls, strictly

import sot

X = np.arange(4.0)
SCALE = 2


def assert_follows(f, change):
    translated = sot.symbolic_translate(f, full_graph=True)
    with strictly():
        before = translated(X)
        np.testing.assert_array_equal(before, f(X))
        change()
        np.testing.assert_array_equal(translated(X), f(X))
    assert not np.array_equal(before, f(X))


def test_globals_and_builtins(monkeypatch):
    assert_follows(lambda x: x * SCALE, lambda: monkeypatch.setitem(globals(), "SCALE", 3))
    assert_follows(lambda x: x * len(x), lambda: monkeypatch.setitem(globals(), "len", lambda x: 7))


@pytest.mark.parametrize(
    "change",
    [
        lambda obj, base: setattr(obj, "factor", 5),
        lambda obj, base: setattr(base, "factor", 5),
        lambda obj, base: setattr(type(obj), "factor", property(lambda self: 5)),
        lambda obj, base: setattr(obj, "apply", lambda x: -x),
        lambda obj, base: setattr(type(obj), "apply", lambda self, x: -x),
        lambda obj, base: setattr(base.apply, "__defaults__", (9,)),
        lambda obj, base: setattr(base.apply, "__code__", (lambda self, x, plus=0: -x).__code__),
        lambda obj, base: setattr(obj, "__class__", type("Other", (base,), {"factor": 5})),
        lambda obj, base: setattr(type(obj), "__bases__", (type("Other", (base,), {"factor": 5}),)),
        lambda obj, base: setattr(base, "__getattribute__", lambda self, name: np.negative),
    ],
)
def test_classes_and_functions(change):
    class Base:
        factor = 2

        def apply(self, x, plus=0):
            return x * self.factor + plus

    obj = type("Derived", (Base,), {})()
    assert_follows(lambda x: obj.apply(x), lambda: change(obj, Base))


def test_the_contents_of_containers():
    items, table, members, bound = [1], {"a": 1, "b": 2}, {1}, functools.partial(np.add, 1)
    assert_follows(lambda x: x * sum(items), lambda: items.append(2))
    assert_follows(lambda x: x * table.get("c", 1), lambda: table.update(c=3))
    assert_follows(lambda x: x * next(iter(table.values())), lambda: table.update(a=table.pop("a")))
    assert_follows(lambda x: x * (2 in members), lambda: members.add(2))
    assert_follows(lambda x: x * max(members), lambda: members.add(7))
    assert_follows(lambda x: bound(x), lambda: bound.__setstate__((np.add, (2,), {}, None)))


@pytest.mark.parametrize(
    "values",
    [(1, True, 1.0), (0.0, -0.0), (range(0), range(1, 1)), ({1: 0}, {1.0: 0}), (frozenset([1]), frozenset([True]))],
)
def test_equal_values_are_told_apart(values):
    def f(value):
        return repr(list(value) if isinstance(value, dict | frozenset) else value)

    assert_same_calls(f, *[(each,) for each in values])


def test_a_bound_builtin_method():
    translated = sot.symbolic_translate(lambda method: method(), full_graph=True)
    with strictly():
        assert [translated(each) for each in ("a ".strip, "a ".upper, "b ".upper, [1].copy)] == ["a", "A ", "B ", [1]]


def test_what_is_only_passed_on_is_not_guarded():
    calls = [(X, types.SimpleNamespace(used=0.5 * n, unused=n), each) for n, each in enumerate([1, "a", None, [2]])]
    assert_same_calls(lambda x, obj, other: (x * obj.used, other), *calls, translations=1)


def test_an_int_that_changes_is_generalised():
    assert_same_calls(lambda x, n: x * n + 1, *[(X, n) for n in range(2, 30)], translations=2)
