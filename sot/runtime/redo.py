"""Hands a call back to CPython after a failed check, so that it does the work again and raises the error itself."""

import functools
import traceback
import types
from collections.abc import Callable
from typing import Any

from kernels.ir.graph import Interrupted
from sot.frontend import bind, call_segment, segment, throw_segment
from sot.marks import code_of
from sot.signals import Original, Redo, Signal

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
    error = None if type(signal[0]) is Original else signal[1]
    if type(error) is Interrupted:
        raised: BaseException = error.args[0]
        return raised
    return None if isinstance(error, _REPEATABLE) and not is_from_signal_handler(error) else error


def frames_to_redo(signal: Signal, offset: int, function: types.FunctionType, state: list[Any]) -> Any:
    """Their offsets, and each one's function and state. A restart goes back to the state that the site was given."""
    if type(signal[0]) is not Redo:
        return (offset,), [(function, state)]
    state.clear()
    return signal[0].offsets, signal[2:]


def redo(offsets: tuple[int, ...], frames: Any, error: BaseException | None) -> Any:
    """Finishes the call in CPython. Each outer frame calls the next under its own line and handlers."""
    function, state = frames[-1]
    code = (throw_segment if error else segment)(code_of(function), offsets[-1])
    state += [error] if error else []
    run: Callable[[], Any] = functools.partial(bind(code, function), state)
    for (function, state), offset in zip(frames[-2::-1], offsets[-2::-1]):
        state.append(run)
        run = functools.partial(bind(call_segment(code_of(function), offset), function), state)
    return run()
