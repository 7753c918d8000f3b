"""The vector and matrix norms that need no singular values."""

from typing import Any

import numpy as np

from sot_kernels.arrays.convert import as_axes, asarray, cast
from sot_kernels.arrays.functions.arguments import inexact
from sot_kernels.arrays.functions.numerics.pointwise import squared_modulus
from sot_kernels.arrays.functions.shapes.axes import squeeze
from sot_kernels.arrays.registry import implements
from sot_kernels.arrays.symbolic import Array, require, unwrapped


@implements(np.linalg.norm)
def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    x = asarray(x)
    x = cast(x, inexact(x))
    require(ord is None or type(ord) in (int, float, str))
    axes = as_axes(axis, x.ndim)
    require(len(axes) in (1, 2) or (axis is None and ord is None))
    if ord is None or (len(axes), ord) in ((1, 2), (2, "fro")):
        return np.sqrt(squared_modulus(x).sum(axes, keepdims=keepdims))
    require(not isinstance(ord, str))
    if len(axes) == 1:
        return _vector_norm(x, ord, axes, keepdims)
    require(abs(ord) in (1, np.inf))
    summed, compared = axes if abs(ord) == 1 else axes[::-1]
    result = (np.max if ord > 0 else np.min)(abs(x).sum(summed, keepdims=True), compared, keepdims=True)
    return result if keepdims else unwrapped(squeeze(result, axes))


def _vector_norm(x: Array, ord: float, axes: tuple[int, ...], keepdims: bool) -> Any:
    sizes = abs(x)
    if abs(ord) == np.inf:
        return (sizes.max if ord > 0 else sizes.min)(axes, keepdims=keepdims)
    if ord in (0, 1):
        return (sizes if ord else (x != 0).astype(sizes.dtype)).sum(axes, keepdims=keepdims)
    return (sizes**ord).sum(axes, keepdims=keepdims) ** np.reciprocal(ord, dtype=sizes.dtype)
