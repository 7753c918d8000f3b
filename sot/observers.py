"""Tells whether anything else in the process could see or change the program's objects while a graph runs."""

import _signal  # type: ignore[import-not-found]  # `signal.getsignal` converts to enums, and is ten times slower.
import _thread
import threading
from typing import Any

from sot.codes import package_of

# Their threads and handlers carry messages or draw progress bars, and leave the program's objects alone.
_HARMLESS = frozenset({"ipykernel", "IPython", "prompt_toolkit", "tqdm"})
_SIGNALS = tuple(number for number in sorted(_signal.valid_signals()) if number < 32)

own_threads: set[int] = set()  # The idents of sot's own, which are not `threading`'s.

_threads: dict[int, threading.Thread] = threading._active  # type: ignore[attr-defined]
_known_threads: tuple[list[threading.Thread], int] = [], 0  # And how many of them are harmless.
_known_handlers: tuple[list[Any], bool] = [], False  # And whether one of them is the program's.


def has_threads() -> bool:
    """Returns whether the program has started a thread that is still running."""
    global _known_threads
    started = _thread._count() - len(own_threads)
    if started <= 0:
        return False
    if (threads := list(_threads.values())) != _known_threads[0]:
        _known_threads = threads, sum(_is_harmless(getattr(each, "_target", None) or each) for each in threads)
    return started > _known_threads[1]


def has_threads_or_handlers() -> bool:
    """Returns whether the program has a thread, or a signal handler other than the usual one for Ctrl-C."""
    global _known_handlers
    if (handlers := list(map(_signal.getsignal, _SIGNALS))) != _known_handlers[0]:
        added = (each for each in handlers if callable(each) and each is not _signal.default_int_handler)
        _known_handlers = handlers, not all(map(_is_harmless, added))
    return _known_handlers[1] or has_threads()


def _is_harmless(runner: object) -> bool:
    return package_of(getattr(runner, "__module__", None)) in _HARMLESS
