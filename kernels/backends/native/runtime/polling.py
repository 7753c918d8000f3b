"""Asks Python whether a graph must be left at a poll."""

from sot_kernels.backends.native.entry import capi
from sot_kernels.backends.native.llvm import jit
from sot_kernels.backends.native.llvm.module import Function, Import, Module
from sot_kernels.backends.native.llvm.target import host
from sot_kernels.backends.native.llvm.values import BOOL, PTR, Value
from sot_kernels.backends.native.runtime.linking import UNOPTIMIZED, permanent
from sot_kernels.ir.graph import Interrupted, Paused, Poll


def terms_of(poll: Poll) -> tuple[object, ...]:
    """Returns all the objects that `goes_on` needs for this poll."""
    return poll.must_leave, Paused if poll.pauses else None, None, True, Interrupted


def goes_on(terms: Value) -> Value:
    """Returns whether the graph goes on. If it does not, the exception that goes with its exit, if any, is pending."""
    return terms.fn.call(BOOL, "sot_poll", terms, address=Import(_library(), "sot_poll"))


@permanent
def _library() -> jit.Library:
    module = Module(host())
    fn = Function(module, BOOL, [PTR])
    must_leave, pause, none, true, interrupted = (
        (fn.params[0] + (capi.TUPLE_ITEMS + 8 * at)).load(PTR) for at in range(5)
    )
    with fn.when(must_leave.ne(none)):
        result = capi.call(fn, PTR, "PyObject_CallNoArgs", must_leave)
        capi.run(fn, "Py_DecRef", result)
        with fn.when(result.eq(0)):
            places = [fn.scratch(24) + 8 * index for index in range(3)]
            capi.run(fn, "PyErr_Fetch", *places)
            capi.run(fn, "PyErr_NormalizeException", *places)
            capi.run(fn, "PyErr_SetObject", interrupted, places[1].load(PTR))
            for place in places:
                capi.run(fn, "Py_DecRef", place.load(PTR))
            fn.ret(fn.const(BOOL, 0))
        with fn.when(result.ne(true)):
            fn.ret(fn.const(BOOL, 1))
    with fn.when(pause.ne(none)):
        capi.run(fn, "PyErr_SetObject", pause, none)
    fn.ret(fn.const(BOOL, 0))
    module.define(fn, "sot_poll", exported=True, attributes=UNOPTIMIZED)
    return jit.Library(module, ["sot_poll"])
