"""The protocol of containers: `len`, `in` and items."""

import operator
import types

import numpy as np

from sot.frontend import NULL
from sot.tracer.calls import call, models
from sot.tracer.live import either, looking
from sot.tracer.models import arrays, attributes, live_arrays, operations, pure
from sot.tracer.models.attributes import call_special
from sot.tracer.polyfills import iterators, objects
from sot.tracer.trace import Trace
from sot.tracer.values import Ref, Value
from sot_kernels.arrays import registry
from sot_kernels.arrays.convert import numeric
from sot_kernels.arrays.symbolic import Array, Dim
from sot_kernels.errors import Unsupported


@models(len)
def _length(t: Trace, value: Value, /) -> Value:
    resolved = t.resolve(value)
    if type(resolved) is Array:
        return resolved.shape[0] if resolved.ndim else t.fail(TypeError)
    if type(resolved) is not Ref and t.type_of(resolved) in (str, bytes, range, frozenset):
        return pure.required(t, len, resolved)
    method = attributes.special(t, value, "__len__")
    if method is NULL:
        t.fail(TypeError)
    return call(t, method) if type(method.function) is types.WrapperDescriptorType else call(t, objects.length, method)


@models(operator.contains)
def _contains(t: Trace, container: Value, item: Value, /) -> Value:
    result = pure.attempt(t, operator.contains, container, item)
    if result is not NULL:
        return result
    if arrays.is_numpy(t.resolve(container)):
        raise Unsupported("`in` an array is left to NumPy")
    method = t.classes.lookup(t.type_of(container), "__contains__")
    if type(method) in (types.WrapperDescriptorType, types.MethodDescriptorType):
        return call(t, method, container, item)
    return call(t, objects.contains, container, item)


@models(operator.getitem)
def _get_item(t: Trace, container: Value, index: Value, /) -> Value:
    resolved = t.resolve(container)
    if arrays.is_numpy(resolved):
        return arrays.run(t, "indexing", lambda array, index: numeric(array)[index], resolved, _index(t, index))
    if t.type_of(resolved) is range:
        result = pure.attempt(t, operator.getitem, resolved, index)
        if result is NULL and type(resolved) is range and isinstance(t.resolve(index), Dim):
            ends = {name: getattr(resolved, name) for name in ("start", "stop", "step")}
            return call_special(t, t.new(iterators.Range, ends), "__getitem__", index)
        return pure.required(t, operator.getitem, resolved, t.constant(index)) if result is NULL else result
    if type(resolved).__module__.startswith("numpy") and (builder := registry.lookup(resolved)):
        return arrays.run(t, "indexing", builder, index)
    return call_special(t, container, "__getitem__", index)


@models(operator.setitem)
def _set_item(t: Trace, container: Value, index: Value, value: Value, /) -> Value:
    if type(t.resolve(container)) is Array:
        with operations.warning_as(t, "cast"):
            return arrays.run(
                t, "indexing", operator.setitem, container, _index(t, index), _stored(t, container, value)
            )
    return _discarding(t, container, "__setitem__", index, value)


@models(operator.delitem)
def _delete_item(t: Trace, container: Value, index: Value, /) -> Value:
    return _discarding(t, container, "__delitem__", index)


def _index(t: Trace, index: Value) -> Value:
    """Returns an array's index with each live list in it as an array."""
    if type(index) is tuple:
        return tuple(live_arrays.as_operand(t, each) for each in index)
    return live_arrays.as_operand(t, index)


def _stored(t: Trace, array: Value, value: Value) -> Value:
    if t.resolve(array).dtype != np.float64:
        return value
    return live_arrays.as_operand(t, either.as_float(looking.unboxed(t, value)))


def _discarding(t: Trace, obj: Value, name: str, *args: Value) -> Value:
    method = attributes.special(t, obj, name)
    if method is NULL:
        t.fail(TypeError)
    is_builtin = type(method.function) is types.WrapperDescriptorType
    return call(t, method, *args) if is_builtin else call(t, objects.discard_result, method, *args)
