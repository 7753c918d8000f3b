"""`np.r_` and `np.c_`, each called with its index."""

from collections.abc import Callable
from typing import Any

import numpy as np

from kernels.arrays.convert import asarray, result_type, weak_type
from kernels.arrays.functions.axes import at_least
from kernels.arrays.functions.grids import arange, linspace
from kernels.arrays.functions.joining import as_columns, concatenate
from kernels.arrays.registry import implements
from kernels.arrays.symbolic import Array, require


def _expanded(item: Any) -> Any:
    if not isinstance(item, slice):
        return item if weak_type(item) else asarray(item)
    require(item.stop is not None)
    start = 0 if item.start is None else item.start
    if type(item.step) is complex:
        return linspace(start, item.stop, int(abs(item.step)))
    return arange(start, item.stop, step=item.step)


def _joined(key: Any, shaped: Callable[[Array], Array], axis: int) -> Any:
    parts = [_expanded(item) for item in (key if isinstance(key, tuple) else (key,))]
    dtype = result_type(*parts)
    return concatenate([shaped(asarray(part, dtype)) for part in parts], axis)


@implements(np.r_)
def _rows(key: Any) -> Any:
    return _joined(key, lambda part: at_least(1, part), 0)


@implements(np.c_)
def _columns(key: Any) -> Any:
    return _joined(key, as_columns, -1)
