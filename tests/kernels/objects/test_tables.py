import copy
import ctypes
import gc
import itertools
import random
import sys
from collections import defaultdict, namedtuple

import numpy as np
import pytest
from object_graphs import DONE, FAILED, assert_balanced, single

from sot_kernels.ir.objects import ABSENT

Point = namedtuple("Point", "x y")
INTS = [0, 1, 2, -1, -2, 7, 1000, 2**30, -(2**31), 2**53 + 1, 2**60, 2**61 - 2, 2**61 - 1, 2**61, -(2**61), -(2**63)]
ODD_KEYS = [
    True,
    2.0,
    0.5,
    np.int64(7),
    np.int32(1000),
    np.float64(-1),
    2**61 - 1 + 2**30,
    None,
    "a",
    "\xe9",
    b"b",
    len,
]
ODD_KEYS += [(), (1, 2), (-1, -2), (-2, -1), (1.0, True), Point(2, 1), (np.int64(7), 0), (0, "a"), ((1, 2), None)]
NO_KEYS = [[], {1}, (1, []), type("Text", (str,), {})("a")]
FORMS = {
    "int": ([int], None, [(each,) for each in INTS]),
    "int64": ([np.int64], None, [(np.int64(each),) for each in INTS]),
    "float": ([float], None, [(1.0,), (0.5,), (3.25,)]),
    "object": ([object], None, [(each,) for each in [*INTS, *ODD_KEYS, *NO_KEYS, int("1000"), "".join("key")]]),
    "pair": ([int, np.int64], 2, [(a, np.int64(b)) for a, b in itertools.product([*INTS[:6], 2**61], repeat=2)]),
    "mixed": ([float, object], 2, [(0.0, "a"), (1.0, 2), (1.0, 1), (1.0, [])]),
}


def sample_dicts(rng):
    """Yields tables with colliding, equal and deleted keys, and with every kind of keys."""

    class Instance:
        def __init__(self):
            self.a, self.key = 1, 2

    yield from ({}, {"a": 1, "key": 2}, vars(Instance()), defaultdict(list, {1: 2}))
    for _ in range(12):
        keys = [*INTS, *ODD_KEYS, "key", *(64 * step for step in range(20))]
        mapping = {key: rng.choice([0.5, 5000, "value"]) for key in rng.sample(keys, rng.randrange(len(keys)))}
        for key in rng.sample(list(mapping), len(mapping) // 3):
            del mapping[key]
        yield mapping


@pytest.mark.parametrize("form", FORMS)
def test_dicts_and_sets_agree_with_cpython(form):
    classes, key_items, keys = FORMS[form]
    names = "lookup", "remove", "has_member", "add_member"
    lookup, remove, has, add = (single(name, [object], classes, key_items=key_items) for name in names)
    insert = single("insert", [object], [*classes, float], key_items=key_items)
    for mapping in sample_dicts(random.Random(2)):
        members = set(mapping) | {128, 192}
        members -= {128, 192}
        for key in keys:
            lookup.agree_on_reads(mapping, *key)
            has.agree_on_reads(members, *key)
            has.agree_on_reads(frozenset(members), *key)
            remove.agree(mapping, *key)
            insert.agree(mapping, *key, 1.5)
            add.agree(members, *key)

    def run():
        table, members = dict.fromkeys(INTS[:4], value), set(INTS[:4])
        for key in keys[:6] + keys[-6:]:
            for _ in range(2):
                lookup.native(table, *key), has.native(members, *key)
                insert.native(table, *key, 1.5), add.native(members, *key)
            remove.native(table, *key), remove.native(table, *key)

    value = [1]
    assert_balanced(run, value, ABSENT, *keys[-1])


@pytest.mark.parametrize("size", [5, 80, 200, 20_000, 50_000])
def test_tables_of_every_index_width(size):
    rng = random.Random(size)
    numbers = rng.sample(range(-(2**40), 2**40), size)
    cases = (
        ([int], None, lambda n: (n,)),
        ([int, int], 2, lambda n: divmod(n, 1000)),
        ([object], None, lambda n: (str(n),)),
    )
    for classes, key_items, parts in cases:
        lookup, has = (single(name, [object], classes, key_items=key_items).native for name in ("lookup", "has_member"))
        keys = [parts(number) if key_items else parts(number)[0] for number in numbers]
        mapping, members = dict(zip(keys, numbers)), set(keys)
        for key in keys[::3]:
            del mapping[key]
            members.remove(key)
        for index in [*rng.sample(range(size), min(size, 500)), size - 1]:
            number, is_kept = numbers[index], index % 3 != 0
            assert lookup(mapping, *parts(number)) == (DONE, number if is_kept else ABSENT)
            assert has(members, *parts(number)) == (DONE, is_kept)


def test_a_dict_that_gains_a_container_is_tracked_by_the_collector():
    mapping = {1: 2}
    single("insert", [object], [int, object]).native(mapping, 1, [])
    assert gc.is_tracked(mapping)


@pytest.mark.skipif(sys.version_info >= (3, 14), reason="dicts have no versions")
def test_a_replaced_value_gives_the_dict_a_new_version():
    insert, mapping, versions = single("insert", [object], [int, int]).native, {1: 2}, set()
    for value in range(10):
        insert(mapping, 1, value) if value % 3 else mapping.update({1: value})
        versions.add(ctypes.c_uint64.from_address(id(mapping) + 24).value)
    assert len(versions) == 10


@pytest.mark.skipif(sys.version_info < (3, 12), reason="dicts have no watchers")
@pytest.mark.parametrize("in_dict", [False, True])
@pytest.mark.parametrize("cls", [float, object])
def test_a_watcher_hears_of_a_replaced_value(cls, in_dict, is_hot):
    class Instance:
        pass

    events, instance = [], Instance()
    instance.x = float("0.5")
    if in_dict:
        instance.__dict__ = {"x": float("0.5")}
    put = single("put_field", [object], [cls], is_hot, detail="x", in_dict=in_dict).native
    put(instance, float("1"))
    callback = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_int, *[ctypes.c_void_p] * 3)(
        lambda *args: events.append(1) or 0
    )
    watcher, mapping = ctypes.pythonapi.PyDict_AddWatcher(callback), {1: float("0.5")}
    for each in mapping, vars(instance):
        ctypes.pythonapi.PyDict_Watch(watcher, ctypes.py_object(each))
    try:
        single("insert", [object], [int, float]).native(mapping, 1, 1.5)
        put(instance, 1.5)
    finally:
        ctypes.pythonapi.PyDict_ClearWatcher(watcher)
    assert len(events) == 2


def comparable_samples():
    nan = float("nan")
    numbers = [*INTS, 2**53, float(2**53), 2**70, 0.5, -0.0, nan, np.float64(nan), np.float64(1), np.int64(-1), True]
    others = ["", "\0", "a", "ab", "".join("ab"), "b", "\xe9", "\u20ac", b"a", None, len, 1j, np.float32(0.5), {}]
    tuples = [(), (1,), (1, 2), (1.0, 2, 3), Point(1, 3), (nan, 1), (nan, 2), (0.5, "a"), (0.5, None), ((1, 2), 3)]
    return numbers + others + tuples + [[], [1, 2], [1, 3.0], [[]], copy.deepcopy((int("1000"), 2)), (1000, 2)]


@pytest.mark.parametrize("relation", ["lt", "le", "eq", "ne", "gt", "ge"])
@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::RuntimeWarning")
def test_comparisons_agree_with_cpython(relation):
    pair, samples = single("compare", [object, object], detail=relation), comparable_samples()
    for a, b in itertools.product(samples, repeat=2):
        pair.agree_on_reads(a, b)
    a, b = (None, [1]), (None, 2**70)
    assert_balanced(
        lambda: (pair.native(a, b), pair.native(b, b), pair.native(b[1], 1), pair.native(b[1], "")), a, b, b[1]
    )


def test_texts_of_all_lengths_are_ordered():
    rng = random.Random(5)
    less, equal = (single("compare", [object, object], detail=name).native for name in ("lt", "eq"))
    for _ in range(3000):
        stem = "".join(rng.choices("ab\0", k=rng.randrange(20)))
        a, b = (stem + "".join(rng.choices("ab\0", k=rng.randrange(3))) for _ in range(2))
        assert (less(a, b), equal(a, b)) == ((DONE, a < b), (DONE, a == b))


@pytest.mark.usefixtures("known_layouts")
def test_tuples_are_compared_only_as_far_as_decides_it():
    less = single("compare", [object, object], detail="lt").native
    assert less((0.5, [1]), (1.5, {})) == (DONE, True)
    assert less((0.5, [1]), (0.5, {})) == (FAILED, None)


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::RuntimeWarning")
def test_a_search_finds_what_index_does():
    rng, samples = random.Random(3), comparable_samples()
    pair, unboxed = single("search", [object], [object]), single("search", [object], [int])
    for _ in range(300):
        pool = samples[: rng.choice([8, 27, 40, len(samples)])]
        items = rng.choice([list, tuple])(rng.sample(pool, rng.randrange(8)))
        for wanted in rng.sample(pool, 4):
            pair.agree_on_reads(items, wanted)
        unboxed.agree_on_reads(items, rng.choice(INTS))
    items = [None, b"a", 2**70]
    assert_balanced(lambda: (pair.native(items, 1j), unboxed.native(items, 5000)), items, items[2])


@pytest.mark.parametrize("keys", [(int,), (object,), (int, int)])
def test_tables_that_grow_and_shrink_keep_pythons_order(keys):
    rng, key_items = random.Random(0), len(keys) if len(keys) > 1 else None
    insert = single("insert", [object], [*keys, int], key_items=key_items).native
    add = single("add_member", [object], keys, key_items=key_items).native
    mapping, members, wanted_mapping, wanted_members = {}, set(), {}, set()
    for step in range(60_000):
        parts = [rng.randrange(-step - 1, step + 1) * 8 for _ in keys]
        if keys == (object,) and (step < 1000 or step % 2):
            parts = [str(parts[0])]
        key = tuple(parts) if key_items else parts[0]
        assert insert(mapping, *parts, step) == add(members, *parts) == (DONE,)
        wanted_mapping[key] = step
        wanted_members.add(key)
        if step % 3000 == 50:
            assert (mapping.popitem(), members.pop()) == (wanted_mapping.popitem(), wanted_members.pop())
    assert list(mapping.items()) == list(wanted_mapping.items()) and mapping == wanted_mapping == mapping
    assert list(members) == list(wanted_members) and all(key in members for key in wanted_members)
    assert (sys.getsizeof(mapping), sys.getsizeof(members)) == tuple(
        map(sys.getsizeof, (wanted_mapping, wanted_members))
    )


def test_a_new_global_hides_a_builtin_from_specialised_code():
    namespace = {}
    exec("def read(): return len", namespace)
    assert all(namespace["read"]() is len for _ in range(5000))
    assert single("insert", [object], [object, int]).native(namespace, "len", 5) == (DONE,)
    assert namespace["read"]() == 5


@pytest.mark.parametrize("form", [int, object])
def test_a_set_reuses_its_deleted_entries_as_python_does(form):
    rng, members, wanted = random.Random(0), set(), set()
    add = single("add_member", [object], [form]).native
    discard, remove = (single("discard_member", [object], [form], detail=each).native for each in (False, True))
    for _ in range(20_000):
        key = rng.randrange(-20, 20) * 24
        native, method = rng.choice([(add, wanted.add), (discard, wanted.discard), (remove, wanted.discard)])
        assert native(members, key)[0] == (FAILED if native is remove and key not in wanted else DONE)
        method(key)
        assert list(members) == list(wanted)
    key = int("1000")
    assert_balanced(lambda: (add(members, key), remove(members, key), discard(members, key)), key, members)


def test_an_int_is_not_mistaken_for_the_key_at_its_position():
    pair, modulus = single("lookup", [object], [int]), sys.hash_info.modulus
    mapping = dict.fromkeys([0, 1, 2 + modulus, 3.0, 7, 5, 4])
    mapping = {key: [key] for key in mapping}
    del mapping[0], mapping[5]
    for key in range(-2, 9):
        pair.agree_on_reads(mapping, key)
        pair.agree_on_reads({"a": 1, "b": 2}, key)
