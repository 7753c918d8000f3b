"""Turns the floating-point errors that a graph has noted into NumPy's warnings, or leaves the work to NumPy."""

import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np

from sot.codes import registry_of
from sot_kernels.arrays.trapping import current_filters
from sot_kernels.ir.float_errors import KINDS, Operation
from sot_kernels.ir.graph import DECLINED, Graph

error_state: Any = np._core.umath._extobj_contextvar  # type: ignore[attr-defined]
last_quiet: list[object] = [None]  # The latest state that `is_quiet`. Versions compare with it first.

last_harmless: list[Any] = []  # The latest filters that make no RuntimeWarning an error.


def is_quiet() -> bool:
    """Returns whether NumPy would at most warn of a floating-point error, and ignore underflow."""
    actions = np.geterr()
    quiet = set(actions.values()) <= {"ignore", "warn"} and actions["under"] == "ignore"
    if quiet:
        last_quiet[0] = error_state.get()
    return quiet


class Reporter:
    """For one graph. `restarts` are the numbers of the exits after which CPython gives the warnings itself."""

    def __init__(self, graph: Graph, restarts: set[int]) -> None:
        self.log, self._restarts = graph.log, restarts
        self._operations = {node.operation for block in graph.blocks() for node in block.nodes if node.operation}
        self._insists = any("warn" in each.actions.values() for each in self._operations)
        self._known: tuple[list[Any], object, bool] = [], None, False  # `may_raise`, by the filters and error state.
        self.log.settle, self.log.is_heeded = self._settle, self._is_heeded

    @property
    def can_warn(self) -> bool:
        return bool(self._operations)

    def _is_heeded(self) -> bool:
        return self._insists or "warn" in np.geterr().values()

    def _settle(self, out: tuple[Any, ...]) -> tuple[Any, ...]:
        """A warning that a filter makes an error must be raised by CPython, which can still start again."""
        error = out[-1]
        while type(error) is tuple and error:  # The answer of one of the graph's functions.
            error = error[-1]
        is_interrupted = isinstance(error, BaseException) and not isinstance(error, Exception)
        if out[0] in self._restarts or is_interrupted:
            self.log.clear()
        elif any(_is_raised(*each) for each in _warned_of(self.log.errors())):
            self.log.clear()
            return (DECLINED.number,)
        self.report()
        return out

    def report(self) -> None:
        errors = _warned_of(self.log.errors())
        self.log.clear()
        for operation, kind in errors:
            place = operation.filename, operation.line, operation.module, registry_of(operation.module)
            warnings.warn_explicit(operation.message(kind), RuntimeWarning, *place)

    def may_raise(self) -> bool:
        """Returns whether a filter would make an exception of any error that the graph could have."""
        filters, state = list(current_filters()), error_state.get()
        if not any(action == "error" and issubclass(RuntimeWarning, cls) for action, _, cls, *_ in filters):
            last_harmless[:] = filters
            return False
        if self._known[:2] != (filters, state):
            possible = ((operation, kind) for operation in self._operations for kind in KINDS)
            self._known = filters, state, any(_is_raised(*each) for each in _warned_of(possible))
        return self._known[2]


def _warned_of(errors: Iterable[tuple[Operation, str]]) -> list[tuple[Operation, str]]:
    actions: Any = np.geterr()
    return [(operation, kind) for operation, kind in errors if operation.actions.get(kind, actions[kind]) == "warn"]


def _is_raised(operation: Operation, kind: str) -> bool:
    for action, message, category, module, line in current_filters():
        is_at_place = _matches(module, operation.module) and line in (0, operation.line)
        if is_at_place and issubclass(RuntimeWarning, category) and _matches(message, operation.message(kind)):
            return bool(action == "error")
    return False


def _matches(pattern: Any, text: str) -> bool:
    """CPython's own filters hold plain text."""
    return pattern is None or (pattern == text if isinstance(pattern, str) else bool(pattern.match(text)))
