"""Deques. A made one keeps a tuple of items; one from outside is only ever appended to, as a list may be."""

from collections import deque
from typing import Any

from sot.tracer.heap import lists
from sot.tracer.trace import Trace
from sot.tracer.values import Input, Made, Value


def max_length(t: Trace, owner: Made | Input) -> Any:
    t.require_not_live(owner)
    source = (
        t.inputs.read(owner.value.maxlen, "{}.maxlen", owner) if type(owner) is Input else t.state.heap[owner]["maxlen"]
    )
    return t.constant(source)


def items_of(t: Trace, owner: Made | Input) -> tuple[Value, ...]:
    t.require_not_live(owner)
    items = lists.items(t, owner) if type(owner) is Input else t.state.heap[owner]["items"]
    return tuple(deque(items, max_length(t, owner)))
