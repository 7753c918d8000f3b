"""Lists whose items the trace knows one by one."""

from collections.abc import Iterable

from sot.tracer.heap.contents import Appended
from sot.tracer.heap.lifetimes import before_release
from sot.tracer.trace import Trace
from sot.tracer.values import Input, Made, Value


def new(t: Trace, items: Iterable[Value]) -> Made:
    return t.new(list, list(items))


def items(t: Trace, owner: Made | Input) -> list[Value]:
    """Returns the list's items. The caller must not change them."""
    t.require_not_live(owner)
    contents: list[Value] = t.state.heap.get(owner, Appended())
    if type(contents) is not Appended:
        return contents
    assert type(owner) is Input
    found = t.inputs.items(owner)
    t.accesses.read_keys[owner].add(None)
    return [*found, *contents]


def is_untouched(t: Trace, owner: Value) -> bool:
    """Returns whether it is an outside list that can be read item by item."""
    if type(t.current(owner)) is not Input or type(owner.value) is not list or owner in t.state.heap:
        return False
    t.accesses.read_keys[owner].add(None)
    return True


def appended(t: Trace, owner: Value) -> list[Value]:
    """Returns what has been added to a plain outside list, if nothing else was done to it. Its length may then vary."""
    contents = t.state.heap.get(owner)
    if type(contents) is not Appended or type(owner.value) is not list:
        return []
    t.accesses.read_keys[owner].add(None)
    return contents


def changing(t: Trace, owner: Made | Input) -> list[Value]:
    """Returns the items, to be changed in place."""
    current = items(t, owner)
    if type(owner) is Input:
        before_release(owner.value)
        t.accesses.written_keys[owner].add(None)
        t.state.heap[owner] = list(current)
    return t.changing(owner)  # type: ignore[no-any-return]


def append(t: Trace, owner: Made | Input, item: Value) -> None:
    t.require_not_live(owner)
    if type(owner) is Input:
        t.accesses.written_keys[owner].add(None)
        t.state.heap.setdefault(owner, Appended())
    t.changing(owner).append(item)
