"""Takes sot's frames out of tracebacks, for code that the user has not wrapped."""

import sys
import types
from typing import Any

from sot.codes import is_ours


def hide_frames() -> None:
    """Takes the caller's frame and sot's out of the exception being handled. A bare `raise` adds none back."""
    error: Any = sys.exception()
    first = error.__traceback__
    error.__traceback__ = without_ours(first.tb_next) or without_ours(first)


def without_ours(traceback: types.TracebackType | None) -> types.TracebackType | None:
    kept = []
    while traceback:
        if not is_ours(traceback.tb_frame.f_code):
            kept.append(traceback)
        traceback = traceback.tb_next
    for link in reversed(kept):
        link.tb_next, traceback = traceback, link
    return traceback
