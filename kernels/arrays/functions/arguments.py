"""Reads the kinds of argument that many functions take."""

from typing import Any

from sot_kernels.arrays.convert import as_axes, as_dtype, fixed
from sot_kernels.arrays.symbolic import Array, require
from sot_kernels.ir.graph import FLOAT
from sot_kernels.ir.views import DType

ABSENT = object()  # The default of an argument for which even None has a meaning.
MOST_PARTS = 1024  # Of an array that is taken apart. Each becomes nodes of its own.


def as_tuple(value: Any) -> tuple[Any, ...]:
    """Of an argument that is one number or several."""
    return tuple(value) if isinstance(value, tuple | list | range) else (value,)


def listed_axes(axis: Any, rank: int) -> tuple[int, ...]:
    """`as_axes` for the functions that also take a list."""
    return as_axes(None if axis is None else as_tuple(axis), rank)


def items(sequence: Any) -> list[Any]:
    """What a list, a tuple or an array's first axis holds."""
    if isinstance(sequence, list | tuple | range):
        return list(sequence)
    require(isinstance(sequence, Array) and sequence.ndim > 0)
    count = fixed(sequence.shape[0])
    require(count <= MOST_PARTS)
    return [sequence[index] for index in range(count)]


def inexact(a: Array, dtype: Any = None) -> DType:
    """The dtype to divide in: the one asked for, else the array's own, with float64 for integers."""
    result = as_dtype(dtype) if dtype is not None else a.dtype if a.dtype.kind in "fc" else FLOAT
    require(result.kind in "fc")
    return result
