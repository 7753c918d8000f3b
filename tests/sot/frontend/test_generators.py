"""A generator that is rebuilt from a state behaves as the original does."""

import inspect
import sys
import traceback
import weakref
from types import CellType

import pytest

from sot.frontend import NULL, decode, running_generator, suspended_generator, throwing_generator

LOG = []


def offset_of(fn, op_name, index=0):
    instructions = decode(fn.__code__).instructions.values()
    return [each.offset for each in instructions if each.ops and each.ops[-1][0] == op_name][index]


def state_of(fn, offset, values, stack=(), drop=0):
    """Returns a state with these variables, and these values in the stack slots that cannot be NULL."""
    decoded = decode(fn.__code__)
    state = [values.get(name, NULL) for name in decoded.names]
    for slot in decoded.cells:
        state[slot] = CellType() if state[slot] is NULL else CellType(state[slot])
    kinds, stack = decoded.instructions[offset].stack, list(stack)
    return state + [NULL if kind == "n" else stack.pop(0) for kind in kinds[: len(kinds) - drop]]


def at_yield(fn, index, values, stack=()):
    offset = offset_of(fn, "yield", index)
    return suspended_generator(fn, fn.__code__, offset, state_of(fn, offset, values, stack, drop=1))


def unstarted(fn, values, stack=()):
    offset = offset_of(fn, "start_generator")
    return suspended_generator(fn, fn.__code__, offset, state_of(fn, offset, values, stack))


def advanced(generator, count):
    for _ in range(count):
        next(generator)
    return generator


ACTIONS = {
    "next": next,
    "send": lambda generator: generator.send(5),
    "throw": lambda generator: generator.throw(KeyError("thrown")),
    "stop": lambda generator: generator.throw(StopIteration(3)),
    "close": lambda generator: generator.close(),
}


def observe(generator, action):
    LOG.clear()
    seen = [generator.__name__, generator.__qualname__, inspect.getgeneratorstate(generator)]
    seen += [generator.gi_frame.f_lineno, sorted(generator.gi_frame.f_locals), type(generator.gi_yieldfrom)]
    for step in (action, *[next] * 6):
        try:
            seen.append(step(generator))
        except Exception as error:
            places = [(each.name, each.lineno, each.colno) for each in traceback.extract_tb(error.__traceback__)]
            seen.append((repr(error), repr(error.__cause__), places))
    return seen, list(LOG)


def guarded(items, *, scale):
    total = 0
    try:
        for item in items:
            total += (yield item * scale) or 0
    except KeyError:
        yield "caught"
    finally:
        LOG.append(total)
    return total


def delegating(inner):
    try:
        result = yield from inner
        LOG.append(result)
    finally:
        LOG.append("outer")
    yield "after"


def closing_over(free):
    def generator(cell):
        read = lambda: cell + free
        cell += (yield read()) or 1
        yield read(), sorted(locals())

    generator.__name__, generator.__qualname__ = "renamed", "also.renamed"
    return generator


def bare():
    yield 1
    raise StopIteration


def in_a_call():
    yield max(2, (yield 1) or 0)


class Base:
    def value(self):
        return 7


class Derived(Base):
    def values(self):
        yield 1
        yield super().value()


closure = closing_over(10)
expression = lambda items: (item + 1 for item in items)


def rebuilt_expression():
    code = expression([]).gi_code
    items = iter([1, 2])
    return unstarted(type(bare)(code, globals()), {".0": items}, [items])


def rebuilt_guarded():
    return at_yield(guarded, 0, {"items": [1, 2], "scale": 3, "total": 0, "item": 1}, [iter([2]), 0])


def rebuilt_delegating(inner):
    return at_yield(delegating, 0, {"inner": inner}, [inner])


def rebuilt_closure():
    offset = offset_of(closure, "yield")
    cell = CellType(1)
    state = [cell, lambda: cell.cell_contents + 10, NULL, 1]
    return suspended_generator(closure, closure.__code__, offset, state)


CASES = {
    "loop": (lambda: advanced(guarded([1, 2], scale=3), 1), rebuilt_guarded),
    "unstarted": (lambda: guarded([1, 2], scale=3), lambda: unstarted(guarded, {"items": [1, 2], "scale": 3})),
    "unstarted cells": (lambda: closure(1), lambda: unstarted(closure, {"cell": 1})),
    "unstarted expression": (lambda: expression([1, 2]), rebuilt_expression),
    "cells": (lambda: advanced(closure(1), 1), rebuilt_closure),
    "no slots": (lambda: advanced(bare(), 1), lambda: at_yield(bare, 0, {})),
    "null on the stack": (lambda: advanced(in_a_call(), 1), lambda: at_yield(in_a_call, 0, {}, [max, 2])),
    "super": (lambda: advanced(Derived().values(), 1), lambda: at_yield(Derived.values, 0, {"self": Derived()})),
    "yield from": (
        lambda: advanced(delegating(guarded([1, 2], scale=3)), 1),
        lambda: rebuilt_delegating(rebuilt_guarded()),
    ),
    "yield from an iterator": (lambda: advanced(delegating(iter([1, 2])), 1), lambda: rebuilt_delegating(iter([2]))),
}


@pytest.mark.parametrize("action", ACTIONS)
@pytest.mark.parametrize("case", CASES)
def test_a_suspended_generator_matches_the_original(case, action):
    original, rebuilt = CASES[case]
    for _ in range(20):  # Enough rounds for CPython to specialise the instructions.
        assert observe(rebuilt(), ACTIONS[action]) == observe(original(), ACTIONS[action])


def test_making_one_runs_nothing_and_dropping_it_runs_finally():
    LOG.clear()
    generator = rebuilt_delegating(rebuilt_guarded())
    assert LOG == []
    del generator
    assert LOG == [0, "outer"]


def test_the_state_is_emptied_and_the_code_is_shared():
    def f(x):
        yield
        del x
        yield

    offset, state = offset_of(f, "yield"), [Base()]
    ref = weakref.ref(state[0])
    generator = suspended_generator(f, f.__code__, offset, state)
    next(generator)
    assert state == [] and ref() is None
    assert suspended_generator(f, f.__code__, offset, [1]).gi_code is generator.gi_code


def calls(helper):
    try:
        yield 1 + helper()
    except KeyError:
        yield "caught"
    yield "end"


def running_call(helper):
    offset = offset_of(calls, "call")
    return running_generator(calls, calls.__code__, offset, [helper, 1, helper], calling=True)


def running_before_call(helper):
    offset = offset_of(calls, "call")
    return running_generator(calls, calls.__code__, offset, state_of(calls, offset, {"helper": helper}, [1, helper]))


@pytest.mark.parametrize("rebuild", [running_call, running_before_call])
@pytest.mark.parametrize("error", [None, KeyError, ValueError, StopIteration])
def test_a_running_generator_carries_on(rebuild, error):
    def helper():
        LOG.append((generator.gi_running, sys._getframe(1).f_lineno))
        if error:
            raise error
        return 2

    for _ in range(20):
        generator = calls(helper)
        expected, expected_log = observe(generator, next)
        generator = rebuild(helper)
        seen, log = observe(generator, next)
        assert (seen[6:], log) == (expected[6:], expected_log)


def test_a_throwing_generator_raises_under_the_handlers():
    offset = offset_of(calls, "call")
    state = [*state_of(calls, offset, {"helper": int}, [1, int]), KeyError()]
    assert list(throwing_generator(calls, calls.__code__, offset, state)) == ["caught", "end"]


def test_places_that_cannot_be_rebuilt_are_refused():
    with pytest.raises(ValueError, match="not resumable"):
        suspended_generator(guarded, guarded.__code__, offset_of(guarded, "yield", 1), [])
    with pytest.raises(ValueError, match="does not suspend"):
        suspended_generator(calls, calls.__code__, offset_of(calls, "call"), [])
    with pytest.raises(ValueError, match="not a generator"):
        running_generator(advanced, advanced.__code__, 0, [])
