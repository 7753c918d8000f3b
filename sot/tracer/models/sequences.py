"""The methods of tuples and lists."""

import functools
import operator
from typing import Any

from sot.frontend import NULL, intrinsics
from sot.tracer.calls import call, models, polyfill
from sot.tracer.guards.inputs import MOST_ITEMS
from sot.tracer.heap import lists
from sot.tracer.heap.contents import NeedsContents
from sot.tracer.live import boxing
from sot.tracer.models import tables
from sot.tracer.models.iteration import base_items, known_items
from sot.tracer.polyfills import builtins, containers, objects
from sot.tracer.trace import Trace
from sot.tracer.values import Input, Made, Ref, Value, is_constant, peek
from sot_kernels.arrays.symbolic import Dim, Symbolic
from sot_kernels.errors import NeedsConstant, Unsupported
from sot_kernels.ir import sizes

_LONGEST_REPEATED, _LONGEST_SEARCHED = 64, 4


def _list(t: Trace, value: Value) -> Made | Input:
    return t.resolve(value) if issubclass(t.type_of(value), list) else t.fail(TypeError)  # type: ignore[no-any-return]


def _index(t: Trace, value: Value) -> Any:
    """Returns a constant int or slice. An index that has changed since the last translation is better not guarded."""
    has_changed = type(value) is Input and type(value.value) is int and t.history.seen[value.number] - {value.value}
    if has_changed and not t.meets_extension and not t.hints.needs_constants:
        t.hints.chose_live = True
        raise NeedsConstant
    index = t.constant(value)
    if not is_constant(index):
        raise Unsupported("this index is left to Python")
    return index


def natively(t: Trace, action: Any, *args: Any) -> Value:
    """Does to a real container of values what the method does, which involves none of them."""
    try:
        return action(*args)
    except (LookupError, TypeError, ValueError, OverflowError) as error:
        t.fail(type(error))


models(intrinsics.build_tuple)(lambda t, *items: items)
models(intrinsics.build_list)(lambda t, *items: lists.new(t, items))
models(slice)(lambda t, *ends: natively(t, slice, *ends))


@models(tuple.__len__, list.__len__)
def length(t: Trace, sequence: Value, /) -> Value:
    if issubclass(t.type_of(sequence), list):
        owner = t.resolve(sequence)
        if lists.is_untouched(t, owner):
            return t.inputs.read(len(owner.value), "len({})", owner)
        if added := lists.appended(t, owner):
            return t.inputs.read(len(owner.value) + len(added), "len({}) + {}", owner, len(added))
    return len(base_items(t, sequence))


def _is_run_time(index: Value) -> bool:
    return isinstance(index, Symbolic) and not (isinstance(index, Dim) and sizes.example(index.size) is not None)


@models(tuple.__getitem__, list.__getitem__)
def _get(t: Trace, sequence: Value, index: Value, /) -> Value:
    owner, index, is_list = t.resolve(sequence), t.resolve(index), issubclass(t.type_of(sequence), list)
    if _is_run_time(index):
        if is_list and type(owner) is Input:
            raise NeedsContents
        return tables.known_item(t, base_items(t, sequence), index)
    if is_list and t.type_of(index) is int and not isinstance(index, Symbolic) and lists.is_untouched(t, owner):
        at = peek(index)
        if -len(owner.value) <= at < len(owner.value):
            return t.inputs.read(owner.value[at], "{}[{}]", owner, index)
    if is_list and type(index) is int and index < 0 and (added := lists.appended(t, owner)):
        if (at := index + len(added)) >= 0:
            return added[index]
        if -at <= len(owner.value):
            return t.inputs.read(owner.value[at], "{}[{}]", owner, at)
    items, index = base_items(t, sequence), _index(t, index)
    found = natively(t, operator.getitem, items, index)
    return _like(t, list if is_list else tuple, found, sequence) if type(index) is slice else found


def _like(t: Trace, base: type, items: tuple[Value, ...], *operands: Value) -> Value:
    """A list or tuple of the items. Like CPython, it gives a tuple itself back where nothing was added or left out."""
    if base is list:
        return lists.new(t, items)
    return next((each for each in operands if t.type_of(each) is tuple and t.resolve(each) is items), items)


@models(list.__setitem__)
def _set(t: Trace, sequence: Value, index: Value, value: Value, /) -> Value:
    _list(t, sequence)
    index = _index(t, index)
    if type(index) is slice:
        items = known_items(t, value)
        if items is None:
            if type(t.resolve(value)) is Ref:
                raise NeedsContents
            natively(t, index.indices, 0)  # A bad slice is refused before any item is taken.
            return call(t, containers.assign_slice, sequence, index, value)
        value = items
    return natively(t, operator.setitem, lists.changing(t, _list(t, sequence)), index, value)


@models(list.append)
def _append(t: Trace, sequence: Value, item: Value, /) -> None:
    lists.append(t, _list(t, sequence), item)


def _joinable(items: tuple[Value, ...]) -> tuple[Value, ...]:
    """A sequence that is joined to itself in a loop would soon fill the memory, on a path that may never run."""
    if len(items) > MOST_ITEMS:
        raise NeedsContents
    return items


@models(list.extend)
def _extend(t: Trace, sequence: Value, iterable: Value, /) -> Value:
    items = known_items(t, iterable)
    if items is None:
        if type(t.resolve(iterable)) is Ref:
            raise NeedsContents
        return call(t, containers.extend, sequence, iterable)
    _list(t, sequence)
    for item in _joinable(items):
        _append(t, sequence, item)
    return None


@models(list.insert)
def _insert(t: Trace, sequence: Value, index: Value, item: Value, /) -> Value:
    index = _index(t, index)
    return natively(t, list.insert, lists.changing(t, _list(t, sequence)), index, item)


def _register_change(method: Any) -> None:
    @models(method)
    def _(t: Trace, sequence: Value, /, *args: Value) -> Value:
        constants = [_index(t, each) for each in args]
        return natively(t, method, lists.changing(t, _list(t, sequence)), *constants)


for _method in list.pop, list.__delitem__, list.clear, list.reverse:
    _register_change(_method)


@models(list.copy)
def _copy(t: Trace, sequence: Value, /) -> Value:
    return lists.new(t, base_items(t, _list(t, sequence)))


def _register_operators(base: Any) -> None:
    @models(base.__add__)
    def _(t: Trace, left: Value, right: Value, /) -> Value:
        if not issubclass(t.type_of(right), base):
            return NotImplemented
        if t.classes.lookup(t.type_of(right), "__radd__") is not NULL:
            raise Unsupported(f"adding a subclass of {base.__name__} with its own `__radd__` is left to Python")
        return _like(t, base, _joinable(base_items(t, left)) + _joinable(base_items(t, right)), left, right)

    @models(base.__mul__, base.__rmul__)
    def _(t: Trace, sequence: Value, count: Value, /) -> Value:
        items, times = base_items(t, sequence), t.constant(count)
        if type(times) is int and boxing.is_better_live(t, sequence, len(items) * times, _LONGEST_REPEATED):
            raise NeedsContents
        if type(times) is not int or max(len(items), 1) * abs(times) > MOST_ITEMS:
            raise NeedsContents
        return _like(t, base, items * times, sequence)

    for name in "eq", "ne", "lt", "le", "gt", "ge":
        models(getattr(base, f"__{name}__"))(functools.partial(_compare, base, name))
    for name, search in {"__contains__": objects.search, "index": containers.index, "count": containers.count}.items():
        models(getattr(base, name))(functools.partial(_search, search))


def _compare(base: type, name: str, t: Trace, left: Value, right: Value, /) -> Value:
    if not issubclass(t.type_of(right), base):
        return NotImplemented
    a, b, is_equality = base_items(t, left), base_items(t, right), name in ("eq", "ne")
    if base is list and is_equality and len(a) != len(b):
        return name == "ne"
    return call(t, containers.compare, getattr(operator, name), a, b, is_equality)


def _search(search: Any, t: Trace, sequence: Value, item: Value, /) -> Value:
    is_unknown = type(t.current(item)) is Ref or isinstance(item, Symbolic)
    if is_unknown and boxing.is_better_live(t, sequence, len(base_items(t, sequence)), _LONGEST_SEARCHED):
        raise NeedsContents  # One search is less code than a branch for each item.
    return call(t, search, base_items(t, sequence), item)


_register_operators(tuple)
_register_operators(list)
polyfill(list.__iadd__, containers.extend_in_place)
polyfill(list.__imul__, containers.repeat_in_place)
polyfill(list.remove, containers.remove)
polyfill(list.sort, builtins.sort)
