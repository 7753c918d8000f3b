"""Writes figures as Markdown tables."""

import re
import statistics

from harness import results
from harness.wording import array_title, duration, failure, figure


def table(*lines):
    """The first line is the heading. The columns are padded, so that it also reads well in a terminal."""
    lines = [[_escaped(cell) for cell in line] for line in lines]
    widths = [max(3, *map(len, column)) for column in zip(*lines)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines)


def _escaped(text):
    return re.sub(r"[\\`*|<>\[\]&~$]|\b_|_\b", r"\\\g<0>", " ".join(text.split()))


def cell(result):
    if result is None:
        return ""
    if "error" in result:
        return failure(result)
    if "speedup" in result:
        return f"{figure(result['speedup'])}x ({figure(result['first_call_s'])} s)"
    return f"{duration(result['step_ms'] / 1000)} ({figure(result['first_step_s'])} s)"


def markdown(rows):
    parts = []
    for name, kinds in results.array_sets(rows).items():
        members = [row for same in kinds.values() for row in same]
        parts += [f"The {name} set: geometric means of the speed-up over NumPy.", _summary(kinds, members)]
        parts += [f"The {name} set: speed-up over NumPy (first call).", _programs(members)]
    if models := results.models(rows):
        engines = results.engines(models)
        lines = [[row["name"], *(cell(row.get(engine)) for engine in engines)] for row in models]
        parts += ["Training: time for a step (first step).", table(["Model", *engines], *lines)]
    return "\n\n".join(parts)


def _summary(kinds, rows):
    columns = [["Kind", *kinds, "Programs that run", "Median first call", "Longest first call"]]
    for engine in results.engines(rows):
        means = (results.mean_speedup(same, engine) for same in kinds.values())
        tried = [row[engine] for row in rows if engine in row]
        firsts = [result["first_call_s"] for result in tried if "error" not in result]
        column = [array_title(engine), *(f"{figure(mean)}x" if mean else "" for mean in means)]
        column.append(f"{len(firsts)} of {len(tried)}")
        columns.append(column + [f"{figure(pick(firsts))} s" if firsts else "" for pick in (statistics.median, max)])
    return table(*zip(*columns))


def _programs(rows):
    engines = results.engines(rows)
    lines = [["Kind", "Program", "NumPy", *map(array_title, engines)]]
    for row in rows:
        plain = next((duration(row[each]["numpy_s"]) for each in engines if "numpy_s" in row.get(each, ())), "")
        lines.append([row["kind"], row["name"], plain, *(cell(row.get(engine)) for engine in engines)])
    return table(*lines)
