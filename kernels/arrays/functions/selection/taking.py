"""Indexing, spelled as functions."""

from typing import Any

import numpy as np

from sot_kernels.arrays.broadcasting import require_shape
from sot_kernels.arrays.convert import as_axis, as_index, as_shape, asarray, cast, numeric
from sot_kernels.arrays.elementwise import iota
from sot_kernels.arrays.functions.results import into, laid_out
from sot_kernels.arrays.functions.shapes.axes import along, expand_dims
from sot_kernels.arrays.functions.shapes.reshaping import reshape, with_axis
from sot_kernels.arrays.indexing import nonzero, true_positions
from sot_kernels.arrays.probing import kept_scalar, probed
from sot_kernels.arrays.registry import implements
from sot_kernels.arrays.symbolic import Array, require, unwrapped
from sot_kernels.ir.graph import BOOL, INT


def _positions(indices: Any) -> Any:
    indices = unwrapped(numeric(indices))
    require(indices.dtype.kind in "iu" and np.can_cast(indices.dtype, INT))
    return cast(indices, INT)


@implements(np.take, method="take")
def _take(a: Any, indices: Any, axis: Any = None, out: Any = None, mode: str = "raise") -> Any:
    a, axis = with_axis(a, axis)
    positions, size = _positions(indices), a.shape[axis]
    require(mode in ("raise", "wrap", "clip"))
    if mode != "raise":
        require(size > 0)
        positions = positions % size if mode == "wrap" else np.clip(positions, 0, size - 1)
    taken = a[along(axis, positions)]
    return into(out, laid_out(taken) if positions.ndim or not taken.ndim else taken.copy())


def _along_axis(arr: Array, indices: Array, axis: Any) -> tuple[Array, ...]:
    require(isinstance(arr, Array) and isinstance(indices, Array))
    require(indices.dtype.kind in "iu" and indices.ndim == arr.ndim)
    axis = as_axis(axis, arr.ndim)
    return tuple(
        indices if each == axis else expand_dims(iota(size), [other for other in range(arr.ndim) if other != each])
        for each, size in enumerate(arr.shape)
    )


@implements(np.take_along_axis)
def _take_along_axis(arr: Array, indices: Array, axis: Any) -> Any:
    arr, axis = (reshape(arr, -1), 0) if axis is None else (arr, axis)
    return arr[_along_axis(arr, indices, axis)]


@implements(np.put_along_axis)
def _put_along_axis(arr: Array, indices: Array, values: Any, axis: Any) -> None:
    arr[_along_axis(arr, indices, axis)] = values


@implements(np.compress)
def _compress(condition: Any, a: Any, axis: Any = None) -> Any:
    a, axis = with_axis(a, axis)
    condition = asarray(condition, BOOL)
    require(condition.ndim == 1)
    return laid_out(a[along(axis, condition)])


@implements(np.extract)
def _extract(condition: Any, arr: Any) -> Any:
    arr, condition = asarray(arr), asarray(condition, BOOL)
    require(arr.ndim > 0)
    require_shape(condition.shape, arr.shape)
    return arr[condition]


@implements(np.unravel_index)
def _unravel_index(indices: Any, shape: Any) -> tuple[Any, ...]:
    """Of one position. For several, NumPy's results are interleaved in one buffer."""
    rest, shape = _positions(indices), as_shape(shape)
    require(rest.ndim == 0 and bool(shape))
    places = []
    for size in shape[:0:-1]:
        require(size > 0)
        places.append(rest % size)
        rest = rest // size
    require((rest >= 0) & (rest < shape[0]))
    return rest, *reversed(places)


@implements(np.flatnonzero)
def flatnonzero(a: Any) -> Array:
    return true_positions(asarray(asarray(a), BOOL))


@implements(np.argwhere)
def argwhere(a: Any) -> Any:
    return asarray(nonzero(a)).T


@implements(np.delete)
def delete(arr: Any, obj: Any, axis: Any = None) -> Any:
    arr = asarray(arr)
    shape: list[Any] = [arr.size] if axis is None else list(arr.shape)
    position = 0 if axis is None else as_axis(axis, arr.ndim)
    obj = obj if type(obj) is slice else kept_scalar(obj)
    if type(obj) is slice or numeric(obj).ndim:
        require(type(obj) is slice or obj.dtype.kind in "biu")
        shape[position] = None
        # NumPy lays out the result in one way for a slice or one index, and in another for several.
        several = type(obj) is not slice and (obj.dtype == BOOL or obj.memory.size != 1)
    else:
        require(numeric(obj).dtype.kind in "iu")
        require(shape[position] > 0)
        require(as_index(obj) >= -shape[position])
        require(as_index(obj) < shape[position])
        shape[position], several = shape[position] - 1, False

    def trial(arr: Any, _: Any, axis: Any) -> Any:
        return np.delete(arr, [] if several else slice(0), axis)

    return probed(np.delete, [arr, obj, axis], None, shape, trial=trial)
