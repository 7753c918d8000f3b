"""`save` and `load`, in Paddle's file format."""

import contextlib
import os
import pickle
import secrets
import shutil
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np

from tensor.core import Tensor
from tensor.io.unpickling import PLAIN, unpickle
from tensor.ops.creation import to_tensor

_NAMES = "StructuredToParameterName@@"  # In a flat state dict, the entry that maps keys to tensors' names.
_PIECES = "UnpackBigParamInfor@@"  # Lists the tensors over 1 GB, which Paddle cuts up under protocols 2 and 3.
# A damaged pickle can fail in any of these ways.
_DAMAGE = (
    pickle.UnpicklingError,
    EOFError,
    ValueError,
    TypeError,
    LookupError,
    AttributeError,
    OverflowError,
    MemoryError,
    RecursionError,
)

Place = str | os.PathLike[str] | IO[bytes]


def save(obj: Any, path: Place, protocol: int = 4) -> None:
    """Writes tensors, arrays and plain values in dicts, lists and tuples. A failure leaves any older file whole."""
    if protocol not in (2, 3, 4):
        raise ValueError(f"save: protocol must be 2, 3 or 4, not {protocol!r}")
    if _is_state_dict(obj):
        names = {key: value.name for key, value in obj.items() if isinstance(value, Tensor)}
        plain = {key: value.numpy() if key in names else _mapped(value, _storable) for key, value in obj.items()}
        plain[_NAMES] = names
    else:
        plain = _mapped(obj, _storable)
    with _replacing(path) if isinstance(path, str | os.PathLike) else contextlib.nullcontext(path) as file:
        pickle.dump(plain, file, protocol)


@contextlib.contextmanager
def _replacing(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """A new file, which takes the path's place only once it is complete."""
    target = Path(path).resolve()
    if target.is_dir() or os.fspath(path).endswith(os.sep):
        raise IsADirectoryError(f"save: {os.fspath(path)} is a folder; name a file")
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def load(path: Place, *, return_numpy: bool = False) -> Any:
    """Reads what `save` or `paddle.save` wrote. It runs no code from the file."""
    if not isinstance(path, str | os.PathLike):
        return _load(path, getattr(path, "name", "the stream"), return_numpy)
    with open(path, "rb") as file:
        return _load(file, os.fspath(path), return_numpy)


def _load(file: IO[bytes], place: str, return_numpy: bool) -> Any:
    def restored(name: str | None, array: Any) -> Any:
        if return_numpy:
            return array
        result = to_tensor(array)
        result.name = name or result.name
        return result

    try:
        plain = unpickle(file)
        if isinstance(plain, dict) and _PIECES in plain:
            raise ValueError("it holds tensors cut into pieces; save it again with protocol=4")
        if isinstance(plain, dict) and _NAMES in plain:
            names = plain.pop(_NAMES)
            return {
                key: restored(names.get(key), value) if isinstance(value, np.ndarray) else value
                for key, value in plain.items()
            }
        if _holds(plain, _is_named_array):
            return _mapped(plain, lambda value: restored(*value) if _is_named_array(value) else value)
        return _mapped(plain, lambda value: restored(None, value) if isinstance(value, np.ndarray) else value)
    except _DAMAGE as error:
        raise ValueError(f"load: {place} is truncated, damaged or not a Paddle checkpoint: {error}") from error


def _is_named_array(value: Any) -> bool:
    """How a tensor is stored anywhere but in a flat state dict."""
    return type(value) is tuple and len(value) == 2 and isinstance(value[0], str) and isinstance(value[1], np.ndarray)


def _is_state_dict(obj: Any) -> bool:
    def is_tensor(value: Any) -> bool:
        return isinstance(value, Tensor)

    return isinstance(obj, Mapping) and all(
        is_tensor(value) or (isinstance(value, Mapping) and not _holds(value, is_tensor)) for value in obj.values()
    )


def _storable(value: Any) -> Any:
    if isinstance(value, Tensor):
        return value.name, value.numpy()
    is_numeric = (type(value) is np.ndarray or isinstance(value, np.generic)) and value.dtype.kind in "biufc"
    if type(value) in PLAIN or is_numeric:
        return value
    if _is_named_array(value):
        return value[0], _storable(value[1])
    hint = "; save its state_dict()" if hasattr(value, "state_dict") else ""
    raise TypeError(
        f"save: a checkpoint holds only tensors, numbers and plain containers, not {type(value).__name__}{hint}"
    )


def _mapped(value: Any, change: Callable[[Any], Any]) -> Any:
    if isinstance(value, Mapping):
        return {_mapped(key, change): _mapped(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple) and not _is_named_array(value):
        items = [_mapped(item, change) for item in value]
        return items if isinstance(value, list) else tuple(items)
    return change(value)


def _holds(value: Any, wanted: Callable[[Any], bool]) -> bool:
    items = value.values() if isinstance(value, Mapping) else value if isinstance(value, list | tuple) else ()
    return wanted(value) or any(_holds(item, wanted) for item in items)
