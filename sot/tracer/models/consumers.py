"""Unpacking, and the builtins that consume an iterable."""

import functools
import math
import operator
from typing import Any

from sot.frontend import NULL, intrinsics
from sot.tracer.calls import call, models, polyfill
from sot.tracer.heap import lists
from sot.tracer.models import arrays, pure
from sot.tracer.models.iteration import base_items, known_items
from sot.tracer.polyfills import builtins, containers, primitives
from sot.tracer.trace import Trace
from sot.tracer.values import Value
from sot_kernels.arrays import python_numbers
from sot_kernels.arrays.symbolic import Array, Scalar, as_int, as_size, require
from sot_kernels.errors import Unsupported


@models(intrinsics.unpack)
def _unpack(t: Trace, iterable: Value, count: int) -> Value:
    array = t.resolve(iterable)
    if type(array) is Array and array.ndim and not isinstance(array.shape[0], int):
        arrays.run(t, "unpacking", lambda array: require(array.shape[0] == count), array)
        return tuple(call(t, operator.getitem, array, at) for at in range(count))
    items = known_items(t, iterable)
    if items is None:
        return call(t, builtins.unpack, iterable, count)
    return items if len(items) == count else t.fail(ValueError)


@models(list)
def _list(t: Trace, iterable: Value = (), /) -> Value:
    items = known_items(t, iterable)
    return call(t, containers.collect, iterable) if items is None else lists.new(t, items)


@models(tuple)
def _tuple(t: Trace, iterable: Value = (), /) -> Value:
    if t.type_of(iterable) is tuple:
        return iterable
    items = known_items(t, iterable)
    return call(t, builtins.then, list, tuple, iterable) if items is None else items


@pure.unless_plain(min, max)
def _extreme(t: Trace, function: Any, /, *args: Value, **kwargs: Value) -> Value:
    values = [t.resolve(each) for each in args]
    if len(values) > 1 and not kwargs and all(t.type_of(each) is int for each in values):
        pick = t.builder.smaller if function is min else t.builder.larger
        return arrays.run(
            t, function.__name__, lambda *ints: as_int(functools.reduce(pick, map(as_size, ints))), *values
        )
    return call(t, builtins.extreme, operator.lt if function is min else operator.gt, *args, **kwargs)


@models(primitives.choose)
def _choose(t: Trace, condition: Value, yes: Value, no: Value) -> Value:
    values = [t.resolve(each) for each in (condition, yes, no)]
    are_scalars = all((arrays.is_number(each) or arrays.is_numpy(each)) and type(each) is not Array for each in values)
    if not are_scalars or not isinstance(values[0], Scalar) or t.type_of(yes) is not t.type_of(no):
        return primitives.MISSING
    return arrays.run(t, "a choice", python_numbers.choose, *values)


@models(primitives.order_of)
def _order_of(t: Trace, keys: Value, reverse: Value) -> Value:
    values = t.constant(base_items(t, keys))
    if pure.plain(t, values) is NULL:
        raise Unsupported("sorting these keys is left to Python")
    try:
        return tuple(sorted(range(len(values)), key=values.__getitem__, reverse=t.constant(reverse)))
    except (TypeError, OverflowError):  # A list that is sorted in place is left half done.
        raise Unsupported("these keys cannot be sorted") from None


_FOLDS: dict[Any, Any] = {sum: builtins.sum_, math.prod: builtins.prod, any: builtins.any_, all: builtins.all_}
pure.unless_plain(*_FOLDS)(lambda t, function, /, *args, **kwargs: call(t, _FOLDS[function], *args, **kwargs))
polyfill(sorted, builtins.sorted_)
polyfill(functools.reduce, builtins.reduce)
