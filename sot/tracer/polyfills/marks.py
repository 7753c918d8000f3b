"""What the tracer may assume of some polyfills."""

from collections.abc import Callable
from types import CodeType
from typing import Any, TypeVar

F = TypeVar("F", bound=Callable[..., Any])

RESUMABLE: set[CodeType] = set()
RESTARTABLE: set[CodeType] = set()
BRIEF: set[CodeType] = set()


def resumable(polyfill: F) -> F:
    """Says that CPython can carry it on from any point, as ordinary Python that holds real objects."""
    RESUMABLE.add(polyfill.__code__)
    return polyfill


def restartable(method: F) -> F:
    """Says of a stand-in's `__next__` that it may be begun again while it waits for a generator or starts a trip."""
    RESTARTABLE.add(method.__code__)
    return method


def brief(polyfill: F) -> F:
    """Says that its loops soon end. They let no other thread in, just as the C function that it stands for does not."""
    BRIEF.add(polyfill.__code__)
    return polyfill
