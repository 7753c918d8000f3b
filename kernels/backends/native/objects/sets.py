"""Emits the operations on sets. Each searches the table itself, and leaves all else to the C API."""

import functools

from sot_kernels.backends.native.entry import capi
from sot_kernels.backends.native.llvm.module import Function
from sot_kernels.backends.native.llvm.values import I32, I64, Value
from sot_kernels.backends.native.objects import layouts, probes, values
from sot_kernels.backends.native.objects.hashing import Vacancy, find_in_set
from sot_kernels.backends.native.objects.helpers import helper
from sot_kernels.backends.native.objects.references import fail_if, release_inline
from sot_kernels.backends.native.objects.tables import boxed
from sot_kernels.backends.native.objects.values import Passed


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


def _try_add_member(fn: Function, members: Value, key: Passed, vacancy: Vacancy) -> None:
    """Returns from a helper after adding a key, unless the table has to grow."""
    fill = layouts.SET_FILL.get(members) + layouts.SET_KEY.get(vacancy.place).eq(0).to(I64)
    with fn.when(fill * 5 < layouts.SET_MASK.get(members) * 3):
        made = values.make(fn, key)
        fail_if(fn, made.eq(0), -1)
        layouts.SET_KEY.set(vacancy.place, made)
        layouts.SET_HASH.set(vacancy.place, vacancy.key_hash)
        layouts.SET_FILL.set(members, fill)
        layouts.LENGTHS[set].add(members, 1)
        fn.ret(fn.const(I32, 0))


@helper(I32)
def add_member(fn: Function, members: Value, key: Passed) -> None:
    """Returns 0, or -1 if it fails."""
    other = fn.label()
    if probes.knows_private_layouts():
        find_in_set(fn, members, key, other, other, functools.partial(_try_add_member, fn, members, key))
        fn.ret(fn.const(I32, 0))
    fn.start(other)
    fn.ret(_call_on_set(fn, "PySet_Add", members, key))


@helper(I32)
def discard_member(fn: Function, members: Value, key: Passed) -> None:
    """Returns 1 if the key was there and else 0, or -1 if it fails."""
    missing, unsure = fn.label(), fn.label()
    if probes.knows_private_layouts():
        entry = find_in_set(fn, members, key, missing, unsure)
        stored = layouts.SET_KEY.get(entry)
        layouts.SET_KEY.set(entry, fn.symbol("sot_deleted_key", probes.deleted_key()))
        layouts.SET_HASH.set(entry, layouts.DELETED_HASH)
        layouts.LENGTHS[set].add(members, -1)
        release_inline(stored)
        fn.ret(fn.const(I32, 1))
        fn.start(missing)
        fn.ret(fn.const(I32, 0))
    fn.start(unsure)
    fn.ret(_call_on_set(fn, "PySet_Discard", members, key))


@helper(I32, is_cold=True)
def _call_on_set(fn: Function, function: str, members: Value, key: Passed) -> None:
    status = fn.variable(fn.const(I32, -1))
    with boxed(fn, members, key) as made:
        status.set(capi.call(fn, I32, function, members, made))
    fail_if(fn, status.get() < 0, -1)
    fn.ret(status.get())
