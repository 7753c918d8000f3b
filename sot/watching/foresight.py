"""Foresees how long a script will run, from the loops that it is in.

The promise on time is a share of the whole run. A loop that has 10,000 trips to go, and no way out but its end, has as
good as earned that share already, so its compiling need not wait. So has `while time < end` once its pace is known, and
a solver whose error shrinks by a steady factor. A loop with several ways out ends at the nearest.
"""

import _thread
import math
import sys
from collections.abc import Iterator
from types import CodeType, FrameType
from typing import NamedTuple

from sot.codes import Origin, is_plain_function, origin
from sot.frontend import layout_is_known
from sot.observers import has_threads
from sot.policy import Account, clock
from sot.watching import pending, traps
from sot.watching.distances import Distance, loops_of
from sot.watching.peeking import Peek, peek_at

_SECONDS_BETWEEN, _GROWTH = 0.02, 1.2
_FEWEST_TRIPS = 2
# Later trips may be quicker than these, and an exception may end the loop. So only part of the time is counted on.
_TRUST, _MOST_SECONDS = 0.9, 15.0
_TRUST_IN_A_GUESS, _MOST_GUESSED = 0.5, 8.0  # From one trip, or from how an error has shrunk so far.
_LONG_TRIP = 0.25  # Seconds. The trips after one that has lasted this long are guessed to be like it.
_MOST_BY_CHANCE = 1.5  # Seconds, for a loop that might end at any time. It is counted on for no longer than it has run.


class _Look(NamedTuple):
    at: float  # In the time that the program has run.
    distance: Distance
    run: tuple[object, ...]  # Tells one run of the loop from the next: the call, and how far the loops round it are.


class _Progress(NamedTuple):
    """What has been seen of one way out of a running loop: the first look, and the last two that found it nearer."""

    first: _Look
    previous: _Look
    latest: _Look
    changes: int = 0
    setbacks: int = 0  # How often it has moved away. A gap that does so may well shrink by chance too.

    def after(self, look: _Look) -> "_Progress":
        is_same_run = look.run == self.latest.run
        if is_same_run and look.distance.left == self.latest.distance.left:
            return self
        if is_same_run and look.distance.left < self.latest.distance.left:
            return _Progress(self.first, self.latest, look, self.changes + 1, self.setbacks)
        return _Progress(look, look, look, 0, self.setbacks + 1)

    def seconds_left(self, now: float, left_of_trip: float) -> float:
        """`left_of_trip` is what is foreseen of the loops inside. Returns 0 if nothing can be said."""
        first, (left, floor) = self.first, self.latest.distance
        done = first.distance.left - left
        trips = done if floor is None else self.changes
        if trips < _FEWEST_TRIPS + (0 if floor is None else 2 * self.setbacks):
            is_long_trip = floor is None and (left_of_trip > 0 or now - self.latest.at > _LONG_TRIP)
            return _guessed(left * (now - self.latest.at + left_of_trip)) if is_long_trip else 0.0
        # The looks may have caught nearly a whole trip more, or less, than they have counted.
        steady = left * (now - first.at) / done * trips / (trips + 0.5)
        return max(steady, self._seconds_to_converge())

    def _seconds_to_converge(self) -> float:
        """Returns 0 unless the distance shrinks ever more slowly, as an error does on its way to a tolerance."""
        first, previous, (at, (left, floor), _) = self.first, self.previous, self.latest
        pace, average = ((each.distance.left - left) / max(at - each.at, 1e-9) for each in (previous, first))
        if floor is None or floor <= 0 or floor != first.distance.floor or pace > average / 2:
            return 0.0
        rate = math.log1p((previous.distance.left - left) / (floor + left)) / max(at - previous.at, 1e-9)
        return _guessed(math.log1p(left / floor) / max(rate, 1e-9))


_Loops = dict[tuple[int, int], _Progress]  # Of one frame, by the header and the way out.


def _guessed(seconds: float) -> float:
    return min(_TRUST_IN_A_GUESS * seconds, _MOST_GUESSED)


class Foresight:
    def __init__(self, account: Account) -> None:
        self._account = account
        self._next_at, self._pause = 0.0, _SECONDS_BETWEEN
        self._seen: dict[int, dict[int, _Loops]] = {}  # By the thread, and the id of a frame's code.

    def look_soon(self, top: FrameType) -> None:
        """During a sample, which may be taken by a thread that may not read the main one's stack."""
        if clock.now() >= self._next_at and self._account.ran < _MOST_SECONDS and pending.has_room(top):
            self._next_at, self._pause = clock.now() + self._pause, self._pause * _GROWTH
            pending.call_in_main_thread(self.look)
            self.look_at_a_worker()

    def look_at_a_worker(self) -> None:
        """The main thread may only be waiting. The same other thread looks each time, for as long as it is busy."""
        frames = sys._current_frames() if has_threads() else {}
        busy = [thread for thread, top in frames.items() if _is_users(top) and thread != pending.main_thread()]
        if busy:
            pending.call_in(min(busy), frames[min(busy)].f_code, self.look)
        frames.clear()  # It holds this frame, in a cycle.

    def look(self) -> None:
        """Looks at the loops on the calling thread's stack, from the innermost."""
        account, remaining = self._account, 0.0
        ran = account.ran + max(account.gained, 0)
        before, seen = self._seen.get(_thread.get_ident(), {}), {}
        for peek, is_readable in _users_frames():
            if (key := id(peek.code)) not in seen:
                seen[key] = before.get(key, {})
                if is_readable:
                    seen[key], remaining = _follow(peek, seen[key], ran, remaining)
        self._seen[_thread.get_ident()] = seen
        if remaining:
            account.foreseen = max(account.foreseen, ran + min(_TRUST * remaining, _MOST_SECONDS))


def _follow(peek: Peek, before: _Loops, ran: float, remaining: float) -> tuple[_Loops, float]:
    """Returns the progress of a frame's loops, and their time to come given that of the loops in its callees."""
    seen, loops = {}, list(loops_of(peek))
    is_whole_call = peek.frame.f_code is peek.code and is_plain_function(peek.code)  # Not one of many segments.
    call = traps.mark_of(peek.frame) if is_whole_call else None
    for depth, (header, ways_out) in reversed(list(enumerate(loops))):
        measured, run = [], (call, *loops[:depth])
        for offset, distance in ways_out.items():
            if distance is not None:
                key, look = (header, offset), _Look(ran, distance, run)
                seen[key] = before[key].after(look) if key in before else _Progress(look, look, look)
                measured.append(seen[key])
        ends = [each.seconds_left(ran, remaining) for each in measured]
        if measured and len(measured) < len(ways_out):
            ends += [_MOST_BY_CHANCE, ran - measured[0].first.at]
        remaining = max(remaining, min(ends, default=0))
    return seen, remaining


def _is_users(frame: FrameType) -> bool:
    return origin(frame.f_code, frame.f_globals) in (Origin.USER, Origin.INSTALLED)


def _users_frames() -> Iterator[tuple[Peek, bool]]:
    """Yields this thread's from the innermost, each with False if its stack must not be read."""
    callee = sys._getframe()
    while (frame := callee.f_back) and layout_is_known():
        if _is_users(frame) and (peek := peek_at(frame)):
            yield peek, not _has_left_its_loops(callee.f_code)
        callee = frame


def _has_left_its_loops(callee: CodeType) -> bool:
    """Returns whether the caller of this code has been taken over, or may be freeing its iterators as it unwinds."""
    may_be_closing = not is_plain_function(callee) and callee.co_name != "<genexpr>"
    return callee is traps.Mark.__call__.__code__ or callee.co_name == "__del__" or may_be_closing
