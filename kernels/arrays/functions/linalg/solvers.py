"""The solvers and decompositions of `np.linalg`."""

import contextvars
import importlib
from collections.abc import Callable
from typing import Any

import numpy as np

from sot_kernels.arrays.broadcasting import broadcast_shapes
from sot_kernels.arrays.calls import Returns, call
from sot_kernels.arrays.convert import as_index, asarray, assign
from sot_kernels.arrays.elementwise import iota
from sot_kernels.arrays.functions.creation.filled import empty_like
from sot_kernels.arrays.functions.linalg import small
from sot_kernels.arrays.functions.results import stack_order
from sot_kernels.arrays.probing import probed
from sot_kernels.arrays.registry import implements, implements_each
from sot_kernels.arrays.symbolic import Array, Int, Symbolic, as_sizes, require, smaller
from sot_kernels.ir.graph import FLOAT
from sot_kernels.ir.views import DType

_SlogdetResult: Any = type(np.linalg.slogdet(np.empty((0, 0))))
_GUFUNCS = importlib.import_module("numpy.linalg._umath_linalg")

# LAPACK's failures reach NumPy as the "invalid" flag. Copying a ready context is far cheaper than `np.errstate`.
_RAISING = contextvars.Context()
_RAISING.run(np.seterr, all="ignore", invalid="raise")


def _direct(name: str, public: Callable[..., Any]) -> Callable[..., Any]:
    """The gufunc behind a public function, for float64 or complex128. It skips microseconds of argument handling."""
    gufunc = getattr(_GUFUNCS, name, public)

    def run(*arrays: Any) -> Any:
        return _RAISING.copy().run(gufunc, *arrays)

    run.__name__, run.__module__ = public.__name__, public.__module__
    run.sot_public = public  # type: ignore[attr-defined]
    return run


def matrices(a: Any) -> Array:
    array = asarray(a)
    require(array.ndim >= 2)
    return array


def square(a: Any) -> Array:
    array = matrices(a)
    require(array.shape[-1] == array.shape[-2])
    return array


def _result_dtype(*arrays: Array) -> DType:
    return np.result_type(*(array.dtype if array.dtype.kind in "fc" else FLOAT for array in arrays))


def _in_double(function: Callable[..., Any], arrays: list[Array], shape: tuple[Int, ...], core: int) -> Any:
    """Calls a gufunc whose result has `core` axes after those of the stack."""
    dtype = _result_dtype(*arrays)
    double, rank = np.result_type(dtype, FLOAT), len(shape) - core
    order = stack_order(arrays, 2, as_sizes(shape[:rank]))
    returns = Returns(double, shape or None, (*order, *range(rank, len(shape))))
    result = call(function, [asarray(array, double) for array in arrays], returns=returns)
    return result if dtype == double else result.astype(dtype)


@implements(np.linalg.solve)
def solve(a: Any, b: Any) -> Any:
    a, b = square(a), asarray(b)
    require(b.ndim > 0)
    core = b.shape[-2:]
    require(a.shape[-1] == core[0])
    if small.fits(a, b):
        return small.solve(a, b, _result_dtype(a, b))
    shape = (*broadcast_shapes(a.shape[:-2], b.shape[:-2]), *core)
    return _in_double(_direct("solve1" if b.ndim == 1 else "solve", np.linalg.solve), [a, b], shape, len(core))


@implements(np.linalg.inv)
def inv(a: Any) -> Any:
    a = square(a)
    if small.fits(a):
        return small.solve(a, None, _result_dtype(a))
    return _in_double(_direct("inv", np.linalg.inv), [a], a.shape, 2)


@implements(np.linalg.det)
def det(a: Any) -> Any:
    a = square(a)
    if small.fits(a):
        return small.det(a).astype(_result_dtype(a))
    return _in_double(_direct("det", np.linalg.det), [a], a.shape[:-2], 0)


@implements(np.linalg.slogdet)
def slogdet(a: Any) -> Any:
    a = square(a)
    if not small.fits(a):
        return probed(np.linalg.slogdet, [a], None, a.shape[:-2], a.shape[:-2])
    value: Any = small.det(a)
    return _SlogdetResult(*(part.astype(_result_dtype(a)) for part in (np.sign(value), np.log(abs(value)))))


@implements(np.linalg.cholesky)
def cholesky(a: Any, /, *, upper: bool = False) -> Any:
    a = square(a)
    if small.fits(a):
        return small.cholesky(a, bool(upper), _result_dtype(a))
    if upper:
        return probed(np.linalg.cholesky, [a], {"upper": True}, a.shape)
    return _in_double(_direct("cholesky_lo", np.linalg.cholesky), [a], a.shape, 2)


@implements(np.linalg.matrix_power)
def matrix_power(a: Any, n: Any) -> Any:
    """It multiplies in NumPy's order."""
    a = square(a)
    if isinstance(n, Symbolic):
        require(as_index(n) != 1)  # That gives the matrix itself, which a call must not return.
        return call(np.linalg.matrix_power, [a, n], returns=Returns(a.dtype, a.shape))
    require(isinstance(n, int | np.integer))
    if n == 0:
        result, places = empty_like(a), iota(a.shape[-1])
        assign(result, places[:, None] == places)
        return result
    a, n = inv(a) if n < 0 else a, abs(int(n))
    if n == 3:
        return a @ a @ a
    total = None
    for bit in range(n.bit_length()):
        a = a @ a if bit else a
        if n >> bit & 1:
            total = a if total is None else total @ a
    return total


@implements(np.linalg.pinv)
def pinv(a: Any, rcond: Any = None, hermitian: bool = False, **options: Any) -> Any:
    a = matrices(a)
    require(all(not getattr(value, "ndim", 0) for value in (rcond, *options.values())))
    return probed(np.linalg.pinv, [a, rcond, hermitian], options, (*a.shape[:-2], a.shape[-1], a.shape[-2]))


def svd_shapes(a: Array, full_matrices: bool, compute_uv: bool) -> list[tuple[Int, ...]]:
    *stack, m, n = a.shape
    k = smaller(m, n)
    if not compute_uv:
        return [(*stack, k)]
    return [(*stack, m, m if full_matrices else k), (*stack, k), (*stack, n if full_matrices else k, n)]


@implements(np.linalg.svd)
def svd(a: Any, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False) -> Any:
    a = matrices(a)
    shapes = svd_shapes(a, full_matrices, compute_uv)
    return probed(np.linalg.svd, [a, full_matrices, compute_uv, bool(hermitian)], None, *shapes)


@implements(np.linalg.qr)
def qr(a: Any, mode: str = "reduced") -> Any:
    a = matrices(a)
    require(type(mode) is str and mode in ("reduced", "complete", "r"))
    *stack, m, n = a.shape
    k = m if mode == "complete" else smaller(m, n)
    return probed(np.linalg.qr, [a, mode], None, *[(*stack, m, k), (*stack, k, n)][mode == "r" :])


@implements(np.linalg.lstsq)
def lstsq(a: Any, b: Any, rcond: Any = None) -> Any:
    a, b = asarray(a), asarray(b)
    require(a.ndim == 2 and b.ndim in (1, 2))
    m, n = a.shape
    require(b.shape[0] == m)
    return probed(np.linalg.lstsq, [a, b, rcond], None, (n, *b.shape[1:]), (None,), (), (smaller(m, n),))


@implements_each(np.linalg.eig, np.linalg.eigh, np.linalg.eigvals, np.linalg.eigvalsh)
def _eigensolver(function: Any, /, a: Any, *triangle: Any, **options: Any) -> Any:
    """Where the values of a real matrix decide the dtype, the graph expects real results."""
    a = square(a)
    vectors = [a.shape] if function in (np.linalg.eig, np.linalg.eigh) else []
    return probed(function, [a, *triangle], options, a.shape[:-1], *vectors)
