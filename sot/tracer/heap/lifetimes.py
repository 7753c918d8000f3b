"""Keeps the trace from letting go of an object whose death runs code."""

import collections
import gc
import itertools
import sys
import types
import weakref
from collections.abc import Iterable
from typing import Any

from sot.tracer.guards.hierarchy import find_owner
from sot.tracer.values import is_class
from sot_kernels.errors import Unsupported

_DEPTH, _BREADTH = 5, 8
# Not tuples: one that C code keeps to itself may have empty places, which only the collector can step over.
_CONTAINERS = (list, dict, set, frozenset, collections.deque)
_FEW_REFERENCES = 5  # Its owner's, the trace's own, and those that the counting itself takes.


def before_release(real: Any) -> None:
    """A reference to this outside object is about to go. Python must do that, or later reads could miss its effects."""
    if _dies_visibly(real, _DEPTH):
        raise Unsupported("releasing this object may run its finalizer")


def any_has_finalizer(objects: Iterable[Any]) -> bool:
    return any(_dies_visibly(each, 1) for each in objects)


def _dies_visibly(real: Any, depth: int) -> bool:
    kind = type(real)
    if kind is types.FunctionType or kind is types.ModuleType or is_class(real):
        return False
    if find_owner(kind, "__del__") is not None:
        return True
    if any(type(each) is not weakref.ref or each.__callback__ for each in weakref.getweakrefs(real)):
        return True
    return depth > 0 and any(_dies_visibly(part, depth - 1) for part in _owned_parts(real))


def _owned_parts(real: Any) -> list[Any]:
    """The first few of the objects that would probably die with it."""
    base: Any = next((each for each in _CONTAINERS if issubclass(type(real), each)), None)
    parts = gc.get_referents(real) if base is None else dict.values(real) if base is dict else base.__iter__(real)
    first = list(itertools.islice(reversed(parts) if issubclass(type(real), tuple) else parts, _BREADTH))
    del parts
    return [part for part in first if sys.getrefcount(part) <= _FEW_REFERENCES]
