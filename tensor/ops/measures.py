"""Norms of matrices, distances and covariances."""

import math
from collections.abc import Sequence
from typing import Any

from tensor.core import Tensor, describe
from tensor.ops import reduction
from tensor.ops.arguments import as_axes, as_axis, is_label, refuse
from tensor.ops.complex_numbers import real
from tensor.ops.creation import ones, triu_indices
from tensor.ops.decompositions import svdvals
from tensor.ops.define import composite, signature
from tensor.ops.elementwise import abs, clip, sqrt
from tensor.ops.indexing import gather
from tensor.ops.operands import cast, floating
from tensor.ops.products import matmul
from tensor.ops.reduction import vector_norm
from tensor.ops.search import where
from tensor.ops.shape import moveaxis, squeeze, t, unbind, unsqueeze
from tensor.ops.solving import adjoint, inv
from tensor.ops.views import diagonal

__all__ = ["cdist", "dist", "norm", "pdist", "renorm"]


@composite
def matrix_norm(
    x: Tensor, p: Any = "fro", axis: Sequence[int] = (-2, -1), keepdim: bool = False, name: str | None = None
) -> Tensor:
    """`p` is "fro", "nuc", or 1, 2 or infinity with either sign."""
    axes = as_axes(axis, x.ndim)
    if len(set(axes)) != 2 or len(axes) != 2:
        raise ValueError(f"matrix_norm({describe(x)}): it needs two different axes, not {axis}")
    if p not in ("fro", "nuc", 1, -1, 2, -2, math.inf, -math.inf):
        raise ValueError(f"matrix_norm: p must be 'fro', 'nuc', or 1, 2 or inf with either sign, not {p!r}")
    if p == "fro":
        return vector_norm(x, 2, axes, keepdim)
    x = moveaxis(floating(x), axes, (-2, -1))
    values = svdvals(x) if p in ("nuc", 2, -2) else reduction.sum(abs(x), -2 if p in (1, -1) else -1)
    result = reduction.sum(values, -1) if p == "nuc" else (reduction.max if p > 0 else reduction.min)(values, -1)
    return unsqueeze(result, sorted(axes)) if keepdim else result


@composite
def norm(
    x: Tensor,
    p: Any = None,
    axis: Any = None,
    keepdim: bool = False,
    out: None = None,
    dtype: Any = None,
    name: str | None = None,
) -> Tensor:
    """Returns a matrix norm if two axes are named, and otherwise a vector norm."""
    refuse("norm", "out", not is_label(out))
    x = x if dtype is None else cast(x, dtype)
    if p is None or p == "fro":
        return vector_norm(x, 2, axis, keepdim)
    if p == "nuc" or (axis is not None and len(as_axes(axis, x.ndim)) > 1):
        return matrix_norm(x, p, as_axes(axis, x.ndim), keepdim)
    return vector_norm(x, p, axis, keepdim)


@composite
def cond(x: Tensor, p: Any = None, name: str | None = None) -> Tensor:
    if p not in (None, 2, -2):
        return matrix_norm(x, p) * matrix_norm(inv(x), p)
    values = svdvals(x)
    return values[..., -1] / values[..., 0] if p == -2 else values[..., 0] / values[..., -1]


def dist(x: Tensor, y: Tensor, p: float = 2, name: str | None = None) -> Tensor:
    return vector_norm(x - y, p)


@composite
def cdist(
    x: Tensor,
    y: Tensor,
    p: float = 2.0,
    compute_mode: str = "use_mm_for_euclid_dist_if_necessary",
    name: str | None = None,
) -> Tensor:
    """Returns the distance from each row of `x` to each of `y`.

    A matrix product is faster for many rows, and less exact for near ones. By default it serves above 25 rows.
    """
    if x.ndim < 2 or y.ndim < 2 or x._data.shape[-1] != y._data.shape[-1] or p < 0:
        raise ValueError(f"{signature('cdist', (x, y))}: it needs rows of one length, and a p of at least 0")
    modes = ("donot_use_mm_for_euclid_dist", "use_mm_for_euclid_dist", "use_mm_for_euclid_dist_if_necessary")
    if compute_mode not in modes:
        raise ValueError(f"cdist: compute_mode must be one of {modes}, not {compute_mode!r}")
    is_large = compute_mode == modes[2] and (x._data.shape[-2] > 25 or y._data.shape[-2] > 25)
    if p != 2 or not (is_large or compute_mode == modes[1]):
        return vector_norm(unsqueeze(x, -2) - unsqueeze(y, -3), p, -1)
    lengths = reduction.sum(x * x, -1, keepdim=True) + unsqueeze(reduction.sum(y * y, -1), -2)
    squares = lengths - 2 * matmul(x, y, transpose_y=True)
    return where(squares <= 0, 0.0, sqrt(where(squares <= 0, 1.0, squares)))


@composite
def pdist(x: Tensor, p: float = 2.0, name: str | None = None) -> Tensor:
    """Returns the distance within each pair of rows."""
    if x.ndim != 2:
        raise ValueError(f"pdist({describe(x)}): the operand must be a matrix")
    first, second = unbind(triu_indices(x._data.shape[0], None, 1))
    return vector_norm(gather(x, first) - gather(x, second), p, -1)


@composite
def renorm(x: Tensor, p: float, axis: int, max_norm: float) -> Tensor:
    """Scales down each slice along the axis whose norm exceeds `max_norm`."""
    others = [each for each in range(x.ndim) if each != as_axis(axis, x.ndim)]
    norms = vector_norm(x, p, others, True) if others else abs(x)
    return x * (max_norm / clip(norms, max_norm))


@composite
def cov(
    x: Tensor,
    rowvar: bool = True,
    ddof: bool = True,
    fweights: Tensor | None = None,
    aweights: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """`fweights` say how often each observation occurs, and `aweights` how much it matters."""
    if x.ndim not in (1, 2):
        raise ValueError(f"cov({describe(x)}): the operand must be a vector or a matrix")
    rows = floating(unsqueeze(x, 0) if x.ndim == 1 else x if rowvar else t(x))
    even = ones(rows._data.shape[1:], rows.dtype)
    counts, importance = (even if each is None else cast(each, rows.dtype) for each in (fweights, aweights))
    if counts._data.shape != even._data.shape or importance._data.shape != even._data.shape:
        raise ValueError(f"{signature('cov', (x, fweights, aweights))}: there must be one weight for each observation")
    weights = counts * importance
    total = reduction.sum(weights)
    centered = rows - reduction.sum(rows * weights, 1, keepdim=True) / total
    divisor = total - reduction.sum(weights * importance) / total if ddof else total
    return squeeze(matmul(centered * weights, adjoint(centered)) / divisor)


@composite
def corrcoef(x: Tensor, rowvar: bool = True, name: str | None = None) -> Tensor:
    covariance = cov(x, rowvar)
    if not covariance.ndim:
        return covariance / covariance
    spread = sqrt(real(diagonal(covariance)))
    result = covariance / spread / unsqueeze(spread, 1)
    return result if result._data.dtype.kind == "c" else clip(result, -1.0, 1.0)
