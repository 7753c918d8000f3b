"""Builtins that consume an iterable."""

import math
import operator
from typing import Any

from sot.frontend import COMPENSATED_SUM, COMPENSATES_INTS
from sot.tracer.polyfills.iterators import Started
from sot.tracer.polyfills.marks import resumable
from sot.tracer.polyfills.primitives import MISSING, choose, in_order, is_live, unsupported


@resumable
def any_(iterable: Any, /) -> bool:
    for item in iterable:  # noqa: SIM110
        if item:
            return True
    return False


@resumable
def all_(iterable: Any, /) -> bool:
    for item in iterable:  # noqa: SIM110
        if not item:
            return False
    return True


@resumable
def sum_(iterable: Any, /, start: Any = 0) -> Any:
    if isinstance(start, (str, bytes, bytearray)):
        raise TypeError
    total, error, can_compensate = start, 0.0, COMPENSATED_SUM and type(start) in (int, float)
    for item in iterable:
        if can_compensate and type(total) is float:
            if type(item) is float or (COMPENSATES_INTS and type(item) in (int, bool)):
                item = float(item)
                new = total + item
                error += _choose(abs(total) >= abs(item), (total - new) + item, (item - new) + total)
                total = new
                continue
            if type(item) in (int, bool) and not COMPENSATES_INTS:
                total += item
                continue
            total, error = _corrected(total, error), 0.0
        if can_compensate and type(item) is complex:
            unsupported("versions of Python differ on a sum of complex numbers")
        can_compensate = can_compensate and type(item) in (int, bool, float)
        total = total + item
    return _corrected(total, error) if can_compensate and type(total) is float else total


@resumable
def _corrected(total: float, error: float) -> Any:
    return _choose((error != 0) & math.isfinite(error), total + error, total)


@resumable
def _choose(condition: Any, yes: Any, no: Any) -> Any:
    chosen = choose(condition, yes, no)
    if chosen is MISSING:
        return yes if condition else no
    return chosen


@resumable
def extreme(beats: Any, /, *args: Any, key: Any = None, default: Any = MISSING) -> Any:
    if not args or (len(args) > 1 and default is not MISSING):
        raise TypeError
    iterator = iter(args[0] if len(args) == 1 else args)
    best = next(iterator, MISSING)
    if best is MISSING:
        if default is MISSING:
            return (min if beats is operator.lt else max)(())  # It raises CPython's own error.
        return default
    if key is None:
        for item in Started(iterator):
            best = _choose(beats(item, best), item, best)
        return best
    best_key = key(best)
    for item in Started(iterator):
        item_key = key(item)
        if beats(item_key, best_key):
            best, best_key = item, item_key
    return best


@resumable
def sorted_(iterable: Any, /, *, key: Any = None, reverse: Any = False) -> list[Any]:
    items = list(iterable)
    if key is None:
        return in_order(items, items, reverse)  # type: ignore[no-any-return]
    keys = []
    for item in items:
        keys.append(key(item))
    return in_order(keys, items, reverse)  # type: ignore[no-any-return]


def sort(self: list[Any], /, *, key: Any = None, reverse: Any = False) -> None:
    if is_live(self):
        list.__setitem__(self, slice(None), sorted_(list.copy(self), key=key, reverse=reverse))
        return
    items = list.copy(self)
    list.clear(self)  # As `key` finds it.
    try:
        items = sorted_(items, key=key, reverse=reverse)
    finally:
        if list.__len__(self):
            unsupported("the list changes while it is being sorted")
        list.__setitem__(self, slice(None), items)


@resumable
def reduce(function: Any, iterable: Any, initial: Any = MISSING, /) -> Any:
    iterator = iter(iterable)
    total = next(iterator, MISSING) if initial is MISSING else initial
    if total is MISSING:
        raise TypeError
    for item in Started(iterator):
        total = function(total, item)
    return total


@resumable
def prod(iterable: Any, /, *, start: Any = 1) -> Any:
    for item in iterable:
        start = start * item
    return start


def unpack(iterable: Any, count: int) -> tuple[Any, ...]:
    iterator = iter(iterable)
    items: tuple[Any, ...] = ()
    while len(items) <= count:
        item = next(iterator, MISSING)
        if item is MISSING:
            break
        items += (item,)
    if len(items) != count:
        raise ValueError
    return items


@resumable
def then(convert: Any, function: Any, iterable: Any, /, *args: Any) -> Any:
    """`function(*args, convert(iterable))`, for a model that needs all the items at once."""
    return function(*args, convert(iterable))
