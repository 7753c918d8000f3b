"""Loops over long containers, and writes to them, stay in one graph. Bad input ends as it does in CPython."""

import bisect
import enum
import heapq
import itertools
from collections import Counter, defaultdict, deque

import numpy as np
import pytest
from tracing import assert_same, assert_same_calls, strictly

import sot

NUMBERS = [(at * 37) % 101 for at in range(300)]


def buckets(numbers):
    groups = [[] for _ in range(7)]
    for number in numbers:
        groups[number % 7].append(number)
    return groups


def stack_of_indices(numbers):
    waiting, answer = [], [-1] * len(numbers)
    for at, number in enumerate(numbers):
        while waiting and numbers[waiting[-1]] < number:
            answer[waiting.pop()] = at
        waiting.append(at)
    return answer


def tuple_keys(numbers):
    table = {}
    for a, b in zip(numbers, numbers[1:]):
        table[a % 5, b % 3] = table.get((a % 5, b % 3), 0.0) + 0.5
    return table


def default_lists(numbers):
    found = defaultdict(list)
    for number in numbers:
        found[number % 4].append(number)
    return sorted(found.items())


def counted(numbers):
    counts = Counter(number % 9 for number in numbers)
    return dict(counts), max(counts, key=counts.get)


def breadth_first(numbers):
    seen, queue, order = {0}, deque([0]), []
    while queue:
        order.append(at := queue.popleft())
        for other in numbers[at], numbers[at + 1]:
            if other not in seen:
                seen.add(other)
                queue.append(other)
    return order


def heap_of_pairs(numbers):
    heap = []
    for at, number in enumerate(numbers):
        heapq.heappush(heap, (number * 0.5, at))
    return [heapq.heappop(heap) for _ in range(100)], heap


def kept_sorted(numbers):
    ordered = []
    for number in numbers:
        bisect.insort(ordered, number)
    return ordered, ordered.index(50), min(numbers, key=lambda number: abs(number - 33))


def ragged_arrays(numbers):
    rows = [np.arange(float(number % 6 + 2)) for number in numbers]
    return [row.sum() for row in rows]


def total_that_starts_as_an_int(numbers):
    total, least = 0, float("inf")
    for value in np.array(numbers) / 4:
        total, least = total + value, min(least, value)
    return total, least


@pytest.mark.parametrize("backend", ["native", "numpy"])
@pytest.mark.parametrize(
    "f",
    [
        *(buckets, stack_of_indices, tuple_keys, default_lists, counted, breadth_first, heap_of_pairs, kept_sorted),
        *(ragged_arrays, total_that_starts_as_an_int),
    ],
)
def test_a_program_of_containers_is_one_graph(f, backend):
    assert_same(f, NUMBERS, backend=backend, graphs=1)


def add_up(numbers, table, log):
    for number in numbers:
        log.append(number)
        table[number % 50] += number * number
    return table


@pytest.mark.parametrize("odd", [0.5, "text", None, 2**40, 2**70, np.int8(3), True])
def test_an_item_of_another_kind_leaves_what_cpython_would(odd):
    table = dict.fromkeys(range(50), 0)
    assert assert_same_calls(add_up, (NUMBERS, table, []), ([*NUMBERS, odd, 1], table, []), breaks=None).graphs


def test_a_missing_key_leaves_the_earlier_writes():
    assert_same(add_up, NUMBERS, dict.fromkeys(range(49), 0), [], graphs=1)


@pytest.mark.parametrize(
    ("container", "change"),
    [
        (dict.fromkeys(NUMBERS), lambda table, key: table.pop(key)),
        (set(NUMBERS), lambda members, member: members.add(-member)),
        (deque(NUMBERS), deque.append),
        (NUMBERS, list.remove),
    ],
)
def test_a_container_changes_while_it_is_iterated(container, change):
    def f(container, log):
        for item in container:
            log.append(item)
            if item == 60:
                change(container, item)

    assert_same(f, container, [], graphs=1)


def test_two_arguments_that_become_one_list():
    def f(source, target):
        for at in range(1, len(source)):
            target[at] = source[at - 1] + 1
        return target

    translated, got, want = sot.symbolic_translate(f), list(NUMBERS), list(NUMBERS)
    with strictly():
        translated(NUMBERS, list(NUMBERS))
        assert translated(got, got) == f(want, want)
    assert sot.stats(translated).graphs and not sot.stats(translated).breaks


def test_a_key_whose_parts_are_of_new_kinds_is_traced_once():
    def f(table):
        for at in range(30):
            table[at % 4, 0.5] = 1.0

    assert_same(f, {(at % 4, at % 3): 0.0 for at in range(30)}, graphs=1)


def test_a_long_list_of_constants_becomes_real_in_one_step():
    def f(numbers):
        table = list((0, 1, 2) * 300)
        for number in numbers:
            table[number] += 1
        return table

    assert_same(f, NUMBERS, graphs=1)


def test_the_trips_that_were_unrolled_at_first_leave_no_guards():
    def steps(n):
        count = 0
        while n != 1:
            n, count = 3 * n + 1 if n % 2 else n // 2, count + 1
        return count

    assert assert_same_calls(steps, *((n,) for n in range(30_000, 30_020))).translations <= 2


def test_members_of_an_enum_are_taken_out_of_a_set():
    states = list(enum.Enum("State", "A B C"))

    def f(numbers):
        present, sizes = set(), []
        for number in numbers:
            present.discard(states[number % 3])
            present.add(states[number % 2])
            sizes.append(len(present))
        return sizes

    assert_same(f, NUMBERS, graphs=1)


def test_nested_counters_that_start_again_need_no_new_version_after_a_break():
    def f(table):
        for row in range(3):
            for column in range(30):
                table[row][column] *= sot.psdb.breakgraph() or row + column
        return table

    assert assert_same(f, [[1.0] * 30 for _ in range(3)], breaks=1).translations <= 3


def test_a_product_of_ranges_whose_length_varies():
    def f(a):
        return [i * j for i, j in itertools.product(range(len(a)), (1, 2))]

    assert assert_same_calls(f, *((np.ones(size),) for size in (3, 5, 40))).graphs
