"""Structured arrays, records, dates and durations, as the tracer holds them.

One from outside stays an Input, so it keeps its identity, and the graph takes a plain view of it that is made beside
the guards. One that the trace computes is a stand-in with two fields: the plain numbers, and the dtype that they have.
"""

from typing import Any

import numpy as np

from sot.tracer.calls import call
from sot.tracer.heap import lists
from sot.tracer.polyfills import encoded as stand_ins
from sot.tracer.polyfills.iterators import RangeIterator
from sot.tracer.trace import Trace
from sot.tracer.values import Input, Made, Value, has_type_in
from sot_kernels.arrays.functions.encoded.values import can_encode, encode, interned, is_interned_as
from sot_kernels.arrays.trapping import refusing_warnings
from sot_kernels.errors import Unsupported
from sot_kernels.ir.views import DType

_SCALARS = {"V": stand_ins.Record, "M": stand_ins.Date, "m": stand_ins.Duration}
_DTYPES = {"V": stand_ins.RecordType, "M": stand_ins.DateType, "m": stand_ins.DurationType}
_STAND_INS = (stand_ins.EncodedArray, *_SCALARS.values())
_REAL = frozenset({np.ndarray, np.void, np.datetime64, np.timedelta64})
_REAL_DTYPES = np.dtypes.VoidDType, np.dtypes.DateTime64DType, np.dtypes.TimeDelta64DType


def is_encoded(value: Value) -> bool:
    """It adds no guard, since whatever is done with the value next guards its type."""
    if type(value) is Input:
        real = value.value
        if not has_type_in(real, _REAL) or real.dtype.kind not in "VMm":
            return False
        return can_encode(real.dtype) and not (type(real) is np.void and real.flags.owndata)
    return type(value) is Made and any(value.cls is each for each in _STAND_INS)


def is_dtype(value: Value) -> bool:
    if type(value) is Input:
        return any(type(value.value) is each for each in _REAL_DTYPES) and can_encode(value.value)
    return type(value) is Made and any(value.cls is each for each in _DTYPES.values())


def real_type(t: Trace, value: Value) -> Any:
    return t.type_of(value) if type(value) is Input else value.cls.stands_for


def dtype_of(t: Trace, value: Value) -> DType:
    """Returns the dtype of an encoded value, or the one that a value for a dtype is."""
    if type(value) is Made:
        return t.state.heap[value]["dtype"]  # type: ignore[no-any-return]
    t.type_of(value)
    template, real = ("{}", value.value) if is_dtype(value) else ("{}.dtype", value.value.dtype)
    dtype = interned(real)
    t.guards.require(f"{{}}({template}, {{}})", is_interned_as, value, dtype)
    return dtype


def data_of(t: Trace, value: Value) -> Value:
    """Returns the plain numbers of an encoded value."""
    if type(value) is Made:
        return t.state.heap[value]["data"]
    dtype = dtype_of(t, value)
    return t.inputs.read(encode(value.value, dtype), "{}({}, {})", encode, value, dtype, derived=True)


def new(t: Trace, dtype: DType, data: Value, is_scalar: bool) -> Made:
    if dtype.type is np.longlong:
        return t.new(stand_ins.LongLong if is_scalar else stand_ins.LongLongArray, {"data": data})
    return t.new(
        _SCALARS[dtype.kind] if is_scalar else stand_ins.EncodedArray, {"data": data, "dtype": interned(dtype)}
    )


def is_long_long(value: Value) -> bool:
    return type(value) is Made and (value.cls is stand_ins.LongLong or value.cls is stand_ins.LongLongArray)


def as_int64(t: Trace, value: Value) -> Value:
    """Returns the value with int64 in place of `longlong`, for a use that cannot tell them apart."""
    if type(value) is tuple and any(map(is_long_long, value)):
        return tuple(as_int64(t, each) for each in value)
    return t.state.heap[value]["data"] if is_long_long(value) else value


def resumed_iterator(t: Trace, array: Input, position: Input) -> Made:
    """Returns a stand-in for an iterator that CPython has taken so far through an outside array."""
    ends = {"current": position, "start": position, "stop": call(t, len, array), "step": 1}
    return t.new(stand_ins.Elements, {"sequence": array, "positions": t.new(RangeIterator, ends)})


def new_dtype(t: Trace, dtype: DType) -> Made:
    return t.new(_DTYPES[dtype.kind], {"dtype": interned(dtype)})


def described(t: Trace, description: Value, align: Value = False) -> DType | None:
    """Returns the encoded dtype that an argument describes, or None if it describes none."""
    if is_dtype(description):
        return dtype_of(t, description)
    if t.type_of(description) not in (str, list):
        return None
    try:
        with refusing_warnings():
            dtype: DType = np.dtype(_spelled_out(t, description), align=t.constant(align))
    except (TypeError, ValueError, SyntaxError, OverflowError):
        raise Unsupported("this dtype is left to NumPy") from None
    return dtype if can_encode(dtype) else None


def _spelled_out(t: Trace, value: Value) -> Any:
    if is_dtype(value):
        return dtype_of(t, value)
    if t.type_of(value) is list:
        return [_spelled_out(t, item) for item in lists.items(t, value)]
    value = t.resolve(value)
    return tuple(_spelled_out(t, item) for item in value) if type(value) is tuple else t.constant(value)
