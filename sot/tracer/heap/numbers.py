"""Long outside lists of numbers, which are taken whole. Guarding each item would cost more than the work on it."""

from collections import deque
from typing import Any

import numpy as np

from sot.tracer.guards.inputs import MOST_ITEMS
from sot.tracer.heap import lists
from sot.tracer.trace import Trace
from sot.tracer.values import SCALARS, Input, Value, class_of, has_type_in
from sot_kernels.arrays.calls import Returns, call
from sot_kernels.arrays.convert import as_count
from sot_kernels.arrays.symbolic import Array

_FEW = 32  # Up to so many numbers are read one by one.
_MOST_AXES, _MOST_LEAVES = 8, 10**6


def number_type(items: Any) -> type | None:
    """The type of a real list's items, if they seem to be numbers of one type."""
    if not items or not has_type_in(items[0], SCALARS):
        return None
    kind = type(items[0])
    return kind if all(type(item) is kind for item in items[:MOST_ITEMS]) else None


def is_short(t: Trace, owner: Input, numbers: int, few: int = _FEW) -> bool:
    """Whether to take a list's numbers one by one, which ties the translation to its length."""
    return not numbers or (numbers <= few and not t.inputs.has_grown(owner, len(owner.value)))


def guard_as_numbers(t: Trace, owner: Value) -> bool:
    """Whether it is such a list, on which a pure function can then run beside the guards."""
    if type(owner) is not Input or len(owner.value) > MOST_ITEMS or is_short(t, owner, len(owner.value)):
        return False
    if (kind := number_type(owner.value)) is None or not lists.is_untouched(t, owner):
        return False
    t.inputs.count_items(owner, len(owner.value))
    t.guards.require("{{*map(type, {})}} == {}", owner, frozenset({kind}))
    return True


def as_array(t: Trace, owner: Value, dtype: Any) -> Array | None:
    """`np.array` of such a list, or of nested ones, as a call from the graph."""
    # The call would not see a write that is pending, perhaps to what is one of the rows on a later call.
    if type(owner) is not Input or _has_pending_write(t, list):
        return None
    rank, leaves = _flattened(owner.value)
    if rank > 1 and _has_pending_write(t, deque):
        return None
    if is_short(t, owner, len(leaves)) or not all(has_type_in(leaf, SCALARS) for leaf in leaves):
        return None
    shape, part = [], owner
    for _ in range(rank):
        length = t.resolve(t.inputs.read(len(part.value), "len({})", part))
        shape.append(as_count(t.inputs.symbol(length) if type(length) is Input else length))
        t.type_of(part := t.inputs.read(part.value[0], "{}[0]", part))
    returns = Returns(np.result_type(*set(map(type, leaves))) if dtype is None else dtype, shape)
    array: Array = call(np.array, [t.inputs.handle(owner)], {"dtype": dtype}, returns=returns)
    return array


def _has_pending_write(t: Trace, cls: type) -> bool:
    return any(type(each) is Input and issubclass(class_of(each), cls) for each in t.state.heap)


def _flattened(real: list[Any]) -> tuple[int, list[Any]]:
    """How many levels of lists and tuples have one length throughout, and what lies under them."""
    rank, rows = 0, [real]
    while rows and all(has_type_in(row, (list, tuple)) and len(row) == len(rows[0]) for row in rows):
        if rank == _MOST_AXES or len(rows) * len(rows[0]) > _MOST_LEAVES:  # A list may hold itself.
            break
        rank, rows = rank + 1, [item for row in rows for item in row]
    return rank, rows
