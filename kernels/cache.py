"""Keeps machine code, and what was learnt of a program, for later processes. A failure here costs only time."""

import contextlib
import hashlib
import itertools
import os
import stat
import tempfile
from pathlib import Path

from sot_kernels.settings import cache_folder

MOST_BYTES = 256 << 20
_TRIM_EVERY = 64  # Writes, starting with a process's first.
_SUFFIX, _PARTIAL = ".code", ".partial"
_CHECKSUM_BYTES = 32

_writes = itertools.count()


def _checksum(key: str, image: bytes) -> bytes:
    return hashlib.sha256(key.encode() + image).digest()


def _is_private(folder: Path) -> bool:
    """Whoever can write to the folder can have this process run their code."""
    status = folder.stat()
    return status.st_uid == os.geteuid() and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)


def read(key: str) -> bytes | None:
    with contextlib.suppress(OSError, RuntimeError):
        if _is_private(folder := cache_folder()):
            path = folder / (key + _SUFFIX)
            stored = path.read_bytes()
            if stored[:_CHECKSUM_BYTES] == _checksum(key, image := stored[_CHECKSUM_BYTES:]):
                with contextlib.suppress(OSError):
                    path.touch()  # Trimming goes by the latest use.
                return image
    return None


def write(key: str, image: bytes) -> None:
    with contextlib.suppress(OSError, RuntimeError):
        folder = cache_folder()
        folder.mkdir(0o700, parents=True, exist_ok=True)
        if not _is_private(folder):
            return
        descriptor, partial = tempfile.mkstemp(_PARTIAL, key, folder)
        try:
            with open(descriptor, "wb") as file:
                file.write(_checksum(key, image) + image)
            os.replace(partial, folder / (key + _SUFFIX))
        finally:
            Path(partial).unlink(missing_ok=True)
        if next(_writes) % _TRIM_EVERY == 0:
            _trim(folder)


def _trim(folder: Path) -> None:
    """Removes the entries used longest ago, until the rest fit. The folder may hold files that are not ours."""
    ours = folder.glob("[0-9a-f]" * 64 + "*")
    entries = [(path.stat(), path) for path in ours if path.suffix in (_SUFFIX, _PARTIAL)]
    total = 0
    for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime):
        total += status.st_size
        if total > MOST_BYTES:
            path.unlink(missing_ok=True)
