"""Makes the states that meet at one point more alike, so that fewer copies of the code after it are needed.

A value only ever moves along this line: a constant, a parameter of one type, a number of either of a few types, and a
reference to a real object. States that still differ, say in the rank of an array, each get their own copy.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from sot.frontend import ITERATOR_SLOTS, NULL
from sot.tracer.flow.joins import PENDING, Route, Walk, is_same_leaf, number_type
from sot.tracer.guards.hierarchy import is_stand_in
from sot.tracer.heap import dicts
from sot.tracer.heap.contents import Dropped
from sot.tracer.hints import Retrace, Widenings
from sot.tracer.live import boxing, either, outside
from sot.tracer.models import modules
from sot.tracer.state import OpenLoop, State
from sot.tracer.trace import Trace
from sot.tracer.values import (
    SCALARS,
    Either,
    Input,
    Made,
    MaybeBound,
    Ref,
    Value,
    class_of,
    fingerprint,
    has_type_in,
    is_constant,
    peek,
)
from sot_kernels.arrays.symbolic import Array

FEW_CASES, MOST_CASES = 3, 8
_OF_FRAMES = "function", "generator", None  # The last steps of routes to what a frame or a function runs in.
_COUNTERS = frozenset(map(fingerprint, ("current", "index", "count")))  # Fields of the iterators' stand-ins.


def widen_leaves(widenings: Widenings, first: Walk, other: Walk) -> bool:
    """Returns whether the second has a leaf that a block made for the first could not take."""
    before = len(widenings.varying), len(widenings.unchecked)
    for route, leaf in first.leaves.items():
        theirs = other.leaves.get(route, leaf)
        if not is_same_leaf(leaf, theirs):
            widenings.varying.add(route)
        if (
            type(leaf) is type(theirs) is Ref
            and leaf.kind
            and (theirs.kind is None or theirs.kind.key != leaf.kind.key)
        ):
            widenings.unchecked.add(route)
    return before != (len(widenings.varying), len(widenings.unchecked))


def carry_globals(t: Trace, loop: OpenLoop) -> None:
    """Gives each global number that a loop assigns a pending write of its own value, before the first trip.

    A script's variables then go round the loop as a function's do. Otherwise the first trip, and each branch that
    skips an assignment, would have other writes pending than the rest, and would need its own copy of the code.
    """
    assigned = loop.frame.decoded.globals_stored_in(loop.header)
    if not assigned or t.state.scope:
        return
    names = modules.namespace(t, loop.frame.function, "__globals__")
    for name in sorted(assigned):
        is_assumed = t.hints.live.isdisjoint({names.number, (names.number, name)})
        is_pending = not {name, Dropped(name)}.isdisjoint(t.state.heap.get(names, ()))
        if is_assumed and not is_pending and has_type_in(names.value.get(name), SCALARS):
            value = t.carried[names, name] = dicts.get(t, names, name)
            t.history.expect_change(value)
            dicts.put(t, names, name, value)


def foresee(widenings: Widenings, found: Walk, loop: OpenLoop, depth: int) -> None:
    """Takes it that a loop changes the numbers that it assigns, the counts in its iterator, and the floats in the lists
    that the trace has made. That saves a pass, and a parameter that turns out not to vary is removed later.
    """
    frame, stored = (depth,), loop.frame.decoded.stored_in(loop.header)
    stored_globals = set(map(fingerprint, loop.frame.decoded.globals_stored_in(loop.header)))
    iterator = frame, ~(len(loop.frame.stack) - ITERATOR_SLOTS)
    for route, leaf in found.leaves.items():
        is_counter = route[1] in _COUNTERS and _leads_through(route, iterator)
        is_global = route[0][0] is PENDING and route[1] in stored_globals
        is_assigned = is_global or (route[0] == frame and route[1] in stored)
        is_counter = (loop.is_for and is_counter) or route == ("trips", loop.header)
        is_in_list = number_type(leaf) in (float, np.float64) and _is_in_made_sequence(found, route)
        if number_type(leaf) and (is_assigned or is_counter or is_in_list):
            widenings.varying.add(route)


def _is_in_made_sequence(found: Walk, route: Route) -> bool:
    holder = found.values.get(route[0])
    if type(holder) is tuple:  # A deque keeps its items in one.
        holder = found.values.get(route[0][0])
    return type(holder) is Made and holder.cls in (list, deque)


def widen_keys(t: Trace, widenings: Widenings, cases: Sequence[tuple[Walk, State]], repeats: bool) -> bool:
    """Each case has its own key. Returns whether any more has been widened. A point in a native loop `repeats`."""
    is_crowded, has_widened = len(cases) > FEW_CASES, False
    last, last_state = cases[-1]

    for other, state in cases[:-1]:
        for route in _conflicts(other, last):
            a, b = other.values[route], last.values[route]
            if let_be_either(widenings, route, a, b):
                has_widened = True
            elif MaybeBound in (type(a), type(b)) or peek(a) is NULL or peek(b) is NULL:
                has_widened |= repeats and _let_be_unbound(widenings, route, a, b)
            elif route in widenings.boxed or route[-1] in _OF_FRAMES or not _is_better_boxed(a, b, repeats, is_crowded):
                continue
            elif _can_box(t, [a], state) and _can_box(t, [b], last_state):
                widenings.boxed.add(route)
                has_widened = True
    if not has_widened and (repeats or is_crowded):
        _make_pending_live(t, cases, is_crowded)
    return has_widened


def let_be_either(widenings: Widenings, route: Route, a: Value, b: Value) -> bool:
    """Returns whether it is news that the route may hold both of these numbers."""
    types, known = either.common_types(a, b), widenings.either.get(route, frozenset())
    if types is None or types <= known:
        return False
    widenings.either[route] = types | known
    widenings.varying |= {(route, 0), (route, 1)}
    return True


def _let_be_unbound(widenings: Widenings, route: Route, *values: Value) -> bool:
    """A variable that a loop assigns and that is used after it would otherwise need a copy of the loop's first trip."""
    numbers = [each.value if type(each) is MaybeBound else each for each in values if peek(each) is not NULL]
    types = [min(each.types, key=str) if type(each) is Either else number_type(each) for each in numbers]
    is_variable = len(route[0]) == 1 and type(route[1]) is int and route[1] >= 0
    if route in widenings.unbound or not is_variable or not types or not all(types):
        return False
    widenings.unbound[route] = numbers[0] if is_constant(numbers[0]) else types[0](0)  # type: ignore[misc]
    return True


def _can_box(t: Trace, values: Iterable[Value], state: State) -> bool:
    current, t.state = t.state, state
    try:
        return boxing.can_box(t, values)
    finally:
        t.state = current


def _items_of(contents: object) -> Iterable[Value]:
    return contents.values() if type(contents) is dict else contents if isinstance(contents, list) else ()


def _leads_through(route: Route, other: Route) -> bool:
    return route == other or (type(route[0]) is tuple and _leads_through(route[0], other))


def _conflicts(a: Walk, b: Walk) -> Iterator[Route]:
    """Yields the outermost routes at which the two hold values of different forms."""
    skipped: set[Route] = set()
    for route, form in a.forms.items():
        if route[0] in skipped:
            skipped.add(route)
        elif route in b.forms and b.forms[route] != form and route in a.values and route[0] is not PENDING:
            if not _is_stand_in(a.values[route]):
                skipped.add(route)
            yield route


def _is_stand_in(value: Value) -> bool:
    return type(value) is Made and is_stand_in(value.cls)


def _is_better_boxed(a: Value, b: Value, repeats: bool, is_crowded: bool) -> bool:
    if type(a) is object or type(b) is object:  # It may be one of the tracer's own markers.
        return False
    if type(a) is Ref or type(b) is Ref:
        return True
    if type(a) is Array and type(b) is Array:
        return False
    if is_crowded or not repeats:
        return is_crowded
    if any(each is None or type(each) in (Array, Either) or number_type(each) for each in (a, b)):
        return False
    is_sequence = all(type(each) is Made and each.cls in (list, set, deque) for each in (a, b))
    is_text = all(type(peek(each)) in (str, bytes) for each in (a, b))
    return is_sequence or is_text or Input in (type(a), type(b)) or (type(a) is type(b) is tuple and len(a) != len(b))


def _carried_numbers(t: Trace, names: Input, writes: list[dict[Any, Value]]) -> set[Any]:
    """Returns the globals that are numbers in every case, unless there are no others. They can stay pending.

    Each must be guarded to exist already, or it would come out of order among the new ones.
    """
    existing = t.accesses.read_keys[names] & names.value.keys()
    numbers = {name for name in existing if all(_is_number(each.get(name)) for each in writes)}
    return numbers if any(each.keys() != numbers for each in writes) else set()


def _is_number(value: Value) -> bool:
    return type(value) is Either or number_type(value) is not None


def _make_pending_live(t: Trace, cases: Sequence[tuple[Walk, State]], is_crowded: bool) -> None:
    """Outside objects whose pending writes keep differing, as those of a growing list do, are written at once."""
    owners = {owner: None for _, state in cases for owner in state.heap if type(owner) is Input}
    hints = t.hints
    before = len(hints.live), len(hints.live_names)
    for owner in owners:
        route = PENDING, owner.number
        forms = {walk.forms.get(route) for walk, _ in cases}
        held = [(state, state.heap[owner]) for _, state in cases if owner in state.heap]
        is_growing = issubclass(class_of(owner), list | set | deque) and not all(
            type(contents) is list and len(contents) == list.__len__(owner.value) for _, contents in held
        )
        if len(forms) == 1 or not (is_growing or is_crowded) or not boxing.can_be_live(owner.value):
            continue
        if all(_can_box(t, _items_of(contents), state) for state, contents in held):
            is_namespace = owner in t.accesses.namespaces and len(held) == len(cases)
            carried = _carried_numbers(t, owner, [writes for _, writes in held]) if is_namespace else ()
            outside.make_writes_live(t, owner, but=carried)
    if before != (len(hints.live), len(hints.live_names)):
        raise Retrace
