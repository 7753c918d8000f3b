"""A site is a place where tracing starts: a function's entry, or the instruction after a break."""

import dataclasses
import os
import re
import threading
import time
import types
import warnings
from typing import Any

from kernels.backends import compile_graph
from sot import psdb
from sot.errors import FallbackError, GraphBreakError, InternalError, SotError
from sot.frontend import UnknownInstruction
from sot.report.stats import Stats, Stop
from sot.runtime import settings, versions
from sot.runtime.versions import MISS, ORIGINAL, Source, Version
from sot.tracer.exits import Signal
from sot.tracer.hints import Fallback, History
from sot.tracer.translate import Translation, translate

MOST_VERSIONS = 16

_lock = threading.RLock()
os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock._at_fork_reinit)  # type: ignore[attr-defined]


@dataclasses.dataclass
class Record:
    """The options and totals of one translated function, which all its sites share."""

    full_graph: bool
    backend: str
    stats: Stats = dataclasses.field(default_factory=Stats)
    has_warned: bool = False

    def add(self, **counts: Any) -> None:
        totals = {name: getattr(self.stats, name) + count for name, count in counts.items()}
        for name in {"breaks", "fallbacks"} & set(totals):
            places: dict[tuple[str, int], Stop] = {}
            for stop in totals[name]:
                places.setdefault((stop.filename, stop.lineno), stop)
            totals[name] = tuple(places.values())
        self.stats = dataclasses.replace(self.stats, **totals)


def _miss(*args: object) -> Signal:
    return MISS


class Site:
    """An entry's versions take the function and its parameters; the others take the function and the frame's state."""

    def __init__(self, record: Record, code: types.CodeType, offset: int | None) -> None:
        self.record, self.code, self.offset = record, code, offset
        Site.forget(self)

    def forget(self) -> None:
        self.first: Version = _miss  # The version that last fitted.
        self.saving = 0  # The most that one of its graphs saves, in nanoseconds.
        self._versions: list[Version] = []
        self._latest: Source | None = None
        self._history = History()

    def dispatch(self, function: types.FunctionType, *args: Any) -> Any:
        """After `first` has missed: runs a version that fits, made now if need be."""
        tried = 0
        while True:
            for version in self._versions[tried:]:
                tried += 1
                if (result := version(function, *args)) is not MISS:
                    self.first = version
                    return result
            with _lock:
                if tried < len(self._versions):
                    continue  # Another thread has added one.
                if tried >= MOST_VERSIONS:
                    return self._at_limit(function, args)
                version = self._translate(function, list(args) if self.offset is None else args[0])
                if version is _miss:
                    return ORIGINAL
                self._versions.append(version)
            if (result := version(function, *args)) is not MISS:
                self.first = version
                return result
            if settings.current.get().strict:
                guard = self._failing_guard(function, args)
                raise InternalError(f"a new translation of {function.__qualname__} fails its own guard: {guard}")
            return ORIGINAL

    def _translate(self, function: types.FunctionType, values: list[Any]) -> Version:
        start, code, in_force = time.perf_counter(), self.code, settings.current.get()
        parameters = ", ".join(
            ["function", *([f"a{index}" for index in range(len(values))] if self.offset is None else ["state"])]
        )
        try:
            self._latest = self._compile(translate(function, code, self.offset, values, self._history), parameters)
            return self._latest.compile()
        except SotError:
            raise
        except RecursionError:  # The caller is near the limit; that says nothing about the function.
            return _miss
        except Exception as error:
            if isinstance(error, Fallback | UnknownInstruction):
                stop = error.stop if isinstance(error, Fallback) else Stop(str(error), code.co_filename, error.lineno)
            else:
                stop = Stop(
                    f"an internal error: {type(error).__name__}: {error}", code.co_filename, code.co_firstlineno
                )
                if in_force.strict:
                    raise InternalError(str(stop)) from error
            self.record.add(fallbacks=(stop,))
            if code in psdb._must_not_fall_back:
                raise InternalError(f"a function marked with check_no_fallback falls back at {stop}") from None
            if in_force.strict or self.record.full_graph:
                raise (GraphBreakError if self.record.full_graph else FallbackError)(str(stop)) from None
            return lambda *args: ORIGINAL if settings.current.get() is in_force else MISS
        finally:
            self.record.add(translations=1, compile_seconds=time.perf_counter() - start)

    def _compile(self, translation: Translation, parameters: str) -> Source:
        record = self.record
        breaks = tuple(stop for stop in translation.breaks.values() if stop)
        if breaks and record.full_graph:
            raise GraphBreakError(f"{breaks[0]}\nhint: without full_graph=True, that part runs in Python")
        record.add(breaks=breaks)
        too_small = translation.operations < settings.current.get().min_graph_size and not record.full_graph
        entry = None
        if not too_small and translation.only_exit is None:
            entry, kernels, was_on_disk = compile_graph(translation.graph, record.backend)
            record.add(graphs=1, kernels=kernels, cache_hits=int(was_on_disk))
            self.saving = max(self.saving, translation.saving)
        return versions.write(translation, parameters, entry, too_small)

    def _at_limit(self, function: types.FunctionType, args: tuple[Any, ...]) -> Signal:
        if self.record.full_graph or (self.saving and not self.record.has_warned):
            self.record.has_warned = True
            message = (
                f"{function.__qualname__} has been translated {MOST_VERSIONS} times, and new cases now run in Python. "
                f"The last guard to fail: {self._failing_guard(function, args)}"
            )
            if self.record.full_graph:
                raise GraphBreakError(message)
            warnings.warn_explicit(
                message, RuntimeWarning, function.__code__.co_filename, function.__code__.co_firstlineno
            )
        return ORIGINAL

    def _failing_guard(self, function: types.FunctionType, args: tuple[Any, ...]) -> str:
        source = self._latest
        number = source.compile(explain=True)(function, *args) if source else None
        if source is None or number is None:
            return "the dtype, shape or layout of an array, or the type of a number"
        meanings = {f"a{index}": name for index, name in enumerate(function.__code__.co_varnames)}
        meanings |= {
            name: repr(value)[:60]
            for name, value in source.names.items()
            if name[0] == "c" and type(value) in (str, float, type, tuple)
        }
        text = ""
        for variable, expression in source.guards[: number + 1]:
            text = meanings[variable] = re.sub(r"\b[avc]\d+\b", lambda name: meanings.get(name[0], "..."), expression)[
                :200
            ]
        return text
