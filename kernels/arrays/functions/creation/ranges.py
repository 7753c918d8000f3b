"""Evenly spaced numbers."""

import itertools
from typing import Any

import numpy as np

from sot_kernels.arrays.convert import (
    as_count,
    as_dtype,
    as_index,
    asarray,
    cast,
    has_symbols,
    numeric,
    result_type,
    weak_type,
)
from sot_kernels.arrays.elementwise import iota
from sot_kernels.arrays.registry import implements
from sot_kernels.arrays.symbolic import Array, as_size, larger, require, unwrapped
from sot_kernels.ir import sizes
from sot_kernels.ir.graph import FLOAT, INT
from sot_kernels.ir.views import DType

_LARGEST_TABLE = 2**14  # A longer constant range is computed each time, rather than kept with the graph.
_EXACT_IN_FLOAT32 = 2**24


def real_scalar(value: Any) -> Any:
    number = unwrapped(numeric(value))
    require(number.ndim == 0 and number.dtype.kind in "iuf")
    return number


@implements(np.arange)
def arange(*ends: Any, stop: Any = None, step: Any = None, dtype: Any = None, **named: Any) -> Array:
    require(set(named) <= {"start"} and not (named and (ends or stop is None)) and not (stop is not None and ends[1:]))
    given = [*ends, *named.values(), *[stop] * (stop is not None)]
    require(1 <= len(given) <= (3 if step is None else 2))
    start, stop, step = (*[0] * (len(given) == 1), *given, 1 if step is None else step)[:3]
    dtypes = {real_scalar(end).dtype for end in (start, stop, step)}
    wanted = None if dtype is None else as_dtype(dtype)
    if all(each.kind == "i" for each in dtypes) and (wanted is None or wanted.kind in "iuf"):
        start, stop, step = map(as_index, (start, stop, step))
        # NumPy subtracts and adds the ends in their own dtypes.
        for limits, value in itertools.product(
            map(np.iinfo, dtypes - {INT}), (start, stop, step, stop - start, start + step)
        ):
            require(value >= limits.min)
            require(value <= limits.max)
        return _counted(start, stop, step, INT if wanted is None else wanted)
    if not has_symbols([*given, step]) and (stop - start) * np.sign(step) <= _LARGEST_TABLE * abs(step):
        return asarray(np.arange(start, stop, step, dtype=dtype))
    require(FLOAT in dtypes and dtypes <= {INT, FLOAT} and (wanted is None or wanted == FLOAT))
    return _stepped(start, stop, step)


def _counted(start: Any, stop: Any, step: Any, dtype: DType) -> Array:
    most = min(np.iinfo(dtype).max, sizes.LARGEST_SIZE) if dtype.kind in "iu" else sizes.LARGEST_SIZE
    most = _EXACT_IN_FLOAT32 if dtype == np.float32 else most
    least = 0 if dtype.kind == "u" else -most // 2  # So that the span fits too.
    for end in start, stop, start + step:
        require(end <= most)
        require(end >= least)
    require(dtype != np.float32 or stop - start <= most)
    require(dtype != np.float32 or start - stop <= most)
    require(step != 0)
    span, stride = (stop - start, step) if step > 0 else (start - stop, -step)
    values: Any = iota(as_count((larger(span, 0) + stride - 1) // stride))
    values = values if as_size(step) == 1 else values * step
    return asarray(values if as_size(start) == 0 else values + start, dtype)


def _stepped(*ends: Any) -> Array:
    """NumPy stores the first two values, and continues with their difference."""
    for end in map(real_scalar, ends):
        require(end.dtype == FLOAT or (end <= sizes.LARGEST_SIZE) & (end >= -sizes.LARGEST_SIZE))
    start, stop, step = (cast(real_scalar(end), FLOAT) for end in ends)
    ratio = (stop - start) / step
    require((abs(ratio) < sizes.LARGEST_SIZE >> 10) & ((ratio != 0) | (stop == start)) & np.isfinite(step))
    positions = iota(as_count(np.maximum(np.ceil(ratio), 0).astype(INT)))
    second = start + step
    values = start + positions * (second - start)
    return asarray(np.where(positions > 1, values, np.where(positions == 0, start, second)))


@implements(np.linspace)
def linspace(
    start: Any, stop: Any, num: Any = 50, endpoint: bool = True, retstep: bool = False, dtype: Any = None
) -> Any:
    """Between two real numbers."""
    inexact = result_type(start, stop, 1.0)
    start, stop = (cast(real_scalar(end), inexact) for end in (start, stop))
    num = as_count(num)
    require(inexact == FLOAT or num <= _EXACT_IN_FLOAT32)
    intervals = num - 1 if endpoint else num
    positions, span = iota(num), stop - start
    if intervals > 0:
        step = span / intervals
        require((step != 0) | (span == 0))  # NumPy has another formula for a step that underflows.
        values = positions.astype(inexact) * step + start
        values = np.where(positions == intervals, stop, values) if endpoint else values
    else:
        step, values = np.nan, positions.astype(inexact) * span + start
    if dtype is not None:
        values = cast(np.floor(values) if as_dtype(dtype).kind in "iu" else values, as_dtype(dtype))
    return (values, step) if retstep else values


@implements(np.logspace)
def _logspace(start: Any, stop: Any, num: Any = 50, endpoint: bool = True, base: Any = 10.0) -> Any:
    require(all(weak_type(each) in (int, float) for each in (start, stop, base)))
    return np.power(base, linspace(start, stop, num, endpoint))
