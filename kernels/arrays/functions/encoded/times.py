"""NumPy's functions of whole arrays of dates and durations."""

import functools
from typing import Any

import numpy as np

from sot_kernels.arrays import registry
from sot_kernels.arrays.calls import Returns, call
from sot_kernels.arrays.convert import as_axis, as_count, as_index, asarray, cast, fixed, numeric
from sot_kernels.arrays.elementwise import iota
from sot_kernels.arrays.functions.encoded.arithmetic import apply, counts_in, sample
from sot_kernels.arrays.functions.encoded.values import FUNCTIONS, METHODS, Encoded, can_encode, decode, handles, time
from sot_kernels.arrays.symbolic import Scalar, larger, require, unwrapped
from sot_kernels.ir.graph import FLOAT, INT
from sot_kernels.ir.views import DType

_SAFE_SUM = 2.0**62
_FARTHEST_END = 2**61  # Of a range. It rules out NaT and an overflow.


def _counts(a: Any) -> Any:
    require(isinstance(a, Encoded) and a.is_time and not a.is_scalar)
    return a.data


def _common(*values: Any) -> tuple[DType, list[Any]]:
    """Returns the dtype that holds all these times, and their counts in it."""
    require(
        all(isinstance(each, Encoded) and each.is_time and each.dtype.kind == values[0].dtype.kind for each in values)
    )
    dtype = np.result_type(*(each.dtype for each in values))
    return dtype, [counts_in(each, dtype) for each in values]


def _rearranged(table: dict[Any, Any], key: Any, a: Any, /, *args: Any, **options: Any) -> Any:
    """For a function that only moves its first argument's elements about."""
    require(not any(isinstance(each, Encoded) for each in (*args, *options.values())) and "out" not in options)
    require(len(args) <= 2 or key == "reshape")  # A third may be `out`.
    return time(a.dtype, table[key](_counts(a), *args, **options))


for _function in np.reshape, np.ravel, np.transpose, np.take, np.roll, np.flip, np.repeat, np.tile:
    FUNCTIONS[_function] = functools.partial(_rearranged, registry.FUNCTIONS, _function)
for _name in "reshape", "ravel", "flatten", "transpose", "take", "repeat":
    METHODS[_name] = functools.partial(_rearranged, registry.METHODS, _name)


@handles(np.concatenate)
def _concatenate(arrays: Any, /, axis: Any = 0) -> Any:
    require(isinstance(arrays, list | tuple))
    dtype, counts = _common(*arrays)
    return time(dtype, np.concatenate(list(map(asarray, counts)), axis))


@handles(np.arange)
def _arange(start: Any, stop: Any, step: Any = 1, /) -> Any:
    _common(start, stop)
    require(start.is_scalar and stop.is_scalar and (not isinstance(step, Encoded) or step.dtype.kind == "m"))
    samples = [sample(each)[0] for each in (start, stop, step) if isinstance(each, Encoded)]
    dtype = np.arange(*(each.dtype.type(0, np.datetime_data(each.dtype)) for each in samples[:2]), *samples[2:]).dtype
    first, last, stride = (as_index(counts_in(each, dtype)) for each in (start, stop, step))
    for each in first, last, stride:
        require(each > -_FARTHEST_END)
        require(each < _FARTHEST_END)
    require(stride > 0)
    return time(dtype, iota(as_count(larger((last - first + stride - 1) // stride, 0))) * stride + first)


@handles(np.where)
def _where(condition: Any, yes: Any, no: Any, /) -> Any:
    require(not isinstance(condition, Encoded))
    dtype, counts = _common(yes, no)
    return time(dtype, registry.FUNCTIONS[np.where](condition, *counts))


@handles(np.diff)
def _diff(a: Any, n: Any = 1, axis: Any = -1) -> Any:
    before = (slice(None),) * as_axis(axis, _counts(a).ndim)
    require(fixed(n) >= 0)
    for _ in range(fixed(n)):
        later, earlier = (time(a.dtype, a.data[(*before, part)]) for part in (slice(1, None), slice(-1)))
        a = apply(np.subtract, later, earlier)
    return a


# Taking 1 away moves NaT from the least int64 to the greatest. It wins every extreme, and is sorted last.
@handles(np.min, np.amin, method="min")
def _min(a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    return time(a.dtype, _counts(a).min(axis, keepdims=keepdims))


@handles(np.max, np.amax, method="max")
def _max(a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    return time(a.dtype, (_counts(a) - 1).max(axis, keepdims=keepdims) + 1)


@handles(np.argmin, method="argmin")
def _argmin(a: Any, axis: Any = None) -> Any:
    return _counts(a).argmin(axis)


@handles(np.argmax, method="argmax")
def _argmax(a: Any, axis: Any = None) -> Any:
    return (_counts(a) - 1).argmax(axis)


@handles(np.sort)
def _sort(a: Any, axis: Any = -1) -> Any:
    return time(a.dtype, np.sort(_counts(a) - 1, axis) + 1)


@handles(np.argsort, method="argsort")
def _argsort(a: Any, *, kind: Any = None) -> Any:
    """NumPy sorts times by another algorithm than integers, which shows in the order of ties."""
    require(_counts(a).ndim == 1)
    return call(_real_argsort, [a.data, a.dtype, kind], returns=Returns(INT, a.shape))


def _real_argsort(counts: Any, dtype: DType, kind: Any) -> Any:
    return decode(counts, dtype).argsort(kind=kind)


@handles(np.searchsorted, method="searchsorted")
def _searchsorted(a: Any, v: Any, side: Any = "left") -> Any:
    _counts(a)
    dtype, counts = _common(a, v)
    shape = v.shape or None
    return call(_real_searchsorted, [*counts, dtype, side], returns=Returns(INT, shape))


def _real_searchsorted(counts: Any, wanted: Any, dtype: DType, side: Any) -> Any:
    return decode(counts, dtype).searchsorted(decode(wanted, dtype), side)


def _summable(a: Any) -> Any:
    """NaT is large enough to fail the check against overflow, so it too is left to NumPy."""
    counts = _counts(a)
    require(a.dtype.kind == "m")
    require(abs(counts.astype(FLOAT)).sum() < _SAFE_SUM)
    return counts


@handles(np.sum, method="sum")
def _sum(a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    return time(a.dtype, _summable(a).sum(axis, keepdims=keepdims))


@handles(np.cumsum, method="cumsum")
def _cumsum(a: Any, axis: Any = None) -> Any:
    return time(a.dtype, _summable(a).cumsum(axis))


@handles(np.mean, method="mean")
def _mean(a: Any, axis: Any = None) -> Any:
    counts = _counts(a)
    return apply(np.divide, _sum(a, axis), counts.size if axis is None else counts.shape[as_axis(axis, counts.ndim)])


@handles(method="astype")
def _astype(a: Any, dtype: Any) -> Any:
    dtype = np.dtype(dtype)
    if dtype.kind not in "Mm":
        require(a.is_time and dtype.kind in "iuf")
        return a.data.astype(dtype)
    require(can_encode(dtype) and (not isinstance(a, Encoded) or a.dtype.kind == dtype.kind))
    if isinstance(a, Encoded):
        dtype = sample(a).astype(dtype).dtype
    else:
        dtype = sample(numeric(a)).astype(dtype).dtype
        require(np.datetime_data(dtype)[0] != "generic")
    is_scalar = a.is_scalar if isinstance(a, Encoded) else isinstance(numeric(a), Scalar)
    counts = counts_in(a, dtype)
    return time(dtype, counts if is_scalar else asarray(counts).astype(INT))


@handles(method="view")
def _view(a: Any, dtype: Any) -> Any:
    dtype, counts = np.dtype(dtype), _counts(a) if isinstance(a, Encoded) else a
    if dtype.kind not in "Mm":
        return counts.view(dtype)
    require(can_encode(dtype) and np.datetime_data(dtype)[0] != "generic" and counts.ndim > 0)
    return time(dtype, counts.view(INT))


def scalar(cls: Any, value: Any, *unit: Any) -> Encoded:
    """`np.datetime64(value, unit)` or `np.timedelta64(value, unit)`."""
    if isinstance(value, Encoded):
        require(value.is_scalar and value.dtype.type is cls)
        dtype = cls(sample(value)[0], *unit).dtype
        return time(dtype, counts_in(value, dtype))
    if type(value) in (str, int):
        require(type(value) is int or value.strip().lower() not in ("now", "today"))
        real = cls(value, *unit)
        return time(real.dtype, numeric(real.view(INT)))
    require(numeric(value).dtype.kind == "i" and unwrapped(value) is value and not numeric(value).ndim)
    example = sample(value)
    return time(cls(example if type(example) is int else example[0], *unit).dtype, cast(numeric(value), INT))
