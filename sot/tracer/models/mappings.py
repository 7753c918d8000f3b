"""The methods of dicts and sets."""

import collections
from typing import Any

from kernels.ir.builder import Unsupported
from sot.frontend import NULL, intrinsics
from sot.tracer.calls import call, models, polyfill
from sot.tracer.heap import dicts, sets
from sot.tracer.polyfills import containers, iterators, objects
from sot.tracer.trace import Trace
from sot.tracer.values import Input, Made, Value


def _own(t: Trace, value: Value, base: type = dict) -> Made | Input:
    if issubclass(t.type_of(value), collections.OrderedDict):
        raise Unsupported("an OrderedDict is left to Python")
    return t.resolve(value) if issubclass(t.type_of(value), base) else t.fail(TypeError)  # type: ignore[no-any-return]


def _resizing(t: Trace, owner: Made | Input, key: Any, removes: bool) -> None:
    """An iterator over the dict would notice a key coming or going, and the stand-in for it does not."""
    for other, fields in t.state.heap.items():
        is_iterating = (
            type(other) is Made and other.cls is iterators.DictIterator and t.resolve(fields.get("mapping")) is owner
        )
        if is_iterating and (removes or dicts.get(t, owner, key) is NULL):
            raise Unsupported("a dict changes size while it is being iterated")


@models(intrinsics.build_dict)
def _build(t: Trace, *parts: Value) -> Value:
    return dicts.new(t, dict(zip(map(t.key, parts[::2]), parts[1::2])))


@models(intrinsics.build_const_key_dict)
def _build_with_keys(t: Trace, *parts: Value) -> Value:
    return dicts.new(t, dict(zip(t.key(parts[-1]), parts)))  # type: ignore[call-overload]


@models(dict.__getitem__)
def _get_item(t: Trace, mapping: Value, key: Value, /) -> Value:
    found = dicts.get(t, _own(t, mapping), t.key(key))
    return call(t, containers.missing, mapping, key) if found is NULL else found


@models(dict.get)
def _get(t: Trace, mapping: Value, key: Value, default: Value = None, /) -> Value:
    found = dicts.get(t, _own(t, mapping), t.key(key))
    return default if found is NULL else found


@models(dict.__contains__)
def _contains(t: Trace, mapping: Value, key: Value, /) -> bool:
    return _get(t, mapping, key, NULL) is not NULL


@models(dict.__setitem__)
def _set_item(t: Trace, mapping: Value, key: Value, value: Value, /) -> None:
    owner, key = _own(t, mapping), t.key(key)
    _resizing(t, owner, key, removes=False)
    dicts.put(t, owner, key, value)


@models(dict.setdefault)
def _set_default(t: Trace, mapping: Value, key: Value, default: Value = None, /) -> Value:
    if not _contains(t, mapping, key):
        _set_item(t, mapping, key, default)
    return _get(t, mapping, key)


@models(dict.pop)
def _pop(t: Trace, mapping: Value, key: Value, default: Value = NULL, /) -> Value:
    owner, key = _own(t, mapping), t.key(key)
    _resizing(t, owner, key, removes=True)
    found = dicts.remove(t, owner, key)
    return found if found is not NULL else t.fail(KeyError) if default is NULL else default


@models(dict.__delitem__)
def _delete_item(t: Trace, mapping: Value, key: Value, /) -> None:
    _pop(t, mapping, key)


@models(dict.clear)
def _clear(t: Trace, mapping: Value, /) -> None:
    for key in _keys(t, mapping):
        _pop(t, mapping, key)


@models(iterators.key_tuple)
def _keys(t: Trace, mapping: Value, /) -> tuple[Value, ...]:
    return tuple(dicts.keys(t, _own(t, mapping)))


@models(dict.__len__)
def _length(t: Trace, mapping: Value, /) -> int:
    return len(_keys(t, mapping))


@models(dict.copy)
def _copy(t: Trace, mapping: Value, /) -> Value:
    if t.lookup(t.type_of(mapping), "__iter__") is not dict.__iter__:
        raise Unsupported("copying this mapping is left to Python")
    return dicts.new(t, {key: _get(t, mapping, key) for key in _keys(t, mapping)})


@models(dict.update)
def _update(t: Trace, mapping: Value, /, *sources: Value, **items: Value) -> Value:
    if len(sources) != 1 or items or t.type_of(sources[0]) is not dict:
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


polyfill(dict, containers.make_dict)
polyfill(dict.keys, containers.keys)
polyfill(dict.values, containers.values)
polyfill(dict.items, containers.items)
polyfill(dict.__iter__, containers.iterate_keys)
polyfill(dict.__or__, containers.merged)
polyfill(dict.__ior__, containers.merge_in_place)
polyfill(dict.__eq__, containers.dicts_equal)
polyfill(dict.__ne__, containers.dicts_differ)
polyfill(collections.defaultdict.__missing__, containers.default_missing)


@models(intrinsics.build_set)
def _build_set(t: Trace, *items: Value) -> Value:
    made = sets.new(t)
    for item in items:
        sets.change(t, made, set.add, t.key(item))
    return made


@models(set)
def _set(t: Trace, iterable: Value = (), /) -> Value:
    if t.type_of(iterable) in (set, dict, frozenset):
        raise Unsupported("the order of a set made from a hashed container is left to Python")
    return call(t, containers.add_all, sets.new(t), iterable)


@models(set.update)
def _update_set(t: Trace, owner: Value, iterable: Value, /) -> Value:
    if t.type_of(iterable) in (set, dict, frozenset):
        return sets.change(t, _own(t, owner, set), set.update, t.constant(iterable))
    return call(t, objects.discard_result, containers.add_all, owner, iterable)


models(set.add)(lambda t, owner, item, /: sets.change(t, _own(t, owner, set), set.add, t.key(item)))
models(set.discard)(lambda t, owner, item, /: sets.change(t, _own(t, owner, set), set.discard, t.key(item)))
models(set.__contains__)(lambda t, owner, item, /: sets.contains(t, _own(t, owner, set), t.key(item)))
models(set.__len__)(lambda t, owner, /: len(sets.members(t, _own(t, owner, set))))
