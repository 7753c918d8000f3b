"""Rebuilt frames nest as Python's own calls do, without the C stack."""

import sys

import pytest

from sot.frontend import NULL, decode
from sot.runtime.redo import redo


def descend(n):
    if n == 0:
        return room()
    return descend(n - 1) + 1


def room():
    """Returns how many more frames fit under the recursion limit."""
    try:
        return room() + 1
    except RecursionError:
        return 0


def rebuilt(depth, error=None):
    decoded = decode(descend.__code__)
    call = [each.offset for each in decoded.instructions.values() if each.ops and each.ops[-1][0] == "call"][-1]
    frames = [(descend, [NULL]) for _ in range(depth)] + [(descend, [0])]
    return redo((*[call] * depth, decoded.body), frames, error), frames[0][1]


@pytest.fixture
def high_limit():
    previous = sys.getrecursionlimit()
    sys.setrecursionlimit(51_000)
    yield
    sys.setrecursionlimit(previous)


@pytest.mark.usefixtures("high_limit")
def test_each_rebuilt_frame_costs_one_level():
    run, state = rebuilt(50_000)
    assert run(state) == descend(50_000)


@pytest.mark.usefixtures("high_limit")
def test_an_error_passes_through_many_rebuilt_frames():
    run, state = rebuilt(50_000, KeyError())
    try:
        run(state)
    except KeyError:
        return
    pytest.fail("the error was lost")


def test_frames_beyond_the_limit_raise_and_are_freed():
    run, state = rebuilt(50_000)
    with pytest.raises(RecursionError):
        run(state)
