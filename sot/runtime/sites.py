"""A site is a place where tracing starts: a function's entry, or the instruction after a break."""

import os
import threading
import time
import types
import warnings
from typing import Any

from kernels.backends import compile_graph
from kernels.ir.printer import graph_text
from sot import marks
from sot.errors import FallbackError, GraphBreakError, InternalError, SotError
from sot.frontend import UnknownInstruction, decode
from sot.report.journal import CompiledGraph
from sot.report.stats import Stop
from sot.runtime import settings, versions
from sot.runtime.record import Record
from sot.runtime.redo import is_from_signal_handler
from sot.runtime.versions import Version, VersionText
from sot.signals import MISS, ORIGINAL, Signal
from sot.tracer.hints import Fallback, History
from sot.tracer.translate import Translation, translate

MOST_VERSIONS = 16
# After a break inside a loop, each trip may bring a new case. Such a site stops sooner if its translations are long.
_FEW_VERSIONS, _MANY_INSTRUCTIONS = 4, 10_000

_lock = threading.RLock()
os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock._at_fork_reinit)  # type: ignore[attr-defined]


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
        self._latest: VersionText | None = None
        self._history = History(too_long=self.record.too_long)

    def stop(self, reason: str, offset: int | None = None) -> Stop:
        """At the site's start, unless another offset is given."""
        offset = self.offset if offset is None else offset
        line = self.code.co_firstlineno if offset is None else decode(self.code).instructions[offset].line
        return Stop(reason, self.code.co_filename, line)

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
                if tried >= MOST_VERSIONS or (tried >= _FEW_VERSIONS and self._is_too_costly()):
                    return self._at_limit(function, args)
                if self._latest and self.saving:
                    self.record.note("recompilation", self.stop(f"this changed: {self._failing_guard(function, args)}"))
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

    def _is_too_costly(self) -> bool:
        is_in_loop = any(self.offset in body for body in decode(self.code).loops.values())
        return is_in_loop and self._history.instructions > _MANY_INSTRUCTIONS

    def _translate(self, function: types.FunctionType, values: list[Any]) -> Version:
        start, code, in_force = time.perf_counter(), self.code, settings.current.get()
        names = [f"a{index}" for index in range(len(values))] if self.offset is None else ["state"]
        parameters = ", ".join(["function", *names])
        try:
            self._latest = self._compile(translate(function, code, self.offset, values, self._history), parameters)
            return self._latest.compile()
        except SotError:
            raise
        except RecursionError:  # The caller is near the limit; that says nothing about the function.
            return _miss
        except Exception as error:
            if is_from_signal_handler(error):
                raise
            if isinstance(error, Fallback | UnknownInstruction):
                stop = error.stop if isinstance(error, Fallback) else Stop(str(error), code.co_filename, error.lineno)
            elif isinstance(error, MemoryError):
                stop = self.stop("there is too little memory to compile it")
            else:
                stop = self.stop(f"an internal error: {type(error).__name__}: {error}")
                if in_force.strict:
                    raise InternalError(str(stop)) from error
            self.record.note("fallback", stop)
            if code in marks.must_not_fall_back:
                raise InternalError(f"a function marked with check_no_fallback falls back at {stop}") from None
            if in_force.strict or self.record.full_graph:
                raise (GraphBreakError if self.record.full_graph else FallbackError)(str(stop)) from None
            return lambda *args: ORIGINAL if settings.current.get() is in_force else MISS
        finally:
            self.record.count(translations=1, compile_seconds=time.perf_counter() - start)

    def _compile(self, translation: Translation, parameters: str) -> VersionText:
        record = self.record
        breaks = tuple(stop for stop in translation.breaks.values() if stop)
        if breaks and record.full_graph:
            raise GraphBreakError(f"{breaks[0]}\nhint: without full_graph=True, that part runs in Python")
        for stop in breaks:
            record.note("graph break", stop)
        for filename, lines in translation.lines.items() if record.journal else ():
            record.journal.traced_lines[filename] |= lines  # type: ignore[union-attr]
        too_small = translation.operations < settings.current.get().min_graph_size and not record.full_graph
        if too_small and translation.operations:
            record.note("small graph", self.stop("there is too little array work here to be worth a graph"))
        if too_small or translation.only_exit is not None:
            return versions.write(translation, parameters, None, too_small)
        graph = translation.graph
        entry, kernels, was_on_disk, profile = compile_graph(graph, record.backend, timed=record.journal is not None)
        record.count(graphs=1, kernels=kernels, cache_hits=int(was_on_disk))
        self.saving = max(self.saving, translation.saving)
        if not record.wants_details:
            return versions.write(translation, parameters, entry, False)
        title = f"graph of {self.code.co_qualname}" + f" from line {self.stop('').lineno}" * (self.offset is not None)
        places = {node.line for block in graph.blocks() for node in block.nodes}
        details = CompiledGraph(title, places, graph_text(graph), "", "", profile)
        source = versions.write(translation, parameters, details.timing(entry) if record.journal else entry, False)
        record.describe(details, source, self.code)
        return source

    def _at_limit(self, function: types.FunctionType, args: tuple[Any, ...]) -> Signal:
        record = self.record
        if record.full_graph or (self.saving and not record.has_noted("version limit")):
            stop = self.stop(
                f"{function.__qualname__} has been translated {len(self._versions)} times, "
                f"and new cases now run in Python. The last guard to fail: {self._failing_guard(function, args)}"
            )
            if record.full_graph:
                raise GraphBreakError(str(stop))
            record.note("version limit", stop)
            if record.may_warn:
                warnings.warn_explicit(stop.reason, RuntimeWarning, stop.filename, stop.lineno)
        return ORIGINAL

    def _failing_guard(self, function: types.FunctionType, args: tuple[Any, ...]) -> str:
        return self._latest.failing_guard(self.code, function, *args) if self._latest else "the settings in force"
