"""Keeps the cyclic garbage collector out of a graph's allocations, and gives it its turn at other points.

CPython 3.11 collects inside whichever allocation passes the threshold. So a loop that builds a large structure has
that traversed again and again, and any allocation may run a finalizer. Later versions wait for the next bytecode.
Here the collector is switched off around single allocations, which still count towards its threshold. No Python code
runs meanwhile, so none can see that. A collection that is due then happens at the next poll or ordinary allocation.
"""

import contextlib
import sys
from collections.abc import Iterator

from sot_kernels.backends.native.entry import capi
from sot_kernels.backends.native.llvm.module import Function
from sot_kernels.backends.native.llvm.values import BOOL, I32, PTR, Value
from sot_kernels.backends.native.objects import layouts
from sot_kernels.backends.native.objects.helpers import helper, lasting
from sot_kernels.backends.native.objects.references import fail_if

RUNS_IN_ALLOCATIONS = sys.version_info < (3, 12)


@contextlib.contextmanager
def deferred(fn: Function) -> Iterator[None]:
    """No collection starts in the code inside, which must neither run Python nor jump out."""
    if not RUNS_IN_ALLOCATIONS:
        yield
        return
    was_enabled = capi.call(fn, I32, "PyGC_Disable")
    yield
    with fn.when(was_enabled.ne(0)):
        capi.call(fn, I32, "PyGC_Enable")


@helper(BOOL, is_cold=True)
def collect_if_due(fn: Function) -> None:
    """May run any code. It allocates an object that no free list can supply, since only that makes CPython look."""
    cell = capi.call(fn, PTR, "_PyObject_GC_New", lasting(fn, "cell"))
    fail_if(fn, cell.eq(0))
    capi.run(fn, "PyObject_GC_Del", cell)
    fn.ret(fn.const(BOOL, 1))


def may_be_in_cycle(obj: Value) -> Value:
    """Returns whether a container that holds this object has to be tracked. It needs the private layouts."""
    fn, cls = obj.fn, layouts.TYPE.get(obj)
    answer = fn.variable((layouts.TYPE_FLAGS.get(cls) & layouts.IS_COLLECTED).ne(0))
    with fn.when(cls.eq(lasting(fn, "tuple"))):
        answer.set(layouts.GC_NEXT.get(obj).ne(0))
    return answer.get()
