"""The methods of dicts, OrderedDict and defaultdict included."""

from collections import OrderedDict, defaultdict
from typing import Any

import numpy as np

from sot.frontend import NULL, intrinsics
from sot.tracer.calls import call, models, polyfill
from sot.tracer.heap import dicts
from sot.tracer.live import boxing, looking
from sot.tracer.models import live_tables
from sot.tracer.polyfills import containers, primitives
from sot.tracer.trace import Trace
from sot.tracer.values import Input, Made, Value, has_type_in
from sot_kernels.errors import NeedsConstant, Unsupported

_FEW_KEYS, _FEW_VALUES = 16, 3
_END = object()  # Where a new key goes. If two dicts that gain keys were one, the keys would come out in another order.


def _own(t: Trace, value: Value) -> Made | Input:
    cls = t.type_of(value)
    if issubclass(cls, OrderedDict) and cls is not OrderedDict:
        raise Unsupported("a subclass of OrderedDict is left to Python")
    owner: Made | Input = t.resolve(value) if issubclass(cls, dict) else t.fail(TypeError)
    return owner


def _key(t: Trace, mapping: Value, key: Value) -> Any:
    """Returns a constant key. One that comes from outside, into a table of data, is better not guarded."""
    parts = key if type(key) is tuple else (key,)
    has_varied = any(type(each) is Input and len(t.history.seen[each.number]) > _FEW_VALUES for each in parts)
    is_table = type(mapping) is Input and (has_varied or dict.__len__(mapping.value) > _FEW_KEYS)
    may_be_live = is_table and not t.meets_extension and not t.hints.needs_constants and boxing.can_box(t, [mapping])
    if may_be_live and any(type(each) is Input and _may_change(t, each) for each in parts):
        t.hints.chose_live = True
        raise NeedsConstant
    return t.key(key)


def _may_change(t: Trace, key: Input) -> bool:
    """A text is often the name of a setting, so it must have been seen to."""
    if has_type_in(key.value, (int, np.int64, tuple)):
        return True
    return type(key.value) is str and bool(t.history.seen[key.number] - {key.value})


def _of_both(name: str) -> tuple[object, ...]:
    """An OrderedDict differs from a dict only in how it is rebuilt."""
    return getattr(dict, name), getattr(OrderedDict, name)


def keywords(t: Trace, mapping: Value) -> dict[str, Value]:
    """What `**` passes."""
    if t.type_of(mapping) is not dict:
        raise Unsupported("`**` of something that is not a dict is left to Python")
    items = {key: dicts.get(t, mapping, key) for key in dicts.keys(t, mapping)}
    if not all(type(key) is str for key in items):
        raise Unsupported("`**` of keys that are not plain text is left to Python")
    return items


@models(dict)
def _dict(t: Trace, /, *args: Value, **items: Value) -> Value:
    args = tuple(looking.expecting(t, each, dict) for each in args)
    return call(t, containers.filled, dicts.new(t, {}), *args, **items) if args else dicts.new(t, items)


@models(OrderedDict, OrderedDict.copy)
def _ordered_dict(t: Trace, /, *args: Value, **items: Value) -> Value:
    if args and issubclass(t.type_of(args[0]), dict) and t.type_of(args[0]) not in (dict, OrderedDict):
        raise Unsupported("an OrderedDict of a subclass of dict is left to Python")
    return call(t, containers.filled, t.new(OrderedDict, {}), *args, **items)


@models(defaultdict)
def _default_dict(t: Trace, factory: Value = None, /, *args: Value, **items: Value) -> Value:
    if t.resolve(factory) is not None and not call(t, callable, factory):
        t.fail(TypeError)
    return call(t, containers.filled, t.new(defaultdict, {dicts.FACTORY: factory}), *args, **items)


@models(intrinsics.build_dict)
def _build(t: Trace, *parts: Value) -> Value:
    try:
        return dicts.new(t, dict(zip(map(t.key, parts[::2]), parts[1::2])))
    except NeedsConstant:
        made = dicts.new(t, {})
    for key, value in zip(parts[::2], parts[1::2]):
        live_tables.insert(t, boxing.as_ref(t, made), key, value)
    return made


@models(intrinsics.build_const_key_dict)
def _build_with_keys(t: Trace, *parts: Value) -> Value:
    return dicts.new(t, dict(zip(t.key(parts[-1]), parts)))


@models(dict.__getitem__)
def _get_item(t: Trace, mapping: Value, key: Value, /) -> Value:
    found = dicts.get(t, _own(t, mapping), _key(t, mapping, key))
    return call(t, containers.missing, mapping, key) if found is NULL else found


@models(dict.get)
def _get(t: Trace, mapping: Value, key: Value, default: Value = None, /) -> Value:
    found = dicts.get(t, _own(t, mapping), _key(t, mapping, key))
    return default if found is NULL else found


@models(dict.__contains__)
def _contains(t: Trace, mapping: Value, key: Value, /) -> bool:
    return _get(t, mapping, key, NULL) is not NULL


@models(*_of_both("__setitem__"))
def _set_item(t: Trace, mapping: Value, key: Value, value: Value, /) -> None:
    dicts.put(t, owner := _own(t, mapping), _key(t, mapping, key), value)
    if type(owner) is Input:
        t.accesses.written_keys[owner].add(_END)


@models(*_of_both("setdefault"))
def _set_default(t: Trace, mapping: Value, key: Value, default: Value = None, /) -> Value:
    if not _contains(t, mapping, key):
        _set_item(t, mapping, key, default)
    return _get(t, mapping, key)


@models(*_of_both("pop"))
def _pop(t: Trace, mapping: Value, key: Value, default: Value = NULL, /) -> Value:
    found = dicts.remove(t, _own(t, mapping), t.key(key))
    if found is NULL and default is NULL:
        t.fail(KeyError)
    return default if found is NULL else found


@models(dict.popitem)
def _pop_item(t: Trace, mapping: Value, /) -> Value:
    if type(_own(t, mapping)) is Input:  # Unlike a `pop`, it frees the key's place, which an iterator can tell.
        raise NeedsConstant
    return call(t, containers.pop_end, mapping)


@models(*_of_both("__delitem__"))
def _delete_item(t: Trace, mapping: Value, key: Value, /) -> None:
    _pop(t, mapping, key)


@models(*_of_both("clear"))
def _clear(t: Trace, mapping: Value, /) -> None:
    dicts.clear(t, _own(t, mapping))


@models(primitives.key_tuple)
def _keys(t: Trace, mapping: Value, /) -> tuple[Value, ...]:
    return tuple(dicts.keys(t, _own(t, mapping)))


@models(dict.__len__)
def _length(t: Trace, mapping: Value, /) -> int:
    return len(_keys(t, mapping))


@models(dict.copy)
def _copy(t: Trace, mapping: Value, /) -> Value:
    if t.classes.lookup(t.type_of(mapping), "__iter__") not in _of_both("__iter__"):
        raise Unsupported("copying this mapping is left to Python")
    return dicts.new(t, {key: _get(t, mapping, key) for key in _keys(t, mapping)})


@models(*_of_both("update"))
def _update(t: Trace, mapping: Value, /, *sources: Value, **items: Value) -> Value:
    if len(sources) == 1 and not items and t.type_of(sources[0]) is dict:
        t.require_not_live(sources[0])
    else:
        return call(t, containers.update, mapping, *sources, **items)
    for key, value in t.state.heap[_copy(t, sources[0])].items():
        _set_item(t, mapping, key, value)
    return None


@models(intrinsics.merge_keywords)
def _merge_keywords(t: Trace, keywords: Value, mapping: Value) -> Value:
    if not issubclass(t.type_of(mapping), dict):
        raise Unsupported("`**` of something that is not a dict is left to Python")
    added = _copy(t, mapping)
    if any(_contains(t, keywords, key) for key in _keys(t, added)):
        t.fail(TypeError)
    return _update(t, keywords, added)


for _name, _replacement in {
    "keys": containers.keys,
    "values": containers.values,
    "items": containers.items,
    "__iter__": containers.iterate_keys,
    "__ior__": containers.merge_in_place,
}.items():
    for _method in _of_both(_name):
        polyfill(_method, _replacement)
polyfill(dict.__or__, containers.merged)
polyfill(dict.__eq__, containers.dicts_equal)
polyfill(dict.__ne__, containers.dicts_differ)
polyfill(vars(dict)["fromkeys"], containers.from_keys)
polyfill(OrderedDict.popitem, containers.pop_end)
polyfill(OrderedDict.move_to_end, containers.move_to_end)
polyfill(defaultdict.__missing__, containers.default_missing)
