"""Fields: the slots of instances, the contents of cells, and the like."""

import keyword
from types import CellType, MethodType
from typing import Any

from sot.frontend import NULL
from sot.tracer.guards.hierarchy import find_owner
from sot.tracer.heap.lifetimes import before_release
from sot.tracer.heap.witnesses import Reading
from sot.tracer.live import fields as live_fields
from sot.tracer.trace import Trace
from sot.tracer.values import Input, Made, Value, is_container
from sot_kernels.errors import Unsupported


def _field_of(real: object, name: str) -> object:
    """The field of a real object whose class has a plain slot by that name, or NULL if it is empty."""
    try:
        return object.__getattribute__(real, name)
    except (AttributeError, ValueError):
        return NULL


def get(t: Trace, owner: Made | Input, name: str, is_direct: bool = True) -> Value:
    """NULL if it is empty. `is_direct` says that the dot operator reaches it with no hook in the way."""
    if live_fields.is_live(t, owner, name):
        return live_fields.get_slot(t, owner, name)
    writes = {} if is_container(owner) else t.state.heap.get(owner, {})
    if name in writes or type(owner) is Made:
        return writes.get(name, NULL)
    assert type(owner) is Input
    t.accesses.read_keys[owner].add(name)
    found = _field_of(owner.value, name)
    if found is NULL:
        t.guards.require("{}({}, {}) is {}", _field_of, owner, name, NULL)
        if is_direct and type(owner.value) is not CellType and find_owner(type(owner.value), "__getattr__") is None:
            t.witnesses.readings[owner, name] = Reading(hasattr, (owner, name), False)
        return NULL
    template, *args = source(owner, name, is_direct)
    value = t.inputs.read(found, template, *args)
    if type(found) is not MethodType or _field_of(owner.value, name) is found:  # Each read may bind a new one.
        quick = template if len(args) == 1 else ""
        t.witnesses.readings[owner, name] = Reading(object.__getattribute__, (owner, name), value, quick)
    return value


def source(owner: Input, name: str, is_direct: bool) -> tuple[Any, ...]:
    """Returns the template and the arguments of an expression that reads the field."""
    if is_direct and is_plain_name(name):
        return f"{{}}.{name}", owner
    return "{}({}, {})", getattr if is_direct else object.__getattribute__, owner, name


def is_plain_name(name: str) -> bool:
    """Whether it can follow a dot in generated code."""
    return name.isascii() and name.isidentifier() and not keyword.iskeyword(name) and name != "__debug__"


def put(t: Trace, owner: Made | Input, name: str, value: Value) -> None:
    """NULL empties it."""
    if live_fields.is_live(t, owner, name):
        return live_fields.put_slot(t, owner, name, value)
    if is_container(owner):
        raise Unsupported("changing a slot of a container is left to Python")
    if type(owner) is Input:
        before_release(_field_of(owner.value, name))
        t.accesses.written_keys[owner].add(name)
        t.state.heap.setdefault(owner, {})
    t.changing(owner)[name] = value
