import abc
import copy
import gc
import pickle
import random
import types

import numpy as np
import pytest
from object_graphs import DONE, FAILED, Sketch, assert_balanced, described, single

from sot_kernels.backends.native.objects import probes
from sot_kernels.ir.objects import ABSENT

NAMES = [f"name{number}" for number in range(40)]


class Pickled:
    pass


def classes():
    def refuse(*args):
        raise AssertionError

    members = {
        "name0": "of the class",
        "name1": refuse,
        "__getattr__": lambda self, name: refuse() if name in NAMES else object.__getattribute__(self, name),
    }
    yield from (type("Instance", bases, members) for bases in [(), (list,), (tuple,), (Exception,)])
    yield type("Mixed", (), {"__slots__": ("slot", "__dict__")})
    yield from (Pickled, types.SimpleNamespace)


def with_dict(obj):
    vars(obj)
    return obj


def with_other_dict(obj):
    if type(obj) is not types.SimpleNamespace:
        obj.__dict__ = {"".join(name): value for name, value in vars(obj).items()}
    return obj


def with_odd_key(obj):
    vars(obj)[1] = 2
    return obj


def unpickled(obj):
    return pickle.loads(pickle.dumps(obj)) if type(obj) is Pickled else obj


@pytest.mark.parametrize(
    "change", [lambda obj: obj, with_dict, copy.deepcopy, with_other_dict, with_odd_key, unpickled]
)
@pytest.mark.parametrize("options", [{}, {"is_hot": True}, {"is_hot": True, "in_dict": True}], ids=str)
def test_attributes_are_read_and_written_wherever_they_lie(change, options):
    rng, names = random.Random(4), NAMES[:8]
    reads = {name: single("field", [object], detail=name, **options) for name in names}
    kinds = [(float, 0.5), (int, 5000), (object, [1]), (np.float64, np.float64(2))]
    writes = {
        name: single("put_field", [object], [kinds[at % 4][0]], detail=name, **options) for at, name in enumerate(names)
    }
    for cls in classes():
        for count in 0, 3, 6, 12, 25, 40:
            first, second = cls(), cls()
            for name in rng.sample(NAMES[: max(count, 12)], count):
                for obj in first, second:
                    setattr(obj, name, float(len(name)))
            if count:
                delattr(first, name), delattr(second, name)
            first, second = change(first), change(second)
            for name in rng.choices(names, k=20):
                assert reads[name].native(first) == reads[name].reference(second)
                value = kinds[names.index(name) % 4][1]
                assert writes[name].native(first, value) == writes[name].reference(second, value) == (DONE,)
            assert described(vars(first)) == described(vars(second))


@pytest.mark.usefixtures("known_layouts")
def test_no_dict_is_made_for_an_instance():
    class Instance:
        def __init__(self):
            self.x = [1]

    Instance().y = 0
    obj = Instance()
    assert single("field", [object], detail="x").native(obj) == (DONE, [1])
    assert single("field", [object], detail="__init__").native(obj) == (DONE, ABSENT)
    for name in "x", "y", "z":
        single("put_field", [object], [float], detail=name).native(obj, 0.5)
    assert dict not in map(type, gc.get_referents(obj))
    assert vars(obj) == {"x": 0.5, "y": 0.5, "z": 0.5}


@pytest.mark.parametrize("place", ["attribute", "dict", "slot", "cell"])
def test_fields_keep_their_counts(place, is_hot):
    cls = type("Instance", (), {"__slots__": ("a", "x")} if place == "slot" else {})
    detail = types.CellType if place == "cell" else cls.x if place == "slot" else "x"
    make = types.CellType if place == "cell" else (lambda: with_dict(cls())) if place == "dict" else cls
    read = single("field", [object], detail=detail, is_hot=is_hot).native
    put, put_float = (
        single("put_field", [object], [each], detail=detail, is_hot=is_hot).native for each in (object, float)
    )
    item = [1]

    def run():
        obj = make()
        assert read(obj) == (DONE, ABSENT)
        for write, value in (put, item), (put_float, 0.5), (put_float, 1.5), (put, item), (put, item):
            write(obj, value)
            assert read(obj) == (DONE, value)

    assert_balanced(run, item, ABSENT)


def test_a_new_instance_is_made_as_object_makes_it():
    class Abstract(abc.ABC):
        @abc.abstractmethod
        def method(self): ...

    class Custom:
        def __new__(cls):
            raise AssertionError

    new = single("new_instance", [object]).native
    for cls in Pickled, Custom, object:
        assert type(new(cls)[1]) is cls
    for cls in Abstract, dict, type("Items", (list,), {}):
        assert new(cls) == (FAILED, None)
    assert_balanced(lambda: (new(Pickled), new(Custom), new(Abstract)), Pickled, Custom, Abstract)


def test_a_loop_notices_an_attribute_that_comes_to_shadow_a_method():
    sketch = Sketch()
    obj = sketch.input(object)

    def body(_):
        sketch.check(sketch.op("is", sketch.op("field", obj, detail="method"), sketch.literal(ABSENT)))

    sketch.repeat(np.int64(3), body)
    sketch.finish()
    entry = sketch.entry()
    for shadow in setattr, lambda obj, name, value: vars(obj).update({name: value}):
        cls = type("Instance", (), {"method": len})
        first, second = cls(), cls()
        assert first.method and entry(first) == (DONE,)
        shadow(second, "method", 1)
        assert [entry(each)[0] for each in (second, first, second)] == [FAILED, DONE, FAILED]


@pytest.mark.parametrize("in_dict", [False, True])
def test_a_cache_is_not_misled_by_other_classes_or_by_an_instance_that_changes(in_dict):
    read = single("field", [object], detail="x", is_hot=True, in_dict=in_dict).native
    write = single("put_field", [object], [float], detail="x", is_hot=True, in_dict=in_dict).native
    for padding in [0, 3, 1, 0, 5] * 3:
        gc.collect()  # The next class may get the last one's address.
        cls = type("Instance", (), {})
        objects = [cls() for _ in range(4)]
        for obj in objects:
            for name in *NAMES[:padding], "x":
                setattr(obj, name, float("0.5"))
        assert write(objects[0], 1.5) == (DONE,) and read(objects[0]) == (DONE, 1.5)
        del objects[1].x
        objects[2].__dict__ = {"x": 2.5}
        vars(objects[3]).clear()
        assert [read(obj)[1] for obj in objects] == [1.5, ABSENT, 2.5, ABSENT]
        for obj in objects:
            write(obj, 3.5)
        assert [vars(obj)["x"] for obj in objects] == [3.5] * 4


@pytest.mark.usefixtures("known_layouts")
def test_only_a_dict_with_its_own_keys_is_combined():
    cls = type("Instance", (), {})
    objects = [cls(), with_other_dict(cls()), 1, types.SimpleNamespace()]
    assert list(map(probes.has_combined_dict, objects)) == [False, True, False, False]
