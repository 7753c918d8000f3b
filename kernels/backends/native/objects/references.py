"""Emits the counting of references."""

import contextlib
from collections.abc import Iterator

from sot_kernels.backends.native.entry import capi
from sot_kernels.backends.native.llvm.module import Function
from sot_kernels.backends.native.llvm.values import I32, Value
from sot_kernels.backends.native.objects.layouts import COUNT, HAS_IMMORTALS


def retain(obj: Value) -> Value:
    """Makes a new reference of a borrowed one, and returns it."""
    count = COUNT.get(obj)
    COUNT.set(obj, count + ((count.to(I32) >= 0).to(count.type) if HAS_IMMORTALS else 1))
    return obj


def release(obj: Value) -> None:
    """Gives up a reference, or takes null. That may run any Python code."""
    capi.run(obj.fn, "Py_DecRef", obj)


def release_inline(obj: Value) -> None:
    """As `release`, but with a call only for the last reference. It must not be null."""
    fn, count = obj.fn, COUNT.get(obj)
    with fn.when(count.to(I32) > 1 if HAS_IMMORTALS else count > 1):
        COUNT.set(obj, count - 1)
    with fn.when(count.eq(1), rare=True):
        release(obj)


@contextlib.contextmanager
def holding(*objects: Value) -> Iterator[None]:
    """Keeps borrowed objects alive during code that may run Python, and that does not return."""
    for each in objects:
        retain(each)
    yield
    for each in objects:
        release(each)


def fail_if(fn: Function, condition: Value, answer: int = 0) -> None:
    """Returns that answer from a helper, with no exception pending: CPython will raise it when it redoes the work."""
    assert fn.result
    with fn.when(condition, rare=True):
        capi.run(fn, "PyErr_Clear")
        fn.ret(fn.const(fn.result, answer))


def return_if(fn: Function, condition: Value, answer: Value | int, *, rare: bool = False) -> None:
    assert fn.result
    with fn.when(condition, rare=rare):
        fn.ret(answer if isinstance(answer, Value) else fn.const(fn.result, answer))
