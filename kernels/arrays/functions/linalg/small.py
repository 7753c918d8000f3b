"""Factors small real matrices in straight scalar code, in float64 as NumPy does.

LAPACK rounds differently, so for a nearly singular matrix it may raise where this code would not, or give a quite
different answer. Those matrices, and values that are not finite, fail a check and are left to NumPy.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from sot_kernels.arrays.convert import operand
from sot_kernels.arrays.symbolic import Array, Scalar
from sot_kernels.ir.builder import current
from sot_kernels.ir.graph import BOOL, FLOAT
from sot_kernels.ir.views import DType

Rows = list[list[Any]]  # Of float64 operands. Going round the ufunc machinery makes tracing several times faster.

_LARGEST = 8
_ZERO, _ONE = np.float64(0), np.float64(1)
# Rounding moves a determinant by a few epsilons of the product of its columns' lengths. This is 256 of them.
_NEARLY_SINGULAR = np.float64(2.0**-44)
_TINY = np.float64(2.0**-900)  # Near the subnormal numbers, errors are no longer relative.


def _primitive(op: str, dtype: DType = FLOAT) -> Callable[..., Any]:
    return lambda *args: current().scalar(op, dtype, *args)


_add, _subtract, _multiply, _divide = map(_primitive, ("add", "subtract", "multiply", "divide"))
_absolute, _negative, _maximum, _minimum = map(_primitive, ("absolute", "negative", "maximum", "minimum"))
_sqrt, _where = map(_primitive, ("sqrt", "where"))
_greater, _isfinite = _primitive("greater", BOOL), _primitive("isfinite", BOOL)


def fits(*arrays: Array) -> bool:
    return all(
        array.dtype.kind != "c"
        and array.ndim in (1, 2)
        and all(isinstance(size, int) and 0 < size <= _LARGEST for size in array.shape)
        for array in arrays
    )


def solve(a: Array, b: Array | None, dtype: DType) -> Array:
    """With no `b`, the inverse."""
    left = _read(a)
    n = len(left)
    right = [list(row) for row in np.eye(n)] if b is None else _read(b)
    rows, _ = _eliminate([first + second for first, second in zip(left, right)])
    solution = [row[n:] for row in rows]
    for k in reversed(range(n)):
        solution[k] = [_divide(value, rows[k][k]) for value in solution[k]]
        for i in range(k):
            solution[i] = _less_multiple(solution[i], rows[i][k], solution[k])
    # Every row has been folded into the first, so it shows any infinity or NaN.
    current().check(_isfinite(functools.reduce(_add, solution[0])))
    return _write(solution, (a if b is None else b).memory.shape, dtype)


def det(a: Array) -> Scalar:
    """It is finite and not zero."""
    rows, total = _eliminate(_read(a))
    least = _ONE
    for k, row in enumerate(rows):
        total = _multiply(total, row[k])
        least = _minimum(least, _absolute(total))
    current().check(_greater(least, _TINY))
    current().check(_isfinite(total))
    return Scalar(total)


def cholesky(a: Array, upper: bool, dtype: DType) -> Array:
    rows = _read(a.T if upper else a)
    factor: Rows = [[_ZERO] * len(rows) for _ in rows]
    volume = _ONE
    for j in range(len(rows)):
        column = [row[j] for row in rows[j:]]
        for k in range(j):
            column = _less_multiple(column, factor[j][k], [row[k] for row in factor[j:]])
        factor[j][j] = root = _sqrt(column[0])
        volume = _multiply(volume, _divide(_multiply(root, root), _maximum(rows[j][j], _TINY)))
        for row, value in zip(factor[j + 1 :], column[1:]):
            row[j] = _divide(value, root)
    current().check(_greater(volume, _NEARLY_SINGULAR))
    return _write([list(column) for column in zip(*factor)] if upper else factor, a.memory.shape, dtype)


def _eliminate(rows: Rows) -> tuple[Rows, Any]:
    """Gaussian elimination with partial pivoting. Gives the rows, valid from the diagonal on, and the swaps' sign."""
    sign = volume = _ONE
    for k, top in enumerate(rows):
        for row in rows[k + 1 :]:
            swap = _greater(_absolute(row[k]), _absolute(top[k]))
            sign = _where(swap, _negative(sign), sign)
            for j in range(k, len(row)):
                top[j], row[j] = _where(swap, row[j], top[j]), _where(swap, top[j], row[j])
        for row in rows[k + 1 :]:
            row[k + 1 :] = _less_multiple(row[k + 1 :], _divide(row[k], top[k]), top[k + 1 :])
        length = functools.reduce(_maximum, (_absolute(row[k]) for row in rows[: k + 1]), _TINY)
        volume = _multiply(volume, _divide(_absolute(top[k]), length))
    current().check(_greater(volume, _NEARLY_SINGULAR))
    return rows, sign


def _less_multiple(values: list[Any], factor: Any, others: list[Any]) -> list[Any]:
    return [_subtract(value, _multiply(factor, other)) for value, other in zip(values, others)]


def _read(array: Array) -> Rows:
    """A vector is one column."""
    view: Any = (array if array.ndim == 2 else array[:, None]).memory
    rows, columns = map(range, view.shape)
    return [[operand(Array(view.remap((), (i, j), ())), FLOAT, ()) for j in columns] for i in rows]


def _write(rows: Rows, shape: Any, dtype: DType) -> Array:
    builder = current()
    array = Array(builder.buffer("empty", dtype, shape))
    for index, value in zip(np.ndindex(shape), (value for row in rows for value in row)):
        builder.store(array.memory.remap((), index, ()), operand(Scalar(value), dtype, ()))
    return array
