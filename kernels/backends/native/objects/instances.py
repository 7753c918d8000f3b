"""Emits the making of instances, and the reading and writing of their attributes.

An attribute lies in an array of values, at the index that its name has in the class's shared keys. That table is
searched each time. It is at most half full and the name's hash is at hand, so the first try nearly always settles the
matter, for an absent name as well. A cached index would cost as much to validate.
"""

from typing import NamedTuple

from sot_kernels.backends.native.entry import capi
from sot_kernels.backends.native.llvm.module import Function, Variable
from sot_kernels.backends.native.llvm.values import BOOL, I32, I64, PTR, U8, Type, Value
from sot_kernels.backends.native.objects import hashing, layouts, probes, tables, values
from sot_kernels.backends.native.objects.helpers import helper, lasting
from sot_kernels.backends.native.objects.layouts import INSTANCE_DICT, STR_HASH, TYPE, TYPE_NEW, VALUES_PLACE
from sot_kernels.backends.native.objects.references import fail_if, holding, release, return_if
from sot_kernels.backends.native.objects.values import Passed


class _Storage(NamedTuple):
    keys: Value
    array: Value
    mapping: Value  # The dict that has these values, or null.


@helper(PTR)
def new_instance(fn: Function, cls: Value) -> None:
    """Returns a new reference, or null. `object.__new__` itself checks a class that has another `__new__`."""
    plain_new, made = TYPE_NEW.get(lasting(fn, "object")), fn.variable(fn.const(PTR, 0))
    with holding(cls):
        is_plain = TYPE_NEW.get(cls).eq(plain_new)
        with fn.when(is_plain):
            made.set(fn.call(PTR, plain_new, cls, lasting(fn, "empty"), fn.const(PTR, 0)))
        with fn.when(~is_plain, rare=True):
            made.set(capi.call(fn, PTR, "PyObject_CallOneArg", lasting(fn, "object_new"), cls))
    fail_if(fn, made.get().eq(0))
    fn.ret(made.get())


def _shared_storage(fn: Function, obj: Value, other: str) -> _Storage:
    """Returns where the attributes are if they go by shared keys, and else jumps to the label."""
    cls, found = TYPE.get(obj), fn.label()
    flags = layouts.TYPE_FLAGS.get(cls)
    fn.jump_if((flags & layouts.HAS_MANAGED_DICT).eq(0), other, rare=True)
    keys, array, mapping = Variable(fn, PTR), Variable(fn, PTR), fn.variable(INSTANCE_DICT.get(obj))

    def take_if(condition: Value, start: Value) -> None:
        with fn.when(condition):
            keys.set(layouts.CLASS_KEYS.get(cls))
            array.set(start)
            if VALUES_PLACE != "embedded":
                mapping.set(0)
            fn.jump(found)

    if VALUES_PLACE == "apart":
        start = layouts.INSTANCE_VALUES.get(obj)
        take_if(start.ne(0), start)
    elif VALUES_PLACE == "tagged":
        take_if((mapping.get().to(I64) & 1).ne(0), mapping.get() + 1)
    else:
        with fn.when((flags & layouts.HAS_EMBEDDED_VALUES).ne(0)):
            start = obj + layouts.TYPE_BASIC_SIZE.get(cls) + layouts.VALUES_HEADER_BYTES
            take_if(layouts.VALUES_ARE_VALID.get(start).ne(0), start)
    fn.jump_if(mapping.get().eq(0), other, rare=True)
    split = layouts.DICT_VALUES.get(mapping.get())
    fn.jump_if(split.eq(0), other, rare=True)
    keys.set(layouts.DICT_KEYS.get(mapping.get()))
    array.set(split + layouts.VALUES_HEADER_BYTES)
    fn.start(found)
    return _Storage(keys.get(), array.get(), mapping.get())


def _shared_index(fn: Function, keys: Value, name: Value, missing: str) -> Value:
    """Returns the index of an interned name. Shared keys are never deleted."""
    result, found = Variable(fn, I64), fn.label()
    indices, name_hash = keys + layouts.KEYS_INDICES, STR_HASH.get(name)

    def visit(at: Value) -> None:
        index = (indices + at).load(Type("i", 8)).to(I64)
        fn.jump_if(index < 0, missing)
        result.set(index)
        stored = (indices + layouts.SHARED_KEYS_SIZE + index * 16).load(PTR)
        with fn.when(stored.ne(name), rare=True):
            fn.jump_if(STR_HASH.get(stored).ne(name_hash), following := fn.label())
            fn.jump_if(capi.call(fn, I32, "PyUnicode_Compare", stored, name).ne(0), following)
        fn.jump(found)
        fn.start(following)

    hashing.probe_sequence(fn, name_hash, layouts.SHARED_KEYS_SIZE - 1, visit)
    fn.start(found)
    return result.get()


@helper(PTR)
def field(fn: Function, obj: Value, name: Value) -> None:
    """Returns a borrowed reference, or null. With known layouts it runs no Python and allocates nothing."""
    other, missing = fn.label(), fn.label()
    if probes.knows_private_layouts():
        storage = _shared_storage(fn, obj, other)
        value = (storage.array + _shared_index(fn, storage.keys, name, missing) * 8).load(PTR)
        return_if(fn, value.ne(0), value)
        fn.start(missing)
        fn.ret(lasting(fn, "absent"))
    fn.start(other)
    fn.ret(_field_in_dict(fn, obj, name))


@helper(PTR, is_cold=True)
def _field_in_dict(fn: Function, obj: Value, name: Value) -> None:
    """With unknown layouts this makes the dict, since nothing else tells the instance's attributes from its class's."""
    absent = lasting(fn, "absent")
    place = fn.variable(obj + INSTANCE_DICT.offset)
    is_managed = (layouts.TYPE_FLAGS.get(TYPE.get(obj)) & layouts.HAS_MANAGED_DICT).ne(0)
    with fn.when(~is_managed | (not probes.knows_private_layouts())):
        place.set(capi.call(fn, PTR, "_PyObject_GetDictPtr", obj))
        return_if(fn, place.get().eq(0), 0)
    mapping = place.get().load(PTR)
    return_if(fn, mapping.eq(0), absent)
    if probes.knows_private_layouts():
        # Comparing with a key that is no str could run its `__eq__`.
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
def put_field(fn: Function, obj: Value, name: Value, new: Passed) -> None:
    other = fn.label()
    if probes.knows_private_layouts():
        storage = _shared_storage(fn, obj, other)
        index = _shared_index(fn, storage.keys, name, other)
        place = storage.array + index * 8
        is_new = place.load(PTR).eq(0)
        with fn.when(storage.mapping.ne(0)):
            fn.jump_if(is_new, other, rare=True)
            tables.try_replace(fn, storage.mapping, place, new)
            fn.jump(other)
        with fn.when(~is_new):
            fn.ret(values.store(fn, place, new))
        return_if(fn, ~values.store(fn, place, new), 0, rare=True)
        _note_insertion(storage.array, index)
        fn.ret(fn.const(BOOL, 1))
    fn.start(other)
    fn.ret(_put_field_slowly(fn, obj, name, values.make(fn, new)))


def _note_insertion(array: Value, index: Value) -> None:
    count = layouts.VALUES_COUNT.add(array, 1).to(I64)
    if VALUES_PLACE == "embedded":
        offset = layouts.VALUES_CAPACITY.get(array).to(I64) * 8 + (count - 1)
    else:
        offset = layouts.VALUES_COUNT.offset - count
    (array + offset).store(index.to(U8))


@helper(BOOL, is_cold=True)
def _put_field_slowly(fn: Function, obj: Value, name: Value, new: Value) -> None:
    """Takes over a new reference, or null."""
    fail_if(fn, new.eq(0))
    with holding(obj):
        status = capi.call(fn, I32, "PyObject_GenericSetAttr", obj, name, new)
    release(new)
    fail_if(fn, status < 0)
    fn.ret(fn.const(BOOL, 1))
