"""Statements and expressions are captured whole, and behave as in CPython."""

import math
import operator

import numpy as np
import pytest
from tracing import assert_same, assert_same_calls

X = np.arange(4.0)


def test_every_way_to_pass_arguments():
    def g(a, b=2, /, c=3, *rest, d, e=5, **more):
        return a * b + c + sum(rest) + d + e, more

    def f(x):
        return g(x, d=1), g(x, 1, 2, 3, 4, d=x, a=7), g(*[x, 3], **{"c": x, "d": 0}, z=1), g(*(x for _ in "ab"), d=0)

    assert_same(f, X, graphs=1)


@pytest.mark.parametrize(
    "misuse", [lambda g: g(), lambda g: g(1, 2), lambda g: g(1, a=1), lambda g: g(b=1), lambda g: g(**{"a": 1}, a=2)]
)
def test_a_bad_call_raises_type_error(misuse):
    def f(x):
        try:
            return misuse(lambda a: a)
        except TypeError:
            return x + 1

    assert_same(f, X, graphs=1)
    assert_same(lambda x: (x + 1, misuse(lambda a: a)), X)


def test_closures_share_their_cells():
    def f(x):
        total = x

        def add(amount):
            nonlocal total
            total = total + amount

        late = [lambda: i for i in range(3)]
        add(1)
        add(x)
        return total, [each() for each in late]

    assert_same(f, X, graphs=1)


def test_comprehensions_and_unpacking():
    def f(x, pairs):
        first, *middle, (left, right) = [x, x + 1, x + 2, (x, 5)]
        squares = {name: value * value for name, value in pairs if value}
        return (
            [a * b for a in middle for b in (1, 2)],
            squares,
            {n % 3 for n in range(9)},
            (*middle, first, left * right),
            [last := n for n in range(3)] + [last],
        )

    assert_same(f, X, [("a", 2), ("b", 0)], graphs=1)


def test_recursion_and_imports():
    def power(x, n):
        return x if n == 1 else x * power(x, n - 1)

    def f(x):
        import os.path
        from math import pi as half_turn

        return power(x, 5) * half_turn, os.sep

    assert_same(f, X, graphs=1)


class Point:
    __match_args__ = ("x", "y")

    def __init__(self, x, y):
        self.x, self.y = x, y


@pytest.mark.parametrize(
    "subject",
    [0, "go", None, [1, 2, 3], (4,), {"k": 2, "other": 3}, Point(0, 7), Point(2, 3), 2.5, range(2), b"ab", {1}],
    ids=lambda subject: type(subject).__name__,
)
def test_match(subject):
    def f(x, subject):
        match subject:
            case 0 | "go" | None:
                return x + 1
            case [a, *rest] if rest:
                return x * a, rest
            case (only,):
                return x - only
            case {"k": value, **others}:
                return x * value, others
            case Point(0, y=height):
                return x + height
            case Point(x=a, y=b):
                return x * a * b
            case float(number):
                return x * number
        return -x

    assert_same(f, X, subject, graphs=1)


class Money:
    def __init__(self, amount):
        self.amount = amount

    def __repr__(self):
        return f"Money({self.amount!r})"

    def __format__(self, spec):
        return f"{self.amount:{spec}} EUR"


class Label:
    def __str__(self):
        return "label"


def test_formatting_objects():
    def f(x, money, label):
        return x + 1, f"{money:.1f} {money!r} {money!s:>20} {label} {[money, (1,), {'a': money}]}", str(Money(3))

    assert_same(f, X, Money(2.25), Label(), graphs=1)


def test_formatting_computed_numbers():
    def f(x, name):
        loss = (x * x).sum()
        print(f"{name}: {loss:.3f} of {x}", "%d%%" % loss, f"{float(loss):>8}|" + name, sep="; ")
        return ", ".join([str(loss), repr(loss)])

    assert_same_calls(f, (X, "a"), (X + 1, "b"), (X + 2, "c"), translations=2)


def test_logging_keeps_a_loop_in_the_graph():
    def f(x):
        for step in range(100):
            x = x * 0.5 + 1
            if step % 40 == 0:
                print(f"step {step:3d} {x[0]:.4f}")
        return x

    assert_same(f, X, graphs=1)


@pytest.mark.parametrize(
    "use", [len, bool, operator.neg, float, str.upper, list, np.array, lambda s: s == "6.0", lambda s: {s: 1}]
)
def test_text_from_the_graph_acts_as_text(use):
    assert_same(lambda x: use(f"{x.sum()}"), X, breaks=None)


def test_a_formatted_index_names_things():
    def f(x, table):
        for i in range(20):
            x = x + table[f"w{i}"]
        return x

    assert_same(f, X, {f"w{i}": i for i in range(20)}, graphs=1)


def test_python_numbers_stay_exact():
    def f(x, n, y):
        return x + 1, n**30, n // -7, divmod(n, 4), round(y, 1), math.gcd(n, 12), pow(n, 5, 7), hash((n, "a")), 1 / n

    assert_same_calls(f, (X, 9, 2.25), (X, 10**6, 0.15), (X, 0, 1.0))


def test_type_tests():
    from collections.abc import Iterable, Sized

    def f(x, value):
        kinds = int | None, Point | Label | str, (list, (dict, float)), Iterable, Sized
        return x + 1, [isinstance(value, kind) for kind in kinds], callable(value), issubclass(bool, int | str)

    assert_same_calls(f, *[(X, each) for each in (1, None, Label(), "s", 2.0, [])])


def test_unbound_names():
    def f(x, bind):
        if bind:
            y = x
        try:
            del y
            return undefined  # noqa: F821
        except UnboundLocalError:
            return x + 1
        except NameError:
            return x + 2

    assert_same_calls(f, (X, True), (X, False), graphs=2)


def test_an_unchanged_tuple_keeps_its_identity():
    def f(x, t):
        return x + 1, t[:] is t, t * 1 is t, t + () is t

    assert_same(f, X, (1, [2]), graphs=1)
