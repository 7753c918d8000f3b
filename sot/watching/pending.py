"""Has a thread call a function between two instructions, as the main one would a signal handler."""

import _thread
import collections
import contextlib
import ctypes
import sys
from collections.abc import Callable, Iterator
from types import CodeType, FrameType

from sot.observers import has_threads, own_threads
from sot_kernels.switching import switching_within

_SPARE_FRAMES = 150
_SWITCH_SECONDS = 1e-4  # For each other thread, until they all wait. Each that wants the GIL wakes this often.
_MOST_HELD_UP = 40  # With more, the first would give up waiting before the last had begun.
_LONGEST_HOLD_UP = 0.3  # Seconds, in case the import needs a lock that such a thread has.

_calls: collections.deque[Callable[[], None]] = collections.deque()
_add_pending_call = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(
    ("Py_AddPendingCall", ctypes.pythonapi)
)


class _Runner:
    """`PyObject_IsTrue` has the signature of a pending call. Unlike a ctypes callback, it does not swallow Ctrl-C."""

    def __bool__(self) -> bool:
        try:
            while _calls:
                _calls.popleft()()
        except RecursionError:  # The program is near the limit, but has not passed it.
            _calls.clear()
        return False


# While tracing is on, CPython 3.11 hangs if one pending call enters a function after another has been added. So the
# runner is added only when it is not due. C code clears that mark after it, since Ctrl-C could stop any Python code.
_due: set[int] = set()
_ARGUMENTS = _Runner(), _due
_FUNCTIONS = ctypes.pythonapi.PyObject_IsTrue, ctypes.pythonapi.PySet_Clear
ctypes.pythonapi.Py_IncRef(ctypes.py_object(_ARGUMENTS))  # A call may still be pending when the modules are cleared.


def call_in_main_thread(function: Callable[[], None]) -> None:
    """Returns at once. The call waits for as long as the main thread is in C code."""
    if function not in _calls:
        _calls.append(function)
    adding = map(_add_pending_call, _FUNCTIONS, map(id, _ARGUMENTS))
    if not _due:
        _due.update(adding)  # This runs no bytecode, so no other thread comes between the test and the two additions.


def call_in(thread: int, code: CodeType, function: Callable[[], None]) -> None:
    """Like `call_in_main_thread`, for a thread that has just been seen to run this code. The call may never come."""
    if thread == main_thread():
        call_in_main_thread(function)
        return
    from sot.frontend import call_in_thread  # Most short runs need none of that package.

    call_in_thread(thread, code, function)


@contextlib.contextmanager
def holding_up_other_threads() -> Iterator[None]:
    """For an import. Beside busy threads, each of its hundreds of system calls would wait long for the GIL."""
    gate = _thread.allocate_lock()

    def wait() -> None:
        if gate.acquire(timeout=_LONGEST_HOLD_UP):
            gate.release()

    codes = {thread: top.f_code for thread, top in sys._current_frames().items()} if has_threads() else {}
    others = codes.keys() - own_threads - {_thread.get_ident()}
    if not 0 < len(others) <= _MOST_HELD_UP:
        yield
        return
    with gate, switching_within(_SWITCH_SECONDS * len(others)):
        for thread in others:
            call_in(thread, codes[thread], wait)
        yield


def interrupted_frame() -> FrameType | None:
    """For a pending call: returns the program's frame, or None if the stack has no room for more calls."""
    try:
        sys._getframe(max(sys.getrecursionlimit() - _SPARE_FRAMES, 0))
    except ValueError:
        return sys._getframe(2).f_back
    return None


def has_room(top: FrameType | None) -> bool:
    """Whether a stack is far enough from the recursion limit for our own calls on top of it."""
    depth = 0
    while top:
        depth, top = depth + 1, top.f_back
    return depth + _SPARE_FRAMES < sys.getrecursionlimit()


def main_thread() -> int:
    import threading  # A program that never imports it must not find it loaded.

    return threading.main_thread().ident or 0
