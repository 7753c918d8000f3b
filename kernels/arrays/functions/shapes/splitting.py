"""Cuts an array into views."""

from itertools import pairwise
from typing import Any

import numpy as np

from sot_kernels.arrays.convert import as_axis, fixed
from sot_kernels.arrays.functions.arguments import MOST_PARTS, items
from sot_kernels.arrays.functions.shapes.axes import along, moveaxis
from sot_kernels.arrays.registry import implements
from sot_kernels.arrays.symbolic import Array, require, smaller


def _is_sequence(value: Any) -> bool:
    return isinstance(value, list | tuple | range) or (isinstance(value, Array) and value.ndim == 1)


@implements(np.array_split)
def array_split(ary: Array, indices_or_sections: Any, axis: Any = 0) -> list[Array]:
    require(isinstance(ary, Array))
    axis = as_axis(axis, ary.ndim)
    size: Any = ary.shape[axis]
    if _is_sequence(indices_or_sections):
        cuts = [0, *items(indices_or_sections), size]
    else:
        parts = fixed(indices_or_sections)
        require(0 < parts <= MOST_PARTS)
        cuts = [part * (size // parts) + smaller(part, size % parts) for part in range(parts + 1)]
    return [ary[along(axis, slice(*ends))] for ends in pairwise(cuts)]


@implements(np.split)
def split(ary: Array, indices_or_sections: Any, axis: Any = 0) -> list[Array]:
    require(isinstance(ary, Array))
    if _is_sequence(indices_or_sections):
        return array_split(ary, indices_or_sections, axis)
    axis, parts = as_axis(axis, ary.ndim), fixed(indices_or_sections)
    require(0 < parts <= MOST_PARTS)
    each = ary.shape[axis] // parts
    require(each * parts == ary.shape[axis])
    return [ary[along(axis, slice(part * each, (part + 1) * each))] for part in range(parts)]


@implements(np.hsplit)
def _hsplit(ary: Array, indices_or_sections: Any) -> list[Array]:
    require(isinstance(ary, Array))
    return split(ary, indices_or_sections, min(1, ary.ndim - 1))


@implements(np.vsplit)
def _vsplit(ary: Array, indices_or_sections: Any) -> list[Array]:
    require(isinstance(ary, Array) and ary.ndim >= 2)
    return split(ary, indices_or_sections, 0)


@implements(np.dsplit)
def _dsplit(ary: Array, indices_or_sections: Any) -> list[Array]:
    return split(ary, indices_or_sections, 2)


@implements(*filter(None, [getattr(np, "unstack", None)]))
def _unstack(x: Array, /, *, axis: Any = 0) -> tuple[Any, ...]:
    return tuple(items(moveaxis(x, axis, 0)))
