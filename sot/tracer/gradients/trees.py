"""Takes apart nested tuples, lists and dicts, and builds others of the same structure."""

from collections import OrderedDict
from collections.abc import Iterator
from typing import Any, NamedTuple

from sot.tracer.heap import dicts, lists
from sot.tracer.models.iteration import known_items
from sot.tracer.trace import Trace
from sot.tracer.values import DerivedTuple, Ref, Value
from sot_kernels.errors import Unsupported


class Tree(NamedTuple):
    """A structure. A leaf has no class, and None is a container with nothing in it."""

    cls: type | None
    children: tuple["Tree", ...] = ()
    keys: tuple[Any, ...] = ()


def flatten(t: Trace, value: Value, leaves: list[Value]) -> Tree:
    """Adds the leaves to the list."""
    value = t.resolve(value)
    cls, keys = t.type_of(value), []
    if value is None:
        return Tree(cls)
    if cls in (dict, OrderedDict) and type(value) is not Ref:
        keys = dicts.keys(t, value)
        items: Any = [dicts.get(t, value, key) for key in keys]
    elif cls in (list, tuple) or (issubclass(cls, tuple) and hasattr(cls, "_fields")):
        if (items := known_items(t, value)) is None:
            raise Unsupported(f"a {cls.__name__} whose length varies has no derivative\nhint: make an array of it")
    else:
        leaves.append(value)
        return Tree(None)
    return Tree(cls, tuple(flatten(t, item, leaves) for item in items), tuple(keys))


def unflatten(t: Trace, tree: Tree, leaves: Iterator[Value]) -> Value:
    if tree.cls is None:
        return next(leaves)
    items = [unflatten(t, child, leaves) for child in tree.children]
    if tree.cls is list:
        return lists.new(t, items)
    if issubclass(tree.cls, dict):
        return t.new(tree.cls, dict(zip(tree.keys, items)))
    if issubclass(tree.cls, tuple):
        return tuple(items) if tree.cls is tuple else DerivedTuple(tree.cls, tuple(items))
    return None
