"""Sets of constants."""

from dataclasses import replace
from typing import Any

from sot.tracer.guards.inputs import MOST_ITEMS
from sot.tracer.heap.contents import SetLog, TooLarge
from sot.tracer.heap.iterated import before_resize
from sot.tracer.heap.witnesses import Reading
from sot.tracer.trace import Trace
from sot.tracer.values import Input, Made, is_constant
from sot_kernels.errors import NeedsConstant

_MOST_COST = 2 * MOST_ITEMS
_COST_OF_NESTING = 20


def replay(log: SetLog) -> set[Any]:
    """A real set with this history."""
    function, *args = log.origin
    real: set[Any] = function(*map(_real, args))
    for method, *args in log.steps:
        method(real, *map(_real, args))
    return real


def _real(argument: Any) -> Any:
    return replay(argument) if type(argument) is SetLog else argument


def _cost(args: tuple[Any, ...], so_far: int = 0) -> int:
    if any(map(_holds_input, args)):
        raise NeedsConstant
    cost = so_far + 1 + sum(each.cost + _COST_OF_NESTING for each in args if type(each) is SetLog)
    if cost > _MOST_COST:
        raise NeedsConstant
    return cost


def _holds_input(key: Any) -> bool:
    return any(map(_holds_input, key)) if type(key) is tuple else type(key) is Input


def new(t: Trace, function: Any = set, *args: Any) -> Made:
    """The set that the function gives. Each argument is a constant or a log."""
    return t.new(set, SetLog((), (function, *args), _cost(args)))


def log_of(t: Trace, owner: Made | Input) -> SetLog:
    t.require_not_live(owner)
    if type(owner) is Input:
        raise TooLarge(owner, "the order of the result depends on the history of a set from outside")
    return t.state.heap[owner]  # type: ignore[no-any-return]


def change(t: Trace, owner: Made | Input, method: Any, *args: Any) -> None:
    """An outside set takes only `add` and `discard`, with a key."""
    t.require_not_live(owner)
    _cost(args)
    before_resize(t, owner)
    if type(owner) is Input and (method is set.add or method is set.discard):
        t.accesses.written_keys[owner].add(None)
        log = t.state.heap.get(owner, SetLog())
    else:
        log = log_of(t, owner)
    t.replace(owner, replace(log, steps=(*log.steps, (method, *args)), cost=_cost(args, log.cost)))


def contains(t: Trace, owner: Made | Input, key: Any) -> bool:
    t.require_not_live(owner)
    _cost((key,))
    if type(owner) is not Input:
        return key in replay(log_of(t, owner))
    for method, changed in reversed(t.state.heap.get(owner, SetLog()).steps):
        if key in {changed}:
            return method is set.add
    t.accesses.read_keys[owner].add(key)
    found = set.__contains__(owner.value, key)
    t.guards.require("{}({}, {}) is {}", set.__contains__, owner, key, found)
    t.witnesses.readings[owner, key] = Reading(set.__contains__, (owner, key), found)
    return found


def members(t: Trace, owner: Made | Input) -> tuple[Any, ...]:
    """In the order of iteration."""
    t.require_not_live(owner)
    if type(owner) is not Input:
        return tuple(replay(log_of(t, owner)))
    is_small = set.__len__(owner.value) <= MOST_ITEMS
    if owner in t.state.heap or not is_small or not all(map(is_constant, set.__iter__(owner.value))):
        raise TooLarge(owner, f"only an unchanged set of at most {MOST_ITEMS} constants is read whole")
    t.inputs.read_whole(owner, set.__len__(owner.value))
    t.accesses.read_keys[owner].add(None)
    listing = t.inputs.read(list(set.__iter__(owner.value)), "[*{}({})]", set.__iter__, owner)
    t.guards.require_listing(listing)
    return tuple(listing.value)
