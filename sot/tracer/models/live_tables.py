"""The methods of live dicts and sets, and their iterators."""

import collections
import functools
from collections import Counter, OrderedDict, deque
from typing import Any

from sot.frontend import NULL
from sot.tracer.calls import call, live_models, models, polyfill
from sot.tracer.live import boxing, calls, fields, keys, looking
from sot.tracer.live.calls import base_of
from sot.tracer.live.kinds import Kinds
from sot.tracer.live.samples import DICT_ITERATORS, ITEM, KEY, PLAIN_ITERATORS
from sot.tracer.models.live_sequences import iterated
from sot.tracer.polyfills import containers, live, objects, primitives
from sot.tracer.trace import Trace
from sot.tracer.values import Found, Input, Made, Ref, Value
from sot_kernels.errors import NeedsConstant, Unsupported
from sot_kernels.ir.graph import BOOL, Box, Node

_FEW = 16  # A loop over no more items than this is unrolled, where they are known.
_ITERATORS = {view: cls for cls, view in DICT_ITERATORS.items()}


def keyed(t: Trace, op: str, table: Ref, key: Value, *values: Box, **given: Any) -> Node:
    """Adds an operation on one key. A tuple of numbers need not be made for it."""
    if issubclass(table.certain.cls, OrderedDict) and op != "lookup":
        return keys.operate(t, op, table, key, values)
    key, kinds = looking.unboxed(t, t.current(key)), t.new_kinds()
    is_spread = type(key) is tuple and 0 < len(key) <= 8
    if is_spread:
        kind = kinds.of_class(tuple)
        kind.widen_length(len(key))
        boxes = [boxing.box(t, looking.unboxed(t, each), kind.part(at)) for at, each in enumerate(key)]
    else:
        boxes = [boxing.box(t, key, kinds)]
    options = kinds.options()
    if not calls.are_keys(t, options):
        return keys.operate(t, op, table, key, values, **given)
    if op in ("insert", "add_member"):
        table.certain.part(KEY if op == "insert" else ITEM).include(kinds)
    is_certain = type(key) is not Ref or key.kind is not None
    may_be_text = base_of(table) is dict and (not is_certain or any(kind.cls is str for kind in options))
    key_items = len(boxes) if is_spread else None
    return calls.operate(t, op, table, values=[*boxes, *values], key_items=key_items, may_be_text=may_be_text, **given)


live_models(dict.__len__, set.__len__, frozenset.__len__)(calls.length)


models(primitives.is_absent)(lambda t, found: calls.truth(fields.is_absent(t, found.ref)))
models(primitives.item_of)(lambda t, found: found.ref)
live_models(primitives.lookup)(lambda t, mapping, key: Found(lookup(t, mapping, key)))
live_models(primitives.advance)(lambda t, iterator: Found(advance(t, iterator)))


def lookup(t: Trace, mapping: Ref, key: Value) -> Ref:
    return Ref(keyed(t, "lookup", mapping, key), mapping.certain.under(key))


def _may_be_caught(t: Trace) -> bool:
    return any(frame.instruction.handler for frame in t.state.frames)


@live_models(dict.__getitem__)
def _get_item(t: Trace, mapping: Ref, key: Value, /) -> Value:
    found = lookup(t, mapping, key)
    if t.classes.lookup(mapping.certain.cls, "__missing__") is NULL and not _may_be_caught(t):
        return fields.present(t, found)
    return call(t, live.found_or_missing, Found(found), containers.missing, mapping, key)


@live_models(dict.get)
def _get(t: Trace, mapping: Ref, key: Value, default: Value = None, /) -> Value:
    return call(t, live.or_else, Found(lookup(t, mapping, key)), default)


@live_models(dict.__contains__)
def _contains(t: Trace, mapping: Ref, key: Value, /) -> Value:
    found = t.builder.scalar("logical_not", BOOL, fields.is_absent(t, lookup(t, mapping, key)))
    return calls.truth(found)  # type: ignore[arg-type]


@live_models(dict.__setitem__)
def insert(t: Trace, mapping: Ref, key: Value, value: Value, /) -> None:
    keyed(t, "insert", mapping, key, mapping.certain.putting(key, functools.partial(boxing.box, t, value)))


live_models(dict.setdefault)(lambda t, mapping, key, default=None, /: call(t, live.set_default, mapping, key, default))


@live_models(dict.pop)
def _pop(t: Trace, mapping: Ref, key: Value, default: Value = NULL, /) -> Value:
    if default is NULL:
        fields.present(t, lookup(t, mapping, key))
    found = Ref(keyed(t, "remove", mapping, key), mapping.certain.part(ITEM))
    return found if default is NULL else call(t, live.or_else, Found(found), default)


@live_models(dict.__delitem__)
def _delete(t: Trace, mapping: Ref, key: Value, /) -> None:
    _pop(t, mapping, key)


def pairs(t: Trace, mapping: Ref) -> Kinds:
    kinds = t.new_kinds()
    pair = kinds.of_class(tuple)
    pair.widen_length(2)
    for at, name in enumerate((KEY, ITEM)):
        pair.part(at).merge(mapping.certain.part(name))
    return kinds


def _plain(table: Ref) -> Ref:
    if issubclass(table.certain.cls, OrderedDict):
        raise NeedsConstant
    return table


@live_models(dict.popitem)
def _pop_item(t: Trace, mapping: Ref, /) -> Ref:
    return Ref(calls.call(t, dict.popitem, _plain(mapping), writes=True), pairs(t, mapping))


@live_models(dict.clear, set.clear)
def _clear(t: Trace, table: Ref, /) -> None:
    calls.call(t, base_of(table).clear, _plain(table), writes=True)


def _take_kinds(target: Ref, source: Ref) -> None:
    for name in KEY, ITEM:
        target.certain.part(name).include(source.certain.part(name))


@live_models(dict.copy)
def _copy(t: Trace, mapping: Ref, /) -> Ref:
    if t.classes.lookup(mapping.certain.cls, "__iter__") is not dict.__iter__:
        raise NeedsConstant
    made = looking.of_class(t, calls.call(t, dict.copy, mapping), dict, is_new=True)
    _take_kinds(made, mapping)
    return made


@live_models(dict.update)
def _update(t: Trace, mapping: Ref, /, *sources: Value, **items: Value) -> Value:
    if len(sources) != 1 or items or t.type_of(sources[0]) is not dict or not (source := iterated(t, sources[0])):
        return call(t, containers.update, mapping, *sources, **items)
    if not all(calls.are_keys(t, each.certain.part(KEY).options()) for each in (mapping, source[0])):
        raise NeedsConstant
    _take_kinds(mapping, source[0])
    calls.call(t, dict.update, _plain(mapping), source[0], writes=True)
    return None


@models(Counter)
def _counter(t: Trace, iterable: Value = None, /) -> Value:
    made = looking.of_class(
        t, looking.quick_call(t, dict.__new__, [Box(t.builder.literal(Counter))]), Counter, is_new=True
    )
    return call(t, live.counted, made, iterable)


@live_models(Counter.most_common)
def _most_common(t: Trace, counter: Ref, n: Value = None) -> Value:
    if counter.certain.cls is not Counter:
        raise NeedsConstant
    calls.checked(t, "is_data", calls.like(t, calls.call(t, _values, counter), list))
    return calls.like(
        t, calls.call(t, Counter.most_common, counter, calls.checked(t, "is_data", n)), list, pairs(t, counter)
    )


def _values(mapping: dict[Any, Any]) -> list[Any]:
    return list(dict.values(mapping))


polyfill(collections._count_elements, live.count_elements)  # type: ignore[attr-defined]


@live_models(set.__contains__, frozenset.__contains__)
def _has_member(t: Trace, members: Ref, key: Value, /) -> Value:
    return calls.truth(keyed(t, "has_member", members, key))


@live_models(set.add)
def _add(t: Trace, members: Ref, key: Value, /) -> None:
    keyed(t, "add_member", members, key)


@live_models(set.discard)
def _discard(t: Trace, members: Ref, key: Value, /) -> None:
    keyed(t, "discard_member", members, key, detail=False)


@live_models(set.remove)
def _remove(t: Trace, members: Ref, key: Value, /) -> None:
    keyed(t, "discard_member", members, key, detail=True)


live_models(set.pop)(
    lambda t, members, /: Ref(calls.call(t, set.pop, members, writes=True), members.certain.part(ITEM))
)


def _with_sets(method: Any, t: Trace, members: Ref, /, *others: Value) -> Value:
    """A set or a dict has the hashes of its keys at hand, and any other container is checked to hold keys."""
    name, cls = method.__name__, members.certain.cls
    if name.startswith("__") and not all(issubclass(t.type_of(each), set | frozenset) for each in others):
        return NotImplemented
    sources = [source for each in others if (source := iterated(t, each))]
    if method is set.update and len(others) == 1 and not sources:
        return call(t, objects.discard_result, containers.add_all, members, *others)
    held = [members.certain.part(ITEM), *(kinds for _, kinds in sources)]
    if (
        len(sources) < len(others)
        or cls not in (set, frozenset)
        or not all(calls.are_keys(t, each.options()) for each in held)
    ):
        raise NeedsConstant
    for other, _ in sources:
        if base_of(other) in (list, tuple, deque):
            t.builder.check(t.builder.on_objects("is_key", calls.call(t, tuple, other)))
    writes = name.endswith("update") or name.startswith("__i")
    node = calls.call(t, method, members, *(source for source, _ in sources), writes=writes)
    if name in _TESTS:
        return calls.result(t, node, bool)
    if not writes:
        return calls.like(t, node, cls, *held)
    for kinds in held:
        held[0].include(kinds)
    return members if name.startswith("__") else None


_TESTS = ["issubset", "issuperset", "isdisjoint", "__eq__", "__ne__", "__lt__", "__le__", "__gt__", "__ge__"]
_MAKERS = [
    "union",
    "intersection",
    "difference",
    "symmetric_difference",
    "copy",
    "__or__",
    "__and__",
    "__sub__",
    "__xor__",
]
_CHANGES = "update intersection_update difference_update symmetric_difference_update __ior__ __iand__ __isub__ __ixor__"
for _method in (
    *(getattr(cls, name) for cls in (set, frozenset) for name in (*_TESTS, *_MAKERS)),
    *(getattr(set, name) for name in _CHANGES.split()),
):
    live_models(_method)(functools.partial(_with_sets, _method))


def _new_set(cls: Any, t: Trace, iterable: Ref, /) -> Value:
    if (source := iterated(t, iterable)) is None:
        if cls is frozenset:
            raise NeedsConstant
        return call(t, containers.add_all, call(t, set), iterable)
    if not calls.are_keys(t, source[1].options()):
        raise NeedsConstant
    if base_of(iterable) in (list, tuple, deque):
        t.builder.check(t.builder.on_objects("is_key", calls.call(t, tuple, iterable)))
    return calls.like(t, calls.call(t, cls, iterable), cls, source[1])


live_models(set)(functools.partial(_new_set, set))
live_models(frozenset)(functools.partial(_new_set, frozenset))


@models(primitives.is_live)
def _is_live(t: Trace, container: Value) -> bool:
    return type(t.resolve(container)) is Ref


@models(primitives.live_iterator)
def _live_iterator(t: Trace, container: Value, view: str) -> Value:
    owner = t.resolve(container)
    if type(owner) is Made and type(t.state.heap[owner]) is dict:
        length = len(t.state.heap[owner]["items"] if owner.cls is deque else t.state.heap[owner])
        is_wanted = owner.origin in t.hints.live_origins or boxing.is_better_live(t, owner, length, 4 * _FEW)
    elif type(owner) is Input and type(owner.value) in (dict, set, deque, collections.defaultdict, Counter):
        length = len(owner.value)
        longest = 0 if t.history.seen[owner.number] - {length} else _FEW  # It has changed since the last translation.
        is_wanted = owner not in t.accesses.namespaces and boxing.is_better_live(t, owner, length, longest)
    else:
        is_wanted = type(owner) is Ref or (type(owner) is Made and owner.origin in t.hints.live_origins)
    if not is_wanted:
        return primitives.MISSING
    table = _plain(t.resolve(boxing.as_ref(t, owner)))
    if view:
        node, cls = looking.quick_call(t, iter, [Box(calls.call(t, getattr(dict, view), table))]), _ITERATORS[view]
        items = pairs(t, table) if view == "items" else table.certain.part(KEY if view == "keys" else ITEM)
    else:
        base = base_of(table)
        node, cls, items = calls.call(t, base.__iter__, table), type(iter(base())), table.certain.part(ITEM)
    iterator = looking.of_class(t, node, cls, is_new=True)
    iterator.certain.part(ITEM).merge(items)
    return iterator


def advance(t: Trace, iterator: Ref) -> Ref:
    if iterator.certain.cls not in PLAIN_ITERATORS:
        raise Unsupported(f"advancing a {iterator.certain.cls.__name__} runs in Python")
    t.accesses.classes |= {dict, set, deque} if iterator.born is None else set()
    return Ref(t.builder.on_objects("next", iterator.node, born=iterator.born), iterator.certain.part(ITEM))


def _iterator_itself(cls: type, t: Trace, iterator: Value, /) -> Value:
    """In Python 3.13 a generator expression asks its iterator for an iterator."""
    return iterator if t.type_of(iterator) is cls else t.fail(TypeError)


for _cls in PLAIN_ITERATORS:
    models(vars(_cls)["__iter__"])(functools.partial(_iterator_itself, _cls))
