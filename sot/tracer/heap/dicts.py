"""Dicts. Globals, modules and instances keep their names in dicts too, so they all come here."""

import types
from typing import Any

from kernels.ir.builder import Unsupported
from sot.frontend import NULL, is_lazy_import
from sot.tracer.heap.lifetimes import before_release
from sot.tracer.state import Dropped
from sot.tracer.trace import MOST_ITEMS, Trace
from sot.tracer.values import Input, Made, Value, is_constant


def new(t: Trace, items: dict[Any, Value]) -> Made:
    return t.new(dict, dict(items))


def of_module(t: Trace, module: types.ModuleType) -> Input:
    return t.read(vars(module), "{}", vars(module), lazy=True)


def _real(key: Any) -> Any:
    return key.value if type(key) is Input else tuple(map(_real, key)) if type(key) is tuple else key


def get(t: Trace, owner: Made | Input, key: Any) -> Value:
    """`key` comes from `Trace.key`. A missing one gives NULL."""
    writes = t.state.heap.get(owner, {})
    if key in writes or type(owner) is Made or Dropped(key) in writes:
        return writes.get(key, NULL)
    assert type(owner) is Input
    t.read_keys[owner].add(key)
    is_exact = type(owner.value) is dict
    found = dict.get(owner.value, _real(key), NULL)
    if found is NULL:
        t.guards.require(
            *(("{} not in {}", key, owner) if is_exact else ("not {}({}, {})", dict.__contains__, owner, key))
        )
        return NULL
    if is_lazy_import(found):
        t.guards.require("type({}[{}]) is {}", owner, key, type(found))
        raise Unsupported("a lazy import has yet to run")
    if is_exact:
        return t.read(found, "{}[{}]", owner, key)
    t.guards.require("{}({}, {})", dict.__contains__, owner, key)
    return t.read(found, "{}({}, {})", dict.get, owner, key)


def _writes(t: Trace, owner: Made | Input, key: Any) -> dict[Any, Value]:
    if type(owner) is Input:
        before_release(dict.get(owner.value, _real(key)))
        t.written_keys[owner].add(key)
        t.state.heap.setdefault(owner, {})
    return t.changing(owner)  # type: ignore[no-any-return]


def put(t: Trace, owner: Made | Input, key: Any, value: Value) -> None:
    _writes(t, owner, key)[key] = value


def remove(t: Trace, owner: Made | Input, key: Any) -> Value:
    """The value that the key had, or NULL."""
    found = get(t, owner, key)
    if found is not NULL:
        writes = _writes(t, owner, key)
        writes.pop(key, None)
        if type(owner) is Input:
            writes[Dropped(key)] = True
    return found


def keys(t: Trace, owner: Made | Input) -> list[Any]:
    writes = t.state.heap.get(owner, {})
    if type(owner) is Made:
        return list(writes)
    assert type(owner) is Input
    real = list(dict.keys(owner.value))
    if len(real) > MOST_ITEMS or not all(map(is_constant, real)):
        raise Unsupported(f"only a dict with at most {MOST_ITEMS} keys, all constants, is read whole")
    t.read_keys[owner].add(None)
    listing = t.read(real, "[*{}]", owner) if type(owner.value) is dict else t.read(real, "[*{}({})]", dict.keys, owner)
    if any(type(key) is not str for key in real):
        t.guards.require("[*map(type, {})] == {}", listing, list(map(type, real)))
        t.guards.require("repr({}) == {}", listing, repr(real))
    else:
        t.guards.require("{} == {}", listing, real)
    kept = [key for key in real if Dropped(key) not in writes]
    return list(dict.fromkeys([*kept, *(key for key in writes if type(key) is not Dropped)]))
