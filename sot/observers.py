"""Tells whether anything else in the process could see or change the program's objects while a graph runs."""

import _signal  # type: ignore[import-not-found]  # `signal.getsignal` converts to enums, and is ten times slower.
import _thread
import sys
import threading
import traceback
from typing import Any

from sot.codes import package_of

_OURS = "sot", "sot_kernels"
# Their threads and handlers carry messages, show progress or watch the time, and leave the program's objects alone.
_HARMLESS = frozenset({"ipykernel", "IPython", "prompt_toolkit", "tqdm", "execnet", "pytest_timeout", *_OURS})
_SIGNALS = tuple(number for number in sorted(_signal.valid_signals()) if number < 32)

own_threads: set[int] = set()  # The idents of sot's own, which are not `threading`'s.

_threads: dict[int, threading.Thread] = threading._active  # type: ignore[attr-defined]
_known_threads: tuple[list[Any], int] = [], 0  # And how many are harmless.
_known_handlers: tuple[list[Any], bool] = [], False  # And whether one of them is the program's.


def has_threads() -> bool:
    """Returns whether the program has started a thread that is still running."""
    global _known_threads
    started = _thread._count() - len(own_threads)
    if started <= 0:
        return False
    if (threads := [started, *_threads.values()]) != _known_threads[0]:
        _known_threads = threads, _count_harmless_threads()
    return started > _known_threads[1]


def has_threads_or_handlers() -> bool:
    """Returns whether the program has a thread, or a signal handler other than the usual one for Ctrl-C."""
    global _known_handlers
    if (handlers := list(map(_signal.getsignal, _SIGNALS))) != _known_handlers[0]:
        added = (each for each in handlers if callable(each) and each is not _signal.default_int_handler)
        _known_handlers = handlers, not all(map(_is_harmless, added))
    return _known_handlers[1] or has_threads()


def _count_harmless_threads() -> int:
    count = 0
    for ident, top in sys._current_frames().items():
        if thread := _threads.get(ident):
            count += _is_harmless(getattr(thread, "_target", None) or getattr(thread, "function", thread))
        elif ident not in own_threads:
            *_, (first, _) = traceback.walk_stack(top)
            count += package_of(first.f_globals.get("__name__")) in _HARMLESS
    return count


def _is_harmless(runner: object) -> bool:
    return package_of(getattr(runner, "__module__", None)) in _HARMLESS
