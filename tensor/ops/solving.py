"""Linear systems, inverses, determinants and functions of square matrices. The leading axes are a batch."""

import math
from typing import Any

import numpy as np

from tensor.core import Tensor, arrays, describe
from tensor.core.arrays import Array
from tensor.ops.arguments import as_int
from tensor.ops.complex_numbers import conjugated
from tensor.ops.creation import clone, eye, tril, triu
from tensor.ops.define import composite, primitive, signature
from tensor.ops.operands import same_dtype
from tensor.ops.products import matmul
from tensor.ops.shape import expand_as, matrix_transpose, squeeze, stack, unsqueeze


def require_matrices(name: str, x: Tensor, square: bool = False) -> None:
    if not isinstance(x, Tensor) or x._data.dtype.kind not in "fc" or x._data.dtype.itemsize < 4:
        raise TypeError(f"{name}({describe(x)}): the operand must be float32, float64 or complex")
    if x.ndim < 2 or (square and x._data.shape[-1] != x._data.shape[-2]):
        raise ValueError(f"{name}({describe(x)}): the last two axes must be a {'square ' if square else ''}matrix")


def adjoint(x: Tensor) -> Tensor:
    return matrix_transpose(conjugated(x))


@composite
def _identity_like(x: Tensor) -> Tensor:
    return eye(x._data.shape[-1], dtype=x.dtype)


@primitive
def _inverse(x: Array) -> Array:
    return np.linalg.inv(x)


_inverse.gradient(x=lambda grad, out: -(out.mT @ grad @ out.mT))
inverted = _inverse.on_arrays


def inv(x: Tensor, name: str | None = None) -> Tensor:
    require_matrices("inv", x, square=True)
    return _inverse(x)


@primitive
def _solve(x: Array, y: Array) -> Array:
    return np.linalg.solve(x, y)


solved = _solve.on_arrays
_solve.gradient(x=lambda grad, x, out: -(solved(x.mT, grad) @ out.mT), y=lambda grad, x: solved(x.mT, grad))


@composite
def solve(x: Tensor, y: Tensor, left: bool = True, name: str | None = None) -> Tensor:
    """Returns the `z` for which `x @ z` is `y` or, without `left`, for which `z @ x` is. `y` may hold vectors."""
    require_matrices("solve", x, square=True)
    same_dtype("solve", (x, y))
    is_vectors = y.ndim == 1 or y._data.shape == x._data.shape[:-1]
    if not y.ndim or y._data.shape[-2 if left and not is_vectors else -1] != x._data.shape[-1]:
        raise ValueError(f"{signature('solve', (x, y))}: the sizes of the two sides do not match")
    if is_vectors:
        return squeeze(_solve(x if left else matrix_transpose(x), unsqueeze(y, -1)), -1)
    return _solve(x, y) if left else matrix_transpose(_solve(matrix_transpose(x), matrix_transpose(y)))


def triangular_solve(
    x: Tensor,
    y: Tensor,
    upper: bool = True,
    transpose: bool = False,
    unitriangular: bool = False,
    name: str | None = None,
) -> Tensor:
    """Reads only one triangle of `x`, and with `unitriangular` not its diagonal."""
    require_matrices("triangular_solve", x, square=True)
    require_matrices("triangular_solve", y)
    same_dtype("triangular_solve", (x, y))
    triangle = triu(x, int(unitriangular)) if upper else tril(x, -int(unitriangular))
    triangle = triangle + _identity_like(x) if unitriangular else triangle
    return _solve(matrix_transpose(triangle) if transpose else triangle, y)


def cholesky_solve(x: Tensor, y: Tensor, upper: bool = False, name: str | None = None) -> Tensor:
    """Solves for the right-hand side `x`, given the Cholesky factor `y`."""
    lower = adjoint(y) if upper else y
    return triangular_solve(adjoint(lower), triangular_solve(lower, x, upper=False))


def cholesky_inverse(x: Tensor, upper: bool = False, name: str | None = None) -> Tensor:
    return inv(matmul(adjoint(x), x) if upper else matmul(x, adjoint(x)))


@primitive
def _det(x: Array) -> Array:
    return np.linalg.det(x)


def _det_gradient(grad: Array, x: Array, out: Array) -> Array:
    """As in Paddle, a singular matrix gets zeros."""
    regular = np.where((out == 0)[..., None, None], arrays.eye(x.shape[-1], dtype=x.dtype), x)
    return (grad * out)[..., None, None] * inverted(regular).mT


_det.gradient(x=_det_gradient)


def det(x: Tensor, name: str | None = None) -> Tensor:
    require_matrices("det", x, square=True)
    return _det(x)


@primitive
def _slogdet(x: Array) -> list[Array]:
    return list(np.linalg.slogdet(x))


def _slogdet_gradient(grad: list[Array], x: Array, out: list[Array]) -> Array:
    """The logarithm's real part is the second result, and its imaginary part turns the first."""
    turn = (grad[0] * out[0]).imag * 1j if x.dtype.kind == "c" else 0
    return (grad[1] + turn)[..., None, None] * inverted(x).mT


_slogdet.gradient(x=_slogdet_gradient)


def slogdet(x: Tensor, name: str | None = None) -> Tensor:
    """Returns the determinant's sign and the logarithm of its magnitude, stacked along a new first axis."""
    require_matrices("slogdet", x, square=True)
    return stack([each.astype(x.dtype) for each in _slogdet(x)])


@composite
def matrix_power(x: Tensor, n: Any, name: str | None = None) -> Tensor:
    require_matrices("matrix_power", x, square=True)
    n = arrays.fixed(as_int(n))
    if n < 0:
        return matrix_power(inv(x), -n)
    if n < 2:
        return clone(x) if n else expand_as(_identity_like(x), x)
    even = matrix_power(matmul(x, x), n // 2)
    return matmul(even, x) if n % 2 else even


def _exponential(x: Array) -> Array:
    """Halves each matrix until Taylor's series converges fast, and squares the result as often."""
    wide = x.astype(np.promote_types(x.dtype, np.float64))
    norms = np.nan_to_num(abs(wide).sum(axis=-1).max(axis=-1, initial=0), posinf=0)[..., None, None]
    halvings = np.maximum(np.frexp(norms)[1], 0)
    small, result = wide * 0.5**halvings, np.zeros_like(wide)
    for power in reversed(range(19)):
        result = small @ result + np.eye(x.shape[-1]) / math.factorial(power)
    for done in range(halvings.max(initial=0)):
        result = np.where(done < halvings, result @ result, result)
    return np.ascontiguousarray(result, x.dtype)


@primitive
def _matrix_exp(x: Array) -> Array:
    return arrays.in_numpy(_exponential, x, dtype=x.dtype, shape=x.shape)


def _matrix_exp_gradient(grad: Array, x: Array) -> Array:
    """The exponential of [[A, E], [0, A]] holds the derivative at A along E in its upper right block."""
    size = x.shape[-1]
    blocks = np.concatenate([np.concatenate([x.mT, grad], -1), np.concatenate([np.zeros_like(x), x.mT], -1)], -2)
    return _matrix_exp.on_arrays(blocks)[..., :size, size:]


_matrix_exp.gradient(x=_matrix_exp_gradient)


def matrix_exp(x: Tensor, name: str | None = None) -> Tensor:
    require_matrices("matrix_exp", x, square=True)
    return _matrix_exp(x)
