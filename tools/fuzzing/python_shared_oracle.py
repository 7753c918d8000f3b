"""Judges a program that ran beside a second thread, by the states that CPython passes through when it runs alone.

A line changes at most one counter, once, so the states between lines are all that another thread could see. Two trips
add a fixed `stride`. So CPython's runs of up to three trips give every state of a longer run, less some strides.
"""

import operator

import sot

from .campaign import SKIPPED, Verdict, failure
from .lines import extent_of_capture, lines_run
from .python_company import second_thread
from .python_shared_worlds import World
from .python_worlds import TooLong

_FEWEST_CALLS, _FEWEST_VISITS, _MOST_CALLS = 5, 30, 20_000
_WARM_CALLS = 3  # Visits during these mostly meet the compiler, so they do not count towards the fewest.


def _minus(state, other):
    return tuple(map(operator.sub, state, other))


def _plus(state, other, times=1):
    return tuple(a + b * times for a, b in zip(state, other))


class _Reference:
    """The states of one call under CPython, counted from the state at its start."""

    def __init__(self, source, meeting):
        runs = [World(source, meeting).rehearse(trips) for trips in range(4)]
        self.lines = runs[-1][1]
        self._ends = [states[-1] for states, _ in runs]
        self._stride = _minus(self._ends[2], self._ends[0])
        self._states = {state for states, _ in runs for state in states}

    def end(self, trips):
        return _plus(self._ends[trips % 2], self._stride, trips // 2)

    def passes_through(self, state):
        axis = next((axis for axis, step in enumerate(self._stride) if step), None)
        if axis is None or state in self._states:
            return state in self._states
        strides = ((early, (state[axis] - early[axis]) // self._stride[axis]) for early in self._states)
        return any(count > 0 and _plus(early, self._stride, count) == state for early, count in strides)


def judge(case):
    """A failure stands only if plain CPython, beside the same thread, passes."""
    (meeting,) = case.calls
    try:
        reference = _Reference(case.source, meeting)
    except (TooLong, KeyError, NameError, TypeError, ValueError):  # The shrinker has broken the program.
        return Verdict(SKIPPED)
    verdict = _verdict(case.source, meeting, reference, meeting.backend)
    if verdict.is_failure and (not meeting.backend or _verdict(case.source, meeting, reference, None).is_failure):
        return failure("false alarm", f"{verdict.kind}: {verdict.detail}")
    return verdict


def _verdict(source, meeting, reference, backend):
    world, trips, errors = World(source, meeting, backend), [], []

    def call():
        try:
            trips.append(world.call(meeting.trips))
        except Exception as error:  # Even a SotError, which `lines_run` would hide.
            errors.append(error)

    if meeting.starts_alone and not world.flag:
        call()
    with second_thread(world.visit):
        while not errors and len(trips) < _WARM_CALLS:
            call()
        enough = len(world.samples) + _FEWEST_VISITS
        while not errors and len(trips) < (_MOST_CALLS if len(world.samples) < enough else _FEWEST_CALLS):
            call()
    if fault := _raised(errors) or _fault(world, reference, trips):
        return fault
    if not backend:
        return Verdict("passed under CPython")
    with second_thread(world.visit if world.flag else None):
        call()
        lines = lines_run(call)
    stats = sot.stats(world.function)
    extent = extent_of_capture(lines, reference.lines) if stats.graphs else "not captured"
    return _raised(errors) or Verdict(f"{extent} while shared", stats.breaks[0].reason if stats.breaks else "")


def _raised(errors):
    if errors and isinstance(errors[0], sot.SotError):
        raise errors[0]
    return failure("raised", repr(errors[0])) if errors else None


def _fault(world, reference, trips):
    """Returns the first broken promise, if there is one."""

    def shown(state):
        return dict(zip(world.counters, state))

    starts = [(0,) * len(world.counters)]
    for count in trips:
        starts.append(_plus(starts[-1], reference.end(count)))
    if (end := world.sample()[1]) != starts[-1]:
        wrong = [name for name, error in shown(_minus(end, starts[-1])).items() if error]
        return failure("lost write", f"{wrong}: got {shown(end)}, want {shown(starts[-1])}")
    for name, given in world.given.items():
        if world.received(name) != given:
            return failure("lost write", f"{name}: given {given}, received {world.received(name)}")
    previous = starts[0]
    for number, state in dict.fromkeys(world.samples):
        progress = _minus(state, starts[number])
        if not reference.passes_through(progress):
            return failure("impossible state", f"{shown(progress)}, counted from the start of call {number}")
        if min(_minus(state, previous), default=0) < 0:
            return failure("step back", f"{shown(state)} after {shown(previous)}")
        previous = state
    return None
