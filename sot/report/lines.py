"""Finds the user's lines on which CPython spends its time."""

import _thread
import contextlib
from collections.abc import Iterator
from types import FrameType

from sot.codes import Origin, is_ours, origin
from sot.marks import stub_target
from sot.watching import sampler
from sot_kernels.ir.graph import Location

# Time under these functions of ours, with no frame of the user's above them, is not the user's Python.
_NOT_IN_PYTHON = ("timed", "_translate", "_import", "proceed", "wrapper", "explain")


@contextlib.contextmanager
def sampling_lines(seconds_by_line: dict[Location, float], library_lines: set[Location]) -> Iterator[None]:
    """Adds up the calling thread's time during the block. A library's time goes to the line that calls it."""
    thread = _thread.get_ident()

    def observe(frames: dict[int, FrameType], seconds: float) -> None:
        top = frames.get(thread)
        if top and (line := _users_line(top)):
            seconds_by_line[line] += seconds
            if origin(top.f_code, top.f_globals) is Origin.LARGE or top.f_code.co_filename.startswith("<frozen"):
                library_lines.add(line)

    sampler.add(observe)
    sampler.hurry()
    try:
        yield
    finally:
        sampler.remove(observe)


def _users_line(frame: FrameType | None) -> Location | None:
    while frame:
        code = frame.f_code
        if is_ours(code) and code.co_name in _NOT_IN_PYTHON:
            return None
        if not stub_target(code) and origin(code, frame.f_globals) is Origin.USER:
            return code.co_filename, frame.f_lineno or 0
        frame = frame.f_back
    return None
