"""Reads what a call costs."""

import contextlib
import copy
import resource
import sys
import time
from pathlib import Path

_SECONDS_TO_SETTLE = 0.15  # Idle pools spin for a while, which would slow the next engine's round.


def timed(function, *args):
    """The result of one call, and its seconds."""
    start = time.perf_counter()
    return function(*args), time.perf_counter() - start


def seconds_per_call(function, args=(), at_least=0.1):
    """One round of calls, on copies of the arguments."""
    time.sleep(_SECONDS_TO_SETTLE)
    calls, spent = 0, 0.0
    while spent < at_least:
        batch, fresh = max(1, calls), copy.deepcopy(args)
        start = time.perf_counter()
        for _ in range(batch):
            function(*fresh)
        spent += time.perf_counter() - start
        calls += batch
    return spent / calls


def peak_megabytes():
    if sys.platform == "linux":  # There `ru_maxrss` starts from the parent's peak.
        return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) / 2**10
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def reset_peak():
    """Only Linux can. Elsewhere the peak stays that of the whole process."""
    with contextlib.suppress(OSError):
        Path("/proc/self/clear_refs").write_text("5")
