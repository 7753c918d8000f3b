"""Says of each hot loop whether its trips ran in vectors and in parallel, and what prevented that."""

import linecache
from collections.abc import Iterator
from typing import NamedTuple

from sot.report.journal import Journal
from sot_kernels.ir.graph import Location
from sot_kernels.passes.trips.reports import LoopReport

_LEAST_TRIPS, _LEAST_SHARE, _MOST_LOOPS = 16, 0.05, 8


class HotLoop(NamedTuple):
    place: str
    source: str
    outcome: str
    culprits: list[str]  # The lines that the outcome refers to.


def hot_loops(journal: Journal) -> Iterator[HotLoop]:
    """Those in the graphs that took most time come first, and among them the outer ones."""
    total, found = sum(graph.seconds for graph in journal.graphs), dict[Location, LoopReport]()
    for graph in sorted(journal.graphs, key=lambda graph: -graph.seconds):
        if graph.profile and graph.seconds >= _LEAST_SHARE * total:
            for loop in graph.profile.loops:
                if loop.line[1] and graph.profile.trips_of(loop) >= _LEAST_TRIPS:
                    found.setdefault(loop.line, loop)
    for (filename, number), loop in list(found.items())[:_MOST_LOOPS]:
        lines = [line for line in (loop.hindrance.lines if loop.hindrance else ()) if line != loop.line and line[1]]
        culprits = [f"line {line[1]}: {_source(line)}" for line in lines]
        yield HotLoop(f"{filename}:{number}", _source(loop.line), _outcome(loop), culprits)


def _source(line: Location) -> str:
    return linecache.getline(*line).strip()


def _outcome(loop: LoopReport) -> str:
    reason = loop.hindrance.reason if loop.hindrance else ""
    if loop.trips is None:
        return f"neither in vectors nor in parallel: {reason}"
    _, trips, shared = loop.trips.record
    if not trips:
        return (
            "neither in vectors nor in parallel: it was too short, its arrays overlapped, or a trip might have failed"
        )
    threads = "in parallel" if shared else "on one thread, since it had too little work or no other core"
    along = ", ".join(str(number) for _, number in loop.lanes)
    vectors = "in vectors" if loop.lanes == [loop.line] else f"in vectors along the loop at line {along}"
    how = f"{vectors} and {threads}" if loop.lanes else threads
    if loop.is_partial:
        return f"partly {how}; the rest ran in order: {reason}"
    return how if loop.lanes else f"{how}, but not in vectors: {reason}"
