"""Decides when a script has earned the loading of the compiler, which takes a fifth of a second, and loads it."""

import contextlib
import importlib
import sys
import types
from collections.abc import Callable, Hashable
from typing import Any

from sot.codes import Origin, is_plain_function, origin
from sot.policy import Account, clock, collector
from sot.policy.accounts import Outcome
from sot.watching import pending, sampler, traps
from sot.watching.candidates import Packages, speaks_only_numpy

# Each step waits until the account has something left. With no bytecode on disk, the whole takes over half a second.
_STEPS = (
    "sot_kernels.arrays.symbolic",
    "sot_kernels.arrays.functions",
    "sot_kernels.passes.plan",
    "sot_kernels.backends",
    "sot.tracer.models",
    "sot.api",
    "sot.watching.watch",
)
_EXPECTED_COST, _COST_OF_NUMPY = 0.2, 0.1  # Seconds.
_FIRST_TRY = 0.04  # Once loading is paid for, a small function costs little more.
_BETWEEN_LOOKS = 0.02  # Seconds in the user's functions.
_LEAST_RUN, _LEAST_BUSY = 0.3, 0.5  # Seconds and cores, for a program that has not imported NumPy itself.
_MAIN_IS_BLOCKED = 0.1
_DEEPEST = 50


class Loader:
    """`on_loaded` is called once the compiler is there. `subject` names the program in the cache, if it has a name."""

    def __init__(self, account: Account, subject: Hashable, on_loaded: Callable[[], None]) -> None:
        self.packages = Packages()
        self._account, self._subject, self._on_loaded = account, subject, on_loaded
        self._steps = list(_STEPS)
        self._is_watching = self._is_busy = self._has_failed = self._has_recalled = False
        self._heat, self._asked_at = 0.0, 0.0
        self._not_before = 0.0  # In seconds of the program's run.
        self.foresight: Any = None

    def start(self) -> None:
        self._is_watching = True
        sampler.add(self._observe)

    def stop(self) -> None:
        self._is_watching = False
        sampler.remove(self._observe)

    def load(self, is_free: bool) -> None:
        if self._steps and not self._is_busy:
            self._is_busy = True
            try:
                while self._steps and self._import(self._steps[0], is_free):
                    del self._steps[0]
                if not self._steps:
                    self.stop()
                    self._account.top_up(_FIRST_TRY)
                    self._on_loaded()
            finally:
                self._is_busy = False

    def remember(self, filenames: set[str]) -> None:
        """Keeps, for the next run of the same program, how long this one took and what came of each unit."""
        from sot.runtime import remembered

        account = self._account
        outcomes = account.outcomes | {key: unit.outcome() for key, unit in list(account.units.items())}
        # A second run knows from the start what it may spend. If even that gains nothing, a third need not try.
        is_in_vain = bool(account.outcomes) and account.gained <= 0
        value = account.progress, is_in_vain, {key: tuple(each) for key, each in outcomes.items()}
        if self._subject:
            remembered.keep(self._subject, value, filenames)

    def _recall(self) -> None:
        if not self._subject or not self._import("sot.runtime.remembered", is_free=False):
            return
        if earlier := sys.modules["sot.runtime.remembered"].recall(self._subject):
            self._account.foreseen, is_in_vain, outcomes = earlier
            self._account.outcomes = {key: Outcome(*outcome) for key, outcome in outcomes.items()}
            self._not_before = 2 * self._account.foreseen * is_in_vain

    def _observe(self, frames: dict[int, types.FrameType], seconds: float) -> None:
        account = self._account
        is_at_work = "numpy" in sys.modules or (account.ran > _LEAST_RUN and account.busy_cores > _LEAST_BUSY)
        if not is_at_work or self._is_busy or account.ran < self._not_before:
            return
        with account.spending_aside():
            stacks = [stack for stack in map(_users_frames, frames.values()) if stack]
            for frame in stacks[0] if len(frames) == len(stacks) == 1 else ():
                traps.add_age(frame, seconds)  # So that it is known at once which calls are long.
            if not any(self._is_compilable(stack[0], seconds) for stack in stacks):
                return
        self._heat += seconds
        if self._asked_at and clock.now() - self._asked_at > _MAIN_IS_BLOCKED:
            self._look()
        elif self._heat >= _BETWEEN_LOOKS and all(map(pending.has_room, frames.values())):
            self._asked_at = self._asked_at or clock.now()
            pending.call_in_main_thread(self._look)

    def _is_compilable(self, innermost: types.FrameType, seconds: float) -> bool:
        code = innermost.f_code
        return origin(code, innermost.f_globals) is not Origin.LARGE or self.packages.is_hot(code, seconds)

    def _look(self) -> None:
        """It runs in the main thread if it can. Beside a busy thread, each file that is read would wait for the GIL."""
        stacks = [stack for stack in map(_users_frames, sys._current_frames().values()) if stack]
        self._asked_at = 0.0
        if not self._is_watching or self._is_busy or not stacks:
            return
        self._heat = 0.0
        if not self._has_recalled:
            self._has_recalled = True
            self._recall()
        if self._account.ran >= self._not_before and self._is_worth_it(stacks):
            self.load(is_free=False)

    def _is_worth_it(self, stacks: list[list[types.FrameType]]) -> bool:
        """Unless the account can bear the whole cost, there must be a good chance of winning it back at once."""
        account = self._account
        if len(self._steps) < len(_STEPS) or any(outcome.has_won for outcome in account.outcomes.values()):
            return True
        if not account.outcomes and any(speaks_only_numpy(stack[0].f_code, stack[0].f_globals) for stack in stacks):
            return True
        cost = _EXPECTED_COST + _COST_OF_NUMPY * ("numpy" not in sys.modules)
        if account.balance < cost and self._import("sot.watching.foresight", is_free=False):
            self.foresight = self.foresight or sys.modules["sot.watching.foresight"].Foresight(account)
            self.foresight.look()
            self.foresight.look_at_a_worker()
        return account.balance >= cost

    def _import(self, name: str, is_free: bool) -> bool:
        if self._has_failed or not (is_free or name in sys.modules or self._is_within_means()):
            return False
        try:
            charging = contextlib.nullcontext() if is_free else self._account.spending()
            with charging, collector.paused(), pending.holding_up_other_threads():
                importlib.import_module(name)
        except ImportError as error:  # The script's folder may have a module with the name of one that sot needs.
            print(f"sot: the program runs unchanged: {error}", file=sys.stderr)
            self._has_failed = True
            self.stop()
        return not self._has_failed

    def _is_within_means(self) -> bool:
        """Half a compiler is of no use, so loading may run over by half of what it is expected to cost."""
        return self._account.balance > -_EXPECTED_COST / 2


def _users_frames(frame: types.FrameType | None) -> list[types.FrameType]:
    """Returns the frames on a stack that could be compiled, or none while a module is being imported."""
    found = []
    for _ in range(_DEEPEST):
        if frame is None:
            break
        code = frame.f_code
        if code.co_filename.startswith("<frozen importlib"):
            return []
        if is_plain_function(code) and origin(code, frame.f_globals) not in (Origin.LIBRARY, Origin.EXTENSION):
            found.append(frame)
        frame = frame.f_back
    return found
