"""The derivatives of the eigenvalue, singular value and QR decompositions.

A complex vector is defined only up to a phase, so the graph checks that the result does not depend on that.
"""

from typing import Any

import numpy as np

from sot_kernels.arrays.symbolic import require, smaller
from sot_kernels.derivatives.rules import Adjoints, reverses
from sot_kernels.derivatives.rules.elementwise import conj, over
from sot_kernels.derivatives.rules.solvers import folded, identity, require_negligible, transposed, triangle


def _over_gaps(inner: Any, values: Any) -> Any:
    """Divides each element by the gap between its column's value and its row's, and clears the diagonal."""
    is_diagonal = identity(values.shape[-1])
    return np.where(is_diagonal, 0, over(inner, np.where(is_diagonal, 1, values[..., None, :] - values[..., None])))


def _require_no_phase(*pairs: tuple[Any, Any]) -> None:
    """Each pair is a matrix of vectors and its adjoint. The vectors of the pairs turn together."""
    products = [conj(vectors) * g for vectors, g in pairs if g is not None and g.dtype.kind == "c"]
    if products:
        require_negligible(sum(each.sum(-2).imag for each in products), sum(abs(each).sum(-2) for each in products))


def _diagonal(values: Any) -> Any:
    return 0 if values is None else np.where(identity(values.shape[-1]), values[..., None, :], 0)


@reverses("numpy.eigh numpy.eigvalsh", has_several=True)
def _eigh(function: Any, g: Any, out: Any, a: Any, UPLO: Any = "L") -> Adjoints:
    values, vectors = out if function is np.linalg.eigh else np.linalg.eigh(a, UPLO)
    if function is np.linalg.eigh and g[1] is not None:
        _require_no_phase((vectors, g[1]))
        scaled = vectors @ (_diagonal(g[0]) + _over_gaps(transposed(vectors) @ g[1], values))
    else:
        scaled = vectors * g[0][..., None, :]
    yield a, lambda: folded(scaled @ transposed(vectors), UPLO.upper() == "L")


@reverses("numpy.eig numpy.eigvals", has_several=True)
def _eig(function: Any, g: Any, out: Any, a: Any) -> Adjoints:
    values, vectors = out if function is np.linalg.eig else np.linalg.eig(a)
    inner = _diagonal(g[0])
    if function is np.linalg.eigvals:  # The second call need not give the values in the same order.
        nearest = np.argmin(abs(values[..., None] - out[0][..., None, :]), -1)
        inner = _diagonal(np.take_along_axis(g[0], nearest, -1))
    elif g[1] is not None:
        _require_no_phase((vectors, g[1]))
        along_self = (conj(vectors) * g[1]).sum(-2, keepdims=True).real  # The vectors keep their length.
        inner = inner + _over_gaps(transposed(vectors) @ (g[1] - vectors * along_self), values)
    yield a, lambda: np.linalg.solve(transposed(vectors), inner @ transposed(vectors))


@reverses("numpy.svd", has_several=True)
def _numpy_svd(function: Any, g: Any, out: Any, a: Any, full: bool, compute_uv: bool, hermitian: bool) -> Adjoints:
    if hermitian:
        whole = triangle(a, True) + transposed(triangle(a, True, is_strict=True))
        yield a, lambda: folded(_by_decomposed(g, out, whole), True)
    else:
        yield a, lambda: _by_decomposed(g, out, a)


@reverses("scipy.svd", has_several=True)
def _scipy_svd(function: Any, g: Any, out: Any, a: Any, **options: Any) -> Adjoints:
    yield a, lambda: _by_decomposed(g, out, a)


def _first_columns(g: Any, count: Any) -> Any:
    """The columns that merely complete a basis are arbitrary, so nothing may depend on them."""
    if g is not None and g.shape[-1] != count:
        require(np.all(g[..., count:] == 0))
    return None if g is None else g[..., :count]


def _by_decomposed(g: list[Any], out: list[Any], a: Any) -> Any:
    if len(out) == 1:
        u, _, vh = np.linalg.svd(a, full_matrices=False)
        return (u * g[0][..., None, :]) @ vh
    s = out[1]
    count, row = s.shape[-1], s[..., None, :]
    u, v = out[0][..., :count], transposed(out[2])[..., :count]
    by_u, by_v = _first_columns(g[0], count), _first_columns(None if g[2] is None else transposed(g[2]), count)
    _require_no_phase((u, by_u), (v, by_v))
    inner, outer = _diagonal(g[1]), 0
    if by_u is not None:
        turn = transposed(u) @ by_u
        inner = inner + _over_gaps(turn - transposed(turn), s * s) * row
        if a.dtype.kind == "c":
            inner = inner + np.where(identity(count), over(1j * turn.imag, row), 0)
        if u.shape[-2] != count:
            outer = over(by_u - u @ turn, row) @ transposed(v)
    if by_v is not None:
        turn = transposed(v) @ by_v
        inner = inner + s[..., None] * _over_gaps(turn - transposed(turn), s * s)
        if v.shape[-2] != count:
            outer = outer + u @ transposed(over(by_v - v @ turn, row))
    return u @ inner @ transposed(v) + outer


@reverses("numpy.qr scipy.qr", has_several=True)
def _qr(function: Any, g: Any, out: Any, a: Any, mode: str = "full", pivoting: bool = False, **_: Any) -> Adjoints:
    if pivoting:
        return
    count = smaller(*a.shape[-2:])
    q, r = np.linalg.qr(a) if mode == "r" else (out[0][..., :count], out[1][..., :count, :])
    by_q = None if mode == "r" else _first_columns(g[0], count)
    by_q = np.zeros_like(q) if by_q is None else by_q
    by_r = np.zeros_like(r) if g[-1] is None else triangle(g[-1][..., :count, :], False)
    if a.shape[-1] == count:
        yield a, lambda: _by_tall(by_q, by_r, q, r)
        return
    by_rest = by_r[..., count:]  # Those columns of R are the same ones of A in the basis Q.
    square = _by_tall(by_q + a[..., count:] @ transposed(by_rest), by_r[..., :count], q, r[..., :count])
    yield a, lambda: np.concatenate([square, q @ by_rest], -1)


def _by_tall(by_q: Any, by_r: Any, q: Any, r: Any) -> Any:
    inner = r @ transposed(by_r) - transposed(by_q) @ q
    below = triangle(inner, True, is_strict=True)
    mirrored = below + transposed(below) + np.where(identity(r.shape[-1]), inner.real, 0)
    return transposed(np.linalg.solve(r, transposed(by_q + q @ mirrored)))
