"""Diagonals and triangles of matrices."""

from typing import Any

import numpy as np

from sot_kernels.arrays.convert import (
    as_axes,
    as_count,
    as_dtype,
    as_index,
    asarray,
    assign,
    copy,
    has_symbols,
    numeric,
)
from sot_kernels.arrays.elementwise import iota
from sot_kernels.arrays.functions.creation.filled import zeros
from sot_kernels.arrays.functions.creation.ranges import arange
from sot_kernels.arrays.functions.results import axis_order, into, laid_out
from sot_kernels.arrays.functions.shapes.reshaping import reshape
from sot_kernels.arrays.indexing import nonzero
from sot_kernels.arrays.registry import implements, implements_each
from sot_kernels.arrays.symbolic import Array, Int, Scalar, as_size, require, smaller
from sot_kernels.ir.graph import Access
from sot_kernels.ir.views import View


def _require_wide(*numbers: Any) -> None:
    """NumPy negates and subtracts these arguments in their own dtype, where narrow or unsigned ones overflow."""
    require(all(number is None or numeric(number).dtype in (np.int32, np.int64) for number in numbers))


def _offsets(rows: Any, columns: Any) -> Any:
    """Which diagonal each element is on. Masks made from it are computed where they are used."""
    return iota(as_count(rows if columns is None else columns)) - iota(as_count(rows))[:, None]


def _diagonal_number(k: Any) -> Int:
    """NumPy takes some of them as a C int."""
    _require_wide(k)
    number = as_index(k)
    require(number > -(2**31))
    require(number < 2**31)
    return number


@implements(np.eye)
def eye(N: Any, M: Any = None, k: Any = 0, dtype: Any = float, order: Any = "C") -> Array:
    require(not isinstance(N, bool) and not isinstance(M, bool))
    return copy(_offsets(N, M) == _diagonal_number(k), as_dtype(dtype), axis_order(order, 2))


@implements(np.identity)
def _identity(n: Any, dtype: Any = None) -> Array:
    return eye(n, dtype=dtype)


@implements(np.tri)
def tri(N: Any, M: Any = None, k: Any = 0, dtype: Any = float) -> Array:
    _require_wide(N, M)
    return asarray(_offsets(N, M) <= _diagonal_number(k), as_dtype(dtype))


@implements(np.tril)
def _tril(m: Any, k: Any = 0) -> Any:
    m = asarray(m)
    return np.where(tri(*m.shape[-2:], k=k, dtype=bool), m, m.dtype.type(0))  # type: ignore[misc]


@implements(np.triu)
def _triu(m: Any, k: Any = 0) -> Any:
    m = asarray(m)
    return np.where(tri(*m.shape[-2:], k=_diagonal_number(k) - 1, dtype=bool), m.dtype.type(0), m)  # type: ignore[misc]


def diagonal_view(a: Array, offset: Any = 0, axis1: Any = 0, axis2: Any = 1) -> Array:
    """It is writeable if `a` is. The diagonal becomes the last axis."""
    axes, offset = as_axes((axis1, axis2), a.ndim), _diagonal_number(offset)
    index = [slice(None)] * a.ndim
    index[axes[bool(offset >= 0)]] = slice(offset if offset >= 0 else -offset, None)
    corner = a[tuple(index)]
    length = as_size(smaller(*(corner.shape[axis] for axis in axes)))
    rest = corner.memory.pick([axis for axis in range(a.ndim) if axis not in axes])
    step = sum(corner.memory.strides[axis] for axis in axes)
    return a.viewed(View.strided(rest.base, a.dtype, (*rest.shape, length), rest.offset, (*rest.strides, step)))


@implements(np.diagonal, method="diagonal")
def diagonal(a: Any, offset: Any = 0, axis1: Any = 0, axis2: Any = 1) -> Array:
    return Array(diagonal_view(asarray(a), offset, axis1, axis2).memory, Access.READ_ONLY)


@implements(np.trace, method="trace")
def _trace(a: Any, offset: Any = 0, axis1: Any = 0, axis2: Any = 1, dtype: Any = None, out: Any = None) -> Any:
    return into(out, diagonal(a, offset, axis1, axis2).sum(-1, dtype))


@implements(np.diag)
def diag(v: Any, k: Any = 0) -> Any:
    v, k = asarray(v), _diagonal_number(k)
    require(v.ndim in (1, 2))
    if v.ndim == 2:
        return diagonal(v, k)
    if as_size(k) == 0:
        return laid_out(np.where(_offsets(v.size, None) == 0, v, v.dtype.type(0)))
    matrix = zeros((v.size + (k if k >= 0 else -k),) * 2, v.dtype)
    assign(diagonal_view(matrix, k), v)
    return matrix


@implements(np.diagflat)
def _diagflat(v: Any, k: Any = 0) -> Any:
    return diag(reshape(v, -1), k)


@implements(np.fill_diagonal)
def _fill_diagonal(a: Array, val: Any, wrap: bool = False) -> None:
    require(isinstance(a, Array) and a.ndim == 2 and not wrap)
    values = numeric(val)
    require(values.ndim <= 1 and (isinstance(values, Scalar) or values.memory.base is not a.memory.base))
    assign(diagonal_view(a), val)


@implements(np.diag_indices)
def _diag_indices(n: Any, ndim: int = 2) -> tuple[Array, ...]:
    return (arange(n),) * ndim


@implements(np.diag_indices_from)
def _diag_indices_from(arr: Array) -> tuple[Array, ...]:
    require(isinstance(arr, Array) and arr.ndim >= 2)
    for size in arr.shape:
        require(size == arr.shape[0])
    return _diag_indices(arr.shape[0], arr.ndim)


@implements_each(np.tril_indices, np.triu_indices)
def _triangle_indices(function: Any, /, n: Any, k: Any = 0, m: Any = None) -> tuple[Array, ...]:
    if not has_symbols([n, k, m]):
        return tuple(map(asarray, function(n, k, m)))
    _require_wide(n, m)
    offsets, k = _offsets(n, m), _diagonal_number(k)
    return nonzero(offsets <= k if function is np.tril_indices else offsets >= k)


@implements_each(np.tril_indices_from, np.triu_indices_from)
def _triangle_indices_from(function: Any, /, arr: Array, k: Any = 0) -> tuple[Array, ...]:
    require(isinstance(arr, Array) and arr.ndim == 2)
    indices = np.tril_indices if function is np.tril_indices_from else np.triu_indices
    return _triangle_indices(indices, arr.shape[0], k, arr.shape[1])
