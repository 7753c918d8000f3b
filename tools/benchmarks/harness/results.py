"""Reads saved figures.

They are a JSON list of rows. A row has a "name", a "kind" if it is an array program's, and for each engine a dict of
figures or one with an "error".
"""

import itertools
import json
import statistics

from harness import programs

_OURS = ("sot", "tensor")


def read(paths):
    """Rows of one name are merged, and an engine's figures in a later file replace those in an earlier one."""
    merged = {}
    for path in paths:
        for row in json.loads(path.read_text(encoding="utf-8")):
            merged.setdefault((row["name"], "kind" in row), {}).update(row)
    return list(merged.values())


def array_sets(rows):
    """The array programs' rows, by set and then by kind."""
    rows = sorted((row for row in rows if "kind" in row), key=lambda row: programs.order(row["name"], row["kind"]))
    return {
        name: {kind: list(same) for kind, same in itertools.groupby(members, lambda row: row["kind"])}
        for name, members in itertools.groupby(rows, lambda row: programs.set_of(row["name"]))
    }


def models(rows):
    return [row for row in rows if "kind" not in row]


def is_ours(engine):
    return engine.partition("-")[0] in _OURS


def engines(rows):
    """Those that any of the rows has, with ours first."""
    found = dict.fromkeys(key for row in rows for key, value in row.items() if isinstance(value, dict))
    return sorted(found, key=lambda engine: not is_ours(engine))


def mean_speedup(rows, engine):
    """Geometric, or None if the engine was not tried. A failure counts as 1, since the user would stay with NumPy."""
    speedups = [row[engine].get("speedup", 1) for row in rows if engine in row]
    return statistics.geometric_mean(speedups) if speedups else None
