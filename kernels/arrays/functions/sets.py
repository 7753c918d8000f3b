"""Finding, removing and counting elements by their values."""

from typing import Any

import numpy as np

from kernels.arrays.convert import (
    as_axis,
    as_count,
    as_index,
    asarray,
    copy,
    numeric,
    operand,
    require_shape,
    stretched,
)
from kernels.arrays.functions.creation import zeros
from kernels.arrays.indexing import nonzero, true_positions
from kernels.arrays.probing import kept_scalar, probed
from kernels.arrays.registry import implements
from kernels.arrays.symbolic import Array, larger, require
from kernels.ir.builder import current
from kernels.ir.graph import BOOL, FLOAT, INT
from kernels.ir.sizes import LARGEST_SIZE

_FEW = 7  # Up to this many candidates are compared one by one.
_WORTH_COUNTING = 1000  # With fewer elements, sorting them costs less than setting up a table.


@implements(np.flatnonzero)
def flatnonzero(a: Any) -> Array:
    return true_positions(asarray(asarray(a), BOOL))


@implements(np.argwhere)
def argwhere(a: Any) -> Any:
    return asarray(nonzero(a)).T


@implements(np.unique)
def unique(
    ar: Any,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: Any = None,
    **options: Any,
) -> Any:
    ar = asarray(ar)
    wanted = [bool(return_index), bool(return_inverse), bool(return_counts)]
    values: list[Any] = [None] if axis is None else list(ar.shape)
    if axis is not None:
        values[as_axis(axis, ar.ndim)] = None
    extras = [(...,), ar.shape if axis is None else (ar.shape[axis],), (...,)]
    shapes = [values, *(shape for shape, flag in zip(extras, wanted) if flag)]
    if ar.dtype.kind == "i" and axis is None and wanted[:2] == [False, True] and not options:
        return probed(_unique_integers, [ar, wanted[2]], None, *shapes)
    return probed(np.unique, [ar, *wanted, axis], options, *shapes)


def _unique_integers(ar: np.ndarray[Any, Any], return_counts: bool) -> Any:
    """With the inverse. Labels usually span a short range, and then a table is several times faster than a sort."""
    if ar.size < _WORTH_COUNTING or int(ar.max()) - int(low := ar.min()) > 2 * ar.size:
        return np.unique(ar, False, True, return_counts)  # type: ignore[call-overload]
    places = np.subtract(ar, low, dtype=INT, order="C")
    table = np.bincount(places.ravel())
    present = np.flatnonzero(table)
    counts = table[present]
    table[present] = np.arange(present.size)
    return ((present + low).astype(ar.dtype), table.take(places), counts)[: 2 + return_counts]


@implements(np.isin)
def isin(element: Any, test_elements: Any, assume_unique: bool = False, invert: bool = False, **options: Any) -> Any:
    element, tests = asarray(element), asarray(test_elements)
    few = isinstance(tests.size, int) and 0 < tests.size <= _FEW
    if not few or options or not element.ndim or np.dtype(np.uint64) in (element.dtype, tests.dtype):
        return probed(np.isin, [element, tests, assume_unique, invert], options, element.shape)
    found = np.any(element[..., None] == tests.reshape(-1), axis=-1)
    return copy(~found if invert else found, order=range(element.ndim))


@implements(np.delete)
def delete(arr: Any, obj: Any, axis: Any = None) -> Any:
    arr = asarray(arr)
    shape: list[Any] = [arr.size] if axis is None else list(arr.shape)
    along = 0 if axis is None else as_axis(axis, arr.ndim)
    obj = obj if type(obj) is slice else kept_scalar(obj)
    if type(obj) is slice or numeric(obj).ndim:
        require(type(obj) is slice or obj.dtype.kind in "biu")
        shape[along] = None
        # NumPy lays out the result in one way for a slice or one index, and in another for several.
        several = type(obj) is not slice and (obj.dtype == BOOL or obj.memory.size != 1)
    else:
        require(numeric(obj).dtype.kind in "iu")
        require(as_index(obj) >= -shape[along])
        require(as_index(obj) < shape[along])
        shape[along], several = shape[along] - 1, False

    def trial(arr: Any, _: Any, axis: Any) -> Any:
        return np.delete(arr, [] if several else slice(0), axis)

    return probed(np.delete, [arr, obj, axis], None, shape, trial=trial)


@implements(np.bincount)
def bincount(x: Any, /, weights: Any = None, minlength: Any = 0) -> Array:
    """A scatter adds in the same order as NumPy."""
    x = asarray(x)
    require(x.ndim == 1 and np.can_cast(x.dtype, INT) and not isinstance(minlength, bool))
    require(x.size > 0)  # The result's dtype would ignore the weights.
    dtype, amounts = (INT, 1) if weights is None else (FLOAT, asarray(weights))
    if isinstance(amounts, Array):
        require(amounts.dtype.kind != "c")
        require_shape(amounts.shape, x.shape)
        amounts = copy(stretched(amounts, x.memory.shape), dtype)
    x = asarray(x, INT)
    # Seen as unsigned, a negative index is huge, so one pass finds both the size and any error.
    greatest = x.astype(np.uint64).max()
    require(greatest < LARGEST_SIZE)
    totals = zeros(larger(as_count(greatest.astype(INT)) + 1, as_count(minlength)), dtype)
    first = totals.memory.remap(x.memory.shape, (0,), [(0, 0)])
    current().store(first, operand(amounts, dtype, x.memory.shape), (x * dtype.itemsize).memory, "add")
    return totals


@implements(np.histogram)
def histogram(a: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None) -> Any:
    a, bins, weights = asarray(a), kept_scalar(bins), None if weights is None else asarray(weights)
    require(a.dtype.kind in "iuf" and numeric(bins).dtype.kind in "iuf" and numeric(bins).ndim <= 1)
    require(weights is None or weights.dtype.kind in "iuf")
    args = [a, bins, range, bool(density), weights]
    if numeric(bins).ndim:
        require(bins.size > 0)
        return probed(_counts, args, None, (bins.size - 1,)), bins  # The edges are the very array that was given.
    count = as_count(bins)
    return probed(np.histogram, args, None, (count,), (count + 1,))


def _counts(*args: Any) -> Any:
    return np.histogram(*args)[0]
