"""As in `paddle.jit.dy2static`."""

from collections.abc import Callable
from typing import Any, TypeVar

F = TypeVar("F", bound=Callable[..., Any])

__all__ = ["convert_to_static"]


def convert_to_static(function: F) -> F:
    """Paddle rewrites the function's control flow. The tracer needs no rewriting, so this is the function itself."""
    if not callable(function):
        raise TypeError(f"convert_to_static needs a function, not a {type(function).__name__}")
    return function
