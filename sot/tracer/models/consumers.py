"""Unpacking, and the builtins that consume an iterable."""

import bisect
import functools
import heapq
import math
import operator
from typing import Any

from sot.frontend import NULL, intrinsics
from sot.tracer.calls import call, models, polyfill
from sot.tracer.heap import lists
from sot.tracer.live import either, looking
from sot.tracer.models import arrays, pure
from sot.tracer.models.iteration import base_items, known_items
from sot.tracer.polyfills import builtins, containers, live, primitives
from sot.tracer.trace import Trace
from sot.tracer.values import Either, Ref, Value
from sot_kernels.arrays import python_numbers
from sot_kernels.arrays.symbolic import Array, Scalar, as_int, as_size, require
from sot_kernels.errors import Unsupported
from sot_kernels.ir.graph import Node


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
    values = [either.narrowed(t, each) for each in args]
    if len(values) > 1 and not kwargs and all(type(each) is not Either and t.type_of(each) is int for each in values):
        pick = t.builder.smaller if function is min else t.builder.larger
        return arrays.run(
            t, function.__name__, lambda *ints: as_int(functools.reduce(pick, map(as_size, ints))), *values
        )
    return call(t, builtins.extreme, operator.lt if function is min else operator.gt, *args, **kwargs)


@models(primitives.choose)
def _choose(t: Trace, condition: Value, yes: Value, no: Value) -> Value:
    yes, no = looking.unboxed(t, yes), looking.unboxed(t, no)
    if Ref in (type(yes), type(no)) or type(condition) is Ref:
        return primitives.MISSING
    condition = Scalar(condition.value) if type(condition) is Either else condition
    is_open = isinstance(condition, Scalar) and isinstance(condition.operand, Node) and condition.dtype == bool
    if is_open and (types := either.common_types(yes, no)):
        return either.choose(t, condition, yes, no, types)
    if Either in (type(yes), type(no)):
        return primitives.MISSING
    values = [t.resolve(each) for each in (condition, yes, no)]
    are_scalars = all((arrays.is_number(each) or arrays.is_numpy(each)) and type(each) is not Array for each in values)
    if not are_scalars or not isinstance(values[0], Scalar) or t.type_of(yes) is not t.type_of(no):
        return primitives.MISSING
    return arrays.run(t, "a choice", python_numbers.choose, *values)


@models(primitives.in_order)
def _in_order(t: Trace, keys: Value, items: Value, reverse: Value) -> Value:
    values = t.constant(base_items(t, keys))
    if pure.plain(t, values) is NULL:
        raise Unsupported("sorting these keys is left to Python")
    try:
        return lists.new(t, primitives.in_order(values, base_items(t, items), t.constant(reverse)))
    except (TypeError, OverflowError):  # A list that is sorted in place is left half done.
        raise Unsupported("these keys cannot be sorted") from None


_FOLDS: dict[Any, Any] = {sum: builtins.sum_, math.prod: builtins.prod, any: builtins.any_, all: builtins.all_}
pure.unless_plain(*_FOLDS)(lambda t, function, /, *args, **kwargs: call(t, _FOLDS[function], *args, **kwargs))
polyfill(heapq.heappush, live.heap_push)
polyfill(heapq.heappop, live.heap_pop)
polyfill(heapq.heapreplace, live.heap_replace)
polyfill(heapq.heappushpop, live.heap_push_pop)
for _name in "bisect_left", "bisect_right", "insort_left", "insort_right":
    polyfill(getattr(bisect, _name), getattr(live, _name))
polyfill(sorted, builtins.sorted_)
polyfill(functools.reduce, builtins.reduce)
