"""Decides whether a call into another project's large package is traced, or left to Python.

A short function that is plain Python to the end, such as a lookup in a graph or an interpolation, is inlined like the
user's own, since a break for it would cost the loop round it. Most others soon come to C code, and a break inside the
package would only lead to more. So a call that is long, or cannot be traced whole, is the last to be tried in its file.
"""

import types
from collections.abc import Hashable

from sot.codes import Origin, home_of, origin_of
from sot.tracer.hints import Retrace
from sot.tracer.state import Frame
from sot.tracer.trace import Trace
from sot.tracer.values import Input

_LONGEST_CALL = 1500  # Instructions.
_NEVER_PLAIN = "matplotlib", "pandas"  # They are met so often that even one try would be a waste.


def is_foreign(t: Trace, function: types.FunctionType) -> bool:
    return origin_of(function) is Origin.LARGE and home_of(function) != t.package and not t.request.is_whole


def is_worth_trying(t: Trace, function: types.FunctionType) -> bool:
    return not (is_refused(function.__code__, home_of(function), t.history.in_vain) or t.builder.is_differentiated)


def is_refused(code: types.CodeType, package: str, in_vain: set[Hashable]) -> bool:
    return package in _NEVER_PLAIN or code.co_filename in in_vain


def abandon_call(t: Trace) -> None:
    """If the trace is inside such a call, it starts again, and will leave that call to Python."""
    if frame := _entered(t):
        t.history.in_vain.add(frame.code.co_filename)
        raise Retrace


def abandon_long_call(t: Trace) -> None:
    if (frame := _entered(t)) and t.effort(frame.started).instructions > _LONGEST_CALL:
        abandon_call(t)


def _entered(t: Trace) -> Frame | None:
    """Returns the frame by which the trace has come into such a package."""
    frames = t.state.frames[1:] if t.history.libraries else ()
    return next((each for each in frames if type(each.function) is Input and is_foreign(t, each.function.value)), None)
