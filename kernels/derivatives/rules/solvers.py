"""The derivatives of the solvers, inverses, determinants and matrix functions of `np.linalg` and `scipy.linalg`."""

from typing import Any

import numpy as np

from sot_kernels.arrays.calls import Returns, call
from sot_kernels.arrays.elementwise import iota
from sot_kernels.arrays.functions.creation.filled import zeros
from sot_kernels.arrays.symbolic import require
from sot_kernels.derivatives.region import NoDerivative
from sot_kernels.derivatives.rules import Adjoints, reverses
from sot_kernels.derivatives.rules.elementwise import conj, is_nested, times
from sot_kernels.derivatives.rules.selections import again

NDArray = np.ndarray[Any, Any]
_BLOCK = 48  # Columns.


def transposed(a: Any) -> Any:
    """Returns the conjugate transpose."""
    return conj(a).mT


def identity(size: Any) -> Any:
    return iota(size)[:, None] == iota(size)


def triangle(a: Any, lower: Any, is_strict: bool = False) -> Any:
    """`lower` may be known only when the graph runs."""
    below = iota(a.shape[-2])[:, None] - iota(a.shape[-1])
    return np.where(below * (2 * lower - 1) >= int(is_strict), a, 0)


def folded(g: Any, lower: Any) -> Any:
    """Turns the adjoint of a Hermitian matrix into that of the one triangle which was read."""
    both = triangle(g + transposed(g), lower)
    return np.where(identity(g.shape[-1]), both / 2, both)


def require_negligible(error: Any, scale: Any) -> None:
    """Leaves the graph unless the first is so much smaller than the second that rounding could explain it."""
    require(~(np.sum(abs(error)) > np.finfo(error.dtype).eps ** (1 / 3) * np.sum(abs(scale))))


def _outer(y: Any, x: Any, is_vector: bool) -> Any:
    return y[..., None] * conj(x)[..., None, :] if is_vector else y @ transposed(x)


def _as_matrices(g: Any) -> Any:
    return g[..., None, None] if g.ndim else g


@reverses("numpy.inv scipy.inv")
def _inv(function: Any, g: Any, out: Any, a: Any, **options: Any) -> Adjoints:
    if options.get("assume_a") in (None, "general", "gen"):
        yield a, lambda: -(transposed(out) @ g @ transposed(out))


@reverses("matmul")
def _complex_product(function: Any, g: Any, out: Any, a: Any, b: Any) -> Adjoints:
    yield a, lambda: g @ transposed(b)
    yield b, lambda: transposed(a) @ g


@reverses("numpy.solve")
def _solve(function: Any, g: Any, out: Any, a: Any, b: Any) -> Adjoints:
    is_vector = b.ndim == 1
    y = np.linalg.solve(transposed(a), g[..., None])[..., 0] if is_vector else np.linalg.solve(transposed(a), g)
    yield a, lambda: _outer(-y, out, is_vector)
    yield b, lambda: y


@reverses("scipy.solve")
def _scipy_solve(function: Any, g: Any, out: Any, a: Any, b: Any, **options: Any) -> Adjoints:
    kind, lower = options.get("assume_a") or "gen", bool(options.get("lower"))
    is_general = kind in ("gen", "general")
    if is_general:
        y = np.linalg.solve(conj(a) if options.get("transposed") else transposed(a), g)
    elif kind in ("pos", "positive definite", "her", "hermitian") or (kind[:3] == "sym" and a.dtype.kind != "c"):
        y = again(function, a, g, **options)
    else:
        raise NoDerivative(f"scipy.linalg.solve with assume_a={kind!r} has no derivative here; leave that option out")
    whole = _outer(-y, out, b.ndim == 1)
    yield a, lambda: (whole.mT if options.get("transposed") else whole) if is_general else folded(whole, lower)
    yield b, lambda: y


@reverses("scipy.solve_triangular")
def _solve_triangular(function: Any, g: Any, out: Any, a: Any, b: Any, trans: Any = 0, **options: Any) -> Adjoints:
    trans, options = {0: "N", 1: "T", 2: "C"}.get(trans, trans), options | {"check_finite": False}
    if trans == "T":
        y = again(function, conj(a), g, **options)
    else:
        y = again(function, a, g, trans="C" if trans == "N" else "N", **options)

    def by_matrix() -> Any:
        whole = _outer(-y, out, b.ndim == 1)
        whole = whole if trans == "N" else whole.mT if trans == "T" else transposed(whole)
        return triangle(whole, bool(options.get("lower")), bool(options.get("unit_diagonal")))

    yield a, by_matrix
    yield b, lambda: y


@reverses("scipy.cho_solve")
def _cho_solve(function: Any, g: Any, out: Any, factored: Any, b: Any, check_finite: bool) -> Adjoints:
    c, lower = factored
    y = again(function, factored, g, check_finite=False)

    def by_factor() -> Any:
        whole, factor = _outer(-y, out, b.ndim == 1), triangle(c, lower)
        whole = whole + transposed(whole)
        if isinstance(lower, bool):
            return triangle(whole @ factor if lower else factor @ whole, lower)
        return triangle(np.where(lower, whole @ factor, factor @ whole), lower)

    yield c, by_factor
    yield b, lambda: y


def _by_factored(g: Any, factor: Any, lower: bool) -> Any:
    g, factor = (g, factor) if lower else (transposed(g), transposed(factor))
    if is_nested():
        found = _cholesky_at_once(g, factor, np.linalg.inv(factor))
    else:
        found = call(_cholesky_by_blocks, [g, factor], returns=Returns(factor.dtype, factor.shape))
    return found if lower else transposed(found)


def _cholesky_at_once(g: Any, factor: Any, inverse: Any) -> Any:
    """Returns the adjoint of the lower triangle. It takes real arrays as well as symbolic ones."""
    halving = 1 - np.eye(g.shape[-1], dtype=g.real.dtype) / 2
    whole = transposed(inverse) @ (np.tril(transposed(factor) @ np.tril(g)) * halving) @ inverse
    return np.tril(whole + transposed(whole)) * halving


def _cholesky_by_blocks(g: NDArray, factor: NDArray) -> NDArray:
    """Reverses the factorisation a block of columns at a time, which takes a ninth of the arithmetic."""
    g = np.ascontiguousarray(np.tril(g))
    for start in reversed(range(0, g.shape[-1], _BLOCK)):
        before, own, after = slice(start), slice(start, start + _BLOCK), slice(start + _BLOCK, None)
        inverse = np.linalg.inv(factor[..., own, own])
        g[..., after, own] = below = g[..., after, own] @ inverse
        g[..., after, before] -= below @ factor[..., own, before]
        lifted = transposed(below) @ factor[..., after, : own.stop]
        g[..., own, own] = block = _cholesky_at_once(
            g[..., own, own] - lifted[..., own], factor[..., own, own], inverse
        )
        g[..., own, before] -= lifted[..., before] + (block + transposed(block)) @ factor[..., own, before]
    return g


@reverses("numpy.cholesky")
def _cholesky(function: Any, g: Any, out: Any, a: Any, upper: bool = False) -> Adjoints:
    yield a, lambda: _by_factored(g, out, not upper)


@reverses("scipy.cholesky")
def _scipy_cholesky(function: Any, g: Any, out: Any, a: Any, lower: bool = False, **options: Any) -> Adjoints:
    yield a, lambda: _by_factored(g, out, bool(lower))


@reverses("scipy.cho_factor", has_several=True)
def _cho_factor(function: Any, g: Any, out: Any, a: Any, lower: bool = False, **options: Any) -> Adjoints:
    """The other triangle of the result is left as it was in the matrix."""
    lower = bool(lower)
    yield a, lambda: _by_factored(g[0], triangle(out[0], lower), lower) + triangle(g[0], not lower, is_strict=True)


@reverses("numpy.det")
def _det(function: Any, g: Any, out: Any, a: Any) -> Adjoints:
    yield a, lambda: _as_matrices(times(g, out)) * transposed(np.linalg.inv(a))


@reverses("numpy.slogdet", has_several=True)
def _slogdet(function: Any, g: Any, out: Any, a: Any) -> Adjoints:
    by_sign, by_log = g
    if by_sign is not None and a.dtype.kind == "c":
        by_log = 1j * (conj(out[0]) * by_sign).imag + (0 if by_log is None else by_log)
    yield a, lambda: None if by_log is None else _as_matrices(by_log) * transposed(np.linalg.inv(a))


def _by_pseudoinverted(g: Any, a: Any, inverse: Any) -> Any:
    """From Golub and Pereyra's formula, which holds while the rank stays the same."""
    require_negligible(a @ inverse @ a - a, a)  # Otherwise `rcond` has cut off singular values that matter.
    back, g_back = transposed(inverse), transposed(g)
    left, right = g_back @ inverse @ back, back @ inverse @ g_back
    return left - a @ (inverse @ left) + right - right @ inverse @ a - back @ g @ back


@reverses("numpy.pinv scipy.pinv", has_several=True)
def _pinv(function: Any, g: Any, out: Any, a: Any, rcond: Any = None, hermitian: bool = False, **_: Any) -> Adjoints:
    if hermitian:
        whole = triangle(a, True) + transposed(triangle(a, True, is_strict=True))
        yield a, lambda: folded(_by_pseudoinverted(g[0], whole, out[0]), True)
    else:
        yield a, lambda: _by_pseudoinverted(g[0], a, out[0])


@reverses("numpy.lstsq", has_several=True)
def _lstsq(function: Any, g: Any, out: Any, a: Any, b: Any, rcond: Any) -> Adjoints:
    by_solution, by_residuals, _, by_values = g

    def columns(each: Any) -> Any:
        return each[:, None] if b.ndim == 1 else each

    if by_solution is not None:
        inverse = np.linalg.pinv(a, rcond=np.finfo(out[0].dtype).eps * np.maximum(*a.shape) if rcond is None else rcond)
        yield a, lambda: _by_pseudoinverted(_outer(by_solution, b, b.ndim == 1), a, inverse)
        yield b, lambda: transposed(inverse) @ by_solution
    if by_residuals is not None:  # There are none at all unless the system is tall and has full rank.
        weights = zeros(columns(b).shape[1], by_residuals.dtype)
        np.add.at(weights, iota(by_residuals.size), by_residuals)
        misfit = 2 * columns(b - a @ out[0]) * weights
        yield a, lambda: -misfit @ transposed(columns(out[0]))
        yield b, lambda: misfit.reshape(b.shape)
    if by_values is not None:
        u, _, vh = np.linalg.svd(a, full_matrices=False)
        yield a, lambda: (u * by_values) @ vh
    yield b, lambda: None


def _corner(g: Any, a: Any, apply: Any) -> Any:
    """A power series of `[[A, G], [0, A]]` has its derivative at A, in the direction G, as its upper right block."""
    size, back = a.shape[-1], transposed(a)
    doubled = zeros((*a.shape[:-2], 2 * size, 2 * size), g.dtype)
    doubled[..., :size, :size] = doubled[..., size:, size:] = back
    doubled[..., :size, size:] = g
    return apply(doubled)[..., :size, size:]


@reverses("scipy.expm")
def _expm(function: Any, g: Any, out: Any, a: Any) -> Adjoints:
    scale = np.exp2(np.ceil(np.log2(abs(g).max() + 1e-30)))  # A large block would cost the others their accuracy.
    yield a, lambda: _corner(g / scale, a, lambda doubled: again(function, doubled)) * scale


@reverses("numpy.matrix_power")
def _matrix_power(function: Any, g: Any, out: Any, a: Any, n: Any) -> Adjoints:
    yield a, lambda: _corner(g, a, lambda doubled: function(doubled, n))
