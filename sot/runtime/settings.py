"""The settings in force at a call."""

import contextlib
import functools
import os
import weakref
from contextvars import ContextVar
from typing import Any, NamedTuple

import numpy as np

from kernels.settings import thread_count

_SWITCH = {
    "": False,
    "0": False,
    "false": False,
    "no": False,
    "off": False,
    "1": True,
    "true": True,
    "yes": True,
    "on": True,
}


class Settings(NamedTuple):
    strict: bool = False
    min_graph_size: int = 2


@functools.cache
def interned(settings: Settings) -> Settings:
    """Equal settings are one object, so that a guard can compare by identity."""
    return settings


current: ContextVar[Settings] = ContextVar("sot.settings", default=interned(Settings()))  # noqa: B039


_outer: ContextVar[tuple[Settings, ...]] = ContextVar("sot.outer_settings", default=())


_open: list[Settings] = []  # Of the guards that any thread or task is inside.
_resting: weakref.WeakSet[Any] = weakref.WeakSet()


def push(**changes: Any) -> None:
    _outer.set((*_outer.get(), current.get()))
    current.set(interned(current.get()._replace(**changes)))
    _open.append(current.get())
    _wake()


def pop() -> None:
    *rest, last = _outer.get()
    _open.remove(current.get())
    _outer.set(tuple(rest))
    current.set(last)
    _wake()


def may_rest(entry: Any) -> bool:
    """A resting entry does not look at the settings, so none other may be in force, and any change ends its rest."""
    mine = current.get()
    _resting.add(entry)
    return mine.min_graph_size > 0 and all(each is mine for each in _open)


def _wake() -> None:
    with contextlib.suppress(KeyError):
        while True:
            _resting.pop().rest = None


def is_disabled() -> bool:
    """Reads the environment, and raises if any of sot's variables makes no sense."""
    thread_count()
    text = os.environ.get("SOT_DISABLE", "")
    if text.strip().lower() not in _SWITCH:
        raise ValueError(f"SOT_DISABLE must be 0 or 1, not {text!r}")
    return _SWITCH[text.strip().lower()]


error_state: Any = np._core.umath._extobj_contextvar  # type: ignore[attr-defined]
last_quiet: list[object] = [None]


def is_quiet() -> bool:
    """Whether NumPy would at most warn of a floating-point error. Guards first compare with `last_quiet`."""
    quiet = set(np.geterr().values()) <= {"ignore", "warn"}
    if quiet:
        last_quiet[0] = error_state.get()
    return quiet
