"""Delivers a result as NumPy does: in its memory order, or through `out`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from kernels.arrays.convert import assign, copy, require_shape, writeable
from kernels.arrays.symbolic import Array, require
from kernels.ir.views import dense_strides


def laid_out(result: Any, order: Sequence[int] | None = None) -> Any:
    """A result that nothing else refers to, as a dense array with its axes in `order`. The default is C's."""
    if not isinstance(result, Array):
        return result
    view = result.memory
    wanted = dense_strides(view.shape, view.dtype.itemsize, order)
    if result.writeable and all(size == 1 or a == b for size, a, b in zip(view.shape, view.strides, wanted)):
        return result
    return copy(result, order=range(result.ndim) if order is None else order)


def into(out: Any, result: Any) -> Any:
    """Only an `out` of the result's own shape and dtype is accepted, since another may change the arithmetic."""
    if out is None:
        return result
    require(writeable(out).dtype == result.dtype)
    require_shape(out.shape, result.shape)
    assign(out, result)
    return out


def unwrapped(result: Any) -> Any:
    """A 0-d array as a scalar."""
    return result[()] if isinstance(result, Array) and not result.ndim else result


def cast(value: Any, dtype: np.dtype[Any]) -> Any:
    """An array or a scalar in this dtype. It is the same object if it has it already."""
    return value if value.dtype == dtype else value.astype(dtype)
