"""Nested tuples, lists, dicts and slices."""

from collections.abc import Callable
from typing import Any


def mapped(function: Callable[[Any], Any], tree: Any) -> Any:
    """The same nesting, with `function` applied to everything else."""
    kind = type(tree)
    if kind is tuple or kind is list:
        return kind([mapped(function, item) for item in tree])
    if kind is dict:
        return {key: mapped(function, item) for key, item in tree.items()}
    if kind is slice:
        return slice(function(tree.start), function(tree.stop), function(tree.step))
    return function(tree)


def as_list(values: Any) -> list[Any]:
    return list(values) if isinstance(values, list | tuple) else [values]


def as_tuple(index: Any) -> tuple[Any, ...]:
    """Returns the items of an index. A list is one item."""
    return index if type(index) is tuple else (index,)


def leaves(tree: Any) -> list[Any]:
    found: list[Any] = []
    mapped(found.append, tree)
    return found
