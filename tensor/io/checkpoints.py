"""`save` and `load`, in Paddle's file format."""

import io
import os
import pickle
from typing import IO, Any

from tensor.io import files, layout
from tensor.io.files import Place
from tensor.io.foreign_keys import with_plain_keys
from tensor.io.nests import NestError
from tensor.io.pickling import pickled
from tensor.io.unpickling import DAMAGE, NotAdmitted, finished, unpickle

# Much text is a valid pickle under the oldest protocols, which have no header and which Paddle never writes.
_HEADERS = [pickle.PROTO + bytes([protocol]) for protocol in (2, 3, 4, 5)]


class _TooLarge(MemoryError, ValueError):
    """Is both errors, since a file too large for the memory fails just as one with a wrong length in it does."""


def save(obj: Any, path: Place, protocol: int = 4) -> None:
    """Writes tensors, arrays and plain values in dicts, lists and tuples. A failure leaves any older file whole."""
    if protocol not in (2, 3, 4):
        raise ValueError(f"save: protocol must be 2, 3 or 4, not {protocol!r}")
    try:
        plain = layout.stored(obj)
    except NestError as error:
        raise ValueError(f"save: the object cannot be stored, since {error}") from None
    files.write(path, pickled(plain, protocol))


def load(path: Place, *, return_numpy: bool = False) -> Any:
    """Reads what `save` or `paddle.save` wrote. It runs no code from the file."""
    if not isinstance(path, str | os.PathLike):
        return _load(path, getattr(path, "name", "the stream"), return_numpy)
    with open(path, "rb") as file:
        return _load(file, os.fspath(path), return_numpy)


def _load(file: IO[bytes], place: str, return_numpy: bool) -> Any:
    if isinstance(file, io.TextIOBase):
        raise ValueError(f"load: {place} is open as text; open it with mode 'rb'")
    source = files.FullReads(file) if isinstance(file, io.RawIOBase) else file
    _check_header(source.read(2), place)
    try:
        return layout.restored(finished(with_plain_keys(unpickle(source), place)), return_numpy)
    except (NotAdmitted, NestError) as error:
        raise ValueError(f"load: {place} is a pickle, but not a Paddle checkpoint of plain data: {error}") from None
    except MemoryError as error:
        raise _TooLarge(f"load: there is not enough memory for the sizes that {place} states") from error
    except DAMAGE as error:
        raise ValueError(f"load: {place} is truncated, damaged or not a Paddle checkpoint: {error}") from error


def _check_header(header: bytes, place: str) -> None:
    if not header:
        raise ValueError(f"load: {place} is empty, or is a stream at its end that needs seek(0)")
    if header not in _HEADERS:
        raise ValueError(f"load: {place} is not a Paddle checkpoint: it does not begin as a pickle of protocol 2 to 5")
