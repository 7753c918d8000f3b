"""Reads one sample of a stack: which of its frames would have saved that time by being compiled."""

from __future__ import annotations

import itertools
import math
import traceback
from collections.abc import Iterator
from dataclasses import dataclass
from types import CodeType, FrameType
from typing import TYPE_CHECKING

from sot.codes import Origin, is_ours, is_plain_function, origin, package_of
from sot.frontend import is_segment, source_of
from sot.marks import stub_target
from sot.tracer.libraries import is_refused
from sot.watching import traps
from sot.watching.candidates import Packages

if TYPE_CHECKING:
    from sot.runtime.groups import Group

_DEEPEST = 50  # Frames.
SHORT_CALL = 30e-6  # Much of such a compiled call is the cost of making it, which compiling its caller would save.
_LAST_OF_OURS = ("_translate", "take_over")  # What lies under these is waiting for the compiler, or for the driver.


@dataclass
class Sighting:
    """A frame in a sample. A segment counts as the code that it was made from."""

    frame: FrameType
    code: CodeType
    offset: int
    mark: traps.Mark | None  # None if its loops cannot be entered.

    @property
    def age(self) -> float:
        """For how long the call has been seen. A segment is one of many in a call that has been hot already."""
        return 0.0 if self.mark is None else math.inf if is_segment(self.frame.f_code) else self.mark.age


class StackReader:
    def __init__(self, group: Group, packages: Packages) -> None:
        self._group, self._packages = group, packages

    def sightings(self, top: FrameType, seconds: float, bottom: int, enters_loops: bool) -> Iterator[Sighting]:
        """Yields the frames from the innermost, as far as the one whose id is `bottom`."""
        frame: FrameType | None = top
        is_innermost, is_in_compiled_call = True, False
        if top.f_globals.get("__name__") == "threading":  # It is waiting for another thread.
            return
        for _ in range(_DEEPEST):
            if frame is None or id(frame) == bottom:
                return
            code = frame.f_code
            if target := stub_target(code):
                dispatcher = self._group.dispatchers.get(id(target.code))
                if dispatcher is None or (dispatcher.unit.pace > SHORT_CALL and is_innermost):
                    return
                is_in_compiled_call = False
            elif is_ours(code) and code.co_name not in _LAST_OF_OURS:
                is_in_compiled_call = True
            elif is_ours(code) or is_in_compiled_call or code.co_filename.startswith("<frozen importlib"):
                return
            elif (kind := origin(code, frame.f_globals)) is Origin.LARGE:
                # Another project's function counts only for its own time, and its time counts for no caller.
                is_candidate = is_innermost and is_plain_function(code) and not is_segment(code)
                if is_candidate and self._packages.is_hot(code, seconds):
                    yield Sighting(frame, code, frame.f_lasti, None)
                return
            elif kind in (Origin.USER, Origin.INSTALLED):
                is_innermost &= is_segment(code)
                if sighting := self._of_users_frame(frame, enters_loops):
                    yield sighting
            frame = frame.f_back

    def is_out_of_reach(self, top: FrameType) -> bool:
        """Whether the stack is in a call of another project's package that compiled code would have to make too."""
        entered = None
        for frame, _ in itertools.islice(traceback.walk_stack(top), _DEEPEST):
            kind = origin(frame.f_code, frame.f_globals)
            if kind is Origin.USER:
                break
            entered = frame if kind is Origin.LARGE else entered
        return entered is not None and is_refused(
            entered.f_code, package_of(entered.f_globals.get("__name__")), self._group.record.in_vain
        )

    def _of_users_frame(self, frame: FrameType, enters_loops: bool) -> Sighting | None:
        code, offset = frame.f_code, frame.f_lasti
        if is_segment(code):
            source = source_of(code)
            original = source and source.code()
            dispatcher = original and self._group.dispatchers.get(id(original))
            if not (source and dispatcher and id(code) in dispatcher.plain_segments):
                return None
            code, offset = dispatcher.code, source.offset_at(offset) or 0
        elif not is_plain_function(code) or code.co_varnames[:1] == (".0",):  # The last is a comprehension.
            return None
        return Sighting(frame, code, offset, traps.mark_of(frame) if enters_loops else None)
