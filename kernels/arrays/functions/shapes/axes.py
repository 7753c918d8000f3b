"""Views that move, add, drop or reverse axes."""

from typing import Any

import numpy as np

from sot_kernels.arrays.convert import as_axes, as_axis, asarray, fixed
from sot_kernels.arrays.functions.arguments import listed_axes
from sot_kernels.arrays.registry import implements, implements_each
from sot_kernels.arrays.symbolic import Array, require
from sot_kernels.ir.views import STILL


def along(axis: int, index: Any) -> tuple[Any, ...]:
    """The index that applies `index` to one axis."""
    return (slice(None),) * axis + (index,)


def replaced(shape: tuple[Any, ...], axis: int, size: Any) -> tuple[Any, ...]:
    return (*shape[:axis], size, *shape[axis + 1 :])


@implements(np.transpose, np.permute_dims, attribute="T")
def transpose(a: Any, axes: Any = None) -> Array:
    array = asarray(a)
    order = range(array.ndim)[::-1] if axes is None else as_axes(tuple(axes), array.ndim)
    require(len(order) == array.ndim and (array.ndim > 0 or array is a))
    return array.viewed(array.memory.pick(order))


@implements(method="transpose")
def _transpose_method(a: Array, *axes: Any) -> Array:
    return transpose(a, axes[0] if len(axes) == 1 and not isinstance(axes[0], int) else axes or None)


@implements(np.swapaxes)
def swapaxes(a: Any, axis1: Any, axis2: Any) -> Array:
    a = asarray(a)
    order, first, second = list(range(a.ndim)), as_axis(axis1, a.ndim), as_axis(axis2, a.ndim)
    order[first], order[second] = second, first
    return transpose(a, order)


@implements(method="swapaxes")
def _swapaxes_method(a: Array, axis1: Any, axis2: Any, /) -> Array:
    return swapaxes(a, axis1, axis2)


@implements(np.matrix_transpose, attribute="mT")
def _matrix_transpose(x: Any, /) -> Array:
    return swapaxes(x, -1, -2)


@implements(np.moveaxis)
def moveaxis(a: Array, source: Any, destination: Any) -> Array:
    require(isinstance(a, Array) and source is not None and destination is not None)
    sources, destinations = listed_axes(source, a.ndim), listed_axes(destination, a.ndim)
    order = [axis for axis in range(a.ndim) if axis not in sources]
    for place, axis in sorted(zip(destinations, sources, strict=True)):
        order.insert(place, axis)
    return transpose(a, order)


def expand_dims(a: Any, axis: Any) -> Array:
    array = asarray(a)
    added = tuple(axis) if isinstance(axis, tuple | list) else (axis,)
    rank = array.ndim + len(added)
    added = as_axes(added, rank)
    view, old = array.memory, iter(range(array.ndim))
    steps = [STILL if axis in added else (next(old), 1) for axis in range(rank)]
    shape = tuple(view.shape[axis] if step else 1 for axis, step in steps)
    return array.viewed(view.remap(shape, [0] * array.ndim, steps))


@implements(np.squeeze, method="squeeze")
def squeeze(a: Any, axis: Any = None) -> Array:
    array = asarray(a)
    require(array.ndim > 0 or array is a)
    dropped = [each for each in as_axes(axis, array.ndim) if axis is not None or array.shape[each] == 1]
    for each in dropped:
        require(array.shape[each] == 1)
    kept = [each for each in range(array.ndim) if each not in dropped]
    return array.viewed(array.memory.pick(kept)) if dropped else array


def at_least(rank: int, a: Any) -> Array:
    array = asarray(a)
    if array.ndim >= rank:
        return array
    return expand_dims(array, {(3, 1): (0, 2), (3, 2): 2}.get((rank, array.ndim), tuple(range(rank - array.ndim))))


_LEAST_RANKS = {np.atleast_1d: 1, np.atleast_2d: 2, np.atleast_3d: 3}


@implements_each(*_LEAST_RANKS)
def _at_least(function: Any, /, *arys: Any) -> Any:
    arrays = tuple(at_least(_LEAST_RANKS[function], each) for each in arys)
    return arrays[0] if len(arrays) == 1 else arrays


@implements(np.flip)
def flip(m: Any, axis: Any = None) -> Any:
    m = asarray(m)
    axes = listed_axes(axis, m.ndim)
    return m[tuple(slice(None, None, -1 if each in axes else 1) for each in range(m.ndim))]


@implements(np.flipud)
def _flipud(m: Any) -> Any:
    return flip(m, 0)


@implements(np.fliplr)
def _fliplr(m: Any) -> Any:
    return flip(m, 1)


@implements(np.rot90)
def _rot90(m: Any, k: int = 1, axes: Any = (0, 1)) -> Any:
    m = asarray(m)
    first, second = as_axes(tuple(axes), m.ndim)
    turns = fixed(k) % 4
    flipped = flip(m, ((), (second,), (first, second), (first,))[turns])
    return swapaxes(flipped, first, second) if turns % 2 else flipped
