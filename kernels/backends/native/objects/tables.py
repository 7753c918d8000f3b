"""Emits the operations on dicts. Each searches the table itself, and leaves all else to the C API."""

import contextlib
import ctypes
import functools
from collections.abc import Iterator

from sot_kernels.backends.native.entry import capi
from sot_kernels.backends.native.llvm.module import Function
from sot_kernels.backends.native.llvm.values import BOOL, I32, I64, PTR, U64, Value
from sot_kernels.backends.native.objects import layouts, probes, values
from sot_kernels.backends.native.objects.collector import may_be_in_cycle
from sot_kernels.backends.native.objects.hashing import Vacancy, find_by_position, find_in_dict
from sot_kernels.backends.native.objects.helpers import helper, lasting
from sot_kernels.backends.native.objects.kinds import full_depth, is_key
from sot_kernels.backends.native.objects.layouts import DICT_TAG
from sot_kernels.backends.native.objects.references import fail_if, holding, release, retain, return_if
from sot_kernels.backends.native.objects.values import Passed
from sot_kernels.backends.native.runtime.linking import permanent


@permanent
def _latest_version() -> ctypes.c_uint64:
    """A dict's version must never repeat. CPython's counter is private, so this one starts far above it."""
    return ctypes.c_uint64(1 << 63)


def try_replace(fn: Function, mapping: Value, place: Value, new: Passed) -> None:
    """Returns from a helper after replacing one of a dict's values, unless CPython has to hear of that."""
    unfit, tag = fn.label(), DICT_TAG.get(mapping)
    if layouts.WATCHER_BITS:
        fn.jump_if((tag & layouts.WATCHER_BITS).ne(0), unfit, rare=True)
    if layouts.DICTS_MAY_BE_UNTRACKED and new.form == "object":
        is_collected = (layouts.TYPE_FLAGS.get(layouts.TYPE.get(new.value)) & layouts.IS_COLLECTED).ne(0)
        fn.jump_if(is_collected & layouts.GC_NEXT.get(mapping).eq(0), unfit, rare=True)
    _note_change(fn, mapping)
    fn.ret(values.store(fn, place, new))
    fn.start(unfit)


def _note_change(fn: Function, mapping: Value) -> None:
    if layouts.TAG_HAS_VERSION:
        counter = fn.symbol("sot_dict_version", ctypes.addressof(_latest_version()))
        counter.store(version := counter.load(I64) + layouts.VERSION_STEP)
        DICT_TAG.set(mapping, version | DICT_TAG.get(mapping) & layouts.VERSION_STEP - 1)


def _try_add_item(fn: Function, mapping: Value, key: Passed, new: Passed, vacancy: Vacancy) -> None:
    """Returns from a helper after adding an item, unless the dict has to be rebuilt or CPython has to hear of it."""
    keys = layouts.DICT_KEYS.get(mapping)
    can_add = layouts.KEYS_ROOM.get(keys) > 0
    if layouts.WATCHER_BITS:
        can_add &= (DICT_TAG.get(mapping) & layouts.WATCHER_BITS).eq(0)
    if key.form == "object":
        is_text = layouts.TYPE.get(key.value).eq(lasting(fn, "str"))
        can_add &= is_text | layouts.KEYS_KIND.get(keys).eq(layouts.GENERAL_KEYS)
    with fn.when(can_add):
        fn.ret(_add_item(fn, mapping, values.make(fn, key), values.make(fn, new), vacancy))


@helper(BOOL)
def _add_item(fn: Function, mapping: Value, key: Value, value: Value, vacancy: Vacancy) -> None:
    """Takes over the references to the key and the value, of which either may be null."""
    with fn.when(key.eq(0) | value.eq(0), rare=True):
        capi.run(fn, "PyErr_Clear")
        release(key)
        release(value)
        fn.ret(fn.const(BOOL, 0))
    keys = layouts.DICT_KEYS.get(mapping)
    index = layouts.KEYS_COUNT.add(keys, 1) - 1
    layouts.KEYS_ROOM.add(keys, -1)
    layouts.KEYS_VERSION.set(keys, 0)
    layouts.SIZE.add(mapping, 1)
    _note_change(fn, mapping)
    # An unused index has all its bits set, so a mask writes one of any width.
    others = ~(fn.const(U64, 2**64 - 1) >> vacancy.spare_bits.to(U64)).to(I64)
    word = fn.emit(I64, f"load i64, {vacancy.place}, align 1") & (index | others)
    fn.statement(f"store {word}, {vacancy.place}, align 1")
    entries = keys + layouts.KEYS_INDICES + (fn.const(I64, 1) << layouts.KEYS_LOG_BYTES.get(keys).to(I64))
    has_hashes = layouts.KEYS_KIND.get(keys).eq(layouts.GENERAL_KEYS)
    entry = entries + index * has_hashes.select(fn.const(I64, 24), 16)
    entry.store(vacancy.key_hash)  # The key takes this place in an entry that has no hash.
    key_place = has_hashes.select(entry + 8, entry)
    key_place.store(key)
    (key_place + 8).store(value)
    if layouts.DICTS_MAY_BE_UNTRACKED:
        is_untracked = layouts.GC_NEXT.get(mapping).eq(0)
        with fn.when(is_untracked), fn.when(may_be_in_cycle(key) | may_be_in_cycle(value)):
            capi.run(fn, "PyObject_GC_Track", mapping)
    fn.ret(fn.const(BOOL, 1))


@contextlib.contextmanager
def boxed(fn: Function, table: Value, key: Passed) -> Iterator[Value]:
    """Yields the key as an object. The code inside is skipped if it is no key, or if memory has run out."""
    with holding(table):
        made = values.make(fn, key)
        with fn.when(made.ne(0)):
            is_surely_key = all(each.form != "object" for each in (key, *key.items))
            with fn.when(fn.const(BOOL, 1) if is_surely_key else is_key(fn, made, full_depth(fn))):
                yield made
            release(made)


def lookup(fn: Function, mapping: Value, key: Passed) -> Value:
    """Returns a borrowed reference, or null."""
    return (_lookup_int if key.form == "int" and probes.knows_private_layouts() else _lookup)(fn, mapping, key)


@helper(PTR)
def _lookup_int(fn: Function, mapping: Value, key: Passed) -> None:
    other = fn.label()
    fn.ret(find_by_position(fn, mapping, key, other).load(PTR))
    fn.start(other)
    fn.ret(_lookup(fn, mapping, key))


@helper(PTR)
def _lookup(fn: Function, mapping: Value, key: Passed) -> None:
    missing, unsure = fn.label(), fn.label()
    if probes.knows_private_layouts():
        fn.ret(find_in_dict(fn, mapping, key, missing, unsure).load(PTR))
        fn.start(missing)
        fn.ret(lasting(fn, "absent"))
    fn.start(unsure)
    fn.ret(_get_slowly(fn, mapping, key, False))


def remove(fn: Function, mapping: Value, key: Passed) -> Value:
    """Returns a new reference, or null."""
    return _get_slowly(fn, mapping, key, True)


@helper(PTR, is_cold=True)
def _get_slowly(fn: Function, mapping: Value, key: Passed, removes: bool) -> None:
    result = fn.variable(fn.const(PTR, 0))
    with boxed(fn, mapping, key) as made:
        value = capi.call(fn, PTR, "PyDict_GetItemWithError", mapping, made)
        result.set(retain(value.eq(0).select(lasting(fn, "absent"), value)))
        if removes:
            with fn.when(value.ne(0)):
                capi.call(fn, I32, "PyDict_DelItem", mapping, made)
    value = result.get()
    has_failed = value.eq(0) | capi.call(fn, PTR, "PyErr_Occurred").ne(0)
    if removes:
        return_if(fn, ~has_failed, value)
    else:
        # There is nothing to borrow if a stored key's `__eq__` has done away with the dict.
        with fn.when(~has_failed), fn.when(layouts.COUNT.get(value).ne(1)):
            release(value)
            fn.ret(value)
    capi.run(fn, "PyErr_Clear")
    release(value)
    fn.ret(fn.const(PTR, 0))


@helper(BOOL)
def insert(fn: Function, mapping: Value, key: Passed, new: Passed) -> None:
    other = fn.label()
    if probes.knows_private_layouts():
        add = functools.partial(_try_add_item, fn, mapping, key, new)
        try_replace(fn, mapping, find_in_dict(fn, mapping, key, other, other, add), new)
    fn.start(other)
    fn.ret(_insert_slowly(fn, mapping, key, new))


@helper(BOOL, is_cold=True)
def _insert_slowly(fn: Function, mapping: Value, key: Passed, new: Passed) -> None:
    status, value = fn.variable(fn.const(I32, -1)), values.make(fn, new)
    with fn.when(value.ne(0)), boxed(fn, mapping, key) as made:
        status.set(capi.call(fn, I32, "PyDict_SetItem", mapping, made, value))
    release(value)
    fail_if(fn, status.get() < 0)
    fn.ret(fn.const(BOOL, 1))
