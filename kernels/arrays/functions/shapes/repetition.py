"""Arrays that repeat or rotate another's elements."""

from typing import Any

import numpy as np

from sot_kernels.arrays.calls import Returns, call
from sot_kernels.arrays.convert import (
    as_axis,
    as_count,
    as_index,
    as_shape,
    asarray,
    assign,
    has_symbols,
    numeric,
    result_type,
)
from sot_kernels.arrays.elementwise import iota
from sot_kernels.arrays.functions.arguments import as_tuple
from sot_kernels.arrays.functions.creation.filled import empty
from sot_kernels.arrays.functions.results import laid_out
from sot_kernels.arrays.functions.shapes.axes import expand_dims, replaced
from sot_kernels.arrays.functions.shapes.reshaping import reshape, with_axis
from sot_kernels.arrays.registry import implements
from sot_kernels.arrays.symbolic import Array, Int, as_int, as_size, as_sizes, require
from sot_kernels.ir.builder import current
from sot_kernels.ir.graph import INT
from sot_kernels.ir.layout import kept_order


def _in_blocks(value: Any, outer: tuple[Int, ...], inner: tuple[Int, ...]) -> Array:
    """An `outer` grid of `inner` blocks. `value` has two axes for each of the result's: the block, then the place."""
    result = empty([blocks * size for blocks, size in zip(outer, inner)], value.dtype)
    shape = as_sizes(size for pair in zip(outer, inner) for size in pair)
    steps = [(axis, step) for axis, size in enumerate(as_sizes(inner)) for step in (size, 1)]
    assign(Array(result.memory.remap(shape, [0] * result.ndim, steps)), value)
    return result


def _spread(a: Array, rank: int, first: int) -> Array:
    """With `rank` axes, each paired with a new one, at the odd places if `first` is 1 and the even if it is 0."""
    return expand_dims(expand_dims(a, tuple(range(rank - a.ndim))), tuple(range(first, 2 * rank, 2)))


@implements(np.repeat, method="repeat")
def _repeat(a: Any, repeats: Any, axis: Any = None) -> Any:
    a, axis = with_axis(a, axis)
    if numeric(repeats).ndim:
        length = None if has_symbols(repeats) or np.size(repeats) == 1 else int(np.sum(repeats))
        return call(np.repeat, [a, repeats, axis], returns=Returns(a.dtype, replaced(a.shape, axis, length)))
    counts = tuple(as_count(repeats) if each == axis else 1 for each in range(a.ndim))
    return _in_blocks(_spread(a, a.ndim, 1), a.shape, counts)


@implements(np.tile)
def _tile(A: Any, reps: Any) -> Any:
    a, counts = asarray(A), as_shape(reps)
    require(all(result_type(each) == INT for each in as_tuple(reps)))  # NumPy multiplies sizes in the counts' dtype.
    rank = max(a.ndim, len(counts))
    if all(as_size(count) == 1 for count in counts):
        return expand_dims(a.copy("K"), tuple(range(rank - a.ndim)))
    return _in_blocks(_spread(a, rank, 0), (1,) * (rank - len(counts)) + counts, (1,) * (rank - a.ndim) + a.shape)


@implements(np.kron)
def _kron(a: Any, b: Any) -> Any:
    a, b = asarray(a), asarray(b)
    if not (a.ndim and b.ndim):
        return a * b
    rank = max(a.ndim, b.ndim)
    # Whether NumPy's result is in C order otherwise depends on which of the sizes are 1.
    require(all(each.ndim < 2 or kept_order(each.memory) == tuple(range(each.ndim)) for each in (a, b)))
    outer, inner = ((1,) * (rank - each.ndim) + each.shape for each in (a, b))
    return _in_blocks(_spread(a, rank, 1) * _spread(b, rank, 0), outer, inner)


@implements(np.roll)
def _roll(a: Any, shift: Any, axis: Any = None) -> Any:
    """As a gather, so that a stencil with periodic ends is one kernel."""
    a = asarray(a)
    require(a.ndim > 0)
    if axis is None:
        return _roll(a, shift, 0) if a.ndim == 1 else laid_out(reshape(_roll(reshape(a, -1), shift, 0), a.shape))
    shifts, axes = as_tuple(shift), as_tuple(axis)
    if len(axes) == 1 or len(shifts) == 1:  # One broadcasts against the other.
        axes, shifts = axes * len(shifts), shifts * len(axes)
    totals: dict[int, Any] = {}
    for each, amount in zip(axes, shifts, strict=True):
        each = as_axis(each, a.ndim)
        totals[each] = totals.get(each, 0) + as_index(amount)
    view = a.memory
    if 0 in view.shape or not totals:
        return a.copy("K")
    offsets: Any = 0
    for each, amount in totals.items():
        size, stride = a.shape[each], as_int(view.strides[each])
        positions, amount = iota(size), amount % size
        moves = np.where(positions < amount, (size - amount) * stride, -amount * stride)
        offsets = offsets + expand_dims(moves, tuple(range(1, a.ndim - each)))
    operands = [view, offsets.memory.broadcast(view.shape)]
    return Array(current().buffer("gather", a.dtype, view.shape, operands, kept_order(view)))
