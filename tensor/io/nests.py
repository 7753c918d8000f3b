"""Walks the nested containers of a checkpoint.

Nothing here recurses, so how deep a nest may be depends neither on the recursion limit nor on the caller's stack.
"""

import itertools
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

_CONTAINERS = (Mapping, list, tuple, set, frozenset)
_LEAVES = frozenset({type(None), bool, int, float, str, bytes, np.ndarray})  # Spares these the slow test for Mapping.


class NestError(ValueError):
    """The containers cannot be copied. The message is a clause about "it"."""


class _Open(NamedTuple):
    """A container that is being copied."""

    container: Any
    remaining: Iterator[Any]
    copied: list[Any]
    is_in_key: bool


def is_container(value: Any) -> bool:
    return type(value) not in _LEAVES and isinstance(value, _CONTAINERS)


def parts(container: Any) -> Iterator[Any]:
    """Yields a container's items. Those of a mapping are its keys and values in turn."""
    return itertools.chain.from_iterable(container.items()) if isinstance(container, Mapping) else iter(container)


def holds(nest: Any, wanted: Callable[[Any], bool]) -> bool:
    """Says whether the nest, or anything at any depth in it, is wanted."""
    pending, seen = [nest], {}
    while pending:
        value = pending.pop()
        if wanted(value):
            return True
        if is_container(value) and id(value) not in seen:
            seen[id(value)] = value
            pending.extend(parts(value))
    return False


def mapped(
    nest: Any,
    change: Callable[[Any], Any],
    change_key: Callable[[Any], Any] | None = None,
    is_leaf: Callable[[Any], bool] = lambda value: False,
) -> Any:
    """Copies a nest into plain containers, with each leaf changed.

    The leaves in keys and sets go through `change_key`, if there is one. A container for which `is_leaf` holds is
    not entered.
    """
    stack = [_Open([nest], iter([nest]), [], False)]
    entered = set()
    while True:
        top = stack[-1]
        has_keys = isinstance(top.container, Mapping)
        for value in top.remaining:
            is_in_key = top.is_in_key or (has_keys and len(top.copied) % 2 == 0)
            if is_container(value) and not is_leaf(value):
                if id(value) in entered:
                    raise NestError(f"it holds a {type(value).__name__} that contains itself")
                entered.add(id(value))
                stack.append(_Open(value, parts(value), [], is_in_key or isinstance(value, set | frozenset)))
                break
            top.copied.append(change_key(value) if is_in_key and change_key else change(value))
        else:
            stack.pop()
            if not stack:
                return top.copied[0]
            entered.remove(id(top.container))
            stack[-1].copied.append(_rebuilt(top.container, top.copied))


def _rebuilt(container: Any, items: list[Any]) -> Any:
    if not isinstance(container, Mapping):
        return next(kind for kind in (list, tuple, set, frozenset) if isinstance(container, kind))(items)
    result = dict(zip(items[::2], items[1::2]))
    if 2 * len(result) < len(items):
        raise NestError("it holds a dict with two keys that are equal as plain values")
    return result
