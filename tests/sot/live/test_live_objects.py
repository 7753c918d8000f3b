"""Instances that a native loop reads, writes and makes."""

import dataclasses
import enum
import traceback

import numpy as np
import pytest
from tracing import assert_same, assert_same_calls, strictly

import sot


class Plain:
    def __init__(self, value, link=None):
        self.value, self.link = value, link

    def step(self, by):
        self.value += by


class Slotted:
    __slots__ = ("link", "value")
    __init__, step = Plain.__init__, Plain.step


@dataclasses.dataclass
class Record:
    value: float
    link: object = None
    step = Plain.step


class Backwards(Plain):
    def step(self, by):
        super().step(-by)


@pytest.mark.parametrize("cls", [Plain, Slotted, Record])
def test_a_chain_is_built_and_walked(cls):
    def f(count):
        head, total = None, 0.0
        for at in range(count):
            head = cls(at * 0.5, head)
        while head is not None:
            head.step(1.0)
            total, head = total + head.value, head.link
        return total

    assert_same(f, 200, graphs=1)


def step_all(things):
    for at, thing in enumerate(things):
        thing.step(at)
    return [thing.value for thing in things]


def test_each_object_gets_its_own_method():
    assert_same(step_all, [(Plain, Backwards, Record)[at % 3](at) for at in range(90)], graphs=1)


def test_a_new_class_is_learnt():
    def f(things):
        return step_all(things)

    usual = [Plain(at) for at in range(90)]
    unusual = [*usual[:50], Backwards(1), *usual[50:]]
    assert_same_calls(f, (usual,), (unusual,), (unusual,), graphs=2)


def test_like_layers_are_traced_once():
    class Layer:
        def __init__(self, size):
            self.weights, self.seen = np.ones(size), None

        def apply(self, x):
            self.seen = x * self.weights
            return self.seen + 1

    def f(layers, x):
        for layer in layers:
            x = layer.apply(x)
        return x

    few, many = (assert_same(f, [Layer(40) for _ in range(count)], np.ones(40), graphs=1) for count in (12, 120))
    assert few.kernels == many.kernels <= 2


def test_a_branch_on_isinstance_is_traced_for_those_kinds_alone():
    def f(things):
        total = 0
        for thing in things:
            if isinstance(thing, dict):
                total += len(thing.keys())
            elif isinstance(thing, list | tuple):
                total += thing[0]
        return total

    assert_same(f, [{1: 2}, [3], (4,), 5.0, None, "text"] * 20, graphs=1)


class Account:
    """Each of these writes and then checks, under an instruction that is no plain call."""

    def __init__(self, limit):
        self.log, self.limit, self.at = [0] * 30, limit, 0

    def note(self, amount):
        self.log.append(amount)
        return self.log[amount // self.limit * 1000] + amount

    amount = property(None, note)
    __add__ = __lt__ = __contains__ = note

    def __setitem__(self, index, amount):
        self.note(amount)

    def __iter__(self):
        return self

    def __next__(self):
        self.at += 1
        if self.note(self.at) > 100:
            raise StopIteration
        return self.at

    def notes(self, amounts):
        for amount in amounts:
            yield self.note(amount)


def by_setter(account, amounts):
    for amount in amounts:
        account.amount = amount


def by_subscript(account, amounts):
    for amount in amounts:
        account[0] = amount


def by_iterator(account, amounts):
    total = 0
    for at in account:
        total += at
    return total


WAYS = {
    "setter": by_setter,
    "subscript": by_subscript,
    "iterator": by_iterator,
    "operator": lambda account, amounts: [account + amount for amount in amounts],
    "comparison": lambda account, amounts: [account < amount for amount in amounts],
    "not in": lambda account, amounts: [amount not in account for amount in amounts],
    "map": lambda account, amounts: sum(map(account.note, amounts)),
    "max": lambda account, amounts: max(account.notes(amounts)),
    "zip": lambda account, amounts: [a * b for a, b in zip(account.notes(amounts), account.notes(amounts))],
    "enumerate": lambda account, amounts: [at * each for at, each in enumerate(account.notes(amounts))],
    "spread": lambda account, amounts: [*account.notes(amounts)],
}


@pytest.mark.parametrize("way", WAYS)
def test_cpython_takes_over_after_a_write_in_any_kind_of_call(way):
    amounts = list(range(60))
    calls = [(Account(limit), amounts) for limit in (1000, 40)]
    calls.append((Account(1000), amounts))
    calls[-1][0].log[0] = 0.5  # This one fails a check, and is no error.
    assert_same(WAYS[way], *calls[0], graphs=1)
    assert_same_calls(WAYS[way], *calls, breaks=None)


def test_an_operator_that_declines_after_a_failed_check_gives_cpythons_error():
    class Fussy:
        def __mul__(self, amount):
            self.log.append(amount)
            return amount if amount * amount < 10**6 else NotImplemented

    def f(fussy, amounts):
        return [fussy * amount for amount in amounts]

    fussy = Fussy()
    fussy.log = [0] * 30
    assert_same(f, fussy, [*range(60), 2**62], graphs=1)


def test_a_traceback_has_no_frame_for_a_builtin():
    def f(account, amounts):
        return max(amounts, key=account.note)

    with strictly(), pytest.raises(IndexError) as caught:
        (translated := sot.symbolic_translate(f))(Account(40), list(range(60)))
    assert [frame.name for frame in traceback.extract_tb(caught.tb)][-2:] == ["f", "note"]
    assert sot.stats(translated).graphs


def test_objects_hold_members_of_an_int_enum():
    state = enum.IntEnum("State", "WELL ILL")

    def f(things):
        for thing in things:
            if thing.value is state.WELL:
                thing.value = state.ILL
        return sum(thing.value == state.ILL for thing in things)

    assert_same(f, [Plain(state(at % 2 + 1)) for at in range(60)], graphs=1)


def test_a_length_that_only_the_graph_knows():
    class Shelf(Plain):
        def __len__(self):
            return self.value

    assert_same(lambda shelves: [len(each) for each in shelves], [Shelf(at) for at in [*range(60), -1]], graphs=1)
