"""The same elements in another shape: a view where the strides allow, and otherwise a copy."""

import math
from typing import Any

import numpy as np

from sot_kernels.arrays.convert import as_axis, as_count, as_index, asarray, copy
from sot_kernels.arrays.functions.arguments import as_tuple
from sot_kernels.arrays.functions.results import is_dense
from sot_kernels.arrays.functions.shapes.axes import expand_dims, transpose
from sot_kernels.arrays.registry import implements
from sot_kernels.arrays.symbolic import Array, Int, as_int, as_size, as_sizes, require
from sot_kernels.ir import sizes
from sot_kernels.ir.sizes import Shape, Size
from sot_kernels.ir.views import STILL, Step, View, dense_strides


def reshape(a: Any, shape: Any, order: Any = "C") -> Array:
    array = asarray(a)
    require(not any(isinstance(size, bool) for size in as_tuple(shape)))
    given = [as_index(size) for size in as_tuple(shape)]
    require(order in ("C", "F") and (bool(given) or array is a))
    if order == "F":
        return transpose(reshape(transpose(array), given[::-1]))
    new = _resolved(given, array.size)
    view = _regrouped(array.memory, new)
    if view is not None:
        return array.viewed(view)
    dense = copy(array, order=range(array.ndim)).memory
    return Array(_regrouped(dense, new) or dense)


@implements(np.reshape)
def _reshape(a: Any, /, shape: Any, order: Any = "C") -> Array:
    """Users may write through the result, so a copy is made only where NumPy is sure to make one."""
    result = reshape(a, shape, order)
    if isinstance(a, Array) and result.memory.base is not a.memory.base:
        for size in (*a.shape, *result.shape):
            require(isinstance(size, int) or size != 1)
    return result


@implements(method="reshape")
def _reshape_method(a: Array, *shape: Any, order: Any = "C") -> Array:
    require(len(shape) > 0)
    return _reshape(a, shape[0] if len(shape) == 1 else shape, order)


@implements(np.expand_dims)
def _expand_dims(a: Any, axis: Any) -> Array:
    """NumPy reshapes, so a new axis gets a stride, unlike one that `None` adds."""
    array = asarray(a)
    return reshape(array, expand_dims(array, axis).shape)


def with_axis(a: Any, axis: Any) -> tuple[Array, int]:
    """The array and the axis to work along, for the functions that flatten it when the axis is None."""
    if axis is None:
        return reshape(a, -1), 0
    array = asarray(a)
    return array, as_axis(axis, array.ndim)


def _resolved(shape: list[Int], total: Int) -> Shape:
    """The shape with its -1 worked out."""
    unknown = [axis for axis, size in enumerate(shape) if isinstance(size, int) and size == -1]
    shape = [1 if axis in unknown else as_count(size) for axis, size in enumerate(shape)]
    require(len(unknown) <= 1)
    if unknown:
        known: Any = math.prod(shape)
        require(known != 0)
        shape[unknown[0]] = total if as_size(known) == 1 else as_count(total // known)
    require(math.prod(shape) == total)
    return as_sizes(shape)


def _regrouped(view: View, shape: Shape) -> View | None:
    """The same elements in C order under a new shape, unless their strides cannot express it."""
    if 0 in shape:
        return View.strided(view.base, view.dtype, shape, view.offset, dense_strides(shape, view.dtype.itemsize))
    old = [axis for axis, size in enumerate(view.shape) if size != 1]
    steps: list[Step] = [STILL] * len(shape)
    new = [axis for axis, size in enumerate(shape) if size != 1]
    merged, innermost = False, old[-1] if old else len(view.shape) - 1
    while old and new:
        # From the inside out, take the shortest runs of old and of new axes that hold the same elements.
        inner = outer = old.pop()
        have: Size = view.shape[inner]
        want: Size = 1
        while new and not _spans_match(have, want, last=not old):
            if old and want != 1 and sizes.estimate(have) < sizes.estimate(want):
                if as_int(view.strides[old[-1]]) != as_int(view.strides[outer] * view.shape[outer]):
                    return None
                outer, merged = old.pop(), True
                have *= view.shape[outer]
            else:
                axis = new.pop()
                steps[axis], want = (inner, want), want * shape[axis]
        while not new and old:
            if as_int(view.strides[old[-1]]) != as_int(view.strides[outer] * view.shape[outer]):
                return None
            outer, merged = old.pop(), True
    for axis in reversed(range(len(shape))):  # NumPy gives an axis of size 1 the stride that it would have if longer.
        if shape[axis] == 1 and view.shape:
            inside = axis + 1 < len(shape)
            steps[axis] = (steps[axis + 1][0], steps[axis + 1][1] * shape[axis + 1]) if inside else (innermost, 1)
    result = view.remap(shape, [0] * len(view.shape), steps)
    return View.strided(view.base, view.dtype, shape, result.offset, result.strides) if merged else result


def _spans_match(have: Size, want: Size, last: bool) -> bool:
    return not last and want != 1 and bool(as_int(have) == as_int(want))


@implements(np.ravel, method="ravel")
def ravel(a: Any, order: Any = "C") -> Array:
    require(order in ("C", "F"))
    array = transpose(asarray(a)) if order == "F" else asarray(a)
    return reshape(array if is_dense(array, "C") else copy(array, order=range(array.ndim)), -1)


@implements(method="flatten")
def _flatten(a: Array, order: Any = "C") -> Array:
    require(order in ("C", "F"))
    return reshape(copy(transpose(a) if order == "F" else a, order=range(a.ndim)), -1)
