"""Matches shapes with one another, by guards or run-time checks where their sizes are symbolic."""

from typing import Any

from sot_kernels.arrays.symbolic import Array, Int, as_size, require
from sot_kernels.ir import sizes
from sot_kernels.ir.sizes import Shape


def broadcast_shapes(*shapes: tuple[Int, ...]) -> tuple[Int, ...]:
    """A size that only the running code knows is required to match, never to be 1."""
    rank = max(map(len, shapes), default=0)
    result: list[Int] = [1] * rank
    for shape in shapes:
        for axis, size in enumerate(shape, rank - len(shape)):
            other = result[axis]
            if as_size(size) == as_size(other) or _is_one(size, other):
                continue
            if not _is_one(other, size):
                require(size == other)
                size = other if isinstance(other, int) or sizes.example(as_size(size)) is None else size
            result[axis] = size
    return tuple(result)


def _is_one(size: Int, other: Int) -> bool:
    if isinstance(size, int):
        return size == 1
    return as_size(other) != 1 and sizes.example(size.size) is not None and bool(size == 1)


def stretched(array: Array, shape: Shape) -> Array:
    """The array broadcast to a shape that `broadcast_shapes` has accepted for it."""
    view = array.memory
    if view.shape == shape:
        return array
    own = tuple(
        1 if have != want and sizes.example(have) == 1 else have for have, want in zip(view.shape[::-1], shape[::-1])
    )
    return array.viewed(view._replace(shape=own[::-1]).broadcast(shape))


def require_shape(shape: tuple[Int, ...], wanted: tuple[Int, ...]) -> None:
    require(len(shape) == len(wanted))
    for have, want in zip(shape, wanted):
        require(have == want)


def is_uniform(value: Any) -> bool:
    """Whether NumPy's loop sees one number throughout, for which it may have other code."""
    if not isinstance(value, Array):
        return True
    return all(size == 1 or stride == 0 for size, stride in zip(value.memory.shape, value.memory.strides))
