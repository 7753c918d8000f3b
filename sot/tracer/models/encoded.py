"""Sends the calls that involve structured arrays, records, dates or durations to their own implementations."""

import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from sot.frontend import NULL
from sot.tracer.calls import call, override
from sot.tracer.heap import encoded, lists
from sot.tracer.heap.encoded import is_encoded
from sot.tracer.models import arrays, operations
from sot.tracer.polyfills import iterators
from sot.tracer.polyfills.encoded import Elements
from sot.tracer.trace import Trace
from sot.tracer.values import Input, Made, Method, Value, describe
from sot_kernels.arrays.convert import numeric
from sot_kernels.arrays.functions.encoded import times
from sot_kernels.arrays.functions.encoded.values import FUNCTIONS, METHODS, Encoded
from sot_kernels.arrays.symbolic import Array
from sot_kernels.errors import Unsupported

_CLASSES = np.ndarray, np.void, np.datetime64, np.timedelta64, np.int64
_FACTS: dict[str, Callable[[Encoded], Any]] = {
    "shape": lambda value: value.shape,
    "ndim": lambda value: len(value.shape),
    "size": lambda value: math.prod(value.shape),
    "itemsize": lambda value: value.dtype.itemsize,
    "nbytes": lambda value: math.prod(value.shape) * value.dtype.itemsize,
}
_DTYPE_POSITIONS = {np.zeros: 1, np.empty: 1, np.zeros_like: 1, np.empty_like: 1, np.full: 2, "astype": 1, "view": 1}


def _run(t: Trace, name: str, function: Callable[..., Any], /, *args: Value, **kwargs: Value) -> Value:
    """As `arrays.run`, but the function gets an `Encoded` for each such argument, and may return one."""
    given = tuple(map(functools.partial(encoded.as_int64, t), (*args, *kwargs.values())))
    kinds = [
        (encoded.dtype_of(t, x), encoded.real_type(t, x) is not np.ndarray) if is_encoded(x) else () for x in given
    ]

    def apply(*lowered: Any) -> Any:
        values = [Encoded(kind[0], numeric(data), kind[1]) if kind else data for kind, data in zip(kinds, lowered)]
        result = function(*values[: len(args)], **dict(zip(kwargs, values[len(args) :])))
        if type(result) is not Encoded:
            return result
        same = next((original for original, value in zip(given, values) if value is result), None)
        return same or encoded.new(t, result.dtype, arrays.lift(t, result.data), result.is_scalar)

    return arrays.run(t, name, apply, *(encoded.data_of(t, x) if is_encoded(x) else x for x in given))


def _call(key: Any, implementation: Callable[..., Any], t: Trace, /, *args: Value, **kwargs: Value) -> Value:
    """`key` is NumPy's function, or the name of its method."""
    position = _DTYPE_POSITIONS.get(key, math.inf)
    if len(args) == position and "dtype" in kwargs:
        args = (*args, kwargs.pop("dtype"))
    dtype = encoded.described(t, args[-1]) if len(args) == position + 1 else None
    if dtype is not None:
        args = (*args[:-1], dtype)
    elif not any(map(is_encoded, (*args, *kwargs.values()))):
        return NULL
    return _run(t, key if type(key) is str else describe(key), implementation, *args, **kwargs)


def _method(descriptor: Any, t: Trace, /, *args: Value, **kwargs: Value) -> Value:
    if not args or not (is_encoded(args[0]) or arrays.is_numpy(t.resolve(args[0]))):
        return NULL
    cls = encoded.real_type(t, args[0]) if is_encoded(args[0]) else t.type_of(args[0])
    name = descriptor.__name__
    return _call(name, METHODS[name], t, *args, **kwargs) if issubclass(cls, descriptor.__objclass__) else NULL


def _spread(t: Trace, function: Any, before: tuple[Value, ...], items: Value, after: tuple[Value, ...]) -> Value:
    """Calls a function of which one argument is a tuple of values that may be encoded."""
    start, end = len(before), len(before) + len(items)

    def apply(*values: Any) -> Any:
        return FUNCTIONS[function](*values[:start], values[start:end], *values[end:])

    return _run(t, describe(function), apply, *before, *items, *after)


def _concatenate(t: Trace, /, *args: Value, **kwargs: Value) -> Value:
    parts = args[0] if args and not kwargs else ()
    if type(parts) is Made and type(t.state.heap[parts]) is list:
        parts = tuple(lists.items(t, parts))
    return _spread(t, np.concatenate, (), parts, args[1:]) if _holds_encoded(parts) else NULL


def _holds_encoded(value: Value) -> bool:
    return type(value) is tuple and any(map(is_encoded, value))


def _get_item(t: Trace, /, *args: Value, **kwargs: Value) -> Value:
    if len(args) != 2 or kwargs or not is_encoded(args[0]):
        return NULL
    return _run(t, "indexing", FUNCTIONS[operator.getitem], *args)


def _set_item(t: Trace, /, *args: Value, **kwargs: Value) -> Value:
    if len(args) != 3 or kwargs or not is_encoded(args[0]):
        return NULL
    with operations.warning_as(t, "cast" if encoded.dtype_of(t, args[0]).names else None):
        if _holds_encoded(args[2]):
            return _spread(t, operator.setitem, args[:2], args[2], ())
        return _run(t, "indexing", FUNCTIONS[operator.setitem], *args)


def _attribute(t: Trace, /, *args: Value, **kwargs: Value) -> Value:
    if len(args) != 2 or kwargs or not (is_encoded(args[0]) or encoded.is_dtype(args[0])):
        return NULL
    value, name = args[0], t.constant(args[1])
    if not is_encoded(value):
        return getattr(encoded.dtype_of(t, value), name) if name in ("names", "itemsize", "kind") else NULL
    if name == "dtype":
        dtype = encoded.dtype_of(t, value)
        return (
            t.inputs.read(value.value.dtype, "{}.dtype", value)
            if _is_outside_array(value)
            else encoded.new_dtype(t, dtype)
        )
    if name in _FACTS:
        return _run(t, name, _FACTS[name], value)
    return Method(getattr(encoded.real_type(t, value), name), value) if name in METHODS else NULL


def _is_outside_array(value: Value) -> bool:
    return type(value) is Input and type(value.value) is np.ndarray


def _length(value: Encoded) -> Any:
    return len(value.dtype.names) if value.is_scalar and value.dtype.names else value.shape[0]


def _of_one(model: Callable[[Trace, Value], Value], t: Trace, /, *args: Value, **kwargs: Value) -> Value:
    return model(t, args[0]) if len(args) == 1 and not kwargs and is_encoded(args[0]) else NULL


def _iterate(iterator: type, t: Trace, value: Value) -> Value:
    call(t, len, value)  # What has no length cannot be iterated, and NumPy says why.
    return call(t, iterator, value)


def _time(cls: type, t: Trace, /, *args: Value, **kwargs: Value) -> Value:
    if not args or kwargs or type(t.resolve(args[0])) is Array:
        raise Unsupported(f"{describe(cls)} of these arguments is left to NumPy")
    return _run(t, describe(cls), functools.partial(times.scalar, cls), *args)


def _dtype(t: Trace, /, *args: Value, **kwargs: Value) -> Value:
    if len(args) != 1 or not kwargs.keys() <= {"align"}:
        return NULL
    if encoded.is_dtype(args[0]):
        return args[0] if encoded.dtype_of(t, args[0]) is not None and not kwargs else NULL
    dtype = encoded.described(t, args[0], **kwargs)
    return NULL if dtype is None else encoded.new_dtype(t, dtype)


_MODELS: dict[Any, Any] = {function: functools.partial(_call, function, rule) for function, rule in FUNCTIONS.items()}
_DESCRIPTORS = {getattr(cls, name) for cls in _CLASSES for name in METHODS}
_MODELS |= {descriptor: functools.partial(_method, descriptor) for descriptor in _DESCRIPTORS}
_MODELS |= {
    operator.getitem: _get_item,
    operator.setitem: _set_item,
    np.concatenate: _concatenate,
    getattr: _attribute,
    len: functools.partial(_of_one, lambda t, value: _run(t, "len", _length, value)),
    iter: functools.partial(_of_one, functools.partial(_iterate, Elements)),
    reversed: functools.partial(_of_one, functools.partial(_iterate, iterators.Reversed)),
    np.datetime64: functools.partial(_time, np.datetime64),
    np.timedelta64: functools.partial(_time, np.timedelta64),
    np.dtype: _dtype,
}
for _function, _model in _MODELS.items():
    override(_function, _model)
