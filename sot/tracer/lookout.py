"""Lets a running loop notice that another thread or a signal handler has changed something that it has read."""

import re
import sys
import time
from types import CodeType, FrameType

from sot.codes import GENERATED
from sot.tracer.guards.sources import GUARD_ERRORS, Guards
from sot.tracer.values import Input, is_constant

_SHARE = 0.02  # Of a loop's time, at the most, goes on looking.


class Lookout:
    """Evaluates the guards again, among the variables of the version that is running the graph.

    `changing` are the objects that the graph itself changes as it runs.
    """

    def __init__(self, guards: Guards, changing: list[Input]) -> None:
        private = re.compile(rf"\b({'|'.join(['state', *(source.name for source in changing)])})\b")
        self._conditions = [
            _is_unchanged(guards.inputs[variable], expression) if variable else expression
            for variable, expression in guards.lines
            if not private.search(expression)
        ]
        self._code: CodeType | None = None
        self._next_look = 0.0

    def sees_change(self) -> bool:
        if time.perf_counter() < self._next_look:
            return False
        if self._code is None:
            self._code = compile(" and ".join(f"({each})" for each in ["True", *self._conditions]), GENERATED, "eval")
        start, version = time.perf_counter(), _version_frame()
        try:
            if not eval(self._code, version.f_globals, dict(version.f_locals)):
                return True
        except GUARD_ERRORS:
            return True
        self._next_look = start + (time.perf_counter() - start) / _SHARE
        return False


def _is_unchanged(source: Input, expression: str) -> str:
    """An expression that computes something may give an equal object each time, or another NaN."""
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
