"""Measures one version of one program in a copy of NPBench."""

import copy
import importlib
import json
import statistics
import sys
import time
from pathlib import Path

import numpy as np

from harness.meters import timed

_FEWEST_CALLS, _SECONDS, _SECONDS_TO_SETTLE = 3, 0.25, 0.15


class Program:
    def __init__(self, root, name):
        self.info = json.loads(Path(root, "bench_info", f"{name}.json").read_text())["benchmark"]
        self.folder = Path(root, "npbench", "benchmarks", self.info["relative_path"])

    def numba_versions(self):
        prefix = f"{self.info['module_name']}_"
        return sorted(path.stem.removeprefix(prefix) for path in self.folder.glob(f"{prefix}numba_*.py"))

    def module(self, suffix=""):
        return importlib.import_module(self.info["module_name"] + suffix)

    def function(self, version):
        return getattr(self.module(f"_{version}"), self.info["func_name"])

    def arguments(self, size):
        values = dict(self.info["parameters"][size])
        if start := self.info.get("init"):
            made = getattr(self.module(), start["func_name"])(*(values[name] for name in start["input_args"]))
            values |= zip(start["output_args"], made if len(start["output_args"]) > 1 else [made])
        return [values[name] for name in self.info["input_args"]]

    def outcome(self, function, arguments):
        """Returns the seconds of a call, and its results followed by the arguments that it is meant to write."""
        arguments = copy.deepcopy(arguments)
        result, seconds = timed(function, *arguments)
        results = [] if result is None else list(result) if isinstance(result, tuple) else [result]
        named = dict(zip(self.info["input_args"], arguments))
        return seconds, results + [named[name] for name in self.info["output_args"]]

    def agree(self, expected, got):
        """By NPBench's own tolerances."""
        limit = self.info.get("norm_error", 1e-5)
        return all(
            np.allclose(a, b, equal_nan=True) or np.linalg.norm(a - b) < limit * np.linalg.norm(a)
            for a, b in zip(expected, got)
        )


def median_seconds(function, arguments):
    """Each call gets fresh copies of the arguments."""
    time.sleep(_SECONDS_TO_SETTLE)
    times, end = [], time.perf_counter() + _SECONDS
    while len(times) < _FEWEST_CALLS or time.perf_counter() < end:
        times.append(timed(function, *copy.deepcopy(arguments))[1])
    return statistics.median(times)


def measure(root, name, version, size):
    """`version` is `sot`, which times NumPy too, or one of the program's `numba_versions`."""
    program = Program(root, name)
    sys.path.insert(0, str(program.folder))
    plain, arguments = program.function("numpy"), program.arguments(size)
    function = _translated(plain) if version == "sot" else _cached(program, version)
    first, got = program.outcome(function, arguments)
    seconds = median_seconds(function, arguments)
    if not program.agree(program.outcome(plain, arguments)[1], got):
        return {"error": "differs"}
    figures = {"first_call_s": first, "seconds": seconds}
    return figures | {"numpy_s": median_seconds(plain, arguments)} if version == "sot" else figures


def _translated(function):
    import sot

    return sot.symbolic_translate(function)


def _cached(program, version):
    """Some versions take Numba minutes to compile, so its machine code is kept for the next run."""
    from numba.core.dispatcher import Dispatcher

    function = program.function(version)
    if isinstance(function, Dispatcher) and version.startswith("numba_n"):
        function.enable_caching()
    return function
