"""Keeps the compiler's own objects from slowing the program down through the garbage collector."""

import contextlib
import functools
import gc
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager

from sot.observers import has_threads

_USUAL_THRESHOLD, _HEAP_GROWTH = 10, 3


@contextlib.contextmanager
def paused(charging: Callable[[], AbstractContextManager[object]] = contextlib.nullcontext) -> Iterator[None]:
    """For importing or compiling, which make many objects that live until the end.

    The collection that is then due is made under `charging`, or it would seem to be part of the program's next step.
    Beside the program's other threads it does nothing, since they may use the same switch meanwhile.
    """
    was_enabled = gc.isenabled() and not has_threads()
    if was_enabled:
        gc.disable()
    try:
        yield
        if was_enabled and 0 < gc.get_threshold()[0] < gc.get_count()[0]:
            with charging():
                # A new container starts it. `gc.collect(0)` would keep the older generations from their turn.
                gc.enable()
                _ = set()
    finally:
        if was_enabled:
            gc.enable()


@functools.cache
def make_room() -> None:
    """Makes full collections as much rarer as the compiler makes them longer, unless the program has its own setting.

    Without this, a script that makes many small containers loses a third of its speed for good.
    """
    young, middle, old = gc.get_threshold()
    if old == _USUAL_THRESHOLD:
        gc.set_threshold(young, middle, old * _HEAP_GROWTH)
