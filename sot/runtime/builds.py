"""Takes a translation through the stages of compiling, as far as the budget allows each time."""

import math
import os
import time
import types
from collections import Counter
from collections.abc import Callable
from typing import Any

from sot.frontend import decode
from sot.policy import Budget, Overdraft
from sot.runtime import settings
from sot.runtime.redo import is_from_signal_handler
from sot.tracer.hints import Hints
from sot.tracer.translate import Translation
from sot_kernels import health
from sot_kernels.backends import Lowered, lower_graph
from sot_kernels.checkpoints import checking
from sot_kernels.ir.graph import Location
from sot_kernels.limits import allowed_threads

_LEAST_FOR_TRACING = 0.03  # Seconds. With less, most traces would be stopped, and their time wasted.
_SECONDS_PER_INSTRUCTION, _MOST_GUESSED = 0.2e-3, 0.15
_SECONDS_PER_NODE = 0.2e-3  # For the passes, and for writing LLVM's text.
_SECONDS_PER_CHARACTER = 1.2e-6  # For LLVM.
_BACK_OFF = 3  # After an overdraft, it waits for so many times as much.
_COSTLY_SECONDS, _SHORT_WAIT = 0.3, 0.08


class Build:
    """One translation on its way to machine code.

    Tracing reads live objects, so it can only be abandoned, keeping its hints. After it, the build can wait between
    stages for as long as it has to.
    """

    def __init__(self, hints: Hints, needs: float) -> None:
        self.hints = hints
        self.translation: Translation | None = None
        self.lowered: Lowered | None = None  # It stays None if the translation needs no graph.
        self.entry: Callable[..., Any] | None = None
        self.settings = settings.current.get()  # In force when it was traced.
        self.effort: Counter[Location] = Counter()  # The instructions simulated for each of the user's lines.
        self.traces = 0
        self.trace_seconds = 0.0  # Of the latest.
        self._needs = max(needs, _LEAST_FOR_TRACING)  # From the budget, for the next stage to start.
        self._job: Any = None

    def is_ready(self, budget: Budget) -> bool:
        """Whether `advance` could get any further."""
        return bool(self._job.is_done()) if self._job else self._for_next_stage(budget).allows(self._needs)

    def advance(self, budget: Budget, trace: Callable[["Build"], Translation], backend: str, timed: bool) -> bool:
        """Returns whether the build is finished. Raises BrokenBackend if no build can be."""
        if backend == "native":
            health.require_working()
        if budget.unit:
            budget.unit.has_trace = False
        try:
            while self.is_ready(budget):
                if self.translation is None:
                    self._trace(budget, trace)
                elif self.lowered is None:
                    self._lower(self._for_next_stage(budget), self.translation, backend, timed)
                else:
                    self._link(self._for_next_stage(budget), self.lowered)
                if self.entry or (self.translation and not self.translation.needs_graph):
                    self._report_needs(budget, 0)
                    return True
        except Overdraft as overdraft:
            self._needs = _BACK_OFF * (overdraft.seconds + (self.trace_seconds if self.translation else 0))
            self._needs = max(self._needs - (budget.unit.grace if budget.unit else 0), overdraft.seconds)
            self.translation = None  # The passes may have left its graph half rewritten.
            self._report_needs(budget, self._needs)
        except (RecursionError, MemoryError):
            raise
        except Exception as error:
            if backend == "native" and self.translation and not is_from_signal_handler(error):
                health.examine(is_from_signal_handler)
            raise
        if budget.unit:
            budget.unit.has_trace = self.translation is not None
        in_hand = max(self._for_next_stage(budget).seconds, 0) if self.translation else 0
        if self._needs - in_hand > _COSTLY_SECONDS and not self._job:
            self._report_needs(budget, self._needs)
        return False

    def _for_next_stage(self, budget: Budget) -> Budget:
        """Once it is traced, a build may spend more to get to its end, and borrow too if it is sure to gain."""
        translation = self.translation
        return Budget(budget.unit, is_traced=True, has_credit=translation.is_sure_to_gain) if translation else budget

    def _trace(self, budget: Budget, trace: Callable[["Build"], Translation]) -> None:
        self.settings, start = settings.current.get(), time.perf_counter()
        self.traces += 1
        try:
            with budget.spending(budget.limit_for_tracing(self._needs)) as check, checking(check):
                self.translation = trace(self)
        finally:
            self.trace_seconds = time.perf_counter() - start
        self._needs = self.translation.nodes * _SECONDS_PER_NODE

    def _lower(self, budget: Budget, translation: Translation, backend: str, timed: bool) -> None:
        limit = budget.limit_for_lowering(self._needs)
        if backend == "native":
            with budget.spending():
                health.prepare(is_from_signal_handler)
        with budget.spending(limit) as check, checking(check):
            self.lowered = lower_graph(translation.graph, backend, timed)
            seconds = self._llvm_seconds(self.lowered)
        self._needs = seconds
        if budget.prefers_background(seconds, _cores()):
            # That is free, unless the program ends meanwhile and has to wait for the rest of the part in hand.
            self._needs = -math.inf if budget.will_outlast(seconds) else seconds / 2 - _SHORT_WAIT

    def _link(self, budget: Budget, lowered: Lowered) -> None:
        with budget.spending():
            seconds = 0 if self._job else self._llvm_seconds(lowered)
            if seconds and lowered.native and budget.prefers_background(seconds, _cores()):
                self._job = lowered.native.compile_in_background()
            else:
                self.entry = lowered.entry()

    @staticmethod
    def _llvm_seconds(lowered: Lowered) -> float:
        """Estimates the time that LLVM takes with all cores."""
        sizes = lowered.native.missing_sizes() if lowered.native else []
        return max([sum(sizes) / _cores(), *sizes]) * _SECONDS_PER_CHARACTER

    @staticmethod
    def _report_needs(budget: Budget, seconds: float) -> None:
        if budget.unit:
            budget.unit.needs = seconds


def least_for_tracing(code: types.CodeType, offset: int | None) -> float:
    """Guesses, from its length alone, the seconds without which a function or a loop is not worth starting on."""
    decoded = decode(code)
    instructions = decoded.instructions if offset is None else decoded.loops.get(offset, ())
    return min(len(instructions) * _SECONDS_PER_INSTRUCTION, _MOST_GUESSED)


def _cores() -> int:
    return min(allowed_threads(), os.cpu_count() or 1)
