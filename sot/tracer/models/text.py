"""`repr`, `str` and `format`. A number or an array that the graph computes is formatted by a call from the graph."""

import dataclasses
from collections.abc import Callable
from typing import Any

from sot.frontend import NULL, intrinsics
from sot.tracer.calls import call, polyfill
from sot.tracer.live import calls as live_calls
from sot.tracer.live import looking
from sot.tracer.models import pure
from sot.tracer.models.iteration import base_items
from sot.tracer.polyfills import builtins, objects, text
from sot.tracer.trace import Trace
from sot.tracer.values import Input, Ref, Value, is_text
from sot_kernels.arrays import calls
from sot_kernels.arrays.symbolic import Symbolic

_PROTOCOLS: dict[Any, Any] = {repr: text.to_repr, str: text.to_str, format: text.to_format}
_GUARDED_REPR = dataclasses.make_dataclass("Sample", []).__repr__.__code__


def graph_argument(t: Trace, value: Value) -> Value:
    """As a call from the graph takes it. NULL if that could run the user's code, or miss effects that are pending."""
    if type(value) is Input and t.type_of(value) in (str, int, float):
        return t.inputs.handle(value)
    value = t.resolve(value)
    if type(value) is tuple:
        items = tuple(graph_argument(t, item) for item in value)
        return NULL if any(item is NULL for item in items) else items
    if type(value) is Ref and not is_text(value):
        if t.type_of(value) not in (list, tuple) or not live_calls.is_key(t, value, (tuple, list)):
            return NULL
        live_calls.checked(t, "is_data", value)
        live_calls.length(t, value)
    if isinstance(value, Symbolic):
        return value
    if type(value) is slice or pure.plain(t, value, allow_list=False) is NULL:
        return NULL
    return t.inputs.handle(value) if type(value) is Input else value


def _in_graph(t: Trace, function: Callable[..., str], args: tuple[Value, ...], kwargs: dict[str, Value]) -> Value:
    arguments = graph_argument(t, (*args, *kwargs.values()))
    if arguments is NULL:
        return NULL
    keywords = dict(zip(kwargs, arguments[len(args) :]))
    return looking.text(t, calls.call(function, arguments[: len(args)], keywords, returns=calls.Returns(object)).node)


@pure.unless_plain(repr, str, format)
def _convert(t: Trace, function: Any, value: Value, /, *spec: Value) -> Value:
    if spec and function is not format:
        return pure.only_plain(t, function)
    if is_text(t.resolve(value)) and function is not repr and not spec:
        return value
    result = _in_graph(t, function, (value, *spec), {})
    if result is not NULL:
        return result
    if function is repr and not spec:
        # A dataclass's wrapper only cuts cycles short, and here a cycle ends in a break.
        method = t.classes.lookup(t.type_of(value), "__repr__")
        if type(method) is Input and getattr(method.value, "__code__", None) is _GUARDED_REPR:
            inner = t.inputs.read(t.pin(method).__wrapped__, "{}.__wrapped__", method)
            return call(t, objects.checked, inner, str, value)
    return call(t, _PROTOCOLS[function], value, *spec)


@pure.unless_plain(intrinsics.build_string, str.format)
def _compose(t: Trace, function: Any, /, *args: Value, **kwargs: Value) -> Value:
    result = _in_graph(t, function, args, kwargs)
    return pure.only_plain(t, function) if result is NULL else result


@pure.unless_plain(str.__mod__)
def _interpolate(t: Trace, function: Any, template: Value, values: Value, /) -> Value:
    if t.type_of(values) is not tuple and issubclass(t.type_of(values), tuple):
        return call(t, function, template, base_items(t, values))
    return _compose(t, function, template, values)


@pure.unless_plain(str.join)
def _join(t: Trace, function: Any, separator: Value, parts: Value, /) -> Value:
    t.require_not_live(parts)
    if t.type_of(parts) is not tuple:
        return call(t, builtins.then, tuple, function, parts, separator)
    return _compose(t, function, separator, parts)


polyfill(object.__str__, repr)
polyfill(object.__format__, text.format_object)
polyfill(list.__repr__, text.list_repr)
polyfill(tuple.__repr__, text.tuple_repr)
polyfill(dict.__repr__, text.dict_repr)
polyfill(BaseException.__str__, text.exception_str)
polyfill(KeyError.__str__, text.key_error_str)
