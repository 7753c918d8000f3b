import gc
import math
import random
import threading

import numpy as np
import pytest
from object_graphs import DONE, FAILED, Pair, Sketch, assert_balanced

from sot_kernels.ir.graph import (
    BOOL,
    FLOAT,
    OBJECT,
    Block,
    Box,
    Branch,
    Call,
    Fallible,
    Jump,
    Node,
    Surprise,
    Unbox,
    operands_of,
)
from sot_kernels.ir.views import View
from sot_kernels.passes.plan import plan

ZERO, ONE = np.int64(0), np.int64(1)


def call(sketch, function, *boxes, **options):
    attr = Call(sketch.failed, function=function, name="function", boxes=boxes, ordered=False, **options)
    return sketch.add(Node("call", "object", args=operands_of(boxes), attr=attr))


def test_nested_reads_hold_no_reference():
    sketch = Sketch()
    rows = sketch.input(object)
    row = sketch.op("item", rows, ZERO, detail=list)
    sketch.check(sketch.op("has_type", row, sketch.literal(list)))
    number = sketch.op("item", row, ONE, detail=list)
    sketch.op("put_item", row, ZERO, values=[Box(sketch.unbox(number, float), True)])
    sketch.finish()
    assert plan(sketch.graph).borrowed == {row, number}
    Pair(sketch).agree(None, clone=lambda _: [[1.5, 2.5]])


def test_a_look_up_lends_its_value_across_a_branch():
    sketch = Sketch()
    mapping = sketch.input(object)
    value = sketch.op("lookup", mapping, values=[Box(ONE, True)])
    sketch.block.end = branch = Branch(sketch.op("has_type", value, sketch.literal(float)), Block(), Block())
    sketch.block, branch.no.end = branch.yes, sketch.failed
    doubled = sketch.scalar("add", FLOAT, *[sketch.unbox(value, float)] * 2)
    sketch.op("insert", mapping, values=[Box(ONE, True), Box(doubled, True)])
    sketch.finish()
    assert plan(sketch.graph).borrowed == {value}
    Pair(sketch).agree({1: 0.5})


class Victim:
    """It notes its own end."""

    def __init__(self, events):
        self.events = events

    def __del__(self):
        self.events.append("freed")


class Emptier:
    """It empties a list when it is freed or compared."""

    def __init__(self, items):
        self.items = items

    def __del__(self):
        self.items.clear()

    def __hash__(self):
        return 1

    def __eq__(self, other):
        self.items.clear()
        return False


def release_after_use(sketch, items, other):
    popped = sketch.op("pop", other)
    victim = sketch.op("item", items, ZERO, detail=list)
    sketch.check(sketch.op("has_type", popped, sketch.literal(Emptier)))
    return victim


def overwrite(sketch, items, other):
    victim = sketch.op("item", items, ZERO, detail=list)
    sketch.op("put_item", other, ZERO, values=[Box(ONE, True)])
    return victim


def look_up(sketch, items, other):
    victim = sketch.op("item", items, ZERO, detail=list)
    sketch.op("lookup", other, values=[Box(ONE, True)])
    return victim


def clear_by_call(sketch, items, other):
    victim = sketch.op("item", items, ZERO, detail=list)
    call(sketch, list.clear, items, is_quick=True, writes_outside=True)
    return victim


@pytest.mark.parametrize("hazard", [release_after_use, overwrite, look_up, clear_by_call])
def test_an_object_outlives_whatever_empties_its_list(hazard):
    sketch = Sketch()
    items, other, kept = (sketch.input(object) for _ in range(3))
    sketch.op("append", kept, values=[Box(hazard(sketch, items, other))])
    sketch.finish()
    events, kept = [], []
    items = [Victim(events)]
    other = {Emptier(items): 0} if hazard is look_up else [Emptier(items)]
    assert sketch.entry()(items, other, kept) == (DONE,)
    assert (items, events, type(kept[0])) == ([], [], Victim)


@pytest.mark.parametrize("way", ["new_tuple", "exit", "surprise"])
def test_an_object_outlives_a_collection(way):
    sketch = Sketch()
    victim = sketch.op("item", sketch.input(object), ZERO, detail=list)
    padding = [Box(ONE, True)] * 30  # No free list has such a long tuple.
    if way == "exit":
        sketch.finish(*padding, victim)
    elif way == "surprise":
        sketch.unbox(victim, float, learn=bool)
    else:
        sketch.finish(sketch.op(way, values=[*padding, Box(victim)]))
    entry, events, thresholds = sketch.entry(), [], gc.get_threshold()
    items = [Victim(events)]
    gc.collect()
    garbage = Emptier(items)
    garbage.cycle = garbage
    del garbage
    gc.set_threshold(1)
    try:
        out = entry(items)
    finally:
        gc.set_threshold(*thresholds)
    gc.collect()
    assert out and (items, events) == ([], [])


def test_a_loop_is_safe_beside_a_thread_that_replaces_its_rows():
    sketch = Sketch()
    rows, count = sketch.input(object), sketch.input(int)
    first = sketch.op("item", rows, ZERO, detail=list)

    def body(index):
        for row in first, sketch.op("item", rows, ONE, detail=list):
            number = sketch.unbox(sketch.op("item", row, ONE, detail=list), float)
            sketch.check(sketch.scalar("equal", BOOL, number, np.float64(2.5)))

    sketch.repeat(count.value, body)
    sketch.finish()
    entry, rows, done = sketch.entry(), [[0.5, 2.5], [0.5, 2.5]], threading.Event()

    def replace():
        while not done.is_set():
            rows[:] = [[0.5, float("2.5")] for _ in rows]
            [[float("9")] * 2 for _ in range(4)]

    (thread := threading.Thread(target=replace)).start()
    try:
        assert entry(rows, 20_000_000) == (DONE,)
    finally:
        done.set()
        thread.join()


@pytest.mark.parametrize("seed", range(25))
def test_random_loops_over_nested_lists_agree_and_keep_their_counts(seed):
    rng, sketch = random.Random(seed), Sketch()
    rows = sketch.input(object).value

    def fill(known, depth):
        for _ in range(rng.randrange(2, 6)):
            row, other, at = rng.choice(known), rng.choice(known), np.int64(rng.randrange(3))
            match rng.randrange(7 if depth else 5):
                case 0:
                    known.append(sketch.op("item", rows, at, detail=rng.choice([list, None])))
                case 1:
                    sketch.op("put_item", rows, at, values=[Box(row)])
                case 2:
                    known.append(sketch.op("new_list", values=[Box(sketch.op("item", row, ZERO, detail=list))]))
                case 3:
                    number = sketch.unbox(sketch.op("item", row, ZERO, detail=list), float)
                    sketch.op("put_item", other, ZERO, values=[Box(sketch.scalar("add", FLOAT, number, number), True)])
                case 4:
                    sketch.op("put_item", rows, at, values=[Box(sketch.op("new_list", values=[Box(at * 0.5, True)]))])
                case 5:
                    sketch.repeat(np.int64(2), lambda _: fill(known.copy(), depth - 1))
                case 6:
                    sketch.block.end = branch = Branch(sketch.op("is", row, other), Block(), Block())
                    joined = Block()
                    for sketch.block in branch.yes, branch.no:
                        fill(inner := known.copy(), depth - 1)
                        sketch.block.end = Jump(joined, (rng.choice(inner),))
                    known.append(sketch.param(joined, "object", OBJECT))
                    sketch.block = joined
        return known

    sketch.finish(*rng.choices(fill([sketch.op("item", rows, ZERO, detail=list)], 3), k=2))
    pair, shared = Pair(sketch), float("1.5")

    def fresh(_=None):
        return [[shared], [float("2.5")], [float("3.5")]]

    assert pair.agree(None, clone=fresh)[0] == DONE
    assert_balanced(lambda: pair.native(fresh()), shared)


def test_a_literal_may_be_passed_and_returned():
    sketch, item, after = Sketch(), [1], Block()
    param = sketch.param(after, "object", OBJECT)
    sketch.block.end, sketch.block = Jump(after, (sketch.literal(item),)), after
    sketch.finish(param, sketch.literal(item), call(sketch, len, Box(sketch.literal(item))))
    entry = sketch.entry()
    assert entry() == (DONE, item, item, 1)
    assert_balanced(entry, item)


@pytest.mark.parametrize("is_quick", [True, False])
def test_a_call_boxes_its_arguments_and_releases_them(is_quick):
    sketch = Sketch()
    boxes = [sketch.input(cls) for cls in (object, int, float, np.float64, bool)]
    sketch.finish(call(sketch, lambda *args: args, *boxes), call(sketch, math.sqrt, boxes[2], is_quick=is_quick))
    pair, item = Pair(sketch), [1]
    pair.agree_on_reads(item, 5000, 4.0, np.float64(1), True)
    assert type(pair.native(item, 5000, -4.0, np.float64(1), True)[-1]) is ValueError
    assert_balanced(lambda: [pair.native(item, 5000, x, np.float64(1), True) for x in (4.0, -4.0)], item)


@pytest.mark.parametrize("op", ["check", "unbox"])
def test_a_surprise_names_its_culprit(op):
    sketch, learn = Sketch(), lambda culprit: True
    item = sketch.op("item", sketch.input(object), ZERO, detail=tuple)
    if op == "check":
        is_float = sketch.op("has_type", item, sketch.literal(float))
        sketch.add(Node("check", "effect", args=(is_float, item), attr=Fallible(sketch.failed, learn)))
    else:
        sketch.unbox(item, float, learn=learn)
    sketch.finish()
    pair, culprit = Pair(sketch), (1, [])
    assert pair.native((0.5,)) == (DONE,)
    number, error = pair.agree((culprit,))
    assert (number, type(error), error.args) == (FAILED, Surprise, (learn, culprit))
    assert_balanced(lambda: pair.native((culprit,)), culprit, learn)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("is_written", [True, False])
def test_an_array_out_of_a_container_must_suit_its_use(is_written):
    sketch = Sketch()
    item = sketch.op("item", sketch.input(object), ZERO, detail=list)
    array = sketch.add(Node("unbox", "buffer", FLOAT, (item,), Unbox(sketch.failed, is_shared=True), (2,), (8,)))
    element = View.strided(array, FLOAT, (), 8, ())
    if is_written:
        sketch.store(element, np.float64(7))
    sketch.finish(sketch.load(element))
    pair, read_only, warning = Pair(sketch), np.ones(2), np.ones(2)
    read_only.flags.writeable, warning.flags._warn_on_write = False, True
    unaligned = np.zeros(17, np.uint8)[1:].view(float)
    for array, fits in (np.ones(2), True), (unaligned, False), (read_only, not is_written), (warning, not is_written):
        assert pair.agree_on_reads([array])[0] == (DONE if fits else FAILED)
        assert_balanced(lambda: pair.native([array]), array)
