"""Translates a frame: traces it, and traces again for as long as an attempt learns something."""

import functools
import types
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any, NoReturn

from sot import observers
from sot.codes import home_of
from sot.frontend import NULL, decode
from sot.report.stats import Stop
from sot.signals import Break, Stopped
from sot.tracer import libraries, sharing
from sot.tracer.blame import Blame
from sot.tracer.flow import snapshots
from sot.tracer.flow.breaking import Breaking, on_every_trip
from sot.tracer.flow.exits import ExitCode
from sot.tracer.flow.paths import PathEnded, Paths
from sot.tracer.flow.recursion import Recursion
from sot.tracer.frames import closure, why_never_traced
from sot.tracer.guards.aliasing import check_doubles, guard_distinct_objects
from sot.tracer.guards.sources import Guards
from sot.tracer.heap.contents import Escapes
from sot.tracer.hints import Cause, Fallback, Hints, History, Request, Retrace
from sot.tracer.interpreter import Interpreter
from sot.tracer.live import outside
from sot.tracer.models import adoption
from sot.tracer.polyfills.gradients import derive
from sot.tracer.state import Frame
from sot.tracer.trace import Trace
from sot.tracer.values import Input, NeedsCase, Position, Raised, Value
from sot_kernels.arrays.symbolic import Dim
from sot_kernels.checkpoints import checkpoint
from sot_kernels.errors import NeedsConstant, Unsupported
from sot_kernels.ir import sizes
from sot_kernels.ir.graph import Exit, Graph, Location, Node
from sot_kernels.passes.statements import step_work

MOST_INSTRUCTIONS = 200_000  # Simulated for one translation, over all its attempts.
_FOR_EACH_INPUT = 200  # So many more for each input of an extension's graph, since a model may be of any depth.
_CHECK_EVERY = 16
_LARGE_PRODUCT = 2**17  # Multiplications. BLAS is as quick as we are at so many.
_LONGEST_IDLE = 20_000, 50_000  # Instructions before the first array operation, and between two.


@dataclass(frozen=True)
class Translation:
    guards: Guards
    graph: Graph
    inputs: list[Input]
    exits: list[ExitCode]
    sharing: sharing.Sharing
    breaks: dict[Break, Cause]
    operations: int
    nodes: int
    is_too_small: bool
    only_exit: int | None  # If the graph has nothing at all to do.
    array_guards: list[str]  # A rough check of the arrays, for use in place of the graph's own.
    lines: dict[str, set[int]]  # The user's, by file.
    goes_round: bool  # It starts at a loop's header, and some trips come back there with no break.
    has_cycle: bool  # Some trips of one of the user's loops have no break.

    @property
    def needs_graph(self) -> bool:
        return not self.is_too_small and self.only_exit is None

    @property
    def has_guesses(self) -> bool:
        """Whether the graph checks the kinds of live objects."""
        return any(getattr(node.attr, "learn", None) for block in self.graph.blocks() for node in block.nodes)

    @functools.cached_property
    def is_sure_to_gain(self) -> bool:
        """Whether a loop or a recursion goes round with no break, and its time is not in large matrix products."""
        nodes = [node for block in self.graph.blocks() for node in block.nodes]
        works = [sizes.example(step_work(node)) or 0 for node in nodes if node.op == "matmul"]
        repeats = self.has_cycle if self.stops else any(node.op == "poll" for node in nodes)
        return repeats and max(works, default=0) < _LARGE_PRODUCT

    @property
    def stops(self) -> tuple[Stop, ...]:
        """The breaks that the user hears of."""
        return tuple(cause.stop for cause in self.breaks.values() if cause.stop)


def translate(
    request: Request,
    function: types.FunctionType,
    values: list[Any],
    history: History,
    hints: Hints,
    effort: Counter[Location],
) -> Translation:
    """`values` are the function's parameters, or a frame's state. `effort` counts the instructions for each line."""
    code = request.code
    if reason := why_never_traced(code):
        raise Fallback(Stop(reason, code.co_filename, code.co_firstlineno))
    if len(decode(code).instructions) > MOST_INSTRUCTIONS:
        raise Fallback(
            Stop(f"it has more than {MOST_INSTRUCTIONS} instructions", code.co_filename, code.co_firstlineno)
        )
    budget = MOST_INSTRUCTIONS
    own_iterators = [] if request.offset is None else adoption.own_iterators(values, len(decode(code).names))
    while True:
        attempt = _Attempt(Trace(request, home_of(function), history, hints), function, budget, effort)
        try:
            with attempt.t.builder.active():
                attempt.run(values, own_iterators)
            if not attempt.t.is_stale:
                return attempt.result()
        except Retrace:
            pass
        finally:
            hints.attempts += 1
            history.instructions += budget - attempt.budget
            budget = attempt.budget
            attempt.t.release()


class _Attempt:
    def __init__(self, t: Trace, function: types.FunctionType, budget: int, effort: Counter[Location]) -> None:
        self.t, self.function, self.budget, self.effort = t, function, budget, effort
        self.paths = Paths(t)
        self.recursion = Recursion(t, self.paths)
        self.interpreter = Interpreter(t, self.paths, self.recursion)
        self.lines: dict[str, set[int]] = defaultdict(set)
        self._blame = Blame(t)
        self._breaking = Breaking(t, self.paths, self.recursion, self._blame)
        self._has_started = False
        self._progress = 0, budget  # The count of operations, and the budget when it last changed.
        self._is_observed = observers.has_threads_or_handlers()
        self._yields: dict[Node, tuple[Position, Cause]] = {}  # The break that would take each such node's place.
        if self._is_observed and not t.request.is_whole:
            t.builder.on_yield = self._note_yield

    def run(self, values: list[Any], own_iterators: list[int]) -> None:
        t = self.t
        t.state.frames.append(self._first_frame(values, own_iterators))
        if t.request.counts_trips:
            loops_around = decode(t.request.code).loops.items()
            t.state.trips = {header: 0 for header, body in loops_around if t.request.offset in body}
        self._trace_all_paths()
        t.is_stale |= t.kinds.has_widened()
        if not t.is_stale and not t.hints.is_final and self.paths.has_needless_guards():
            t.is_stale = t.hints.is_final = True
        if t.is_stale:
            return
        try:
            for finish in reversed(self.paths.deferred):
                finish()
        except Escapes as error:
            self._breaking.give_up(error)
        outside.keep_apart(t)
        check_doubles(t)
        if t.request.counts_trips:
            self._free_counters()
        if not t.is_stale:
            if t.is_derivative:
                from sot.tracer.gradients.opaque import allow_restarts

                allow_restarts(t, self.paths.exits.restart)
            self.paths.exits.drop_unused()
            sharing.add_witnesses(t, self.paths.exits)
            if self._yields:
                self._break_where_unsafe()

    def _free_counters(self) -> None:
        """An int that was taken as a constant and then replaced would fail its guard before the graph was ready."""
        t = self.t
        for source in t.witnesses.overwritten:
            is_constant = type(source.value) is int and t.inputs.specialised.get(source.number) is not None
            if is_constant and None not in t.history.seen[source.number]:
                t.history.expect_change(source)
                t.is_stale = True

    def _trace_all_paths(self) -> None:
        has_path = True
        while True:
            self._breaking.forget_instruction()  # The saved stack belongs to the previous path.
            try:
                try:
                    if not has_path and not self.paths.resume():
                        return
                    self._follow_path()
                except NeedsCase:
                    self._breaking.give_up(NeedsConstant())
                except Unsupported as error:
                    self._breaking.give_up(error)
            except PathEnded:
                has_path = False
            except Retrace as retrace:
                if retrace.checkpoint is None:
                    raise
                self.paths.rewind(retrace.checkpoint)
                has_path = True
            except Escapes as error:
                self._breaking.give_up(error)
            except Unsupported as error:  # The exit itself cannot be written.
                raise Fallback(self._blame.stop(str(error))) from None

    def _note_yield(self, node: Node) -> None:
        if node.op == "store" and not sharing.is_large(node):
            return
        frames = self.t.state.frames
        stop = self._blame.stop("other threads or signal handlers could see the function's writes half done here")
        cause = Cause(stop, in_callee=any(not frame.internal for frame in frames[1:]))
        self._yields[node] = on_every_trip(self.t.state.anchor), cause

    def _break_where_unsafe(self) -> None:
        found = dict(self._yields[node] for node in sharing.unsafe_nodes(self.t, self.paths.exits))
        if found and all(anchor and anchor not in self.t.hints.breaks for anchor in found):
            self.t.hints.breaks |= found
            raise Retrace
        if found:
            raise Fallback(next(cause.stop for cause in found.values() if cause.stop))

    def result(self) -> Translation:
        t = self.t
        guard_distinct_objects(t)
        t.history.has_translation = True
        for number, value in t.inputs.specialised.items():
            t.history.seen[number].add(value)
        for source in t.inputs.of_graph:
            t.guards.fetch(source)
        for mirror in t.mirrors.values():
            mirror.finish(self.paths.exits.code)
        shared = sharing.arrange(t, self.paths.exits, self._is_observed)
        if t.openings:
            from sot.tracer.gradients.finishing import add_reverse_passes

            add_reverse_passes(t, self.paths.exits)
        graph = t.builder.graph
        end = graph.blocks()[-1].end
        is_empty = not t.builder.nodes and not t.openings and not t.inputs.of_graph
        only_exit = end.number if is_empty and isinstance(end, Exit) and not end.outputs else None
        checks = [self._rough_guard(source) for source in t.inputs.arrays()]
        exits, breaks = self.paths.exits.code, dict(self.paths.breaks)
        size = t.operations, t.builder.nodes, t.operations < t.request.min_graph_size
        return Translation(
            t.guards,
            graph,
            t.inputs.of_graph,
            exits,
            shared,
            breaks,
            *size,
            only_exit,
            checks,
            self.lines,
            self.paths.goes_round,
            self.paths.has_cycle,
        )

    def _rough_guard(self, source: Input) -> str:
        name, real = self.t.guards.constant, source.value
        is_steady = len(self.t.history.seen[source.number]) == 1
        size = f"shape == {real.shape}" if is_steady else f"ndim == {real.ndim}"
        kind = f"type({source.name}) is {name(type(real))}"
        return f"{kind} and {source.name}.{size} and {source.name}.dtype == {name(real.dtype)}"

    def _first_frame(self, values: list[Any], own_iterators: list[int]) -> Frame:
        t, code, offset = self.t, self.t.request.code, self.t.request.offset
        decoded = decode(code)
        function = t.inputs.read(self.function, "function")
        if offset is None:
            t.guards.require_code(function, code)
            slots: list[Value] = [t.inputs.read(value, f"a{index}", lazy=True) for index, value in enumerate(values)]
            slots += [NULL] * (len(decoded.names) - len(slots))
        else:
            slots = [t.inputs.read(value, "state[{}]", index, lazy=True) for index, value in enumerate(values)]
            for index in own_iterators:
                slots[index] = adoption.adopt(t, slots[index])
            around = (header for header, body in decoded.loops.items() if offset in body)
            for slot in {slot for header in around for slot in decoded.stored_in(header)}:
                if type(slots[slot].value) is int:
                    t.history.expect_change(slots[slot])
        slots[decoded.first_free : len(decoded.names)] = closure(t, function, len(code.co_freevars))
        start = decoded.start if offset is None else offset
        return Frame(function, code, decoded, slots[: len(decoded.names)], start, False, slots[len(decoded.names) :])

    def _follow_path(self) -> NoReturn:
        while True:
            frame = self.t.state.frames[-1]
            try:
                if frame.index < 0:
                    self._begin_instruction(frame)
                self.interpreter.step()
            except Raised as raised:
                if not self.interpreter.unwind(raised.exception):
                    self._breaking.leave_to_raise()

    def _begin_instruction(self, frame: Frame) -> None:
        t = self.t
        self.budget -= 1
        t.instructions += 1
        allowance = _FOR_EACH_INPUT * len(t.inputs.of_graph) if t.mirrors else 0
        if self.budget + allowance < 0:
            raise Fallback(self._blame.stop(f"more than {MOST_INSTRUCTIONS} instructions would have to be simulated"))
        if self.budget % _CHECK_EVERY == 0:
            checkpoint()
            libraries.abandon_long_call(t)
        can_break = len(t.state.frames) == 1 and frame.instruction.resumable
        if t.state.scope:
            self.recursion.check_purity()
        if frame.is_new:
            self.recursion.enter(frame)
        if can_break and not frame.has_met:
            self._arrive_outermost(frame)
            self._breaking.break_if_known(frame)
        if t.operations != self._progress[0]:
            self._progress = t.operations, self.budget
        elif self._progress[1] - self.budget > _LONGEST_IDLE[t.operations > 0] + allowance:
            self._progress = t.operations, self.budget
            raise Unsupported("a long stretch with no array work is left to Python")
        if frame.loops or frame.forked or frame.offset in frame.decoded.loops:
            self.paths.arrive(frame)
            frame = t.state.frames[-1]
        if t.openings:
            t.builder.is_differentiated = any(each.code is derive.__code__ for each in t.state.frames)
        if t.hints.opaque and t.state.point in t.hints.opaque:
            t.builder.snapshot = None  # What such a call raises is thrown in at the snapshot.
        if t.builder.snapshot is None:
            snapshots.take(t, self.paths.exits)
        if can_break:
            self._breaking.begin_instruction(frame)
        if (
            self._blame.is_users(frame)
            and (place := (frame.code.co_filename, frame.instruction.line)) != t.builder.line
        ):
            t.builder.line = place
            self.lines[place[0]].add(place[1])
        self.effort[t.builder.line] += 1
        frame.index = 0

    def _arrive_outermost(self, frame: Frame) -> None:
        """The outermost frame is at an instruction where it could be handed to CPython."""
        state = self.t.state
        self._breaking.arrive(frame)
        if frame.offset in self.t.request.ends:
            self.paths.end(self.paths.exits.breaking(state, Stopped(frame.offset)))
        if frame.offset in state.trips and self._has_started:
            state.trips = state.trips | {frame.offset: _one_more(state.trips[frame.offset])}
        self._has_started = True


def _one_more(trips: int | Dim) -> int | Dim:
    """Unlike the user's ints, it needs no check for overflow."""
    size = (trips if isinstance(trips, int) else trips.size) + 1
    return size if isinstance(size, int) else Dim(size)
