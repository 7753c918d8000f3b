"""Turns the floating-point errors that a graph has noted into NumPy's warnings, or leaves the work to NumPy."""

import warnings
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from sot.codes import registry_of
from sot_kernels.ir.float_errors import KINDS, ErrorLog, Operation

error_state: Any = np._core.umath._extobj_contextvar  # type: ignore[attr-defined]
last_quiet: list[object] = [None]  # The latest state that `is_quiet`. Versions compare with it first.

# From Python 3.14, a context may have filters of its own.
_filters: Callable[[], Any] = getattr(warnings, "_get_filters", lambda: warnings.filters)


def is_quiet() -> bool:
    """Returns whether NumPy would at most warn of a floating-point error, and ignore underflow."""
    actions = np.geterr()
    quiet = set(actions.values()) <= {"ignore", "warn"} and actions["under"] == "ignore"
    if quiet:
        last_quiet[0] = error_state.get()
    return quiet


class Reporter:
    """For one graph. Its version compares `log.flags` with `clean` after each run."""

    def __init__(self, log: ErrorLog) -> None:
        self.log, self.clean = log, bytes(len(log.flags))
        self._known: tuple[list[Any], object, bool] = [], None, False  # `may_raise`, by the filters and error state.

    def report(self) -> None:
        errors = _warned_of(self.log.errors())
        self.log.clear()
        for operation, kind in errors:
            place = operation.filename, operation.line, operation.module, registry_of(operation.module)
            warnings.warn_explicit(operation.message(kind), RuntimeWarning, *place)

    def must_raise(self) -> bool:
        """Returns whether a filter makes an exception of an error in the log. If so, the log is cleared."""
        if raises := any(_is_raised(*each) for each in _warned_of(self.log.errors())):
            self.log.clear()
        return raises

    def may_raise(self) -> bool:
        """Returns whether a filter would make an exception of any error that the graph could have."""
        filters, state, raises = self._known
        if _filters() != filters or error_state.get() is not state:
            filters = list(_filters())
            is_possible = any(action == "error" and issubclass(RuntimeWarning, cls) for action, _, cls, *_ in filters)
            possible = ((operation, kind) for operation in self.log.operations for kind in KINDS)
            raises = is_possible and any(_is_raised(*each) for each in _warned_of(possible))
            self._known = filters, error_state.get(), raises
        return raises


def _warned_of(errors: Iterable[tuple[Operation, str]]) -> list[tuple[Operation, str]]:
    actions: Any = np.geterr()
    return [(operation, kind) for operation, kind in errors if operation.actions.get(kind, actions[kind]) == "warn"]


def _is_raised(operation: Operation, kind: str) -> bool:
    for action, message, category, module, line in _filters():
        is_at_place = _matches(module, operation.module) and line in (0, operation.line)
        if is_at_place and issubclass(RuntimeWarning, category) and _matches(message, operation.message(kind)):
            return bool(action == "error")
    return False


def _matches(pattern: Any, text: str) -> bool:
    """CPython's own filters hold plain text."""
    return pattern is None or (pattern == text if isinstance(pattern, str) else bool(pattern.match(text)))
