"""Products of vectors and matrices."""

import numpy as np

from tensor.core import Tensor
from tensor.core.arrays import Array, Shape
from tensor.ops.define import composite, primitive, signature
from tensor.ops.operands import same_dtype
from tensor.ops.reduction import sum
from tensor.ops.shape import matrix_transpose, reshape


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
