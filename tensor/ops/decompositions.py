"""Factorisations of matrices, and what is computed from them. The leading axes are a batch.

The gradients are the textbook's, which for complex matrices are the conjugates of what the tape carries.
"""

from typing import Any

import numpy as np

from tensor.core import Tensor, arrays, describe
from tensor.core.arrays import Array, conjugate
from tensor.ops import reduction
from tensor.ops.complex_numbers import real
from tensor.ops.creation import detach, zeros
from tensor.ops.define import composite, primitive
from tensor.ops.elementwise import abs, clip, square
from tensor.ops.operands import cast, same_dtype
from tensor.ops.products import matmul
from tensor.ops.shape import unsqueeze
from tensor.ops.solving import adjoint, require_matrices, solved


def _h(x: Array) -> Array:
    """Returns the conjugate transpose of each matrix, which formulas write with a raised H."""
    return conjugate(x).mT


def _eye(like: Array) -> Array:
    return arrays.eye(like.shape[-1], dtype=like.dtype)


def _on_diagonal(values: Array) -> Array:
    return values[..., None, :] * _eye(values)


def _over_gaps(x: Array, values: Array) -> Array:
    """Divides element [i, j] by `values[j] - values[i]`. The result is 0 on the diagonal, and in the place of 0 / 0."""
    gaps = values[..., None, :] - values[..., None]
    is_void = (_eye(values) == 1) | ((gaps == 0) & (x == 0))
    return np.where(is_void, 0, x / np.where(is_void, 1, gaps))


@primitive
def _cholesky(x: Array) -> Array:
    return np.linalg.cholesky(x)


def _cholesky_gradient(grad: Array, out: Array) -> Array:
    lower = np.tril(_h(out) @ conjugate(grad))
    middle = (lower + _h(lower)) * (0.5 - 0.25 * _eye(out))
    return conjugate(solved(_h(out), _h(solved(_h(out), middle))))


_cholesky.gradient(x=_cholesky_gradient)


def cholesky(x: Tensor, upper: bool = False, name: str | None = None) -> Tensor:
    require_matrices("cholesky", x, square=True)
    return adjoint(_cholesky(adjoint(x))) if upper else _cholesky(x)


@primitive
def _qr(x: Array, *, mode: Any) -> list[Array]:
    return list(np.linalg.qr(x, mode))


def _tall_qr_gradient(by_q: Array, by_r: Array, q: Array, r: Array) -> Array:
    inner = np.triu(by_r) @ _h(r) - _h(q) @ by_q
    upper = np.triu(inner)
    return _h(solved(r, _h(by_q + q @ ((upper + _h(upper)) * (1 - 0.5 * _eye(r))))))


def _qr_gradient(grad: list[Array], x: Array, out: list[Array]) -> Array:
    (by_q, by_r), (q, r), (rows, columns) = map(conjugate, grad), out, x.shape[-2:]
    if q.shape[-1] > columns:
        raise NotImplementedError("qr: mode='complete' has no gradient for a matrix with more rows than columns")
    if rows >= columns:
        return conjugate(_tall_qr_gradient(by_q, by_r, q, r))
    by_rest = by_r[..., rows:]  # The columns after the square part are only turned by Q.
    by_square = _tall_qr_gradient(by_q + x[..., rows:] @ _h(by_rest), by_r[..., :rows], q, r[..., :rows])
    return conjugate(np.concatenate([by_square, q @ by_rest], -1))


_qr.gradient(x=_qr_gradient)


def qr(x: Tensor, mode: str = "reduced", name: str | None = None) -> Any:
    """Returns Q and R or, with the mode "r", only R."""
    require_matrices("qr", x)
    if mode not in ("reduced", "complete", "r"):
        raise ValueError(f"qr: mode must be 'reduced', 'complete' or 'r', not {mode!r}")
    return _qr(x, mode="reduced")[1] if mode == "r" else tuple(_qr(x, mode=mode))


@primitive
def _svd(x: Array, *, full: bool) -> list[Array]:
    return list(np.linalg.svd(x, full))


def _svd_gradient(grad: list[Array], out: list[Array]) -> Array:
    """The further vectors of full matrices are arbitrary, so they pass nothing back."""
    s, count = out[1], out[1].shape[-1]
    u, v = out[0][..., :count], _h(out[2][..., :count, :])
    by_u, by_v = conjugate(grad[0][..., :count]), grad[2][..., :count, :].mT
    turn_u, turn_v = _h(u) @ by_u, _h(v) @ by_v
    across, safe = s[..., None, :], np.where(s == 0, 1, s)[..., None, :]
    skew = (turn_u - _h(turn_u)) * across + across.mT * (turn_v - _h(turn_v))
    inner = _over_gaps(skew, s * s) + _on_diagonal(grad[1])
    if u.dtype.kind == "c":
        inner = inner + (turn_u - _h(turn_u)) * _eye(s) / (2 * safe)
    return conjugate((u @ inner + (by_u - u @ turn_u) / safe) @ _h(v) + u @ _h((by_v - v @ turn_v) / safe))


_svd.gradient(x=_svd_gradient)


def svd(x: Tensor, full_matrices: bool = False, name: str | None = None) -> tuple[Tensor, ...]:
    """Returns U, the singular values from the greatest down, and the adjoint of V."""
    require_matrices("svd", x)
    return tuple(_svd(x, full=bool(full_matrices)))


def svdvals(x: Tensor, name: str | None = None) -> Tensor:
    return svd(x)[1]


@primitive
def _eigh(x: Array, *, triangle: Any) -> list[Array]:
    return list(np.linalg.eigh(x, triangle))


def _eigh_gradient(grad: list[Array], out: list[Array]) -> Array:
    values, vectors = out
    inner = _over_gaps(_h(vectors) @ conjugate(grad[1]), values) + _on_diagonal(grad[0])
    return conjugate(vectors @ inner @ _h(vectors))


_eigh.gradient(x=_eigh_gradient)


def eigh(x: Tensor, UPLO: str = "L", name: str | None = None) -> tuple[Tensor, ...]:
    """Returns the eigenvalues from the least up, and the eigenvectors as columns. It reads one triangle."""
    require_matrices("eigh", x, square=True)
    if UPLO not in ("L", "U"):
        raise ValueError(f"eigh: UPLO must be 'L' or 'U', not {UPLO!r}")
    return tuple(_eigh(x, triangle=UPLO))


def eigvalsh(x: Tensor, UPLO: str = "L", name: str | None = None) -> Tensor:
    return eigh(x, UPLO)[0]


def _eigenvalues_over_vectors(x: Array) -> Array:
    """Returns one complex array, whether or not the eigenvalues happen to be real."""
    values, vectors = np.linalg.eig(x)
    return np.ascontiguousarray(np.concatenate([values[..., None, :], vectors], -2), np.promote_types(x.dtype, "c8"))


@primitive
def _eig(x: Array) -> list[Array]:
    shape = (*x.shape[:-2], x.shape[-1] + 1, x.shape[-1])
    both = arrays.in_numpy(_eigenvalues_over_vectors, x, dtype=np.promote_types(x.dtype, "c8"), shape=shape)
    return [both[..., 0, :].copy(), both[..., 1:, :].copy()]


def _eig_gradient(grad: list[Array], out: list[Array]) -> Array:
    values, vectors = out
    turn = _h(vectors) @ conjugate(grad[1])
    turn = turn - _h(vectors) @ vectors @ (turn.real * _eye(values))  # The vectors keep their length.
    inner = _over_gaps(turn, conjugate(values)) + _on_diagonal(conjugate(grad[0]))
    return conjugate(solved(_h(vectors), inner @ _h(vectors)))


_eig.gradient(x=_eig_gradient)


def eig(x: Tensor, name: str | None = None) -> tuple[Tensor, ...]:
    """Returns the eigenvalues and the eigenvectors as columns. Both are always complex."""
    require_matrices("eig", x, square=True)
    return tuple(_eig(x))


def eigvals(x: Tensor, name: str | None = None) -> Tensor:
    return eig(x)[0]


@primitive
def _pinv(x: Array, *, cutoff: float, hermitian: bool) -> Array:
    return np.linalg.pinv(x, cutoff, hermitian)


def _pinv_gradient(grad: Array, x: Array, out: Array) -> Array:
    """Returns a gradient that is valid only for changes which keep the matrix's rank."""
    given, back = _h(conjugate(grad)), _h(out)
    outside_columns, outside_rows = given - x @ (out @ given), given - given @ out @ x
    return conjugate(outside_columns @ out @ back + back @ out @ outside_rows - back @ _h(given) @ back)


_pinv.gradient(x=_pinv_gradient)


def pinv(x: Tensor, rcond: float = 1e-15, hermitian: bool = False, name: str | None = None) -> Tensor:
    """Singular values up to `rcond` times the greatest count as zero."""
    require_matrices("pinv", x, square=hermitian)
    return _pinv(x, cutoff=float(rcond), hermitian=bool(hermitian))


def _rounding_error(x: Tensor) -> float:
    """Returns the share of the greatest singular value that rounding alone may give another."""
    return float(np.finfo(x._data.dtype).eps) * arrays.fixed(max(x._data.shape[-2:]))


@composite
def matrix_rank(
    x: Tensor, tol: Any = None, hermitian: bool = False, atol: Any = None, rtol: Any = None, name: str | None = None
) -> Tensor:
    """Counts the singular values above both `atol` (or `tol`) and `rtol` times the greatest."""
    if tol is not None and (atol is not None or rtol is not None):
        raise ValueError("matrix_rank: give tol, or atol and rtol, not both")
    values = abs(eigvalsh(detach(x))) if hermitian else svdvals(detach(x))
    atol = tol if atol is None else atol
    rtol = rtol if rtol is not None else _rounding_error(x) if atol is None else 0.0
    least = clip(reduction.max(values, -1) * rtol, atol)
    return reduction.sum(values > unsqueeze(least, -1), -1)


@composite
def lstsq(
    x: Tensor, y: Tensor, rcond: float | None = None, driver: str | None = None, name: str | None = None
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Returns the solution of least norm, the squared residuals, the rank and the singular values.

    Every driver gives the same solution. As in Paddle, it decides which of the other results are left empty.
    """
    require_matrices("lstsq", x)
    same_dtype("lstsq", (x, y))
    if driver not in (None, "gels", "gelsy", "gelsd", "gelss"):
        raise ValueError(f"lstsq: driver must be 'gels', 'gelsy', 'gelsd' or 'gelss', not {driver!r}")
    if y.ndim != x.ndim or y._data.shape[-2] != x._data.shape[-2]:
        raise ValueError(f"lstsq: a {describe(y)} is no right-hand side for a {describe(x)}")
    rcond = _rounding_error(x) if rcond is None else rcond
    solution, nothing = matmul(pinv(x, rcond), y), real(zeros([0], x.dtype))
    has_residuals = driver not in (None, "gelsy") and x._data.shape[-2] > x._data.shape[-1]
    residuals = reduction.sum(square(abs(matmul(x, solution) - y)), -2) if has_residuals else nothing
    rank = cast(zeros([0]) if driver == "gels" else matrix_rank(x, rtol=rcond), "int32")
    return solution, residuals, rank, svdvals(x) if driver in ("gelsd", "gelss") else nothing
