"""Lists, dicts, sets, deques and iterators, made in the trace or from outside."""

import itertools
from collections import OrderedDict, defaultdict, deque

import numpy as np
import pytest
from tracing import assert_same, strictly

import sot
from sot.psdb import breakgraph

X = np.arange(4.0)


def test_lists():
    def f(x, given):
        for items in [3, 1, 2], given:
            items.insert(1, 9)
            items.extend(n * n for n in (2, 3))
            items[1:3] = reversed(items[:2])
            items.remove(9)
            items.sort(key=lambda n: -n)
            items += [items.pop(0), items.index(4), items.count(3)]
            del items[0]
            items *= 2
            x = x + sum(items) + max(items)
        return x, items is given, items[::2] * 2 < given

    assert_same(f, X, [5, 6, 7], graphs=1)


def test_searching_for_a_computed_number():
    assert_same(lambda x: (int(x[2]) in (1, 2), float(x[1]) in [0.5, 1.0], [len(x), 1] == [4, 1]), X, graphs=1)
    assert_same(lambda nan: (nan in [nan], [nan] == [nan], nan in [float("nan")]), float("nan"))


@pytest.mark.parametrize("kind", [dict, OrderedDict])
def test_dicts(kind):
    def f(x, given):
        made = kind(zip("abc", (1, 2, 3)), d=4)
        for table in made, given:
            table["a"] = table.pop("a") + table.setdefault("e", 5)
            table.update({"b": x + 1}, z=0)
            table |= [("y", table.get("none", 7))]
            del table["e"]
        given["last"] = made.popitem()
        return made, made.copy(), [*given.items()], {**given, 1: 2}, dict.fromkeys("ab", 0), len(given)

    assert_same(f, X, kind(b=1, a=2), graphs=1)


def test_an_ordered_dict_as_a_cache():
    def f(x, cache):
        cache.move_to_end("a")
        cache["c"] = x + 1
        return cache.popitem(last=False), list(cache)

    assert_same(f, X, OrderedDict(a=1, b=2), graphs=1)


def test_default_dicts():
    def f(x, given):
        groups = defaultdict(list)
        for key in "aba":
            groups[key].append(x + 1)
            given[key] += 1
        return groups, groups.default_factory is list, len(groups), dict(given)

    assert_same(f, X, defaultdict(int), graphs=1)


def test_a_key_that_looks_like_a_deletion():
    def f(table):
        table["a", "dropped"] = 1
        return table["a"]

    assert_same(f, {"a": 2})


def test_sets_keep_their_order():
    def f(x, given):
        a, b = {8, 0, 16, 3}, set(range(0, 40, 8))
        a.remove(3)
        a |= {64, "s"}
        b.difference_update([32])
        given.add(1)
        results = a | b, a & b, a - b, a ^ b, a.union((5, 6)), a.copy(), {b.pop()}, b
        return x + 1, [list(each) for each in results], results, a <= b, a.isdisjoint([7]), 1 in given, 2 in given

    assert_same(f, X, {2}, graphs=1)


def test_reading_a_set_from_outside():
    assert_same(lambda x, names: (x * len(names), sorted(names), int in {int, float}), X, {"a", "b"}, graphs=1)


def test_deques():
    def f(x, history):
        window = deque([1, 2], maxlen=3)
        window.extend([x, x + 1])
        window.appendleft(0)
        window.rotate(2)
        history.append(window.popleft() * 1.0)
        return list(window), window.maxlen, history[-1], len(history), sum(history)

    assert_same(f, X, deque([1.0, 2.0], maxlen=2), graphs=1)


@pytest.mark.parametrize(
    "make, grow",
    [
        (lambda: {1: 1}, lambda table: table.update({2: 2})),
        (lambda: {1}, lambda members: members.add(2)),
        (lambda: deque([1]), lambda queue: queue.append(2)),
    ],
)
def test_growing_while_iterating_raises(make, grow):
    def f():
        container = make()
        for _ in container:
            grow(container)

    assert_same(f, breaks=None)


class Restarting:
    """Its `__iter__` has an effect, so calling that once too often shows."""

    def __iter__(self):
        self.at = 0
        return self

    def __next__(self):
        self.at += 1
        if self.at > 6:
            raise StopIteration
        return self.at


ITERATORS = {
    "list": lambda: iter([1, 2, 3]),
    "set": lambda: iter({1, 2, 3}),
    "deque": lambda: iter(deque("abc")),
    "items": lambda: iter({1: 2, 3: 4, 5: 6}.items()),
    "reversed": lambda: reversed([1, 2, 3]),
    "enumerate": lambda: enumerate(Restarting(), 5),
    "zip": lambda: zip(Restarting(), "abcd"),
    "map": lambda: map(pow, Restarting(), range(4)),
    "filter": lambda: filter(lambda n: n % 2, Restarting()),
    "chain": lambda: itertools.chain([], Restarting(), "ab"),
    "from_iterable": lambda: itertools.chain.from_iterable(["a", "", "bcd"]),
    "islice": lambda: itertools.islice(Restarting(), 1, 6, 2),
    "count": lambda: itertools.islice(itertools.count(0.5, 2), 4),
    "repeat": lambda: itertools.repeat("a", 3),
    "pairwise": lambda: itertools.pairwise(Restarting()),
    "accumulate": lambda: itertools.accumulate(Restarting()),
    "initial": lambda: itertools.accumulate(Restarting(), max, initial=3),
    "zip_longest": lambda: itertools.zip_longest("a", Restarting(), fillvalue=0),
    "starmap": lambda: itertools.starmap(pow, [(2, 3), (3, 2), (1, 1)]),
    "product": lambda: itertools.product("ab", range(2), repeat=2),
    "combinations": lambda: itertools.combinations("abcd", 2),
    "permutations": lambda: itertools.permutations(range(3)),
}


@pytest.mark.parametrize("name", ITERATORS)
def test_iterators(name):
    make = ITERATORS[name]
    assert_same(lambda: [item for item in make()])


@pytest.mark.parametrize("taken", [0, 2, 20])
@pytest.mark.parametrize("name", ITERATORS)
def test_an_iterator_goes_on_after_a_break(name, taken):
    make = ITERATORS[name]

    def f():
        iterator = make()
        first = [next(iterator, None) for _ in [0] * taken]
        breakgraph()
        return first, next(iterator, None), next(iterator, None), taken or type(iterator)

    assert_same(f, breaks=None)


def test_a_loop_over_count_stays_in_the_graph():
    def f(x):
        for step in itertools.count():
            x = x * 0.5
            if x.sum() < 1e-3:
                return x, step

    assert_same(f, X, graphs=1)


def test_an_iterator_is_rebuilt_once():
    def f(holder):
        holder["iterator"] = iterator = iter([1, 2, 3])
        breakgraph()
        return holder.pop("iterator") is iterator

    assert_same(f, {}, breaks=None)


def test_a_list_that_holds_its_own_iterator():
    def f():
        items = [1, 2]
        items.append(iter(items))
        next(items[2])
        breakgraph()
        return next(items[2])

    assert_same(f, breaks=None)


@pytest.mark.parametrize("size", range(1, 7))
@pytest.mark.parametrize(
    "change",
    [
        lambda table, key: (table.popitem(), table.setdefault("new")),
        lambda table, key: (table.pop(key), table.setdefault("new")),
        lambda table, key: (table.setdefault("new"), table.pop(key)),
    ],
)
def test_a_dict_keeps_its_size_but_not_its_keys_under_its_own_iterator(size, change):
    def f(table):
        seen = []
        for key in table:
            seen.append(key)
            change(table, key)
        return seen

    stats = assert_same(f, dict.fromkeys("abcdef"[:size], 1), breaks=None)
    assert stats.graphs or stats.breaks


def test_new_keys_keep_their_order_when_two_dicts_turn_out_to_be_one():
    def f(x, train, test):
        train["loss"] = x + 1
        test["score"] = x * 2
        train["rate"] = 0.1
        return x

    translated = sot.symbolic_translate(f)
    with strictly():
        translated(np.ones(2), {}, {})
        translated(np.ones(2), got := {}, got)
    f(np.ones(2), want := {}, want)
    assert list(got) == list(want) and sot.stats(translated).graphs and not sot.stats(translated).breaks
