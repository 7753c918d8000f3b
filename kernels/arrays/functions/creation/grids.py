"""Grids of coordinates."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sot_kernels.arrays.broadcasting import stretched
from sot_kernels.arrays.convert import as_count, as_shape, asarray, copy
from sot_kernels.arrays.elementwise import iota
from sot_kernels.arrays.functions.creation.ranges import arange, real_scalar
from sot_kernels.arrays.functions.shapes.axes import expand_dims
from sot_kernels.arrays.functions.shapes.reshaping import reshape
from sot_kernels.arrays.registry import implements
from sot_kernels.arrays.symbolic import Array, as_sizes, require
from sot_kernels.ir import sizes
from sot_kernels.ir.graph import FLOAT, INT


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
    dtype = FLOAT if dtype is None and not sparse else dtype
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
    start, count = real_scalar(0 if key.start is None else key.start), int(abs(key.step))
    require(count > 1)
    return start, (real_scalar(key.stop) - start) / float(count - 1), count


def _grid_lines(keys: Sequence[Any]) -> list[Array]:
    require(bool(keys) and all(isinstance(key, slice) and key.stop is not None for key in keys))
    ends = [end for key in keys for end in (key.start, key.stop, key.step) if end is not None]
    dtypes = {FLOAT if type(end) is complex else real_scalar(end).dtype for end in ends}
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
            ratio = (real_scalar(key.stop) - start) / step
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
