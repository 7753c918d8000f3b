"""The options, totals and events of one translated function, which all its sites share."""

import dataclasses
import dis
import io
import logging
import types
from collections import Counter
from typing import Any

from sot.report import journal
from sot.report.journal import CompiledGraph, Event, Journal, Kind
from sot.report.log import log
from sot.report.stats import Stats, Stop
from sot.runtime import settings
from sot.runtime.versions import Version, VersionText
from sot_kernels.ir.graph import Location

_MOST_EVENTS = 200


@dataclasses.dataclass
class Record:
    full_graph: bool
    backend: str
    may_warn: bool = True
    is_private: bool = False  # Its translations are its own, and are made at the first call.
    compiles_always: bool = dataclasses.field(default_factory=settings.compiles_always)
    stats: Stats = dataclasses.field(default_factory=Stats)
    events: Counter[Event] = dataclasses.field(default_factory=Counter)
    in_vain: set[Any] = dataclasses.field(default_factory=set)  # The sites' `History` shares it.
    journal: Journal | None = dataclasses.field(default_factory=journal.active.get)

    def is_eager(self) -> bool:
        """Whether code is compiled as soon as it is met, and never timed."""
        return self.compiles_always or self.is_private or self.full_graph or settings.current.get().is_eager

    def count(self, **counts: Any) -> None:
        totals = vars(self.stats)
        self.stats = Stats(**totals | {name: totals[name] + count for name, count in counts.items()})

    def add(self, version: Version) -> None:
        """Counts a version that has come into use, whichever wrapper it was made for."""
        if version.has_graph:
            self.count(graphs=1, kernels=version.kernels)
        for stop in version.breaks:
            self.note("graph break", stop)

    def note_effort(self, traces: int, seconds: float, effort: Counter[Location]) -> None:
        """`effort` tells how the time divides among the user's lines."""
        self.count(translations=traces, compile_seconds=seconds)
        if self.journal:
            self.journal.compile_seconds += seconds
            for line, instructions in effort.items():
                self.journal.compiling_by_line[line] += seconds * instructions / effort.total()
            self.journal.instructions_by_line += effort

    def retract(self, fallback: Stop) -> None:
        """The frame is no longer left to CPython for this reason."""
        if fallback in self.stats.fallbacks:
            kept = tuple(each for each in self.stats.fallbacks if each != fallback)
            self.stats = dataclasses.replace(self.stats, fallbacks=kept)
            del self.events[Event("fallback", fallback)]
            if self.journal:
                del self.journal.events[Event("fallback", fallback)]

    def note(self, kind: Kind, stop: Stop) -> None:
        event = Event(kind, stop)
        if name := {"graph break": "breaks", "fallback": "fallbacks"}.get(kind):
            if any((each.filename, each.lineno) == (stop.filename, stop.lineno) for each in getattr(self.stats, name)):
                return
            self.count(**{name: (stop,)})
        if event not in self.events:
            log.info("%s:%d: %s: %s", stop.filename, stop.lineno, kind, stop.reason)
        if event in self.events or len(self.events) < _MOST_EVENTS or kind == "version limit":
            self.events[event] += 1
        if self.journal:
            self.journal.events[event] += 1

    def has_noted(self, kind: Kind) -> bool:
        return any(event.kind == kind for event in self.events)

    @property
    def wants_details(self) -> bool:
        return self.journal is not None or log.isEnabledFor(logging.DEBUG)

    def describe(self, graph: CompiledGraph, source: VersionText, code: types.CodeType) -> None:
        graph.guards = source.readable(code)
        log.debug("%s\n%s\n%s", graph.title, graph.guards, graph.ir)
        if self.journal:
            dis.dis(source.compile(), file=(listing := io.StringIO()))
            graph.bytecode = listing.getvalue()
            self.journal.graphs.append(graph)
