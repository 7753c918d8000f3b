"""Counts elements by bin."""

from typing import Any

import numpy as np

from sot_kernels.arrays.broadcasting import require_shape, stretched
from sot_kernels.arrays.convert import as_count, asarray, copy, numeric, operand
from sot_kernels.arrays.functions.creation.filled import zeros
from sot_kernels.arrays.probing import kept_scalar, probed
from sot_kernels.arrays.registry import implements
from sot_kernels.arrays.symbolic import Array, larger, require
from sot_kernels.ir.builder import current
from sot_kernels.ir.graph import FLOAT, INT
from sot_kernels.ir.sizes import LARGEST_SIZE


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
