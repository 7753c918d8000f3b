"""A site is a point where tracing begins: a function's start, a loop's header, or the instruction after a break."""

import functools
import sys
import threading
import time
import types
import warnings
from collections.abc import Hashable, Sequence
from typing import Any

from sot import marks, observers
from sot.errors import FallbackError, GraphBreakError, InternalError, SotError
from sot.frontend import UnknownInstruction, decode
from sot.policy import Budget, Unit, collector
from sot.report import progress
from sot.report.journal import CompiledGraph
from sot.report.stats import Stop
from sot.runtime import remembered, settings, versions
from sot.runtime.builds import Build, least_for_tracing
from sot.runtime.record import Record
from sot.runtime.redo import is_from_signal_handler
from sot.runtime.shelves import MOST_VERSIONS, Draft, Shelf
from sot.runtime.versions import Run, Version
from sot.signals import MISS, ORIGINAL, Postponed, Signal
from sot.tracer.guards.variation import note_values
from sot.tracer.hints import Fallback, Hints, History, Request
from sot.tracer.translate import Translation, translate
from sot_kernels import health
from sot_kernels.errors import BrokenBackend
from sot_kernels.ir.printer import graph_text
from sot_kernels.system import process

# After a break inside a loop, each trip may bring a new case. Such a site stops sooner if its translations are long.
_FEW_VERSIONS, _MANY_INSTRUCTIONS = 4, 10_000
_USUAL_VERSIONS = 2  # One with the first call's sizes, and one for any.
_WORTH_REMEMBERING = 0.03  # Seconds of tracing.
_NOT_EARNED = "compiling it takes longer than it has run for, so it stays in Python until it has earned that"

_lock = threading.RLock()
process.hold_across_forks(_lock)


def _miss(*args: object) -> Signal:
    return MISS


class Region:
    """A function, or one of its loops, and the sites in it. A trace that starts in a loop's region stops at `ends`."""

    def __init__(self, record: Record, shelf: Shelf, unit: Unit, ends: frozenset[int] | None = None) -> None:
        self.record, self.shelf, self.unit = record, shelf, unit
        self.is_loop, self.ends = ends is not None, ends or frozenset()
        self.sites: dict[int | None, Site] = {}
        self.units = [unit]  # Those whose times depend on the code that is compiled here.

    def site_at(self, offset: int | None) -> "Site":
        return self.sites.get(offset) or self.sites.setdefault(offset, Site(self, offset))

    @property
    def has_graph(self) -> bool:
        return any(site.has_graph for site in list(self.sites.values()))


class Site:
    """Its versions take the function, and either its parameters or, after the start, the frame's state."""

    def __init__(self, region: Region, offset: int | None) -> None:
        self.region, self.record, self.code, self.offset = region, region.record, region.shelf.code, offset
        self.first: Run = _miss  # The version that last fitted.
        self.versions: list[Version] = []
        self.has_graph = False
        self.loop_seconds = 0.0  # Roughly what compiling took, at the header of a loop that goes round in the graph.
        self.detour_seconds = 0.0  # For how long CPython has run in its place. See `Course`.
        self._stock = region.shelf.stocks[offset, region.ends]
        self._own_draft: Draft | None = None

    def stop(self, reason: str, offset: int | None = None) -> Stop:
        """At the site's start, unless another offset is given."""
        offset = self.offset if offset is None else offset
        line = self.code.co_firstlineno if offset is None else decode(self.code).instructions[offset].line
        return Stop(reason, self.code.co_filename, line)

    def dispatch(self, function: types.FunctionType, *args: Any) -> Any:
        """After `first` has missed: runs a version that fits, which is made now if it can be afforded."""
        tried: set[Version] = set()
        while True:
            for version in self._untried(tried):
                tried.add(version)
                if (result := version.run(function, *args)) is not MISS:
                    self._use(version)
                    return result
            with _lock:
                if self._untried(tried):
                    continue  # Another thread has added one.
                if self._is_at_limit():
                    return self._at_limit(function, args)
                made = self._translate(function, args)
                if not isinstance(made, Version):
                    return made
                self._use(made)
            tried.add(made)
            if (result := made.run(function, *args)) is not MISS:
                return result
            if settings.current.get().strict and not observers.has_threads_or_handlers():
                guard = self._failing_guard(function, args)
                raise InternalError(f"a new translation of {function.__qualname__} fails its own guard: {guard}")
            return ORIGINAL

    def note_values(self, values: Sequence[Any]) -> None:
        """CPython is about to run from here, with these arguments or this state."""
        if not self.versions and _lock.acquire(blocking=False):  # Another thread may be tracing with that history.
            try:
                note_values(self._draft().history, values, is_state=self.offset is not None)
            finally:
                _lock.release()

    def _untried(self, tried: set[Version]) -> list[Version]:
        return [version for version in (*self.versions, *self._stock.versions) if version not in tried]

    def _use(self, version: Version) -> None:
        self.first = version.run
        if version not in self.versions:
            self.versions.append(version)
            self.has_graph |= version.has_graph
            self.record.add(version)

    def _draft(self) -> Draft:
        if self.record.is_eager():
            self._own_draft = self._own_draft or Draft(History(in_vain=self.record.in_vain))
            return self._own_draft
        stock = self._stock
        # Closures that each hold other constants would otherwise look like one function whose values keep changing.
        if stock.draft is None or stock.draft.finished - len(self.versions) > _FEW_VERSIONS:
            stock.draft = Draft(History(in_vain=self.record.in_vain))
        return stock.draft

    def _is_at_limit(self) -> bool:
        if _FEW_VERSIONS <= len(self.versions) < MOST_VERSIONS:
            is_in_loop = any(self.offset in body for body in decode(self.code).loops.values())
            return is_in_loop and self._draft().history.instructions > _MANY_INSTRUCTIONS
        return len(self.versions) >= MOST_VERSIONS

    def _translate(self, function: types.FunctionType, args: tuple[Any, ...]) -> Version | Signal:
        """Returns a new version, or the signal that this call must make do with."""
        draft, in_force = self._draft(), settings.current.get()
        try:
            budget = Budget(None if self.record.is_eager() else self.region.unit)
            with collector.paused(budget.spending):
                return self._advance(draft, budget, function, args)
        except SotError:
            raise
        except RecursionError:  # The caller is near the limit; that says nothing about the function.
            return ORIGINAL
        except Exception as error:
            if is_from_signal_handler(error):
                raise
            self._fall_back(error)
            return Version(lambda *args: ORIGINAL if settings.current.get() is in_force else MISS)

    def _advance(
        self, draft: Draft, budget: Budget, function: types.FunctionType, args: tuple[Any, ...]
    ) -> Version | Signal:
        record, values = self.record, list(args) if self.offset is None else args[0]
        build = draft.build or self._new_build(budget, function, args, values)
        if build.is_ready(budget):
            draft.build = None  # Whatever is raised from here on, the build is of no more use.
            start, traces = time.perf_counter(), build.traces
            try:
                with progress.shown(self.code.co_qualname):
                    trace = functools.partial(self._trace, function, values, draft)
                    if build.advance(budget, trace, record.backend, timed=record.journal is not None):
                        draft.finished += 1
                        if build.lowered is None or len(self.versions) >= _USUAL_VERSIONS:
                            budget.write_off(time.perf_counter() - start)
                        with budget.spending():
                            return self._finish(build, len(values))
            finally:
                record.note_effort(build.traces - traces, time.perf_counter() - start, build.effort)
        draft.build = build
        record.note("fallback", self.stop(_NOT_EARNED))
        return Signal((Postponed(functools.partial(build.is_ready, budget)),))

    def _new_build(
        self, budget: Budget, function: types.FunctionType, args: tuple[Any, ...], values: list[Any]
    ) -> Build:
        if self.has_graph:
            self.record.note("recompilation", self.stop(f"this changed: {self._failing_guard(function, args)}"))
        if budget.unit is None:
            return Build(Hints(), 0)
        collector.make_room()
        needs = 0 if self.region.has_graph else budget.unit.needs  # An earlier process may have found that out.
        needs = max(needs, least_for_tracing(self.code, self.offset))
        learnt = remembered.recall(self._subject(values))
        return Build(Hints.from_data(learnt) if learnt else Hints(), needs)

    def _subject(self, values: list[Any]) -> Hashable:
        """Names this translation in a way that the next process can repeat."""
        kinds = [type.__dict__["__qualname__"].__get__(type(value)) for value in values]
        return decode(self.code).label, self.offset, *sorted(self.region.ends), len(self.versions), *kinds

    def _trace(self, function: types.FunctionType, values: list[Any], draft: Draft, build: Build) -> Translation:
        record, start = self.record, time.perf_counter()
        if len(self.versions) >= _FEW_VERSIONS:  # Guards on another library's insides may be what keeps failing.
            draft.history.in_vain |= draft.history.libraries
        least = 0 if record.full_graph else settings.current.get().min_graph_size
        request = Request(self.code, self.offset, self.region.ends, least, record.full_graph, not record.is_eager())
        try:
            translation = translate(request, function, values, draft.history, build.hints, build.effort)
        finally:
            if not record.is_eager() and time.perf_counter() - start > _WORTH_REMEMBERING:
                remembered.keep(
                    self._subject(values), build.hints.to_data(), {filename for filename, _ in build.effort}
                )
        if record.full_graph and translation.stops:
            raise GraphBreakError(f"{translation.stops[0]}\nhint: without full_graph=True, that part runs in Python")
        if translation.stops and self.region.is_loop and threading.get_ident() != threading.main_thread().ident:
            # It may hold a lock across its breaks, and no lap's time would show how long other threads wait for that.
            raise Fallback(translation.stops[0])
        return translation

    def _finish(self, build: Build, count: int) -> Version:
        record, translation, lowered, entry = self.record, build.translation, build.lowered, build.entry
        assert translation
        record.retract(self.stop(_NOT_EARNED))
        if translation.goes_round:
            self.loop_seconds = 2 * build.trace_seconds
        for filename, lines in translation.lines.items() if record.journal else ():
            record.journal.traced_lines[filename] |= lines  # type: ignore[union-attr]
        if translation.is_too_small and translation.operations:
            record.note("small graph", self.stop("there is too little array work here to be worth a graph"))
        details = None
        if lowered and entry and record.wants_details:
            title = f"graph of {self.code.co_qualname}" + f" from line {self.stop('').lineno}" * bool(self.offset)
            places = {node.line for block in lowered.graph.blocks() for node in block.nodes}
            details = CompiledGraph(title, places, graph_text(lowered.graph), lowered.profile, self.region.unit)
            entry = details.timing(entry) if record.journal else entry
        names = [f"a{index}" for index in range(count)] if self.offset is None else ["state"]
        text = versions.write(translation, ", ".join(["function", *names]), entry, build.settings)
        if details:
            record.describe(details, text, self.code)
        if lowered and lowered.native and lowered.native.was_on_disk:
            record.count(cache_hits=1)
        self.region.unit.has_graph |= lowered is not None
        for unit in self.region.units:
            unit.contest.reopen()
            unit.contest.greatest_speed_up = max(
                unit.contest.greatest_speed_up, lowered.greatest_speed_up if lowered else 1
            )
        version = Version(
            text.compile(), text, translation.stops, lowered is not None, lowered.kernels if lowered else 0
        )
        # A break has few guards, so it also catches inputs that would not have needed it. Under the policy that is a
        # fair price for tracing once.
        if not record.is_eager() or all(cause.is_certain for cause in translation.breaks.values()):
            self._stock.versions.append(version)
        return version

    def _fall_back(self, error: Exception) -> None:
        """Records why the frame cannot be simulated, and raises if the settings forbid that."""
        is_strict = settings.current.get().strict
        if isinstance(error, Fallback | UnknownInstruction):
            stop = error.stop if isinstance(error, Fallback) else Stop(str(error), self.code.co_filename, error.lineno)
        elif isinstance(error, MemoryError):
            stop = self.stop("there is too little memory to compile it")
        else:
            is_explained = isinstance(error, BrokenBackend)
            stop = self.stop(str(error) if is_explained else f"an internal error: {type(error).__name__}: {error}")
            if is_strict:
                raise InternalError(str(stop)) from error
        self.record.retract(self.stop(_NOT_EARNED))
        self.record.note("fallback", stop)
        if self.code in marks.must_not_fall_back:
            raise InternalError(f"a function marked with check_no_fallback falls back at {stop}") from None
        if is_strict or self.record.full_graph:
            raise (GraphBreakError if self.record.full_graph else FallbackError)(str(stop)) from None
        if isinstance(error, BrokenBackend) and (message := health.warning()):
            if self.record.may_warn:
                warnings.warn_explicit(message, RuntimeWarning, stop.filename, stop.lineno)
            elif sys.stderr:  # A program that never asked for sot may have made warnings errors, or hidden them.
                print(message, file=sys.stderr)

    def _at_limit(self, function: types.FunctionType, args: tuple[Any, ...]) -> Signal:
        record = self.record
        if record.full_graph or (self.has_graph and not record.has_noted("version limit")):
            stop = self.stop(
                f"{function.__qualname__} has been translated {len(self.versions)} times, "
                f"and new cases now run in Python. The last guard to fail: {self._failing_guard(function, args)}"
            )
            if record.full_graph:
                raise GraphBreakError(str(stop))
            record.note("version limit", stop)
            if record.may_warn:
                warnings.warn_explicit(stop.reason, RuntimeWarning, stop.filename, stop.lineno)
        return ORIGINAL

    def _failing_guard(self, function: types.FunctionType, args: tuple[Any, ...]) -> str:
        latest = next((version.text for version in reversed(self.versions) if version.text), None)
        return latest.failing_guard(self.code, function, *args) if latest else "the settings in force"
