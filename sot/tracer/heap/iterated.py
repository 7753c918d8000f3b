"""Gives up the iterators of a dict, a set or a deque that changes size, since their stand-ins would not notice."""

from sot.tracer.guards.hierarchy import is_stand_in
from sot.tracer.heap.contents import Lost
from sot.tracer.trace import Trace
from sot.tracer.values import Input, Made


def iterators_of(t: Trace, owner: Made | Input) -> list[Made]:
    return [
        other
        for other, fields in (t.state.heap.items() if owner in t.accesses.iterated else ())
        if type(other) is Made and is_stand_in(other.cls) and type(fields) is dict and fields.get("container") is owner
    ]


def before_resize(t: Trace, owner: Made | Input) -> None:
    for iterator in iterators_of(t, owner):
        t.replace(iterator, Lost(iterator))
