"""What the tracer may assume of some polyfills."""

from collections.abc import Callable
from types import CodeType
from typing import Any, TypeVar

F = TypeVar("F", bound=Callable[..., Any])

RESUMABLE: set[CodeType] = set()
BRIEF: set[CodeType] = set()


def resumable(polyfill: F) -> F:
    """Says that CPython can carry it on from any point, as ordinary Python that holds real objects."""
    RESUMABLE.add(polyfill.__code__)
    return polyfill


def brief(polyfill: F) -> F:
    """Says that its loops soon end. They let no other thread in, just as the C function that it stands for does not."""
    BRIEF.add(polyfill.__code__)
    return polyfill
