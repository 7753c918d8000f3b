"""Emits the making of instances, and the reading and writing of their attributes.

An attribute lies in an array of values, at the index that its name has in the class's shared keys, or else in a dict.
The helpers search those tables, and note what they find in a cache of `caches.py`, unless they are given null.
"""

from typing import NamedTuple

from sot_kernels.backends.native.entry import capi
from sot_kernels.backends.native.llvm.module import Function, Variable
from sot_kernels.backends.native.llvm.values import BOOL, I32, I64, PTR, U8, Type, Value
from sot_kernels.backends.native.objects import caches, collector, hashing, layouts, probes, tables, values
from sot_kernels.backends.native.objects.helpers import helper, lasting
from sot_kernels.backends.native.objects.layouts import INSTANCE_DICT, STR_HASH, TYPE, TYPE_NEW, VALUES_PLACE
from sot_kernels.backends.native.objects.references import fail_if, holding, release, return_if
from sot_kernels.backends.native.objects.values import Passed


class _Table(NamedTuple):
    """Keys that are all strs, with indices of one byte, and their values."""

    keys: Value
    size: Value | int
    array: Value
    stride: Value | int


@helper(PTR)
def new_instance(fn: Function, cls: Value) -> None:
    """Returns a new reference, or null. `object.__new__` itself checks a class that has another `__new__`."""
    plain_new, made = TYPE_NEW.get(lasting(fn, "object")), fn.variable(fn.const(PTR, 0))
    # The message of this error is made by code that could be the user's.
    return_if(fn, (layouts.TYPE_FLAGS.get(cls) & layouts.IS_ABSTRACT).ne(0), 0, rare=True)
    with collector.deferred(fn):
        is_plain = TYPE_NEW.get(cls).eq(plain_new)
        with fn.when(is_plain):
            made.set(fn.call(PTR, plain_new, cls, lasting(fn, "empty"), fn.const(PTR, 0)))
        with fn.when(~is_plain, rare=True):
            made.set(capi.call(fn, PTR, "PyObject_CallOneArg", lasting(fn, "object_new"), cls))
    fail_if(fn, made.get().eq(0))
    fn.ret(made.get())


def _own_table(obj: Value, in_dict: str, other: str) -> _Table:
    obj.fn.jump_if(~caches.is_managed(obj), other, rare=True)
    array = caches.own_values(obj, in_dict)
    return _Table(layouts.CLASS_KEYS.get(TYPE.get(obj)), layouts.SHARED_KEYS_SIZE, array, 8)


def _dict_table(mapping: Value, other: str) -> _Table:
    """Takes a split or a combined dict. The second has each value right after its key."""
    fn, keys, split = mapping.fn, layouts.DICT_KEYS.get(mapping), layouts.DICT_VALUES.get(mapping)
    log_size = layouts.KEYS_LOG_SIZE.get(keys)
    fn.jump_if((log_size > 7) | layouts.KEYS_KIND.get(keys).eq(layouts.GENERAL_KEYS), other, rare=True)
    size, is_combined = fn.const(I64, 1) << log_size.to(I64), split.eq(0)
    array = is_combined.select(keys + (layouts.KEYS_INDICES + 8) + size, split + layouts.VALUES_HEADER_BYTES)
    return _Table(keys, size, array, is_combined.select(fn.const(I64, 16), 8))


def _find(table: _Table, name: Value, missing: str, unsure: str) -> tuple[Value, Value]:
    """Returns the index of an interned name, and the address of its value."""
    fn = name.fn
    result, found = Variable(fn, I64), fn.label()
    indices, name_hash = table.keys + layouts.KEYS_INDICES, STR_HASH.get(name)

    def visit(at: Value) -> None:
        result.set(index := (indices + at).load(Type("i", 8)).to(I64))
        with fn.when(index >= 0):
            stored = (indices + table.size + index * 16).load(PTR)
            fn.jump_if(stored.eq(name), found)
            fn.jump_if(STR_HASH.get(stored).eq(name_hash), unsure, rare=True)
        fn.jump_if(index.eq(layouts.NO_INDEX), missing)

    hashing.probe_sequence(fn, name_hash, table.size - 1, visit)
    fn.start(found)
    return result.get(), table.array + result.get() * table.stride


@helper(PTR)
def field(fn: Function, obj: Value, name: Value, cache: Value) -> None:
    """Returns a borrowed reference, or null. With known layouts it runs no Python and allocates nothing."""
    in_dict, not_shared, missing, other = (fn.label() for _ in range(4))

    def read(place: Value) -> None:
        fn.jump_if((value := place.load(PTR)).eq(0), missing, rare=True)
        fn.ret(value)

    if probes.knows_private_layouts():
        index, place = _find(_own_table(obj, in_dict, other), name, not_shared, other)
        caches.note_own(cache, obj, index)
        read(place)
        fn.start(in_dict)
        fn.jump_if((mapping := INSTANCE_DICT.get(obj)).eq(0), missing, rare=True)
        _, place = _find(_dict_table(mapping, other), name, missing, other)
        caches.note_in_dict(cache, mapping, place)
        read(place)
        fn.start(not_shared)
        caches.note_own(cache, obj, None)
        fn.start(missing)
        fn.ret(lasting(fn, "absent"))
    fn.start(other)
    fn.ret(_field_slowly(fn, obj, name))


@helper(PTR, is_cold=True)
def _field_slowly(fn: Function, obj: Value, name: Value) -> None:
    """With unknown layouts this makes the dict, since nothing else tells the instance's attributes from its class's."""
    absent, knows_layouts = lasting(fn, "absent"), probes.knows_private_layouts()
    place = fn.variable(obj + INSTANCE_DICT.offset)
    is_managed = caches.is_managed(obj)
    with fn.when(~is_managed | (not knows_layouts)):
        place.set(capi.call(fn, PTR, "_PyObject_GetDictPtr", obj))
        return_if(fn, place.get().eq(0), 0)
    if knows_layouts:
        with fn.when(is_managed):  # The shared keys may have the name as another object.
            array, keys = caches.own_values(obj, in_dict := fn.label()), layouts.CLASS_KEYS.get(TYPE.get(obj))
            entries = keys + (layouts.KEYS_INDICES + layouts.SHARED_KEYS_SIZE)
            with fn.loop(0, layouts.KEYS_COUNT.get(keys) * 8, 8) as offset:
                value = (array + offset).load(PTR)
                with fn.when(capi.call(fn, I32, "PyUnicode_Compare", (entries + offset * 2).load(PTR), name).eq(0)):
                    fn.ret(value.eq(0).select(absent, value))
            fn.ret(absent)
            fn.start(in_dict)
    mapping = place.get().load(PTR)
    return_if(fn, mapping.eq(0), absent)
    if knows_layouts:  # Comparing with a key that is no str could run its `__eq__`.
        with fn.when(layouts.KEYS_KIND.get(layouts.DICT_KEYS.get(mapping)).eq(layouts.GENERAL_KEYS)):
            return_if(fn, ~_has_no_rival(fn, mapping, name), 0)
    value = capi.call(fn, PTR, "PyDict_GetItem", mapping, name)
    fn.ret(value.eq(0).select(absent, value))


def _has_no_rival(fn: Function, mapping: Value, name: Value) -> Value:
    """Returns whether all of a dict's keys that have the name's hash are exact strs."""
    keys, answer = layouts.DICT_KEYS.get(mapping), fn.variable(fn.const(BOOL, 1))
    entries = keys + layouts.KEYS_INDICES + (fn.const(I64, 1) << layouts.KEYS_LOG_BYTES.get(keys).to(I64))
    with fn.loop(0, layouts.KEYS_COUNT.get(keys) * 24, 24) as offset:
        stored = (entries + offset + 8).load(PTR)
        with fn.when(stored.ne(0) & (entries + offset).load(I64).eq(STR_HASH.get(name))):
            answer.set(answer.get() & TYPE.get(stored).eq(lasting(fn, "str")))
    return answer.get()


@helper(BOOL)
def put_field(fn: Function, obj: Value, name: Value, cache: Value, new: Passed) -> None:
    in_dict, other = fn.label(), fn.label()
    if probes.knows_private_layouts():
        table = _own_table(obj, in_dict, other)
        index, place = _find(table, name, other, other)
        caches.note_own(cache, obj, index)
        caches.check_no_dict(obj, in_dict)
        with fn.when(place.load(PTR).ne(0)):
            fn.ret(values.store(fn, place, new))
        return_if(fn, ~values.store(fn, place, new), 0, rare=True)
        _note_insertion(table.array, index)
        fn.ret(fn.const(BOOL, 1))
        fn.start(in_dict)
        fn.jump_if((mapping := INSTANCE_DICT.get(obj)).eq(0), other, rare=True)
        _, place = _find(_dict_table(mapping, other), name, other, other)
        caches.note_in_dict(cache, mapping, place)
        with fn.when(place.load(PTR).ne(0)):
            tables.try_replace(fn, mapping, place, new)
    fn.start(other)
    fn.ret(_put_field_slowly(fn, obj, name, new))


def _note_insertion(array: Value, index: Value) -> None:
    count = layouts.VALUES_COUNT.add(array, 1).to(I64)
    if VALUES_PLACE == "embedded":
        offset = layouts.VALUES_CAPACITY.get(array).to(I64) * 8 + (count - 1)
    else:
        offset = layouts.VALUES_COUNT.offset - count
    (array + offset).store(index.to(U8))


@helper(BOOL, is_cold=True)
def _put_field_slowly(fn: Function, obj: Value, name: Value, new: Passed) -> None:
    made = values.make(fn, new)
    fail_if(fn, made.eq(0))
    with holding(obj):
        status = capi.call(fn, I32, "PyObject_GenericSetAttr", obj, name, made)
    release(made)
    fail_if(fn, status < 0)
    fn.ret(fn.const(BOOL, 1))
