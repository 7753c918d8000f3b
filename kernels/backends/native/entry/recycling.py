"""Lets a loop reuse the ndarrays of its earlier trips. Fresh large ones would cost a page fault for every page."""

from sot_kernels.backends.native.entry import boxing, capi
from sot_kernels.backends.native.entry.scope import Scope
from sot_kernels.backends.native.llvm.module import Function, Module
from sot_kernels.backends.native.llvm.values import I32, PTR, Value
from sot_kernels.backends.native.objects.references import retain
from sot_kernels.ir.graph import Node

_KEPT = 3  # Enough for a scheme that holds a previous, a current and a next state.


def new_array(scope: Scope, buffer: Node) -> Value:
    """A new reference. A node whose sizes never change holds on to its latest arrays, and takes one that is free."""
    fn = scope.fn
    place = fn.call(PTR, _find(fn.module), scope.references.address(scope.references.reserve(_KEPT)))
    with fn.when(place.load(PTR).eq(0), rare=True):
        place.store(scope.allocated(boxing.new_array(scope, buffer)))
    return retain(place.load(PTR))


def _find(module: Module) -> str:
    """`find(kept)` gives the slot of an array that nothing else holds, or else an empty slot."""
    fn = Function(module, PTR, [PTR])
    (kept,) = fn.params
    with fn.loop(0, 8 * _KEPT, 8) as offset:
        array = (kept + offset).load(PTR)
        with fn.when(array.eq(0)):
            fn.ret(kept + offset)
        with fn.when(array.load(I32).eq(1)):  # The low half of its reference count.
            fn.ret(kept + offset)
    capi.run(fn, "Py_DecRef", kept.load(PTR))
    kept.store(fn.const(PTR, 0))
    fn.ret(kept)
    return module.share(fn)
