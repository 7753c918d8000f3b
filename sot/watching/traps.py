"""Stops a running frame at its next line.

Tracing is turned on only from the moment that a trap is set until it springs, which is usually some microseconds.
"""

import _thread
import sys
from collections.abc import Callable
from types import CodeType, FrameType

from sot.policy import clock
from sot.watching import pending
from sot.watching.tracebacks import without_ours

_PATIENCE = 0.02  # Seconds. The frame may be in a long call, which tracing would slow down.
_PATIENCE_WITH_THREADS = 0.2  # Its thread may have to wait for its turn.

# It is called at each line, with tracing off. It returns False if the frame is at no place for it.
Action = Callable[[FrameType], bool]


class Mark:
    """Stands in a frame's `f_trace`, where it tells this call from the next. It does nothing while no trap is set."""

    def __init__(self) -> None:
        self.age = 0.0  # For how long the frame has been seen, in seconds.
        self.may_trap_at = 0.0
        self.action: Action | None = None

    def __call__(self, frame: FrameType, event: str, arg: object) -> None:
        if sys.gettrace() is not _ignore_calls:
            frame.f_trace = None  # A debugger has taken over.
        elif self is _trap.mark and self.action:
            sys.settrace(None)
            _trap.mark = None
            try:
                if event == "line" and not self.action(frame):
                    _trap.mark, _trap.thread = self, _thread.get_ident()
                    sys.settrace(_ignore_calls)
            except BaseException as error:
                error.__traceback__ = without_ours(error.__traceback__)
                raise
        elif not _trap.is_for_this_thread():
            sys.settrace(None)


class _Trap:
    mark: Mark | None = None
    thread = 0
    late_at = 0.0

    def is_for_this_thread(self) -> bool:
        return self.mark is not None and self.thread == _thread.get_ident()


_trap = _Trap()


def mark_of(frame: FrameType) -> Mark | None:
    """Returns None if a debugger is using the frame."""
    if frame.f_trace is None:
        frame.f_trace = Mark()
    mark = frame.f_trace
    return mark if isinstance(mark, Mark) else None


def add_age(frame: FrameType, seconds: float) -> None:
    if mark := mark_of(frame):
        mark.age += seconds


def set_trap(mark: Mark, action: Action, thread: int, code: CodeType) -> None:
    """During a sample. `code` is what the marked frame runs. There is one trap at a time."""
    now = clock.now()
    if _trap.mark is None and now >= mark.may_trap_at:
        mark.action, _trap.mark, _trap.thread = action, mark, thread
        _trap.late_at = now + (_PATIENCE if thread == pending.main_thread() else _PATIENCE_WITH_THREADS)
        pending.call_in(thread, code, _update_tracing)


def give_up_if_late() -> None:
    """During a sample. The frame is then left alone for so long that waiting for it costs little."""
    now = clock.now()
    if (mark := _trap.mark) and now > _trap.late_at:
        mark.may_trap_at, _trap.mark = now + 20 * _PATIENCE, None
        pending.call_in_main_thread(_update_tracing)


def clear() -> None:
    """For when the sampler may not look again."""
    if _trap.mark:
        _trap.mark = None
        pending.call_in_main_thread(_update_tracing)


def _update_tracing() -> None:
    frame: FrameType | None = sys._getframe()
    while frame and (_trap.mark is None or frame.f_trace is not _trap.mark):
        frame = frame.f_back
    if frame is None and _trap.is_for_this_thread():
        _trap.mark = None
    if sys.gettrace() in (None, _ignore_calls):
        sys.settrace(_ignore_calls if frame else None)


def _ignore_calls(frame: FrameType, event: str, arg: object) -> None:
    """The global trace function. Returning None leaves each new frame untraced."""
    if not _trap.is_for_this_thread():  # Only the main thread is told when a trap is given up.
        sys.settrace(None)
