"""Ops that join, split or repeat tensors, made of those in `shape.py`."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from tensor.core import Tensor, arrays, describe
from tensor.core.arrays import Array, Int, Shape
from tensor.ops.arguments import as_axis, as_int, as_ints
from tensor.ops.creation import arange, meshgrid, zeros
from tensor.ops.define import composite, primitive
from tensor.ops.indexing import gather, getitem
from tensor.ops.operands import constant, require_integers
from tensor.ops.shape import along, concat, expand, flatten, reshape, stack, unsqueeze

__all__ = [
    "atleast_1d", "atleast_2d", "atleast_3d", "block_diag", "broadcast_shape", "broadcast_shapes", "broadcast_tensors",
    "cartesian_prod", "column_stack", "combinations", "dsplit", "dstack", "hsplit", "hstack", "repeat_interleave",
    "tensor_split", "vsplit", "vstack",
]  # fmt: skip

# By the rank that is wanted, and then by the tensor's own: the axes to add.
_NEW_AXES = {1: [[0]], 2: [[0, 1], [0]], 3: [[0, 1, 2], [0, 2], [2]]}


def _at_least(rank: int, inputs: Sequence[Any]) -> list[Tensor]:
    xs = [each if isinstance(each, Tensor) else constant(each) for each in inputs]
    return [x if x.ndim >= rank else unsqueeze(x, _NEW_AXES[rank][x.ndim]) for x in xs]


def _one_or_all(results: list[Tensor]) -> Any:
    return results[0] if len(results) == 1 else results


def atleast_1d(*inputs: Any, name: str | None = None) -> Any:
    return _one_or_all(_at_least(1, inputs))


def atleast_2d(*inputs: Any, name: str | None = None) -> Any:
    return _one_or_all(_at_least(2, inputs))


def atleast_3d(*inputs: Any, name: str | None = None) -> Any:
    return _one_or_all(_at_least(3, inputs))


def hstack(x: Sequence[Tensor], name: str | None = None) -> Tensor:
    return concat(_at_least(1, x), int(any(each.ndim > 1 for each in x)))


def vstack(x: Sequence[Tensor], name: str | None = None) -> Tensor:
    return concat(_at_least(2, x), 0)


def dstack(x: Sequence[Tensor], name: str | None = None) -> Tensor:
    return concat(_at_least(3, x), 2)


def column_stack(x: Sequence[Tensor], name: str | None = None) -> Tensor:
    return concat([each if each.ndim > 1 else reshape(each, [-1, 1]) for each in x], 1)


@composite
def tensor_split(x: Tensor, num_or_indices: Any, axis: Any = 0, name: str | None = None) -> list[Tensor]:
    """Splits at these positions, or into this many parts, of which the first may be one longer than the rest."""
    axis = as_axis(axis, x.ndim)
    if arrays.is_int(num_or_indices):
        if (count := arrays.fixed(num_or_indices)) < 1:
            raise ValueError(f"tensor_split({describe(x)}): the number of parts must be positive, not {count}")
        each, extra = x._data.shape[axis] // count, x._data.shape[axis] % count
        cuts = [at * each + min(at, extra) for at in range(1, count)]
    else:
        cuts = list(as_ints(num_or_indices))
    return [getitem(x, along(axis, slice(*ends))) for ends in itertools.pairwise([None, *cuts, None])]


def hsplit(x: Tensor, num_or_indices: Any, name: str | None = None) -> list[Tensor]:
    return tensor_split(x, num_or_indices, int(x.ndim > 1))


def vsplit(x: Tensor, num_or_indices: Any, name: str | None = None) -> list[Tensor]:
    return tensor_split(x, num_or_indices, 0)


def dsplit(x: Tensor, num_or_indices: Any, name: str | None = None) -> list[Tensor]:
    return tensor_split(x, num_or_indices, 2)


def broadcast_shapes(*shapes: Sequence[Int]) -> list[Int]:
    result: list[Int] = []
    for sizes in itertools.zip_longest(*[list(shape)[::-1] for shape in shapes], fillvalue=1):
        stretched = [size for size in sizes if size != 1] or [1]
        if any(size != stretched[0] for size in stretched):
            raise ValueError(f"the shapes {[list(shape) for shape in shapes]} do not broadcast")
        result.insert(0, stretched[0])
    return result


def broadcast_shape(x_shape: Sequence[Int], y_shape: Sequence[Int]) -> list[Int]:
    return broadcast_shapes(x_shape, y_shape)


@composite
def broadcast_tensors(input: Sequence[Tensor], name: str | None = None) -> list[Tensor]:
    shape = broadcast_shapes(*[x._data.shape for x in input])
    return [expand(x, shape) for x in input]


@composite
def block_diag(inputs: Sequence[Tensor], name: str | None = None) -> Tensor:
    blocks = _at_least(2, inputs)
    if not blocks or any(block.ndim > 2 for block in blocks):
        raise ValueError("block_diag: it takes one or more tensors of at most 2 axes")
    rows = [
        [block if at == row else zeros([block._data.shape[0], other._data.shape[1]], block.dtype)
         for at, other in enumerate(blocks)]
        for row, block in enumerate(blocks)
    ]  # fmt: skip
    return concat([concat(row, 1) for row in rows])


@composite
def cartesian_prod(x: Sequence[Tensor], name: str | None = None) -> Tensor:
    columns = [flatten(grid) for grid in meshgrid(x)]
    return stack(columns, 1) if len(columns) > 1 else columns[0]


def combinations(x: Tensor, r: int = 2, with_replacement: bool = False, name: str | None = None) -> Tensor:
    if x.ndim != 1:
        raise ValueError(f"combinations({describe(x)}): the operand must be a vector")
    choose = itertools.combinations_with_replacement if with_replacement else itertools.combinations
    rows = list(choose(range(arrays.fixed(x._data.shape[0])), arrays.fixed(r)))
    return getitem(x, constant(np.array(rows, np.int64).reshape(len(rows), r)))


@primitive
def _repeat(x: Array, *, times: Int, axis: int) -> Array:
    return np.repeat(x, times, axis)


def _repeat_gradient(grad: Array, x_shape: Shape, times: Int, axis: int) -> Array:
    return grad.reshape((*x_shape[: axis + 1], times, *x_shape[axis + 1 :])).sum(axis=axis + 1)


_repeat.gradient(x=_repeat_gradient)


@primitive
def _repeat_each(x: Array, times: Array) -> Array:
    return np.repeat(x, times)


@composite
def repeat_interleave(
    x: Tensor, repeats: Any, axis: int | None = None, name: str | None = None, *, output_size: int | None = None
) -> Tensor:
    """`repeats` is one count, or a tensor with a count for each position along the axis."""
    x, axis = (flatten(x), 0) if axis is None else (x, as_axis(axis, x.ndim))
    if isinstance(repeats, Tensor) and repeats.ndim:
        require_integers("repeat_interleave", x, repeats)
        result = gather(x, _repeat_each(arange(x._data.shape[axis]), repeats), axis)
    else:
        result = _repeat(x, times=as_int(repeats), axis=axis)
    if output_size is not None and result._data.shape[axis] != output_size:
        raise ValueError(f"repeat_interleave: output_size is {output_size}, but the result is a {describe(result)}")
    return result
