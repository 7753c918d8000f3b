"""The functions of `scipy.linalg`, for single matrices."""

import inspect
from collections.abc import Callable
from typing import Any

from sot_kernels.arrays.convert import asarray
from sot_kernels.arrays.functions.linalg.solvers import square, svd_shapes
from sot_kernels.arrays.probing import probed
from sot_kernels.arrays.registry import implements_named
from sot_kernels.arrays.symbolic import Array, require, smaller

Rule = Callable[..., list[Any]]


def _shapes_of(names: str, arrays: int) -> Callable[[Rule], Rule]:
    """A rule gives the results' shapes. It takes the leading `arrays` arguments, then the others by SciPy's names."""

    def register(rule: Rule) -> Rule:
        @implements_named("scipy.linalg", names)
        def _(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
            given = list(inspect.signature(function).bind(*args, **kwargs).arguments.items())
            operands, options = [_operand(value) for _, value in given[:arrays]], dict(given[arrays:])
            require(not any(value for name, value in options.items() if name.startswith("overwrite")))
            return probed(function, operands, options, *rule(*operands, **options))

        return rule

    return register


def _operand(value: Any) -> Array:
    """SciPy's handling of stacks, empty arrays and small dtypes changes between versions, with warnings."""
    array = asarray(value)
    require(array.ndim in (1, 2) and array.dtype.itemsize >= 4)
    require(array.size > 0)
    return array


@_shapes_of("inv cholesky expm", arrays=1)
def _same(a: Array, **_: Any) -> list[Any]:
    return [square(a).shape]


@_shapes_of("cho_factor", arrays=1)
def _cho_factor(a: Array, **_: Any) -> list[Any]:
    return [square(a).shape, ()]


@_shapes_of("solve solve_triangular", arrays=2)
def _solve(a: Array, b: Array, **_: Any) -> list[Any]:
    require(square(a).shape[0] == b.shape[0])
    return [b.shape]


@implements_named("scipy.linalg", "cho_solve")
def _cho_solve(
    function: Callable[..., Any], c_and_lower: Any, b: Any, overwrite_b: bool = False, check_finite: bool = True
) -> Any:
    require(type(c_and_lower) in (tuple, list) and not overwrite_b)
    c, lower = c_and_lower
    c, b = _operand(c), _operand(b)
    return probed(function, [(c, lower), b], {"check_finite": check_finite}, *_solve(c, b))


@_shapes_of("pinv", arrays=1)
def _pinv(a: Array, return_rank: bool = False, **_: Any) -> list[Any]:
    return [a.shape[::-1], ()] if return_rank else [a.shape[::-1]]


@_shapes_of("svd", arrays=1)
def _svd(a: Array, full_matrices: bool = True, compute_uv: bool = True, **_: Any) -> list[Any]:
    return svd_shapes(a, full_matrices, compute_uv)


@_shapes_of("qr", arrays=1)
def _qr(a: Array, mode: str = "full", pivoting: bool = False, **options: Any) -> list[Any]:
    require(type(mode) is str and mode in ("full", "economic", "r") and "lwork" not in options)
    m, n = a.shape
    k = smaller(m, n) if mode == "economic" else m
    return [(m, k), (k, n), (n,)][mode == "r" : 3 if pivoting else 2]


@implements_named("scipy.linalg", "block_diag")
def _block_diag(function: Callable[..., Any], *blocks: Any) -> Any:
    arrays = [asarray(block) for block in blocks]
    require(bool(arrays) and all(array.ndim <= 2 for array in arrays))
    shapes = [(1, 1, *array.shape)[-2:] for array in arrays]
    return probed(function, arrays, None, [sum(sizes) for sizes in zip(*shapes)])


@implements_named("scipy.linalg", "hankel toeplitz")
def _constant_diagonals(function: Callable[..., Any], c: Any, r: Any = None) -> Any:
    edges = [asarray(c)] if r is None else [asarray(c), asarray(r)]
    for edge in edges:
        require(edge.ndim == 1)
        require(edge.size > 0)
    return probed(function, edges, None, (edges[0].size, edges[-1].size))
