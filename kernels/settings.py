"""Settings that come from the environment."""

import functools
import os
from pathlib import Path

MAX_THREADS = 4096


@functools.cache
def thread_count() -> int:
    """How many threads, the caller included, share a large kernel. The first answer holds for the whole process."""
    if text := os.environ.get("SOT_NUM_THREADS", "").strip():
        if (count := _count(text)) is None:
            raise ValueError(f"SOT_NUM_THREADS must be a whole number from 1 to {MAX_THREADS}, not {text!r}")
        return count
    # OpenMP takes a list, with one count for each level of nesting.
    return _count(os.environ.get("OMP_NUM_THREADS", "").partition(",")[0]) or _cores()


def cache_folder() -> Path:
    """Raises RuntimeError if it would lie in the home folder of a user who has none."""
    if chosen := os.environ.get("SOT_CACHE_DIR"):
        return Path(chosen).expanduser()
    for base in os.environ.get("XDG_CACHE_HOME", ""), "~/.cache":
        if (folder := Path(os.path.expanduser(base), "sot")).is_absolute():  # XDG's rule is to ignore a relative path.
            return folder
    raise RuntimeError("there is no home folder")


def _count(text: str) -> int | None:
    try:
        count = int(text)
    except ValueError:
        return None
    return count if 1 <= count <= MAX_THREADS else None


def _cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
