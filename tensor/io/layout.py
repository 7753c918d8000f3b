"""Converts between a nest of tensors and the nest of arrays that Paddle stores for it."""

import datetime
from collections.abc import Mapping
from typing import Any

import numpy as np

from tensor.core import Tensor, describe, dtypes
from tensor.io import nests
from tensor.io.unpickling import KEY_CLASSES, PLAIN
from tensor.ops.creation import to_tensor

NAMES = "StructuredToParameterName@@"  # In a flat state dict, the entry that maps keys to tensors' names.
_PIECES = "UnpackBigParamInfor@@"  # Lists the tensors over 1 GB, which Paddle cuts up under protocols 2 and 3.
# These give the built-in value of a subclass's instance, such as a member of a `StrEnum`, whatever it overrides.
_BUILT_IN_VALUES: dict[type, Any] = {str: str.__str__, bytes: bytes.__bytes__, int: int.__int__, float: float.__float__}


def stored(obj: Any) -> Any:
    """Returns what goes into the file, and refuses what would not come back. The arrays are the tensors' own."""
    is_state_dict = _is_state_dict(obj)
    if isinstance(obj, Mapping):
        _check_reserved_keys(obj, is_state_dict)
    if not is_state_dict:
        return nests.mapped(obj, _stored_value, _stored_key, _is_named_array)
    flat, names = {}, {}
    for key, value in obj.items():
        flat[key] = value
        if isinstance(value, Tensor):
            flat[key], names[key] = _data(value), value.name
    return nests.mapped(flat | {NAMES: names}, _stored_value, _stored_key, _is_named_array)


def _is_state_dict(obj: Any) -> bool:
    return isinstance(obj, Mapping) and all(
        _is_tensor(value) or (isinstance(value, Mapping) and not nests.holds(value, _is_tensor))
        for value in obj.values()
    )


def _check_reserved_keys(obj: Mapping[Any, Any], is_state_dict: bool) -> None:
    """Refuses the keys that `load` would take for the format's own. A real table of names may be saved again."""
    for key, value in obj.items():
        if not isinstance(key, str) or key not in (NAMES, _PIECES):
            continue
        is_table = key == NAMES and isinstance(value, Mapping) and all(isinstance(each, str) for each in value.values())
        if not is_table or (not is_state_dict and nests.holds(obj, _is_tensor)):
            raise ValueError(f"save: the key {key!r} is reserved by Paddle's format; rename or remove it")


def _stored_value(value: Any) -> Any:
    if type(value) in PLAIN:
        return value
    if isinstance(value, Tensor):
        return _stored_name(value.name), _data(value)
    if (type(value) is np.ndarray or isinstance(value, np.generic)) and value.dtype.kind in "biufc":
        return value
    if _is_named_array(value):
        return _stored_name(value[0]), _stored_value(value[1])
    if isinstance(value, str):
        return str.__str__(value)
    kind = f"an array of {value.dtype}" if type(value) is np.ndarray else type(value).__name__
    hint = "; save its state_dict()" if hasattr(value, "state_dict") else ""
    raise TypeError(f"save: a checkpoint holds only tensors, numbers and plain containers, not {kind}{hint}")


def _stored_name(name: Any) -> str:
    return str.__str__(name) if isinstance(name, str) else str(name)


def _stored_key(key: Any) -> Any:
    """Returns a key that equals this one, and that `load` can build."""
    has_named_zone = not isinstance(getattr(key, "tzinfo", None), datetime.timezone | None)
    if type(key) in PLAIN or (type(key) in KEY_CLASSES and not has_named_zone):
        return key
    if isinstance(key, np.generic) and key.dtype.kind in "biufcMm":
        return key
    for kind, built_in_value in _BUILT_IN_VALUES.items():
        if isinstance(key, kind):
            return built_in_value(key)
    raise TypeError(f"save: load could not rebuild a key of type {type(key).__name__}; use text or a number as the key")


def _data(tensor: Tensor) -> np.ndarray[Any, Any]:
    if type(tensor._data) is not np.ndarray:
        raise TypeError(f"save: a symbolic {describe(tensor)} has no values; save the result of running the program")
    return tensor._data.view()  # A new object each time, so that tied weights load as separate arrays.


def restored(plain: Any, return_numpy: bool) -> Any:
    """Returns what was saved. An array whose element type no tensor has stays an array."""

    def from_array(value: Any, name: str | None = None) -> Any:
        if return_numpy or not isinstance(value, np.ndarray) or value.dtype not in dtypes.BY_NUMPY:
            return value
        result = to_tensor(value)
        result.name = name or result.name
        return result

    def from_pair(value: Any) -> Any:
        if _is_named_array(value) and (return_numpy or value[1].dtype in dtypes.BY_NUMPY):
            return from_array(value[1], value[0])
        return value

    if isinstance(plain, dict):
        if _is_table_of_pieces(plain.get(_PIECES)):
            _join_pieces(plain)
        if isinstance(plain.get(NAMES), dict):
            names = plain.pop(NAMES)
            return {key: from_array(value, names.get(key)) for key, value in plain.items()}
    if nests.holds(plain, _is_named_array):
        return nests.mapped(plain, from_pair, is_leaf=_is_named_array)
    return nests.mapped(plain, from_array)


def _is_table_of_pieces(table: Any) -> bool:
    entries = table.values() if isinstance(table, dict) else ()
    return bool(entries) and all(
        isinstance(each, dict) and each.keys() == {"OriginShape", "slices"} for each in entries
    )


def _join_pieces(plain: dict[Any, Any]) -> None:
    for key, entry in plain.pop(_PIECES).items():
        plain[key] = np.concatenate([plain.pop(piece) for piece in entry["slices"]]).reshape(entry["OriginShape"])


def _is_tensor(value: Any) -> bool:
    return isinstance(value, Tensor)


def _is_named_array(value: Any) -> bool:
    """Says whether the value has the form in which a tensor is stored anywhere but in a flat state dict."""
    return type(value) is tuple and len(value) == 2 and isinstance(value[0], str) and isinstance(value[1], np.ndarray)
