"""How many cores the operating system lets this process use."""

import contextlib
import math
import os
import re
from collections.abc import Iterator
from pathlib import Path

_PROCESS = Path("/proc/self")


def affinity() -> int:
    """Returns the number of cores that the process may be scheduled on."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def usable() -> int:
    """Returns the affinity, or the CPU quota of a container if that is less. Part of a core counts as one."""
    counts = [affinity()]
    with contextlib.suppress(OSError, ValueError):
        counts += filter(None, map(_quota, _cgroups()))
    return min(counts)


def _cgroups() -> Iterator[Path]:
    """Yields the folder of each cgroup that may limit the process's CPU time: its own, and those above that."""
    paths: dict[str, Path] = {}  # By controller. The one hierarchy of cgroup v2 names none.
    for line in _lines("cgroup"):
        _, controllers, path = line.split(":", 2)
        paths |= dict.fromkeys(controllers.split(","), Path(path))
    for line in _lines("mountinfo"):
        mount, _, system = line.partition(" - ")
        if system.startswith("cgroup2 "):
            own = paths.get("")
        elif system.startswith("cgroup ") and "cpu" in system.split()[-1].split(","):
            own = paths.get("cpu")
        else:
            continue
        root, folder = (Path(_unescaped(field)) for field in mount.split()[3:5])
        if own and own.is_relative_to(root) and ".." not in own.parts:
            below = own.relative_to(root)
            yield from (folder / each for each in (below, *below.parents))


def _lines(name: str) -> list[str]:
    return os.fsdecode((_PROCESS / name).read_bytes()).splitlines()


def _unescaped(field: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda match: chr(int(match[1], 8)), field)


def _quota(cgroup: Path) -> int | None:
    """Returns a number of cores. Where there is no quota, v2 has `max` and v1 has -1."""
    for names in ["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]:
        with contextlib.suppress(OSError, ValueError):
            quota, period = (int(word) for name in names for word in (cgroup / name).read_bytes().split())
            if quota > 0 and period > 0:
                return math.ceil(quota / period)
    return None
