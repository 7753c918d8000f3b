"""Counts elements by bin."""

from typing import Any

import numpy as np

from sot_kernels.arrays.broadcasting import require_shape, stretched
from sot_kernels.arrays.convert import as_count, asarray, cast, copy, numeric, operand
from sot_kernels.arrays.elementwise import iota
from sot_kernels.arrays.functions.creation.filled import zeros
from sot_kernels.arrays.functions.creation.ranges import linspace
from sot_kernels.arrays.probing import kept_scalar, probed
from sot_kernels.arrays.registry import implements
from sot_kernels.arrays.symbolic import Array, as_int, larger, require
from sot_kernels.ir.builder import current
from sot_kernels.ir.graph import FLOAT, INT
from sot_kernels.ir.sizes import LARGEST_SIZE
from sot_kernels.ir.views import STILL

_BLOCK = 2**16
_EXACT = 2.0**52  # Up to here, a range given in integers means what it does in floats.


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
    _add_at(totals, x, amounts)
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
    if _has_plain_floats(a, range, weights) and not density:
        return _in_equal_bins(a, count, range, weights)
    return probed(np.histogram, args, None, (count,), (count + 1,))


def _has_plain_floats(a: Array, ends: Any, weights: Array | None) -> bool:
    if ends is not None and not (type(ends) in (tuple, list) and len(ends) == 2):
        return False
    are_ends_plain = all(not numeric(end).ndim and numeric(end).dtype in (FLOAT, INT) for end in ends or ())
    return are_ends_plain and a.dtype == FLOAT and (weights is None or weights.dtype == FLOAT)


def _in_equal_bins(a: Array, count: Any, ends: Any, weights: Array | None) -> tuple[Any, Any]:
    """It finds each bin by division, and then corrects that against the edges, as NumPy does."""
    require(a.size > 0)
    require(count > 0)
    if weights is not None:
        require_shape(weights.shape, a.shape)
    values: Any = a.reshape(-1)
    with current().warning_as(None):
        low, high = (values.min(), values.max()) if ends is None else (cast(numeric(end), FLOAT) for end in ends)
        require((low < high) & (abs(low) < _EXACT) & (abs(high) < _EXACT))
        edges = linspace(low, high, count + 1)
        require(np.all(edges[:-1] < edges[1:]))
        is_inside = (values >= low) & (values <= high)
        guess = np.minimum(np.where(is_inside, (values - low) / (high - low) * count, 0).astype(INT), count - 1)
        guess = guess - (is_inside & (values < _taken(edges, guess)))
        found = guess + ((values >= _taken(edges, guess + 1)) & (guess != count - 1))
        # As in NumPy, each block of values has its own sums. One more bin takes what is out of range.
        block = 0 if weights is None else iota(values.shape[0]) // _BLOCK
        blocks = 1 if weights is None else (values.shape[0] + _BLOCK - 1) // _BLOCK
        totals: Any = zeros((blocks, count + 1), INT if weights is None else FLOAT)
        places = copy(block * (count + 1) + np.where(is_inside, found, count))
        _add_at(totals, places, 1 if weights is None else copy(weights.reshape(-1)))
        return totals[:, :count].sum(axis=0), edges


def _taken(table: Array, indices: Any) -> Array:
    """`table[indices]` for vectors, where the indices are known to be in range."""
    offsets = (indices * as_int(table.memory.strides[0])).memory
    first = table.memory.remap(offsets.shape, (0,), [STILL])
    return Array(current().buffer("gather", table.dtype, offsets.shape, [first, offsets]))


def _add_at(totals: Array, places: Any, amounts: Any) -> None:
    """`places` count the elements of `totals`, which is dense, and are known to be in range."""
    shape = places.memory.shape
    first = totals.memory.remap(shape, (0,) * totals.ndim, [STILL])
    current().store(first, operand(amounts, totals.dtype, shape), (places * totals.dtype.itemsize).memory, "add")


def _counts(*args: Any) -> Any:
    return np.histogram(*args)[0]
