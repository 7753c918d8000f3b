"""Caches, ordered dicts, keys of the user's classes and `itertools` in compiled loops."""

import copy
import dataclasses
import enum
import functools
import itertools
import random
from collections import Counter, OrderedDict

import pytest
from tracing import assert_same, assert_same_calls, each_of, strictly

import sot

NUMBERS = [n * n % 11 for n in range(60)]
ROWS = [NUMBERS[n : n + 3 + n % 20] for n in range(30)]


class Colour(enum.Enum):
    RED = 1
    GREEN = 2


@dataclasses.dataclass(frozen=True, order=True)
class Point:
    x: int
    y: int = 0


def assert_same_cache(make, *calls, breaks=0):
    """`make` returns a function and the cached one that it uses."""
    (plain, expected), (traced, found) = make(), make()
    translated = sot.symbolic_translate(traced)
    for args in calls:
        outcomes = []
        for function in plain, translated:
            try:
                with strictly():
                    outcomes.append(function(*args))
            except (TypeError, ZeroDivisionError) as error:
                outcomes.append(repr(error))
        assert outcomes[0] == outcomes[1]
        assert found.cache_info() == expected.cache_info()
    assert breaks is None or len(sot.stats(translated).breaks) == breaks, sot.stats(translated)


def test_recursion_through_a_cache():
    def make():
        @functools.cache
        def paths(a, b):
            return 1 if a == 0 or b == 0 else paths(a - 1, b) + paths(a, b - 1)

        return lambda a, b: paths(a, b), paths

    assert_same_cache(make, (5, 6), (9, 9), (12, 7), (9, 9))
    assert_same_cache(make, (5, 6), (9, 9), (40, 40), (3, []), breaks=None)


@pytest.mark.parametrize("options", [(None,), (4,), (128,), (None, True), (0,)])
def test_a_cache_in_a_loop(options):
    def make():
        inverse = functools.lru_cache(*options)(lambda n: 1 / (n + 1))
        return lambda numbers: [inverse(n) for n in numbers], inverse

    assert_same_cache(make, (NUMBERS,), (NUMBERS,), breaks=0 if options in [(None,), (4,), (128,)] else None)
    assert_same_cache(make, (NUMBERS,), ([*NUMBERS, 1.0, True, -1],), ([*NUMBERS, []],), breaks=None)


def test_a_cached_method():
    def make():
        class Table:
            @functools.cache  # noqa: B019
            def square(self, n):
                return n * n

        table = Table()
        return lambda numbers: [table.square(n) for n in numbers], Table.square

    assert_same_cache(make, (NUMBERS,), (NUMBERS,))


def test_ordered_dict():
    def f(numbers, cache):
        dropped = []
        for at, n in enumerate(numbers):
            if n in cache:
                cache.move_to_end(n, last=at % 3 > 0)
            elif len(cache) > 3:
                dropped.append(cache.popitem(last=False))
            cache[n] = cache.setdefault(-1, 0) + at
            cache.pop(n - 1, None)
        return dropped

    assert_same(f, NUMBERS, OrderedDict(a=1))
    assert_same(lambda numbers: (f(numbers, made := OrderedDict(a=1)), made), NUMBERS)
    assert_same_calls(f, (NUMBERS, OrderedDict()), ([*NUMBERS, []], OrderedDict()), breaks=None)


KEYS = {
    "enum": lambda n: Colour.RED if n % 2 else Colour.GREEN,
    "enum_in_tuple": lambda n: (n, Colour.RED if n % 2 else Colour.GREEN),
    "dataclass": lambda n: Point(n, n % 2),
    "frozenset": lambda n: frozenset((n, n % 3)),
}


@pytest.mark.parametrize("name", KEYS)
def test_keys(name):
    def f(keys):
        counts, seen = {}, set()
        for key in keys:
            counts[key] = counts.get(key, 0) + (key in seen)
            seen.add(key)
        return list(counts.values()), len(seen)

    assert_same(f, [KEYS[name](n) for n in NUMBERS])


def test_keys_made_in_the_loop():
    def f(numbers):
        seen = set()
        for n in numbers:
            seen.add(Point(n, 1))
            seen.discard(Point(n - 1, 1))
        return len(seen)

    assert_same(f, NUMBERS)


def test_a_field_with_the_users_own_hash_is_left_to_python():
    class Loud(int):
        def __hash__(self):
            print("hashed")
            return 1

    def f(keys):
        seen = set()
        for key in keys:
            print("next")
            seen.add(key)
        return len(seen)

    points = [Point(n, 0) for n in NUMBERS]
    assert_same_calls(f, (points,), ([*points, Point(Loud(), 0), *points],), breaks=None)


PER_ROW = {
    "groupby": lambda row: [(key, len(list(group))) for key, group in itertools.groupby(row)],
    "groupby_key": lambda row: [sum(group) for _, group in itertools.groupby(row, lambda n: n > 3)],
    "groupby_keys": lambda row: [key for key, _ in itertools.groupby(row, lambda n: n % 2)],
    "chain": lambda row: sum(itertools.chain(row, NUMBERS)),
    "from_iterable": lambda row: sum(itertools.chain.from_iterable(ROWS[: len(row)])),
    "chain_spread": lambda row: sum(itertools.chain(*ROWS[: len(row)])),
    "islice": lambda row: list(itertools.islice(row, 1, None, 2)),
    "islice_varying": lambda row: list(itertools.islice(NUMBERS, row[0], len(row))),
    "accumulate": lambda row: list(itertools.accumulate(row, max)),
    "pairwise": lambda row: [b - a for a, b in itertools.pairwise(row)],
    "takewhile": lambda row: list(itertools.takewhile(lambda n: n < 9, row)),
    "dropwhile": lambda row: list(itertools.dropwhile(lambda n: n < 9, row)),
    "filterfalse": lambda row: list(itertools.filterfalse(lambda n: n < 4, row)),
    "cycle": lambda row: [a * b for a, b in zip(row, itertools.cycle((1, -1)))],
    "cycle_list": lambda row: [a * b for a, b in zip(NUMBERS, itertools.cycle(row))],
    "transpose": lambda row: [sum(column) for column in zip(*ROWS[: len(row)])],
    "max_spread": lambda row: max(*row),
    "flattened_values": lambda row: sum(itertools.chain.from_iterable({n: row for n in row}.values())),
    "sort_dataclasses": lambda row: [point.y for point in sorted([Point(n % 3, n) for n in row])],
    "counter": lambda row: (Counter(row) + Counter(row[1:]) - Counter(row[:2])).most_common(2),
    "counter_update": lambda row: ((counts := Counter(row)).update(row[1:]), counts.total(), counts[3]),
    "copy": lambda row: copy.copy(row),
    "deepcopy": lambda row: copy.deepcopy(ROWS[: len(row)]),
    "replace": lambda row: dataclasses.replace(Point(row[0], 1), y=len(row)).y,
    "record": lambda row: {"size": len(row), "total": sum(n / 2 for n in row if n > 8)},
    "reversed_slice": lambda row: row.__setitem__(slice(1, None), reversed(row[1:])),
    "isinstance": lambda row: [isinstance(n, (str, float)) or isinstance(n, int) for n in row],
}


@pytest.mark.parametrize("name", PER_ROW)
def test_on_each_row(name):
    function = PER_ROW[name]
    assert_same(each_of(function), ROWS)


@pytest.mark.parametrize("name", PER_ROW)
def test_on_a_bad_row(name):
    function = PER_ROW[name]
    calls = [([*ROWS, odd],) for odd in ([1, 1, 2.5, 2**70, 2**70, 3], [1, 1, None, 2], 5)]
    assert_same_calls(each_of(function), (ROWS,), *calls, breaks=None)


def test_copies_of_live_instances_see_earlier_writes():
    class Cell:
        def __init__(self, n):
            self.n = n

    def f(cells):
        last, copies = cells[-1], []
        for cell in cells:
            last.n += 1
            copies.append(copy.copy(cell))
        return copies

    assert_same(f, [Cell(n) for n in NUMBERS])


@pytest.mark.parametrize("steps", range(5))
def test_a_groupby_that_outlives_the_trace(steps):
    def key(n):
        print(n)
        return n // 2

    def start(items):
        groups = itertools.groupby(items, key)
        first = second = next(groups)[1]
        for _ in range(steps):
            if next(second, None) is None:
                second = next(groups)[1]
        return groups, first, second

    def f(items):
        groups, first, second = start(items)
        sot.psdb.breakgraph()
        return list(first), list(second), [(key, list(group)) for key, group in groups]

    assert_same(f, (0, 1, 2, 3, 4, 6, 7), breaks=None)


DRAWS = {
    "choice": lambda generator, row: generator.choice(row),
    "choices": lambda generator, row: generator.choices(row, k=len(row)),
    "weights": lambda generator, row: generator.choices(row, [n + 1 for n in row])[0],
    "sample": lambda generator, row: generator.sample(row, 2),
    "sample_range": lambda generator, row: generator.sample(range(1, len(row)), 2),
    "choice_range": lambda generator, row: generator.choice(range(3, 90, 4)),
    "shuffle": lambda generator, row: generator.shuffle(row),
}


@pytest.mark.parametrize("name", DRAWS)
def test_draws(name):
    generator = random.Random()
    draw = each_of(lambda row: DRAWS[name](generator, row))
    assert_same(lambda rows: (generator.seed(3), draw(rows), generator.random()), ROWS)
