"""Reads a pickle of arrays and plain containers without calling anything that it names.

NumPy's own constructors are not safe to expose: they build object arrays from raw bytes. So the
file gets stand-ins that only record their arguments, and arrays are made from those afterwards.
"""

import pickle
import re
from collections.abc import Callable
from typing import IO, Any

import numpy as np

PLAIN = (type(None), bool, int, float, complex, str, bytes)


class _Dtype:
    def __init__(self, code: str, *flags: Any) -> None:
        if not re.fullmatch(r"[biufc]\d+", code):
            raise pickle.UnpicklingError(f"it holds an array of type {code!r}, and only numbers are admitted")
        self.dtype = np.dtype(code)

    def __setstate__(self, state: Any) -> None:
        self.dtype = self.dtype.newbyteorder(state[1])


class _Array:
    def __init__(self, *placeholders: Any) -> None:
        pass

    def __setstate__(self, state: Any) -> None:
        _, shape, dtype, is_fortran, data = state
        array = _numbers(dtype, data).reshape(shape, order="F" if is_fortran else "C")
        self.array = array.astype(array.dtype.newbyteorder("="), copy=False)


def _numbers(dtype: _Dtype, data: bytes) -> Any:
    return np.frombuffer(data, dtype.dtype)


_STAND_INS: dict[str, Callable[..., Any]] = {
    "builtins.tuple": tuple,
    "builtins.complex": complex,
    "builtins.bytes": lambda: b"",
    "collections.OrderedDict": dict,
    "_codecs.encode": lambda text, encoding: str.encode(text, "latin1"),  # How protocol 2 spells bytes.
    "numpy.dtype": _Dtype,
    "numpy.ndarray": _Array,
    "numpy.core.multiarray._reconstruct": _Array,
    "numpy.core.multiarray.scalar": lambda dtype, data: _numbers(dtype, data)[0],
}


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        full_name = f"{module}.{name}".replace("._core.", ".core.").replace("__builtin__", "builtins")
        if full_name not in _STAND_INS:
            raise pickle.UnpicklingError(f"it names {module}.{name}, and only arrays and plain containers are admitted")
        # A pickle can set attributes on whatever it is given, so it is given nothing shared.
        return lambda *args: _STAND_INS[full_name](*args)


def unpickle(file: IO[bytes]) -> Any:
    # Much text is a valid pickle under the oldest protocols, which Paddle never writes.
    if file.read(1) != pickle.PROTO or file.read(1) not in (b"\2", b"\3", b"\4"):
        raise pickle.UnpicklingError("it does not begin as a pickle of protocol 2, 3 or 4")
    return _finished(_Unpickler(file).load(), {})


def _finished(value: Any, done: dict[int, Any]) -> Any:
    """`done` holds the parts seen so far, since an array gives up its data when it is first copied."""
    if isinstance(value, (*PLAIN, np.generic)):
        return value
    if id(value) not in done:
        if isinstance(value, _Array):
            done[id(value)] = vars(value).pop("array").copy()
        elif isinstance(value, dict):
            done[id(value)] = {_finished(key, done): _finished(item, done) for key, item in value.items()}
        elif isinstance(value, list | tuple):
            done[id(value)] = type(value)(_finished(item, done) for item in value)
        else:
            raise pickle.UnpicklingError(
                f"it holds a {type(value).__name__}, which is not an array or a plain container"
            )
    return done[id(value)]
