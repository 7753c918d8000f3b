"""Markers for testing and debugging a translation. Untraced, they do nothing or the plain thing."""

import builtins
from collections.abc import Callable
from typing import Any, TypeVar

from sot import marks

__all__ = [
    "assert_true",
    "breakgraph",
    "breakpoint",
    "check_no_breakgraph",
    "check_no_fallback",
    "fallback",
    "in_sot",
    "print",
]

F = TypeVar("F", bound=Callable[..., Any])


def breakgraph() -> None:
    """Forces a graph break."""


def fallback(recursive: bool = False) -> None:
    """Forces the calling frame to fall back. The functions that such a frame calls are never traced."""


def in_sot() -> bool:
    """True in generated code, and False where the original bytecode runs."""
    return False


def assert_true(condition: object) -> None:
    """Traced, it checks a constant at once and raises InternalError if that is false."""
    assert condition


def print(*values: object, **options: Any) -> None:
    """Prints after `[SOT]` from inside the graph, and after `[Dygraph]` otherwise."""
    builtins.print("[Dygraph]", *values, **options)


def breakpoint() -> None:
    """Enters the debugger: in the tracer when traced, and in the program otherwise."""
    builtins.breakpoint()


def check_no_breakgraph(fn: F) -> F:
    """Makes a graph break in `fn` an InternalError."""
    marks.must_not_break.add(fn.__code__)
    return fn


def check_no_fallback(fn: F) -> F:
    """Makes a fallback of `fn` an InternalError."""
    marks.must_not_fall_back.add(fn.__code__)
    return fn
