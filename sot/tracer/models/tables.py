"""Lists and tuples of numbers, or of tuples of numbers, indexed by a value that only the running graph knows."""

import operator
from typing import Any

from sot.tracer.heap import lists, numbers
from sot.tracer.hints import Retrace
from sot.tracer.models import arrays
from sot.tracer.trace import Trace
from sot.tracer.values import NUMBERS, SCALARS, Input, Made, Value
from sot_kernels.arrays import calls, python_numbers
from sot_kernels.arrays.convert import as_index, asarray
from sot_kernels.errors import NeedsConstant

_LARGEST_TABLE = 256


def outside_item(t: Trace, source: Input, index: Value) -> Value:
    """The graph reads the real list, and checks each item's type as it does."""
    kind = numbers.number_type(source.value)
    if kind is None:
        if len(source.value) > _LARGEST_TABLE:
            raise NeedsConstant
        return known_item(t, t.items(source), index)
    handle = t.handle(source)
    return arrays.run(t, "indexing", lambda index: calls.item(handle, as_index(index), calls.Returns(kind)), index)


def known_item(t: Trace, items: tuple[Value, ...], index: Value) -> Value:
    kinds = {t.type_of(item) for item in items[: _LARGEST_TABLE + 1]}
    if kinds == {tuple} and len(items) <= _LARGEST_TABLE:
        rows = [t.resolve(item) for item in items]
        if len({len(row) for row in rows}) == 1 and rows[0]:
            return tuple(known_item(t, column, index) for column in zip(*rows))
    if len(items) > _LARGEST_TABLE or len(kinds) != 1 or not kinds <= SCALARS:
        raise NeedsConstant
    (kind,) = kinds

    def look_up(items: tuple[Any, ...], index: Any) -> Any:
        found = asarray(items, kind)[as_index(index)]
        return python_numbers.as_python(found) if kind in NUMBERS else found

    return arrays.run(t, "indexing", look_up, items, index)


def put_item(t: Trace, owner: Made | Input, index: Value, value: Value) -> None:
    """The graph writes to the real list. Reading the old item first shows that the write cannot fail or run code."""
    like, real = lists.likeness(t, value), lists.built(t, owner)
    if like is None or like.shape is not None or t.type_of(owner) is not list:
        raise NeedsConstant
    if real:
        handle = real.handle
        if t.hints.built_lists.get(lists.identity(owner)) != like:
            raise NeedsConstant
    else:
        kinds = (
            {numbers.number_type(owner.value)} if type(owner) is Input else set(map(t.type_of, lists.items(t, owner)))
        )
        if kinds != {t.type_of(value)}:
            raise NeedsConstant
        if lists.identity(owner) not in t.hints.built_lists:
            t.hints.built_lists[lists.identity(owner)] = like
            raise Retrace
        assert type(owner) is Made  # An outside list is real from the start of the next attempt.
        handle = lists.build(t, owner)

    def put(index: Any, value: Any) -> None:
        calls.item(handle, as_index(index), like)
        calls.call(operator.setitem, [handle, index, value], returns=None, ordered=True)

    arrays.run(t, "indexing", put, index, value)
