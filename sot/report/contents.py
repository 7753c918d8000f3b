"""The parts of an explanation, whichever way it is shown."""

import itertools
import linecache
from collections.abc import Iterator
from typing import NamedTuple

from sot.report.hints import hint
from sot.report.journal import CompiledGraph, Journal
from sot_kernels.ir.graph import Location

MARKS = {"compiled": "*", "traced": ".", "stopped": "!", "python": " "}
LEGEND = {"compiled": "compiled", "traced": "traced", "stopped": "runs in Python"}
_STOPS = ("graph break", "fallback")
_LONGEST_GAP = 2  # How many lines between two traced ones are shown too.


class SourceLine(NamedTuple):
    number: int
    text: str
    mark: str


class Remark(NamedTuple):
    """An event in words."""

    place: str
    source: str
    heading: str
    reason: str
    hint: str


class Cost(NamedTuple):
    label: str
    lines: str
    runs: int
    seconds: float


def duration(seconds: float) -> str:
    unit, scale = ("s", 1.0) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("us", 1e6)
    return f"{seconds * scale:.3g} {unit}" if seconds * scale < 999 else f"{seconds * scale:.0f} {unit}"


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def summary(journal: Journal) -> str:
    counts = {"graph": len(journal.graphs)}
    for kind in _STOPS:
        counts[kind] = len({event.stop for event in journal.events if event.kind == kind})
    return ", ".join(plural(count, noun) for noun, count in counts.items())


def times(journal: Journal) -> str:
    native, compiling = sum(graph.seconds for graph in journal.graphs), journal.compile_seconds
    python = max(journal.seconds - native - compiling, 0)
    return f"{duration(native)} in graphs, {duration(python)} in Python, {duration(compiling)} compiling"


def marked_source(journal: Journal) -> Iterator[tuple[str, list[SourceLine]]]:
    """The traced lines of each file that has any source, with the gaps between near ones filled in."""
    traced = {(file, number) for file, numbers in journal.traced_lines.items() for number in numbers}
    compiled = {line for graph in journal.graphs for line in graph.lines}
    stopped = {(stop.filename, stop.lineno) for kind, stop in journal.events if kind in _STOPS}
    marks = dict.fromkeys(traced, "traced") | dict.fromkeys(compiled, "compiled") | dict.fromkeys(stopped, "stopped")
    for filename in journal.traced_lines:
        lines = [
            SourceLine(number, linecache.getline(filename, number).rstrip(), marks.get((filename, number), "python"))
            for number in _with_gaps_filled({number for file, number in traced | stopped if file == filename})
        ]
        if any(line.text for line in lines):
            yield filename, lines


def _with_gaps_filled(numbers: set[int]) -> list[int]:
    gaps = (range(first + 1, last) for first, last in itertools.pairwise(sorted(numbers)))
    return sorted(numbers.union(*(gap for gap in gaps if len(gap) <= _LONGEST_GAP)))


def remarks(journal: Journal) -> Iterator[Remark]:
    for event, count in journal.events.items():
        stop = event.stop
        source = linecache.getline(stop.filename, stop.lineno).strip()
        heading = f"{event.kind} ({count} times)" if count > 1 else event.kind
        yield Remark(f"{stop.filename}:{stop.lineno}", source, heading, stop.reason, hint(event))


def usage(graph: CompiledGraph) -> str:
    return f"{plural(graph.calls, 'call')}, {duration(graph.seconds)}"


def costs(graph: CompiledGraph) -> list[Cost]:
    """One for each costly step, in order, and last for the rest of the graph."""
    steps = zip(graph.profile.steps, graph.profile.counters.tolist()) if graph.profile else ()
    timed = [
        Cost(step.label, _line_numbers(step.lines), runs, nanoseconds / 1e9) for step, (nanoseconds, runs) in steps
    ]
    rest = max(graph.seconds - sum(cost.seconds for cost in timed), 0)
    return [*timed, Cost("scalar code, checks and allocation", "", graph.calls, rest)]


def _line_numbers(lines: frozenset[Location]) -> str:
    numbers = sorted({number for _, number in lines if number})
    return f"line{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers))}" if numbers else ""
