"""Emits calls of Python objects. A builtin's C function is called directly, where it takes its arguments plainly.

That leaves out CPython's dispatch and its checks, and the tuple of arguments that a slot such as `__add__` would need.
"""

import ctypes
import types
from collections import defaultdict, deque
from collections.abc import Sequence
from typing import Literal

from sot_kernels.backends.native.entry import capi
from sot_kernels.backends.native.llvm.module import Function
from sot_kernels.backends.native.llvm.values import I32, I64, PTR, Value
from sot_kernels.backends.native.objects import collector, layouts
from sot_kernels.backends.native.objects.helpers import helper, lasting
from sot_kernels.backends.native.objects.references import retain, return_if

# How a C function takes what follows its receiver: as parameters, as an array with its length, or as those and null
# for the keywords. The last two ways are of slots that give a status, and stand for a bool and for None.
_Convention = Literal["plain", "array", "keywords", "test", "assignment"]
_Owner = Literal["function", "method", "slot"]

_BY_FLAGS: dict[int, tuple[_Convention, int | None]] = {  # With the number of arguments, if that is fixed.
    0x04: ("plain", 0),
    0x08: ("plain", 1),
    0x80: ("array", None),
    0x82: ("keywords", None),
}
_COEXISTS = 0x40  # This flag has no bearing on a call.
_BY_NAME: dict[str, tuple[int, _Convention, int]] = {  # The slot's number for `PyType_GetSlot` comes first.
    "__getitem__": (5, "plain", 1),
    "__setitem__": (3, "assignment", 2),
    "__delitem__": (3, "assignment", 1),
    "__add__": (40, "plain", 1),
    "__contains__": (41, "test", 1),
    "__iter__": (62, "plain", 0),
}

# In a quick call, these allocate what the collector tracks, and surely run no Python: they compare nothing, give no
# warning, and drop no last reference.
_ALLOCATORS = (
    *(list, tuple, deque, slice, iter, dict.__new__, tuple.__new__, dict.keys, dict.values, dict.items),
    *(list.__getitem__, list.__add__, tuple.__getitem__, tuple.__add__),
    *(cls.__iter__ for cls in (set, frozenset, deque)),
    *(getattr(cls, name) for cls in (str, bytes) for name in ("split", "rsplit", "splitlines", "partition")),
)
_EMPTY_TABLES = (dict, 0), (set, 0), (defaultdict, 1)  # With more arguments, they would compare keys.
_CONSTANT_TIME = (
    *(deque.append, deque.appendleft, deque.pop, deque.popleft, set.pop),
    *(dict.keys, dict.values, dict.items, dict.popitem, iter, slice, ord),
)


def only_allocates(function: object, count: int) -> bool:
    """Returns whether a quick call with so many arguments can do without the collector."""
    is_empty_table = any(function is cls and count == wanted for cls, wanted in _EMPTY_TABLES)
    return is_empty_table or any(function is each for each in _ALLOCATORS)


def may_scan(function: object) -> bool:
    """Returns whether a quick call may take longer for a longer container."""
    return not any(function is each for each in _CONSTANT_TIME)


def vectorcall(fn: Function, function: Value, *args: Value) -> Value:
    """Returns a new reference, or null with an exception pending."""
    return capi.call(fn, PTR, "PyObject_Vectorcall", function, *_as_array(fn, args), fn.const(PTR, 0))


def _as_array(fn: Function, args: Sequence[Value]) -> tuple[Value, Value]:
    array = fn.scratch(8 * len(args))
    for index, arg in enumerate(args):
        (array + 8 * index).store(arg)
    return array, fn.const(I64, len(args))


def call_quickly(fn: Function, function: object, loaded: Value, args: Sequence[Value], is_hot: bool) -> Value:
    """As `vectorcall`, for a quick call of a function that is known now, and that the code has `loaded`."""
    defers = collector.RUNS_IN_ALLOCATIONS and only_allocates(function, len(args))
    if is_hot and (route := _route(function, len(args))):
        return _call_directly(fn, *route, defers, loaded, tuple(args))
    return _call_deferring(fn, loaded, *_as_array(fn, args)) if defers else vectorcall(fn, loaded, *args)


def _route(function: object, count: int) -> tuple[_Owner, _Convention] | None:
    """Returns where the C function lies and how it is called, unless that is not known or the count is wrong."""
    if type(function) is types.WrapperDescriptorType and function.__name__ in _BY_NAME:
        number, convention, wanted = _BY_NAME[function.__name__]
        code = layouts.word(id(function) + layouts.SLOT_CODE.offset)
        is_that_slot = code == layouts.slot_of(function.__objclass__, number)
        return ("slot", convention) if is_that_slot and count - 1 == wanted else None
    owner: _Owner
    if type(function) is types.MethodDescriptorType and count:
        owner, definition, count = "method", layouts.METHOD_DEFINITION, count - 1
    elif type(function) is types.BuiltinFunctionType:
        owner, definition = "function", layouts.FUNCTION_DEFINITION
    else:
        return None
    address = layouts.word(id(function) + definition.offset) + layouts.DEFINITION_FLAGS.offset
    found = _BY_FLAGS.get(ctypes.c_int.from_address(address).value & ~_COEXISTS)
    return (owner, found[0]) if found and found[1] in (None, count) else None


@helper(PTR)
def _call_deferring(fn: Function, function: Value, array: Value, count: Value) -> None:
    with collector.deferred(fn):
        result = capi.call(fn, PTR, "PyObject_Vectorcall", function, array, count, fn.const(PTR, 0))
    fn.ret(result)


@helper(PTR)
def _call_directly(
    fn: Function, owner: _Owner, convention: _Convention, defers: bool, function: Value, args: tuple[Value, ...]
) -> None:
    if owner == "function":
        code = layouts.DEFINITION_CODE.get(layouts.FUNCTION_DEFINITION.get(function))
        args = layouts.FUNCTION_SELF.get(function), *args
    else:
        with fn.when(layouts.TYPE.get(args[0]).ne(layouts.DESCRIPTOR_CLASS.get(function)), rare=True):
            fn.ret(_call_deferring(fn, function, *_as_array(fn, args)) if defers else vectorcall(fn, function, *args))
        is_slot = owner == "slot"
        definition = layouts.METHOD_DEFINITION.get(function)
        code = layouts.SLOT_CODE.get(function) if is_slot else layouts.DEFINITION_CODE.get(definition)
    if defers:
        with collector.deferred(fn):
            result = _call_code(fn, code, convention, *args)
    else:
        result = _call_code(fn, code, convention, *args)
    fn.ret(result)


def _call_code(fn: Function, code: Value, convention: _Convention, receiver: Value, *args: Value) -> Value:
    null = fn.const(PTR, 0)
    if convention == "plain":
        return fn.call(PTR, code, receiver, *(args or [null]))
    if convention in ("array", "keywords"):
        return fn.call(PTR, code, receiver, *_as_array(fn, args), *[null] * (convention == "keywords"))
    is_deletion = convention == "assignment" and len(args) == 1
    status = fn.call(I32, code, receiver, *args, *[null] * is_deletion)
    return_if(fn, status < 0, 0, rare=True)
    if convention == "test":
        return retain(status.ne(0).select(lasting(fn, "true"), lasting(fn, "false")))
    return retain(lasting(fn, "none"))
