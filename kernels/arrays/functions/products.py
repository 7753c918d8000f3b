"""Matrix products."""

from typing import Any

import numpy as np

from kernels.arrays.calls import Returns, call
from kernels.arrays.convert import broadcast_shapes, copy, stretched
from kernels.arrays.reduce import UNROLLED, reduce
from kernels.arrays.registry import implements
from kernels.arrays.symbolic import Array, as_size, as_sizes, require
from kernels.ir.builder import current
from kernels.ir.layout import iteration_order

_TINY = 16  # A product with no more elements than this is cheapest as scalar code.


@implements(np.matmul)
def matmul(a: Array, b: Array) -> Any:
    """Both have the result's dtype already."""
    require(a.ndim > 0 and b.ndim > 0)
    left, right = a[None] if a.ndim == 1 else a, b[:, None] if b.ndim == 1 else b
    require(left.shape[-1] == right.shape[-2])
    batch = as_sizes(broadcast_shapes(left.shape[:-2], right.shape[:-2]))
    rows, columns = left.memory.shape[-2], right.memory.shape[-1]
    depth = as_size(left.shape[-1] if isinstance(left.shape[-1], int) else right.shape[-2])
    left, right = stretched(left, (*batch, rows, depth)), stretched(right, (*batch, depth, columns))
    stacks = [each.memory.pick(range(len(batch))) for each in (left, right)]
    order = (*iteration_order(stacks, len(batch)), len(batch), len(batch) + 1)
    tiny = isinstance(count := rows * columns, int) and count <= _TINY and isinstance(depth, int) and depth <= UNROLLED
    if not (tiny or 1 in (rows, columns) or a.dtype.kind in "biu"):
        if a.dtype.kind == "c":
            return call(np.matmul, [left, right], returns=Returns(a.dtype, (*left.shape[:-1], right.shape[-1]), order))
        operands = [left.memory, right.memory]
        return Array(current().buffer("matmul", a.dtype, (*batch, rows, columns), operands, order))
    terms = left[..., :, :, None] * right[..., None, :, :]
    axes = [terms.ndim - 2] + [terms.ndim - 3] * (a.ndim == 1) + [terms.ndim - 1] * (b.ndim == 1)
    total = reduce("logical_or" if a.dtype.kind == "b" else "add", terms, axes, a.dtype)
    return copy(total, order=order[: total.ndim]) if isinstance(total, Array) and total.ndim > 1 else total
