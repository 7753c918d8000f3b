"""What a module does when it is asked for a name that it does not hold.

A public module ends with

    __getattr__ = names.fallback(__name__)

A package then imports its submodules on first use, and any other name is an error that says where to find what exists.
"""

import importlib
import importlib.util
import sys
from collections.abc import Callable
from typing import Any


def missing(module: str, name: str) -> AttributeError:
    """Returns the error for a name that the module lacks. Python adds the closest name when it prints it."""
    message = (
        f"module {module!r} has no attribute {name!r}. If Paddle has it, it is not implemented here: "
        f"{module}.__all__ lists what exists, and docs/tensor.md what is left out"
    )
    return AttributeError(message, name=name, obj=sys.modules[module])


def fallback(module: str, **homes: str) -> Callable[[str], Any]:
    """Returns a `__getattr__` for the module. With `Model="tensor.hapi"`, it imports `Model` from there."""

    def find(name: str) -> Any:
        namespace = vars(sys.modules[module])
        if name in homes:
            namespace[name] = getattr(importlib.import_module(homes[name]), name)
            return namespace[name]
        may_be_submodule = "__path__" in namespace and name.isidentifier() and not name.startswith("_")
        if may_be_submodule and importlib.util.find_spec(f"{module}.{name}"):
            return importlib.import_module(f"{module}.{name}")
        raise missing(module, name)

    return find
