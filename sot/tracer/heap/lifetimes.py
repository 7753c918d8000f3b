"""Keeps the trace from letting go of an object whose death runs code."""

import types
import weakref
from typing import Any

from kernels.ir.builder import Unsupported
from sot.tracer.guards import find_owner
from sot.tracer.values import Input, is_class

_DEPTH, _BREADTH = 3, 8


def before_release(value: Any) -> None:
    """A reference to this outside object is about to go. Python must do that, or later reads could miss its effects."""
    if _dies_visibly(value.value if type(value) is Input else value, _DEPTH):
        raise Unsupported("releasing this object may run its finalizer")


def _dies_visibly(real: Any, depth: int) -> bool:
    kind = type(real)
    if kind is list or kind is tuple or kind is dict:
        items = zip(range(_BREADTH), real.values() if kind is dict else real)
        return depth > 0 and any(_dies_visibly(item, depth - 1) for _, item in items)
    if kind is types.FunctionType or kind is types.ModuleType or is_class(real):
        return False
    if find_owner(kind, "__del__") is not None:
        return True
    return any(type(each) is not weakref.ref or each.__callback__ for each in weakref.getweakrefs(real))
