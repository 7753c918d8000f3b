"""Runs one measurement in a process of its own, with empty compile caches."""

import importlib
import json
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

# Each would hold one engine back, or give it a head start.
_UNFAIR = {
    "OPENBLAS_CORETYPE",
    "OPENBLAS_L2_SIZE",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "JAX_COMPILATION_CACHE_DIR",
}
_DETAIL = 400  # Characters.


def measure_apart(function, *args, seconds):
    """What `function(*args)` returns there, or else a dict with an "error"."""
    with tempfile.TemporaryDirectory() as cache, tempfile.TemporaryFile("w+", errors="replace") as log:
        report = Path(cache, "report.json")
        job = json.dumps([function.__module__, function.__name__, args], default=str)
        command = [sys.executable, "-P", "-m", __name__, job, report]
        child = subprocess.Popen(command, env=_environment(cache), stdout=log, stderr=log, process_group=0)
        try:
            child.wait(seconds)
        except subprocess.TimeoutExpired:
            return {"error": "timeout", "detail": f"over {seconds} s"}
        finally:
            if child.poll() is None:  # Its compilers go with it, or they would slow the next engine.
                os.killpg(child.pid, signal.SIGKILL)
                child.wait()
        if child.returncode == 0 and report.exists():
            return json.loads(report.read_text())
        log.seek(0)
        return {"error": "crash", "detail": f"exit {child.returncode}: {log.read()[-_DETAIL:]}"}


def _environment(cache):
    env = {name: value for name, value in os.environ.items() if name not in _UNFAIR}
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    env["OMP_NUM_THREADS"] = str(cores)  # Without it Paddle uses one core.
    env["PYTHONPATH"] = os.pathsep.join(filter(None, [str(Path(__file__).parents[1]), env.get("PYTHONPATH")]))
    # Inductor keeps its precompiled headers under TMPDIR, outside its cache directory.
    return env | dict.fromkeys(["SOT_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR", "TMPDIR"], cache)


def _serve(job, report):
    module, function, args = json.loads(job)
    try:
        result = getattr(importlib.import_module(module), function)(*args)
    except Exception as error:  # A peer may raise anything at code that it cannot compile.
        result = {"error": type(error).__name__, "detail": str(error)[:_DETAIL]}
    Path(report).write_text(json.dumps(result))


if __name__ == "__main__":
    _serve(*sys.argv[1:])
