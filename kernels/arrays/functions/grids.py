"""Evenly spaced numbers, and grids of them."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from kernels.arrays.broadcasting import stretched
from kernels.arrays.convert import (
    as_count,
    as_dtype,
    as_index,
    as_shape,
    asarray,
    cast,
    copy,
    has_symbols,
    numeric,
    result_type,
    weak_type,
)
from kernels.arrays.elementwise import iota
from kernels.arrays.functions.axes import expand_dims
from kernels.arrays.functions.views import reshape
from kernels.arrays.registry import implements
from kernels.arrays.symbolic import Array, as_size, as_sizes, larger, require, unwrapped
from kernels.ir import sizes
from kernels.ir.graph import FLOAT, INT
from kernels.ir.views import DType

_LARGEST_TABLE = 2**14  # A longer constant range is computed each time, rather than kept with the graph.
_EXACT_IN_FLOAT32 = 2**24


def _number(value: Any) -> Any:
    """A real scalar."""
    number = unwrapped(numeric(value))
    require(number.ndim == 0 and number.dtype.kind in "iuf")
    return number


@implements(np.arange)
def arange(*ends: Any, stop: Any = None, step: Any = None, dtype: Any = None, **named: Any) -> Array:
    require(set(named) <= {"start"} and not (named and (ends or stop is None)) and not (stop is not None and ends[1:]))
    given = [*ends, *named.values(), *[stop] * (stop is not None)]
    require(1 <= len(given) <= (3 if step is None else 2))
    start, stop, step = (*[0] * (len(given) == 1), *given, 1 if step is None else step)[:3]
    dtypes = {_number(end).dtype for end in (start, stop, step)}
    wanted = None if dtype is None else as_dtype(dtype)
    if all(each.kind == "i" for each in dtypes) and (wanted is None or wanted.kind in "iuf"):
        start, stop, step = map(as_index, (start, stop, step))
        # NumPy subtracts and adds the ends in their own dtypes.
        for limits, value in itertools.product(
            map(np.iinfo, dtypes - {INT}), (start, stop, step, stop - start, start + step)
        ):
            require(value >= limits.min)
            require(value <= limits.max)
        return _counted(start, stop, step, INT if wanted is None else wanted)
    if not has_symbols([*given, step]) and (stop - start) * np.sign(step) <= _LARGEST_TABLE * abs(step):
        return asarray(np.arange(start, stop, step, dtype=dtype))
    require(FLOAT in dtypes and dtypes <= {INT, FLOAT} and (wanted is None or wanted == FLOAT))
    return _stepped(start, stop, step)


def _counted(start: Any, stop: Any, step: Any, dtype: DType) -> Array:
    most = min(np.iinfo(dtype).max, sizes.LARGEST_SIZE) if dtype.kind in "iu" else sizes.LARGEST_SIZE
    most = _EXACT_IN_FLOAT32 if dtype == np.float32 else most
    least = 0 if dtype.kind == "u" else -most // 2  # So that the span fits too.
    for end in start, stop, start + step:
        require(end <= most)
        require(end >= least)
    require(dtype != np.float32 or stop - start <= most)
    require(dtype != np.float32 or start - stop <= most)
    require(step != 0)
    span, stride = (stop - start, step) if step > 0 else (start - stop, -step)
    values: Any = iota(as_count((larger(span, 0) + stride - 1) // stride))
    values = values if as_size(step) == 1 else values * step
    return asarray(values if as_size(start) == 0 else values + start, dtype)


def _stepped(*ends: Any) -> Array:
    """NumPy stores the first two values, and continues with their difference."""
    for end in map(_number, ends):
        require(end.dtype == FLOAT or (end <= sizes.LARGEST_SIZE) & (end >= -sizes.LARGEST_SIZE))
    start, stop, step = (cast(_number(end), FLOAT) for end in ends)
    ratio = (stop - start) / step
    require((abs(ratio) < sizes.LARGEST_SIZE >> 10) & ((ratio != 0) | (stop == start)) & np.isfinite(step))
    positions = iota(as_count(np.maximum(np.ceil(ratio), 0).astype(INT)))
    second = start + step
    values = start + positions * (second - start)
    return asarray(np.where(positions > 1, values, np.where(positions == 0, start, second)))


@implements(np.linspace)
def linspace(
    start: Any, stop: Any, num: Any = 50, endpoint: bool = True, retstep: bool = False, dtype: Any = None
) -> Any:
    """Between two real numbers."""
    inexact = result_type(start, stop, 1.0)
    start, stop = (cast(_number(end), inexact) for end in (start, stop))
    num = as_count(num)
    require(inexact == FLOAT or num <= _EXACT_IN_FLOAT32)
    intervals = num - 1 if endpoint else num
    positions, span = iota(num), stop - start
    if intervals > 0:
        step = span / intervals
        require((step != 0) | (span == 0))  # NumPy has another formula for a step that underflows.
        values = positions.astype(inexact) * step + start
        values = np.where(positions == intervals, stop, values) if endpoint else values
    else:
        step, values = np.nan, positions.astype(inexact) * span + start
    if dtype is not None:
        values = cast(np.floor(values) if as_dtype(dtype).kind in "iu" else values, as_dtype(dtype))
    return (values, step) if retstep else values


@implements(np.logspace)
def _logspace(start: Any, stop: Any, num: Any = 50, endpoint: bool = True, base: Any = 10.0) -> Any:
    require(all(weak_type(each) in (int, float) for each in (start, stop, base)))
    return np.power(base, linspace(start, stop, num, endpoint))


def _open_grid(lines: Sequence[Array], axes: Sequence[int]) -> list[Array]:
    return [
        expand_dims(line, [other for other in range(len(lines)) if other != axis]) for line, axis in zip(lines, axes)
    ]


def _dense_grid(lines: Sequence[Array]) -> Array:
    """As a choice between the lines, so that a use of one plane computes that plane alone."""
    shape = (len(lines), *as_sizes(line.size for line in lines))
    plane = stretched(expand_dims(iota(len(lines)), tuple(range(1, len(shape)))), shape)
    *others, grid = (stretched(line, shape) for line in _open_grid(lines, range(len(lines))))
    for axis, line in enumerate(others):
        grid = asarray(np.where(plane == axis, line, grid))
    return copy(grid, order=range(len(shape)))


@implements(np.meshgrid)
def _meshgrid(*xi: Any, copy: bool = True, sparse: bool = False, indexing: str = "xy") -> tuple[Array, ...]:
    require(copy is True and indexing in ("xy", "ij"))
    axes = [1, 0, *range(2, len(xi))] if indexing == "xy" and len(xi) > 1 else list(range(len(xi)))
    lines = [reshape(line, -1) for line in xi]
    shape = as_sizes(lines[axis].size for axis in axes)
    return tuple((line if sparse else stretched(line, shape)).copy() for line in _open_grid(lines, axes))


@implements(np.indices)
def _indices(dimensions: Any, dtype: Any = int, sparse: bool = False) -> Any:
    require(isinstance(dimensions, tuple | list) and bool(dimensions))
    lines = [arange(size, dtype=dtype) for size in as_shape(dimensions)]
    return tuple(_open_grid(lines, range(len(lines)))) if sparse else _dense_grid(lines)


@implements(np.ix_)
def _ix(*args: Any) -> tuple[Array, ...]:
    lines = [asarray(each) for each in args]
    require(all(line.ndim == 1 and line.dtype.kind in "biu" for line in lines))
    lines = [line.nonzero()[0] if line.dtype.kind == "b" else line for line in lines]
    return tuple(_open_grid(lines, range(len(lines))))


def _spaced(key: slice) -> tuple[Any, Any, Any]:
    """The start, step and count that a slice with an imaginary step stands for."""
    start, count = _number(0 if key.start is None else key.start), int(abs(key.step))
    require(count > 1)
    return start, (_number(key.stop) - start) / float(count - 1), count


def _grid_lines(keys: Sequence[Any]) -> list[Array]:
    require(bool(keys) and all(isinstance(key, slice) and key.stop is not None for key in keys))
    ends = [end for key in keys for end in (key.start, key.stop, key.step) if end is not None]
    dtypes = {FLOAT if type(end) is complex else _number(end).dtype for end in ends}
    require(dtypes <= {INT, FLOAT})
    lines = []
    for key in keys:
        if type(key.step) is complex:
            start, step, count = _spaced(key)
        else:
            start, step = 0 if key.start is None else key.start, 1 if key.step is None else key.step
            if dtypes == {INT}:
                lines.append(arange(start, key.stop, step))
                require(lines[-1].size > 0)
                continue
            ratio = (_number(key.stop) - start) / step
            require((ratio > 0) & (ratio < sizes.LARGEST_SIZE >> 10))
            count = as_count(np.ceil(ratio).astype(INT))
        lines.append(iota(count).astype(FLOAT) * step + start)
    return lines


def _line(key: Any) -> Array:
    require(isinstance(key, slice) and key.stop is not None)
    if type(key.step) is complex:
        return _grid_lines([key])[0]
    return arange(0 if key.start is None else key.start, key.stop, step=key.step)


@implements(np.mgrid)
def _mgrid(key: Any) -> Array:
    return _dense_grid(_grid_lines(key)) if isinstance(key, tuple) else _line(key)


@implements(np.ogrid)
def _ogrid(key: Any) -> Any:
    return tuple(_open_grid(_grid_lines(key), range(len(key)))) if isinstance(key, tuple) else _line(key)
