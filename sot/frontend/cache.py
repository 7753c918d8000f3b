"""Memoisation by the identity of a code object, which it does not keep alive."""

import functools
import weakref
from collections.abc import Callable
from types import CodeType
from typing import TypeVar

T = TypeVar("T")


def per_code(compute: Callable[[CodeType], T]) -> Callable[[CodeType], T]:
    """Cache `compute`, whose result must not refer to its argument.

    A WeakKeyDictionary would confuse equal code from different files, and hash all of it at each look-up.
    """
    entries: dict[int, tuple[T, weakref.ref[CodeType]]] = {}

    @functools.wraps(compute)
    def cached(code: CodeType) -> T:
        key = id(code)
        entry = entries.get(key)
        if entry is None:
            # The callback is all C, since Ctrl-C in Python code there would be lost. The reference is `pop`'s default.
            entry = entries.setdefault(key, (compute(code), weakref.ref(code, functools.partial(entries.pop, key))))
        return entry[0]

    return cached
