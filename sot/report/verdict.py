"""What an explanation leads with: the time gained or lost, and the lines that cost most."""

import linecache
from collections.abc import Iterator
from typing import NamedTuple

from sot.report.contents import duration
from sot.report.hints import hint, hint_for_compiling, hint_for_python
from sot.report.journal import Event, Journal
from sot_kernels.ir.graph import Location

_MOST_LINES = 3
_LEAST_SHARE = 0.03  # Of the whole time, for a line to be worth naming.
_STOP_SECONDS = 1.2e-6  # What it costs compiled code to hand over to CPython, roughly.
_RUNS_IN_PYTHON = ("graph break", "fallback", "failed check", "declined", "version limit")


class CostlyLine(NamedTuple):
    place: str
    source: str
    cost: str
    hint: str


class Saving(NamedTuple):
    seconds: float  # That compiled code has saved, before compiling is paid for.
    is_measured: bool


def saving(journal: Journal) -> Saving:
    """Code that the policy has timed counts by that, and the rest by an estimate of NumPy's time."""
    accounts = {graph.unit.account for graph in journal.graphs}
    timed = [unit for account in accounts for unit in account.units.values() if unit.gained]
    untimed = [graph for graph in journal.graphs if not graph.unit.gained and graph.calls]
    guessed = sum((graph.profile.numpy_seconds() if graph.profile else 0) - graph.seconds for graph in untimed)
    overhead = 0 if timed else journal.stops * _STOP_SECONDS
    return Saving(sum(unit.gained for unit in timed) + guessed - overhead, not untimed)


def outcome(journal: Journal) -> str:
    net = saving(journal).seconds - journal.compile_seconds
    if not journal.graphs and not journal.compile_seconds:
        return "nothing gained or lost"
    return f"about {duration(abs(net))} {'gained' if net > 0 else 'lost'}"


def reasoning(journal: Journal) -> str:
    saved, cost = saving(journal), f"Compiling took {duration(journal.compile_seconds)}"
    if not journal.graphs:
        return f"{cost}, and gave no graph." if journal.compile_seconds else "No array work was found to compile."
    declined = next((event.stop.reason for event in journal.events if event.kind == "declined"), None)
    if declined and not any(graph.calls for graph in journal.graphs):
        return f"{cost}, and no graph ran: {declined}."
    amount = f"{'' if saved.is_measured else 'an estimated '}{duration(abs(saved.seconds))}"
    if saved.seconds <= 0:
        return f"{cost}, and the compiled code was slower than the original by {amount}."
    runs = journal.compile_seconds / saved.seconds
    return f"{cost}, and saved {amount}." + f" It would pay with about {runs:.0f} times this work." * (runs >= 1.5)


def costly_lines(journal: Journal) -> Iterator[tuple[str, list[CostlyLine]]]:
    """Yields a heading and its lines, for the time in Python and then for that in compiling."""
    events = {(each.stop.filename, each.stop.lineno): each for each in reversed(journal.events)}
    in_python = [
        _line(place, seconds, events.get(place), _RUNS_IN_PYTHON, hint_for_python(journal, place))
        for place, seconds in _costliest(journal, journal.python_by_line)
    ]
    compiling = [
        _line(place, seconds, events.get(place), ("recompilation", "version limit"), hint_for_compiling(journal, place))
        for place, seconds in _costliest(journal, journal.compiling_by_line)
    ]
    yield from ((heading, lines) for heading, lines in (("Python", in_python), ("compiling", compiling)) if lines)


def _costliest(journal: Journal, seconds_by_line: dict[Location, float]) -> list[tuple[Location, float]]:
    known = [pair for pair in seconds_by_line.items() if pair[0][1] and pair[1] >= _LEAST_SHARE * journal.seconds]
    return sorted(known, key=lambda pair: -pair[1])[:_MOST_LINES]


def _line(place: Location, seconds: float, event: Event | None, kinds: tuple[str, ...], usual: str) -> CostlyLine:
    source = linecache.getline(*place).strip()
    if event is None or event.kind not in kinds:
        return CostlyLine(f"{place[0]}:{place[1]}", source, duration(seconds), usual)
    return CostlyLine(
        f"{place[0]}:{place[1]}", source, f"{duration(seconds)}, {event.kind}: {event.stop.reason}", hint(event)
    )
