"""Lets whoever asked for a compile stop it half-way."""

import contextlib
from collections.abc import Callable, Iterator
from contextvars import ContextVar

_check: ContextVar[Callable[[], None]] = ContextVar("kernels.check", default=lambda: None)


def checkpoint() -> None:
    """Long stages call this between their steps. It raises whatever the check in force raises."""
    _check.get()()


@contextlib.contextmanager
def checking(check: Callable[[], None]) -> Iterator[None]:
    """Makes `check` the function that each checkpoint in the block calls."""
    token = _check.set(check)
    try:
        yield
    finally:
        _check.reset(token)
