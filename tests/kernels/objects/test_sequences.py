import random
import types
from collections import deque, namedtuple

import numpy as np
import pytest
from object_graphs import DONE, FAILED, Pair, Sketch, assert_balanced, single

from sot_kernels.ir.graph import INT, Box, Node
from sot_kernels.ir.objects import ABSENT

Point = namedtuple("Point", "x y")
INTS = [
    0,
    1,
    -1,
    -5,
    -6,
    256,
    257,
    1024,
    1025,
    2**30 - 1,
    2**30,
    -(2**30),
    2**60 - 1,
    2**60,
    -(2**60),
    2**63 - 1,
    -(2**63),
]
VALUES = {
    object: [None, "text", [1], 2.5],
    int: INTS,
    np.int64: list(map(np.int64, INTS)),
    float: [0.5, -0.0, float("nan")],
    np.float64: [np.float64(0.25)],
    bool: [True, False],
    np.bool_: [np.True_, np.False_],
    np.float32: [np.float32(1.5)],
    np.uint8: [np.uint8(200)],
    np.complex128: [np.complex128(1 + 2j)],
    complex: [3j],
}


def fresh_numbers(_=None):
    """Returns a list of numbers that nothing else refers to."""
    return [float("1.5"), np.float64(2), np.int64(3), *(int(str(each)) for each in INTS), True, None]


@pytest.mark.parametrize(
    ("detail", "sequences"),
    [
        (list, [[], [1, "a", None], type("Items", (list,), {})("abc")]),
        (tuple, [(), (1.5, 2), Point(3, 4)]),
        (None, ["", "abc", "ab\xe9", "a\u20ac", "\U0001f600b", b"xyz", range(3), deque("abc"), [1], (2,)]),
    ],
)
def test_an_item_counts_from_either_end_and_fails_outside(detail, sequences):
    pair = single("item", [object, int], detail=detail)
    for sequence in sequences:
        for index in [*range(-7, 5), 2**63 - 1, -(2**63)]:
            pair.agree_on_reads(sequence, index)
    assert_balanced(lambda: [pair.native(each, at) for each in sequences for at in (0, -1, 9)], *sequences[1:3])


@pytest.mark.parametrize("cls", VALUES)
def test_a_value_of_each_class_is_boxed_and_stored(cls, is_hot):
    put, append, box = (
        single("put_item", [object, int], [cls], is_hot),
        single("append", [object], [cls]),
        single("box", [], [cls]),
    )
    for value in VALUES[cls]:
        box.agree_on_reads(value)
        for index in range(-1, len(fresh_numbers()) + 1):
            put.agree(None, index, value, clone=fresh_numbers)
        for size in range(6):
            append.agree([0] * size, value)

    def run():
        items = fresh_numbers()
        for index in range(30):
            put.native(items, index, value)
        for _ in range(30):
            append.native(items, value)

    assert_balanced(run, value)


@pytest.mark.parametrize("cls", [float, np.float64, int, np.int64])
@pytest.mark.usefixtures("known_layouts")
def test_a_number_is_overwritten_only_if_nothing_else_refers_to_it(cls, is_hot):
    put = single("put_item", [object, int], [cls], is_hot).native
    items = [cls("5000")]
    address = id(items[0])
    put(items, 0, cls(6000))
    assert id(items[0]) == address
    kept = items[0]
    put(items, 0, cls(7000))
    assert (kept, items) == (6000, [7000])


def test_a_small_int_is_the_shared_one():
    put, items = single("put_item", [object, int], [int]).native, [0]
    for number in range(-10, 1100):
        items[0] = int("5000")
        put(items, 0, number)
        assert (items[0] is int(str(number))) == (int(str(number)) is int(str(number)))


@pytest.mark.parametrize("cls", [float, bool])
def test_the_flavour_of_a_number_may_be_chosen_at_run_time(cls):
    sketch = Sketch()
    items, number, is_python = map(sketch.input, (object, cls, bool))
    box = Box(number.value, is_python.value)
    sketch.op("put_item", items, np.int64(0), values=[box])
    sketch.op("append", items, values=[box])
    sketch.finish(box)
    pair = Pair(sketch)
    for value in cls(0), cls(1):
        for python in True, False:
            pair.agree(None, value, python, clone=fresh_numbers)
            pair.agree(None, value, python, clone=lambda _: [np.float64(7)])


@pytest.mark.parametrize("name", ["new_tuple", "new_list"])
@pytest.mark.parametrize("key_items", [None, 0, 2])
def test_a_new_sequence_holds_its_values(name, key_items):
    pair, item = single(name, [], [object, int, float, object], key_items=key_items), [1]
    pair.agree_on_reads(item, 1000, 0.5, item)
    assert_balanced(lambda: pair.native(item, 1000, 0.5, item), item)
    assert len(single(name, []).native()[1]) == 0


def test_a_tuple_may_be_the_value_of_a_write():
    item = [1]
    for name, operands, args in ("append", [object], ()), ("put_item", [object, int], (0,)):
        pair = single(name, operands, [float, object], key_items=2)
        pair.agree([0], *args, 0.5, item)
        assert_balanced(lambda: (pair.native([0], *args, 0.5, item), pair.native([], *args, 0.5, item)), item)


def test_heaps_and_stacks_move_their_items():
    rng, pop = random.Random(1), single("pop", [object])
    push, replace = (single(name, [object, int], [object]) for name in ("heap_push", "heap_replace"))
    heap_pop = single("heap_pop", [object, int])
    for size in range(20):
        heap, position = [rng.random() for _ in range(size)], size
        pop.agree(heap)
        while position >= 0:
            push.agree(heap, position, "new")
            position = (position - 1) // 2
        for position in range(-1, size + 1):
            replace.agree(heap, position, "new")
            heap_pop.agree(heap, position)
    item = [1]

    def run():
        heap = [item] * 5
        push.native(heap, 0, item), replace.native(heap, 3, item), replace.native(heap, 9, item)
        heap_pop.native(heap, 1), heap_pop.native(heap, 9), pop.native(heap)

    assert_balanced(run, item)


@pytest.mark.parametrize("cls", [list, tuple, dict, set, frozenset, deque, str, bytes])
def test_length(cls):
    pair = single("length", [object], detail=cls)
    for size in 0, 1, 70:
        contents = "\u20ac" * size if cls is str else dict.fromkeys(range(size))
        for each in cls, type("Subclass", (cls,), {}):
            assert pair.native(each(contents)) == (DONE, size)


def test_an_iterator_ends_with_absent_and_fails_where_it_would_raise():
    step, item = single("next", [object]).native, [1]
    iterator = iter([item])
    assert [step(iterator) for _ in range(3)] == [(DONE, item), (DONE, ABSENT), (DONE, ABSENT)]
    iterator = iter(mapping := {1: 2})
    mapping[3] = 4
    assert step(iterator) == (FAILED, None)
    assert_balanced(lambda: (step(iter([item])), step(iter(())), step(iterator)), item, ABSENT, iterator)


def test_kinds_of_objects():
    class Plain:
        pass

    class Ordered:
        def __lt__(self, other):
            raise AssertionError

    deep, cyclic = [()], []
    for _ in range(17):
        deep.append((deep[-1],))
    cyclic.append(cyclic)
    samples = [*(each for values in VALUES.values() for each in values), *deep, cyclic, b"", 2**70, {}, set(), Plain()]
    samples += [Ordered(), Plain, len, Point(1, "a"), Point(1, []), (1, (Plain(), None)), [(1, [2.0])], [Plain()]]
    samples += [type("Text", (str,), {})(), type("Hashed", (tuple,), {"__hash__": lambda self: 1})(), types.CellType()]
    samples += [np.zeros(2), np.zeros((2, 2)), np.zeros(2, int), np.zeros(2, object), np.zeros(2, "U1"), np.float16(1)]
    samples += [np.ma.zeros(2), frozenset(), np.str_("a")]
    pairs = [single(name, [object]) for name in ("is_key", "is_data")]
    pairs.append(single("is_array", [object], detail=(np.dtype(float), 1)))
    identical, has_type = single("is", [object, object]), single("has_type", [object, object])
    for sample in samples:
        for pair in pairs:
            assert pair.native(sample) == pair.reference(sample), sample
        assert identical.native(sample, None) == (DONE, sample is None)
        assert has_type.native(sample, float) == (DONE, type(sample) is float)
    for number in 1.5, np.float64(-2):
        single("float_of", [object]).agree(number)


def test_an_int_is_unboxed_if_it_fits():
    sketch = Sketch()
    sketch.finish(sketch.unbox(sketch.input(object).value, int))
    pair = Pair(sketch)
    for value in *INTS, 2**63, -(2**63) - 1, True, 1.0, np.int64(1):
        pair.agree(value)


@pytest.mark.parametrize("sequence", [[[1], 2, 3], ([1], 2, 3), "abc", "a\u20acc", ""])
def test_a_slice_clamps_its_ends(sequence):
    pair = single("sliced", [object, int, int], detail=type(sequence))
    ends = -(2**63), -4, -3, -1, 0, 1, 3, 4, 2**63 - 1
    for start in ends:
        for stop in ends:
            assert pair.agree_on_reads(sequence, start, stop) == (DONE, sequence[start:stop])
    assert_balanced(lambda: pair.native(sequence, 0, 2), sequence)


@pytest.mark.parametrize(
    "firsts",
    [
        [0.5, 1.5, -0.0, 0.0, float("nan")],
        [1, 2, -3, 2**40, 2**70],
        [np.float64(1), np.float64(2), 1, 1.5, np.float32(1.5)],
        ["a", "b", "\u20ac"],
        [b"a", b"b"],
        [1, None],
    ],
)
def test_a_place_in_a_heap_is_found_by_the_same_comparisons(firsts):
    rng, leaf = random.Random(0), single("heap_leaf", [object, int])
    rises = [single("heap_rise", [object, int, object], detail=each) for each in (False, True)]
    for size in range(20):
        item, *heap = ((rng.choice(firsts), rng.randrange(3))[: rng.choice([0, 1, 2, 2, 2])] for _ in range(size + 1))
        for at in range(-1, size + 2):
            for pair, args in (leaf, (heap, at)), *((each, (heap, at, item)) for each in rises):
                wanted, found = pair.reference(*args), pair.native(*args)
                assert found[0] == wanted[0] and (found[0] != DONE or found == wanted)
    assert_balanced(lambda: (leaf.native(heap, size), rises[1].native(heap, size, item)), heap, item)


def test_an_iterator_of_pairs_leaves_a_kept_pair_alone():
    sketch = Sketch()
    iterator, kept = sketch.input(object), sketch.input(object)

    def body(_):
        pair = sketch.op("next", iterator)
        sketch.repeat(np.int64(1), lambda _: sketch.op("append", kept, values=[Box(pair)]))

    sketch.repeat(np.int64(3), body)
    sketch.finish()
    entry, mapping, kept = sketch.entry(), {1: [], 2: [], 3: []}, []
    entry(iter(mapping.items()), kept)
    assert kept == list(mapping.items())
    assert_balanced(lambda: entry(iter(mapping.items()), []), mapping, mapping[1])


def test_a_walk_along_a_long_list_of_tuples_reads_each():
    sketch = Sketch()
    rows, firsts = sketch.input(object), sketch.op("new_list")

    def body(index):
        row = sketch.op("item", rows, sketch.add(Node("positive", "scalar", INT, (index,))), detail=list)
        sketch.op("append", firsts, values=[Box(sketch.op("item", row, np.int64(0), detail=tuple))])

    sketch.repeat(sketch.op("length", rows, detail=list), body)
    sketch.finish(firsts)
    assert Pair(sketch).agree_on_reads([(at,) * (1 + at % 7) for at in range(3000)]) == (DONE, list(range(3000)))
