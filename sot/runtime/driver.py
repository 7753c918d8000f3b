"""Carries a call on from a signal: across breaks, and back into CPython after a failed check."""

import functools
import inspect
import types
from collections.abc import Callable
from typing import Any

from sot.frontend import NULL, STOPPED, bind, call_segment, decode, next_stops, segment, throw_segment
from sot.runtime import settings
from sot.runtime.sites import Record, Site
from sot.runtime.versions import MISS, Original
from sot.runtime.wrappers import wrap
from sot.tracer import calls
from sot.tracer.exits import Break, Redo, Signal
from sot.tracer.translate import is_library

_STEP_NANOSECONDS = 1200  # What a break costs, roughly.
_PATIENCE = 100 * _STEP_NANOSECONDS
_MOST_CALLEES = 1000
_SUSPENDS = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
# A function that mentions one of these may look at its caller's frame, so nothing may come between the two.
_SEES_CALLER = frozenset({"_getframe", "currentframe", "stack", "extract_stack", "print_stack", "f_back", "warn"})
# What a call node raises because of its arguments. Anything else comes from a signal handler, and is not repeatable.
_REPEATABLE = (ValueError, TypeError, LookupError, ArithmeticError, MemoryError, Warning, OSError, AttributeError)


def can_trace(function: types.FunctionType) -> bool:
    code = function.__code__
    return bool(code.co_flags & inspect.CO_OPTIMIZED) and not code.co_flags & _SUSPENDS and code not in calls.skipped


class Entry(Site):
    """The start of one code object, and the sites after its breaks."""

    def __init__(self, record: Record, code: types.CodeType, callees: dict[int, "Entry"]) -> None:
        super().__init__(record, code, None)
        self.callees = callees  # By the id of their code; one table for a wrapped function and all that it calls.
        self.resumes: dict[int, Site] = {}
        self._segments: dict[Any, types.CodeType] = {}
        self.gain = 0  # Of the latest call that had a break, in nanoseconds.

    def forget(self) -> None:
        super().forget()
        self.resumes.clear()
        self.callees.clear()

    def proceed(self, signal: Signal, function: types.FunctionType, args: list[Any]) -> Any:
        """The wrapper's slow path. It empties `args`, unless it returns MISS for the wrapper to make a plain call."""
        if signal is MISS:
            if function.__code__ is not self.code or not can_trace(function):
                return MISS
            signal = self.dispatch(function, *args)
            if type(signal) is not Signal:
                self.note_gain(True, ())
                return signal
        kinds = tuple(map(type, args))
        action = signal[0]
        if type(action) is Original and not action.breaks:
            _raise_if_pending(signal)
            self.note_gain(False, kinds)
            return MISS
        code = self.code
        decoded = decode(code)
        state = _first_state(decoded, args) if type(action) is Original else []
        args.clear()
        offset, credit, floor = decoded.body, 0, -_PATIENCE
        site: Site = self
        try:
            while True:
                action = signal[0]
                if type(action) is Redo:
                    return _redo(action, None if _is_repeatable(signal[1]) else signal[1], signal[2:])
                if type(action) is Break:
                    offset, state = action.offset, signal[1]
                    credit += site.saving
                    stops: tuple[Break, ...] = (action,)
                elif len(signal) > 1 and not _is_repeatable(signal[1]):
                    return _redo(Redo((offset,)), signal[1], [(function, state)])
                else:
                    stops = action.breaks
                del signal
                if stops and stops[0].offset == offset and stops[0].translate_callee:
                    credit += self._translate_callee(decoded.instructions[offset], state)
                credit -= _STEP_NANOSECONDS
                gives_up = credit < floor and settings.current.get().min_graph_size > 0
                floor = credit - _PATIENCE if gives_up else floor
                result = bind(self._segment(offset, stops, gives_up), function)(state)
                if result is not STOPPED:
                    return result
                offset = state.pop()
                site = self.resumes.get(offset) or self.resumes.setdefault(offset, Site(self.record, code, offset))
                signal = site.first(function, state)
                if signal is MISS:
                    signal = site.dispatch(function, state)
                if type(signal) is not Signal:
                    credit += site.saving
                    return signal
        except BaseException as error:
            error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
            raise
        finally:
            self.gain = credit
            self.note_gain(credit > 0, kinds)

    def _segment(self, start: int, breaks: tuple[Break, ...], gives_up: bool) -> types.CodeType:
        """The code that runs from `start` and through these breaks, or stops before one that has a callee to wrap."""
        key, code = (start, breaks, gives_up), self.code
        if key not in self._segments:
            stops: set[int] = set()
            for each in breaks:
                waits = each.translate_callee and each.offset != start
                stops |= {each.offset} if waits else next_stops(code, each.offset)
            self._segments[key] = segment(code, start, _after_loops(code, start) if gives_up else frozenset(stops))
        return self._segments[key]

    def _translate_callee(self, instruction: Any, state: list[Any]) -> int:
        """Puts a wrapper in place of the function that is about to be called. Returns what that is likely to gain."""
        name, *args = instruction.ops[-1]
        if name not in ("call", "call_ex"):
            return 0
        pushes = sum(op[0] == "pop" for op in instruction.ops)  # The keyword names, where they are on the stack.
        place = len(state) - 2 - pushes - (args[0] if name == "call" else 1 + bool(args[0]))
        place += state[place] is NULL
        callee, receiver = state[place], ()
        if type(callee) is types.MethodType:
            callee, receiver = callee.__func__, (callee.__self__,)
        elif type(callee) is not types.FunctionType:
            callee, receiver = inspect.getattr_static(type(callee), "__call__", None), (callee,)
        if type(callee) is not types.FunctionType or callee in calls.wrappers or is_library(callee):
            return 0
        if not can_trace(callee) or not _SEES_CALLER.isdisjoint(callee.__code__.co_names):
            return 0
        code = callee.__code__
        if id(code) not in self.callees and len(self.callees) >= _MOST_CALLEES:
            return 0
        entry = self.callees.get(id(code)) or self.callees.setdefault(id(code), Entry(self.record, code, self.callees))
        wrapper = wrap(callee, entry)
        state[place] = types.MethodType(wrapper, *receiver) if receiver else wrapper
        return max(entry.saving, entry.gain)


def _first_state(decoded: Any, args: list[Any]) -> list[Any]:
    state = args + [NULL] * (len(decoded.names) - len(args))
    for slot in decoded.cells:
        state[slot] = types.CellType() if state[slot] is NULL else types.CellType(state[slot])
    return state


def _after_loops(code: types.CodeType, offset: int) -> frozenset[int]:
    """Where control leaves the loops around the offset. Tracing in them has gained nothing, but may after them."""
    decoded = decode(code)
    inside = {each for body in decoded.loops.values() if offset in body for each in body}
    leaving = (each for each in inside if not inside.issuperset(decoded.instructions[each].successors()))
    return frozenset(stop for each in leaving for stop in next_stops(code, each) if stop not in inside)


def _is_repeatable(error: BaseException | None) -> bool:
    return error is None or (isinstance(error, _REPEATABLE) and not isinstance(error, TimeoutError))


def _raise_if_pending(signal: Signal) -> None:
    if len(signal) > 1 and not _is_repeatable(signal[1]):
        raise signal[1]


def _redo(action: Redo, error: BaseException | None, frames: Any) -> Any:
    """Each outer frame calls the next under its own line and handlers."""
    (function, state), offset = frames[-1], action.offsets[-1]
    if error is None:
        code = segment(function.__code__, offset)
    else:
        code = throw_segment(function.__code__, offset)
        state.append(error)
    run: Callable[[], Any] = functools.partial(bind(code, function), state)
    for (function, state), offset in zip(frames[-2::-1], action.offsets[-2::-1]):
        state.append(run)
        run = functools.partial(bind(call_segment(function.__code__, offset), function), state)
    return run()
