"""Translates a function that the user has not asked about, so that nothing but the time shows it."""

import functools
import sys
import types
from typing import Any

from sot.codes import is_ours
from sot.marks import is_wrapper


@functools.cache
def _can_load() -> bool:
    try:
        import sot.api  # noqa: F401
    except ImportError as error:  # The script's folder may have a module with the name of one that sot needs.
        print(f"sot: the program runs unchanged: {error}", file=sys.stderr)
        return False
    return True


def translated(function: types.FunctionType) -> types.FunctionType | None:
    """None if a wrapper could only do harm."""
    if not _can_load():
        return None
    from sot.api import symbolic_translate
    from sot.runtime.callees import is_worth_wrapping
    from sot.runtime.wrappers import site_of

    if not is_worth_wrapping(function) or not is_wrapper(wrapper := symbolic_translate(function)):
        return None
    site_of(wrapper).record.may_warn = False
    return wrapper


def has_graphs(wrapper: types.FunctionType) -> bool:
    from sot.api import stats

    return stats(wrapper).graphs > 0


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
    for entry in reversed(kept):
        entry.tb_next, traceback = traceback, entry
    return traceback
