"""The methods of sets."""

import functools
from typing import Any

from sot.frontend import intrinsics
from sot.tracer.calls import call, models
from sot.tracer.heap import sets
from sot.tracer.models.iteration import known_items
from sot.tracer.models.sequences import natively
from sot.tracer.polyfills import containers, objects
from sot.tracer.trace import Trace
from sot.tracer.values import Input, Made, Value
from sot_kernels.errors import NeedsConstant, Unsupported

_MAKERS = "union intersection difference symmetric_difference copy __or__ __and__ __sub__ __xor__"
_CHANGES = "intersection_update difference_update symmetric_difference_update clear __ior__ __iand__ __isub__ __ixor__"
_TESTS = "issubset issuperset isdisjoint __eq__ __ne__ __lt__ __le__ __gt__ __ge__"


def _set(t: Trace, value: Value) -> Made | Input:
    owner: Made | Input = t.resolve(value) if issubclass(t.type_of(value), set) else t.fail(TypeError)
    return owner


def _operand(t: Trace, value: Value) -> Any:
    """A constant or a log that a set's method treats just as it would the value."""
    cls = t.type_of(value)
    if cls is set:
        return sets.log_of(t, value)
    if cls is frozenset:
        return t.constant(value)
    items = known_items(t, value) if cls in (tuple, list, str, range) else None
    if items is None:
        raise NeedsConstant
    return t.key(items)


def _operands(t: Trace, name: str, values: tuple[Value, ...]) -> list[Any] | None:
    """None if the method is an operator, and they are not sets."""
    if name.startswith("__") and not all(issubclass(t.type_of(each), set | frozenset) for each in values):
        return None
    operands = [_operand(t, each) for each in values]
    natively(t, getattr(set, name), set(), *(set() for _ in operands))
    return operands


@models(intrinsics.build_set)
def _build_set(t: Trace, *items: Value) -> Value:
    try:
        return sets.new(t, set, t.key(items))
    except NeedsConstant:
        return call(t, containers.add_all, sets.new(t), items)


@models(set)
def _new_set(t: Trace, iterable: Value = (), /) -> Value:
    if issubclass(t.type_of(iterable), set | frozenset | dict):  # The table is sized for all the items at once.
        return sets.new(t, set, _operand(t, iterable))
    return call(t, containers.add_all, sets.new(t), iterable)


@models(set.update)
def _update_set(t: Trace, owner: Value, iterable: Value, /) -> Value:
    if issubclass(t.type_of(iterable), set | frozenset | dict):
        _refuse_itself(owner, (iterable,))
        return sets.change(t, _set(t, owner), set.update, _operand(t, iterable))
    return call(t, objects.discard_result, containers.add_all, owner, iterable)


def _derive(name: str, t: Trace, owner: Value, /, *others: Value) -> Value:
    operands = _operands(t, name, others)
    if operands is None:
        return NotImplemented
    _refuse_itself(owner, others)
    return sets.new(t, getattr(set, name), sets.log_of(t, _set(t, owner)), *operands)


def _change(name: str, t: Trace, owner: Value, /, *others: Value) -> Value:
    operands = _operands(t, name, others)
    if operands is None:
        return NotImplemented
    _refuse_itself(owner, others)
    sets.change(t, _set(t, owner), getattr(set, name), *operands)
    return owner if name.startswith("__") else None


def _refuse_itself(owner: Value, others: tuple[Value, ...]) -> None:
    """CPython takes a short cut there, which may give another order than an equal set would."""
    if any(each is owner for each in others):
        raise Unsupported("an operation of a set with itself is left to Python")


def _test(name: str, t: Trace, owner: Value, other: Value, /) -> Value:
    if name.startswith("__") and not issubclass(t.type_of(other), set | frozenset):
        return NotImplemented
    members = sets.members(t, other) if t.type_of(other) is set else _operand(t, other)
    return getattr(set(sets.members(t, _set(t, owner))), name)(set(members))


for _model, _names in (_derive, _MAKERS), (_change, _CHANGES), (_test, _TESTS):
    for _name in _names.split():
        models(getattr(set, _name))(functools.partial(_model, _name))
models(set.add)(lambda t, owner, item, /: sets.change(t, _set(t, owner), set.add, t.key(item)))
models(set.discard)(lambda t, owner, item, /: sets.change(t, _set(t, owner), set.discard, t.key(item)))
models(set.__contains__)(lambda t, owner, item, /: sets.contains(t, _set(t, owner), t.key(item)))
models(set.__len__)(lambda t, owner, /: len(sets.members(t, _set(t, owner))))


@models(set.remove)
def _remove(t: Trace, owner: Value, item: Value, /) -> None:
    if not sets.contains(t, _set(t, owner), t.key(item)):
        t.fail(KeyError)
    sets.change(t, _set(t, owner), set.discard, t.key(item))


@models(set.pop)
def _pop(t: Trace, owner: Value, /) -> Value:
    item = natively(t, set.pop, sets.replay(sets.log_of(t, _set(t, owner))))
    sets.change(t, _set(t, owner), set.pop)
    return item
