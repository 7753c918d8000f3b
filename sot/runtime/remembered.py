"""Keeps what one process has learnt for the next, in the cache. It only ever steers, so a stale record costs time."""

import functools
import hashlib
import marshal
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from sot_kernels import cache

_FORMAT = 2  # Part of each key: raise it when the meaning of what is kept changes.


def keep(subject: object, value: object, filenames: Iterable[str]) -> None:
    """Stores plain data, which holds for as long as these source files stay as they are."""
    cache.write(_key(subject), marshal.dumps(({name: _digest(name) for name in filenames}, value)))  # type: ignore[arg-type]


def recall(subject: object) -> Any:
    """Returns what was kept, or None."""
    if (stored := cache.read(_key(subject))) is None:
        return None
    digests, value = marshal.loads(stored)
    return value if all(_digest(name) == digest for name, digest in digests.items()) else None


def _key(subject: object) -> str:
    return hashlib.sha256(ascii((_FORMAT, sys.version, subject)).encode()).hexdigest()


@functools.cache
def _digest(filename: str) -> bytes:
    try:
        return hashlib.sha256(Path(filename).read_bytes()).digest() if Path(filename).is_file() else b""
    except (OSError, ValueError):  # Code can give any text as the name of its file.
        return b""
