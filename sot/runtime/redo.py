"""Hands a call back to CPython after a failed check, so that it does the work again and raises the error itself."""

import traceback
import types
from typing import Any

from sot.frontend import Limits, bind, call_segment, segment, throw_segment
from sot.marks import code_of
from sot.signals import Redo, Restart, Signal
from sot_kernels.ir.graph import Interrupted

# What a call node raises because of its arguments. Redoing the call would not raise anything else again.
_REPEATABLE = (
    ValueError,
    TypeError,
    LookupError,
    ArithmeticError,
    MemoryError,
    Warning,
    OSError,
    AttributeError,
    RuntimeError,
)
_RAISED_ONCE = "dictionary keys changed during iteration"  # After that the iterator is simply finished.


def is_from_signal_handler(error: Exception) -> bool:
    """A handler is known by its last argument, which is the frame that it interrupts, or else by raising a timeout."""
    return isinstance(error, TimeoutError) or any(
        value is frame.f_back or (type(value) is tuple and any(item is frame.f_back for item in value))
        for frame, _ in traceback.walk_tb(error.__traceback__)
        if frame.f_back
        for value in frame.f_locals.values()
    )


def interruption(signal: Signal) -> BaseException | None:
    """The exception that came with a failure, unless redoing the work will raise it again."""
    error = signal[1] if type(signal[0]) in (Redo, Restart) else None
    if type(error) is Interrupted:
        raised: BaseException = error.args[0]
        return raised
    if type(error) is RuntimeError and error.args == (_RAISED_ONCE,):
        return error.with_traceback(None)
    return None if isinstance(error, _REPEATABLE) and not is_from_signal_handler(error) else error


def frames_to_redo(signal: Signal, offset: int, function: types.FunctionType, state: list[Any]) -> Any:
    """Their offsets, and each one's function and state. A restart goes back to the state that the site was given."""
    if type(signal[0]) is not Redo:
        return (offset,), [(function, state)]
    state.clear()
    return signal[0].offsets, signal[2:]


def redo(offsets: tuple[int, ...], frames: Any, error: BaseException | None, limits: Limits | None = None) -> Any:
    """Returns a function that finishes the call in CPython, given the outermost frame's state.

    Each outer frame calls the next under its own line and handlers. The outermost of several stops at the limits.
    """
    function, state = frames[-1]
    state += [error] if error else []
    run = bind((throw_segment if error else segment)(code_of(function), offsets[-1]), function)
    for depth in reversed(range(len(frames) - 1)):
        # CPython calls a bound method without going through C, so each frame costs one level and no C stack.
        inner, (function, state) = types.MethodType(run, state), frames[depth]
        state.append(inner)
        run = bind(call_segment(code_of(function), offsets[depth], None if depth else limits), function)
    return run
