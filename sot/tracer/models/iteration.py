"""`iter` and `next`, which step through ranges and sequences with no frame of their own."""

import operator
from typing import Any

import numpy as np

from sot.frontend import NULL
from sot.tracer.calls import call, catching, models, polyfill
from sot.tracer.flow import loops
from sot.tracer.guards.hierarchy import find_owner
from sot.tracer.heap import lists, numbers, sets
from sot.tracer.models import arrays, attributes, pure
from sot.tracer.polyfills import iterators, objects, primitives
from sot.tracer.state import Frame
from sot.tracer.trace import MOST_ITEMS, Trace
from sot.tracer.values import DerivedTuple, Input, Made, Value, peek
from sot_kernels.arrays import python_numbers
from sot_kernels.arrays.convert import numeric
from sot_kernels.arrays.symbolic import Array, Dim, as_int, as_size, require
from sot_kernels.errors import Unsupported
from sot_kernels.ir import sizes

_MOST_LENGTHS = 4


def base_items(t: Trace, value: Value) -> tuple[Value, ...]:
    """Of a tuple or list, or of an instance of a subclass, whatever it overrides."""
    value = t.resolve(value)
    if type(value) is tuple:
        return value
    if type(value) is DerivedTuple:
        return value.items
    cls = t.type_of(value)
    if not issubclass(cls, tuple | list):
        t.fail(TypeError)
    return t.items(value) if issubclass(cls, tuple) else tuple(lists.items(t, value))


def known_items(t: Trace, value: Value) -> tuple[Value, ...] | None:
    """What iterating would give, if that is plain to see."""
    value = t.resolve(value)
    if type(value) is Array:
        if not value.ndim:
            return None
        if (rows := t.constant(value.shape[0])) > MOST_ITEMS:
            raise Unsupported(f"an array of more than {MOST_ITEMS} rows is not taken apart")
        return tuple(call(t, operator.getitem, value, at) for at in range(rows))
    if type(value) in (str, bytes, range, frozenset):
        return tuple(value) if len(value[: MOST_ITEMS + 1] if type(value) is range else value) <= MOST_ITEMS else None
    method = t.lookup(t.type_of(value), "__iter__")
    if method is set.__iter__:
        return sets.members(t, value)
    return base_items(t, value) if method is tuple.__iter__ or method is list.__iter__ else None


def _stand_in(t: Trace, cls: type, **fields: Value) -> Made:
    return t.new(cls, fields)


@models(iter)
def _iter(t: Trace, value: Value, /) -> Value:
    original, value = value, t.resolve(value)
    cls = t.type_of(value)
    if cls is range:
        _refuse_long_range(iter, value)
        start, stop, step = (call(t, getattr, value, name) for name in ("start", "stop", "step"))
        return _stand_in(t, iterators.RangeIterator, current=start, start=start, stop=stop, step=_step(t, step))
    if cls is list and type(value) is Input:
        _refuse_ragged(t, value)
    if cls in (tuple, list, str, bytes) or (type(value) is Array and value.ndim):
        return _stand_in(t, iterators.SequenceIterator, sequence=original, index=0)
    if _is_builtin_iterator(cls):
        return original
    method = attributes.special(t, value, "__iter__")
    if method is NULL:
        raise Unsupported(f"a {cls.__name__} has no `__iter__`")
    if method.function is tuple.__iter__:
        return _stand_in(t, iterators.SequenceIterator, sequence=base_items(t, value), index=0)
    is_its_own = method.function is vars(iterators.Iterator)["__iter__"]
    return original if is_its_own else call(t, objects.checked_iterator, method)


@models(reversed)
def _reversed(t: Trace, sequence: Value, /) -> Value:
    _refuse_long_range(reversed, t.resolve(sequence))
    return call(t, iterators.reverse, sequence)


def _refuse_long_range(begin: Any, value: Value) -> None:
    if type(value) is range and type(begin(value)) is not iterators.RangeIterator.stands_for:
        raise Unsupported("a range beyond 64 bits has an iterator of another type, and is left to Python")


def _is_builtin_iterator(cls: type) -> bool:
    return (
        cls.__module__ in ("builtins", "itertools") and find_owner(cls, "__next__") == 0 and "__del__" not in vars(cls)
    )


def _refuse_ragged(t: Trace, source: Input) -> None:
    """Unrolling such a loop would compile its body again and again."""
    real = source.value
    if _is_numeric(t, source):
        return
    if len(real) > MOST_ITEMS:
        t.items(source)
    other_lengths = len(t.history.seen[source.number] - {len(real)})
    t.specialised[source.number] = len(real)
    if other_lengths >= _MOST_LENGTHS:
        raise Unsupported("a list whose length keeps changing is not unrolled")
    shapes = {
        item.shape if type(item) is np.ndarray else type(item) is list and len(item) for item in real[:MOST_ITEMS]
    }
    if len(shapes) > (2 if other_lengths else _MOST_LENGTHS if len(real) > loops.LONG_LOOP else loops.LONG_LOOP):
        raise Unsupported("a long or changing list whose items differ in shape is not unrolled")


@models(next)
def _next(t: Trace, iterator: Value, default: Value = NULL, /) -> Value:
    if default is not NULL:
        return catching(t, StopIteration, default, lambda: _next(t, iterator))
    iterator = t.resolve(iterator)
    if type(iterator) is Made and iterator.cls in (iterators.RangeIterator, iterators.SequenceIterator):
        if _has_next(t, iterator) is True:
            return _take_next(t, iterator)
    elif type(iterator) is Input and _is_builtin_iterator(t.type_of(iterator)):
        raise Unsupported("advancing an iterator from outside runs in Python")
    method = attributes.special(t, iterator, "__next__")
    return t.fail(TypeError) if method is NULL else call(t, method)


def _example(value: Value) -> int | None:
    return sizes.example(value.size) if isinstance(value, Dim) else peek(value)


def _is_numeric(t: Trace, sequence: Value) -> bool:
    if type(sequence) is Input and type(sequence.value) is list:
        return (
            not numbers.is_short(t, sequence, len(sequence.value), loops.LONG_LOOP)
            and numbers.number_type(sequence.value) is not None
        )
    return type(sequence) is Array


def foresee(t: Trace, iterator: Value) -> None:
    """Notes the length of each range and array that this iterator will plainly advance."""
    fields = t.state.heap[iterator] if type(iterator) is Made else None
    if type(fields) is not dict:
        return
    if iterator.cls is iterators.Enumerate:
        foresee(t, fields["iterator"])
    elif iterator.cls is iterators.Zip:
        for each in fields["iterators"]:
            foresee(t, each)
    elif iterator.cls is iterators.RangeIterator or (
        iterator.cls is iterators.SequenceIterator and type(t.resolve(fields["sequence"])) is Array
    ):
        _progress(t, iterator)


def _progress(t: Trace, iterator: Made) -> tuple[Value, Value, Value]:
    """Where a range or sequence iterator is, where it stops, and its step."""
    fields = t.state.heap[iterator]
    if iterator.cls is iterators.RangeIterator:
        at, stop, step = fields["current"], fields["stop"], fields["step"]
    else:
        at, stop, step = fields["index"], call(t, len, fields["sequence"]), 1
    at, stop, step = t.resolve(at), t.resolve(stop), _step(t, step)
    if iterator.cls is iterators.RangeIterator or _is_numeric(t, t.resolve(fields["sequence"])):
        first, last, stride = _example(at), _example(stop), _example(step)
        count = None if first is None or last is None or not stride else max(0, -((first - last) // stride))
        loops.note_length(t, count, type(at) is type(stop) is type(step) is int)
    return at, stop, step


@models(primitives.has_next)
def _has_next(t: Trace, iterator: Made) -> Value:
    at, stop, step = _progress(t, iterator)
    if not (sign := _sign(t, step)):
        return arrays.run(t, "range", _is_short_of, at, stop, step)
    more = call(t, operator.lt if sign > 0 else operator.gt, at, stop)
    return more if type(more) is not Input else call(t, operator.truth, more)


@models(primitives.take_next)
def _take_next(t: Trace, iterator: Made) -> Value:
    fields = t.state.heap[iterator]
    if iterator.cls is iterators.SequenceIterator:
        at = t.resolve(fields["index"])
        if isinstance(at, Dim):
            at = as_int(t.builder.narrowed(at.size, 0, sizes.LARGEST_SIZE))
        item = call(t, operator.getitem, fields["sequence"], at)
        following = call(t, operator.add, at, 1) if type(at) is Input else at + 1
        t.changing(iterator)["index"] = following
        return item
    at, step = t.resolve(fields["current"]), _step(t, fields["step"])
    # Knowing its bounds saves the checks for overflow and for a negative index.
    if isinstance(at, Dim) and (sign := _sign(t, step)):
        start, stop = (_bounds(t.resolve(fields[end])) for end in ("start", "stop"))
        at = as_int(t.builder.narrowed(at.size, *((start[0], stop[1] - 1) if sign > 0 else (stop[0] + 1, start[1]))))
    following = call(t, operator.add, at, step)
    t.changing(iterator)["current"] = following
    return at


def _step(t: Trace, step: Value) -> Value:
    """An int, or an int that varies."""
    step = t.resolve(step)
    return step if isinstance(step, Dim) or (type(step) is Input and step.value) else t.constant(step)


def _sign(t: Trace, step: Value) -> int:
    """Of a step that is not zero. It is 0 if only the running code knows."""
    if type(step) is Input:
        t.guards.require("{} > 0" if step.value > 0 else "{} < 0", step)
        return 1 if step.value > 0 else -1
    low, high = sizes.bounds(as_size(step))
    if low >= 0 or high <= 0 or _example(step) is not None:
        return 1 if low >= 0 or (high > 0 and step > 0) else -1
    return 0


def _is_short_of(at: Any, stop: Any, step: Any) -> Value:
    at, stop, step = map(numeric, (at, stop, step))
    return python_numbers.as_python((step > 0) & (at < stop) | (step < 0) & (at > stop))


def _bounds(value: Value) -> tuple[int, int]:
    low, high = sizes.INT64 if type(value) is Input else sizes.bounds(as_size(value))
    return max(low, sizes.INT64[0]), min(high, sizes.INT64[1])


@models(range)
def _range(t: Trace, /, *args: Value) -> Value:
    ends = [t.resolve(each) for each in args]
    if all(type(each) in (int, bool) for each in ends):
        return pure.attempt(t, range, *ends)
    ends = [each if t.type_of(each) is int else call(t, operator.index, each) for each in ends]
    if not 1 <= len(ends) <= 3 or any(type(each) is Frame for each in ends):
        raise Unsupported("`range` of these values is left to Python")
    start, stop, step = (0, *ends, 1) if len(ends) == 1 else (*ends, 1)[:3]
    step = _step(t, step)
    if type(step) is int and (type(start) is type(stop) is int or not step):
        return pure.attempt(t, range, 0 if not step else start, 0 if not step else stop, step)
    if isinstance(step, Dim):
        arrays.run(t, "range", lambda step: require(step != 0), step)
    _sign(t, step)
    return _stand_in(t, iterators.Range, start=start, stop=stop, step=step)


polyfill(list.__reversed__, iterators.reverse_list)
polyfill(enumerate, iterators.Enumerate)
polyfill(zip, iterators.Zip)
polyfill(map, iterators.Map)
polyfill(filter, iterators.Filter)
