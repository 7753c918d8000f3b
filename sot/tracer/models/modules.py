"""Globals, builtins and imports."""

import builtins
import sys
import types

from sot.frontend import NULL
from sot.tracer.heap import dicts
from sot.tracer.live import boxing, fields
from sot.tracer.live.kinds import Kinds
from sot.tracer.trace import Trace
from sot.tracer.values import Input, Ref, Value, real_function
from sot_kernels.errors import Unsupported


def namespace(t: Trace, function: Value, name: str) -> Input:
    """A function's `__globals__` or `__builtins__`."""
    function = real_function(function)
    real = getattr(function.value, name)
    if type(real) is not dict:
        raise Unsupported(f"{name} is not a plain dict")
    names = t.inputs.read(real, f"{{}}.{name}", function)
    t.accesses.namespaces.add(names)
    return names


def get_name(t: Trace, names: Input, name: str) -> Value:
    """Returns a global's value, or NULL."""
    if (names.number, name) not in t.hints.live:
        return dicts.get(t, names, name)
    key = boxing.box(t, name)
    return fields.present(
        t, Ref(t.builder.on_objects("lookup", t.inputs.handle(names).node, values=[key]), _kinds(t, names, name))
    )


def put_name(t: Trace, names: Input, name: str, value: Value) -> None:
    if (names.number, name) not in t.hints.live:
        return dicts.put(t, names, name, value)
    pair = boxing.box(t, name), boxing.box(t, value, _kinds(t, names, name))
    t.builder.on_objects("insert", t.inputs.handle(names).node, values=pair)


def _kinds(t: Trace, names: Input, name: str) -> Kinds:
    """Also guards that no other dict of globals, whose names are assumed, is this very one."""
    for other in sorted(t.accesses.namespaces - {names}, key=lambda each: each.number):
        t.guards.require("{} is not {}", names, other)
    kinds = t.kinds.at((names.number, name))
    kinds.observe_all([names.value[name]] if name in names.value else [])
    return kinds


def imported(t: Trace, function: Value, name: str, level: Value, names: Value) -> Value:
    """Only a module that is loaded already."""
    importer = t.resolve(dicts.get(t, namespace(t, function, "__builtins__"), "__import__"))
    if (
        importer is not vars(builtins)["__import__"]
        or type(importer) is not types.BuiltinFunctionType
        or t.constant(level)
    ):
        raise Unsupported("a relative or customised import is left to Python")
    loaded = t.inputs.read(sys.modules, "{}", sys.modules, lazy=True)
    module = t.resolve(dicts.get(t, loaded, name))
    if type(module) is not types.ModuleType or getattr(vars(module).get("__spec__"), "_initializing", False):
        raise Unsupported(f"importing {name} runs its code")
    names = t.constant(names)
    if not names:
        package = dicts.get(t, loaded, name.partition(".")[0])
        if package is NULL:
            raise Unsupported(f"importing {name} runs its package's code")
        return package
    if any(dicts.get(t, dicts.of_module(t, module), each) is NULL for each in names):
        raise Unsupported(f"importing from {name} may load a submodule")
    return module
