"""Foresees how long a script will run, from the loops that it is in.

The promise on time is a share of the whole run. A loop that has 10,000 trips to go, and no way out but its end, has as
good as earned that share already, so its compiling need not wait. So has `while time < end` once its pace is known, and
a solver whose error shrinks by a steady factor. A loop with several ways out ends at the nearest.
"""

import math
import sys
from types import FrameType
from typing import NamedTuple

from sot.codes import Origin, origin
from sot.frontend import is_segment, layout_is_known
from sot.policy import Account, clock
from sot.watching import pending
from sot.watching.distances import Distance, loops_of

_SECONDS_BETWEEN, _GROWTH = 0.02, 1.2
_FEWEST_TRIPS = 2
# Later trips may be quicker than these, and an exception may end the loop. So only part of the time is counted on.
_TRUST, _MOST_SECONDS = 0.9, 15.0
_TRUST_IN_A_GUESS, _MOST_GUESSED = 0.5, 8.0  # From one trip, or from how an error has shrunk so far.


class _Look(NamedTuple):
    at: float  # In the time that the program has run.
    distance: Distance


class _Progress(NamedTuple):
    """What has been seen of one way out of a running loop: the first look, and the last two that found it nearer."""

    first: _Look
    previous: _Look
    latest: _Look
    changes: int = 0
    setbacks: int = 0  # How often it has moved away. A gap that does so may well shrink by chance too.

    def after(self, look: _Look) -> "_Progress":
        if look.distance.left == self.latest.distance.left:
            return self
        if look.distance.left < self.latest.distance.left:
            return _Progress(self.first, self.latest, look, self.changes + 1, self.setbacks)
        return _Progress(look, look, look, 0, self.setbacks + 1)

    def seconds_left(self, now: float, left_of_trip: float) -> float:
        """`left_of_trip` is what is foreseen of the loops inside. Returns 0 if nothing can be said."""
        first, (left, floor) = self.first, self.latest.distance
        done = first.distance.left - left
        trips = done if floor is None else self.changes
        if trips < _FEWEST_TRIPS + (0 if floor is None else 2 * self.setbacks):
            is_long_trip = floor is None and left_of_trip > 0
            return _guessed(left * (now - self.latest.at + left_of_trip)) if is_long_trip else 0.0
        # The looks may have caught nearly a whole trip more, or less, than they have counted.
        steady = left * (now - first.at) / done * trips / (trips + 0.5)
        return max(steady, self._seconds_to_converge())

    def _seconds_to_converge(self) -> float:
        """Returns 0 unless the distance shrinks ever more slowly, as an error does on its way to a tolerance."""
        first, previous, (at, (left, floor)) = self.first, self.previous, self.latest
        pace, average = ((each.distance.left - left) / max(at - each.at, 1e-9) for each in (previous, first))
        if floor is None or floor <= 0 or floor != first.distance.floor or pace > average / 2:
            return 0.0
        rate = math.log1p((previous.distance.left - left) / (floor + left)) / max(at - previous.at, 1e-9)
        return _guessed(math.log1p(left / floor) / max(rate, 1e-9))


def _guessed(seconds: float) -> float:
    return min(_TRUST_IN_A_GUESS * seconds, _MOST_GUESSED)


class Foresight:
    def __init__(self, account: Account) -> None:
        self._account = account
        self._next_at, self._pause = 0.0, _SECONDS_BETWEEN
        self._seen: dict[tuple[int, int, int], _Progress] = {}  # By the id of the frame, the header and the way out.

    def look_soon(self, top: FrameType) -> None:
        """During a sample, which may be taken by a thread that may not read the main one's stack."""
        if clock.now() >= self._next_at and self._account.ran < _MOST_SECONDS and pending.has_room(top):
            self._next_at, self._pause = clock.now() + self._pause, self._pause * _GROWTH
            pending.call_in_main_thread(self.look)

    def look(self) -> None:
        """Looks at the loops on the calling thread's stack, from the innermost."""
        account, seen, remaining = self._account, {}, 0.0
        ran = account.ran + max(account.gained, 0)
        frame: FrameType | None = sys._getframe()
        while frame := frame and frame.f_back:
            for header, ways_out in reversed(loops_of(frame) if _is_readable(frame) else []):
                ends = []
                for offset, distance in ways_out.items():
                    key, look = (id(frame), header, offset), _Look(ran, distance)
                    seen[key] = self._seen[key].after(look) if key in self._seen else _Progress(look, look, look)
                    ends.append(seen[key].seconds_left(ran, remaining))
                remaining = max(remaining, min(ends))
        if remaining:
            account.foreseen = max(account.foreseen, ran + min(_TRUST * remaining, _MOST_SECONDS))
        self._seen = seen


def _is_readable(frame: FrameType) -> bool:
    is_users = origin(frame.f_code, frame.f_globals) in (Origin.USER, Origin.INSTALLED)
    return is_users and layout_is_known() and not is_segment(frame.f_code)
