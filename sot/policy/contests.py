"""Finds out whether compiled code beats the original, and keeps checking.

Work is timed in laps. A lap is some steps, which are calls of a function or trips of a loop. In a trial the two sides
take turns until their times for a step clearly differ. The winner then runs alone for a rest, which is a multiple of
what the trial cost, and grows with each trial that agrees:

    compiled  ====  ==    ================  ==    ================================================
    original      ==  ===                 ==  ===
              trial       rest            trial   rest
"""

import _thread
import math
from dataclasses import dataclass

LAP_SECONDS = 0.001  # A lap, or a side's turn, should last this long.
TIMING_SECONDS = 3e-6  # What it costs to time a lap.
_HANDICAP, _HANDICAP_SECONDS = 1.02, 0.1e-6  # The original wins a tie. Reaching a step has costs that a lap misses.
_LEAST_SPREAD, _DEVIATIONS = 0.1, 3
_FEWEST_COMPILED_LAPS, _MANY_LAPS, _ENOUGH_LAPS = 3, 8, 30
# After a long step of the original, BLAS's threads spin for this long. Compiled laps that may only have been slowed by
# them are no evidence.
_SETTLING_SECONDS = 0.1
_REST_GROWTH, _LONGEST_STREAK = 4, 4
# Code that was asked for is presumed to win, until it has run this long and for this many steps times the greatest
# speed-up that it could have. By then one step of the original is a small cost.
_PRESUMED_SECONDS, _PRESUMED_STEPS = 0.02, 8
_PRESUMED_FOR_LONG_STEPS = 0.25  # Guards and breaks are no great part of these, so they seldom lose by much.


@dataclass(slots=True)
class _Side:
    """One side's laps in a trial."""

    laps: int = 0
    steps: int = 0
    seconds: float = 0.0
    paces: float = 0.0  # The sum of each lap's seconds for a step.
    squares: float = 0.0
    slowest: tuple[float, int] = (0.0, 1)  # That lap's seconds and steps.

    def add(self, seconds: float, steps: int) -> None:
        self.laps += 1
        self.steps += steps
        self.seconds += seconds
        self.paces += seconds / steps
        self.squares += (seconds / steps) ** 2
        if seconds * self.slowest[1] > self.slowest[0] * steps:
            self.slowest = seconds, steps

    def trimmed(self) -> "_Side":
        """Leaves out the slowest of many laps, in which the system or another thread may have had the core."""
        if self.laps < _MANY_LAPS:
            return self
        seconds, steps = self.slowest
        pace = seconds / steps
        return _Side(
            self.laps - 1, self.steps - steps, self.seconds - seconds, self.paces - pace, self.squares - pace**2
        )

    @property
    def pace(self) -> float:
        return max(self.seconds / self.steps, 1e-12)

    @property
    def cost(self) -> float:
        return self.seconds + self.laps * TIMING_SECONDS

    @property
    def spread(self) -> float:
        """The standard deviation of the laps' paces, over their mean."""
        return math.sqrt(max(self.laps * self.squares / max(self.paces, 1e-12) ** 2 - 1, 0))


@dataclass
class _Rest:
    """What is left of it. Either limit ends it, so that a change to larger or to smaller inputs is soon noticed."""

    seconds: float
    steps: float


class Contest:
    def __init__(self, is_presumed: bool) -> None:
        self.runs_compiled = is_presumed  # On the next lap. A trial with no winner yet starts with the original.
        self.speed_up: float | None = None  # As the latest trial found.
        self.streak = 0  # How many trials in a row have had the same winner.
        self.greatest_speed_up = 1.0
        self._sure_speed_up = math.inf  # The lesser of two trials', since one stall of the original inflates a trial.
        self._saved_by_a_step = 0.0  # In the latest trial.
        self._presumed = _Side() if is_presumed else None
        self._rest: _Rest | None = None
        self._sides = {True: _Side(), False: _Side()}
        self._enough_laps = _ENOUGH_LAPS
        self._unsettled = self._lost_settling = 0.0
        self._unproven = 0.0  # What seems to have been saved since the last trial ended.
        self._is_cold = False  # The first lap of new code pays for its page faults and its threads, and is no evidence.
        self._lock = _thread.allocate_lock()  # No thread waits for it.
        self._must_reopen = False

    @property
    def is_in_trial(self) -> bool:
        return self._rest is None and self._presumed is None

    @property
    def is_lost(self) -> bool:
        """Whether the original is running because it won."""
        return self._rest is not None and not self.runs_compiled

    def record(self, is_compiled: bool, seconds: float, steps: int, breaks: int = 0) -> float:
        """Takes a lap's time, and returns the time that it is known to have saved, or a negative time for a loss.

        A lap that ends while another thread's is being recorded does not count.
        """
        if not self._lock.acquire(blocking=False):
            return 0.0
        try:
            self._reopen_if_asked()
            return self._record(is_compiled, max(seconds, 1e-9), steps, breaks)
        finally:
            self._lock.release()

    def _record(self, is_compiled: bool, seconds: float, steps: int, breaks: int) -> float:
        if self._presumed and is_compiled:
            self._is_cold = False
            self._presume(self._presumed, seconds, max(steps, breaks))
            return 0.0
        if self._rest:
            self.wait(seconds, steps)
            # If the steps have grown since the trial, it may be by work that compiling does not shorten.
            saved = min(seconds * (self._sure_speed_up - 1), steps * self._saved_by_a_step)
            return saved if is_compiled else 0.0
        original = self._sides[False].trimmed()
        saved = steps * original.pace - seconds if is_compiled and original.laps else 0.0
        saved = min(saved, seconds * (self._sure_speed_up - 1))
        self._unproven += max(saved, 0)
        if is_compiled and self._is_cold:
            self._is_cold = False
            return saved
        if not is_compiled:
            self._unsettled = _SETTLING_SECONDS if seconds / steps >= LAP_SECONDS else 0.0
        elif self._unsettled > 0 and original.laps and 0.5 < seconds / steps / original.pace < 3:
            self._unsettled -= seconds
            self._lost_settling += max(-saved, 0)
            return saved
        self._sides[is_compiled].add(seconds, steps)
        if not self._presumed:
            self._go_on_with_trial()
        if self.is_lost:  # What seemed saved came from steps that grew shorter.
            saved -= self._unproven
        if self._rest:
            self._unproven = 0.0
        return saved

    def wait(self, seconds: float, steps: int = 0) -> None:
        """Counts time towards the end of a rest."""
        if rest := self._rest:
            rest.seconds -= seconds
            rest.steps -= steps
            if rest.seconds <= 0 or rest.steps <= 0:
                self._rest = None

    def reopen(self) -> None:
        """The compiled code has changed, so what was found of it no longer holds."""
        self._must_reopen = True
        if self._lock.acquire(blocking=False):
            try:
                self._reopen_if_asked()
            finally:
                self._lock.release()

    def _reopen_if_asked(self) -> None:
        if not self._must_reopen:
            return
        self._must_reopen = False
        self.streak, self._rest, self._sides[True] = 0, None, _Side()
        self._sure_speed_up = math.inf
        self.runs_compiled = self._is_cold = True
        if self._sides[False].laps:
            self._presumed = None

    def _presume(self, so_far: _Side, seconds: float, steps: int) -> None:
        so_far.add(seconds, steps)
        least = _PRESUMED_FOR_LONG_STEPS if so_far.pace >= LAP_SECONDS else _PRESUMED_SECONDS
        if so_far.seconds >= least and so_far.steps >= _PRESUMED_STEPS * self.greatest_speed_up:
            self._presumed = None

    def _go_on_with_trial(self) -> None:
        mine, other = self._sides[self.runs_compiled], self._sides[not self.runs_compiled]
        if mine.cost < LAP_SECONDS or (self.runs_compiled and mine.laps < _FEWEST_COMPILED_LAPS):
            return
        compiled, original = self._sides[True].trimmed(), self._sides[False].trimmed()
        if other.cost >= LAP_SECONDS and compiled.laps >= _FEWEST_COMPILED_LAPS:
            speed_up = original.pace / (compiled.pace * _HANDICAP + _HANDICAP_SECONDS)
            spread = max(compiled.spread, original.spread, _LEAST_SPREAD)
            is_clear = abs(math.log(speed_up)) > _DEVIATIONS * spread * math.sqrt(1 / compiled.laps + 1 / original.laps)
            if is_clear or min(compiled.laps, original.laps) >= self._enough_laps:
                self._decide(speed_up, is_clear)
                return
        # Turns grow, since a side is slowed for a while by the other's spinning threads and cold caches.
        if mine.cost >= 1.5 * other.cost:
            self.runs_compiled = not self.runs_compiled

    def _decide(self, speed_up: float, is_clear: bool) -> None:
        is_same_winner = self.speed_up is None or (self.speed_up > 1) == (speed_up > 1)
        self.streak = self.streak + 1 if is_same_winner else 0
        self._sure_speed_up = min(speed_up, self.speed_up) if self.speed_up and self.streak > 1 else speed_up
        self.speed_up, self.runs_compiled = speed_up, speed_up > 1
        winner, loser = self._sides[self.runs_compiled], self._sides[not self.runs_compiled]
        self._saved_by_a_step = loser.pace - winner.pace
        wasted = max(loser.seconds - loser.steps * winner.pace, 0) + (winner.laps + loser.laps) * TIMING_SECONDS
        wasted, self._lost_settling = wasted + self._lost_settling, 0.0
        cost = max(wasted, (winner.seconds + loser.seconds) / _REST_GROWTH)  # Taking turns slows both sides.
        seconds = cost * _REST_GROWTH ** min(self.streak + 1, _LONGEST_STREAK)
        self._rest = _Rest(seconds, seconds / winner.pace)
        if is_clear:
            self._sides, self._enough_laps = {True: _Side(), False: _Side()}, _ENOUGH_LAPS
        else:  # The steps vary too much to tell, so the next trial adds to this one.
            self._enough_laps = 2 * min(winner.laps, loser.laps)
