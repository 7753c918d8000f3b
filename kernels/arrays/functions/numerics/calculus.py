"""Finite differences and quadrature along an axis."""

from typing import Any

import numpy as np

from sot_kernels.arrays.convert import as_axis, asarray, cast, fixed, numeric, weak_type
from sot_kernels.arrays.functions.arguments import ABSENT, inexact, listed_axes
from sot_kernels.arrays.functions.creation.filled import empty_like
from sot_kernels.arrays.functions.shapes.axes import along, expand_dims, replaced
from sot_kernels.arrays.functions.shapes.joining import concatenate
from sot_kernels.arrays.functions.shapes.reshaping import reshape
from sot_kernels.arrays.functions.shapes.views import broadcast_to
from sot_kernels.arrays.registry import implements
from sot_kernels.arrays.symbolic import Array, Scalar, require

_HIGHEST_DIFFERENCE = 32


def _neighbours(a: Array, axis: int, distance: int = 1) -> tuple[Any, Any]:
    """The later and the earlier of each pair of elements this far apart."""
    return a[along(axis, slice(distance, None))], a[along(axis, slice(-distance))]


@implements(np.diff)
def diff(a: Any, n: Any = 1, axis: Any = -1, prepend: Any = ABSENT, append: Any = ABSENT) -> Any:
    n, a = fixed(n), asarray(a)
    require(0 < n <= _HIGHEST_DIFFERENCE)
    axis = as_axis(axis, a.ndim)
    if prepend is not ABSENT or append is not ABSENT:
        edge = replaced(a.shape, axis, 1)
        parts = [asarray(part) for part in (prepend, a, append) if part is not ABSENT]
        a = concatenate([part if part.ndim else broadcast_to(part, edge) for part in parts], axis)
    for _ in range(n):
        a = (np.not_equal if a.dtype.kind == "b" else np.subtract)(*_neighbours(a, axis))
    return a


@implements(np.ediff1d)
def _ediff1d(ary: Any) -> Any:
    return np.subtract(*_neighbours(reshape(ary, -1), 0))


@implements(np.gradient)
def _gradient(f: Any, *spacings: Any, axis: Any = None, edge_order: int = 1) -> Any:
    """With even spacing, and differences of first order at the edges."""
    f = asarray(f)
    axes = listed_axes(axis, f.ndim)
    require(bool(axes) and edge_order == 1 and f.dtype.kind != "b" and len(spacings) in (0, 1, len(axes)))
    require(all(numeric(each).ndim == 0 and numeric(each).dtype.kind in "iuf" for each in spacings))
    f = cast(f, inexact(f))
    slopes = []
    for each, spacing in zip(axes, (spacings or (1.0,)) * len(axes)):
        require(f.shape[each] > 1)
        twice = Scalar((2.0 * numeric(spacing)).operand, python=True) if weak_type(spacing) else 2.0 * spacing
        slope = empty_like(f)
        slope[along(each, slice(1, -1))] = np.subtract(*_neighbours(f, each, 2)) / twice
        for edge, later in (0, 1), (-1, -1):
            slope[along(each, edge)] = (f[along(each, later)] - f[along(each, later - 1)]) / spacing
        slopes.append(slope)
    return slopes[0] if len(slopes) == 1 else tuple(slopes)


@implements(np.trapezoid)
def _trapezoid(y: Any, x: Any = None, dx: Any = 1.0, axis: int = -1) -> Any:
    y = asarray(y)
    position = as_axis(axis, y.ndim)
    require(not isinstance(dx, list | tuple))
    if x is not None:
        x = asarray(x)
        dx = expand_dims(diff(x), tuple(range(1, y.ndim - position))) if x.ndim == 1 else diff(x, axis=axis)
    return (dx * np.add(*_neighbours(y, position)) / 2.0).sum(axis)
