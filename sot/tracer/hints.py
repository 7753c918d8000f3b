"""What one attempt at a trace learns for the next."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import astuple, dataclass, field
from enum import Enum, auto
from types import CodeType
from typing import Any

from sot.report.stats import Stop
from sot.tracer.values import Position


@dataclass(frozen=True)
class Request:
    """What is to be translated."""

    code: CodeType
    offset: int | None  # None for the function's start.
    ends: frozenset[int]  # The trace stops at these offsets, which follow the one loop that is being compiled.
    min_graph_size: int
    is_whole: bool  # A break is an error, so none is made merely to save compiling.
    counts_trips: bool  # Of the loops round the start, for the policy.


class Retrace(Exception):
    """A hint has been added, and the trace must start again."""


class Fallback(Exception):
    """The frame cannot be simulated."""

    def __init__(self, stop: Stop) -> None:
        self.stop = stop


class LoopMode(Enum):
    BLOCKS = auto()
    UNROLL = auto()
    BREAK = auto()  # Its body is traced on its own, once.


@dataclass(frozen=True)
class Cause:
    """Why the trace breaks at some instruction."""

    stop: Stop | None  # None if the instruction only leads to an exception, which is no break.
    in_callee: bool = False  # Then the callee is worth a translation of its own.
    is_certain: bool = False  # It comes from what is called, and so would be there for any inputs.
    through: int | None = None  # As for a Break.


@dataclass
class History:
    """Kept by a site across its translations."""

    sources: dict[Hashable, int] = field(default_factory=dict)  # Their numbers.
    # The values, or shapes, that each source has been specialised to.
    seen: dict[int, set[Any]] = field(default_factory=lambda: defaultdict(set))
    too_long: set[Hashable] = field(default_factory=set)  # Loops and joins that were traced up to a limit, in vain.
    instructions: int = 0  # Simulated so far.


@dataclass
class Hints:
    """Kept across the attempts at one translation."""

    breaks: dict[Position, Cause] = field(default_factory=dict)
    loops: dict[Hashable, LoopMode] = field(default_factory=dict)
    trips: dict[Hashable, int] = field(default_factory=dict)  # Of the loops whose length is a constant.
    parameters: dict[Hashable, set[int]] = field(default_factory=lambda: defaultdict(set))  # Leaves, by join.
    stale: list[int] = field(default_factory=list)  # The instructions in each attempt that learnt more parameters.
    given_up: dict[Hashable, list[Hashable]] = field(default_factory=lambda: defaultdict(list))  # Loops, by the cause.
    # Loops that were unrolled only so that a list need not be built: True, or False once that has proved too costly.
    appending: dict[Hashable, bool] = field(default_factory=dict)
    built_lists: dict[Hashable, Any] = field(default_factory=dict)  # What each one's items are like.
    read_by_dict: set[int] = field(default_factory=set)  # The ids of classes whose instances' `__dict__` is needed.
    short_builders: list[Hashable] = field(default_factory=list)  # Loops that build one, and could be unrolled.

    def to_data(self) -> tuple[Any, ...]:
        """Returns, for another process, where to break and what to do with each loop. Those take whole attempts."""
        breaks = [
            (at, each.stop and astuple(each.stop), each.in_callee, each.through) for at, each in self.breaks.items()
        ]
        return breaks, {key: mode.name for key, mode in self.loops.items()}, self.appending

    @staticmethod
    def from_data(data: tuple[Any, ...]) -> "Hints":
        breaks, loops, appending = data
        return Hints(
            breaks={at: Cause(stop and Stop(*stop), callee, through=end) for at, stop, callee, end in breaks},
            loops={key: LoopMode[name] for key, name in loops.items()},
            appending=appending,
        )
