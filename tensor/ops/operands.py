"""Paddle's rules for the dtypes of operands."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tensor.core import Tensor, arrays, describe, dtypes
from tensor.core.arrays import Array
from tensor.ops.define import primitive, signature

__all__ = ["cast"]

_RANKS = {"b": 0, "u": 1, "i": 1, "f": 2, "c": 3}


@primitive
def _cast(x: Array, *, dtype: np.dtype[Any]) -> Array:
    return (x.real if x.dtype.kind == "c" and dtype.kind not in "bc" else x).astype(dtype)


_cast.gradient(x=lambda grad: grad)  # Through integers and bools too, as in Paddle.


@primitive
def _constant(*, value: Any, dtype: np.dtype[Any]) -> Array:
    return arrays.array(value, dtype, order="C")


def cast(x: Tensor, dtype: Any) -> Tensor:
    dtype = dtypes.as_numpy(dtype)
    return x if x._data.dtype == dtype else _cast(x, dtype=dtype)


def constant(value: Any, dtype: Any = None) -> Tensor:
    """A copy of an array, a number or nested lists of them. Python floats get the default dtype."""
    if dtype is None:
        dtype = natural_dtype(value)
    return _constant(value=value, dtype=dtypes.as_numpy(dtype))


def natural_dtype(value: Any) -> np.dtype[Any]:
    if hasattr(value, "dtype") and not getattr(value, "python", False):
        return dtypes.as_numpy(value.dtype)
    found = arrays.asarray(value).dtype
    if found == np.complex128:
        return np.promote_types(dtypes.as_numpy(None), np.complex64)
    return dtypes.as_numpy(None if found == np.float64 else found)


def floating(x: Tensor) -> Tensor:
    """Integers and bools become floats."""
    return x if x._data.dtype.kind in "fc" else cast(x, None)


def promote(name: str, x: Any, y: Any) -> tuple[Any, Any]:
    """Two operands of one dtype. A number stays a number, as long as the other operand is a tensor."""
    if not isinstance(x, Tensor):
        if not isinstance(y, Tensor):
            raise TypeError(f"{signature(name, (x, y))}: an operand must be a tensor")
        return _with_other(name, y, x)[::-1]
    if not isinstance(y, Tensor):
        return _with_other(name, x, y)
    a, b = x._data.dtype, y._data.dtype
    if a == b:
        return x, y
    if bool(x._data.ndim) != bool(y._data.ndim) and _RANKS[a.kind] == _RANKS[b.kind]:
        common = a if x._data.ndim else b
    elif a.kind in "fc" and b.kind in "fc":
        common = np.promote_types(a, b)
    elif "c" in (a.kind, b.kind):
        common = a if a.kind == "c" else b
    elif not (x._data.ndim and y._data.ndim):
        common = np.promote_types(a, b) if _RANKS[a.kind] == _RANKS[b.kind] else max(a, b, key=lambda t: _RANKS[t.kind])
    else:
        raise TypeError(f"{signature(name, (x, y))}: only floats are promoted; cast one operand with astype")
    return cast(x, common), cast(y, common)


def _with_other(name: str, x: Tensor, other: Any) -> tuple[Any, Any]:
    own = x._data.dtype.kind
    if own == "f" and type(other) in (float, int):
        return x, other
    kind = arrays.number_kind(other)
    if kind == "c":
        return cast(x, np.promote_types(floating(x)._data.dtype, np.complex64)), arrays.weak(other)
    if kind in _RANKS:
        return (cast(x, None if kind == "f" else np.int64) if _RANKS[kind] > _RANKS[own] else x), arrays.weak(other)
    if not isinstance(other, (*arrays.ARRAYS, list, tuple)):
        raise TypeError(f"{signature(name, (x, other))}: the operands must be tensors, arrays or numbers")
    return promote(name, x, constant(other))


def same_dtype(name: str, xs: Sequence[Any]) -> None:
    """For ops that promote nothing. None stands for an input that was left out."""
    given = [x for x in xs if x is not None]
    if not given or not all(isinstance(x, Tensor) for x in given):
        raise TypeError(f"{signature(name, xs)}: the operands must be tensors")
    if any(x._data.dtype != given[0]._data.dtype for x in given):
        raise TypeError(f"{signature(name, xs)}: the operands must have one dtype; cast with astype")


def require_integers(name: str, *xs: Tensor) -> None:
    """Requires that the last operand hold integers. The others only appear in the message."""
    if not isinstance(xs[-1], Tensor) or xs[-1]._data.dtype.kind not in "iu":
        raise TypeError(f"{signature(name, xs)}: a {describe(xs[-1])} cannot serve as indices, which are integers")
