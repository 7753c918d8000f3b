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
from sot.runtime.versions import VersionText

_MOST_EVENTS = 200


@dataclasses.dataclass
class Record:
    full_graph: bool
    backend: str
    may_warn: bool = True
    stats: Stats = dataclasses.field(default_factory=Stats)
    events: Counter[Event] = dataclasses.field(default_factory=Counter)
    too_long: set[Any] = dataclasses.field(default_factory=set)  # The sites' `History` shares it.
    journal: Journal | None = dataclasses.field(default_factory=journal.active.get)

    def count(self, **counts: Any) -> None:
        self.stats = dataclasses.replace(
            self.stats, **{name: getattr(self.stats, name) + n for name, n in counts.items()}
        )
        if self.journal:
            self.journal.compile_seconds += counts.get("compile_seconds", 0)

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
