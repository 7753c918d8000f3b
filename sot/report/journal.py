"""What has happened to translated functions, for `explain`."""

import contextlib
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from kernels.ir.graph import Location
from kernels.passes.profile import Profile
from sot.report.stats import Stop

Kind = Literal["graph break", "fallback", "recompilation", "declined", "failed check", "small graph", "version limit"]


class Event(NamedTuple):
    kind: Kind
    stop: Stop


@dataclass
class CompiledGraph:
    title: str
    lines: set[Location]  # Those that it has nodes for.
    ir: str
    guards: str
    bytecode: str
    profile: Profile | None
    calls: int = 0
    seconds: float = 0.0

    def timing(self, entry: Callable[..., Any]) -> Callable[..., Any]:
        def timed(*inputs: object) -> Any:
            start = time.perf_counter()
            result = entry(*inputs)
            self.seconds += time.perf_counter() - start
            self.calls += result[0] >= 0
            return result

        return timed


@dataclass
class Journal:
    events: Counter[Event] = field(default_factory=Counter)
    graphs: list[CompiledGraph] = field(default_factory=list)
    traced_lines: dict[str, set[int]] = field(default_factory=lambda: defaultdict(set))
    compile_seconds: float = 0.0
    seconds: float = 0.0


active: ContextVar[Journal | None] = ContextVar("sot.journal", default=None)


@contextlib.contextmanager
def recording() -> Iterator[Journal]:
    """The functions that are wrapped inside the block write to the journal, and their kernels are timed."""
    journal = Journal()
    token, start = active.set(journal), time.perf_counter()
    try:
        yield journal
    finally:
        journal.seconds = time.perf_counter() - start
        active.reset(token)
