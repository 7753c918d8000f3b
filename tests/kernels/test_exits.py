"""An exit's record gives the same outputs as the reference, and its code grows with the graph alone."""

import gc
import sys

import numpy as np
import pytest
from by_hand import Hand

from sot_kernels.backends import lower_graph
from sot_kernels.ir.builder import to_size
from sot_kernels.ir.graph import FLOAT, INT, OBJECT, Access, Box
from sot_kernels.ir.primitives import DTYPES
from sot_kernels.ir.views import STILL, View


def failing_loop(make_outputs, exits=1):
    """On its last trip it fails at the last of so many checks, each of which has the outputs in an exit of its own."""
    hand = Hand()
    trips, thing, array = hand.input(INT), hand.input(OBJECT), hand.array_input(np.zeros((4, 6)))
    hand.jump(header := hand.new_block(INT), 0)
    (trip,) = hand.enter(header)
    outputs = make_outputs(hand, trip, thing, array)
    for number in range(exits):
        hand.resume_with(number, *outputs)
        hand.check(hand.op("not_equal", hand.op("add", trip, number - exits + 1), trips))
    hand.jump(header, hand.op("add", trip, 1))
    return hand


def scalars(hand, trip, thing, array):
    number, is_two = hand.op("subtract", trip, 5), hand.op("equal", trip, 2)
    casts = [hand.op("cast", number, dtype=dtype) for dtype in DTYPES]
    casts += [hand.op("multiply", each, each.dtype.type(1 + 2j)) for each in casts if each.dtype.kind == "c"]
    values = [*casts, *(np.array(-3).astype(dtype)[()] for dtype in DTYPES), np.complex64(1 - 2j), np.float64(-0.0)]
    python = [Box(each, True) for each in values if each.dtype.name in ("bool", "int64", "float64", "complex128")]
    return [*map(Box, values), *python, Box(hand.op("cast", trip, dtype=FLOAT), is_two), Box(is_two, is_two), thing]


def arrays(hand, trip, thing, array):
    index = hand.narrowed(to_size(trip), 0, 3)
    made = [hand.buffer("empty", INT, *layout) for layout in (((),), ((2, 3), (), (1, 0)), ((index, 300),))]
    for each in made:
        hand.store(View.of(each), trip)
    views = [
        View(array, FLOAT, (index + 1, 3), (0, 5), ((0, 1), (1, -2))),
        View(array, FLOAT, (2, 6), (index, 0), (STILL, (1, 1))),
        View.strided(array, FLOAT, (3,), 8 * index, (56,)),
        *map(View.of, made),
    ]
    return [Box(array), *map(Box, made), *(Box(view, access=access) for view in views for access in Access)]


@pytest.mark.parametrize("exits", [1, 8])
@pytest.mark.parametrize("outputs", [scalars, arrays])
def test_outputs_are_those_of_the_reference(outputs, exits):
    failing_loop(outputs, exits).assert_same(*((trips, "a", np.arange(24.0).reshape(4, 6)) for trips in range(3)))


def test_views_of_a_copied_buffer_share_it():
    out = failing_loop(arrays).native()(2, None, np.zeros((4, 6)))
    assert out[-2].base is out[4]


def test_references_are_balanced():
    thing, array = object(), np.zeros((4, 6))
    native = failing_loop(lambda *given: scalars(*given) + arrays(*given)).native()
    counts = []
    for _ in range(3):
        native(2, thing, array)
        counts.append([sys.getrefcount(each) for each in (thing, array, FLOAT, np.dtype(np.int8))])
    assert counts[1] == counts[2]


@pytest.mark.parametrize("is_enabled", [False, True])
def test_collector_is_left_as_it_was(is_enabled):
    native = failing_loop(scalars).native()
    try:
        (gc.enable if is_enabled else gc.disable)()
        native(0, None, np.zeros((4, 6)))
        assert gc.isenabled() == is_enabled
    finally:
        gc.enable()


def test_ordinary_exit_with_many_outputs():
    hand = Hand()
    n = hand.input(INT)
    hand.leave(*(hand.op("add", n, each) for each in range(40)), number=300)
    hand.assert_same((5,))


def test_code_grows_with_the_sum_of_exits_and_values():
    def length(count):
        hand = failing_loop(lambda hand, trip, *_: [hand.op("multiply", trip, 3 + k) for k in range(count)], count)
        return len(lower_graph(hand.graph, "native").native._library._parts[0].text)

    assert length(92) < 4 * length(23)


def test_long_loop_with_many_checks():
    hand = Hand()
    limit = hand.input(INT)
    hand.jump(header := hand.new_block(INT), 0)
    (count,) = hand.enter(header)
    for number in range(150):
        hand.resume_with(number, count := hand.op("add", count, 1), *header.params)
        hand.check(hand.op("less", count, limit))
    hand.jump(header, count)
    hand.assert_same((0,), (149,), (1000,))
