"""What the heap holds for an object, where that is not simply a list of its items or a dict of its fields."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NoReturn

from sot.tracer.guards.hierarchy import namespace
from sot.tracer.values import Made, Value
from sot_kernels.errors import NeedsConstant, Unsupported


class Appended(list[Value]):
    """The pending writes of an outside list that has only been appended to, and so need not be read."""

    def copy(self) -> Appended:
        return Appended(self)


@dataclass(frozen=True, slots=True)
class Dropped:
    """Among an outside dict's pending writes: the key is removed. It comes before any write to that key."""

    key: Value


@dataclass(frozen=True, slots=True)
class SetLog:
    """The contents of a set. Its order depends on its history, so that is what is kept."""

    steps: tuple[tuple[Any, ...], ...] = ()  # Each is a method and its constant arguments.
    origin: tuple[Any, ...] = (set,)  # The call that made it. An argument of either may be another log.
    cost: int = 0


class NeedsContents(NeedsConstant):
    """The trace wants to look inside a container that has moved into the graph."""


@dataclass(frozen=True, slots=True)
class Built:
    """The contents of a list that a native loop appends to, or of an item in one: the real object is in the graph."""

    handle: Value

    def copy(self) -> Built:
        return self

    def _refuse(self, *args: object) -> NoReturn:
        raise NeedsContents

    __contains__ = __iter__ = __setitem__ = get = items = pop = _refuse


class Escapes(Unsupported):
    """An object that cannot be rebuilt would have to outlive the trace, so it must be made for real."""

    def __init__(self, made: Made) -> None:
        name = namespace(made.cls).get("stands_for", made.cls).__name__
        super().__init__(f"a new {name} object is still in use where Python takes over")
        self.made = made


@dataclass(frozen=True, slots=True)
class Lost:
    """The contents of a stand-in that no longer does as the real object would. That is harmless until it is used."""

    made: Made

    def __contains__(self, name: str) -> NoReturn:
        raise Escapes(self.made)
