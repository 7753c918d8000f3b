"""Paddle's element types."""

from typing import Any

import numpy as np


class DType:
    """There is one object for each type, and it equals nothing else: not even its name."""

    __slots__ = ("_numpy",)

    def __init__(self, name: str) -> None:
        self._numpy = np.dtype(name)
        BY_NUMPY[self._numpy] = self

    @property
    def name(self) -> str:
        return self._numpy.name.upper()

    def __repr__(self) -> str:
        return f"paddle.{self._numpy.name}"

    def __reduce__(self) -> str:
        return self._numpy.name


BY_NUMPY: dict[np.dtype[Any], DType] = {}
bool, uint8, int8, int16, int32, int64 = map(DType, ["bool", "uint8", "int8", "int16", "int32", "int64"])
float16, float32, float64 = map(DType, ["float16", "float32", "float64"])
complex64, complex128 = map(DType, ["complex64", "complex128"])


class _Absent:
    """A type that scripts compare with, and that no tensor has."""

    name = "BFLOAT16"

    def __repr__(self) -> str:
        return "paddle.bfloat16"


bfloat16 = _Absent()


class Default:
    """Holds the dtype of floats that come with none."""

    __slots__ = ("float",)

    def __init__(self) -> None:
        self.float = "float32"


default = Default()


def defaults() -> Default:
    """The tracer knows this function, and guards what it gives."""
    return default


def as_numpy(dtype: Any) -> np.dtype[Any]:
    """From one of Paddle's dtypes, a name or one of NumPy's. None is the default float."""
    if type(dtype) is DType:
        return dtype._numpy
    if dtype is bfloat16 or (type(dtype) is str and dtype == "bfloat16"):
        raise TypeError("dtype bfloat16 is not supported; use float32 or float16")
    known = BY_NUMPY.get(np.dtype(default.float if dtype is None else dtype))
    if known is None:
        raise TypeError(f"dtype {np.dtype(dtype)} is not supported; use one of {', '.join(map(str, BY_NUMPY))}")
    return known._numpy


def get_default_dtype() -> str:
    return default.float


def set_default_dtype(d: Any) -> None:
    dtype = as_numpy(d)
    if dtype.kind != "f":
        raise TypeError(f"set_default_dtype: {dtype} is not a floating-point type")
    default.float = dtype.name
