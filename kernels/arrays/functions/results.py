"""Delivers a result as NumPy does: in its memory order, or through `out`."""

from collections.abc import Sequence
from typing import Any

from sot_kernels.arrays.broadcasting import require_shape, stretched
from sot_kernels.arrays.convert import assign, copy, writeable
from sot_kernels.arrays.symbolic import Array, as_int, require
from sot_kernels.ir.layout import iteration_order, kept_order
from sot_kernels.ir.sizes import Shape
from sot_kernels.ir.views import dense_strides


def laid_out(result: Any, order: Sequence[int] | None = None) -> Any:
    """A result that nothing else refers to, as a dense array with its axes in `order`. The default is C's."""
    if not isinstance(result, Array):
        return result
    view = result.memory
    wanted = dense_strides(view.shape, view.dtype.itemsize, order)
    if result.writeable and all(size == 1 or a == b for size, a, b in zip(view.shape, view.strides, wanted)):
        return result
    return copy(result, order=range(result.ndim) if order is None else order)


def into(out: Any, result: Any) -> Any:
    """Only an `out` of the result's own shape and dtype is accepted, since another may change the arithmetic."""
    if out is None:
        return result
    require(writeable(out).dtype == result.dtype)
    require(out.ndim > 0)  # If the operand was a NumPy scalar, some functions return a scalar in place of `out`.
    require_shape(out.shape, result.shape)
    assign(out, result)
    return out


def axis_order(order: Any, rank: int, like: Array | None = None) -> Sequence[int]:
    """The axes, outermost first, that an `order` argument asks for."""
    if like is not None and order in ("K", None) and like.ndim == rank:
        return kept_order(like.memory)
    if like is not None and order == "A":
        order = "F" if not is_dense(like, "C") and is_dense(like, "F") else "C"
    require(order in ("C", "F", None) or (order == "K" and like is not None))
    return range(rank)[::-1] if order == "F" else range(rank)


def is_dense(array: Array, order: str) -> bool:
    """Whether it is contiguous in C's or Fortran's order."""
    view = array.memory
    wanted = dense_strides(view.shape, view.dtype.itemsize, axis_order(order, array.ndim))
    # The last test is for a size that only the running code knows, since the stride does not matter if that is 1.
    return 0 in view.shape or all(
        size == 1 or as_int(have) == as_int(want) or as_int(size) == 1
        for size, have, want in zip(view.shape, view.strides, wanted)
    )


def stack_order(arrays: Sequence[Array], core: int, stack: Shape) -> tuple[int, ...]:
    """The order that a gufunc gives the axes of the `stack` it loops over. Each array has `core` axes after those."""
    stacks = [array.viewed(array.memory.pick(range(array.ndim - core))) for array in arrays]
    return iteration_order([stretched(each, stack).memory for each in stacks], len(stack))
