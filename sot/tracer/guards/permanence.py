"""Which outside objects a trace may know by identity alone, and guards may hold for good."""

import types
from collections import namedtuple
from typing import Any

import numpy as np

from sot.codes import package_of
from sot.tracer import extensions
from sot.tracer.guards.hierarchy import is_stand_in
from sot.tracer.values import BUILTIN_METHODS, is_class, is_immutable_class
from sot_kernels.arrays import registry

TUPLE_GETTER = type(vars(namedtuple("TUPLE_GETTER", "first"))["first"])
_KINDS = frozenset(map(id, (types.ModuleType, types.CodeType, np.ufunc, object, TUPLE_GETTER, *BUILTIN_METHODS)))
_CLASSES = frozenset(map(id, (np.finfo, np.iinfo, np.errstate)))


def is_permanent(value: Any) -> bool:
    """Whether it keeps nothing of the user's alive."""
    kind = type(value)
    if id(kind) in _KINDS or extensions.is_permanent(value):
        return True
    if is_class(value):
        return is_immutable_class(value) or is_stand_in(value) or id(value) in _CLASSES
    if kind is types.BuiltinFunctionType and _is_global_owner(value.__self__):
        return True
    if kind is types.FunctionType and package_of(value.__module__) not in ("numpy", "scipy"):
        return bool(value.__globals__.get("__name__") == "sot.psdb")
    if kind is types.MethodType or kind is types.BuiltinFunctionType or kind is types.FunctionType:
        return registry.lookup(value) is not None
    is_numpys = package_of(type.__getattribute__(kind, "__module__")).startswith(("numpy", "_cython"))
    return is_numpys and (kind is type(np.sum) or registry.lookup(value) is not None)


def _is_global_owner(owner: Any) -> bool:
    if is_class(owner):
        return is_immutable_class(owner)
    return owner is None or type(owner) is types.ModuleType or type(owner) is np.ufunc
