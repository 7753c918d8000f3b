"""Rules for ops that read or write elements by their positions. The rule of a write gives the new contents."""

import functools
from typing import Any

import numpy as np

from tensor.onnx.builder import Builder, Var, known, rule
from tensor.onnx.rules.shapes import gathered
from tensor.ops import indexing, search, writes

_END = 2**62  # Beyond every axis.


def _sliced(g: Builder, x: Var, axis: int, item: slice) -> Var:
    if item == slice(None):
        return x
    step = 1 if item.step is None else known(item.step, "step")
    start = (0 if step > 0 else _END) if item.start is None else item.start
    stop = (_END if step > 0 else -_END) if item.stop is None else item.stop
    return g.Slice(x, *map(g.integers, (start, stop, axis, step)))


def _as_tensor(g: Builder, item: Any) -> Any:
    if isinstance(item, list | tuple | range | np.ndarray) and np.asarray(item).dtype.kind != "O":
        return g.constant(item, np.bool_ if np.asarray(item).dtype.kind == "b" else np.int64)
    if isinstance(item, list | tuple):
        return Var(gathered(g, item, np.int64).name, np.dtype(np.int64), (len(item),))
    return item


def _axes_used(item: Any) -> int:
    if isinstance(item, Var) and item.dtype.kind == "b":
        return item.ndim
    return 0 if item is None or item is ... else 1


def _indexed(g: Builder, x: Var, rank: int, index: Any) -> Var:
    """Applies the integers, slices and new axes from left to right, and then the arrays together."""
    items = [_as_tensor(g, item) for item in (index if type(index) is tuple else (index,))]
    unnamed, axis = rank - sum(map(_axes_used, items)), 0
    arrays: dict[int, Var] = {}
    array_rank = 0
    for item in items:
        if item is ...:
            axis += unnamed
        elif item is None:
            x, axis, rank = g.unsqueezed(x, axis), axis + 1, rank + 1
        elif isinstance(item, slice):
            x, axis = _sliced(g, x, axis, item), axis + 1
        elif isinstance(item, Var) and item.dtype.kind == "b":
            found = g.NonZero(item)
            arrays |= {axis + at: g.Gather(found, g.integer(at)) for at in range(item.ndim)}
            axis, array_rank = axis + item.ndim, max(array_rank, 1)
        elif isinstance(item, Var) and item.ndim:
            arrays[axis], axis, array_rank = g.cast(item, np.int64), axis + 1, max(array_rank, item.ndim)
        else:
            x, rank = g.Gather(x, g.integer(item), axis=axis), rank - 1
    return _by_arrays(g, x, rank, arrays, array_rank) if arrays else x


def _by_arrays(g: Builder, x: Var, rank: int, arrays: dict[int, Var], array_rank: int) -> Var:
    axes = list(arrays)
    if len(axes) == 1:
        return g.Gather(x, arrays[axes[0]], axis=axes[0])
    common = g.Shape(functools.reduce(g.Add, arrays.values()))
    points = g.Concat(*[g.unsqueezed(g.Expand(each, common), -1) for each in arrays.values()], axis=-1)
    result = g.GatherND(g.moved(x, rank, axes, 0), points)
    are_adjacent = axes[-1] - axes[0] == len(axes) - 1
    return g.moved(result, rank - len(axes) + array_rank, range(array_rank), axes[0] if are_adjacent else 0)


@rule(indexing.getitem)
def _getitem(g: Builder, x: Var, index: Any) -> Var:
    return _indexed(g, x, x.ndim, index)


@rule(indexing.slice)
def _slice(g: Builder, input: Var, axes: Any, starts: Any, ends: Any) -> Var:
    return g.Slice(input, g.integers(starts), g.integers(ends), g.integers(axes))


@rule(indexing._take_along_axis)
def _take_along_axis(g: Builder, x: Var, indices: Var, axis: int) -> Var:
    def stretched(one: Var, other: Var) -> Var:
        return g.Expand(one, g.integers([1 if at == axis else g.size(other, at) for at in range(x.ndim)]))

    return g.GatherElements(stretched(x, indices), stretched(g.cast(indices, np.int64), x), axis=axis)


rule(search._nonzero)(lambda g, x: g.Transpose(g.NonZero(g.cast(x, np.bool_))))


@rule(writes.setitem)
def _setitem(g: Builder, x: Var, index: Any, value: Any) -> Var:
    """The index is applied to the elements' own numbers, which tells where the values go."""
    flat, sizes = g.integers(-1), g.Shape(x)
    places = _indexed(g, g.Reshape(g.positions(g.Size(x)), sizes), x.ndim, index)
    values = g.Expand(gathered(g, value, x.dtype), g.Shape(places))
    return g.Reshape(g.ScatterElements(*[g.Reshape(each, flat) for each in (x, places, values)]), sizes)


@rule(writes.overwrite)
def _overwrite(g: Builder, x: Var, value: Any) -> Var:
    return g.Expand(g.cast(value, x.dtype), g.Shape(x))
