"""Products of vectors and matrices."""

from collections.abc import Sequence

import numpy as np

from tensor.core import Tensor
from tensor.core.arrays import Array, Shape
from tensor.ops.arguments import as_axis
from tensor.ops.complex_numbers import conjugated
from tensor.ops.define import composite, primitive, signature
from tensor.ops.operands import same_dtype
from tensor.ops.reduction import sum
from tensor.ops.shape import matrix_transpose, reshape, stack, unbind

__all__ = ["addmm", "baddbmm", "bmm", "cross", "dot", "inner", "kron", "matmul", "mm", "mv", "outer", "vecdot"]


def _rows(x: Array) -> Array:
    return x.reshape(-1, x.shape[-1]) if x.size else x.reshape(np.prod(x.shape[:-1], dtype=int), x.shape[-1])


def product(x: Array, y: Array) -> Array:
    """`x @ y`. Against one matrix, a batch is one large product instead of many small ones."""
    if x.ndim > 2 and y.ndim == 2:
        return (_rows(x) @ y).reshape(*x.shape[:-1], y.shape[1])
    return x @ y


@primitive
def _matmul(x: Array, y: Array) -> Array:
    return product(x, y)


def _matmul_by_left(grad: Array, y: Array, x_shape: Shape) -> Array:
    if y.ndim == 1:
        return grad[..., None] * y
    return (y @ grad[..., None])[..., 0] if len(x_shape) == 1 else product(grad, y.mT)


def _matmul_by_right(grad: Array, x: Array, y_shape: Shape) -> Array:
    if len(y_shape) == 1:
        return grad * x if x.ndim == 1 else grad.reshape(-1) @ _rows(x)
    if x.ndim == 1:
        return x[:, None] * grad[..., None, :]
    return _rows(x).T @ _rows(grad) if len(y_shape) == 2 else x.mT @ grad


_matmul.gradient(x=_matmul_by_left, y=_matmul_by_right)


def matmul(
    x: Tensor, y: Tensor, transpose_x: bool = False, transpose_y: bool = False, name: str | None = None
) -> Tensor:
    same_dtype("matmul", (x, y))
    x = matrix_transpose(x) if transpose_x and x.ndim > 1 else x
    return _matmul(x, matrix_transpose(y) if transpose_y and y.ndim > 1 else y)


def mm(input: Tensor, mat2: Tensor, name: str | None = None) -> Tensor:
    return matmul(input, mat2)


def bmm(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    if x.ndim != 3 or y.ndim != 3 or x._data.shape[0] != y._data.shape[0]:
        raise ValueError(f"{signature('bmm', (x, y))}: the operands must be equally long batches of matrices")
    return matmul(x, y)


@composite
def dot(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    same_dtype("dot", (x, y))
    if x._data.shape != y._data.shape or x.ndim not in (1, 2):
        raise ValueError(f"{signature('dot', (x, y))}: the operands must be vectors, or batches of them, of one shape")
    return sum(x * y, -1, x.dtype)


@composite
def outer(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    return reshape(x, [-1, 1]) * reshape(y, [-1])


def mv(x: Tensor, vec: Tensor, name: str | None = None) -> Tensor:
    if x.ndim != 2 or vec.ndim != 1:
        raise ValueError(f"{signature('mv', (x, vec))}: the operands must be a matrix and a vector")
    return matmul(x, vec)


def addmm(
    input: Tensor, x: Tensor, y: Tensor, beta: float = 1.0, alpha: float = 1.0, name: str | None = None
) -> Tensor:
    return input * beta + matmul(x, y) * alpha


def baddbmm(
    input: Tensor, x: Tensor, y: Tensor, beta: float = 1.0, alpha: float = 1.0, name: str | None = None
) -> Tensor:
    return input * beta + bmm(x, y) * alpha


def vecdot(x: Tensor, y: Tensor, axis: int = -1, name: str | None = None) -> Tensor:
    return sum(conjugated(x) * y, axis)


@composite
def inner(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    if not x.ndim or not y.ndim:
        return x * y
    rows = reshape(y, [-1, y._data.shape[-1]])
    return reshape(matmul(x, rows, transpose_y=True), x._data.shape[:-1] + y._data.shape[:-1])


@composite
def kron(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    blocks, block = ((1,) * (max(x.ndim, y.ndim) - each.ndim) + each._data.shape for each in (x, y))
    left = reshape(x, [n for size in blocks for n in (size, 1)])
    right = reshape(y, [n for size in block for n in (1, size)])
    return reshape(left * right, [count * size for count, size in zip(blocks, block)])


@composite
def cross(x: Tensor, y: Tensor, axis: int | None = 9, name: str | None = None) -> Tensor:
    """The axis 9, which is Paddle's default, means the first of size 3."""
    same_dtype("cross", (x, y))
    if axis is None or axis == 9:
        axis = next((at - x.ndim for at, size in enumerate(x._data.shape) if size == 3), 0)
    if any(not each.ndim or each._data.shape[as_axis(axis, each.ndim)] != 3 for each in (x, y)):
        raise ValueError(f"{signature('cross', (x, y))}: the operands must have size 3 along the axis")
    (x0, x1, x2), (y0, y1, y2) = unbind(x, axis), unbind(y, axis)
    return stack([x1 * y2 - x2 * y1, x2 * y0 - x0 * y2, x0 * y1 - x1 * y0], axis)


@composite
def multi_dot(x: Sequence[Tensor], name: str | None = None) -> Tensor:
    """Multiplies a chain of matrices, whose ends may be vectors. The longest inner axis is summed away first."""
    chain = list(x)
    if len(chain) < 2 or any(each.ndim != 2 for each in chain[1:-1]):
        raise ValueError(f"{signature('multi_dot', chain)}: it needs two or more operands, with matrices inside")
    while len(chain) > 1:
        at = max(range(len(chain) - 1), key=lambda at: chain[at]._data.shape[-1])
        chain[at : at + 2] = [matmul(chain[at], chain[at + 1])]
    return chain[0]
