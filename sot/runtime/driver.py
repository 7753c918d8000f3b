"""Carries a call on from a signal, across its breaks."""

from __future__ import annotations

import functools
import types
from typing import TYPE_CHECKING, Any

from sot.codes import hidden, is_ours
from sot.errors import SotError
from sot.frontend import NULL, STOPPED, Decoded, Limits, bind, call_segment, decode, next_stops
from sot.marks import can_trace, code_of, has_code
from sot.runtime import stops
from sot.runtime.courses import Course, EagerCourse
from sot.runtime.redo import frames_to_redo, interruption, redo
from sot.signals import MISS, ORIGINAL, Break, Original, Postponed, Redo, Restart, Running, Signal, Stopped
from sot_kernels.ir.graph import Paused

if TYPE_CHECKING:
    from sot.runtime.dispatchers import Dispatcher
    from sot.runtime.groups import Group
    from sot.runtime.sites import Site


@hidden
def proceed(dispatcher: Dispatcher, signal: Signal, function: types.FunctionType, args: list[Any]) -> Any:
    """The wrapper's slow path. It empties `args`, unless it returns MISS for the wrapper to make a plain call.

    All of a call's parts run from this one frame, so that a recursion through wrappers takes little of the stack.
    """
    if signal is MISS:
        if not has_code(function, dispatcher.code) or not can_trace(function):
            return MISS
        signal = dispatcher.dispatch(function, args)
        if type(signal) is not Signal:
            return signal
    action, record = signal[0], dispatcher.record
    if record.journal:
        _note_setback(dispatcher.site, signal)
    if type(action) in (Restart, Postponed) or (type(action) is Original and not action.breaks and not action.to_loop):
        if error := interruption(signal):
            raise error
        return MISS
    decoded = decode(dispatcher.code)
    offset, state = decoded.body, _first_state(decoded, args) if type(action) is Original else []
    args.clear()
    is_running = type(action) is Running
    course = (
        EagerCourse(dispatcher) if record.is_eager() else Course(dispatcher, None if is_running else dispatcher.region)
    )
    site: Site | None = dispatcher.site
    paused: tuple[int, list[Any]] | None = None  # Where the frame is, while none of it is running.
    try:
        if type(action) is Running:
            paused, action.is_taken = (action.offset, signal[1]), True
        while True:
            action = signal[0]
            if type(action) is Break or type(action) is Stopped or type(action) is Running:
                paused = action.offset, signal[1]
            elif type(action) is Original:
                paused = offset, state
            elif type(action) is Postponed:
                assert site
                course.postponed(site, action)
                paused, action = (offset, state), ORIGINAL[0]
            else:
                paused, error = None, interruption(signal)
                offsets, frames = frames_to_redo(signal, offset, function, state)
                is_pause = type(action) is Redo and type(signal[1]) is Paused
                if len(frames) > 1 or error:
                    if is_pause:
                        result = _finish_call(dispatcher.group, offsets, frames)
                    else:
                        result = redo(offsets, frames, error, course.limits_after_redo(offsets[0]))(frames[0][1])
                    if result is not STOPPED:
                        return result
                    offset = frames[0][1][-1]
                    del frames[0][1][-1]
                    paused, action = (offset, frames[0][1]), Stopped(offset)
                else:
                    paused, action = (offsets[0], frames[0][1]), Stopped(offsets[0]) if is_pause else stops.NEXT_TRIP
                del frames
            if state is not paused[1]:
                state.clear()  # The wrapper's signal may still hold this list, and so keep its objects alive.
            offset, state = paused
            del signal
            if type(action) is not Stopped and type(action) is not Running:
                run = bind(dispatcher.segment(offset, action, course), function)
                if found := stops.break_at(action, offset):
                    run = dispatcher.group.prepare_call(found, decoded.instructions[offset], state, run)
                paused = None
                result = run(state)
                if result is not STOPPED:
                    return result
                offset = state[-1]
                del state[-1]  # Not a call, after which CPython would look for signals.
                paused = offset, state
            if (site := course.site_at(offset)) is None:
                if loop := dispatcher.loops.get(offset):
                    loop.region.site_at(offset).note_values(state)
                signal = ORIGINAL
                continue
            signal = site.first(function, state)
            if signal is MISS:
                signal = site.dispatch(function, state)
            if type(signal) is not Signal:
                paused = None
                state.clear()  # An exception in it would hold this frame, in a cycle.
                return signal
            if record.journal:
                _note_setback(site, signal)
    except BaseException as raised:
        _hide_our_frames(raised)
        if paused is None or isinstance(raised, SotError):
            raise
        error = raised
    finally:
        course.finish()
    # An interrupt, say, has come between two parts of the frame. Its `finally` and `with` blocks must still run.
    return redo((paused[0],), [(function, paused[1])], error)(paused[1])


@hidden
def _finish_call(group: Group, offsets: tuple[int, ...], frames: Any) -> Any:
    """After a pause in an inlined function: the first frame's call goes on, compiled, and then that frame stops."""
    (function, state), code = frames[0], code_of(frames[0][0])
    state.append(functools.partial(_resume, group, offsets[1:], frames[1:]))
    return bind(call_segment(code, offsets[0], Limits(next_stops(code, offsets[0]))), function)(state)


@hidden
def _resume(group: Group, offsets: tuple[int, ...], frames: Any) -> Any:
    """Carries the first of these paused frames to its end."""
    (function, state), offset = frames[0], offsets[0]
    if len(frames) > 1:
        if (result := _finish_call(group, offsets, frames)) is not STOPPED:
            return result
        offset = state.pop()
    return proceed(group.dispatcher(code_of(function)), Signal((Stopped(offset), state)), function, [])


def _hide_our_frames(raised: BaseException) -> None:
    """Removes the driver's from the top of the traceback, and those that stand for builtins from all of it."""
    while raised.__traceback__ and is_ours(raised.__traceback__.tb_frame.f_code):
        raised.__traceback__ = raised.__traceback__.tb_next
    kept = raised.__traceback__
    while kept and kept.tb_next:
        if kept.tb_next.tb_frame.f_globals.get("__package__") == "sot.tracer.polyfills":
            kept.tb_next = kept.tb_next.tb_next
        else:
            kept = kept.tb_next


def _note_setback(site: Site, signal: Signal) -> None:
    action = signal[0]
    assert site.record.journal
    site.record.journal.stops += 1
    if type(action) is Original and action.declined:
        site.record.note(
            "declined", site.stop("the graph cannot take these arrays, or what np.seterr or np.errstate has set")
        )
    elif type(action) in (Restart, Redo) and type(signal[1]) is not Paused:
        reason = "a run-time check after this line failed, or an exception is raised, so Python took over from here"
        site.record.note("failed check", site.stop(reason, action.offsets[0] if type(action) is Redo else None))


def _first_state(decoded: Decoded, args: list[Any]) -> list[Any]:
    state = args + [NULL] * (len(decoded.names) - len(args))
    for slot in decoded.cells:
        state[slot] = types.CellType() if state[slot] is NULL else types.CellType(state[slot])
    return state
