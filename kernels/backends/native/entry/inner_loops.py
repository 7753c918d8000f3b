"""Applies a ufunc to scalars by calling its own inner loop, in C, on one element.

Usually that is all. But the loop may raise a floating-point flag, set an exception, or warn, as SciPy's do under
`scipy.special.errstate`. Then all trace of it is dropped and the node's Python function is called after all, so that
NumPy reports it at the user's line. To catch a warning before it is shown, the list of warning filters swaps contents
with a list of our own while the loop runs. The GIL is held throughout, so no other thread can see that.
"""

import ctypes
import functools
import sys
import types
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from sot_kernels.backends.native import numbers
from sot_kernels.backends.native.entry import capi
from sot_kernels.backends.native.entry.exits import Exits
from sot_kernels.backends.native.entry.scope import Scope
from sot_kernels.backends.native.llvm.module import Function, Module
from sot_kernels.backends.native.llvm.values import BOOL, I32, I64, PTR, Value
from sot_kernels.backends.native.math import Number
from sot_kernels.ir.graph import Node
from sot_kernels.ir.views import DType

_CAPSULE = b"numpy_1.24_ufunc_call_info"  # NumPy will change the name if it changes `_CallInfo`.
_CELL = 16  # The bytes set aside for each operand.
_LIST_SIZE, _LIST_ITEMS, _LIST_ROOM = (object.__basicsize__ + 8 * index for index in range(3))

_heard: list[str] = []
# The first filter notes a warning's text and does not match, since `append` gives None. The second hides the warning.
_LISTENING = [
    ("ignore", types.SimpleNamespace(match=_heard.append), Warning, None, 0),
    ("ignore", None, Warning, None, 0),
]


class _CallInfo(ctypes.Structure):
    _fields_ = (
        ("loop", ctypes.c_void_p),
        ("context", ctypes.c_void_p),
        ("data", ctypes.c_void_p),
        ("needs_python", ctypes.c_bool),
    )


class _UfuncLoop(NamedTuple):
    address: np.int64  # Of its `_CallInfo`.
    capsule: object  # It owns that memory.
    leaves_flags: bool  # Whether floating-point flags may be up when it returns. Reading them takes some 10 ns.


@functools.cache
def _can_hear_warnings() -> bool:
    """Returns whether one list holds the filters, and lists are laid out as this module expects."""
    size, items = (ctypes.c_int64.from_address(id(_LISTENING) + each).value for each in (_LIST_SIZE, _LIST_ITEMS))
    return (
        not getattr(sys.flags, "context_aware_warnings", False)
        and list.__basicsize__ == _LIST_ROOM + 8
        and size == len(_LISTENING)
        and ctypes.c_int64.from_address(items).value == id(_LISTENING[0])
    )


@functools.lru_cache(maxsize=256)
def _find_loop(ufunc: Any, dtypes: tuple[DType, ...]) -> _UfuncLoop | None:
    """Returns the loop that NumPy would choose for the inputs among these dtypes, if it has exactly these dtypes."""
    try:
        resolved, capsule = ufunc._resolve_dtypes_and_context((*dtypes[: ufunc.nin], *[None] * ufunc.nout))
        ufunc._get_strided_loop(capsule)
        address = capi.capsule_pointer(capsule, _CAPSULE)
    except (AttributeError, TypeError, ValueError):
        return None
    is_plain = resolved == dtypes and not _CallInfo.from_address(address).needs_python
    return _UfuncLoop(np.int64(address), capsule, not _is_scipys(ufunc)) if is_plain else None


def _is_scipys(ufunc: np.ufunc) -> bool:
    """Each of SciPy's loops ends by clearing the flags, which it turns into errors of its own."""
    module = sys.modules.get("scipy.special._ufuncs")
    return type(module) is types.ModuleType and vars(module).get(ufunc.__name__) is ufunc


def _dtypes(node: Node) -> tuple[DType, ...]:
    return *(box.value.dtype for box in node.attr.boxes), *node.attr.short_cut.results


def has_loop(node: Node) -> bool:
    return _can_hear_warnings() and _find_loop(node.attr.short_cut.detail, _dtypes(node)) is not None


def _call_in_python(function: Callable[..., Any], count: int, dtypes: tuple[DType, ...], address: int) -> None:
    """Reads `count` arguments from the cells at this address, and writes the results to the cells after them."""
    _heard.clear()
    cells = ctypes.string_at(address, _CELL * count)
    results = function(*(np.frombuffer(cells, dtypes[index], 1, _CELL * index)[0] for index in range(count)))
    for index, result in enumerate(results if type(results) is tuple else [results], count):
        ctypes.memmove(address + _CELL * index, dtypes[index].type(result).tobytes(), dtypes[index].itemsize)


class InnerLoops:
    def __init__(self, scope: Scope, exits: Exits) -> None:
        self.scope, self.exits = scope, exits

    def emit(self, node: Node) -> list[Number]:
        """Returns the ufunc's results."""
        scope, fn, dtypes, count = self.scope, self.scope.fn, _dtypes(node), len(node.attr.boxes)
        loop = _find_loop(node.attr.short_cut.detail, dtypes)
        assert loop
        scope.constant(loop.capsule)
        filters = self._filters()
        cells = fn.scratch(_CELL * len(dtypes))
        for index, box in enumerate(node.attr.boxes):
            numbers.store(cells + _CELL * index, scope.scalar(box.value))
        again = functools.partial(_call_in_python, node.attr.function, count, dtypes)
        constants = map(scope.constant, (loop.address, again, _LISTENING, _heard))
        applier = _applier(fn.module, len(dtypes), loop.leaves_flags)
        self.exits.require(fn.call(BOOL, applier, cells, filters, *constants), node.attr.exit)
        return [numbers.load(cells + _CELL * index, dtypes[index]) for index in range(count, len(dtypes))]

    def _filters(self) -> Value:
        """Returns the list of warning filters, which is looked up once in a run."""
        scope, fn = self.scope, self.scope.fn
        slot = scope.lasting_slot("warning filters")
        with fn.when(slot.load(PTR).eq(0), rare=True):
            constants = map(scope.constant, (vars(warnings), "filters", list, _LISTENING))
            slot.store(fn.call(PTR, _list_finder(fn.module), *constants))
        return slot.load(PTR)


def _list_finder(module: Module) -> str:
    """Returns a function that gives a new reference to a dict's item if that is a list, or else to a default."""
    fn = Function(module, PTR, [PTR] * 4)
    names, key, list_type, default = fn.params
    found = capi.call(fn, PTR, "PyDict_GetItem", names, key)
    found = found.eq(0).select(default, found)
    found = (found + capi.OBJECT_TYPE).load(PTR).eq(list_type).select(found, default)
    capi.run(fn, "Py_IncRef", found)
    fn.ret(found)
    return module.share(fn)


def _swap_contents(first: Value, second: Value) -> None:
    for offset in _LIST_SIZE, _LIST_ITEMS, _LIST_ROOM:
        here, there = first + offset, second + offset
        mine, yours = here.load(I64), there.load(I64)
        here.store(yours)
        there.store(mine)


def _applier(module: Module, operands: int, reads_flags: bool) -> str:
    """Returns a function that fills in the results' cells. It gives false, with an exception set, if it cannot."""
    fn = Function(module, BOOL, [PTR] * 6)
    cells, filters, boxed_info, again, listening, heard = fn.params
    pointers, steps, length = (fn.allocate(f"[{size} x i64]") for size in (operands, operands, 1))
    for index in range(operands):
        (pointers + 8 * index).store(cells + _CELL * index)
        (steps + 8 * index).store(fn.const(I64, 0))
    length.store(fn.const(I64, 1))
    info = (boxed_info + capi.SCALAR_VALUE).load(PTR)
    loop, context, data = (
        (info + each.offset).load(PTR) for each in (_CallInfo.loop, _CallInfo.context, _CallInfo.data)
    )

    _swap_contents(filters, listening)
    status = fn.call(I32, loop, context, pointers, length, steps, data)
    _swap_contents(filters, listening)
    if reads_flags:  # One that was raised earlier merely costs a call in Python, since reading the flags clears them.
        status |= capi.call(fn, I32, "PyUFunc_getfperr")
    error = capi.call(fn, PTR, "PyErr_Occurred")
    with fn.when(status.eq(0) & error.eq(0) & (heard + _LIST_SIZE).load(I64).eq(0)):
        fn.ret(fn.const(BOOL, 1))

    capi.run(fn, "PyErr_Clear")
    address = capi.call(fn, PTR, "PyLong_FromVoidPtr", cells)
    with fn.when(address.eq(0)):
        fn.ret(fn.const(BOOL, 0))
    result = capi.call(fn, PTR, "PyObject_CallOneArg", again, address)
    for each in address, result:
        capi.run(fn, "Py_DecRef", each)
    capi.call(fn, I32, "PyUFunc_getfperr")  # NumPy has reported these flags, so they must not trip the graph's wire.
    fn.ret(result.ne(0))
    return module.share(fn)
