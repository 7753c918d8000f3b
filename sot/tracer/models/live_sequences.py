"""The methods of live lists, tuples and deques."""

import functools
import heapq
import operator
from collections import deque
from typing import Any

import numpy as np

from sot.frontend import intrinsics
from sot.tracer.calls import Model, call, live_models, models
from sot.tracer.live import boxing, calls, looking, outside
from sot.tracer.live.calls import base_of
from sot.tracer.live.keys import sort_key
from sot.tracer.live.kinds import Kinds
from sot.tracer.live.samples import ITEM, KEY
from sot.tracer.polyfills import builtins, containers, live, objects, primitives
from sot.tracer.trace import Trace
from sot.tracer.values import Ref, Value
from sot_kernels.arrays.symbolic import as_int, require
from sot_kernels.errors import NeedsConstant, Unsupported
from sot_kernels.ir import sizes
from sot_kernels.ir.graph import BOOL, Box, Node

_ITERATED_IN_C = (list, tuple, set, frozenset, deque, dict)
_COMPARING, _DEEPEST_COMPARED = (containers.compare.__code__, live.lists_equal.__code__), 2


def _exact(sequence: Ref) -> Ref:
    """The graph's operations would pass over what a subclass overrides."""
    if sequence.certain.cls not in (list, tuple, deque):
        raise NeedsConstant
    return sequence


def _item_for(t: Trace, sequence: Ref, value: Value, resizes: bool = True) -> Box:
    kind = _exact(sequence).certain
    if resizes:
        kind.widen_length(None)
    return boxing.box(t, value, kind.part(ITEM))


def iterated(t: Trace, value: Value) -> tuple[Ref, Kinds] | None:
    """If C code can iterate the value on its own, returns the real object and the kinds of its items."""
    if t.type_of(value) not in _ITERATED_IN_C:
        return None
    ref = boxing.as_ref(t, t.current(value))
    ref = looking.look(t, ref)
    calls.operate(t, "length", ref, detail=base_of(ref))  # So that it counts as read.
    return ref, ref.certain.part(KEY) if base_of(ref) is dict else ref.certain.items()


live_models(list.__len__, tuple.__len__, deque.__len__)(calls.length)


@live_models(list.__getitem__, tuple.__getitem__, deque.__getitem__)
def get_item(t: Trace, sequence: Ref, index: Value, /) -> Value:
    kind, base, index = sequence.certain, base_of(sequence), t.resolve(index)
    length = kind.length() if base is tuple else None
    if t.type_of(index) is slice:
        if length is not None:
            return call(t, tuple.__getitem__, unpacked(t, sequence, length), index)
        node = sliced(t, _exact(sequence), index) or calls.call(t, base.__getitem__, sequence, _slice(t, index))
        return calls.like(t, node, base, kind.items())
    is_known = length is not None and type(index) is int and -length <= index < length
    node = calls.operate(t, "item", sequence, calls.index(t, index), detail=None if base is deque else base)
    return Ref(node, kind.part(index % length) if is_known else kind.items())


def sliced(t: Trace, sequence: Ref, index: Value) -> Node | None:
    """Returns a node for a slice of a list, a tuple or a str that has no step, and ints or None for its ends."""
    start, stop, step = (t.resolve(call(t, getattr, index, name)) for name in ("start", "stop", "step"))
    cls, ends = sequence.certain.cls, [0 if start is None else start, sizes.INT64[1] if stop is None else stop]
    if step is not None or cls not in (list, tuple, str) or any(t.type_of(end) not in (int, np.int64) for end in ends):
        return None
    ends = [max(sizes.INT64[0], min(end, sizes.INT64[1])) if type(end) is int else end for end in ends]
    node = t.builder.on_objects("sliced", sequence.node, *(calls.index(t, end) for end in ends), detail=cls)
    outside.note_access(t, sequence, node, False, may_be_text=False)
    return node


def _slice(t: Trace, index: Value) -> Box:
    ends = [t.resolve(call(t, getattr, index, name)) for name in ("start", "stop", "step")]
    return boxing.box(t, slice(*(each if each is None else as_index(t, each) for each in ends)))


def as_index(t: Trace, value: Value) -> Value:
    position = calls.index(t, value)
    return as_int(sizes.atom(position)) if isinstance(position, Node) else int(position)  # type: ignore[arg-type]


def unpacked(t: Trace, sequence: Ref, count: int) -> tuple[Value, ...]:
    """Leaves it to CPython to raise the error if the sequence has another length."""
    require(calls.length(t, sequence) == count)
    return tuple(get_item(t, sequence, at) for at in range(count))


@live_models(intrinsics.unpack)
def _unpack(t: Trace, iterable: Ref, count: int) -> Value:
    if t.classes.lookup(iterable.certain.cls, "__iter__") not in (list.__iter__, tuple.__iter__):
        return call(t, builtins.unpack, iterable, count)
    if iterable.certain.length() not in (None, count):
        calls.length(t, iterable)  # It checks the guess.
        t.fail(ValueError)
    return unpacked(t, iterable, count)


@live_models(list.__setitem__)
def _set_item(t: Trace, items: Ref, index: Value, value: Value, /) -> Value:
    if t.type_of(index) is not slice:
        calls.operate(t, "put_item", items, calls.index(t, index), values=[_item_for(t, items, value, resizes=False)])
    elif source := iterated(t, value):
        _exact(items).certain.widen_length(None)
        items.certain.part(ITEM).include(source[1])
        calls.call(t, list.__setitem__, items, _slice(t, index), source[0], writes=True)
    else:
        return call(t, containers.assign_slice, items, index, value)
    return None


@live_models(deque.__setitem__)
def _set_in_deque(t: Trace, items: Ref, index: Value, value: Value, /) -> None:
    calls.call(t, deque.__setitem__, items, as_index(t, index), _item_for(t, items, value), writes=True)


@live_models(list.append)
def _append(t: Trace, items: Ref, value: Value, /) -> None:
    calls.operate(t, "append", items, values=[_item_for(t, items, value)])


@live_models(list.insert, deque.insert)
def _insert(t: Trace, items: Ref, index: Value, value: Value, /) -> None:
    calls.call(t, base_of(items).insert, items, as_index(t, index), _item_for(t, items, value), writes=True)


def _add_to_deque(method: Any, t: Trace, items: Ref, value: Value, /) -> None:
    calls.call(t, method, items, _item_for(t, items, value), writes=True)


def _take(method: Any, t: Trace, items: Ref, /, *index: Value) -> Ref:
    _exact(items).certain.widen_length(None)
    if method is list.pop and not index:
        return Ref(calls.operate(t, "pop", items), items.certain.part(ITEM))
    positions = [as_index(t, each) for each in index]
    return Ref(calls.call(t, method, items, *positions, writes=True), items.certain.part(ITEM))


def _rearrange(method: Any, t: Trace, items: Ref, /, *index: Value) -> None:
    if method is not list.reverse:
        _exact(items).certain.widen_length(None)
    positions = [_slice(t, each) if t.type_of(each) is slice else as_index(t, each) for each in index]
    calls.call(t, method, _exact(items), *positions, writes=True)


def _extend(method: Any, t: Trace, items: Ref, iterable: Value, /) -> Value:
    if (source := iterated(t, iterable)) is None:
        return call(t, containers.extend if method is list.extend else containers.append_all, items, iterable)
    _exact(items).certain.widen_length(None)
    items.certain.part(ITEM).include(source[1])
    calls.call(t, method, items, source[0], writes=True)
    return None


_METHODS: dict[Model, tuple[object, ...]] = {
    _add_to_deque: (deque.append, deque.appendleft),
    _take: (list.pop, deque.pop, deque.popleft),
    _rearrange: (list.__delitem__, list.clear, list.reverse, deque.clear, deque.reverse, deque.rotate),
    _extend: (list.extend, deque.extend),
}
for _model, _methods in _METHODS.items():
    for _method in _methods:
        live_models(_method)(functools.partial(_model, _method))


def _convert(cls: Any, t: Trace, iterable: Ref, /) -> Value:
    if cls is tuple and iterable.certain.cls is tuple:
        return iterable
    if iterable.certain.cls in (list, tuple) and (length := iterable.certain.length()) is not None:
        return call(t, cls, unpacked(t, iterable, length))
    if source := iterated(t, iterable):
        return calls.like(t, looking.quick_call(t, cls, [source[0].box()]), cls, source[1])
    return call(t, containers.collect, iterable) if cls is list else call(t, builtins.then, list, tuple, iterable)


live_models(list)(functools.partial(_convert, list))
live_models(list.copy)(lambda t, items, /: _convert(list, t, _exact(items)))
live_models(tuple)(functools.partial(_convert, tuple))


def _concatenate(base: Any, t: Trace, left: Ref, right: Value, /) -> Value:
    if not issubclass(t.type_of(right), base):
        return NotImplemented
    if t.type_of(right) is not base or not (other := iterated(t, right)):
        raise NeedsConstant
    joined = calls.call(t, vars(base)["__add__"], _exact(left), other[0])
    return calls.like(t, joined, base, left.certain.items(), other[1])


def _repeat(base: Any, t: Trace, sequence: Ref, count: Value, /) -> Value:
    if t.type_of(count) is not int:  # NumPy's own ints would make an array.
        raise NeedsConstant
    return calls.like(t, calls.call(t, operator.mul, _exact(sequence), count), base, sequence.certain.items())


def _compare(base: Any, name: str, t: Trace, left: Ref, right: Value, /) -> Value:
    if not issubclass(t.type_of(right), base):
        return NotImplemented
    is_equality = name in ("eq", "ne")
    if is_equality and calls.is_key(t, left, base) and calls.is_key(t, right, base):
        return calls.truth(t.builder.on_objects("compare", left.node, boxing.as_ref(t, right).node, detail=name))
    if sum(frame.code in _COMPARING for frame in t.state.frames) >= _DEEPEST_COMPARED:  # A kind may hold itself.
        raise Unsupported("comparing such deeply nested lists is left to Python")
    if base is list and is_equality:
        return call(t, live.lists_equal if name == "eq" else live.lists_differ, left, right)
    return call(t, containers.compare, getattr(operator, name), _exact(left), right, is_equality)


def _position(t: Trace, sequence: Ref, wanted: Value) -> Node | None:
    """Returns a node for the item's position or -1, unless comparing might run the user's code."""
    if not calls.are_keys(t, _exact(sequence).certain.items().options()) or not calls.is_key(t, wanted):
        return None
    items = calls.like(t, calls.call(t, tuple, sequence), tuple) if base_of(sequence) is deque else sequence
    return calls.operate(t, "search", items, values=[boxing.box(t, wanted)])


@live_models(list.__contains__, tuple.__contains__, deque.__contains__)
def _contains(t: Trace, sequence: Ref, wanted: Value, /) -> Value:
    if (found := _position(t, sequence, wanted)) is None:
        return call(t, objects.search, sequence, wanted)
    return calls.truth(t.builder.scalar("less_equal", BOOL, np.int64(0), found))  # type: ignore[arg-type]


@live_models(list.index, tuple.index)
def _index(t: Trace, sequence: Ref, wanted: Value, /) -> Value:
    if (found := _position(t, sequence, wanted)) is None:
        return call(t, containers.index, sequence, wanted)
    require(as_int(sizes.atom(found)) >= 0)
    return as_int(t.builder.narrowed(sizes.atom(found), 0, sizes.LARGEST_SIZE))


live_models(list.count, tuple.count)(lambda t, sequence, wanted, /: call(t, live.count, _exact(sequence), wanted))
for _base in list, tuple:
    live_models(_base.__add__)(functools.partial(_concatenate, _base))
    live_models(_base.__mul__, _base.__rmul__)(functools.partial(_repeat, _base))
    for _name in "eq", "ne", "lt", "le", "gt", "ge":
        live_models(getattr(_base, f"__{_name}__"))(functools.partial(_compare, _base, _name))


def _sorted_by(keys: list[Any], items: list[Any], reverse: bool) -> list[Any]:
    """A sort asks for each item's key once and in order. `next` takes the item for a default that it never needs."""
    return sorted(items, key=functools.partial(next, iter(keys)), reverse=reverse)


def _sorted(items: list[Any], reverse: bool) -> list[Any]:
    return sorted(items, reverse=reverse)


@live_models(primitives.in_order)
def _in_order(t: Trace, keys: Ref, items: Value, reverse: Value) -> Value:
    options = keys.certain.items().options()
    if not calls.are_keys(t, options, containers=(tuple, list)) and (fields := sort_key(t, keys, options)) is not None:
        keys, options = fields, []
    if not calls.are_keys(t, options, containers=(tuple, list)) or t.type_of(reverse) is not bool:
        raise NeedsConstant
    if calls.are_keys(t, options):
        t.builder.check(t.builder.on_objects("is_key", calls.call(t, tuple, keys)))
    else:
        calls.checked(t, "is_data", keys)
    items = t.resolve(boxing.as_ref(t, items))
    given = (_sorted, keys) if items.node is keys.node else (_sorted_by, keys, items)
    return calls.like(t, calls.call(t, *given, reverse), list, items.certain.part(ITEM))


def _heapified(items: list[Any]) -> None:
    """It works on a copy, so that an error leaves the list as it was."""
    heap = items.copy()
    heapq.heapify(heap)
    items[:] = heap


@models(heapq.heapify)
def _heapify(t: Trace, heap: Value, /) -> None:
    ref = _as_heap(t, heap)
    if not calls.are_keys(t, ref.certain.items().options()):
        raise NeedsConstant
    t.builder.check(t.builder.on_objects("is_key", calls.call(t, tuple, ref)))
    calls.call(t, _heapified, ref, writes=True)


@models(primitives.real)
def _real(t: Trace, value: Value) -> Value:
    if not boxing.can_box(t, [value]):
        raise NeedsConstant
    return value if t.type_of(value) in (int, float, np.int64, np.float64) else boxing.as_ref(t, value)


@models(primitives.precedes)
def _precedes(t: Trace, a: Value, b: Value) -> Value:
    a, b = (looking.unboxed(t, t.current(each)) for each in (a, b))
    if type(a) is Ref and type(b) is Ref and calls.is_key(t, a, (tuple, list)) and calls.is_key(t, b, (tuple, list)):
        return calls.truth(t.builder.on_objects("compare", a.node, b.node, detail="lt"))
    return call(t, operator.lt, a, b)


@live_models(primitives.place_in_heap)
def _place_in_heap(t: Trace, heap: Ref, end: Value, item: Value, is_pushed: bool) -> Value:
    item, options = looking.unboxed(t, t.current(item)), heap.certain.items().options()
    are_keys = calls.are_keys(t, options, containers=(tuple, list))
    if type(item) is not Ref or not are_keys or not calls.is_key(t, item, (tuple, list)):
        return None
    start = calls.index(t, end) if is_pushed else calls.operate(t, "heap_leaf", heap, calls.index(t, end))
    node = t.builder.on_objects("heap_rise", heap.node, start, item.node, detail=is_pushed)
    node.bounds = 0, sizes.LARGEST_SIZE
    return as_int(sizes.atom(node))


@live_models(primitives.change_heap)
def _change_heap(t: Trace, heap: Ref, op: str, position: Value, *item: Value) -> Value:
    _exact(heap).certain.widen_length(None)
    node = calls.operate(t, op, heap, calls.index(t, position), values=[_item_for(t, heap, each) for each in item])
    return None if op == "heap_push" else Ref(node, heap.certain.part(ITEM))


@models(primitives.as_heap)
def _as_heap(t: Trace, heap: Value, *item: Value) -> Value:
    if t.type_of(heap) is not list or not boxing.can_box(t, [heap, *item]):
        raise NeedsConstant
    ref: Ref = t.resolve(boxing.as_ref(t, heap))
    ref.certain.widen_length(None)
    for each in item:
        boxing.box(t, each, ref.certain.part(ITEM))
    return ref
