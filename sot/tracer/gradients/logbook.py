"""Keeps what a derivative's calls with effects have given, so that a run which starts again need not repeat them."""

from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any

import numpy as np

from sot.errors import GradientError


class Logbook:
    """For one call of a derivative."""

    __slots__ = ("_position", "_results", "error", "line", "was_refused")

    def __init__(self) -> None:
        self._results: list[Any] = []
        self._position = 0
        self.error: GradientError | None = None  # Why the graph has been stopped.
        self.was_refused = False  # The last call has failed on an array that was made read-only for it.
        self.line: tuple[str, int] | None = None  # Where it has failed, if it said so.

    @property
    def is_empty(self) -> bool:
        return not self._results

    def rewind(self) -> None:
        self._position = 0

    def call(self, function: Callable[..., Any], args: tuple[Any, ...]) -> Any:
        """A call that is not made again still leaves its arrays, given or returned, as it left them the first time."""
        if self._position == len(self._results):
            result = function(*args)
            self._results.append((result, [each.copy() for each in _arrays((result, args))]))
        else:
            result, contents = self._results[self._position]
            for array, before in zip(_arrays((result, args)), contents):
                if array.flags.writeable:
                    array[...] = before
        self._position += 1
        return result


def _arrays(value: object) -> Iterator[Any]:
    if type(value) is np.ndarray:
        yield value
    elif isinstance(value, tuple):
        for item in value:
            yield from _arrays(item)


current_logbook: ContextVar[Logbook] = ContextVar("sot.logbook")
