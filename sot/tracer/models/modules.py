"""Globals, builtins and imports."""

import builtins
import sys
import types

from sot.frontend import NULL
from sot.tracer.heap import dicts
from sot.tracer.trace import Trace
from sot.tracer.values import Input, Value, real_function
from sot_kernels.errors import Unsupported


def namespace(t: Trace, function: Value, name: str) -> Input:
    """A function's `__globals__` or `__builtins__`."""
    function = real_function(function)
    real = getattr(function.value, name)
    if type(real) is not dict:
        raise Unsupported(f"{name} is not a plain dict")
    return t.read(real, f"{{}}.{name}", function)


def imported(t: Trace, function: Value, name: str, level: Value, names: Value) -> Value:
    """Only a module that is loaded already."""
    importer = t.resolve(dicts.get(t, namespace(t, function, "__builtins__"), "__import__"))
    if (
        importer is not vars(builtins)["__import__"]
        or type(importer) is not types.BuiltinFunctionType
        or t.constant(level)
    ):
        raise Unsupported("a relative or customised import is left to Python")
    loaded = t.read(sys.modules, "{}", sys.modules, lazy=True)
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
