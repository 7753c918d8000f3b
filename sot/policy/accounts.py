"""What may be spent on compiling."""

import _thread
import collections
import contextlib
import math
import time
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import NamedTuple

from sot.observers import has_threads
from sot.policy import clock
from sot.policy.contests import Contest

# The promise is at most 1.15 times CPython's time, plus 0.3 s for a script or 1 s for a wrapped function. What these
# leave over is for starting up, for timing, and for the steps of compiling that cannot be stopped.
SCRIPT_ALLOWANCE, _WRAPPED_ALLOWANCE = 0.1, 0.8
_LEAST_WRAPPED_ALLOWANCE = 0.55  # Enough for a function of ordinary size.
_SHARE_OF_TIME, _SHARE_OF_GAIN = 0.1, 0.5
# A unit that nobody asked for must have run this long, and may then spend its own time and this much more.
_LEAST_EARNED, _UNIT_ALLOWANCE = 0.01, 0.25
# Once another is at work, little of the program may be left, and compiling the code round that one would repeat its
# work. So a later unit may spend this, what its own lines have cost, and a share of what they are foreseen to cost.
_LATER_UNIT_ALLOWANCE, _SHARE_OF_HEAT_TO_COME = 0.05, 0.2
_LEAST_OBSERVED = 1.0  # Seconds. A unit is found in a burst of its heat, which overstates its share.
_COST_OVER_A_PART = 2
_LONGEST_FIRST_TRACE = 0.35  # So that something is left for the parts of a function that is too costly as a whole.

# Nothing more is traced while so little of the time is in code that could be compiled, over about so many seconds.
_LEAST_REACH, _REACH_SECONDS = 0.3, 0.5

_LEAST_GRACE, _SHARE_IN_GRACE = 0.04, 0.025
_WORTH_SAVING_FOR = 0.15
_MOST_CREDIT = 0.25  # Seconds.
_SHARE_ON_CREDIT = 0.15  # Of the time that the program is foreseen to go on for.
_CREDIT_OVER_GRACE = 2  # With no time foreseen. That much is about what the promise leaves over.


_import_seconds: list[float] = []  # Until they have been charged for.


@contextlib.contextmanager
def paying_for_import() -> Iterator[None]:
    """The block's time comes out of the allowance of the first function to be wrapped."""
    start = time.thread_time()
    yield
    _import_seconds.append(time.thread_time() - start)


def wrapped_account() -> "Account":
    """Where importing sot was slow, the allowance is partly a loan, which the program's first seconds pay back."""
    left = _WRAPPED_ALLOWANCE - (_import_seconds.pop() if _import_seconds else 0)
    account = Account(max(left, _LEAST_WRAPPED_ALLOWANCE), is_asked_for=True)
    account.loan = account.allowance - left
    return account


class Overdraft(Exception):
    """A stage of compiling has used up its budget."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds


class Outcome(NamedTuple):
    """What became of a unit in one process."""

    has_won: bool
    must_earn: float  # Before it is tried again, if it lost.
    needs: float  # From the budget, if it overdrew.


class Account:
    """The time of one script, one notebook cell, or one wrapped function with all that it calls."""

    def __init__(self, allowance: float, is_asked_for: bool) -> None:
        self.allowance = allowance
        self.is_asked_for = is_asked_for  # Then code compiles when it is first met, and the caller waits for LLVM.
        self.loan = 0.0  # The part of the allowance that comes out of the share of time.
        self.spent = 0.0
        self.gained = 0.0  # Less what was lost.
        self.paused = 0.0  # For how long the program has waited for the compiler.
        self.foreseen = 0.0  # How long the same program would have taken in CPython when it last ran.
        self.units: dict[Hashable, Unit] = {}
        self.outcomes: dict[Hashable, Outcome] = {}  # Of an earlier process.
        self._spent_by: dict[int, float] = collections.defaultdict(float)  # By thread.
        self._reach = 1.0  # The share of the recent time that was not in other projects' packages.
        self._closed_seconds = 0.0
        self._depth, self._opened_at = 0, 0.0
        self._start = clock.now(), clock.processor()

    def open(self) -> None:
        """The program's time counts from now until the matching `close`."""
        if not self._depth:
            self._opened_at = clock.now()
        self._depth += 1

    def close(self) -> None:
        self._depth -= 1
        if not self._depth:
            self._closed_seconds += clock.now() - self._opened_at

    def top_up(self, seconds: float) -> None:
        """Raises the allowance, if need be, so that the balance is at least this."""
        self.allowance += max(seconds - self.balance, 0)

    def note_reach(self, seconds: float, is_within: bool) -> None:
        """Takes a sample of time in CPython, which either is within the compiler's reach or is not."""
        self._reach += (is_within - self._reach) * min(seconds / _REACH_SECONDS, 1)

    @property
    def can_gain(self) -> bool:
        return self._reach >= _LEAST_REACH

    def add_untimed(self, seconds: float) -> None:
        if not self._depth:
            self._closed_seconds += seconds

    @property
    def ran(self) -> float:
        """How long the program itself has run."""
        return self._closed_seconds + (clock.now() - self._opened_at if self._depth else 0) - self.paused

    @property
    def balance(self) -> float:
        from_gain = self.gained * _SHARE_OF_GAIN if self.gained > 0 else self.gained
        from_time = max(_SHARE_OF_TIME * max(self.ran, self.foreseen) - self.loan, 0)
        return self.allowance + from_time + from_gain - self.spent

    @property
    def progress(self) -> float:
        """How long CPython would have taken to get this far."""
        return self.ran + self.gained

    @property
    def remaining(self) -> float:
        """For how long the program is foreseen to go on, at CPython's pace."""
        return max(self.foreseen - self.progress, 0)

    @property
    def prospect(self) -> float:
        """What it is worth saving up for, rather than spend the balance on something smaller."""
        return 0.0 if self.is_asked_for else _WORTH_SAVING_FOR

    @property
    def credit(self) -> float:
        """What may be spent beyond the balance on a graph that is all but sure to win it back."""
        return min(max(_SHARE_ON_CREDIT * self.remaining, _CREDIT_OVER_GRACE * self.grace), _MOST_CREDIT)

    @property
    def grace(self) -> float:
        """How far a trace may overrun, since all its time is wasted if it is stopped. Later time pays that back."""
        return 0.0 if self.is_asked_for else _LEAST_GRACE + _SHARE_IN_GRACE * max(self.ran, self.foreseen)

    def stopwatch(self) -> Callable[[], float]:
        """Returns a clock for timing a lap in this thread, which stands still during compiling.

        Where threads take turns, it counts only this one's work, or the lap would include the others' turns.
        """
        if has_threads() and not clock.PROCESSOR_TICK:
            return lambda: clock.own_processor() - self._spent_by[_thread.get_ident()]
        return lambda: clock.now() - self.paused

    @property
    def busy_cores(self) -> float:
        """How many cores the process has used, on average."""
        return (clock.processor() - self._start[1]) / max(clock.now() - self._start[0], 1e-9)

    @property
    def has_work_in_hand(self) -> bool:
        """Whether some unit is nearly compiled. It should be finished before another is begun."""
        return any(unit.is_nearly_compiled for unit in list(self.units.values()))

    def unit(self, key: Hashable, is_asked_for: bool) -> "Unit":
        if key not in self.units:
            self.units[key] = Unit(self, is_asked_for, self.outcomes.get(key))
        return self.units[key]

    @contextlib.contextmanager
    def spending_aside(self) -> Iterator[None]:
        """Charges for a block that another thread runs while it holds the GIL."""
        start = time.thread_time()
        yield
        self.spent += time.thread_time() - start

    @contextlib.contextmanager
    def spending(self, limit: float = math.inf, unit: "Unit | None" = None) -> Iterator[Callable[[], None]]:
        """Charges for the block. It yields a function that raises Overdraft once the limit has been passed."""
        # While the block waits for the GIL, the program's other threads go on, so only its own time is lost.
        processor = clock.own_processor if has_threads() else clock.processor
        start, start_of_work = clock.now(), processor()

        def cost() -> float:
            return min(clock.now() - start, processor() - start_of_work + clock.PROCESSOR_TICK)

        def check() -> None:
            if clock.now() - start > limit and cost() > limit:
                raise Overdraft(cost())

        self.open()
        try:
            yield check
        finally:
            self.close()
            self.paused += clock.now() - start
            self.spent += (seconds := cost())
            self._spent_by[_thread.get_ident()] += seconds
            if unit:
                unit.spent += seconds


class Unit:
    """A function or a loop, which is compiled, timed and dropped as a whole."""

    def __init__(self, account: Account, is_asked_for: bool, earlier: Outcome | None = None) -> None:
        self.account, self.is_asked_for = account, is_asked_for
        self.contest = Contest(is_presumed=is_asked_for)
        self.earned = self.spent = self.gained = 0.0
        self.heat = 0.0  # The part of its time that samples have found in CPython, and not in other units.
        self._found_at = account.progress - _LEAST_OBSERVED
        self.pace = math.inf  # The seconds for a step in the latest lap.
        self.last_lap_at = clock.now()
        self.has_graph = False
        self.has_trace = False  # Its latest build has been traced, and waits only for the balance or for LLVM.
        self.is_stalled = False  # It has nothing compiled to run until `_is_ready`.
        self._is_ready: Callable[[], bool] | None = None
        self._earlier = earlier or Outcome(False, 0, 0)
        self._must_earn = 0 if is_asked_for or self._earlier.has_won else max(_LEAST_EARNED, self._earlier.must_earn)
        self.needs = self._earlier.needs  # Above zero if it has overdrawn, and not been compiled since.

    @property
    def budget(self) -> float:
        if self.earned < self._must_earn or not (self.is_asked_for or self.account.can_gain):
            return 0.0
        return min(self.account.balance, self._stake - self.spent)

    @property
    def grace(self) -> float:
        return min(self.account.grace, self._stake)

    @property
    def _stake(self) -> float:
        """The most that compiling it is worth."""
        account = self.account
        if self.is_asked_for or self._earlier.has_won:
            return math.inf
        if not any(other.is_at_work for other in list(account.units.values()) if other is not self):
            return max(_UNIT_ALLOWANCE, _SHARE_OF_TIME * account.remaining) + self.earned
        share = min(self.heat / max(account.progress - self._found_at, _LEAST_OBSERVED), 1)
        to_come = _SHARE_OF_HEAT_TO_COME * share * account.remaining
        return _LATER_UNIT_ALLOWANCE + self.heat + to_come + _SHARE_OF_GAIN * max(self.gained, 0)

    @property
    def is_at_work(self) -> bool:
        """Whether it has been compiled, and has gained or is still on trial."""
        return self.has_graph and (self.gained > 0 or self.contest.speed_up is None)

    def take_in(self, parts: Iterable["Unit"]) -> None:
        """It will compile these units again. If that is plainly beyond its budget, it need not overdraw to find out."""
        expected = _COST_OVER_A_PART * max((part.spent for part in parts if part.is_at_work), default=0)
        if expected > self.budget + self.grace:
            self.needs = max(self.needs, expected)

    @property
    def has_failed(self) -> bool:
        """Whether its parts should be tried in its place."""
        return self.contest.is_lost or self.needs > self.account.prospect or (self.earned < self._earlier.must_earn)

    @property
    def is_nearly_compiled(self) -> bool:
        is_stalled = not self.is_wanted() and not self.has_failed
        is_waiting = self.has_trace and self._is_ready is not None and self.needs <= self.account.prospect
        return self.spent > 0 and (is_stalled or is_waiting)

    def is_wanted(self) -> bool:
        """Whether it has compiled code to run or to try. If not, CPython need not report its steps."""
        if (is_ready := self._is_ready) and is_ready():
            self._is_ready, self.is_stalled = None, False
            self.contest.reopen()
        return not self.is_stalled and not self.contest.is_lost

    def runs_compiled(self) -> bool:
        return self.is_wanted() and self.contest.runs_compiled

    def postpone(self, is_ready: Callable[[], bool], stalls: bool) -> None:
        """Some of its compiling has to wait."""
        self._is_ready, self.is_stalled = is_ready, stalls

    def record(self, is_compiled: bool, seconds: float, steps: int, breaks: int = 0) -> None:
        self.pace, self.last_lap_at = seconds / steps, clock.now()
        self.earned += seconds
        if not self.is_stalled:
            saved = self.contest.record(is_compiled, seconds, steps, breaks)
            self.gained += saved
            self.account.gained += saved

    def record_untimed(self, seconds: float) -> None:
        """CPython has run it for about this long, with no laps."""
        self.earned += seconds
        self.contest.wait(seconds)

    def outcome(self) -> Outcome:
        has_won = self.gained > self.spent > 0
        has_lost = self.contest.is_lost and self.contest.streak > 1
        must_earn = 0 if has_won else max(2 * self.earned * has_lost, self._earlier.must_earn)
        return Outcome(has_won, must_earn, self.needs)


class Budget:
    """What one unit may spend on the stages of compiling. With no unit it is unlimited, and never reads the clock."""

    def __init__(self, unit: Unit | None = None, is_traced: bool = False, has_credit: bool = False) -> None:
        self.unit, self._is_traced, self.has_credit = unit, is_traced, has_credit

    @property
    def seconds(self) -> float:
        """Code that has been traced is half paid for, so the unit's stake no longer limits it."""
        if self.unit is None:
            return math.inf
        account = self.unit.account
        return account.balance + self.has_credit * account.credit if self._is_traced else self.unit.budget

    def allows(self, seconds: float) -> bool:
        return self.seconds >= seconds

    def spending(self, limit: float = math.inf) -> contextlib.AbstractContextManager[Callable[[], None]]:
        return self.unit.account.spending(limit, self.unit) if self.unit else contextlib.nullcontext(lambda: None)

    def write_off(self, seconds: float) -> None:
        """Charges again for work that is unlikely to repay, so that more of the same is soon given up."""
        if self.unit:
            self.unit.account.spent += seconds

    def limit_for_tracing(self, needs: float) -> float:
        if self.unit is None:
            return math.inf
        account = self.unit.account
        return min(self.unit.budget, max(_LONGEST_FIRST_TRACE, 2 * needs, account.balance / 2)) + self.unit.grace

    def limit_for_lowering(self, expected: float) -> float:
        """It may run a little over, since stopping it wastes the trace too."""
        return self.seconds + expected / 2 + 0.03

    def will_outlast(self, seconds: float) -> bool:
        """Whether the program is foreseen to go on for longer."""
        return self.unit is not None and self.unit.account.remaining > seconds

    def prefers_background(self, seconds: float, cores: int) -> bool:
        """Whether LLVM, which would keep the caller waiting this long, should run beside the program."""
        if self.unit is None or ((self.unit.account.is_asked_for or self.has_credit) and self.allows(seconds)):
            return False
        return self.unit.account.busy_cores < cores - 0.5
