"""What one attempt at a trace learns for the next."""

from collections import Counter, defaultdict
from collections.abc import Hashable
from dataclasses import astuple, dataclass, field
from enum import Enum, auto
from types import CodeType, FunctionType
from typing import Any

from sot.report.stats import Stop
from sot.tracer.live.kinds import KindTable
from sot.tracer.values import Input, Position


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
    """A hint has been added, and the trace must start again: from the checkpoint, if there is one."""

    def __init__(self, checkpoint: Any = None) -> None:
        self.checkpoint = checkpoint


class Fallback(Exception):
    """The frame cannot be simulated."""

    def __init__(self, stop: Stop) -> None:
        self.stop = stop


class LoopMode(Enum):
    """A loop with no mode is unrolled so far. It only ever moves down this list."""

    NATIVE = auto()  # A cycle of blocks.
    UNROLLED = auto()  # For good, since its body needs a constant that changes from trip to trip.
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
    # The loops that were traced up to a limit, and the files of other libraries in which a call could not be traced.
    in_vain: set[Hashable] = field(default_factory=set)
    libraries: set[str] = field(default_factory=set)  # The files of other libraries that have been traced into.
    instructions: int = 0  # Simulated so far.
    kinds: KindTable = field(default_factory=KindTable)
    aliased: set[type | None] = field(default_factory=set)  # Classes in which a live write has met an assumed object.
    taken: Counter[Position] = field(default_factory=Counter)  # How often the graph has left at each doubtful case.
    has_translation: bool = False
    doubles_did_harm: bool = False  # See `Inputs`.
    lambdas: dict[Hashable, FunctionType] = field(default_factory=dict)  # Those that live objects hold.

    def expect_change(self, source: Input) -> None:
        """The source is sure to have another value at the next call, so it is not to be taken as a constant."""
        self.seen[source.number].add(None)


@dataclass
class Widenings:
    """What has been found to differ where paths meet, by each value's path from a frame. The sets only grow."""

    varying: set[Hashable] = field(default_factory=set)  # Leaves that are parameters of the block.
    unchecked: set[Hashable] = field(default_factory=set)  # References whose class is not certain.
    either: dict[Hashable, frozenset[type]] = field(default_factory=dict)  # Numbers of several types.
    unbound: dict[Hashable, object] = field(default_factory=dict)  # Variables that may be, with a number to stand in.
    boxed: set[Hashable] = field(default_factory=set)  # Values that are passed as real objects.


@dataclass
class Hints:
    """Kept across the attempts at one translation."""

    attempts: int = 0
    breaks: dict[Position, Cause] = field(default_factory=dict)
    loops: dict[Hashable, LoopMode] = field(default_factory=dict)
    trips: dict[Hashable, int] = field(default_factory=dict)  # Of the loops whose length is a constant.
    costs: dict[Hashable, int] = field(default_factory=dict)  # In nodes, of unrolling those that are native to save it.
    unrolled_for: dict[Hashable, list[Hashable]] = field(default_factory=lambda: defaultdict(list))  # By the point.
    widenings: dict[Hashable, Widenings] = field(default_factory=lambda: defaultdict(Widenings))  # By loop or function.
    functions: dict[int, bool] = field(default_factory=dict)  # By a code's label. False if that has been tried in vain.
    impure: set[Hashable] = field(default_factory=set)  # Functions that write to what their callers can see.
    opaque: dict[Position, Stop] = field(
        default_factory=dict
    )  # The calls that a derivative makes without tracing them.
    read_by_dict: set[int] = field(default_factory=set)  # The ids of classes whose instances' `__dict__` is needed.
    # What is live: outside containers and cells by number, globals by their dict's number and name, attributes by
    # name, and the objects that are made at some points.
    live: set[Hashable] = field(default_factory=set)
    live_names: set[str] = field(default_factory=set)
    live_origins: set[Position] = field(default_factory=set)
    shares_buffers: bool = False  # An array may view a bytearray, so the graph must write to none.
    is_final: bool = False  # An attempt has been made merely to leave out guards, which is done only once.
    chose_live: bool = False  # A container has been made live merely for its size.
    needs_constants: bool = False  # So that is no longer done.

    def prefer_constants(self) -> None:
        """Forgets what was live for the sake of loops that are now unrolled."""
        self.needs_constants = True
        for learnt in self.live, self.live_names, self.live_origins, self.widenings:
            learnt.clear()

    def to_data(self) -> tuple[Any, ...]:
        """Returns, for another process, where to break and what to do with each loop. Those take whole attempts."""
        breaks = [
            (at, each.stop and astuple(each.stop), each.in_callee, each.through) for at, each in self.breaks.items()
        ]
        return breaks, {key: mode.name for key, mode in self.loops.items()}, self.functions, self.needs_constants

    @staticmethod
    def from_data(data: tuple[Any, ...]) -> "Hints":
        breaks, loops, functions, needs_constants = data
        return Hints(
            breaks={at: Cause(stop and Stop(*stop), callee, through=end) for at, stop, callee, end in breaks},
            loops={key: LoopMode[name] for key, name in loops.items()},
            functions=functions,
            needs_constants=needs_constants,
        )
