"""Measures a first call, and how its time divides between the compiler's stages."""

import os
import tempfile
import time
from pathlib import Path

import numpy as np

from harness.arrays import WrongResult
from harness.growing import FAMILIES
from harness.meters import timed
from harness.programs import load

FACTOR, BOUND = 10, 15  # A program that is ten times as large may take fifteen times as long.
STAGES = {"tracing": "_trace", "passes": "_lower", "llvm": "_link"}  # With the method of `Build` that runs each.


def _time_stages(build_class):
    """Returns a dict to which each stage adds its seconds from now on."""
    seconds = dict.fromkeys(STAGES, 0.0)

    def timing(stage, method):
        def run(*args):
            start = time.perf_counter()
            try:
                return method(*args)
            finally:
                seconds[stage] += time.perf_counter() - start

        return run

    for stage, name in STAGES.items():
        setattr(build_class, name, timing(stage, getattr(build_class, name)))
    return seconds


def _flattened(result):
    parts = result if isinstance(result, list | tuple) else [result]
    return np.concatenate([np.ravel(part.numpy() if hasattr(part, "numpy") else part) for part in parts])


def measure(family, size):
    """It must run in a process that has not yet imported sot."""
    os.environ["SOT_COMPILE"] = "always"
    import sot
    from sot.runtime.builds import Build

    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, f"growing_{family}.py")).write_text(FAMILIES[family].write(size))
        program, stages = load(path), _time_stages(Build)
        compiled = sot.symbolic_translate(program.run)
        result, seconds = timed(compiled, *program.make())
    found, wanted = _flattened(result), _flattened(program.run(*program.make()))
    tolerance = np.finfo(wanted.dtype).eps ** 0.5
    if found.shape != wanted.shape or not np.allclose(found, wanted, rtol=tolerance, atol=tolerance):
        raise WrongResult("the result differs from CPython's")
    stats = sot.stats(compiled)
    return {"first_call": seconds, **stages, "graphs": stats.graphs, "breaks": len(stats.breaks) + len(stats.fallbacks)}


def verdict(small, large):
    """A program that is not compiled whole would pass by doing less, so that fails too."""
    if errors := [run["error"] for run in (small, large) if "error" in run]:
        return errors[0]
    if any(run["breaks"] or not run["graphs"] for run in (small, large)):
        return "not compiled whole"
    return "ok" if large["first_call"] <= BOUND * small["first_call"] else "grows too fast"
