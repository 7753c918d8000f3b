"""Reads a pickle of arrays and plain containers without importing or calling anything that it names.

NumPy's own constructors are not safe to expose: they build object arrays from raw bytes. So the
file gets stand-ins that only record their arguments, and arrays are made from those afterwards.
A name that has no stand-in gets a `Foreign`, which does nothing.
"""

import datetime
import pickle
import re
import reprlib
from collections.abc import Callable
from typing import Any

import numpy as np

from tensor.io import nests

PLAIN = (type(None), bool, int, float, complex, str, bytes)
# Immutable values that are used as keys. Their constructors do nothing but store their arguments.
KEY_CLASSES = (range, datetime.date, datetime.datetime, datetime.time, datetime.timedelta, datetime.timezone)
# A damaged pickle can fail in any of these ways.
DAMAGE = (
    pickle.UnpicklingError,
    EOFError,
    ValueError,
    TypeError,
    LookupError,
    AttributeError,
    OverflowError,
    RecursionError,
)


class NotAdmitted(Exception):
    """The pickle may be intact, but holds what `load` does not build. The message is a clause about "it"."""


class Foreign:
    """Records how the file would have made an object. Each name in the file gets a subclass of that name."""

    arguments: tuple[Any, ...]
    state: Any = None

    def __new__(cls, *arguments: Any, **keywords: Any) -> "Foreign":
        made = super().__new__(cls)
        made.arguments = (*arguments, *keywords.values())
        return made

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def __call__(self, *arguments: Any) -> "Foreign":
        return type(self)(*self.arguments, *arguments)

    @reprlib.recursive_repr()
    def __repr__(self) -> str:
        shown = self.arguments if self.state is None else (*self.arguments, self.state)
        return f"{type(self).__name__}({', '.join(map(repr, shown))})"


class _Dtype:
    def __init__(self, code: str, *flags: Any) -> None:
        if not re.fullmatch(r"[biufcSUMm]\d+", code):
            raise NotAdmitted(f"it holds an array of type {code!r}, and only numbers are admitted")
        self.dtype = np.dtype(code)

    def __setstate__(self, state: Any) -> None:
        if self.dtype.kind in "Mm":
            unit, count, *_ = state[8][1]
            self.dtype = np.dtype(f"{self.dtype.kind}8[{count:d}{_bytes(unit).decode()}]")
        self.dtype = self.dtype.newbyteorder(state[1])


class _Array:
    def __init__(self, *placeholders: Any) -> None:
        self._is_copied = False

    def __setstate__(self, state: Any) -> None:
        _, shape, dtype, is_fortran, data = state
        if dtype.dtype.kind not in "biufc":
            raise NotAdmitted(f"it holds an array of type {dtype.dtype}, and only numbers are admitted")
        self._array = np.frombuffer(_bytes(data), dtype.dtype).reshape(shape, order="F" if is_fortran else "C")

    def __repr__(self) -> str:
        return repr(self._array)

    def array(self) -> np.ndarray[Any, Any]:
        """Returns the array, writable and in the machine's byte order. It is the same one each time."""
        if not self._is_copied:
            self._array, self._is_copied = self._array.astype(self._array.dtype.newbyteorder("="), order="C"), True
        return self._array


def _bytes(data: Any) -> bytes:
    """Undoes the decoding of Python 2's strings, which serve for bytes too."""
    return data.encode("latin1") if isinstance(data, str) else data


def _scalar(dtype: _Dtype, data: Any) -> Any:
    if not dtype.dtype.itemsize:
        return dtype.dtype.type()
    if dtype.dtype.kind == "U":  # NumPy does not check the code points.
        return np.str_(_bytes(data).decode("utf-32-be" if dtype.dtype.str[0] == ">" else "utf-32-le", "surrogatepass"))
    return np.frombuffer(_bytes(data), dtype.dtype)[0]


def _from_buffer(data: Any, dtype: _Dtype, shape: Any, order: str, axes: Any = None) -> _Array:
    """Reads protocol 5's form of an array. With `axes`, the data are those of a transposed one."""
    made = _Array()
    made.__setstate__((1, shape, dtype, order == "F", data))
    if axes is not None:
        made._array = made._array.transpose(axes)
    return made


_STAND_INS: dict[str, Callable[..., Any]] = {
    **{f"{each.__module__}.{each.__name__}": each for each in (complex, *KEY_CLASSES)},
    **{f"builtins.{each.__name__}": each for each in (tuple, set, frozenset)},
    "builtins.xrange": range,
    "builtins.bytes": lambda: b"",
    "collections.OrderedDict": dict,
    "_codecs.encode": lambda text, encoding: str.encode(text, "latin1"),  # How protocol 2 spells bytes.
    "numpy.dtype": _Dtype,
    "numpy.ndarray": _Array,
    "numpy.core.multiarray._reconstruct": _Array,
    "numpy.core.multiarray.scalar": _scalar,
    "numpy.core.numeric._frombuffer": _from_buffer,
}


class _Unpickler(pickle.Unpickler):
    first_foreign: str | None = None

    def find_class(self, module: str, name: str) -> Any:
        full_name = f"{module}.{name}".replace("._core.", ".core.").replace("__builtin__", "builtins")
        # A pickle can set attributes on whatever it is given, so it is given nothing shared.
        foreign = type(full_name, (Foreign,), {})
        if full_name not in _STAND_INS:
            self.first_foreign = self.first_foreign or full_name
            return foreign

        def stand_in(*arguments: Any) -> Any:
            is_foreign = any(isinstance(each, Foreign | type) for each in arguments)
            return (foreign if is_foreign else _STAND_INS[full_name])(*arguments)

        stand_in.__name__ = full_name
        return stand_in


def unpickle(file: Any) -> Any:
    """Reads a pickle up to its end. The result holds stand-ins until it goes through `finished`."""
    unpickler = _Unpickler(file, encoding="latin1")
    try:
        return unpickler.load()
    except (TypeError, AttributeError):
        if unpickler.first_foreign:  # The file used a `Foreign` as only the real object can be used.
            raise _refusal(unpickler.first_foreign) from None
        raise


def finished(nest: Any) -> Any:
    """Makes the arrays of an unpickled nest, and refuses whatever is not an array or a plain value."""
    return nests.mapped(nest, _finished)


def foreign_name(value: Any) -> str | None:
    """Returns the name in the file, if the value stands for a foreign object, class or function."""
    if isinstance(value, Foreign):
        return type(value).__name__
    if isinstance(value, _Dtype):
        return f"numpy.dtype({str(value.dtype)!r})"
    return value.__name__ if callable(value) else None


def is_array(value: Any) -> bool:
    """Says whether an unpickled value stands for an array."""
    return isinstance(value, _Array)


def _finished(value: Any) -> Any:
    if isinstance(value, (*PLAIN, np.generic, *KEY_CLASSES)):
        return value
    if is_array(value):
        return value.array()
    raise _refusal(foreign_name(value) or type(value).__name__)


def _refusal(name: str) -> NotAdmitted:
    return NotAdmitted(f"it holds a {name}, and only arrays and plain containers are admitted")
