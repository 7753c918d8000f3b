"""The attributes of functions and methods that the trace makes."""

import functools
import types
from typing import Any

from sot.frontend import NULL
from sot.tracer.heap import dicts, fields
from sot.tracer.models import modules
from sot.tracer.trace import Trace
from sot.tracer.values import Function, Method, Value
from sot_kernels.errors import Unsupported

WRAPPED = frozenset(functools.WRAPPER_ASSIGNMENTS)
_TYPES: dict[str, tuple[type, ...]] = {
    "__name__": (str,),
    "__qualname__": (str,),
    "__module__": (object,),
    "__doc__": (object,),
    "__annotations__": (dict,),
    "__annotate__": (types.FunctionType, types.NoneType),
    "__type_params__": (tuple,),
}


def new(t: Trace, code: types.CodeType, parent: Value) -> Function:
    """Only a `def` gets room for attributes, since comprehensions and lambdas are made far more often."""
    return Function(code, parent, {} if code.co_name.startswith("<") else {"fields": t.new(types.FunctionType, {})})


def _fields(function: Function, name: str) -> Any:
    if "fields" not in function.attributes or (hasattr(new, name) and name not in WRAPPED | {"__dict__"}):
        raise Unsupported(f"the {name} of a new function is left to Python")
    return function.attributes["fields"]


def _own_dict(t: Trace, function: Function, name: str) -> Value:
    owner = _fields(function, name)
    if fields.get(t, owner, "__dict__") is NULL:
        fields.put(t, owner, "__dict__", dicts.new_for(t, owner, {}))
    return fields.get(t, owner, "__dict__")


def get(t: Trace, function: Function, name: str) -> Value:
    if name not in WRAPPED:
        names = _own_dict(t, function, name)
        found = names if name == "__dict__" else dicts.get(t, names, name)
        return t.fail(AttributeError) if found is NULL else found
    if "fields" in function.attributes and (found := fields.get(t, function.attributes["fields"], name)) is not NULL:
        return found
    if name == "__module__":
        found = dicts.get(t, modules.namespace(t, function, "__globals__"), "__name__")
        return None if found is NULL else found
    if name == "__annotate__":
        return function.attributes.get(name)
    if name == "__annotations__":
        flat = function.attributes.get(name, ())
        put(t, function, name, annotations := dicts.new(t, dict(zip(t.constant(flat[::2]), flat[1::2]))))
        return annotations
    code = function.code
    return getattr(types.FunctionType(code, {}, closure=tuple(types.CellType() for _ in code.co_freevars)), name)


def put(t: Trace, function: Function, name: str, value: Value) -> None:
    if name not in WRAPPED and name != "__dict__":
        dicts.put(t, _own_dict(t, function, name), name, value)
    elif issubclass(t.type_of(value), _TYPES.get(name, ())):
        fields.put(t, _fields(function, name), name, value)
    else:
        raise Unsupported(f"setting the {name} of a function to this is left to Python")


def of_method(t: Trace, method: Method, name: str) -> Value:
    if name in ("__self__", "__func__") and t.type_of(method) is types.MethodType:
        return method.receiver if name == "__self__" else method.function
    raise Unsupported(f"the {name} of a bound method is left to Python")
