"""The attributes of outside instances, as fields, so that tracing never makes CPython give them a real `__dict__`.

That would make every later access to the instance slower. Where a trace does need the dict, it starts again and goes
through the dict for all instances of that class.
"""

import random
import types
from typing import NoReturn

from sot.frontend import NULL, has_lazy_dict
from sot.tracer.heap import fields
from sot.tracer.hints import Retrace
from sot.tracer.trace import Trace
from sot.tracer.values import Input, Value, is_immutable_class, peek
from sot_kernels.errors import Unsupported


def goes_by_name(t: Trace, obj: Value, on_class: Value) -> bool:
    """Whether an attribute is a field of the object. `on_class` is what its class has under that name, or NULL."""
    if type(obj) is not Input or obj in t.accesses.by_dict:
        return False
    cls = t.type_of(obj)
    if (
        id(cls) in t.hints.read_by_dict
        or not has_lazy_dict(cls)
        or any(map(is_immutable_class, t.classes.order_of(cls)[:-1]))
    ):
        return False
    # Looking for the instance's own attribute falls back on the class's, which must run none of the user's code.
    if (
        on_class is not NULL
        and not _is_method(t, on_class)
        and t.classes.lookup(t.type_of(on_class), "__get__") is not NULL
    ):
        return False
    t.accesses.by_name.add(obj)
    return True


def get(t: Trace, obj: Input, name: str, on_class: Value, is_direct: bool) -> Value:
    """Returns the attribute, or NULL if it is missing or is the class's own method."""
    if on_class is NULL or not _is_method(t, on_class) or name in t.state.heap.get(obj, {}):
        return fields.get(t, obj, name, is_direct)
    function, receiver = t.resolve(on_class), obj
    if t.type_of(on_class) is classmethod:
        function, receiver = t.resolve(fields.get(t, on_class, "__func__")), t.inputs.known(t.type_of(obj))
    found = object.__getattribute__(obj.value, name)
    is_bound = type(found) is types.MethodType and found.__func__ is peek(function)
    if not (is_bound and found.__self__ is peek(receiver)):
        return fields.get(t, obj, name, is_direct)
    t.accesses.read_keys[obj].add(name)
    template, *args = fields.source(obj, name, is_direct)
    check = f"type(method := {template}) is {{}} and method.__func__ is {{}} and method.__self__ is {{}}"
    t.guards.require(check, *args, types.MethodType, function, receiver)
    return NULL


def refuse_if_graph_owns(t: Trace, obj: Value, name: str) -> None:
    """A draw changes this attribute while the graph runs, so it can be neither read before nor written after."""
    if name == "gauss_next" and t.type_of(obj) is random.Random:
        raise Unsupported("the state of a random generator is left to Python")


def need_dict(t: Trace, obj: Value) -> None:
    """The trace is about to read the object's `__dict__`."""
    if type(obj) is Input:
        if obj in t.accesses.by_name:
            retrace_by_dict(t, obj)
        t.accesses.by_dict.add(obj)


def retrace_by_dict(t: Trace, obj: Input) -> NoReturn:
    t.hints.read_by_dict.add(id(type(obj.value)))
    raise Retrace


def _is_method(t: Trace, on_class: Value) -> bool:
    kind = t.type_of(on_class)
    if kind is classmethod and type(on_class) is Input:
        return t.type_of(fields.get(t, on_class, "__func__")) is types.FunctionType
    return kind is types.FunctionType or kind is staticmethod
