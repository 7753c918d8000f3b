"""Finds pretrained weights in Paddle's cache folder, and fetches them if they are not there."""

import hashlib
import os
import shutil
import tempfile
import urllib.parse
import urllib.request
from pathlib import Path

__all__ = ["get_weights_path_from_url"]

WEIGHTS_HOME = os.path.expanduser("~/.cache/paddle/hapi/weights")
_TIMEOUT = 60  # Seconds of silence.


def get_weights_path_from_url(url: str, md5sum: str | None = None) -> str:
    """Returns the path of the file in `WEIGHTS_HOME`. An archive is not unpacked."""
    parts = urllib.parse.urlsplit(url)
    name = Path(parts.path).name
    if parts.scheme not in ("http", "https", "file") or name in ("", ".."):
        raise ValueError(f"download: {url!r} is not the URL of a file")
    path = Path(WEIGHTS_HOME, name)
    if path.is_file() and _matches(path, md5sum):
        return str(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:  # So that no partial file is ever found.
        fetched = Path(folder, name)
        try:
            with urllib.request.urlopen(url, timeout=_TIMEOUT) as source, fetched.open("wb") as target:
                shutil.copyfileobj(source, target)
                if getattr(source, "length", None):
                    raise OSError("the connection closed early")
        except OSError as error:
            raise RuntimeError(f"download: {url} could not be fetched ({error}); put the file at {path}") from error
        if not _matches(fetched, md5sum):
            raise RuntimeError(f"download: the file at {url} does not have the MD5 sum {md5sum}")
        fetched.replace(path)
    return str(path)


def _matches(path: Path, md5sum: str | None) -> bool:
    if md5sum is None:
        return True
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest() == md5sum
