"""Checks that a program ten times as large takes at most fifteen times as long to compile.

Each family of programs grows in one way. Each size is called once, in a process of its own with an empty cache and
SOT_COMPILE=always, and its result is compared with CPython's. Nothing is subtracted from the first call, so it includes
loading the compiler. The passes include writing LLVM's text. The exit status is 1 if any verdict is not "ok".
"""

import argparse
import sys

from harness import compiling, tables
from harness.growing import FAMILIES
from harness.processes import measure_apart
from harness.wording import figure

SECONDS = 240  # For a measurement.
COLUMNS = {"first_call": "First call", "tracing": "Tracing", "passes": "Passes", "llvm": "LLVM"}


def quickest(family, size, rounds):
    """Returns the round with the quickest first call, or else one that failed."""
    runs = [measure_apart(compiling.measure, family, size, seconds=SECONDS) for _ in range(rounds)]
    return min(runs, key=lambda run: run.get("first_call", 0))


def cell(small, large, column):
    if not (small.get(column) and large.get(column)):
        return ""
    return f"{figure(small[column])} / {figure(large[column])} s ({figure(large[column] / small[column])}x)"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"families: {', '.join(FAMILIES)}")
    parser.add_argument("--size", type=int, help="the smaller size, in place of each family's own")
    parser.add_argument("--rounds", type=int, default=3, help="the quickest counts (default: %(default)s)")
    options = parser.parse_args()
    if unknown := set(options.names) - set(FAMILIES):
        parser.error(f"there is no such family: {', '.join(sorted(unknown))}")
    if options.rounds < 1 or (options.size is not None and options.size < 1):
        parser.error("--rounds and --size must be at least 1")

    lines = []
    for family in options.names or FAMILIES:
        size = options.size or FAMILIES[family].size
        small, large = (quickest(family, each, options.rounds) for each in (size, size * compiling.FACTOR))
        verdict = compiling.verdict(small, large)
        print(f"{family:14}{verdict} {small.get('detail') or large.get('detail', '')}", file=sys.stderr)
        cells = [cell(small, large, column) for column in COLUMNS]
        lines.append([family, f"{size} / {size * compiling.FACTOR}", *cells, verdict])
    print(tables.table(["Family", "Size", *COLUMNS.values(), "Verdict"], *lines))
    return int(any(line[-1] != "ok" for line in lines))


if __name__ == "__main__":
    sys.exit(main())
