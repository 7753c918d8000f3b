"""Setting and deleting attributes, with descriptors and hooks."""

import types

from sot.frontend import NULL
from sot.tracer.calls import call, models
from sot.tracer.guards.hierarchy import is_stand_in
from sot.tracer.heap import dicts, fields, instances
from sot.tracer.hints import Retrace
from sot.tracer.live import fields as live_fields
from sot.tracer.models import functions, modules
from sot.tracer.models.attributes import (
    bound_hook,
    instance_dict,
    is_data_descriptor,
    is_generic,
    is_live_attribute,
    is_our_own,
    is_slot,
    name_of,
    part,
)
from sot.tracer.polyfills import objects
from sot.tracer.trace import Trace
from sot.tracer.values import Function, Input, Made, Ref, Value, is_immutable_class
from sot_kernels.errors import Unsupported


@models(setattr)
def _set(t: Trace, obj: Value, name: Value, value: Value, /) -> Value:
    return _change(t, obj, name, "__setattr__", value)


@models(delattr)
def _delete(t: Trace, obj: Value, name: Value, /) -> Value:
    return _change(t, obj, name, "__delattr__")


def _change(t: Trace, obj: Value, name: Value, hook_name: str, *value: Value) -> Value:
    obj, name = t.resolve(obj), name_of(t, name)
    if type(obj) is types.ModuleType and not hasattr(types.ModuleType, name):
        names = dicts.of_module(t, obj)
        return modules.put_name(t, names, name, *value) if value else _change_item(t, names, name, value)
    if type(obj) is Function and value:
        return functions.put(t, obj, name, value[0])
    hook = t.classes.lookup(t.type_of(obj), hook_name)
    if is_generic(hook):
        return _generic_change(t, obj, name, *value)
    return call(t, objects.discard_result, bound_hook(t, hook, obj), name, *value)


models(object.__setattr__)(lambda t, obj, name, value, /: _generic_change(t, obj, name, value))
models(object.__delattr__)(lambda t, obj, name, /: _generic_change(t, obj, name))


def _generic_change(t: Trace, obj: Value, name: Value, /, *value: Value) -> Value:
    obj, name, cls = t.resolve(obj), name_of(t, name), t.type_of(obj)
    base = next(each for each in t.classes.order_of(cls) if is_immutable_class(each))
    is_hidden = is_stand_in(cls) and not is_our_own(t, name)
    is_container = type(obj) is Made and issubclass(cls, dict)
    if (
        type(obj) not in (Made, Input, Ref)
        or not is_generic(t.classes.lookup(base, "__setattr__"))
        or is_hidden
        or is_container
    ):
        raise Unsupported(f"changing an attribute of a {cls.__name__} is left to Python")
    is_traceback = name == "__traceback__" and value and t.type_of(value[0]) is types.TracebackType
    if is_traceback and type(obj) is Made and issubclass(cls, BaseException):
        return fields.put(t, obj, name, value[0])
    instances.refuse_if_graph_owns(t, obj, name)
    found = t.classes.lookup(cls, name)
    if found is NULL or not is_data_descriptor(t, found):
        if (
            value
            and is_live_attribute(t, obj, name)
            and (found is NULL or t.classes.lookup(t.type_of(found), "__get__") is NULL)
        ):
            return live_fields.store(t, obj, name, name, value[0])
        if value and instances.goes_by_name(t, obj, found):
            return fields.put(t, obj, name, value[0])
        names = instance_dict(t, obj)
        if value and type(obj) is Input and type(t.current(names)) is Ref and name not in t.hints.live_names:
            t.hints.live_names.add(name)
            raise Retrace
        return t.fail(AttributeError) if names is NULL else _change_item(t, names, name, value)
    if is_slot(t, found, name) and (type(found) is Input or is_stand_in(cls)):
        if not value and fields.get(t, obj, name, is_direct=False) is NULL:
            t.fail(AttributeError)
        return fields.put(t, obj, name, value[0] if value else NULL)
    method = t.classes.lookup(t.type_of(found), "__set__" if value else "__delete__")
    if method is vars(property)["__set__" if value else "__delete__"]:
        function = t.resolve(part(t, found, "fset" if value else "fdel"))
        return t.fail(AttributeError) if function is None else call(t, objects.discard_result, function, obj, *value)
    return t.fail(AttributeError) if method is NULL else call(t, objects.discard_result, method, found, obj, *value)


def _change_item(t: Trace, names: Made | Input, name: str, value: tuple[Value, ...]) -> None:
    if value:
        dicts.put(t, names, name, value[0])
    elif dicts.remove(t, names, name) is NULL:
        t.fail(AttributeError)
