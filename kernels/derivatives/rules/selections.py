"""The derivatives of the calls that pick or rearrange elements, or interpolate between those that they pick."""

import functools
import math
from typing import Any

import numpy as np

from sot_kernels.arrays.calls import Spelled
from sot_kernels.arrays.convert import as_axes, asarray, numeric
from sot_kernels.arrays.elementwise import iota
from sot_kernels.arrays.functions.creation.filled import zeros
from sot_kernels.arrays.registry import lookup
from sot_kernels.derivatives.region import NoDerivative
from sot_kernels.derivatives.rules import Adjoints, reverses
from sot_kernels.derivatives.rules.arrays import added_along
from sot_kernels.derivatives.rules.elementwise import conj, over, times

_STEPPED = "lower", "higher", "nearest", "midpoint", "inverted_cdf", "averaged_inverted_cdf", "closest_observation"


def again(function: Any, *args: Any, **kwargs: Any) -> Any:
    """Calls a library function on symbolic arrays, which not all of them would pass on."""
    implementation = lookup(function)
    assert implementation
    return implementation(*args, **kwargs)


def _added(count: Any, places: Any, g: Any) -> Any:
    total = zeros(count, g.dtype)
    np.add.at(total, asarray(places), g)
    return total


def _moving(function: Any, g: Any, arrays: list[Any], *args: Any) -> Adjoints:
    """Finds where the elements went by giving the function their numbers. The number 0 stands for a zero it adds."""
    numbers, ends = [], [1]
    for array in arrays:
        numbers.append((iota(array.size) + ends[-1]).reshape(array.shape))
        ends.append(ends[-1] + array.size)
    total = _added(ends[-1], again(function, *numbers, *args), g)
    for array, start, end in zip(arrays, ends, ends[1:]):
        yield array, functools.partial(np.reshape, total[start:end], array.shape)


@reverses("numpy.repeat numpy.delete")
def _rearranged(function: Any, g: Any, out: Any, a: Any, *args: Any) -> Adjoints:
    return _moving(function, g, [a], *args)


@reverses("scipy.block_diag scipy.hankel scipy.toeplitz")
def _assembled(function: Any, g: Any, out: Any, *arrays: Any) -> Adjoints:
    if function.__name__ != "toeplitz" or len(arrays) == 2:
        return _moving(function, g, list(arrays))
    (_, by_column), (_, by_row) = _moving(function, g, [*arrays, *arrays])  # The first row is the column's conjugate.
    return [(arrays[0], lambda: by_column() + conj(by_row()))]


@reverses("numpy.sort numpy.partition")
def _sorted(function: Any, g: Any, out: Any, a: Any, *args: Any, **options: Any) -> Adjoints:
    axis = args[0] if function is np.sort else args[1]
    rows, axis = (a.reshape(-1), 0) if axis is None else (a, int(axis))
    if function is np.partition:  # The order within each part is NumPy's own affair.
        g = np.take_along_axis(g, np.argsort(out, axis, "stable"), axis)
    yield a, lambda: added_along(rows.shape, np.argsort(rows, axis, "stable"), g, axis).reshape(a.shape)


@reverses("numpy.unique", has_several=True)
def _unique(function: Any, g: Any, out: Any, ar: Any, *args: Any, **options: Any) -> Adjoints:
    """Equal elements share the adjoint."""
    if not options:
        axis = args[-1]
        _, inverse, counts = np.unique(ar, return_inverse=True, return_counts=True, axis=axis)
        if axis is None:
            yield ar, lambda: g[0][inverse] / counts[inverse]
        else:
            yield ar, lambda: np.moveaxis(np.moveaxis(g[0], axis, -1)[..., inverse] / counts[inverse], -1, axis)


@reverses("numpy.median")
def _median(function: Any, g: Any, out: Any, a: Any, axis: Any, keepdims: bool) -> Adjoints:
    return _quantile(np.quantile, g, out, a, 0.5, axis, "linear", keepdims)


@reverses("numpy.quantile numpy.percentile")
def _quantile(function: Any, g: Any, out: Any, a: Any, q: Any, axis: Any, method: str, keepdims: bool) -> Adjoints:
    axes = as_axes(axis, a.ndim)
    order = [*(each for each in range(a.ndim) if each not in axes), *axes]
    turned, count = a.transpose(order), math.prod(a.shape[each] for each in axes)
    rows = turned.reshape(-1, count)
    # A quantile of the ranks says between which two elements that of the data lies.
    levels = asarray(q).reshape(-1)
    rank = function(iota(count).astype(np.float64), levels, method=method)
    below = np.floor(rank).astype(np.int64)
    above, weight = np.minimum(below + 1, count - 1), rank - below
    ranked, g = np.argsort(rows, -1, "stable"), asarray(g).reshape(levels.size, rows.shape[0]).T

    def by_data() -> Any:
        total = added_along(rows.shape, ranked[:, below], g * (1 - weight), 1)
        total = total + added_along(rows.shape, ranked[:, above], g * weight, 1)
        return total.reshape(turned.shape).transpose(np.argsort(order).tolist())

    def by_level() -> Any:
        low, high = (np.take_along_axis(rows, ranked[:, each], 1) for each in (below, above))
        slope = (count - 1) / (100 if function is np.percentile else 1)
        return (times(g, high - low).sum(0) * slope).reshape(asarray(q).shape)

    yield a, by_data
    if method == "linear":
        yield q, by_level
    elif method in _STEPPED:
        yield q, lambda: None


@reverses("numpy.interp")
def _interp(function: Any, g: Any, out: Any, x: Any, xp: Any, fp: Any, left: Any, right: Any, period: Any) -> Adjoints:
    points, g, count = asarray(x).reshape(-1), asarray(g).reshape(-1), xp.size
    knots = xp
    source: Any = iota(count)
    if period is not None:
        points, wrapped, left, right = points % abs(period), xp % abs(period), None, None
        source = np.argsort(wrapped)
        knots = wrapped[source]
        knots = np.concatenate([knots[-1:] - abs(period), knots, knots[:1] + abs(period)])
        source = np.concatenate([source[-1:], source, source[:1]])
    last = knots.size - 1
    low = np.maximum(np.minimum(np.searchsorted(knots, points, "right") - 1, last - 1), 0)
    high = np.minimum(low + 1, last)
    is_left, is_right = points < knots[0], points > knots[-1]
    width = knots[high] - knots[low]
    width = np.where(width == 0, 1, width)
    weight = np.where(is_left, 0, np.where(is_right, 1, (points - knots[low]) / width))
    by_point = over(times(np.where(is_left | is_right, 0, g), fp[source[high]] - fp[source[low]]), width)
    inside = np.where((is_left & (left is not None)) | (is_right & (right is not None)), 0, g)

    def to_knots(amount: Any) -> Any:
        return _added(count, source[low], times(amount, 1 - weight)) + _added(
            count, source[high], times(amount, weight)
        )

    yield x, lambda: by_point.reshape(numeric(x).shape)
    yield xp, lambda: to_knots(-by_point)
    yield fp, lambda: to_knots(inside)
    yield left, lambda: np.where(is_left, g, 0).sum()
    yield right, lambda: np.where(is_right, g, 0).sum()


def _is_only_counted(position: int | str, call: Spelled) -> bool:
    """The data only choose their bins, unless they also set the edges."""
    _, _, limits, density, _ = call.args
    return position in (0, 1) and not density and (call.function is not np.histogram or limits is not None)


@reverses("numpy.histogram sot_kernels._counts", has_several=True, is_stepwise=_is_only_counted)
def _histogram(
    function: Any, g: Any, out: Any, a: Any, bins: Any, limits: Any, density: bool, weights: Any
) -> Adjoints:
    if density and g[0] is not None:
        raise NoDerivative("np.histogram with density=True has no derivative here; divide the counts yourself")
    edges, by_count, by_edge = (out[1], *g) if function is np.histogram else (bins, g[0], None)
    count = edges.size - 1

    def by_weights() -> Any:
        places = np.clip(np.searchsorted(edges, a, "right") - 1, 0, count - 1)
        return None if by_count is None else np.where((a >= edges[0]) & (a <= edges[-1]), by_count[places], 0)

    def by_end(which: int) -> Any:
        share = iota(count + 1) / count
        return None if by_edge is None else (by_edge * (share if which else 1 - share)).sum()

    def by_data() -> Any:
        ends = [(a == a.min()).astype(edges.dtype), (a == a.max()).astype(edges.dtype)]
        return None if by_edge is None else sum(each / each.sum() * by_end(at) for at, each in enumerate(ends))

    yield weights, by_weights
    yield a, by_data
    for which, end in enumerate(limits if isinstance(limits, list | tuple) else ()):
        yield end, functools.partial(by_end, which)
