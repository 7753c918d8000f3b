"""What has happened to translated functions, for `explain`."""

import contextlib
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from sot.policy import Unit
from sot.report.lines import sampling_lines
from sot.report.stats import Stop
from sot_kernels.ir.graph import Location
from sot_kernels.passes.profile import Profile

Kind = Literal["graph break", "fallback", "recompilation", "declined", "failed check", "small graph", "version limit"]


class Event(NamedTuple):
    kind: Kind
    stop: Stop


@dataclass
class CompiledGraph:
    title: str
    lines: set[Location]  # Those that it has nodes for.
    ir: str
    profile: Profile | None
    unit: Unit
    guards: str = ""
    bytecode: str = ""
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
    python_by_line: dict[Location, float] = field(default_factory=lambda: defaultdict(float))  # Seconds, by sampling.
    compiling_by_line: dict[Location, float] = field(default_factory=lambda: defaultdict(float))
    instructions_by_line: Counter[Location] = field(default_factory=Counter)  # Simulated by the tracer.
    library_lines: set[Location] = field(default_factory=set)  # Those that were seen inside a large package.
    stops: int = 0  # How often compiled code has handed over to CPython.
    compile_seconds: float = 0.0
    seconds: float = 0.0


active: ContextVar[Journal | None] = ContextVar("sot.journal", default=None)


@contextlib.contextmanager
def recording() -> Iterator[Journal]:
    """The functions that are wrapped inside the block write to the journal, and their kernels are timed."""
    journal = Journal()
    token, start = active.set(journal), time.perf_counter()
    try:
        with sampling_lines(journal.python_by_line, journal.library_lines):
            yield journal
    finally:
        journal.seconds = time.perf_counter() - start
        active.reset(token)
