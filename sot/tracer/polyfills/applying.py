"""NumPy's functions that call one of the user's on parts of an array."""

import operator
from typing import Any

import numpy as np

from sot.tracer.polyfills.marks import resumable
from sot.tracer.polyfills.primitives import unsupported
from sot.tracer.polyfills.vectorizing import is_traced


@resumable
def apply_along_axis(func1d: Any, axis: Any, arr: Any, *args: Any, **kwargs: Any) -> Any:
    if not is_traced():
        return np.apply_along_axis(func1d, axis, arr, *args, **kwargs)
    array = np.asanyarray(arr)
    rows = np.moveaxis(array, operator.index(axis), -1)
    axis, outer = operator.index(axis) % array.ndim, rows.shape[:-1]
    count = np.broadcast_to(0, outer).size
    start = _index(0, outer)
    first = _result(func1d, rows[start], args, kwargs)
    if not is_traced():
        return _replayed(func1d, axis, array, args, kwargs, [first])
    results = np.zeros_like(first, shape=outer + first.shape)
    results[start] = first
    for position in range(1, count):
        index = _index(position, outer)
        results[index] = np.asanyarray(func1d(rows[index], *args, **kwargs))
    axes = tuple(range(results.ndim))
    return results.transpose(axes[:axis] + axes[len(outer) :] + axes[axis : len(outer)])


@resumable
def _result(function: Any, row: Any, args: Any, kwargs: Any) -> Any:
    """It is a function of its own so that the paths through the user's meet at its end, and share one loop."""
    return np.asanyarray(function(row, *args, **kwargs))


def _index(position: int, shape: tuple[int, ...], inner: tuple[Any, ...] = (...,)) -> tuple[Any, ...]:
    """Returns the index of the row that has this position in C order."""
    if len(shape) < 2:
        return (position,) + inner if shape else inner  # noqa: RUF005
    return _index(position // shape[-1], shape[:-1], (position % shape[-1],) + inner)  # noqa: RUF005


def _replayed(function: Any, axis: int, array: Any, args: Any, kwargs: Any, known: list[Any]) -> Any:
    """Lets NumPy do it all, except for the call whose result is already known."""
    return np.apply_along_axis(lambda row: known.pop() if known else function(row, *args, **kwargs), axis, array)


@resumable
def fromfunction(function: Any, shape: Any, *, dtype: Any = float, like: Any = None, **kwargs: Any) -> Any:
    if like is not None:
        unsupported("`like` is left to NumPy")
    return function(*np.indices(shape, dtype=dtype), **kwargs)


@resumable
def piecewise(x: Any, condlist: Any, funclist: Any, *args: Any, **kw: Any) -> Any:
    if not is_traced():
        return np.piecewise(x, condlist, funclist, *args, **kw)
    if type(x) is not np.ndarray or not x.ndim or type(condlist) not in (list, tuple) or not condlist:
        unsupported("`np.piecewise` needs an array and a list of conditions")
    masks, rest = [], np.ones(x.shape, bool)
    for condition in condlist:
        if type(condition) is not np.ndarray or condition.shape != x.shape:
            unsupported("a condition of `np.piecewise` is not an array of the same shape")
        masks.append(condition.astype(bool))
        rest = rest & ~masks[-1]
    if type(funclist) not in (list, tuple) or len(funclist) - len(masks) not in (0, 1):
        unsupported("the functions of `np.piecewise` do not match its conditions")
    result = np.zeros_like(x)
    for mask, piece in zip([*masks, rest], funclist):
        if not callable(piece):
            result[mask] = piece
        elif (chosen := x[mask]).size > 0:
            result[mask] = piece(chosen, *args, **kw)
    return result
