"""Chooses, each time that a frame stops, whether compiled code or the original goes on from there."""

from __future__ import annotations

import types
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from sot.frontend import Limits, decode, tally
from sot.policy import Unit, clock
from sot.policy.contests import LAP_SECONDS
from sot.runtime import settings, stops
from sot.runtime.sites import Region, Site
from sot.signals import Postponed

if TYPE_CHECKING:
    from sot.runtime.dispatchers import Dispatcher

NO_LIMITS = Limits(frozenset())
_MOST_STOPS = 2000  # In one lap. If they do not even make one trip, the loops inside are timed instead.
_MANY_TRIPS = 8  # In a lap of so many, a part of a trip more or less does not matter.
_IDLE_STOPS = 100
_STOP_SECONDS = 20e-6  # For going from CPython into a compiled loop, or back.


class TimedLoop:
    """A loop that is timed on its own: one with a break inside, or one that was found hot while it ran in CPython."""

    def __init__(self, around: Region, header: int, unit: Unit) -> None:
        code: types.CodeType = around.shelf.code
        self.header, self.unit = header, unit
        self.body, self.exits = decode(code).loops[header], stops.exits_of(code, header)
        self.tally = tally(code, header)
        self.region = Region(
            around.record, around.shelf, unit, self.exits
        )  # For when the code round it is not compiled.
        self.has_slow_trips = False  # Too slow to time: it runs compiled, and the loops inside it are timed.
        self.laps_begun = 0  # Threads share the tally, so a lap's count is spoilt if another begins meanwhile.
        # For compiled code and for the original: the trips in the next lap, and how long the latest lap suggests it is.
        self.next_laps = {True: (1, 0.0), False: (1, 0.0)}


@dataclass(slots=True)
class _Lap:
    """Some trips of a loop, in a region of compiled code or else in CPython."""

    loop: TimedLoop
    region: Region | None
    offset: int
    trips: int
    stopwatch: Callable[[], float]
    started: float
    number: int
    stops: int = 0


class _Detour(NamedTuple):
    """The rest of a trip, which CPython runs in place of a site."""

    site: Site
    started: float
    limits: Limits  # Those that were in force.


class Course:
    """The choices for one call under the policy. `outside` is the code that runs outside loops; None is CPython."""

    def __init__(self, dispatcher: Dispatcher, outside: Region | None) -> None:
        self.limits = NO_LIMITS  # Where the original bytecode must stop, whatever it was started for.
        self._dispatcher, self._outside = dispatcher, outside
        self._laps: list[_Lap] = []  # From the outermost. Only the last can be compiled.
        self._region = outside  # That of the latest choice.
        self._detour: _Detour | None = None

    def site_at(self, offset: int) -> Site | None:
        """Returns None for the original bytecode."""
        if self._detour:
            self._detour.site.detour_seconds += clock.now() - self._detour.started
            self.limits, self._detour = self._detour.limits, None
        if self._laps and (lap := self._laps[-1]).region:
            lap.stops += 1
            if lap.loop.tally[0] > 0 and offset in lap.loop.body and lap.stops < _MOST_STOPS:
                return self._site_or_detour(lap.region, offset)
        self._end_laps(offset)
        self._region = self._choose(offset)
        return self._site_or_detour(self._region, offset) if self._region else None

    def _site_or_detour(self, region: Region, offset: int) -> Site | None:
        """A trace from a break that only some trips take, to plot or to save, would compile the whole loop again.

        So CPython finishes those trips, until that has cost as much as the compiling would.
        """
        site, code = region.site_at(offset), self._dispatcher.code
        for header in () if site.versions else stops.loops_around(code, offset):
            if header != offset and header in region.sites and site.detour_seconds < region.sites[header].loop_seconds:
                self._detour = _Detour(site, clock.now(), self.limits)
                self.limits = self.limits._replace(stops=self.limits.stops | stops.exits_of(code, header) | {header})
                return None
        return site

    def postponed(self, site: Site, action: Postponed) -> None:
        """The site has nothing to run yet."""
        assert site.offset is not None
        if self._laps and self._laps[-1].region:
            lap = self._laps[-1]
            stalls = not lap.stops and not site.has_graph
            lap.loop.unit.postpone(action.is_ready, stalls)
            if not stalls:
                return
            self._laps.pop()
        else:
            site.region.unit.postpone(action.is_ready, stalls=site.region is not self._outside)
            self._outside = None
        self._region = self._choose(site.offset)
        self._dispatcher.group.start_watch()

    def limits_after_redo(self, offset: int) -> Limits | None:
        """A check has failed in a function that was inlined here. It may well pass on the next trip."""
        return self.limits._replace(
            stops=self.limits.stops | frozenset(stops.loops_around(self._dispatcher.code, offset))
        )

    @property
    def is_plain(self) -> bool:
        return self._region is None

    def finish(self) -> None:
        self._end_laps(None)

    def _choose(self, offset: int) -> Region | None:
        region, exits = self._outside, set[int]()
        for header in stops.loops_around(self._dispatcher.code, offset):
            loop = self._dispatcher.loop(header, region) if region else self._dispatcher.loops.get(header)
            if loop is None:
                continue
            if loop.has_slow_trips and not loop.unit.is_stalled:
                region = region or loop.region
                continue
            lap = next((each for each in self._laps if each.loop is loop), None) or self._begin(loop, region, offset)
            if region and not loop.unit.is_wanted():
                self._dispatcher.group.start_watch()  # To come back for the next trial, and to find its hot parts.
            region = lap.region if lap else None
            if region:
                break
            exits |= loop.exits
        counted = frozenset(lap.loop.header for lap in self._laps)
        if region:
            self.limits = Limits(region.ends, counted) if counted or region.ends else NO_LIMITS
        else:
            waiting = {loop.header for loop in list(self._dispatcher.loops.values()) if loop.unit.is_wanted()} - counted
            self.limits = Limits(frozenset(exits | waiting), counted)
        return region

    def _begin(self, loop: TimedLoop, around: Region | None, offset: int) -> _Lap | None:
        """Returns None if the loop is resting, or has to get to its header first."""
        if not loop.unit.is_wanted():
            return None
        region = (around or loop.region) if loop.unit.runs_compiled() else None
        # Compiled code starts half-way through a trip only where its own break has left off.
        if offset != loop.header and (self._region is None or (region and region is not self._region)):
            return None
        self._laps = [lap for lap in self._laps if loop.header in lap.loop.body and not lap.region]
        loop.tally[0] = trips = loop.next_laps[region is not None][0]
        stopwatch = loop.unit.account.stopwatch()
        loop.laps_begun += 1
        self._laps.append(_Lap(loop, region, offset, trips, stopwatch, stopwatch(), loop.laps_begun))
        return self._laps[-1]

    def _end_laps(self, offset: int | None) -> None:
        for lap in self._laps.copy():
            if offset not in lap.loop.body or lap.loop.tally[0] <= 0 or lap.stops >= _MOST_STOPS:
                self._laps.remove(lap)
                self._record(lap, offset)

    def _record(self, lap: _Lap, offset: int | None) -> None:
        loop, is_compiled = lap.loop, lap.region is not None
        seconds = lap.stopwatch() - lap.started
        trips = lap.trips - loop.tally[0]
        if trips <= 0:
            is_nest = offset is not None and stops.loops_around(self._dispatcher.code, offset)[-1:] != (loop.header,)
            loop.has_slow_trips |= lap.stops >= _MOST_STOPS and is_nest
            return
        pace, expected = max(seconds, 1e-9) / trips, loop.next_laps[is_compiled][1]
        following = max(1, min(4 * trips, int(LAP_SECONDS / pace)))
        loop.next_laps[is_compiled] = following, following * pace
        if offset in loop.body:
            is_fair = min(seconds, expected) >= LAP_SECONDS / 4 and (offset == lap.offset or trips >= _MANY_TRIPS)
        else:
            # A function's graph goes on past the loop, so its time is not the loop's alone.
            is_fair = lap.region is not self._outside or not is_compiled
            # A compiled loop has a stop at each end, outside the lap. A resting one would not have the stop inside it.
            seconds = seconds + 2 * _STOP_SECONDS if is_compiled else max(seconds - _STOP_SECONDS, seconds / 2)
        if is_fair and lap.number == loop.laps_begun:
            loop.unit.record(is_compiled, seconds, trips, lap.stops)
        else:
            loop.unit.earned += seconds


class EagerCourse:
    """The choices for one call with no clock: all is compiled, but for loops that keep stopping and run no graph."""

    def __init__(self, dispatcher: Dispatcher) -> None:
        self.limits, self.is_plain = NO_LIMITS, False
        self._dispatcher, self._idle = dispatcher, 0
        self._graph_runs = dispatcher.group.wrapped_graphs

    def site_at(self, offset: int) -> Site | None:
        site = self._dispatcher.region.site_at(offset)
        self.limits, self._idle = NO_LIMITS, 0 if site.has_graph else self._idle + 1
        if self._idle < _IDLE_STOPS:
            return site
        around = stops.loops_around(self._dispatcher.code, offset)
        has_called_graphs = self._graph_runs != self._dispatcher.group.wrapped_graphs
        self._idle, self._graph_runs = 0, self._dispatcher.group.wrapped_graphs
        if has_called_graphs or not around or not settings.current.get().min_graph_size:
            return site
        self.limits = Limits(stops.exits_of(self._dispatcher.code, around[0]))
        return None

    def postponed(self, site: Site, action: Postponed) -> None:
        """The settings have changed during the call. The original bytecode finishes it."""

    def limits_after_redo(self, offset: int) -> Limits | None:
        """With no clock to tell whether the check fails on every trip, the rest of the call is left to CPython."""
        return None

    def finish(self) -> None:
        """Nothing was timed."""
