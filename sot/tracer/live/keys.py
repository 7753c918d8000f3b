"""Keys and tables that the graph's own operations refuse, but which the standard library alone handles.

Those are enum members and frozen dataclasses as keys, and an `OrderedDict` as a table. Once the key has been
checked, the operation is an ordinary call.
"""

import dataclasses
import enum
import functools
import operator
import types
from collections import OrderedDict, defaultdict
from collections.abc import Sequence
from typing import Any

from sot.frontend import NULL
from sot.tracer.calls import call
from sot.tracer.guards.hierarchy import namespace
from sot.tracer.live import boxing, calls, fields, looking
from sot.tracer.live.calls import base_of
from sot.tracer.live.kinds import Kind
from sot.tracer.live.samples import ITEM, KEY
from sot.tracer.trace import Trace
from sot.tracer.values import Input, Ref, Value
from sot_kernels.arrays.calls import Returns, unbox
from sot_kernels.errors import NeedsConstant
from sot_kernels.ir.graph import Box, Node
from sot_kernels.ir.objects import ABSENT

_DEEPEST = 3


@functools.lru_cache(maxsize=64)
def _sample_dataclass(names: tuple[str, ...]) -> type:
    return dataclasses.make_dataclass("Sample", names, frozen=True, order=True)


def compared_fields(t: Trace, cls: type, *methods: str) -> tuple[str, ...] | None:
    """Returns the fields of a dataclass whose methods of these names are the generated ones, or None."""
    found = namespace(cls).get("__dataclass_fields__")
    if type(found) is not dict or t.classes.lookup(cls, "__getattribute__") is not object.__getattribute__:
        return None
    names = tuple(each.name for each in dataclasses.fields(cls) if each.compare)
    for name in methods:
        method, expected = t.classes.lookup(cls, name), getattr(_sample_dataclass(names), name).__code__
        if type(method) is not Input or t.type_of(method) is not types.FunctionType:
            return None
        code = method.value.__code__
        if any(getattr(code, part) != getattr(expected, part) for part in ("co_code", "co_names", "co_consts")):
            return None
        if "hash" in method.value.__globals__:  # The generated method would call that.
            return None
        t.guards.require_code(method, code)
    has_plain_fields = t.classes.lookup(cls, "__class__") is vars(object)["__class__"] and all(
        (held := t.classes.lookup(cls, name)) is NULL
        or t.type_of(held) is types.MemberDescriptorType
        or t.classes.lookup(t.type_of(held), "__get__") is NULL
        for name in names
    )
    return names if has_plain_fields else None


def _is_plain_enum(t: Trace, cls: type) -> bool:
    hashing = t.classes.lookup(cls, "__hash__")
    if not issubclass(cls, enum.Enum) or t.classes.lookup(cls, "__eq__") not in (object.__eq__, int.__eq__, str.__eq__):
        return False
    is_standard = t.pin(hashing) in (enum.Enum.__hash__, int.__hash__, str.__hash__)
    return is_standard and t.classes.lookup(cls, "__getattribute__") in [
        each.__getattribute__ for each in (object, int, str)
    ]


def check(t: Trace, key: Value, depth: int = _DEEPEST) -> None:
    """Has the graph check that hashing and comparing the key run none of the user's code, or raises NeedsConstant."""
    key = t.current(key)
    if type(key) is tuple:
        for each in key:
            check(t, each, depth)
        return
    if not depth:
        raise NeedsConstant
    key = looking.unboxed(t, key)
    if calls.is_key(t, key):
        calls.checked(t, "is_key", key)
        return
    ref = boxing.as_ref(t, key)
    first, *others = looking.options_of(t, ref)
    if all(each.cls is first.cls for each in others) and _is_plain_enum(t, first.cls):  # It need not be told which.
        looking.check_kind(t, t.builder.on_objects("has_type", ref.node, looking.node_of(t, first.cls)), ref)
    elif type(ref := t.resolve(ref)) is Ref:
        _check_parts(t, ref, depth)
    elif not calls.is_key(t, ref):
        check(t, ref, depth - 1)


def _check_parts(t: Trace, key: Ref, depth: int) -> None:
    kind = key.certain
    if calls.compares_as_tuple(t, kind.cls) and (length := kind.length()) is not None:
        calls.length(t, key)
        check(t, tuple(call(t, tuple.__getitem__, key, at) for at in range(length)), depth - 1)
    elif (names := compared_fields(t, kind.cls, "__hash__", "__eq__")) is not None:
        check(t, tuple(_field(t, key, name) for name in names), depth - 1)
    elif calls.is_key(t, key):
        calls.checked(t, "is_key", key)
    else:
        raise NeedsConstant


def _field(t: Trace, instance: Ref, name: str) -> Ref:
    on_class = t.classes.lookup(instance.certain.cls, name)
    if on_class is not NULL and t.type_of(on_class) is types.MemberDescriptorType:
        return fields.get_slot(t, instance, name)
    return fields.present(t, fields.load(t, instance, name, name))


def operate(t: Trace, op: str, table: Ref, key: Value, values: Sequence[Box], detail: object = None) -> Node:
    """Does as the graph's operation of that name would."""
    cls, base = table.certain.cls, base_of(table)
    if issubclass(cls, OrderedDict) and cls is not OrderedDict:
        raise NeedsConstant
    if not boxing.can_box(t, [key]):
        raise NeedsConstant
    check(t, key)
    is_added = op in ("insert", "add_member")
    boxed = boxing.box(t, key, table.certain.part(KEY if op == "insert" else ITEM) if is_added else None)
    absent = Box(t.builder.literal(ABSENT))
    if op == "has_member":
        return unbox(calls.call(t, base.__contains__, table, boxed), Returns(bool)).operand  # type: ignore[no-any-return]
    if op == "lookup":
        return calls.call(t, dict.get, table, boxed, absent)
    if op == "discard_member":
        return calls.call(t, set.remove if detail else set.discard, table, boxed, writes=True)
    if op == "remove":
        return calls.call(t, OrderedDict.pop if cls is OrderedDict else dict.pop, table, boxed, absent, writes=True)
    is_exact = cls in (dict, defaultdict, OrderedDict)
    function: Any = set.add if op == "add_member" else operator.setitem if is_exact else dict.__setitem__
    return calls.call(t, function, table, boxed, *values, writes=True)


def sort_key(t: Trace, items: Ref, options: Sequence[Kind]) -> Ref | None:
    """Returns a list of tuples that compare as the list's instances of one ordered dataclass do, or None."""
    if len(options) != 1 or not (names := compared_fields(t, options[0].cls, "__lt__")):
        return None
    held = t.new_kinds()
    for name in names:
        held.include(options[0].part(name))
    if not calls.are_keys(t, held.options()):
        return None
    t.accesses.names_read.update(names)
    cls = Box(looking.node_of(t, options[0].cls))
    return calls.like(t, calls.call(t, _fields_of_each, items, cls, Box(t.builder.literal(names))), list)


def _fields_of_each(items: list[Any], cls: type, names: tuple[str, ...]) -> list[tuple[Any, ...]]:
    if not all(type(item) is cls for item in items):
        raise TypeError
    return list(zip(*(map(operator.attrgetter(name), items) for name in names)))
