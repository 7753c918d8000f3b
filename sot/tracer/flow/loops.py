"""Decides whether each loop is unrolled, becomes a cycle of blocks, or is left to a break.

A loop is unrolled until something here finds a reason not to. That leaves a hint, and the trace starts again.
"""

import math
from collections.abc import Callable, Hashable
from typing import NoReturn

from sot.tracer.heap import lists
from sot.tracer.hints import LoopMode, Retrace
from sot.tracer.state import Frame, Loop, Trip
from sot.tracer.trace import Trace
from sot.tracer.values import Input, Made, Value
from sot_kernels.errors import Unsupported

LONG_LOOP = 16  # A numeric loop with more trips than this is not unrolled, if it can be helped.
_COSTLY_BODY = 200  # Nodes. Compiling such a loop once is quicker than compiling each trip.
_MOST_NODES, _MOST_TRIPS = 5000, 1000  # Of one unrolled loop.
# After a branch on data, trips count over all the paths and outer trips on which a loop is unrolled.
_MANY_FORKED_TRIPS, _MOST_FORKED_TRIPS = 48, 300
_SHORT_LIST, _CHEAP_TO_UNROLL = 64, 1000  # In items and in nodes, for a loop that appends.


def _mode(t: Trace, loop: Loop) -> LoopMode | None:
    return t.hints.loops.get(loop.key) or t.hints.loops.get(loop.place)


def _switch(t: Trace, loop: Loop, mode: LoopMode) -> NoReturn:
    t.hints.loops[loop.key] = mode
    raise Retrace


def _prefer_blocks(t: Trace, loop: Loop) -> None:
    if _mode(t, loop) is None:
        if not loop.frame.internal:  # Other calls of the function need not each cost an attempt.
            t.hints.loops[loop.place] = LoopMode.BLOCKS
        t.hints.loops[loop.key] = LoopMode.BLOCKS
        if loop.trip.number or loop.frame.index >= 0:  # Some of it has been traced already.
            raise Retrace


def _holds_native_loop(t: Trace, loop: Loop) -> bool:
    return any(loop.key in inner.within for inner in t.native_loops)


def arrive(t: Trace, frame: Frame, foresee: Callable[[Trace, Value], None]) -> Loop | None:
    """The top frame is about to begin an instruction. Gives the loop if this is the header of a native one.

    `foresee` may call `note_length` for an iterator before it is advanced, which saves an attempt.
    """
    offset, bodies = frame.offset, frame.decoded.loops
    for header in [header for header in frame.loops if offset not in bodies[header]]:
        del frame.loops[header]
    if offset not in bodies:
        return None
    is_entering = offset not in frame.loops
    trip = frame.loops.setdefault(offset, Trip(0, t.builder.nodes, t.clock))
    loop = next(each for each in t.state.loops() if each.frame is frame and each.header == offset)
    if is_entering and _mode(t, loop) is None:
        for name, *args in frame.instruction.ops:
            if name == "next":
                foresee(t, frame.stack[-args[0]])
    if _mode(t, loop) is LoopMode.BLOCKS:
        if is_entering:
            _build_growing_lists(t)
        return loop
    if not is_entering:
        frame.loops[offset] = trip._replace(number=trip.number + 1)
    if _mode(t, loop) is LoopMode.BREAK and (loop.is_for or not is_entering):
        raise Unsupported("this loop can be neither compiled nor unrolled")
    if not is_entering:
        _limit_unrolling(t, loop)
    return None


def _build_growing_lists(t: Trace) -> None:
    for owner, contents in list(t.state.heap.items()):
        if type(owner) is Made and owner.cls is list and type(contents) is list and owner.origin in t.hints.built_lists:
            lists.build(t, owner)


def _limit_unrolling(t: Trace, loop: Loop) -> None:
    trip, nodes = loop.trip, t.builder.nodes - loop.trip.nodes
    if t.hints.appending.get(loop.key) and _holds_native_loop(t, loop):
        t.hints.appending[loop.key] = False
        _switch(t, loop, LoopMode.BLOCKS)
    if not loop.frame.internal:
        t.forked_trips[loop.key] += loop.frame.forked
        if _is_better_native(t, loop, nodes):
            _prefer_blocks(t, loop)
    most_forked = _MOST_FORKED_TRIPS if loop.is_for else _MANY_FORKED_TRIPS
    if nodes > _MOST_NODES or trip.number > _MOST_TRIPS or t.forked_trips[loop.key] > most_forked:
        t.history.too_long.update(each.key for each in t.state.loops())
        _switch(t, loop, LoopMode.BREAK)


def _is_better_native(t: Trace, loop: Loop, nodes: int) -> bool:
    """Of a loop whose trips so far have made this many nodes."""
    done, is_repeated = loop.trip.number, t.forked_trips[loop.key] > _MANY_FORKED_TRIPS
    if not loop.is_for and (is_repeated or done > LONG_LOOP):
        return True
    if loop.key not in t.numeric_loops:
        return False
    left = t.hints.trips.get(loop.key, 0) - done
    is_costly = left > 2 and nodes // done * left > _COSTLY_BODY
    return is_repeated or is_costly or (left > 0 and _holds_native_loop(t, loop))


def before_fork(t: Trace) -> None:
    for loop in t.state.loops():
        if not loop.is_for and not loop.frame.internal:
            _prefer_blocks(t, loop)
        if loop.trip.number > _MANY_FORKED_TRIPS and loop.is_testing:  # Unrolling it might never end.
            _switch(t, loop, LoopMode.BREAK)


def note_length(t: Trace, count: int | None, is_constant: bool) -> None:
    """A numeric iterator is being advanced. On this call it has `count` items left, if the inputs tell."""
    for loop in t.state.loops():
        if loop.frame.offset == loop.header:
            t.numeric_loops.add(loop.key)
            if count is not None:
                t.hints.trips.setdefault(loop.key, count)
            if count is None or count > LONG_LOOP or not is_constant:
                _prefer_blocks(t, loop)


def before_append(t: Trace, owner: Made | Input, item: Value) -> None:
    """A list that grows in a native loop would give every trip a key of its own."""
    born = owner.born if isinstance(owner, Made) else 0
    grown = [each for each in t.state.loops() if _mode(t, each) is LoopMode.BLOCKS and born <= each.trip.clock]
    if not grown or lists.built(t, owner):
        return
    trips = math.prod(t.hints.trips.get(loop.key, _MOST_TRIPS) for loop in grown)
    nodes = trips * (t.builder.nodes - grown[0].trip.nodes)
    is_short = trips <= _SHORT_LIST and nodes <= _MOST_NODES and not _holds_native_loop(t, grown[-1])
    is_short &= t.hints.appending.get(grown[-1].key, True)
    if (is_short and nodes <= _CHEAP_TO_UNROLL) or lists.identity(owner) in t.hints.built_lists:
        t.hints.appending.setdefault(grown[-1].key, True)
        give_up_blocks(t)
    t.hints.built_lists[lists.identity(owner)] = lists.likeness(t, item)
    t.hints.short_builders += [loop.key for loop in grown if is_short]
    raise Retrace


def unroll_short_builders(t: Trace) -> None:
    """Retraces with the short loops that build lists unrolled, so that the lists' items can be seen."""
    hints = t.hints
    if hints.short_builders:
        hints.loops |= dict.fromkeys(hints.short_builders, LoopMode.UNROLL)
        hints.short_builders.clear()
        hints.built_lists.clear()
        raise Retrace


def give_up_blocks(t: Trace) -> None:
    """Retraces with the innermost native loop unrolled or broken, if there is one."""
    for loop in reversed(list(t.state.loops())):
        if _mode(t, loop) is LoopMode.BLOCKS:
            trips = t.hints.trips.get(loop.key, math.inf if loop.is_for else 0)
            can_unroll = trips <= _MOST_TRIPS and (loop.is_for or loop.key not in t.history.too_long)
            t.hints.built_lists.clear()
            t.hints.given_up[place(t)].append(loop.key)
            _switch(t, loop, LoopMode.UNROLL if can_unroll else LoopMode.BREAK)


def restore_blocks(t: Trace) -> bool:
    """Whether loops were unrolled for the sake of this instruction, in vain. If so, they are native again."""
    hints = t.hints
    unrolled = [key for key in hints.given_up.pop(place(t), ()) if hints.loops[key] is LoopMode.UNROLL]
    hints.loops |= dict.fromkeys(unrolled, LoopMode.BLOCKS)
    return bool(unrolled)


def place(t: Trace) -> Hashable:
    return tuple((id(frame.code), frame.offset) for frame in t.state.frames if not frame.internal)
