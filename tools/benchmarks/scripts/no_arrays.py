"""Calls, recursion, strings and dicts. With an argument it imports NumPy too, but never uses it."""

import sys

if sys.argv[1:]:
    import numpy  # noqa: F401


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def word(number):
    return str(number * 7919 % 1000)[::-1]


def main():
    counts = {}
    for number in range(2_000_000):
        key = word(number)
        counts[key] = counts.get(key, 0) + 1
    return len(counts)


total = 0
for number in range(4_000_000):
    total += number % 7
print(total, main(), fibonacci(33))
