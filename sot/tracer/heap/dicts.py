"""Dicts. Globals, modules and instances keep their names in dicts too, so they all come here."""

import types
from collections import OrderedDict
from typing import Any

from sot.frontend import NULL, is_lazy_import
from sot.tracer.guards.inputs import MOST_ITEMS
from sot.tracer.heap.contents import Dropped, NeedsContents, TooLarge
from sot.tracer.heap.iterated import before_resize, iterators_of
from sot.tracer.heap.lifetimes import before_release
from sot.tracer.heap.witnesses import Reading
from sot.tracer.trace import Trace
from sot.tracer.values import Input, Made, Value, is_constant, peek
from sot_kernels.errors import Unsupported

FACTORY = object()  # The key under which a made defaultdict keeps its factory.
CLEARED = Dropped(object())  # Among pending writes. An iterator can tell it from the removal of each key.


def new(t: Trace, items: dict[Any, Value]) -> Made:
    return t.new(dict, dict(items))


def of_module(t: Trace, module: types.ModuleType) -> Input:
    names = t.inputs.read(vars(module), "{}", vars(module), lazy=True)
    t.accesses.namespaces.add(names)
    return names


def new_for(t: Trace, owner: Made | Input, items: dict[Any, Value]) -> Made:
    """Returns the `__dict__` of a made object."""
    made = new(t, items)
    t.dict_owners[made] = owner
    return made


def _require_assumed(t: Trace, owner: Made | Input, key: Any) -> None:
    t.require_not_live(owner)
    if type(owner) is Input and t.hints.live and (owner.number, key) in t.hints.live:
        raise NeedsContents


def _real(key: Any) -> Any:
    return tuple(map(_real, key)) if type(key) is tuple else peek(key)


def get(t: Trace, owner: Made | Input, key: Any) -> Value:
    """`key` comes from `Trace.key`. A missing one gives NULL."""
    _require_assumed(t, owner, key)
    writes = t.state.heap.get(owner, {})
    if key in writes or type(owner) is Made or Dropped(key) in writes:
        return writes.get(key, NULL)
    assert type(owner) is Input
    t.accesses.read_keys[owner].add(key)
    found = _read(t, owner, key)
    quick = "{}[{}]" if type(owner.value) is dict and found is not NULL else ""
    t.witnesses.readings[owner, key] = Reading(dict.get, (owner, key, NULL), found, quick)
    return found


def _read(t: Trace, owner: Input, key: Any) -> Value:
    is_exact = type(owner.value) is dict
    found = dict.get(owner.value, _real(key), NULL)
    if found is NULL:
        if is_exact:
            t.guards.require("{} not in {}", key, owner)
        else:
            t.guards.require("not {}({}, {})", dict.__contains__, owner, key)
        return NULL
    if is_lazy_import(found):
        t.guards.require("type({}[{}]) is {}", owner, key, type(found))
        raise Unsupported("a lazy import has yet to run")
    if is_exact:
        return t.inputs.read(found, "{}[{}]", owner, key)
    t.guards.require("{}({}, {})", dict.__contains__, owner, key)
    return t.inputs.read(found, "{}({}, {})", dict.get, owner, key)


def _writes(t: Trace, owner: Made | Input, key: Any) -> dict[Any, Value]:
    _require_assumed(t, owner, key)
    if type(owner) is Input:
        before_release(dict.get(owner.value, _real(key)))
        t.accesses.written_keys[owner].add(key)
        t.state.heap.setdefault(owner, {})
    return t.changing(owner)  # type: ignore[no-any-return]


def put(t: Trace, owner: Made | Input, key: Any, value: Value) -> None:
    if iterators_of(t, owner) and get(t, owner, key) is NULL:
        before_resize(t, owner)
    _writes(t, owner, key)[key] = value


def remove(t: Trace, owner: Made | Input, key: Any) -> Value:
    """The value that the key had, or NULL."""
    found = get(t, owner, key)
    if found is not NULL:
        before_resize(t, owner)
        writes = _writes(t, owner, key)
        writes.pop(key, None)
        if type(owner) is Input:
            writes[Dropped(key)] = True
    return found


def clear(t: Trace, owner: Made | Input) -> None:
    known = keys(t, owner)
    if type(owner) is Input and known:
        _writes(t, owner, known[0])[CLEARED] = True
    for key in known:
        remove(t, owner, key)


def keys(t: Trace, owner: Made | Input) -> list[Any]:
    t.require_not_live(owner)
    writes = t.state.heap.get(owner, {})
    if type(owner) is Made:
        return [key for key in writes if key is not FACTORY]
    assert type(owner) is Input
    is_direct = type(owner.value) is dict or type(owner.value) is OrderedDict
    if dict.__len__(owner.value) > MOST_ITEMS or not all(map(is_constant, dict.keys(owner.value))):
        reason = f"only a dict with at most {MOST_ITEMS} keys, all numbers, text or tuples, is read whole"
        raise TooLarge(owner, reason)
    real = list(owner.value if is_direct else dict.keys(owner.value))
    t.inputs.read_whole(owner, len(real))
    t.accesses.read_keys[owner].add(None)
    t.witnesses.readings[owner, CLEARED] = Reading(dict.__len__, (owner,), len(real))
    t.guards.require_listing(
        t.inputs.read(real, "[*{}]", owner) if is_direct else t.inputs.read(real, "[*{}({})]", dict.keys, owner)
    )
    kept = [key for key in real if Dropped(key) not in writes]
    return list(dict.fromkeys([*kept, *(key for key in writes if type(key) is not Dropped)]))
