"""Has another thread call a function between two instructions. CPython offers that only for the main thread.

From 3.12 the call is a monitoring event of code that the thread is running. Before that, the thread is given a trace
function, which takes itself out again.
"""

import _thread
import ctypes
import itertools
import sys
import time
from collections.abc import Callable, Iterator
from types import CodeType
from typing import Any

from sot.frontend.atomic import uninterrupted
from sot.frontend.versions import VERSION

_TOOL = 4  # CPython gives this monitoring id no meaning.
_PATIENCE = 0.2  # Seconds. Other threads that run the same code are slowed for as long as one is awaited.
_TRACER, _IDENT = 72, 152  # Offsets in a thread's state, in CPython 3.11.

_word = ctypes.c_size_t.from_address
_monitoring: Any = getattr(sys, "monitoring", None)
_awaited: dict[int, tuple[Callable[[], None], float]] = {}  # By thread: what it is to call, and by when.


def call_in_thread(thread: int, code: CodeType, function: Callable[[], None]) -> None:
    """Returns at once. The call never comes if the thread no longer runs `code`, or if another tool is in the way."""
    if VERSION >= (3, 12):
        _call_by_monitoring(thread, code, function)
    else:
        _call_by_tracing(thread, function)


def _call_by_monitoring(thread: int, code: CodeType, function: Callable[[], None]) -> None:
    if _monitoring.get_tool(_TOOL) is None:
        _monitoring.use_tool_id(_TOOL, "sot")
        _monitoring.register_callback(_TOOL, _monitoring.events.LINE, _on_line)
    if _monitoring.get_tool(_TOOL) == "sot":
        _awaited[thread] = function, time.monotonic() + _PATIENCE
        _monitoring.set_local_events(_TOOL, code, _monitoring.events.LINE)


def _on_line(code: CodeType, line: int) -> None:
    function, _ = _awaited.pop(_thread.get_ident(), (None, 0))
    if all(late_at < time.monotonic() for _, late_at in _awaited.copy().values()):
        _awaited.clear()
        _monitoring.set_local_events(_TOOL, code, 0)
    if function:
        function()


class _Tracer:
    """`PyObject_IsTrue` serves as the C trace function, and this as its object."""

    def __init__(self, function: Callable[[], None]) -> None:
        self._function = function

    def __bool__(self) -> bool:
        sys.settrace(None)
        self._function()
        return False


def _call_by_tracing(thread: int, function: Callable[[], None]) -> None:
    if _word(_c_function("PyThreadState_Get")() + _IDENT).value != _thread.get_ident():
        return
    set_trace, tracer = uninterrupted(_c_function("_PyEval_SetTrace", 3)), _Tracer(function)
    is_true, address = ctypes.cast(ctypes.pythonapi.PyObject_IsTrue, ctypes.c_void_p), id(tracer)
    for state in list(_thread_states()):
        ident, other_tracer, still_there = _word(state + _IDENT), _word(state + _TRACER), _thread_states()
        if state in still_there and ident.value == thread and not other_tracer.value:  # Nothing comes between.
            set_trace[state, is_true, address]


def _thread_states() -> Iterator[int]:
    """Returns an iterator over their addresses. It runs no bytecode, so no thread can end while C code consumes it."""
    first = map(_c_function("PyInterpreterState_ThreadHead", 1), [_c_function("PyInterpreterState_Get")()])
    following = _c_function("PyThreadState_Next", 2)  # It ignores the second argument.
    return itertools.takewhile(bool, itertools.accumulate(itertools.chain(first, itertools.repeat(0)), following))


def _c_function(name: str, arguments: int = 0) -> Any:
    return ctypes.PYFUNCTYPE(ctypes.c_void_p, *[ctypes.c_void_p] * arguments)((name, ctypes.pythonapi))
