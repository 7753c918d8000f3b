"""Checks that on inputs ten times as large sot's time grows no faster than NumPy's, and that it needs no more memory.

It takes the programs whose `make` has a `scale`, and runs each engine at each scale in a process of its own.
The exit status is 1 if any verdict is not "ok".
"""

import argparse
import inspect
import sys
from pathlib import Path

from harness import programs, scaling, tables
from harness.processes import measure_apart
from harness.wording import duration, figure

SECONDS = 240  # For a measurement.


def cells(runs):
    if any("error" in run for run in runs):
        return ["", "", ""]
    peaks = " / ".join(f"{run['peak_rss_mb']:.0f}" for run in runs)
    return [" / ".join(duration(run["seconds"]) for run in runs), f"{figure(scaling.growth(runs))}x", peaks]


def main():
    allowances = (
        f"Growth may pass NumPy's by a factor of {scaling.NOISE}, for noise, "
        f"and peak memory by {scaling.COMPILER_MEGABYTES} MB, for the compiler."
    )
    parser = argparse.ArgumentParser(description=__doc__, epilog=allowances)
    parser.add_argument("names", nargs="*", help="programs, kinds, core or extra")
    parser.add_argument("--programs", type=Path, metavar="FOLDER", help="take the programs from here")
    parser.add_argument("--rounds", type=int, default=3, help="the quickest counts (default: %(default)s)")
    options = parser.parse_args()
    names = set(options.names)
    scalable = [each for each in programs.find(options.programs) if "scale" in inspect.signature(each.make).parameters]
    unknown = names.difference(*map(programs.labels, scalable))
    if unknown or not scalable:
        parser.error(f"found no program that can be scaled: {', '.join(sorted(unknown)) or options.programs}")
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")

    lines = []
    for program in scalable:
        if names and not names & programs.labels(program):
            continue
        plain, ours = (
            [
                measure_apart(scaling.measure, program.__file__, engine, scale, options.rounds, seconds=SECONDS)
                for scale in scaling.SCALES
            ]
            for engine in ("numpy", "sot")
        )
        verdict = scaling.verdict(plain, ours)
        print(f"{program.__name__:24}{verdict}", file=sys.stderr)
        lines.append([program.__name__, *cells(plain), *cells(ours), verdict])
    heading = ["Program", "NumPy", "Growth", "Peak MB", "sot", "Growth", "Peak MB", "Verdict"]
    print(tables.table(heading, *lines), allowances, sep="\n\n")
    return int(any(line[-1] != "ok" for line in lines))


if __name__ == "__main__":
    sys.exit(main())
