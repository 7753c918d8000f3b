"""Measures how a program's time and memory grow with its inputs."""

import numpy as np

from harness import arrays
from harness.meters import peak_megabytes, reset_peak, seconds_per_call
from harness.programs import load

SCALES = 1, 10
NOISE = 1.3  # Growth counts as faster than NumPy's only beyond this factor.
COMPILER_MEGABYTES = 150


def measure(path, engine, scale, rounds):
    program = load(path)

    def make():
        return program.make(np.random.default_rng(0), scale)

    args = make()
    run = program.run if engine == "numpy" else arrays.ENGINES[engine](program)
    reset_peak()  # `make` may need more than `run` does.
    for _ in range(2):  # The second call adds to whatever the first has kept.
        run(*args)
    peak = peak_megabytes()  # Timing copies the arguments, which would hide it.
    seconds = min(seconds_per_call(run, args) for _ in range(rounds))
    if engine != "numpy":
        del args
        arrays.checked_call(program, make(), run, make())
    return {"seconds": seconds, "peak_rss_mb": peak}


def growth(runs):
    small, large = runs
    return large["seconds"] / small["seconds"]


def verdict(plain, ours):
    """Each is a measurement at every scale."""
    if errors := [run["error"] for run in (*plain, *ours) if "error" in run]:
        return errors[0]
    faults = {
        "time grows faster": growth(ours) > NOISE * growth(plain),
        "more memory": any(b["peak_rss_mb"] > a["peak_rss_mb"] + COMPILER_MEGABYTES for a, b in zip(plain, ours)),
    }
    return ", ".join(fault for fault, found in faults.items() if found) or "ok"
