"""Emits the operations on dicts and sets. Each searches the table itself, and leaves all else to the C API."""

import contextlib
import ctypes
from collections.abc import Iterator

from sot_kernels.backends.native.entry import capi
from sot_kernels.backends.native.llvm.module import Function
from sot_kernels.backends.native.llvm.values import BOOL, I32, I64, PTR, Value
from sot_kernels.backends.native.objects import layouts, probes, values
from sot_kernels.backends.native.objects.hashing import find_in_dict, find_in_set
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
    if layouts.TAG_HAS_VERSION:
        counter = fn.symbol("sot_dict_version", ctypes.addressof(_latest_version()))
        counter.store(version := counter.load(I64) + layouts.VERSION_STEP)
        DICT_TAG.set(mapping, version | tag & layouts.VERSION_STEP - 1)
    fn.ret(values.store(fn, place, new))
    fn.start(unfit)


@contextlib.contextmanager
def _boxed(fn: Function, table: Value, key: Passed) -> Iterator[Value]:
    """Yields the key as an object. The code inside is skipped if it is no key, or if memory has run out."""
    with holding(table):
        made = values.make(fn, key)
        with fn.when(made.ne(0)):
            is_surely_key = all(each.form != "object" for each in (key, *key.items))
            with fn.when(fn.const(BOOL, 1) if is_surely_key else is_key(fn, made, full_depth(fn))):
                yield made
            release(made)


@helper(PTR)
def lookup(fn: Function, mapping: Value, key: Passed) -> None:
    """Returns a borrowed reference, or null."""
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
    with _boxed(fn, mapping, key) as made:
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
        try_replace(fn, mapping, find_in_dict(fn, mapping, key, other, other), new)
    fn.start(other)
    fn.ret(_insert_slowly(fn, mapping, key, new))


@helper(BOOL, is_cold=True)
def _insert_slowly(fn: Function, mapping: Value, key: Passed, new: Passed) -> None:
    status, value = fn.variable(fn.const(I32, -1)), values.make(fn, new)
    with fn.when(value.ne(0)), _boxed(fn, mapping, key) as made:
        status.set(capi.call(fn, I32, "PyDict_SetItem", mapping, made, value))
    release(value)
    fail_if(fn, status.get() < 0)
    fn.ret(fn.const(BOOL, 1))


@helper(I32)
def has_member(fn: Function, members: Value, key: Passed) -> None:
    """Returns 1 or 0, or -1 if it fails."""
    missing, unsure = fn.label(), fn.label()
    if probes.knows_private_layouts():
        find_in_set(fn, members, key, missing, unsure)
        fn.ret(fn.const(I32, 1))
        fn.start(missing)
        fn.ret(fn.const(I32, 0))
    fn.start(unsure)
    fn.ret(_call_on_set(fn, "PySet_Contains", members, key))


@helper(I32)
def add_member(fn: Function, members: Value, key: Passed) -> None:
    """Returns 0, or -1 if it fails. A key that is an object already gains nothing from a search beforehand."""
    other = fn.label()
    if probes.knows_private_layouts() and key.form != "object":
        find_in_set(fn, members, key, other, other)
        fn.ret(fn.const(I32, 0))
    fn.start(other)
    fn.ret(_call_on_set(fn, "PySet_Add", members, key))


@helper(I32, is_cold=True)
def _call_on_set(fn: Function, function: str, members: Value, key: Passed) -> None:
    status = fn.variable(fn.const(I32, -1))
    with _boxed(fn, members, key) as made:
        status.set(capi.call(fn, I32, function, members, made))
    fail_if(fn, status.get() < 0, -1)
    fn.ret(status.get())
