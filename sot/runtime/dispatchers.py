"""A dispatcher stands for one code object: a wrapper calls it, and it times the calls."""

from __future__ import annotations

import itertools
import operator
import sys
import threading
import types
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from sot.frontend import label, segment
from sot.policy import Budget, Contest
from sot.policy.contests import LAP_SECONDS
from sot.runtime import driver, settings, stops
from sot.runtime.courses import Course, EagerCourse, TimedLoop
from sot.runtime.sites import Region
from sot.signals import MISS, Postponed, Signal

if TYPE_CHECKING:
    from sot.runtime.groups import Group

_MOST_UNTIMED_CALLS = 1000
_LONG_CALL = 0.01  # Seconds. A call that stays in CPython for longer is watched for hot parts.
_IDLE_CALLS = 2000
_NONE_LEFT: Iterator[bool] = iter(())


@dataclass(slots=True)
class Lap:
    """One timed call."""

    is_compiled: bool
    stopwatch: Callable[[], float]
    started: float  # Less the timed calls so far, so that those which it makes of itself can be left out.


@dataclass(slots=True)
class _Untimed:
    """The calls that follow a lap, which are taken to be like it."""

    is_compiled: bool
    seconds: float  # For each.
    calls: int
    left: Iterator[bool]


class _Timed(threading.local):
    seconds = 0.0  # Of this thread's timed calls so far.


class Dispatcher:
    """The wrapper runs the original for each item of `rest`, compiled code for each of `stint`, or else a lap."""

    miss = MISS  # The wrapper finds it here, since cloudpickle would copy its globals.
    proceed = driver.proceed

    def __init__(self, group: Group, code: types.CodeType, is_asked_for: bool) -> None:
        self.group, self.record, self.code, self._is_asked_for = group, group.record, code, is_asked_for
        self.forget()

    def __reduce__(self) -> tuple[Any, ...]:
        return self.group.reduction()

    def forget(self) -> None:
        self.unit = self.group.account.unit((label(self.code), None), self._is_asked_for)
        self.region = Region(self.record, self.group.shelf_of(self.code), self.unit)
        self.site = self.region.site_at(None)
        self.first = self.site.first
        self.loops: dict[int, TimedLoop] = {}
        self.plain_segments: set[int] = set()  # The ids of those that run a resting loop, or wait for a header.
        self.rest: Iterator[bool] | None = None
        self.stint = _NONE_LEFT
        self.wakes: type | None = np.ndarray  # Until an array has come, one ends a rest: it may change everything.
        self._timed = _Timed()
        self._untimed: _Untimed | None = None
        self._segments: dict[tuple[Any, ...], types.CodeType] = {}

    def dispatch(self, function: types.FunctionType, args: list[Any]) -> Any:
        try:
            result = self.site.dispatch(function, *args)
        finally:
            self.first = self.site.first
        if type(result) is Signal and type(result[0]) is Postponed:
            self.unit.postpone(result[0].is_ready, stalls=not self.site.has_graph)
            self.stint = _NONE_LEFT
            self.group.start_watch()
        return result

    def loop(self, header: int, compiled_in: Region | None) -> TimedLoop:
        """Returns the loop with this header, which is timed on its own from now on."""
        if header not in self.loops:
            unit = self.group.account.unit((label(self.code), header), is_asked_for=compiled_in is not None)
            self.loops[header] = TimedLoop(self.region, header, unit)
        loop = self.loops[header]
        if compiled_in and loop.unit not in compiled_in.units:
            compiled_in.units.append(loop.unit)
            loop.unit.contest.greatest_speed_up = compiled_in.unit.contest.greatest_speed_up
        return loop

    def segment(self, start: int, action: object, course: Course | EagerCourse) -> types.CodeType:
        """Returns the original bytecode from `start`, as far as the action and the course allow."""
        if (made := self._segments.get((start, action, course.limits))) is None:
            until, counted = course.limits
            with Budget(None if self.record.is_eager() else self.unit).spending():
                made = segment(self.code, start, until | stops.stops_for(self.code, start, action), counted)
            self._segments[start, action, course.limits] = made
            if course.is_plain:
                self.plain_segments.add(id(made))
        return made

    def begin(self, *parameters: object) -> Lap | None:
        """Called by the wrapper when its rest or its stint is over. Returns None if the call is not to be timed."""
        is_woken = self.wakes is not None and any(type(each) is np.ndarray for each in parameters)
        self.rest, self.wakes = None, None if is_woken else self.wakes
        if self.record.is_eager():
            self._begin_eagerly(is_woken)
            return None
        self._count_untimed()
        unit, account = self.unit, self.group.account
        if is_woken and unit.earned and not unit.spent > _LONG_CALL:
            unit.contest = Contest(is_presumed=unit.is_asked_for)
        is_compiled = unit.runs_compiled()
        if not is_compiled:
            self.site.note_values(parameters)
        account.open()
        self.group.begin_call(self, sys._getframe(1))
        if unit.pace >= _LONG_CALL and not unit.is_wanted() and (unit.is_stalled or self.region.has_graph):
            self.group.start_watch()
        stopwatch = account.stopwatch()
        return Lap(is_compiled, stopwatch, stopwatch() - self._timed.seconds)

    def end(self, lap: Lap) -> None:
        unit, account = self.unit, self.group.account
        seconds = max(lap.stopwatch() - self._timed.seconds - lap.started, 1e-9)
        self._timed.seconds += seconds
        self.group.end_call(self, sys._getframe(1))
        account.close()
        is_compiled = lap.is_compiled and not unit.is_stalled
        unit.record(is_compiled, seconds, 1)
        calls = min(int(LAP_SECONDS / seconds), _MOST_UNTIMED_CALLS)
        if not calls or (unit.contest.is_in_trial and not unit.is_stalled) or unit.runs_compiled() != is_compiled:
            return
        left = itertools.repeat(True, calls)  # Another thread may take `_untimed` at any time.
        self._untimed = _Untimed(is_compiled, seconds, calls, left)
        if is_compiled:
            self.stint = left
        elif settings.may_rest(self):
            self.rest = left

    def _count_untimed(self) -> None:
        untimed, self._untimed = self._untimed, None
        if untimed and (calls := untimed.calls - operator.length_hint(untimed.left)):
            self.unit.record(untimed.is_compiled, calls * untimed.seconds, calls)
            self.group.account.add_untimed(calls * untimed.seconds)

    def _begin_eagerly(self, is_woken: bool) -> None:
        """With no clock, only a function that has never had a graph is spared its guards, for many calls at a time."""
        is_idle = self.stint is not _NONE_LEFT and not is_woken and not self.record.stats.graphs
        self.stint = itertools.repeat(True, _MOST_UNTIMED_CALLS)
        if is_idle and settings.may_rest(self):
            self.rest, self.stint = itertools.repeat(True, _IDLE_CALLS), itertools.repeat(True, 1)
