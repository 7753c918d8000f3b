"""The settings in force at a call."""

import contextlib
import functools
import os
import weakref
from contextvars import ContextVar
from typing import Any, NamedTuple

_ON, _OFF = ("1", "true", "yes", "on"), ("", "0", "false", "no", "off")


class Settings(NamedTuple):
    strict: bool = False
    min_graph_size: int = 2

    @property
    def is_eager(self) -> bool:
        """Whether code is compiled at its first call, whatever that costs."""
        return self.strict or not self.min_graph_size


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


def may_rest(dispatcher: Any) -> bool:
    """A resting dispatcher ignores the settings, so none other may be in force, and any change ends its rest."""
    mine = current.get()
    _resting.add(dispatcher)
    return mine.min_graph_size > 0 and all(each is mine for each in _open)


def _wake() -> None:
    with contextlib.suppress(KeyError):
        while True:
            _resting.pop().rest = None


def compiles_always() -> bool:
    text = os.environ.get("SOT_COMPILE", "")
    if text.strip().lower() not in ("", "auto", "always"):
        raise ValueError(f"SOT_COMPILE must be auto or always, not {text!r}")
    return text.strip().lower() == "always"


def is_disabled() -> bool:
    text = os.environ.get("SOT_DISABLE", "")
    if text.strip().lower() not in _ON + _OFF:
        raise ValueError(f"SOT_DISABLE must be 0 or 1, not {text!r}")
    return text.strip().lower() in _ON
