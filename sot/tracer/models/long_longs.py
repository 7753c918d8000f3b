"""The `longlong` that `//` of two durations gives. It is an int64 under another type, which arithmetic passes on."""

import functools
import operator
from typing import Any

import numpy as np

from sot.frontend import NULL
from sot.tracer.calls import call, override
from sot.tracer.heap.encoded import as_int64, is_encoded, is_long_long, new
from sot.tracer.models import arrays
from sot.tracer.trace import Trace
from sot.tracer.values import Method, Value
from sot_kernels.arrays.symbolic import Array

_ARITHMETIC = "add sub mul truediv floordiv mod"
_COMPARISONS = operator.lt, operator.le, operator.eq, operator.ne, operator.gt, operator.ge
# The results of these do not depend on which of the two types they are given.
_INDIFFERENT = int, float, len, range, operator.index, operator.truth, np.bincount, np.float64


def _indifferent(function: Any, t: Trace, /, *args: Value, **kwargs: Value) -> Value:
    if not any(map(is_long_long, args)):
        return NULL
    return call(t, function, *(as_int64(t, each) for each in args), **kwargs)


def _example(t: Trace, value: Value) -> Any:
    plain = t.resolve(as_int64(t, value))
    cls: Any = np.longlong if is_long_long(value) else plain.dtype if type(plain) is Array else t.type_of(plain)
    return np.ones((1,) * plain.ndim, cls) if type(plain) is Array else cls(1)


def _operator(function: Any, t: Trace, /, *args: Value, **kwargs: Value) -> Value:
    if kwargs or not any(map(is_long_long, args)):
        return NULL
    plain = [t.resolve(as_int64(t, each)) for each in args]
    if not all(arrays.is_number(each) or arrays.is_numpy(each) for each in plain):
        return NULL
    result = call(t, function, *plain)
    if type(result) is Array and result is plain[0]:
        return args[0]
    dtype = function(*(_example(t, each) for each in args)).dtype
    return new(t, dtype, result, type(result) is not Array) if dtype.type is np.longlong else result


def _item(function: Any, t: Trace, /, *args: Value, **kwargs: Value) -> Value:
    """For reading and writing. A list or a dict would keep the very object that it is given, and so is left alone."""
    plain = [as_int64(t, each) for each in args]
    if kwargs or all(a is b for a, b in zip(plain, args)) or is_encoded(args[0]):
        return NULL
    if type(t.resolve(plain[0])) is not Array:
        is_position = len(args) > 1 and t.type_of(args[0]) in (list, tuple) and plain[1] is not args[1]
        return call(t, function, args[0], plain[1], *args[2:]) if is_position else NULL
    result = call(t, function, *plain)
    if is_long_long(args[0]) and function is operator.getitem:
        return new(t, np.dtype(np.longlong), result, type(result) is not Array)
    return result


def _attribute(t: Trace, /, *args: Value, **kwargs: Value) -> Value:
    if len(args) != 2 or kwargs or not is_long_long(args[0]):
        return NULL
    name, plain = t.constant(args[1]), as_int64(t, args[0])
    if name == "astype":
        return Method(getattr(t.type_of(plain), name), args[0])
    return call(t, getattr, plain, name) if name in ("shape", "ndim", "size") else NULL


def _astype(function: Any, t: Trace, /, *args: Value, **kwargs: Value) -> Value:
    """With `copy=False` the result might be the array itself."""
    return NULL if kwargs or len(args) != 2 else _indifferent(function, t, *args)


_function: Any
for _function in _INDIFFERENT:
    override(_function, functools.partial(_indifferent, _function))
for _name in _ARITHMETIC.split():
    for _function in getattr(operator, _name), getattr(operator, f"i{_name}"):
        override(_function, functools.partial(_operator, _function))
for _function in (*_COMPARISONS, operator.neg, abs):
    override(_function, functools.partial(_operator, _function))
for _function in operator.getitem, operator.setitem:
    override(_function, functools.partial(_item, _function))
override(getattr, _attribute)
for _function in {np.ndarray.astype, np.int64.astype}:
    override(_function, functools.partial(_astype, _function))
