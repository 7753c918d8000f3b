"""Functions of the standard library that consume an iterable before a call from the graph does the rest."""

import itertools
import math
from typing import Any

from sot.tracer.polyfills.iterators import Iterator, Started
from sot.tracer.polyfills.marks import resumable
from sot.tracer.polyfills.primitives import ensure, is_absent, item_of, note_endless, unsupported
from sot.tracer.polyfills.vectorizing import is_traced


class Matches(Iterator):
    """What `finditer` gives."""

    __slots__ = ("scanner",)
    stands_for = type(iter(int, 0))
    rebuild = staticmethod(lambda scanner: iter(scanner.search, None))

    def __init__(self, scanner: Any) -> None:
        self.scanner = scanner

    def __next__(self) -> Any:
        note_endless()
        match = self.scanner.search()
        if match is None:
            raise StopIteration
        return match


@resumable
def exact_sum(iterable: Any, /) -> float:
    items, iterator = [], iter(iterable)
    for item in Started(iterator):
        items.append(item)
        if not isinstance(item, (float, int)):
            unsupported("`math.fsum` of such items is left to Python")
            return math.fsum(itertools.chain(items, Started(iterator)))
    return math.fsum(items)


@resumable
def from_bytes(cls: Any, iterator: Any, /) -> Any:
    items = []
    for item in iterator:
        items.append(item)
        if type(item) is not int or not 0 <= item < 256:
            _leave(type(item) is int)
            return cls(itertools.chain(items, iterator))
    return cls(items)


@resumable
def _leave(is_error: bool) -> None:
    """In a trace, it ends the path. CPython, which carries the caller on, lets the builtin deal with the odd item."""
    if is_error and is_traced():
        raise ValueError
    unsupported("`bytes` of such items is left to Python")


def parsed(found: Any) -> Any:
    if is_absent(found):
        raise ValueError
    return item_of(found)


def has_length(value: Any) -> bool:
    return hasattr(type(value), "__len__")


def chosen(function: Any, count: int, keys: list[Any], items: list[Any], is_sized: bool) -> list[Any]:
    """Returns the items whose keys `nsmallest` or `nlargest` picks. Its method depends on whether it knows a length."""
    indices = range(len(keys))
    return [items[at] for at in function(count, indices if is_sized else iter(indices), key=keys.__getitem__)]


@resumable
def extremes(function: Any, count: int, iterable: Any, key: Any = None) -> list[Any]:
    """`heapq.nsmallest` or `heapq.nlargest`."""
    if not is_traced():
        return function(count, iterable, key)  # type: ignore[no-any-return]
    ensure(count > 0, "a count below 1 is left to `heapq`")
    is_sized, keys, items = has_length(iterable), [], []
    for item in iterable:
        items.append(item)
        keys.append(item if key is None else key(item))
    return chosen(function, count, keys, items, is_sized)
