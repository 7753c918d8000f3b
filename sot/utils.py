"""Settings that hold for a block or a function, in the current thread or task only."""

import contextlib
import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar, cast

from sot.runtime import settings

__all__ = ["min_graph_size_guard", "strict_mode_guard"]

F = TypeVar("F", bound=Callable[..., Any])


class _Guard(contextlib.AbstractContextManager[None]):
    def __init__(self, **changes: Any) -> None:
        self._changes = changes

    def __enter__(self) -> None:
        settings.push(**self._changes)

    def __exit__(self, *exception: object) -> None:
        settings.pop()

    def __call__(self, fn: F) -> F:
        def guarded(*args: Any, **kwargs: Any) -> Any:
            with self:
                return fn(*args, **kwargs)

        async def awaited(*args: Any, **kwargs: Any) -> Any:
            with self:
                return await fn(*args, **kwargs)

        return cast(F, functools.wraps(fn)(awaited if inspect.iscoroutinefunction(fn) else guarded))


def strict_mode_guard(flag: bool) -> _Guard:
    """In strict mode a fallback raises FallbackError, and a fault in sot raises InternalError. Breaks are allowed."""
    if not isinstance(flag, bool):
        raise TypeError(f"strict_mode_guard takes True or False, not {flag!r}")
    return _Guard(strict=flag)


def min_graph_size_guard(size: int) -> _Guard:
    """A graph with fewer array operations than this runs as the original bytecode. At 0, generated code always runs."""
    if isinstance(size, bool) or not isinstance(size, int):
        raise TypeError(f"the minimum graph size must be an int, not {size!r}")
    if size < 0:
        raise ValueError(f"the minimum graph size cannot be negative, but is {size}")
    return _Guard(min_graph_size=size)
