"""The methods of tuples and lists."""

import operator
from typing import Any

from kernels.arrays.symbolic import Symbolic
from kernels.ir.builder import Unsupported
from sot.frontend import NULL, intrinsics
from sot.tracer.calls import call, models, polyfill
from sot.tracer.heap import lists
from sot.tracer.models.iteration import base_items, known_items
from sot.tracer.polyfills import builtins, containers, objects
from sot.tracer.trace import MOST_ITEMS, Trace
from sot.tracer.values import Input, Made, Value, is_constant


def _list(t: Trace, value: Value) -> Made | Input:
    return t.resolve(value) if issubclass(t.type_of(value), list) else t.fail(TypeError)  # type: ignore[no-any-return]


def _index(t: Trace, value: Value) -> Any:
    """A constant int or slice."""
    index = t.constant(value)
    if not is_constant(index):
        raise Unsupported("this index is left to Python")
    return index


def _natively(t: Trace, action: Any, *args: Any) -> Value:
    """Does to a real list of values what the method does, which involves none of them."""
    try:
        return action(*args)
    except (IndexError, TypeError, ValueError, OverflowError) as error:
        t.fail(type(error))


models(intrinsics.build_tuple)(lambda t, *items: items)
models(intrinsics.build_list)(lambda t, *items: lists.new(t, items))
models(slice)(lambda t, *ends: _natively(t, slice, *ends))


@models(tuple.__len__, list.__len__)
def length(t: Trace, sequence: Value, /) -> Value:
    if issubclass(t.type_of(sequence), list):
        owner = t.resolve(sequence)
        if real := lists.built(t, owner):
            return lists.built_length(t, real)
        if _is_untouched(t, owner):
            return t.read(len(owner.value), "len({})", owner)
    return len(base_items(t, sequence))


def _is_untouched(t: Trace, owner: Value) -> bool:
    """Whether it is an outside list that can be read item by item."""
    if type(owner) is not Input or type(owner.value) is not list or owner in t.state.heap:
        return False
    t.read_keys[owner].add(None)
    return True


@models(tuple.__getitem__, list.__getitem__)
def _get(t: Trace, sequence: Value, index: Value, /) -> Value:
    owner, index, is_list = t.resolve(sequence), t.resolve(index), issubclass(t.type_of(sequence), list)
    if is_list and (real := lists.built(t, owner)):
        if t.type_of(index) is not int:
            lists.items(t, owner)
        return lists.built_item(t, owner, real, t.symbol(index) if type(index) is Input else index)
    if is_list and t.type_of(index) is int and not isinstance(index, Symbolic) and _is_untouched(t, owner):
        at = index.value if type(index) is Input else index
        if -len(owner.value) <= at < len(owner.value):
            return t.read(owner.value[at], "{}[{}]", owner, index)
    found = _natively(t, operator.getitem, base_items(t, sequence), index := _index(t, index))
    return lists.new(t, found) if is_list and type(index) is slice else found


@models(list.__setitem__)
def _set(t: Trace, sequence: Value, index: Value, value: Value, /) -> Value:
    index = _index(t, index)
    if type(index) is slice:
        items = known_items(t, value)
        if items is None:
            return call(t, builtins.then, list, list.__setitem__, value, sequence, index)
        value = items
    return _natively(t, operator.setitem, lists.changing(t, _list(t, sequence)), index, value)


@models(list.append)
def _append(t: Trace, sequence: Value, item: Value, /) -> None:
    owner = _list(t, sequence)
    t.paths.before_append(owner, item)
    lists.append(t, owner, item)


@models(list.extend)
def _extend(t: Trace, sequence: Value, iterable: Value, /) -> Value:
    items = known_items(t, iterable)
    if items is None:
        return call(t, containers.extend, sequence, iterable)
    _list(t, sequence)
    for item in items:
        _append(t, sequence, item)
    return None


@models(list.insert)
def _insert(t: Trace, sequence: Value, index: Value, item: Value, /) -> Value:
    index = _index(t, index)
    return _natively(t, list.insert, lists.changing(t, _list(t, sequence)), index, item)


def _register_change(method: Any) -> None:
    @models(method)
    def _(t: Trace, sequence: Value, /, *args: Value) -> Value:
        constants = [_index(t, each) for each in args]
        return _natively(t, method, lists.changing(t, _list(t, sequence)), *constants)


for _method in list.pop, list.__delitem__, list.clear, list.reverse:
    _register_change(_method)


@models(list.copy)
def _copy(t: Trace, sequence: Value, /) -> Value:
    return lists.new(t, base_items(t, _list(t, sequence)))


def _register_operators(base: Any) -> None:
    def make(t: Trace, items: tuple[Value, ...]) -> Value:
        return items if base is tuple else lists.new(t, items)

    @models(base.__add__)
    def _(t: Trace, left: Value, right: Value, /) -> Value:
        if t.type_of(right) is not base and t.lookup(t.type_of(right), "__radd__") is not NULL:
            return NotImplemented
        return (
            make(t, base_items(t, left) + base_items(t, right))
            if issubclass(t.type_of(right), base)
            else NotImplemented
        )

    @models(base.__mul__, base.__rmul__)
    def _(t: Trace, sequence: Value, count: Value, /) -> Value:
        items, times = base_items(t, sequence), t.constant(count)
        if type(times) is not int or len(items) * times > MOST_ITEMS:
            raise Unsupported("this repetition is left to Python")
        return make(t, items * times)

    for name in "eq", "ne", "lt", "le", "gt", "ge":

        @models(getattr(base, f"__{name}__"))
        def _(t: Trace, left: Value, right: Value, /, *, name: str = name) -> Value:
            if not issubclass(t.type_of(right), base):
                return NotImplemented
            a, b, relation = base_items(t, left), base_items(t, right), getattr(operator, name)
            if base is list and name in ("eq", "ne") and len(a) != len(b):
                return name == "ne"
            return call(t, containers.compare, relation, a, b, name in ("eq", "ne"))

    for method, replacement in {
        base.__contains__: objects.search,
        base.index: containers.index,
        base.count: containers.count,
    }.items():
        models(method)(lambda t, sequence, item, /, *, run=replacement: call(t, run, base_items(t, sequence), item))


_register_operators(tuple)
_register_operators(list)
polyfill(list.__iadd__, containers.extend_in_place)
polyfill(list.remove, containers.remove)
polyfill(list.sort, builtins.sort)
