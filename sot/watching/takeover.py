"""Hands a frame that waits in a trap to the driver, which enters its hot loop at the header."""

from __future__ import annotations

import sys
from types import FrameType, TracebackType
from typing import TYPE_CHECKING, Any

from sot.frontend import HIDDEN_SLOTS, STOPPED, LiveFrame, decode, is_segment, source_of
from sot.runtime.redo import redo
from sot.signals import Running, Signal
from sot.watching.tracebacks import without_ours

if TYPE_CHECKING:
    from sot.runtime.dispatchers import Dispatcher


def take_over(dispatcher: Dispatcher, frame: FrameType) -> bool:
    """Returns False if the frame is between two instructions that cannot be parted."""
    source = source_of(frame.f_code)
    offset = source.offset_at(frame.f_lasti, exactly=True) if source else frame.f_lasti
    decoded, live = decode(dispatcher.code), LiveFrame(frame)
    instruction = decoded.instructions.get(offset or 0)
    if offset is None or instruction is None or not instruction.resumable:
        return False
    stack = live.stack(instruction.stack, HIDDEN_SLOTS if source else 0)
    if stack is None:
        return False
    state = live.variables()
    if source:  # The driver is running it already, and only needs it to stop.
        del state[decoded.first_free]  # The segment's own slot.
        live.return_(STOPPED)
        stack[0][:] = *state, *stack[HIDDEN_SLOTS:], offset  # Last, since no interrupt can come after it.
    else:
        state += stack
        del stack
        _finish_in_driver(dispatcher, frame, Running(offset), state)
    return True


def _finish_in_driver(dispatcher: Dispatcher, frame: FrameType, running: Running, state: list[Any]) -> None:
    """The frame itself stays where it is, until it ends as the driver's parts of it did."""
    live = LiveFrame(frame)
    frame.f_trace = None
    try:
        # Traps, debuggers and profilers do not work inside a trace function otherwise.
        live.return_(sys.call_tracing(_run, (dispatcher, live, running, state)))
    except BaseException as error:
        error.__traceback__ = without_ours(error.__traceback__)
        if not live.reraise(error):
            error.__traceback__ = _less_first_part(live, error.__traceback__)
            raise


def _run(dispatcher: Dispatcher, live: LiveFrame, running: Running, state: list[Any]) -> Any:
    function = live.function
    try:
        live.release()
        return dispatcher.proceed(Signal((running, state)), function, [])
    except BaseException as error:
        if running.is_taken:
            raise
        interrupts = [error]
    return redo((running.offset,), [(function, state)], interrupts.pop())(state)


def _less_first_part(live: LiveFrame, traceback: TracebackType | None) -> TracebackType | None:
    """CPython is about to put the frame in the traceback, where a part of it stands already."""
    if traceback is None or not is_segment(code := traceback.tb_frame.f_code):
        return traceback
    live.pose_as(traceback.tb_frame, list(code.co_positions())[traceback.tb_lasti // 2])
    return traceback.tb_next
