import gc
import weakref
from collections import deque

import numpy as np
import pytest
from object_graphs import DONE, Sketch, quick_call, single

from sot_kernels.ir.graph import Box

ZERO, ONE = np.int64(0), np.int64(1)


class Plain:
    pass


MAKERS = {
    "list": lambda sketch: sketch.op("new_list"),
    "tuple": lambda sketch: sketch.op("new_tuple", values=[Box(sketch.literal([]))] * 30),
    "instance": lambda sketch: sketch.op("new_instance", sketch.literal(Plain)),
    "slice": lambda sketch: sketch.op("sliced", sketch.literal([1, 2]), ZERO, ONE, detail=list),
    "set": lambda sketch: quick_call(sketch, set),
    "deque": lambda sketch: quick_call(sketch, deque),
    "split": lambda sketch: quick_call(sketch, str.split, Box(sketch.literal("a b"))),
}


@pytest.fixture
def collections():
    """Yields a list that gains whether the collector was enabled, at each collection."""
    seen = []
    gc.collect()
    gc.callbacks.append(lambda phase, _: seen.append(gc.isenabled()) if phase == "start" else None)
    yield seen
    gc.callbacks.pop()


def filling(maker):
    sketch = Sketch()
    items, count = sketch.input(object), sketch.input(int)
    sketch.repeat(count.value, lambda _: sketch.op("append", items, values=[Box(MAKERS[maker](sketch))]))
    sketch.finish()
    return sketch.entry()


@pytest.mark.parametrize("maker", MAKERS)
def test_allocations_start_no_collection(maker, collections):
    entry, items = filling(maker), []
    gc.collect()
    collections.clear()
    entry(items, 7000)
    assert len(collections) <= 1 and all(collections) and gc.isenabled()
    assert len(items) == 7000 and gc.is_tracked(items[-1])


@pytest.mark.parametrize("maker", MAKERS)
def test_a_disabled_collector_stays_so(maker, collections):
    entry = filling(maker)
    gc.disable()
    try:
        collections.clear()
        entry([], 100_000)
        assert not gc.isenabled() and not collections
    finally:
        gc.enable()


@pytest.mark.parametrize(("runs", "trips"), [(1, 500_000), (20_000, 1)])
def test_cyclic_garbage_is_collected_while_it_is_made(runs, trips, collections):
    sketch = Sketch()
    count = sketch.input(int)

    def body(_):
        made = sketch.op("new_list")
        sketch.op("append", made, values=[Box(made)])

    sketch.repeat(count.value, body)
    sketch.finish()
    entry = sketch.entry()
    collections.clear()
    for _ in range(runs):
        entry(trips)
    assert len(collections) >= 4 and all(collections)
    assert gc.collect() < 100_000


def test_only_a_tuple_of_atoms_is_untracked(known_layouts):
    make = single("new_tuple", [], [int, object]).native
    assert not any(gc.is_tracked(make(1, each)[1]) for each in (0.5, "a", None, (), make(1, 2)[1]))
    assert all(gc.is_tracked(make(1, each)[1]) for each in ([], {}, Plain(), make(1, [])[1]))


@pytest.mark.parametrize("as_key", [False, True])
def test_a_cycle_through_a_new_item_of_a_dict_is_collected(as_key):
    insert = single("insert", [object], [object, object]).native
    mapping, owner = {1: 2}, Plain()
    owner.mapping, watch = mapping, weakref.ref(owner)
    assert insert(mapping, *[3, (owner,)][:: -1 if as_key else 1]) == (DONE,)
    del mapping, owner
    gc.collect()
    assert watch() is None
