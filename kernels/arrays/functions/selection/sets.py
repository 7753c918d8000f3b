"""Arrays as sets of values."""

from typing import Any

import numpy as np

from sot_kernels.arrays.convert import as_axis, asarray, copy
from sot_kernels.arrays.probing import probed
from sot_kernels.arrays.registry import implements
from sot_kernels.ir.graph import INT

_FEW = 7  # Up to this many candidates are compared one by one.
_WORTH_COUNTING = 1000  # With fewer elements, sorting them costs less than setting up a table.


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
