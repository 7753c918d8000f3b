"""One object is reached in two ways: as an argument, and through a live container."""

import math
from collections import Counter

import numpy as np
import pytest
from tracing import assert_same_calls, strictly

import sot


class Thing:
    def __init__(self, **attributes):
        for name, value in attributes.items():
            setattr(self, name, value)


class Row(list):
    __slots__ = ("mark",)

    def __iter__(self):
        return iter([7])


def assert_same_on_fresh(f, make):
    """A copy of the arguments would lose which of them are one object, so each call gets new ones."""
    translated = sot.symbolic_translate(f)
    with strictly():
        assert [translated(*make()) for _ in range(2)] == [f(*make())] * 2
    assert sot.stats(translated).graphs


def joined(holders, words):
    words[0] = 70
    return [len("%s" % holder.words) for holder in holders]  # noqa: UP031


def compared(holders, words):
    words[0] = 70
    return [holder.words == holder.other for holder in holders]


def ordered(holders, words):
    words[0] = 700
    return [sorted([holder.words, holder.other])[0] is words for holder in holders]


def commonest(holders, words):
    words[0] = 700
    return [holder.counts.most_common(1)[0][0] for holder in holders]


@pytest.mark.parametrize("f", [joined, compared, ordered, commonest])
def test_c_code_sees_an_earlier_write_to_a_list(f):
    def make():
        words = [1]
        return (Thing(words=words, other=[70], counts=Counter(a=words, b=[5])),) * 100, words

    assert_same_on_fresh(f, make)


def through_the_dict(things, dicts):
    total = 0
    for at, thing in enumerate(things):
        dicts[at]["x"] = thing.x + 1
        total += thing.x
    return total


def through_the_attribute(things, dicts):
    total = 0
    for at, names in enumerate(dicts):
        things[at].x = names["x"] + 1
        total += names["x"]
    return total


@pytest.mark.parametrize("f", [through_the_dict, through_the_attribute])
def test_an_attribute_and_its_dicts_item_are_one(f):
    assert_same_on_fresh(f, lambda: (things := [Thing(x=at) for at in range(50)], list(map(vars, things))))


def test_a_dicts_length_counts_a_new_attribute():
    def f(dicts, thing):
        thing.new = 1
        return sum(len(names) for names in dicts)

    assert_same_on_fresh(f, lambda: ([vars(thing := Thing(x=1))] * 40, thing))


def test_all_attributes_include_one_that_a_loop_has_added():
    def f(things, one):
        for thing in things:
            thing.y = 1
        return sorted(vars(one))

    assert_same_on_fresh(f, lambda: (things := [Thing(x=at) for at in range(50)], things[3]))


def test_a_subclass_of_list_keeps_its_slot_and_is_copied_as_a_list():
    def f(rows, one):
        total = 0
        for row in rows:
            row.mark, total = 7, total + len(row.copy())
        return one.mark, total

    def make():
        rows = [Row([1, 2, 3]) for _ in range(40)]
        rows[0].mark = 1
        return rows, rows[0]

    translated = sot.symbolic_translate(f)
    with strictly():
        assert translated(*make()) == f(*make())


def test_an_instance_whose_dict_is_the_globals():
    exec("def f(things):\n global n\n for thing in things:\n  thing.n += 1\n  n += 10\n return n", names := {})

    def make():
        thing, names["n"] = Thing(), 0
        thing.__dict__ = names
        return ([thing] * 40,)

    assert_same_on_fresh(names["f"], make)


def test_the_callers_nan_keeps_its_identity():
    def f(numbers):
        counts, kept = {}, []
        for number in numbers:
            counts[number] = counts.get(number, 0) + 1
            if not number > 5:
                kept.append(number)
        return len(counts), kept == numbers

    assert_same_on_fresh(f, lambda: ([1.0, math.nan] * 30,))


def test_a_row_of_the_right_length_after_many_of_the_wrong_one():
    def f(rows):
        total = 0
        for row in rows:
            try:
                first, _ = row
                total += first
            except ValueError:
                total += 1000
        return total

    assert assert_same_calls(f, ([(1, 2, 3)] * 50,), ([(1, 2, 3)] * 49 + [(1, 2)],)).graphs


def test_a_recursion_tells_a_float_from_numpys():
    def is_plain(x, depth):
        return is_plain(float(x), depth - 1) if depth else type(x) is float

    assert assert_same_calls(lambda a, depth: is_plain(a[0], depth), (np.ones(2), 60), (np.ones(2), 61)).graphs
