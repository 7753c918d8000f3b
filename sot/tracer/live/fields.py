"""The attributes, slots and cells of live objects."""

import types
from dataclasses import dataclass
from typing import Any

from sot.frontend import NULL
from sot.tracer.heap.contents import NeedsContents
from sot.tracer.live import boxing, looking, outside
from sot.tracer.trace import Trace
from sot.tracer.values import Input, Ref, Value
from sot_kernels.arrays.symbolic import Array, Dim, Scalar
from sot_kernels.ir.graph import BOOL, Node
from sot_kernels.ir.objects import ABSENT

_FIELDS = types.MemberDescriptorType, types.GetSetDescriptorType
_PLAIN_MODULES = "builtins", "collections", "datetime", "re"


@dataclass(frozen=True, eq=False)
class _Stored:
    """What a field has just been given, and so need not be checked and unboxed when it is read."""

    value: Value


def is_live(t: Trace, owner: Value, name: str) -> bool:
    owner = t.current(owner)
    return type(owner) is Ref or (type(owner) is Input and name in t.hints.live_names)


def _reference(t: Trace, owner: Value) -> Ref:
    ref = t.current(owner)
    ref = looking.look(t, outside.ref_of(t, ref) if type(ref) is Input else ref)
    if type(ref) is not Ref:
        raise NeedsContents
    return ref


def load(t: Trace, owner: Value, name: str, detail: Any) -> Ref:
    """Returns what the object itself holds, which may be ABSENT. `detail` is as for the graph's `field`."""
    ref = _reference(t, owner)
    assert ref.kind
    if ref.born is None and detail is not types.CellType:
        t.accesses.names_read.add(name)
    node = _field(t, ref, name, detail)
    if stored := t.state.loaded.get((name, ref.node, _Stored)):
        t.state.known[node], t.state.loaded["[present]", node] = stored.value, node
    return Ref(node, ref.kind.part(name))


def _in_dict(ref: Ref, detail: Any) -> bool:
    return type(detail) is str and ref.born is None and ref.kind is not None and ref.kind.has_own_dicts()


def _field(t: Trace, ref: Ref, name: str, detail: Any) -> Node:
    if (name, ref.node) not in t.state.loaded:
        t.state.loaded[name, ref.node] = t.builder.on_objects(
            "field", ref.node, detail=detail, in_dict=_in_dict(ref, detail)
        )
    node: Node = t.state.loaded[name, ref.node]
    return node


def store(t: Trace, owner: Value, name: str, detail: Any, value: Value) -> None:
    ref = _reference(t, owner)
    assert ref.kind
    stored = boxing.box(t, value, ref.kind.part(name))
    node = t.builder.on_objects(
        "put_field", ref.node, values=[stored], detail=detail, born=ref.born, in_dict=_in_dict(ref, detail)
    )
    t.state.forget_loaded(name)
    if type(detail) is str and ref.born is None:  # Its `__dict__` may be live too.
        t.state.forget_loaded(dict)
    if isinstance(value := t.current(value), Array | Scalar | Dim) or (type(value) is Ref and value.kind):
        t.state.loaded[name, ref.node, _Stored] = _Stored(value)
    if detail is types.CellType:
        outside.note_access(t, ref, node, writes=True)
    elif ref.born is None:
        t.accesses.names_written.add(name)


def is_absent(t: Trace, found: Ref) -> Node:
    return t.builder.on_objects("is", found.node, t.builder.literal(ABSENT))


def present(t: Trace, found: Ref) -> Ref:
    """Leaves it to CPython to raise the error for what is not there."""
    if (key := ("[present]", found.node)) not in t.state.loaded:
        t.builder.check(t.builder.scalar("logical_not", BOOL, is_absent(t, found)))
        t.state.loaded[key] = found.node
    return found


def require_unset(t: Trace, owner: Value, name: str) -> None:
    """Checks that the instance has no attribute of its own that would hide its class's method."""
    ref = _reference(t, owner)
    if ref.born is None:
        t.accesses.names_read.add(name)
    if (name, ref.node) not in t.state.loaded:
        t.builder.check(is_absent(t, Ref(_field(t, ref, name, name), ref.kinds)))


def _slot(t: Trace, owner: Value, name: str) -> Any:
    cls = t.type_of(owner)
    if cls is types.CellType:
        return cls
    found = t.classes.lookup(cls, name)
    if type(found) is not Input or t.type_of(found) is not types.MemberDescriptorType:
        raise NeedsContents
    return boxing.slot_of(cls, name)


def is_builtin_field(found: Value) -> bool:
    """Returns whether it is the descriptor of a plain field of one of the standard library's own classes."""
    return type(found) in _FIELDS and found.__objclass__.__module__ in _PLAIN_MODULES and found.__name__[0] != "_"


def get_slot(t: Trace, owner: Value, name: str) -> Ref:
    if is_builtin_field(found := t.classes.lookup(t.type_of(owner), name)) and t.type_of(owner) is not types.CellType:
        ref = _reference(t, owner)
        assert ref.kind
        return Ref(looking.quick_call(t, found.__get__, [ref.box()]), ref.kind.part(name))
    return present(t, load(t, owner, name, _slot(t, owner, name)))


def put_slot(t: Trace, owner: Value, name: str, value: Value) -> None:
    if value is NULL:
        raise NeedsContents
    store(t, owner, name, _slot(t, owner, name), value)
