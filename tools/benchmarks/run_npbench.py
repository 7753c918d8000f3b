"""Times NPBench's NumPy programs under sot, beside NumPy and the best of their versions that were tuned for Numba.

It needs a copy of github.com/spcl/npbench, and Numba and SciPy.
"""

import argparse
import json
import os
import statistics
from pathlib import Path

from harness.npbench import Program, measure
from harness.processes import measure_apart
from harness.tables import table
from harness.wording import duration, figure

_LOSS = 0.9


def measure_program(options, name):
    versions = ["sot", *([] if options.no_numba else Program(options.root, name).numba_versions())]
    results = {
        version: measure_apart(measure, options.root, name, version, options.size, seconds=options.timeout)
        for version in versions
    }
    row = {"name": name, **results.pop("sot")}
    if working := {version: result["seconds"] for version, result in results.items() if "error" not in result}:
        row |= {"numba_version": min(working, key=working.get), "numba_s": min(working.values())}
    return row


def cells(row):
    if "error" in row:
        return [row["name"], row["error"], "", "", ""]
    ratios = [f"{figure(row[peer] / row['seconds'])}x" if peer in row else "" for peer in ("numpy_s", "numba_s")]
    return [row["name"], duration(row["seconds"]), *ratios, f"{figure(row['first_call_s'])} s"]


def summary(rows, peer, title):
    ratios = {row["name"]: row[peer] / row["seconds"] for row in rows if peer in row and "error" not in row}
    losses = ", ".join(name for name, ratio in ratios.items() if ratio < _LOSS) or "none"
    mean = figure(statistics.geometric_mean(ratios.values() or [1]))
    return f"{mean}x as fast as {title} on {len(ratios)} programs; under {_LOSS} of it: {losses}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path, help="the folder that holds bench_info")
    parser.add_argument("names", nargs="*")
    parser.add_argument("--size", default="S", choices=["S", "M", "L", "paper"])
    parser.add_argument("--no-numba", action="store_true")
    parser.add_argument("--timeout", type=float, default=300, help="seconds for one version of one program")
    parser.add_argument("--json", type=Path)
    options = parser.parse_args()
    os.environ["SOT_COMPILE"] = "always"
    names = options.names or sorted(path.stem for path in (options.root / "bench_info").glob("*.json"))
    rows = []
    for name in names:
        rows.append(measure_program(options, name))
        print(*cells(rows[-1]), flush=True)
    print(table(["Program", "sot", "Over NumPy", "Over Numba", "First call"], *map(cells, rows)))
    print(summary(rows, "numpy_s", "NumPy"), summary(rows, "numba_s", "Numba's best"), sep="\n")
    if options.json:
        options.json.write_text(json.dumps(rows, indent=1))


if __name__ == "__main__":
    main()
