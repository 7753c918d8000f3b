"""A function that calls itself becomes a function of the graph."""

import sys

import numpy as np
import pytest
from tracing import assert_same, assert_same_calls, strictly

import sot


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def is_even(n):
    return True if n == 0 else is_odd(n - 1)


def is_odd(n):
    return False if n == 0 else is_even(n - 1)


def quicksort(a, low, high):
    if low < high:
        split = low
        for at in range(low, high):
            if a[at] < a[high]:
                a[at], a[split], split = a[split], a[at], split + 1
        a[split], a[high] = a[high], a[split]
        quicksort(a, low, split - 1)
        quicksort(a, split + 1, high)


def depth(tree):
    return 0 if tree is None else 1 + max(depth(tree[0]), depth(tree[1]))


def tree_of(levels):
    return None if levels <= 0 else [tree_of(levels - 1), tree_of(levels - 2)]


def reachable(links):
    seen = []

    def visit(at):
        if at not in seen:
            seen.append(at)
            for other in links[at]:
                visit(other)

    visit(0)
    return seen


@pytest.mark.parametrize("backend", ["native", "numpy"])
@pytest.mark.parametrize(
    ("f", "args"),
    [
        (fibonacci, (15,)),
        (is_even, (301,)),
        (quicksort, (np.arange(100.0) * 37 % 101, 0, 99)),
        (quicksort, ([at * 37 % 101 for at in range(100)], 0, 99)),
        (depth, (tree_of(12),)),
        (reachable, ([[at * 2 % 97, (at + 5) % 97] for at in range(97)],)),
    ],
)
def test_a_recursion_is_one_graph(f, args, backend):
    assert_same(f, *args, backend=backend, graphs=1)


def test_an_error_deep_down_leaves_the_earlier_writes():
    def fill(log, numbers, at):
        log.append(1000 // numbers[at])
        try:
            return fill(log, numbers, at + 1)
        except IndexError:
            return at

    assert assert_same_calls(fill, ([], [3] * 100, 0), ([], [3] * 99 + [0], 0)).graphs


def test_an_int_outgrows_64_bits_on_the_way_back():
    def factorial(n):
        return 1 if n < 2 else n * factorial(n - 1)

    assert assert_same_calls(lambda n: factorial(int(n[0])), (np.array([10]),), (np.array([40]),), graphs=1)


def test_a_recursion_past_the_limit_raises():
    def descend(log, at):
        log.append(at)
        descend(log, at + 1)

    translated, log = sot.symbolic_translate(descend), []
    with strictly(), pytest.raises(RecursionError):
        translated(log, 0)
    assert log == list(range(len(log))) and sys.getrecursionlimit() - 100 < len(log) < sys.getrecursionlimit()
    assert sot.stats(translated).graphs


def test_two_paths_each_open_a_function_at_one_call():
    def f(x, flags):
        total = 0
        for flag in flags:
            shaped = x if flag else x[:, None]
            total += fibonacci(flag + 5) + shaped.ndim
        return total

    assert_same(f, np.ones(3), [0, 1] * 20, graphs=1)


def test_a_generator_that_calls_itself_is_soon_left_to_python():
    def leaves(tree):
        if tree is None:
            yield 1
        else:
            yield from leaves(tree[0])
            yield from leaves(tree[1])

    stats = assert_same(lambda tree: sum(leaves(tree)), tree_of(12), breaks=None)
    assert "generator that calls itself" in stats.breaks[0].reason


@pytest.mark.parametrize("size", [8, 5000])
def test_all_levels_get_one_array_when_python_takes_over(size):
    def mark(marks, numbers, at):
        if at < len(numbers):
            marks[at % 8] += numbers[at]
            mark(marks, numbers, at + 1)
            marks[1:][at % 4] *= 2

    def f(numbers):
        marks = np.zeros(size)
        mark(marks, numbers, 0)
        return marks + 1

    assert assert_same_calls(f, ([1] * 100,), ([1] * 50 + [0.5] * 50,)).graphs
