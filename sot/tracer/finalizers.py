"""Keeps the garbage collector from running the program's finalizers while a graph has writes in hand.

A finalizer would see the old values, and the graph's exit would overwrite what it assigned. So the version turns the
collector off for the run. Garbage must not pile up in a long run, so that one looks through the heap once. If nothing
there has a finalizer, the collector is turned on again, since a graph cannot make such an object. Otherwise the graph
leaves, and the collection follows its writes.
"""

import collections
import functools
import gc
import time
import types
import weakref
from typing import Any

from sot.codes import Origin, origin, origin_of
from sot.tracer.guards.hierarchy import find_owner, mro, namespace

HELD_SINCE = "held_since"  # A variable of each such version: a time, or False if the collector was already off.
_SHARE = 0.04  # Of a run's time, at the most, goes on looking through the heap.
_FRAMES = {types.GeneratorType: "gi_frame", types.CoroutineType: "cr_frame", types.AsyncGeneratorType: "ag_frame"}
_PROGRAMS = Origin.USER, Origin.INSTALLED

_wait = 0.1  # Seconds.


def is_collection_waiting() -> bool:
    return not gc.isenabled() and 0 < gc.get_threshold()[0] < gc.get_count()[0]


def must_leave_to_collect(held_since: float) -> bool:
    """Returns whether the waiting collection can no longer be put off, and is not safe inside the graph."""
    global _wait
    start = time.perf_counter()
    if not held_since or start - held_since < _wait:
        return False
    has_finalizers = _heap_has_finalizers()
    _wait = (time.perf_counter() - start) / _SHARE
    if not has_finalizers:
        gc.enable()
    return has_finalizers


def _heap_has_finalizers() -> bool:
    objects = gc.get_objects()
    classes = list(map(type, objects))
    distinct = dict(zip(map(id, classes), classes, strict=True))  # A class's own hash could be the program's code.
    if any(map(_finalizes_instances, distinct.values())) or any(map(_may_be_programs, gc.callbacks)):
        return True
    doubtful = {key for key, cls in distinct.items() if issubclass(cls, (weakref.ref, *_FRAMES))}
    return any(_acts_at_death(each) for each in objects if id(type(each)) in doubtful)


def _finalizes_instances(cls: type) -> bool:
    """A library's finalizer may call a method of the program's, as a file's calls `close`."""
    if find_owner(cls, "__del__") is None:
        return False
    members = (each for base in mro(cls) for each in namespace(base).values())
    return any(type(each) is types.FunctionType and origin_of(each) in _PROGRAMS for each in members)


def _acts_at_death(thing: Any) -> bool:
    """A generator or a coroutine is closed, which runs its `finally` blocks, and a weak reference calls back."""
    if issubclass(type(thing), weakref.ref):
        return _may_be_programs(vars(weakref.ref)["__callback__"].__get__(thing))
    frame = getattr(thing, _FRAMES[type(thing)])
    return frame is not None and origin(frame.f_code, frame.f_globals) in _PROGRAMS


def _may_be_programs(callback: object) -> bool:
    if type(callback) is functools.partial:
        return _may_be_programs(callback.func)
    if type(callback) is types.FunctionType:
        return origin_of(callback) in _PROGRAMS
    if type(callback) is types.BuiltinFunctionType:
        return issubclass(type(callback.__self__), (list, set, collections.deque))
    return callback is not None
