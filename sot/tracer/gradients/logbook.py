"""Keeps what a derivative's calls with effects have given, so that a run which starts again need not repeat them."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

import numpy as np

from sot.errors import GradientError


class Logbook:
    """For one call of a derivative."""

    __slots__ = ("_position", "_results", "error", "line")

    def __init__(self) -> None:
        self._results: list[Any] = []
        self._position = 0
        self.error: GradientError | None = None  # Why the graph has been stopped.
        self.line: tuple[str, int] | None = None  # Where it has failed, if it said so.

    @property
    def is_empty(self) -> bool:
        return not self._results

    def rewind(self) -> None:
        self._position = 0

    def call(self, function: Callable[..., Any], args: tuple[Any, ...]) -> Any:
        if self._position == len(self._results):
            result = function(*args)
            self._results.append((result, result.copy("K") if type(result) is np.ndarray else None))
        else:
            result, contents = self._results[self._position]
            if contents is not None and result.flags.writeable:  # The abandoned run may have written to it.
                result[...] = contents
        self._position += 1
        return result


current_logbook: ContextVar[Logbook] = ContextVar("sot.logbook")
