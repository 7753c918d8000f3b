"""Hands a frame that waits in a trap to the driver, which enters its hot loop at the header."""

from __future__ import annotations

import sys
from types import FrameType
from typing import TYPE_CHECKING

from sot.frontend import HIDDEN_SLOTS, STOPPED, LiveFrame, decode, is_segment, source_of
from sot.signals import Running, Signal
from sot.watching.candidates import reaches_arrays
from sot.watching.tracebacks import without_ours

if TYPE_CHECKING:
    from sot.runtime.entries import Entry


def take_over(entry: Entry, frame: FrameType) -> bool:
    """Returns False if the frame is between two instructions that cannot be parted."""
    source = source_of(frame.f_code)
    offset = source.offset_at(frame.f_lasti, exactly=True) if source else frame.f_lasti
    decoded, live = decode(entry.code), LiveFrame(frame)
    instruction = decoded.instructions.get(offset or 0)
    if offset is None or instruction is None or not instruction.resumable:
        return False
    stack = live.stack(instruction.stack, HIDDEN_SLOTS if source else 0)
    if stack is None:
        return False
    state = live.variables()
    if source:  # The driver is running it already, and only needs it to stop.
        del state[decoded.first_free]  # The segment's own slot.
        stack[0][:] = *state, *stack[HIDDEN_SLOTS:], offset
        live.release()
        live.return_(STOPPED)
    elif reaches_arrays(live.function, *state, *stack):
        state += stack
        del stack
        _finish_in_driver(entry, frame, Signal((Running(offset), state)))
    else:
        entry.has_no_arrays = True
    return True


def _finish_in_driver(entry: Entry, frame: FrameType, signal: Signal) -> None:
    """The frame itself stays where it is, until it ends as the driver's parts of it did."""
    live = LiveFrame(frame)
    frame.f_trace = None
    try:
        live.release()
        # Traps, debuggers and profilers do not work inside a trace function otherwise.
        result = sys.call_tracing(entry.proceed, (signal, live.function, []))
    except BaseException as error:
        error.__traceback__ = first = without_ours(error.__traceback__)
        if live.reraise(error):
            return
        # CPython is about to put the frame in the traceback, where a part of it stands already.
        if first and is_segment(code := first.tb_frame.f_code):
            live.pose_as(first.tb_frame, list(code.co_positions())[first.tb_lasti // 2])
            error.__traceback__ = first.tb_next
        raise
    live.return_(result)
