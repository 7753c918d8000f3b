"""Statistics that order or count elements, or that skip NaNs."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tensor.core import Tensor, arrays, describe
from tensor.core.arrays import Array
from tensor.ops import reduction
from tensor.ops.arguments import as_axes, as_axis, as_int, require_axis
from tensor.ops.creation import arange, detach, zeros
from tensor.ops.define import composite, primitive, signature
from tensor.ops.elementwise import ceil, clip, floor, lerp, round
from tensor.ops.indexing import getitem, replaced, take_along_axis
from tensor.ops.logic import isnan
from tensor.ops.operands import cast, floating, require_integers
from tensor.ops.scans import cummax
from tensor.ops.search import argmax, argsort, where
from tensor.ops.shape import along, concat, reshape, roll, squeeze, stack
from tensor.ops.views import merged_last

__all__ = [
    "bincount", "count_nonzero", "histogram", "histogram_bin_edges", "kthvalue", "median", "mode", "nanmean",
    "nanmedian", "nanquantile", "nansum", "quantile",
]  # fmt: skip

_ROUNDINGS: dict[str, Any] = {"lower": floor, "higher": ceil, "nearest": round}
_INTERPOLATIONS = ("linear", "midpoint", *_ROUNDINGS)


def nansum(x: Tensor, axis: Any = None, dtype: Any = None, keepdim: bool = False, name: str | None = None) -> Tensor:
    return reduction.sum(where(isnan(x), 0, x), axis, dtype, keepdim)


def nanmean(x: Tensor, axis: Any = None, keepdim: bool = False, name: str | None = None) -> Tensor:
    x = floating(x)
    return nansum(x, axis, None, keepdim) / reduction.sum(~isnan(x), axis, x.dtype, keepdim)


def count_nonzero(x: Tensor, axis: Any = None, keepdim: bool = False, name: str | None = None) -> Tensor:
    return reduction.sum(cast(detach(x), "bool"), axis, None, keepdim)


class _Ordered:
    """A tensor's elements in rising order along a last axis, which stands for some axes. NaNs come last."""

    def __init__(self, label: str, x: Tensor, axis: Any, keepdim: bool, skips_nan: bool) -> None:
        axes, sizes = as_axes(axis, x.ndim), enumerate(x._data.shape)
        self.shape = [1 if at in axes else size for at, size in sizes if keepdim or at not in axes]
        self.rows = merged_last(x, axes)
        if self.rows._data.shape[-1] == 0:
            raise ValueError(f"{label}({describe(x)}): there are no elements to choose from")
        self.order, self.skips_nan = argsort(self.rows), skips_nan
        self.last = reduction.sum(~isnan(self.rows), -1, keepdim=True) - 1  # The rank of the greatest number.

    def positions(self, ranks: Tensor) -> Tensor:
        """Returns where the elements of these ranks lie, or where a NaN that counts does."""
        ranks = clip(cast(ranks, "int64"), 0)
        if not self.skips_nan:
            ranks = where(self.last == self.rows._data.shape[-1] - 1, ranks, self.last + 1)
        return take_along_axis(self.order, ranks, -1)

    def values(self, ranks: Tensor) -> Tensor:
        return reshape(take_along_axis(self.rows, self.positions(ranks), -1), self.shape)

    def quantile(self, q: Any, interpolation: str) -> Tensor:
        rank = cast(self.last, "float64") * q
        if interpolation in _ROUNDINGS:
            return self.values(_ROUNDINGS[interpolation](rank))
        below, above = self.values(floor(rank)), self.values(ceil(rank))
        if interpolation == "midpoint":
            return (below + above) / 2
        return lerp(below, above, cast(reshape(rank - floor(rank), self.shape), below.dtype))


def _median(label: str, x: Tensor, axis: Any, keepdim: bool, mode: str) -> Any:
    if mode not in ("avg", "min"):
        raise ValueError(f"{label}: mode must be 'avg' or 'min', not {mode!r}")
    ordered = _Ordered(label, floating(x) if mode == "avg" else x, axis, keepdim, label == "nanmedian")
    if mode == "avg":
        return ordered.quantile(0.5, "midpoint")
    middle = ordered.last // 2
    values = ordered.values(middle)
    return (values, reshape(ordered.positions(middle), ordered.shape)) if arrays.is_int(axis) else values


@composite
def median(x: Tensor, axis: Any = None, keepdim: bool = False, mode: str = "avg", name: str | None = None) -> Any:
    """Of an even count, "avg" gives the mean of the middle two. "min" gives the lesser, and along an axis its index."""
    return _median("median", x, axis, keepdim, mode)


@composite
def nanmedian(x: Tensor, axis: Any = None, keepdim: bool = False, mode: str = "avg", name: str | None = None) -> Any:
    return _median("nanmedian", x, axis, keepdim, mode)


def _quantile(label: str, x: Tensor, q: Any, axis: Any, keepdim: bool, interpolation: str) -> Tensor:
    if interpolation not in _INTERPOLATIONS:
        raise ValueError(f"{label}: interpolation must be one of {_INTERPOLATIONS}, not {interpolation!r}")
    levels = list(q) if isinstance(q, Sequence) or (isinstance(q, Tensor) and q.ndim) else [q]
    levels = [cast(each, "float64") if isinstance(each, Tensor) else each for each in levels]
    if not levels or any(each < 0 or each > 1 for each in levels if not isinstance(each, Tensor)):
        raise ValueError(f"{label}: q must hold numbers from 0 to 1, not {q}")
    ordered = _Ordered(label, floating(x), axis, keepdim, label == "nanquantile")
    results = [ordered.quantile(each, interpolation) for each in levels]
    return stack(results) if len(results) > 1 else results[0]


@composite
def quantile(
    x: Tensor, q: Any, axis: Any = None, keepdim: bool = False, interpolation: str = "linear", name: str | None = None
) -> Tensor:
    """For several `q`, the results lie along a new first axis."""
    return _quantile("quantile", x, q, axis, keepdim, interpolation)


@composite
def nanquantile(x: Tensor, q: Any, axis: Any = None, keepdim: bool = False, interpolation: str = "linear") -> Tensor:
    return _quantile("nanquantile", x, q, axis, keepdim, interpolation)


def _chosen(x: Tensor, indices: Tensor, axis: int, keepdim: bool) -> tuple[Tensor, Tensor]:
    values = take_along_axis(x, indices, axis)
    return (values, indices) if keepdim else (squeeze(values, axis), squeeze(indices, axis))


@composite
def kthvalue(
    x: Tensor, k: int, axis: int | None = None, keepdim: bool = False, name: str | None = None
) -> tuple[Tensor, Tensor]:
    """Returns the kth least element, counted from 1, and its index."""
    require_axis("kthvalue", x)
    axis, k = as_axis(-1 if axis is None else axis, x.ndim), as_int(k)
    if k < 1 or k > x._data.shape[axis]:
        raise ValueError(f"kthvalue({describe(x)}): k must be from 1 to the size of axis {axis}, not {k}")
    return _chosen(x, getitem(argsort(x, axis), along(axis, slice(k - 1, k))), axis, keepdim)


@composite
def mode(x: Tensor, axis: int = -1, keepdim: bool = False, name: str | None = None) -> tuple[Tensor, Tensor]:
    """Returns the least of the most frequent elements, and the index of its last occurrence."""
    require_axis("mode", x)
    axis = as_axis(axis, x.ndim)
    order = argsort(x, axis)
    rising = take_along_axis(detach(x), order, axis)
    ranks = reshape(arange(x._data.shape[axis]), [-1] + [1] * (x.ndim - 1 - axis))
    run_starts = cummax(where(rising != roll(rising, 1, axis), ranks, 0), axis)[0]
    return _chosen(x, take_along_axis(order, argmax(ranks - run_starts, axis, True), axis), axis, keepdim)


@primitive
def _bincount(x: Array, *, least: int) -> Array:
    return np.bincount(x, minlength=least)


def bincount(x: Tensor, weights: Tensor | None = None, minlength: Any = 0, name: str | None = None) -> Tensor:
    require_integers("bincount", x)
    counts = _bincount(x, least=as_int(minlength))
    if weights is None:
        return counts
    if weights.shape != x.shape:
        raise ValueError(f"{signature('bincount', (x, weights))}: there must be one weight for each element")
    weights = weights if weights._data.dtype.kind == "f" else cast(weights, "float64")
    return replaced(cast(counts * 0, weights.dtype), x, weights, add=True)


@composite
def histogram_bin_edges(
    input: Tensor, bins: int = 100, min: float = 0.0, max: float = 0.0, name: str | None = None
) -> Tensor:
    return cast(_edges(input, bins, min, max), "float32")


def _edges(x: Tensor, bins: int, least: Any, greatest: Any) -> Tensor:
    """Equal bounds mean those of the data, which are widened if they are equal too."""
    if bins < 1 or greatest < least:
        raise ValueError(f"histogram: it needs bins of at least 1 and min <= max, not {bins}, {least} and {greatest}")
    if least == greatest:
        wide = cast(detach(x), "float64")
        margin = cast(wide.min() == wide.max(), "float64")
        least, greatest = wide.min() - margin, wide.max() + margin
    inner = arange(bins, dtype="float64") * (greatest - least) / bins + least
    return concat([inner, zeros([1], "float64") + greatest])


@primitive
def _histogram(x: Array, edges: Array, weight: Array | None) -> Array:
    return np.histogram(x, edges, weights=weight)[0]


@composite
def histogram(
    input: Tensor,
    bins: int = 100,
    min: float = 0.0,
    max: float = 0.0,
    weight: Tensor | None = None,
    density: bool = False,
    name: str | None = None,
) -> Tensor:
    edges = _edges(input, bins, min, max)
    counts = _histogram(input, edges, weight)
    if density:
        return cast(cast(counts, "float64") / (reduction.sum(counts) * (edges[1] - edges[0])), "float32")
    return counts if weight is None else cast(counts, "float32")
