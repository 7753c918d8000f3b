"""Emits the tests of what kind of object something is. None of them runs Python or allocates."""

from sot_kernels.backends.native.entry import capi
from sot_kernels.backends.native.llvm.module import Function
from sot_kernels.backends.native.llvm.values import BOOL, I32, I64, PTR, U8, Value
from sot_kernels.backends.native.objects import layouts
from sot_kernels.backends.native.objects.helpers import helper, lasting
from sot_kernels.backends.native.objects.layouts import SIZE, TUPLE_ITEMS, TYPE, TYPE_COMPARE, TYPE_HASH
from sot_kernels.backends.native.objects.references import return_if
from sot_kernels.backends.native.objects.sequences import items_of
from sot_kernels.ir.objects import DEEPEST_DATA

_HAS_ZONE = 24  # The offset of `hastzinfo`, after the header and the hash, as `datetime.h` declares it.


def is_one_of(cls: Value, *names: str) -> Value:
    first, *others = (cls.eq(lasting(cls.fn, name)) for name in names)
    for other in others:
        first |= other
    return first


def compares_as(cls: Value, name: str) -> Value:
    """Returns whether a class has the hash and the comparisons of `tuple` or of `object`."""
    base = lasting(cls.fn, name)
    return TYPE_COMPARE.get(cls).eq(TYPE_COMPARE.get(base)) & TYPE_HASH.get(cls).eq(TYPE_HASH.get(base))


def full_depth(fn: Function) -> Value:
    return fn.const(I64, DEEPEST_DATA)


def _return_whether_atom(fn: Function, obj: Value) -> None:
    """A `datetime` with no zone counts as one."""
    cls = TYPE.get(obj)
    with fn.when(is_one_of(cls, "datetime")):
        fn.ret((obj + _HAS_ZONE).load(U8).eq(0))
    atoms = lasting(fn, "atoms")
    with fn.loop(0, SIZE.get(atoms) * 8, 8) as offset:
        return_if(fn, (atoms + TUPLE_ITEMS + offset).load(PTR).eq(cls), 1)
    fn.ret(fn.const(BOOL, 0))


@helper(BOOL)
def is_key(fn: Function, obj: Value, depth: Value) -> None:
    cls = TYPE.get(obj)
    return_if(fn, is_one_of(cls, "str", "int", "float"), 1)
    with fn.when(compares_as(cls, "tuple")):
        return_if(fn, depth <= 0, 0)
        with fn.loop(0, SIZE.get(obj) * 8, 8) as offset:
            return_if(fn, ~is_key(fn, (obj + TUPLE_ITEMS + offset).load(PTR), depth - 1), 0)
        fn.ret(fn.const(BOOL, 1))
    return_if(fn, compares_as(cls, "object"), 1)
    with fn.when(is_one_of(cls, "frozenset")):
        return_if(fn, depth <= 0, 0)
        table = layouts.SET_TABLE.get(obj)
        with fn.loop(0, layouts.SET_MASK.get(obj) + 1) as at:
            member = layouts.SET_KEY.get(table + at * layouts.SET_ENTRY_BYTES)
            with fn.when(member.ne(0)):  # The marker of a deleted entry compares as `object` does.
                return_if(fn, ~is_key(fn, member, depth - 1), 0)
        fn.ret(fn.const(BOOL, 1))
    _return_whether_atom(fn, obj)


@helper(BOOL)
def is_data(fn: Function, obj: Value, depth: Value) -> None:
    cls = TYPE.get(obj)
    return_if(fn, is_one_of(cls, "str", "int", "float"), 1)
    with fn.when(is_one_of(cls, "tuple", "list")):
        return_if(fn, depth <= 0, 0)
        items = items_of(obj)
        with fn.loop(0, SIZE.get(obj) * 8, 8) as offset:
            return_if(fn, ~is_data(fn, (items + offset).load(PTR), depth - 1), 0)
        fn.ret(fn.const(BOOL, 1))
    with fn.when(cls.eq(lasting(fn, "ndarray"))):
        kind = ((obj + capi.ARRAY_DTYPE).load(PTR) + capi.DTYPE_KIND).load(U8)
        for letter in b"fibuc":
            return_if(fn, kind.eq(letter), 1)
        fn.ret(fn.const(BOOL, 0))
    _return_whether_atom(fn, obj)


@helper(BOOL)
def is_array(fn: Function, obj: Value, dtype_number: Value, rank: Value) -> None:
    return_if(fn, TYPE.get(obj).ne(lasting(fn, "ndarray")), 0)
    number = ((obj + capi.ARRAY_DTYPE).load(PTR) + capi.DTYPE_NUMBER).load(I32)
    fn.ret(number.eq(dtype_number) & (obj + capi.ARRAY_RANK).load(I32).eq(rank))
