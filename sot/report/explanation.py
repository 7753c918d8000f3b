"""The report that `sot.explain` returns."""

import os
import textwrap
from collections.abc import Iterator
from pathlib import Path

from sot.report import contents, page, verdict
from sot.report.journal import Journal
from sot.report.loops import hot_loops

_MOST_LINES_UNFOLDED = 30
_MOST_COSTS = 12
_LABEL_WIDTH = 60


class Explanation:
    """Print it, show it in a notebook, or `save` it as a page. `result` is what the call returned."""

    def __init__(self, journal: Journal, title: str = "sot", result: object = None) -> None:
        self._journal, self._title, self.result = journal, title, result

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes one HTML page that needs nothing else."""
        Path(path).write_text(page.document(self._journal, self._title), encoding="utf-8", errors="xmlcharrefreplace")

    def _repr_html_(self) -> str:
        return page.fragment(self._journal, self._title)

    def __repr__(self) -> str:
        details = list(self._details())
        if len(details) <= _MOST_LINES_UNFOLDED:
            return "\n".join([*self._verdict(), *details])
        rest = (
            f"\n{len(details)} more lines, on each graph and each break: print `report.details()`, or use --explain=all"
        )
        return "\n".join([*self._verdict(), rest])

    def details(self) -> str:
        """Returns the whole report as text, with nothing folded away."""
        return "\n".join([*self._verdict(), *self._details()])

    def _verdict(self) -> Iterator[str]:
        journal = self._journal
        yield f"{self._title}: {contents.summary(journal)}: {verdict.outcome(journal)}"
        yield verdict.reasoning(journal)
        yield contents.times(journal)
        for heading, lines in verdict.costly_lines(journal):
            yield f"\nMost time in {heading}:"
            for line in lines:
                yield from (f"  {line.place}  {line.source}".rstrip(), f"    {line.cost}", f"    hint: {line.hint}")
        for at, loop in enumerate(hot_loops(journal)):
            yield "\nLoops:\n" * (not at) + f"  {loop.place}  {loop.source}".rstrip()
            yield from (f"    {loop.outcome}", *(f"      {each}" for each in loop.culprits))

    def _details(self) -> Iterator[str]:
        journal = self._journal
        legend = ", ".join(f"{contents.MARKS[mark]} {meaning}" for mark, meaning in contents.LEGEND.items())
        for filename, lines in contents.marked_source(journal):
            yield f"\n{filename}  ({legend})"
            yield from (f"{line.number:5} {contents.MARKS[line.mark]} {line.text}".rstrip() for line in lines)
        for remark in contents.remarks(journal):
            yield f"\n{remark.place}  {remark.source}".rstrip()
            yield f"  {remark.heading}: {remark.reason}"
            yield f"  hint: {remark.hint}"
        for graph in journal.graphs:
            yield f"\n{graph.title}: {contents.usage(graph)}"
            costs = sorted(contents.costs(graph), key=lambda cost: -cost.seconds)
            for cost in costs[:_MOST_COSTS]:
                label = textwrap.shorten(cost.label, _LABEL_WIDTH, placeholder=" ...")
                time = contents.duration(cost.seconds)
                yield f"{time:>10} {cost.runs:7}x  {label:{_LABEL_WIDTH}}  {cost.lines}".rstrip()
            if rest := costs[_MOST_COSTS:]:
                yield f"{contents.duration(sum(cost.seconds for cost in rest)):>10} in {len(rest)} smaller steps"
