"""Sets. Their order depends on their history, so the heap keeps that: a list of (method, argument) pairs."""

from typing import Any

from kernels.ir.builder import Unsupported
from sot.tracer.trace import Trace
from sot.tracer.values import Input, Made, is_constant


def new(t: Trace) -> Made:
    return t.new(set, [])


def change(t: Trace, owner: Made | Input, method: Any, argument: Any) -> None:
    """`method` is `set.add` or `set.discard` with a key, or `set.update` with a constant."""
    if not is_constant(argument):
        raise Unsupported("only sets of constants are traced")
    if type(owner) is Input:
        t.written_keys[owner].add(None)
        t.state.heap.setdefault(owner, [])
    t.changing(owner).append((method, argument))


def contains(t: Trace, owner: Made | Input, key: Any) -> bool:
    if not is_constant(key):
        raise Unsupported("only sets of constants are traced")
    for method, argument in reversed(t.state.heap.get(owner, ())):
        if key in (set(argument) if method is set.update else {argument}):
            return method is not set.discard
    if type(owner) is not Input:
        return False
    t.read_keys[owner].add(key)
    found = set.__contains__(owner.value, key)
    t.guards.require("{}({}, {}) is {}", set.__contains__, owner, key, found)
    return found


def members(t: Trace, owner: Made | Input) -> set[Any]:
    """A real set with the same history."""
    if type(owner) is Input:
        raise Unsupported("a set from outside is not read whole")
    real: set[Any] = set()
    for method, argument in t.state.heap[owner]:
        method(real, argument)
    return real
