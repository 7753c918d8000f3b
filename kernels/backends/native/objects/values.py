"""Hands values to helpers unboxed, so that an object is made only if one is needed."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, NamedTuple

from sot_kernels.backends.native.entry import capi
from sot_kernels.backends.native.llvm.module import Function
from sot_kernels.backends.native.llvm.values import BOOL, I64, PTR, U64, Value
from sot_kernels.backends.native.objects import collector, ints, probes
from sot_kernels.backends.native.objects.helpers import helper, lasting
from sot_kernels.backends.native.objects.layouts import COUNT, LIST_ITEMS, NUMBER, SHARED_INTS, TUPLE_ITEMS, TYPE
from sot_kernels.backends.native.objects.references import fail_if, release, release_inline, retain, return_if

WORDS = "float", "float64", "either", "int64"  # The forms of the numbers that a single store overwrites.


class Passed(NamedTuple):
    """A borrowed object, a number, or a tuple of such that has not been made."""

    form: Literal["object", "int", "int64", "float", "float64", "either", "tuple"]
    word: Value | None = None  # The pointer or the number.
    cls: Value | None = None  # Of a number that is either a `float` or an `np.float64`.
    items: tuple[Passed, ...] = ()

    @property
    def value(self) -> Value:
        assert self.word is not None
        return self.word

    def number_class(self, fn: Function) -> Value:
        return lasting(fn, self.form) if self.cls is None else self.cls


def make(fn: Function, passed: Passed) -> Value:
    """Returns a new reference, or null. It runs no other code."""
    if passed.form == "object":
        return retain(passed.value)
    if passed.form == "float":
        return capi.call(fn, PTR, "PyFloat_FromDouble", passed.value)
    if passed.form == "tuple":
        return make_sequence(fn, tuple, passed.items)
    return _make_int(fn, passed.value) if passed.form == "int" else _make_number(fn, passed)


def make_sequence(fn: Function, cls: type, values: Sequence[Passed]) -> Value:
    """Returns a new tuple or list, or null."""
    made = [make(fn, each) for each in values]
    array = fn.scratch(8 * len(made))
    for index, each in enumerate(made):
        (array + 8 * index).store(each)
    return _gather(fn, cls, array, fn.const(I64, len(made)))


@helper(PTR)
def _gather(fn: Function, cls: type, array: Value, count: Value) -> None:
    """Takes over the references in the array, of which any may be null.

    A tuple that cannot be part of a cycle is untracked, as the collector would leave it on first meeting it.
    """
    with collector.deferred(fn):
        result = capi.call(fn, PTR, "PyTuple_New" if cls is tuple else "PyList_New", count)
    untracks = cls is tuple and probes.knows_private_layouts()
    is_tracked = fn.variable(fn.const(BOOL, 0))
    failed = fn.label()
    fn.jump_if(result.eq(0), failed, rare=True)
    items = result + TUPLE_ITEMS if cls is tuple else LIST_ITEMS.get(result)
    with fn.loop(0, count * 8, 8) as offset:
        item = (array + offset).load(PTR)
        fn.jump_if(item.eq(0), failed, rare=True)
        (items + offset).store(item)
        (array + offset).store(fn.const(PTR, 0))
        if untracks:
            is_tracked.set(is_tracked.get() | collector.may_be_in_cycle(item))
    if untracks:
        with fn.when(~is_tracked.get()):
            capi.run(fn, "PyObject_GC_UnTrack", result)
    fn.ret(result)
    fn.start(failed)
    release(result)
    with fn.loop(0, count * 8, 8) as offset:
        release((array + offset).load(PTR))
    fn.ret(fn.const(PTR, 0))


@helper(PTR)
def _make_int(fn: Function, number: Value) -> None:
    index = number - SHARED_INTS.start
    with fn.when(index.to(U64) < len(SHARED_INTS)):
        fn.ret(retain((lasting(fn, "shared_ints") + TUPLE_ITEMS + index * 8).load(PTR)))
    fn.ret(capi.call(fn, PTR, "PyLong_FromLongLong", number))


@helper(PTR)
def _make_number(fn: Function, number: Passed) -> None:
    cls = number.number_class(fn)
    if number.form == "either":
        with fn.when(cls.eq(lasting(fn, "float"))):  # These have a free list.
            fn.ret(capi.call(fn, PTR, "PyFloat_FromDouble", number.value))
    result = capi.call(fn, PTR, "_PyObject_New", cls)
    with fn.when(result.ne(0)):
        (result + NUMBER).store(number.value)
    fn.ret(result)


def overwrite(fn: Function, old: Value, new: Passed, unfit: str) -> None:
    """Gives the new value to the old object if only its container refers to that, and else jumps to the label."""
    if new.form == "object" or (new.form == "int" and not probes.knows_private_layouts()):
        fn.jump(unfit)
        fn.start(fn.label())
        return
    fn.jump_if(COUNT.get(old).ne(1), unfit, rare=new.form != "int")
    fn.jump_if(TYPE.get(old).ne(new.number_class(fn)), unfit, rare=True)
    if new.form == "int":
        ints.overwrite(old, new.value, unfit)
    else:
        (old + NUMBER).store(new.value)


@helper(BOOL)
def store(fn: Function, place: Value, new: Passed) -> None:
    """Puts a value, which is no unmade tuple, in place of a reference or of null. Returns whether it could."""
    old, unfit = place.load(PTR), fn.label()
    fn.jump_if(old.eq(0), unfit, rare=True)
    overwrite(fn, old, new, unfit)
    fn.ret(fn.const(BOOL, 1))
    fn.start(unfit)
    made = make(fn, new)
    if new.form != "object":
        fail_if(fn, made.eq(0))
    place.store(made)
    return_if(fn, old.eq(0), 1, rare=True)
    release_inline(old)
    fn.ret(fn.const(BOOL, 1))
