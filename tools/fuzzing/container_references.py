"""Finds references that translated code has leaked, or has released without owning them."""

import array
import collections
import gc
import itertools
import sys
import types
from collections.abc import Callable, Iterable

import numpy as np

_OPAQUE = (type, types.ModuleType, types.FunctionType, types.BuiltinFunctionType, types.CodeType, types.FrameType)
_MUTABLE = (list, dict, set, collections.deque, np.ndarray)
_LONG_LIVED = (None, True, False, *range(-1, 8), "a", "v", "", (), np.float64)  # NumPy itself leaks dtypes.
_FEW_CALLS, _MANY_CALLS = 3, 24


def unexplained(roots: Iterable[object]) -> collections.Counter[str]:
    """Counts by class the reachable objects whose references are not all from each other, or are too few.

    Only a mutable object is counted for having too many, since anything may share a number or a string.
    """
    objects = list({id(each): each for each in roots}.values())
    incoming = dict.fromkeys(map(id, objects), 0)
    _follow(objects, incoming)
    objects.append(object())  # It has no references but those that counting takes.
    *counts, own = map(sys.getrefcount, objects)
    found = collections.Counter[str]()
    for each, count in zip(objects, counts):
        surplus = count - own - incoming[id(each)]
        if surplus < 0:
            found[f"too few references to a {type(each).__name__}"] += 1
        elif isinstance(each, _MUTABLE) or (type(each).__module__ == "program" and not isinstance(each, int | tuple)):
            found[f"outside references to a {type(each).__name__}"] += surplus
    return +found


def _follow(objects: list[object], incoming: dict[int, int]) -> None:
    for each in objects:
        for part in [each.base] if isinstance(each, np.ndarray) else gc.get_referents(each):
            if not isinstance(part, _OPAQUE):
                if id(part) not in incoming:
                    objects.append(part)
                incoming[id(part)] = incoming.get(id(part), 0) + 1


def drift(call: Callable[[], None], watched: Iterable[object]) -> dict[str, int]:
    """Returns how much each of many equal calls adds to the heap and to long-lived objects' counts, where all do."""
    objects = (*_LONG_LIVED, *watched)
    names = ["allocated blocks", *(f"references to {each!r}" for each in objects)]
    readings = [array.array("q", bytes(8 * len(names))) for _ in range(_MANY_CALLS)]  # These hold no objects.
    for number in range(_MANY_CALLS):
        call()
        gc.collect()  # It also empties the free lists.
        sys._clear_type_cache()
        readings[number][:] = array.array("q", [sys.getallocatedblocks(), *map(sys.getrefcount, objects)])
        if number >= _FEW_CALLS and not _steady_changes(names, readings[1 : number + 1]):
            return {}
    return _steady_changes(names, readings[1:])


def _steady_changes(names: list[str], readings: list["array.array[int]"]) -> dict[str, int]:
    changes = {}
    for name, counts in zip(names, zip(*readings)):
        steps = [after - before for before, after in itertools.pairwise(counts)]
        if min(steps) > 0 or max(steps) < 0:
            changes[name] = steps[-1]
    return changes
