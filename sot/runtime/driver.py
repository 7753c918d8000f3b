"""Carries a call on from a signal, across its breaks."""

import functools
import itertools
import os
import types
import weakref
from collections.abc import Iterator
from typing import Any

import numpy as np

from sot.codes import is_twin
from sot.errors import SotError
from sot.frontend import NULL, STOPPED, Decoded, Instruction, bind, decode, segment
from sot.marks import can_trace
from sot.runtime import settings, stops
from sot.runtime.callees import find_callee
from sot.runtime.record import Record
from sot.runtime.redo import frames_to_redo, interruption, redo
from sot.runtime.sites import MOST_VERSIONS, Site
from sot.runtime.wrappers import wrap
from sot.signals import MISS, Break, Original, Redo, Restart, Signal

_STEP_NANOSECONDS = 1200  # What a break costs, roughly.
_PATIENCE = 100 * _STEP_NANOSECONDS
_MOST_CALLEES = 1000
_IDLE_CALLS, _LONGEST_REST = 50, 2000


class Entry(Site):
    """The start of one code object, and the sites after its breaks."""

    def __init__(self, record: Record, code: types.CodeType, callees: dict[int, "Entry"]) -> None:
        super().__init__(record, code, None)
        self.callees = callees  # By the id of their code; one table for a wrapped function and all that it calls.
        self.resumes: dict[int, Site] = {}
        self.gain = 0  # Of the latest call that had a break, in nanoseconds.
        self.miss = MISS  # The wrapper finds it here, since cloudpickle would copy its globals.
        self.rest: Iterator[bool] | None = None  # An item for each call that is still to skip the guards.
        self.wakes: type | None = None
        self.origin = b""  # Shared by all the pickled copies of one wrapper.
        self._idle = 0
        self._segments: dict[tuple[int, object], types.CodeType] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        self.origin = self.origin or os.urandom(16)
        return _arrive, (self.origin, self.code, self.record.full_graph, self.record.backend)

    def is_crowded(self) -> bool:
        """Whether one more copy, which may fail all the others' guards, could run into the limit on versions."""
        sites = [site for entry in (self, *self.callees.values()) for site in (entry, *entry.resumes.values())]
        return any(len(site._versions) > MOST_VERSIONS // 2 for site in sites)

    def forget(self) -> None:
        super().forget()
        self.rest, self._idle = None, 0
        self.resumes.clear()
        self.callees.clear()

    def proceed(self, signal: Signal, function: types.FunctionType, args: list[Any]) -> Any:
        """The wrapper's slow path. It empties `args`, unless it returns MISS for the wrapper to make a plain call.

        It keeps account of what the graphs save and the breaks cost. A loop that loses time is left to CPython.
        """
        if signal is MISS:
            if not is_twin(function.__code__, self.code) or not can_trace(function):
                return MISS
            signal = self.dispatch(function, *args)
            if type(signal) is not Signal:
                self.note_gain(True, True)
                return signal
        if self.record.journal:
            _note_setback(self, signal)
        had_array = any(type(arg) is np.ndarray for arg in args)
        action = signal[0]
        if type(action) is Restart or (type(action) is Original and not action.breaks):
            if error := interruption(signal):
                raise error
            self.note_gain(False, had_array)
            return MISS
        decoded = decode(self.code)
        offset, state = decoded.body, _first_state(decoded, args) if type(action) is Original else []
        args.clear()
        patience = _PATIENCE // 8 if self.gain < -_PATIENCE // 8 else _PATIENCE  # Less, if the last call lost time.
        credit, floor = 0, -patience
        site: Site = self
        paused: tuple[int, list[Any]] | None = None  # Where the frame is, while none of it is running.
        try:
            while True:
                action = signal[0]
                if type(action) is Break:
                    paused = action.offset, signal[1]
                    credit += site.saving
                elif type(action) is Original:
                    paused = offset, state
                else:
                    paused, error = None, interruption(signal)
                    offsets, frames = frames_to_redo(signal, offset, function, state)
                    if len(frames) > 1 or error:
                        return redo(offsets, frames, error)
                    paused, action = (offsets[0], frames[0][1]), stops.NEXT_TRIP
                    del frames
                if state is not paused[1]:
                    state.clear()  # The wrapper's signal may still hold this list, and so keep its objects alive.
                offset, state = paused
                del signal
                credit -= _STEP_NANOSECONDS
                if credit < floor and settings.current.get().min_graph_size:
                    action, floor = stops.AFTER_LOOPS, credit - patience
                elif stops.wraps_callee(action, offset):
                    credit += self._wrap_callee(decoded.instructions[offset], state)
                run = bind(self._segments.get((offset, action)) or self._segment(offset, action), function)
                paused = None
                result = run(state)
                if result is not STOPPED:
                    return result
                offset = state[-1]
                del state[-1]  # Not a call, after which CPython would look for signals.
                paused = offset, state
                site = self.resumes.get(offset) or self.resumes.setdefault(offset, Site(self.record, self.code, offset))
                signal = site.first(function, state)
                if signal is MISS:
                    signal, credit = site.dispatch(function, state), credit - _STEP_NANOSECONDS
                if type(signal) is not Signal:
                    paused, credit = None, credit + site.saving
                    state.clear()  # An exception in it would hold this frame, in a cycle.
                    return signal
                if self.record.journal:
                    _note_setback(site, signal)
        except BaseException as raised:
            raised.__traceback__ = raised.__traceback__ and raised.__traceback__.tb_next
            if paused is None or isinstance(raised, SotError):
                raise
            error = raised
        finally:
            self.gain = credit
            self.note_gain(credit > 0, had_array)
        # An interrupt, say, has come between two parts of the frame. Its `finally` and `with` blocks must still run.
        return redo((paused[0],), [(function, paused[1])], error)

    def note_gain(self, gained: bool, had_array: bool) -> None:
        """After many calls that gain nothing, guards are tried ever more rarely, or when an array first arrives."""
        self.rest, self._idle = None, 0 if gained else self._idle + 1
        if self._idle >= _IDLE_CALLS and settings.may_rest(self):
            self.wakes, length = None if had_array else np.ndarray, min(self._idle // 2, _LONGEST_REST)
            self.rest, self._idle = itertools.repeat(True, length), self._idle + length

    def _segment(self, start: int, action: object) -> types.CodeType:
        self._segments[start, action] = made = segment(self.code, start, stops.stops_for(self.code, start, action))
        return made

    def _wrap_callee(self, instruction: Instruction, state: list[Any]) -> int:
        """Puts a wrapper in place of the function that is about to be called. Returns what that is likely to gain."""
        if not (found := find_callee(instruction, state)):
            return 0
        callee, receiver, place = found
        code = callee.__code__
        if id(code) not in self.callees and len(self.callees) >= _MOST_CALLEES:
            return 0
        entry = self.callees.get(id(code)) or self.callees.setdefault(id(code), Entry(self.record, code, self.callees))
        wrapper = wrap(callee, entry)
        state[place] = wrapper if receiver is NULL else types.MethodType(wrapper, receiver)
        return max(entry.saving, entry.gain)


first_entries: weakref.WeakSet[Entry] = weakref.WeakSet()


def first_entry(code: types.CodeType, full_graph: bool, backend: str) -> Entry:
    """For a function that the user has wrapped."""
    first_entries.add(entry := Entry(Record(full_graph, backend), code, {}))
    return entry


def _arrive(origin: bytes, code: types.CodeType, full_graph: bool, backend: str) -> Entry:
    """A worker may unpickle a function for each task. The copies share versions, whose guards keep that exact."""
    latest = _latest_arrival(origin)
    if not latest or latest[0].is_crowded():
        latest[:] = [first_entry(code, full_graph, backend)]
        latest[0].origin = origin
    return latest[0]


@functools.lru_cache(maxsize=128)
def _latest_arrival(origin: bytes) -> list[Entry]:
    return []


def _note_setback(site: Site, signal: Signal) -> None:
    action = signal[0]
    if type(action) is Original and action.declined:
        site.record.note("declined", site.stop("the graph cannot take these arrays, or this np.errstate"))
    elif type(action) in (Restart, Redo):
        reason = "a run-time check after this line failed, or an exception is raised, so Python took over from here"
        site.record.note("failed check", site.stop(reason, action.offsets[0] if type(action) is Redo else None))


def _first_state(decoded: Decoded, args: list[Any]) -> list[Any]:
    state = args + [NULL] * (len(decoded.names) - len(args))
    for slot in decoded.cells:
        state[slot] = types.CellType() if state[slot] is NULL else types.CellType(state[slot])
    return state
