"""The parts of an explanation, whichever way it is shown."""

import linecache
from collections.abc import Iterator
from typing import NamedTuple

from kernels.ir.graph import Location
from sot.report.journal import CompiledGraph, Journal

MARKS = {"compiled": "*", "traced": ".", "stopped": "!", "python": " "}
LEGEND = {"compiled": "compiled", "traced": "traced", "stopped": "runs in Python"}
_CONTEXT = 3


class SourceLine(NamedTuple):
    number: int
    text: str
    mark: str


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
    for kind in "graph break", "fallback":
        counts[kind] = len({event.stop for event in journal.events if event.kind == kind})
    return ", ".join(plural(count, noun) for noun, count in counts.items())


def times(journal: Journal) -> dict[str, float]:
    native = sum(graph.seconds for graph in journal.graphs)
    python = max(journal.seconds - native - journal.compile_seconds, 0)
    return {"in graphs": native, "in Python": python, "compiling": journal.compile_seconds}


def source_text(filename: str, number: int) -> str:
    return linecache.getline(filename, number).rstrip()


def marked_source(journal: Journal) -> Iterator[tuple[str, list[SourceLine]]]:
    """The traced lines of each file that has any source, with the gaps between near ones filled in."""
    compiled = {line for graph in journal.graphs for line in graph.lines}
    stopped = {(stop.filename, stop.lineno) for kind, stop in journal.events if kind in ("graph break", "fallback")}
    for filename, traced in journal.traced_lines.items():
        numbers = sorted(traced | {number for file, number in stopped if file == filename})
        shown = [n for a, b in zip(numbers, [*numbers[1:], 0]) for n in range(a, b if 0 < b - a <= _CONTEXT else a + 1)]
        lines = []
        for number in shown:
            marks = {"stopped": stopped, "compiled": compiled}
            mark = next((name for name, places in marks.items() if (filename, number) in places), None)
            lines.append(
                SourceLine(number, source_text(filename, number), mark or ("traced" if number in traced else "python"))
            )
        if any(line.text for line in lines):
            yield filename, lines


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
