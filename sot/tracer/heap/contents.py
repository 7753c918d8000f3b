"""What the heap holds for an object, where that is not simply a list of its items or a dict of its fields."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NoReturn

from sot.tracer.guards.hierarchy import namespace
from sot.tracer.values import Input, Made, Ref, Value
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
    """The trace wants to look inside a container that is live."""


class TooLarge(Unsupported):
    """Guards on all that this outside container holds would cost too much, so it had better be live."""

    def __init__(self, owner: Input, reason: str) -> None:
        super().__init__(reason)
        self.owner = owner


@dataclass(frozen=True, slots=True)
class Materialised:
    """The contents of a made object that is now a real one in the graph."""

    ref: Ref

    def _refuse(self, *args: object) -> NoReturn:
        raise NeedsContents

    __contains__ = __iter__ = __len__ = __getitem__ = __setitem__ = copy = get = items = pop = _refuse


class Escapes(Unsupported):
    """An object that cannot be rebuilt would have to outlive the trace, so it must be made for real."""

    def __init__(self, made: Made) -> None:
        name = namespace(made.cls).get("stands_for", made.cls).__name__
        super().__init__(f"a new {name} object is still in use where Python takes over")
        self.made = made


@dataclass(frozen=True, slots=True)
class Lost:
    """The contents of a made object that no longer does as the real one would. That is harmless until it is used."""

    made: Made

    def _refuse(self, *args: object) -> NoReturn:
        raise Escapes(self.made)

    __contains__ = __iter__ = __len__ = __getitem__ = __setitem__ = copy = get = items = pop = _refuse
