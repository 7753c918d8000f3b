"""Runs a graph again after its tripwire has tripped, as code that tells which operation had which error."""

import threading
from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from sot_kernels.backends.native.entry import capi
from sot_kernels.backends.native.entry.scope import Scope
from sot_kernels.backends.native.llvm.values import BOOL, PTR, Value
from sot_kernels.ir.float_errors import ErrorLog
from sot_kernels.ir.graph import DECLINED, Paused

Entry = Callable[..., tuple[Any, ...]]


class Rerun:
    """That code is compiled when it is first needed. From then on it takes all calls, since more errors are likely."""

    def __init__(self, log: ErrorLog, compile_exact: Callable[[], Entry], call_exits: Collection[int]) -> None:
        """`call_exits` are the numbers of the exits that the graph takes when a function has taken one."""
        self._log, self._compile_exact, self._call_exits = log, compile_exact, call_exits
        self._exact: Entry | None = None
        self._lock = threading.RLock()
        self.takes_all = np.zeros(1, bool)

    def is_needed(self, out: tuple[Any, ...]) -> bool:
        """Given the answer of the first run. After an exception, CPython goes on and gives the warnings."""
        last = out
        while type(last[0]) is int and last[0] in self._call_exits and type(last[-1]) is tuple and last[-1]:
            last = last[-1]  # The answer of the function that was called.
        has_failed = isinstance(last[-1], BaseException) and type(last[-1]) is not Paused
        return not has_failed and (out[0] == DECLINED.number or self._log.is_heeded())

    def __call__(self, *inputs: Any) -> tuple[Any, ...]:
        if self._exact is None:
            with self._lock:
                self._exact = self._exact or self._compile_exact()
            self.takes_all[0] = True
        out = self._exact(*inputs)
        return out if self._log.is_clean() else self._log.settle(out)


def emit_start(scope: Scope, rerun: Rerun) -> None:
    assert scope.tripwire
    with scope.fn.when((scope.constant(rerun.takes_all) + capi.ARRAY_DATA).load(PTR).load(BOOL), rare=True):
        scope.fn.ret(_call(scope, rerun))
    scope.tripwire.clear_flags()


def emit_end(scope: Scope, rerun: Rerun, result: Value) -> None:
    """Returns from the entry if the graph has to run again. All else has been released."""
    fn = scope.fn
    assert scope.tripwire
    scope.tripwire.collect()
    with fn.when(scope.tripped.get().ne(0) & result.ne(0), rare=True):
        answer = capi.call(fn, PTR, "PyObject_CallOneArg", scope.constant(rerun.is_needed), result)
        capi.run(fn, "Py_DecRef", answer)
        with fn.when(answer.ne(scope.constant(False))):
            capi.run(fn, "Py_DecRef", result)
            with fn.when(answer.eq(0)):
                fn.ret(answer)
            fn.ret(_call(scope, rerun))


def _call(scope: Scope, rerun: Rerun) -> Value:
    fn = scope.fn
    return capi.call(fn, PTR, "PyObject_Vectorcall", scope.constant(rerun), *fn.params[1:], fn.const(PTR, 0))
