"""Lets a running loop notice that another thread or a signal handler has changed something that it has read."""

import re
import sys
import time
from collections.abc import Iterable
from types import CodeType, FrameType

import numpy as np

from sot.codes import GENERATED
from sot.frontend import uninterrupted
from sot.observers import has_threads_or_handlers
from sot.tracer import finalizers
from sot.tracer.guards.sources import GUARD_ERRORS, Guards
from sot.tracer.values import Input, is_constant

HAD_THREADS = "had_threads"  # A variable of each version whose graph calls `sees_change_or_others`.
_SHARE = 0.02  # Of a loop's time, at the most, goes on looking.
_evaluate = uninterrupted(eval)


class Lookout:
    """Evaluates the guards again, among the variables of the version that is running the graph.

    The `unwatched` sources are left out. `witnesses` are checked last, at every poll.
    """

    def __init__(
        self, guards: Guards, unwatched: list[Input], witnesses: Iterable[str], holds_collector: bool = False
    ) -> None:
        # `state` is the list in which a resumed frame's variables came, which nobody else has.
        private, skipped = re.compile(r"(?<![.\w])state\b"), {source.name for source in unwatched}
        self._guards = _Conditions(
            _is_unchanged(guards.inputs[variable], expression) if variable else expression
            for variable, expression in guards.lines
            if variable not in skipped and not private.search(expression)
        )
        self._witnesses = _Conditions(witnesses)
        self._holds_collector = holds_collector
        self._next_look = 0.0

    def sees_change(self) -> bool:
        is_overdue = self._holds_collector and finalizers.is_collection_waiting()
        if is_overdue and finalizers.must_leave_to_collect(_version_frame().f_locals[finalizers.HELD_SINCE]):
            return True
        if (start := time.perf_counter()) >= self._next_look:
            is_first = self._guards.code is None
            if not self._guards.hold():
                return True
            self._next_look = 0 if is_first else start + (time.perf_counter() - start) / _SHARE
        return not self._witnesses.hold()

    def guards_hold(self) -> bool:
        return self._guards.hold()

    def sees_change_or_others(self) -> bool:
        """A thread that was there when the graph started may have come and gone since."""
        return _version_frame().f_locals[HAD_THREADS] or has_threads_or_handlers() or self.sees_change()


class _Conditions:
    """They are compiled only for a loop that runs long enough to look."""

    def __init__(self, conditions: Iterable[str]) -> None:
        self._text = " and ".join(f"({each})" for each in conditions)
        self.code: CodeType | None = None

    def hold(self) -> bool:
        if not self._text:
            return True
        self.code, version = self.code or compile(self._text, GENERATED, "eval"), _version_frame()
        try:
            return _evaluate[self.code, version.f_globals, dict(version.f_locals)]  # type: ignore[no-any-return]
        except GUARD_ERRORS:
            return False


def _is_unchanged(source: Input, expression: str) -> str:
    """An expression that computes something may give an equal object each time, or another NaN."""
    if source.derived and type(source.value) is np.ndarray:
        return "True"  # It is a new view each time, of an array that is looked at itself.
    is_computed = source.derived or source.template.startswith("[*") or is_constant(source.value)
    if not is_computed:
        return f"({expression}) is {source.name}"
    then = source.name
    return f"(now := {expression}) is {then} or now == {then} or (now != now and {then} != {then})"


def _version_frame() -> FrameType:
    frame = sys._getframe()
    while (frame.f_code.co_filename, frame.f_code.co_name) != (GENERATED, "version"):
        assert frame.f_back
        frame = frame.f_back
    return frame
