"""Decides whether each loop is unrolled, becomes a cycle of blocks, or is left to a break.

A short and cheap loop is unrolled. Any other becomes native, and the trace goes back to where it entered the loop. Only
if the body then needs a constant that changes from trip to trip, such as an axis or a layer, is it unrolled after all.
"""

import math
from collections.abc import Callable, Hashable, Iterable
from typing import Any, NoReturn

from sot.tracer.hints import LoopMode, Retrace
from sot.tracer.polyfills.marks import BRIEF
from sot.tracer.state import Frame, OpenLoop, Trip
from sot.tracer.trace import Trace
from sot.tracer.values import Value
from sot_kernels.errors import Unsupported

LONG_LOOP = 16  # A loop with more trips than this is not unrolled, if it can be helped.
_COSTLY = 200  # Nodes. Compiling such a loop once is quicker than compiling each trip.
_TEDIOUS = 3000  # Instructions. So is tracing such a loop once.
_WORTH_IT = 600  # Nodes, for unrolling that keeps a small container out of memory.
_MOST_NODES, _MOST_TRIPS, _MOST_TESTS = 5000, 1000, 48  # Of one unrolled loop, and the trips of a `while` loop.
_MOST_FOR_A_MODEL = 100_000


def mode_of(t: Trace, loop: OpenLoop) -> LoopMode | None:
    return t.hints.loops.get(loop.key) or t.hints.loops.get(loop.source)


def native_loops(t: Trace) -> list[OpenLoop]:
    """Returns those that the trace is inside, within its function."""
    frames = t.state.frames[t.state.base :]
    return [each for each in t.state.loops() if mode_of(t, each) is LoopMode.NATIVE and each.frame in frames]


def _make_native(t: Trace, loops: Iterable[OpenLoop]) -> None:
    undecided = [loop for loop in loops if mode_of(t, loop) is None]
    for loop in undecided:
        if not loop.frame.internal:  # Other calls of the function need not find that out again.
            t.hints.loops[loop.source] = LoopMode.NATIVE
        t.hints.loops[loop.key] = LoopMode.NATIVE
    for loop in undecided:
        has_begun = loop.trip.number or loop.frame.index >= 0 or loop.frame.offset != loop.header
        if has_begun:
            raise Retrace(loop.trip.checkpoint)


def _switch(t: Trace, loop: OpenLoop, mode: LoopMode) -> NoReturn:
    t.hints.loops[loop.key] = mode
    t.hints.prefer_constants()
    raise Retrace


def leave_finished(frame: Frame) -> bool:
    """Forgets the loops that the frame has left, and returns whether there were any."""
    if frame.offset in frame.decoded.loops[next(reversed(frame.loops))]:  # It is still in the innermost.
        return False
    left = [header for header in frame.loops if frame.offset not in frame.decoded.loops[header]]
    for header in left:
        del frame.loops[header]
    return bool(left)


def arrive(t: Trace, frame: Frame, mark: Callable[[], Any], foresee: Callable[[Trace, Value], None]) -> OpenLoop | None:
    """The top frame is at a loop's header. Returns the loop if it is a native one.

    `mark` makes a checkpoint. `foresee` may call `note_length` for an iterator before it is advanced.
    """
    header, is_entering = frame.offset, frame.offset not in frame.loops
    if is_entering:
        frame.loops[header] = Trip(0, t.effort(), mark())
    *_, loop = t.state.loops()
    if is_entering and mode_of(t, loop) is None:
        for name, *args in frame.instruction.ops:
            if name == "next":
                foresee(t, frame.stack[-args[0]])
    mode = mode_of(t, loop)
    if mode is LoopMode.NATIVE:
        return loop
    if mode is LoopMode.BREAK and (loop.is_for or not is_entering):
        raise Unsupported("this loop can be neither compiled nor unrolled")
    if not is_entering:
        frame.loops[header] = loop.trip._replace(number=loop.trip.number + 1)
        _limit_unrolling(t, loop)
    return None


def _limit_unrolling(t: Trace, loop: OpenLoop) -> None:
    done, (spent, nodes, _) = loop.trip.number, t.effort(loop.trip.started)
    if not loop.frame.internal:
        left = t.hints.trips.get(loop.key, 0) - done
        holds_native_loop = bool(t.native_loops) and t.native_loops[-1] >= loop.trip.started.nodes
        nest = [*(each for each in _unrolled_around(t, loop) if _trips_left(t, each) > 1), loop]
        if left > 0 and holds_native_loop:
            _make_native(t, nest)
        repeats = math.prod(_trips_left(t, each) for each in nest[:-1])
        again = left and left + (done + left) * (repeats - 1)  # The trips that unrolling has yet to trace.
        if again > 2 and nodes // done * again > _COSTLY:
            if spent // done * (done + left) <= _TEDIOUS:  # Or it is not to be unrolled even for a container's sake.
                t.hints.costs[loop.key] = nodes // done * (done + left)
            _make_native(t, nest)
        if not loop.is_for and done > LONG_LOOP:
            _make_native(t, [loop])
        to_spend = spent // done * left if loop.key in t.hints.trips else spent
        if to_spend > _TEDIOUS and not t.meets_extension and not t.hints.needs_constants:
            _make_native(t, [loop])
    is_endless = not loop.is_for and loop.frame.forked and done > _MOST_TESTS
    # A model's layers and parameters are all different objects, so their loops cannot be compiled in any other way.
    most_nodes, most_trips = (
        (_MOST_FOR_A_MODEL,) * 2 if t.meets_extension and loop.is_for else (_MOST_NODES, _MOST_TRIPS)
    )
    if nodes > most_nodes or done > most_trips or is_endless:
        t.history.in_vain.update(each.key for each in t.state.loops())
        _switch(t, loop, LoopMode.BREAK)


def _unrolled_around(t: Trace, loop: OpenLoop) -> list[OpenLoop]:
    """Returns the undecided loops of its function that it is in. They will be native if it is."""
    around = (each for each in t.state.loops() if each.frame is loop.frame and each.key != loop.key)
    return [] if t.meets_extension else [each for each in around if mode_of(t, each) is None]


def _trips_left(t: Trace, loop: OpenLoop) -> int:
    """Counts the one in hand."""
    return t.hints.trips.get(loop.key, 0) - loop.trip.number


def before_fork(t: Trace) -> None:
    """The end of a `while` loop may depend on the branch. Other polyfills than the brief ones count their trips."""
    loops = (loop for loop in t.state.loops() if not loop.frame.internal or loop.frame.code in BRIEF)
    _make_native(t, (loop for loop in loops if not loop.is_for))


def repeat_natively(t: Trace) -> None:
    """A polyfill's loop is about to go round. If it has branched on a run-time value, unrolling it would never end."""
    *_, loop = t.state.loops()
    if loop.frame.forked:
        _make_native(t, [loop])


def _advancing(t: Trace) -> list[OpenLoop]:
    """Returns the loops that are waiting for their next item."""
    return [loop for loop in t.state.loops() if loop.frame.offset == loop.header and loop.is_for]


def before_yield(t: Trace, generator: Frame) -> None:
    """Unrolled, a generator that yields on some paths only would leave its consumer in a new state on every trip."""
    own = [loop for loop in t.state.loops() if loop.frame is generator]
    together = [*_advancing(t)[-1:], *own]
    if own and (generator.forked or any(mode_of(t, loop) is LoopMode.NATIVE for loop in together)):
        _make_native(t, together)


def note_length(t: Trace, count: int | None, is_constant: bool, longest: int = LONG_LOOP) -> None:
    """An iterator that a native loop could advance has `count` items left on this call, if the inputs tell."""
    loops = _advancing(t)
    if count is not None:
        for loop in loops:
            t.hints.trips.setdefault(loop.key, count)
    if count is None or count > longest or not is_constant:
        _make_native(t, loops)


def unroll_if_cheap(t: Trace) -> None:
    """A small container is about to become live, perhaps only because a short loop is native."""
    for loop in reversed(native_loops(t)):
        if t.hints.costs.get(loop.key, math.inf) <= _WORTH_IT:
            t.hints.loops[loop.key] = LoopMode.UNROLLED
            raise Retrace(loop.trip.checkpoint)


def unroll_for_constant(t: Trace) -> None:
    """Retraces with the innermost native loop unrolled or broken, if there is one."""
    for loop in reversed(native_loops(t)):
        trips = t.hints.trips.get(loop.key, math.inf if loop.is_for else 0)
        can_unroll = trips <= _MOST_TRIPS and (loop.is_for or loop.key not in t.history.in_vain)
        if not can_unroll and t.hints.chose_live and not t.hints.needs_constants:
            t.hints.prefer_constants()  # It may be native only because its container was live.
            t.hints.loops = {key: mode for key, mode in t.hints.loops.items() if mode is not LoopMode.NATIVE}
            raise Retrace
        t.hints.unrolled_for[users_point(t)].append(loop.key)
        _switch(t, loop, LoopMode.UNROLLED if can_unroll else LoopMode.BREAK)


def release_unrolled(t: Trace) -> bool:
    """The instruction becomes a break, so no loop need be unrolled for its sake. Returns whether any was."""
    hints = t.hints
    unrolled = [key for key in hints.unrolled_for.pop(users_point(t), ()) if hints.loops[key] is LoopMode.UNROLLED]
    hints.loops |= dict.fromkeys(unrolled, LoopMode.NATIVE)
    return bool(unrolled)


def users_point(t: Trace) -> Hashable:
    return tuple((id(frame.code), frame.offset) for frame in t.state.frames if not frame.internal)
