"""Has the main thread call a function between two instructions, as it would a signal handler."""

import collections
import ctypes
import sys
from collections.abc import Callable
from types import FrameType

_SPARE_FRAMES = 150

_calls: collections.deque[Callable[[], None]] = collections.deque()
_add_pending_call = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(
    ("Py_AddPendingCall", ctypes.pythonapi)
)


class _Runner:
    """`PyObject_IsTrue` has the signature of a pending call. Unlike a ctypes callback, it does not swallow Ctrl-C."""

    def __bool__(self) -> bool:
        while _calls:
            _calls.popleft()()
        return False


_runner = _Runner()
ctypes.pythonapi.Py_IncRef(ctypes.py_object(_runner))  # A call may still be pending when the modules are cleared.


def call_in_main_thread(function: Callable[[], None]) -> None:
    """Returns at once. The call waits for as long as the main thread is in C code."""
    if function not in _calls:
        _calls.append(function)
        _add_pending_call(ctypes.cast(ctypes.pythonapi.PyObject_IsTrue, ctypes.c_void_p), id(_runner))


def has_room(top: FrameType | None) -> bool:
    """Whether a stack is far enough from the recursion limit for our own calls on top of it."""
    depth = 0
    while top:
        depth, top = depth + 1, top.f_back
    return depth + _SPARE_FRAMES < sys.getrecursionlimit()


def main_thread() -> int:
    import threading  # A program that never imports it must not find it loaded.

    return threading.main_thread().ident or 0
