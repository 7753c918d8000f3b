"""Loops over `str` and `bytes`."""

import pytest
from tracing import assert_same, assert_same_calls

TEXT = "the quick brown fox; jumps over 12 lazy dögs\n" * 500


def word_counts(text):
    counts = {}
    for line in text.splitlines():
        for word in line.replace(";", "").upper().split():
            counts[word] = counts.get(word, 0) + 1
    return counts


def runs(text):
    found, start = [], 0
    for at in range(1, len(text)):
        if text[at].isalpha() != text[start].isalpha():
            found.append(f"{start}:{text[start:at]}")
            start = at
    return found


def checksum(text):
    total = 0
    for byte in text.encode():
        total = (total * 31 + byte) % 65521
    return total


def numbers(text):
    return sum(int(word) for word in text.split() if word.isdigit())


@pytest.mark.parametrize("f", [word_counts, runs, checksum, numbers])
def test_one_graph_serves_any_long_text(f):
    assert_same_calls(f, (TEXT,), (TEXT[::-1] + "more",), graphs=1)


def test_a_long_constant_text_is_split_when_the_graph_runs():
    def f(scale):
        return [len(word) * scale for word in TEXT.split()]

    assert_same(f, 0.5, graphs=1)


def test_a_text_that_is_no_number_raises_after_the_earlier_writes():
    def f(words, log):
        for word in words:
            log.append(float(word))

    assert_same(f, ["1.5"] * 50 + ["n/a"], [], graphs=1)


def test_an_index_gives_a_text_or_an_int():
    def f(text, count):
        return [text[at] for at in range(count)]

    assert assert_same_calls(f, ("abc" * 8, 23), (b"abc" * 8, 23)).graphs
