"""What generated code tells the driver, when it has no result to return."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


class Signal(tuple[Any, ...]):
    """An action, which is one of the classes below, followed by its data."""

    __slots__ = ()


@dataclass(frozen=True, eq=False)
class Break:
    """Python runs the instruction at `offset`, and tracing goes on after it. The data is the frame's state."""

    offset: int
    translate_callee: bool
    has_callback: bool = False  # One of the user's functions is among the arguments of a call.
    package: str = ""  # That of the function which is being translated.
    through: int | None = None  # Python goes on until it has run this later instruction too.

    @property
    def needs_driver(self) -> bool:
        """Whether the driver has something to do just before the instruction runs."""
        return self.translate_callee or self.has_callback


@dataclass(frozen=True, eq=False)
class Stopped:
    """The frame has left the loop that was compiled, and is at `offset`. The data is its state."""

    offset: int


@dataclass(eq=False)
class Running:
    """CPython has run the frame as far as `offset`, and one of its loops is hot. The data is its state."""

    offset: int
    is_taken: bool = False  # The driver has begun to see to the frame's handlers.


@dataclass(frozen=True, eq=False)
class Postponed:
    """There is no version yet, because compiling is waiting for its budget or for LLVM. The original bytecode runs."""

    is_ready: Callable[[], bool]


@dataclass(frozen=True)
class Redo:
    """Python runs the rest of the call. The data is an exception or None, then each frame's function and state."""

    offsets: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Original:
    """The original bytecode runs from the site's start, until it ends or comes to one of these breaks."""

    breaks: tuple[Break, ...] = ()
    declined: bool = False  # There is a graph, but it cannot take this call.
    to_loop: bool = False  # It also stops at the next header of a loop.


class Restart:
    """A check has failed before anything was done. The data is an exception or None."""


MISS = Signal((None,))  # A guard has failed.
ORIGINAL = Signal((Original(),))


def restart(error: BaseException | None) -> Signal:
    return Signal((Restart(), error))
