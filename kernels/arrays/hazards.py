"""Leaves to NumPy the writes whose result depends on the order of its own loop.

A store reads all of its operands first, and then writes in C order. NumPy mostly acts as if it did too.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sot_kernels.arrays.broadcasting import stretched
from sot_kernels.arrays.elementwise import iota
from sot_kernels.arrays.symbolic import Array, as_int, require
from sot_kernels.ir.layout import iteration_order
from sot_kernels.ir.sizes import Shape, estimate
from sot_kernels.ir.views import View


def require_apart(target: View, *operands: Any) -> None:
    """For operands that NumPy reads after it has begun to write, such as masks, index arrays and parts to join."""
    for each in operands:
        if isinstance(each, Array) and each.ndim and each.memory.base is target.base:
            require(each.memory.same_elements(target) and each.dtype.kind == "b")


def require_copyable(target: View, source: Any) -> None:
    """NumPy copies between vectors that run the same way in place, and so may read what it has just written."""
    if not isinstance(source, Array) or source.memory.base is not target.base or not source.ndim:
        return
    view = source.memory
    if len(target.shape) != 1 or view.shape[-1] in (0, 1) or view.strides[-1] in (0, target.strides[0]):
        return
    count, to, to_step, start, step = map(
        as_int, (target.shape[0], target.offset, target.strides[0], view.offset, view.strides[-1])
    )
    if bool(to_step < 0) != bool(step < 0):
        return
    if step < 0:
        to, to_step, start, step = to + (count - 1) * to_step, -to_step, start + (count - 1) * step, -step
    written: Any = iota(count)
    read, rest = divmod(written * to_step + (to - start), step)
    # It runs backwards if the source begins before the target.
    is_later = np.where(start < to, (read < written) & (read >= 0), (read > written) & (read < count))
    require(~np.any((rest == 0) & is_later))


def require_c_order(indices: Sequence[Array], shape: Shape, values: Array) -> None:
    """Of several values for one element the last stays. NumPy takes them in the order of the operands' memory."""
    while values.ndim > len(shape):
        values = values[0, ...]
    views = [stretched(each, shape).memory for each in (*indices, values)]
    require(iteration_order(views, len(shape)) == tuple(range(len(shape))))
    if len(indices) > 1 or len(shape) > 1:
        for size, *strides in zip(shape, *(map(estimate, view.strides) for view in views)):
            require(size == 1 or max(strides) > 0 or min(strides) == 0)
