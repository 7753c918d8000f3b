"""Times the array programs and the training models under sot, tensor and whichever peers are installed.

Each measurement has a process of its own and empty compile caches. Results that differ from NumPy's, or losses that
differ from Paddle's, count as a failure and not as a time. The exit status is 1 if sot or tensor fails.

On array programs the engines are sot, numba, torch (torch.compile) and jax. In training, tensor, paddle and torch are
eager; tensor-sot, paddle-sot and torch-compile compile the model; tensor-step and jax compile the whole step.
"""

import argparse
import importlib.util
import json
import sys
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from harness import arrays, chart, programs, results, tables, training
from harness.processes import measure_apart

ENGINES = list(arrays.ENGINES | training.ENGINES)


class Case(NamedTuple):
    labels: set[str]  # The words that select it.
    suite: ModuleType  # What measures it.
    subject: str  # What `suite.measure` takes.
    row: dict  # Its name and kind, and then each engine's figures.


def all_cases(folder):
    for each in programs.find(folder):
        yield Case(programs.labels(each), arrays, each.__file__, {"name": each.__name__, "kind": each.KIND})
    for model in training.MODELS:
        yield Case({model, "training"}, training, model, {"name": model})


def installed(engines):
    packages = {engine: engine.partition("-")[0] for engine in engines}
    absent = [package for package in dict.fromkeys(packages.values()) if not importlib.util.find_spec(package)]
    for package in absent:
        print(f"skipping {package}: it is not installed", file=sys.stderr)
    return [engine for engine in engines if packages[engine] not in absent]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", help="programs, kinds, models, or: arrays, core, extra, training")
    parser.add_argument("--engines", default=",".join(ENGINES), help="default: %(default)s")
    parser.add_argument("--programs", type=Path, metavar="FOLDER", help="take the array programs from here")
    parser.add_argument("--rounds", type=int, default=5, help="the quickest counts (default: %(default)s)")
    parser.add_argument("--timeout", type=int, default=240, help="seconds for a measurement (default: %(default)s)")
    parser.add_argument("--json", type=Path, metavar="FILE", help="save the figures, for report.py")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="draw them as SVG")
    options = parser.parse_args()

    cases = list(all_cases(options.programs))
    names, engines = set(options.names), options.engines.split(",")
    if unknown := names.difference(*(case.labels for case in cases)) | set(engines).difference(ENGINES):
        parser.error(f"no such program, model or engine: {', '.join(sorted(unknown))}")
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    for path in options.json, options.chart:
        if path and not path.parent.is_dir():
            parser.error(f"no such folder: {path.parent}")

    engines, rows, failed = installed(engines), [], False
    for labels, suite, subject, row in cases:
        own = [engine for engine in engines if engine in suite.ENGINES]
        if not own or (names and not names & labels):
            continue
        for engine in own:
            row[engine] = result = measure_apart(
                suite.measure, subject, engine, options.rounds, seconds=options.timeout
            )
            print(f"{row['name']:24}{engine:15}{tables.cell(result)}", file=sys.stderr)
            if "error" in result and results.is_ours(engine):
                failed = True
                print(f"  {result['error']}: {result['detail']}", file=sys.stderr)
        rows.append(row)
        if options.json:  # As it goes, since a run with every peer is long.
            options.json.write_text(json.dumps(rows, indent=1))
    if not rows:
        parser.error("none of these engines is both installed and able to run these programs")
    print(tables.markdown(rows))
    if options.chart:
        options.chart.write_text(chart.svg(rows), encoding="utf-8")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
