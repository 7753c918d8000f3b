"""Chooses, from samples of the stacks, the next loop or function to compile.

Each sample adds heat to the frames on the stack that compiling could speed up. Once there is enough, the innermost
frame that has at least half as much as the hottest is promoted: its function gets a stub, or, if the call itself is
long, its outermost loop is entered. What is inside a unit is tried only after the unit has failed. What is round a
unit goes on gaining heat for as long as the time is its own.
"""

from __future__ import annotations

import _thread
import gc
import itertools
import sys
import types
from collections import Counter, defaultdict
from types import FrameType
from typing import TYPE_CHECKING

from sot.codes import is_ours
from sot.frontend import LiveFrame, UnknownInstruction, decode, is_segment, label, layout_is_known, source_of
from sot.marks import code_of
from sot.policy import Unit, clock
from sot.runtime import stops
from sot.runtime.callees import may_be_moved
from sot.watching import pending, sampler, traps
from sot.watching.candidates import Packages
from sot.watching.foresight import Foresight
from sot.watching.sightings import SHORT_CALL, Sighting, StackReader
from sot.watching.stubs import Stub, may_have_stub
from sot.watching.takeover import take_over

if TYPE_CHECKING:
    from sot.runtime.dispatchers import Dispatcher
    from sot.runtime.groups import Group

_WINDOW_SECONDS, _WINDOW_SAMPLES, _LEAST_SHARE = 0.03, 4, 0.2
_LEAST_BALANCE = 0.03
# A loop of more instructions is slow to compile, so the loops inside it come first, for so long.
_LONG_BODY, _LONG_NEST_SECONDS = 500, 2.0
_SLOW_STEP = 0.1  # Seconds. The parts of a call or a trip that takes longer do not wait for the next one.
_LONG_CALL = 0.15  # Seconds. A shorter call is left to end, and the next one is compiled whole.
_LATER_WINDOW_SECONDS = 0.12  # Once something has gained, what is left must have run for about as long as it will cost.


class Watch:
    def __init__(self, group: Group, packages: Packages | None = None, foresight: Foresight | None = None) -> None:
        self._group, self._enters_loops = group, layout_is_known()
        self._reader = StackReader(group, packages or Packages())
        self._foresight = foresight or Foresight(group.account)
        self._lock = _thread.RLock()
        self._is_on = False
        self._call: tuple[int, int] | None = None
        self._stubs: dict[int, list[Stub]] = {}  # By the id of their code.
        # The units that were found inside each function or loop, by the id of its code and the header.
        self._parts: dict[tuple[int, int | None], set[Unit]] = defaultdict(set)
        self._may_search_at: dict[int, float] = {}
        self._heat: Counter[int] = Counter()  # Samples in this window, by the id of the code.
        self._samples, self._seconds = 0, 0.0

    def start(self, thread: int | None = None, wrapper: int = 0) -> None:
        """Watches every thread, or only what one thread runs inside the frame whose id is `wrapper`."""
        if not self._is_on:
            self._is_on, self._call = True, None if thread is None else (thread, wrapper)
            self._update_stubs()
            sampler.add(self._observe)
            dispatchers = list(self._group.dispatchers.values())
            if thread is None or any(
                loop.unit.is_wanted() for dispatcher in dispatchers for loop in list(dispatcher.loops.values())
            ):
                sampler.hurry()

    def stop(self) -> None:
        if self._is_on:
            self._is_on = False
            sampler.remove(self._observe)
            with self._lock:
                traps.clear()
                self._update_stubs()

    def _observe(self, frames: dict[int, FrameType], seconds: float) -> None:
        with self._lock, self._group.account.spending_aside():
            if not self._is_on:
                return
            traps.give_up_if_late()
            self._update_stubs()
            for thread, top in frames.items():
                if self._call is None or self._call[0] == thread:
                    self._look_at(top, seconds, thread)

    def _update_stubs(self) -> None:
        """A stub costs each call some time, so it is in place only while there is compiled code to run or to try."""
        for key, stubs in self._stubs.items():
            dispatcher = self._group.dispatchers.get(key)
            stubs[:] = [stub for stub in stubs if stub.function]
            for stub in stubs:
                stub.put_in() if self._is_on and dispatcher and dispatcher.unit.is_wanted() else stub.take_out()

    def _look_at(self, top: FrameType, seconds: float, thread: int) -> None:
        sightings = list(self._reader.sightings(top, seconds, self._call[1] if self._call else 0, self._enters_loops))
        for each in sightings:
            self._revisit(each, top, seconds, thread)
        self._warm_units(sightings, seconds)
        candidates = self._candidates(sightings)
        if sightings:
            self._samples, self._seconds = self._samples + 1, self._seconds + seconds
        self._heat.update({id(each.code) for each in candidates})
        account = self._group.account
        if sightings or self._reader.is_out_of_reach(top):
            account.note_reach(seconds, is_within=bool(sightings))
        if sightings and self._call is None:
            self._foresight.look_soon(top)
        if account.has_work_in_hand:  # That will change what is hot.
            self._forget_heat()
        if not candidates or account.balance < _LEAST_BALANCE or not account.can_gain or not self._samples:
            return
        window = _LATER_WINDOW_SECONDS if account.gained > 0 else _WINDOW_SECONDS
        if known := next((each for each in reversed(candidates) if self._has_won_before(each)), None):
            self._promote(known, seconds, sightings)
        elif self._samples >= _WINDOW_SAMPLES and self._seconds >= window:
            least = max(max(self._heat.values()) / 2, _LEAST_SHARE * self._samples)
            hot = next((each for each in candidates if self._heat[id(each.code)] >= least), None)
            if hot and self._seconds / 2 < hot.age < _LONG_CALL and self._loops_around(hot):
                return  # It is too soon to tell whether this call is a long one.
            if hot:
                self._promote(hot, self._seconds * self._heat[id(hot.code)] / self._samples, sightings)
            self._forget_heat()

    def _warm_units(self, sightings: list[Sighting], seconds: float) -> None:
        """The time counts for the innermost unit that may yet take it on, and for those inside that one."""
        for seen in sightings:
            dispatcher = self._group.dispatchers.get(id(seen.code))
            for unit in reversed(self._units(seen, dispatcher)) if dispatcher else ():
                unit.heat += seconds
                if not unit.has_failed:
                    return

    def _forget_heat(self) -> None:
        self._heat, self._samples, self._seconds = Counter(), 0, 0.0

    def _revisit(self, seen: Sighting, top: FrameType, seconds: float, thread: int) -> None:
        """Counts time for the frame's units that are resting, and takes the frame over if one of its loops is due."""
        is_long = seen.mark is not None and seen.mark.age > 0
        if seen.mark:
            seen.mark.age += seconds
        if (dispatcher := self._group.dispatchers.get(id(seen.code))) is None:
            return
        if id(seen.code) in self._stubs and not is_segment(seen.frame.f_code) and not _is_called_by_us(seen.frame):
            dispatcher.unit.record_untimed(seconds)
            if dispatcher.unit.is_wanted() and not is_long:
                self._add_stubs(seen)  # It is a new closure.
        source = source_of(seen.frame.f_code)
        awaited = source.limits.stops | source.limits.counted if source else frozenset()
        for header in self._loops_around(seen):
            if (loop := dispatcher.loops.get(header)) is None or (header in awaited and loop.unit.is_wanted()):
                continue
            loop.unit.record_untimed(seconds)
            if loop.unit.is_wanted() and seen.mark and is_long and pending.has_room(top):
                traps.set_trap(seen.mark, lambda frame: take_over(dispatcher, frame), thread, seen.frame.f_code)

    def _loops_around(self, seen: Sighting) -> tuple[int, ...]:
        if seen.mark is None or not may_be_moved(seen.code):
            return ()
        try:
            decoded = decode(seen.code)
        except UnknownInstruction:
            return ()
        return () if decoded.reads_own_frame else stops.loops_around(seen.code, decoded.offset_at(seen.offset))

    def _units(self, seen: Sighting, dispatcher: Dispatcher) -> list[Unit]:
        loops = [dispatcher.loops[header].unit for header in self._loops_around(seen) if header in dispatcher.loops]
        return [dispatcher.unit, *loops] if self._stubs.get(id(seen.code)) else loops

    def _is_hopeful(self, seen: Sighting) -> bool:
        dispatcher, now = self._group.dispatchers.get(id(seen.code)), clock.now()
        return dispatcher is not None and any(
            not unit.has_failed and (unit.is_stalled or now - unit.last_lap_at < _SLOW_STEP)
            for unit in self._units(seen, dispatcher)
        )

    def _is_too_short(self, seen: Sighting) -> bool:
        """Whether it is a function that has lost, and whose calls are so short that making them costs much."""
        dispatcher = self._group.dispatchers.get(id(seen.code))
        return dispatcher is not None and dispatcher.unit.contest.is_lost and dispatcher.unit.pace < SHORT_CALL

    def _has_overdrawn(self, seen: Sighting) -> bool:
        dispatcher = self._group.dispatchers.get(id(seen.code))
        return dispatcher is not None and any(unit.needs > 0 for unit in self._units(seen, dispatcher))

    def _has_won_before(self, seen: Sighting) -> bool:
        outcomes = self._group.account.outcomes
        outcome = outcomes.get((label(seen.code), self._next_loop(seen))) if outcomes else None
        return outcome is not None and outcome.has_won

    def _candidates(self, sightings: list[Sighting]) -> list[Sighting]:
        """Returns the frames that have something to promote, from the innermost."""
        found = []
        for seen in reversed(sightings):
            # A stub or a trap takes more of the recursion limit than the function does.
            is_recursive = sum(each.code is seen.code for each in sightings) > 1
            if may_be_moved(seen.code) and not is_recursive and (self._next_loop(seen) or self._needs_stub(seen)):
                found.append(seen)
            if self._has_overdrawn(seen):  # Its callers would cost even more.
                found = [each for each in found if each is seen]
            if self._is_hopeful(seen) or self._is_too_short(seen):  # What is inside it is not worth trying apart.
                break
        return found[::-1]

    def _needs_stub(self, seen: Sighting) -> bool:
        """A call that has been in its loops for long may well be the function's only one."""
        is_in_long_loop = seen.age >= _LONG_CALL and self._loops_around(seen)
        return not (id(seen.code) in self._stubs or is_in_long_loop or _is_called_by_us(seen.frame))

    def _next_loop(self, seen: Sighting) -> int | None:
        """Returns the header of the loop to promote, or None if the function comes first or there is none."""
        dispatcher = self._group.dispatchers.get(id(seen.code))
        has_failed = dispatcher is not None and dispatcher.unit.has_failed
        if seen.age < (_LONG_CALL / 15 if has_failed else _LONG_CALL) or self._is_hopeful(seen):
            return None
        headers = [each for each in self._loops_around(seen) if not dispatcher or each not in dispatcher.loops]
        if not headers:
            return None
        bodies = decode(seen.code).loops
        header = next((each for each in headers if len(bodies[each]) <= _LONG_BODY), headers[-1])
        is_long_nest = len(bodies[header]) > _LONG_BODY and len(bodies[header].intersection(bodies)) > 1
        return None if is_long_nest and seen.age < _LONG_NEST_SECONDS else header

    def _promote(self, seen: Sighting, seconds: float, stack: list[Sighting]) -> None:
        sampler.hurry()
        header = self._next_loop(seen)
        dispatcher = self._group.dispatcher(seen.code, is_found=True)
        if header is None:
            self._add_stubs(seen)
        unit = dispatcher.unit if header is None else dispatcher.loop(header, None).unit
        unit.record_untimed(seconds)
        unit.heat += seconds
        unit.take_in(self._parts[id(seen.code), header])
        for outer in itertools.dropwhile(lambda each: each is not seen, stack):
            headers = None, *self._loops_around(outer)
            for around in headers[: headers.index(header)] if outer is seen else headers:
                self._parts[id(outer.code), around].add(unit)

    def _add_stubs(self, seen: Sighting) -> None:
        code, stubs = seen.code, self._stubs.setdefault(id(seen.code), [])
        if clock.now() < self._may_search_at.get(id(code), 0):
            return
        start, known = clock.now(), {stub.function for stub in stubs}
        for function in _functions_of(seen):
            if function not in known and code_of(function) is code and may_have_stub(function):
                stubs.append(Stub(function, self._group.wrapper))
        self._may_search_at[id(code)] = clock.now() + 100 * (clock.now() - start)
        self._update_stubs()


def _functions_of(seen: Sighting) -> list[types.FunctionType]:
    """Searching the heap takes a while. It is needed for closures, and for a frame that another thread is running."""
    is_only_one = "<" not in seen.code.co_qualname and seen.frame.f_code is seen.code
    if is_only_one and layout_is_known() and _is_on_own_stack(seen.frame):
        return [LiveFrame(seen.frame).function]
    return [each for each in gc.get_referrers(seen.code) if type(each) is types.FunctionType]


def _is_on_own_stack(wanted: FrameType) -> bool:
    frame: FrameType | None = sys._getframe()
    while frame and frame is not wanted:
        frame = frame.f_back
    return frame is wanted


def _is_called_by_us(frame: FrameType) -> bool:
    """Whether a wrapper or the driver is in charge of it."""
    return frame.f_back is not None and is_ours(frame.f_back.f_code)
