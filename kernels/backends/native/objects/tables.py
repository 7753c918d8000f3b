"""Emits the operations on dicts and sets. Each searches the table itself, and leaves all else to the C API."""

import contextlib
import ctypes
from collections.abc import Callable, Iterator

from sot_kernels.backends.native.entry import capi
from sot_kernels.backends.native.llvm.module import Function
from sot_kernels.backends.native.llvm.values import BOOL, I32, I64, PTR, U64, Value
from sot_kernels.backends.native.objects import layouts, probes, values
from sot_kernels.backends.native.objects.hashing import MISSING, UNSURE, find_in_dict, find_in_set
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


def _find(fn: Function, find: Callable[[Function, Value, Passed], Value], table: Value, key: Passed) -> Value:
    return (find(fn, table, key) if probes.knows_private_layouts() else fn.const(I64, UNSURE)).to(U64)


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
    found = _find(fn, find_in_dict, mapping, key)
    with fn.when(found.eq(UNSURE), rare=True):
        value = _get_slowly(fn, mapping, key, fn.const(BOOL, 0))
        return_if(fn, value.eq(0), 0)
        is_orphan = layouts.COUNT.get(value).eq(1)  # A stored key's `__eq__` has done away with the dict.
        release(value)
        fn.ret(is_orphan.select(fn.const(PTR, 0), value))
    return_if(fn, found.eq(MISSING), lasting(fn, "absent"))
    fn.ret(found.to(PTR).load(PTR))


@helper(PTR)
def remove(fn: Function, mapping: Value, key: Passed) -> None:
    """Returns a new reference, or null."""
    with fn.when(_find(fn, find_in_dict, mapping, key).eq(MISSING)):
        fn.ret(retain(lasting(fn, "absent")))
    fn.ret(_get_slowly(fn, mapping, key, fn.const(BOOL, 1)))


@helper(PTR, is_cold=True)
def _get_slowly(fn: Function, mapping: Value, key: Passed, removes: Value) -> None:
    """Returns a new reference, or null."""
    result = fn.variable(fn.const(PTR, 0))
    with _boxed(fn, mapping, key) as made:
        value = capi.call(fn, PTR, "PyDict_GetItemWithError", mapping, made)
        result.set(retain(value.eq(0).select(lasting(fn, "absent"), value)))
        with fn.when(value.ne(0) & removes):
            capi.call(fn, I32, "PyDict_DelItem", mapping, made)
    with fn.when(capi.call(fn, PTR, "PyErr_Occurred").ne(0)):
        capi.run(fn, "PyErr_Clear")
        release(result.get())
        result.set(0)
    fn.ret(result.get())


@helper(BOOL)
def insert(fn: Function, mapping: Value, key: Passed, new: Passed) -> None:
    found = _find(fn, find_in_dict, mapping, key)
    with fn.when(found > UNSURE):
        try_replace(fn, mapping, found.to(PTR), new)
    status, value = fn.variable(fn.const(I32, -1)), values.make(fn, new)
    with fn.when(value.ne(0)), _boxed(fn, mapping, key) as made:
        status.set(capi.call(fn, I32, "PyDict_SetItem", mapping, made, value))
    release(value)
    fail_if(fn, status.get() < 0)
    fn.ret(fn.const(BOOL, 1))


@helper(I32)
def has_member(fn: Function, members: Value, key: Passed) -> None:
    """Returns 1 or 0, or -1 if it fails."""
    found = _find(fn, find_in_set, members, key)
    with fn.when(found.eq(UNSURE), rare=True):
        _return_from_set(fn, "PySet_Contains", members, key)
    fn.ret(found.ne(MISSING).to(I32))


@helper(I32)
def add_member(fn: Function, members: Value, key: Passed) -> None:
    """Returns 0, or -1 if it fails."""
    return_if(fn, _find(fn, find_in_set, members, key) > UNSURE, 0)
    _return_from_set(fn, "PySet_Add", members, key)


def _return_from_set(fn: Function, function: str, members: Value, key: Passed) -> None:
    status = fn.variable(fn.const(I32, -1))
    with _boxed(fn, members, key) as made:
        status.set(capi.call(fn, I32, function, members, made))
    fail_if(fn, status.get() < 0, -1)
    fn.ret(status.get())
