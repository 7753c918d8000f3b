"""Iterating dicts, sets and deques."""

from collections import deque

from sot.tracer.calls import call, models, polyfill
from sot.tracer.heap import deques, sets
from sot.tracer.heap.contents import NeedsContents
from sot.tracer.polyfills import iterators, primitives
from sot.tracer.trace import Trace
from sot.tracer.values import Input, Made, Value


@models(primitives.watched_items)
def _watched_items(t: Trace, container: Value) -> Value:
    owner, cls = t.resolve(container), t.type_of(container)
    if cls is frozenset:
        return tuple(t.constant(owner))
    if type(owner) not in (Made, Input):
        raise NeedsContents
    t.accesses.iterated.add(owner)
    if cls is deque:
        return deques.items_of(t, owner)
    return sets.members(t, owner) if cls is set else call(t, primitives.key_tuple, owner)


for _cls in set, frozenset, deque:
    polyfill(vars(_cls)["__iter__"], iterators.iterate_members)
