"""Frames that stand for C code between two of the user's frames, when CPython has to carry those on.

They are never traced. `flow/handover.py` puts them into a stack, most as if they were in the middle of `call()`.
"""

from collections.abc import Callable, Iterator
from typing import Any

from sot.tracer.polyfills.iterators import Started


def catching(call: Callable[[], Any], cls: type[BaseException], default: Any) -> Any:
    try:
        return call()
    except cls:
        return default


def converting(call: Callable[[], Any], convert: Callable[[Any], Any]) -> Any:
    result = call()
    return convert(result)


def iterating(call: Callable[[], Any], iterator: Iterator[Any]) -> Iterator[Any]:
    """Gives a `for` statement the item that `__next__` was working on, and then the others."""
    try:
        item = call()
    except StopIteration:
        return
    yield item
    for item in Started(iterator):  # `yield from` would close the iterator along with this.
        yield item


def asking(generator: Iterator[Any]) -> Any:
    """It is put at its start, since a rebuilt generator carries on when it is asked for an item."""
    return next(generator)
