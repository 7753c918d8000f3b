"""Stand-ins for the iterators of `itertools` that pass on their source's items, skipping or repeating some."""

import itertools
from typing import Any

from sot.tracer.polyfills.iterators import Iterator, Started, advanced
from sot.tracer.polyfills.marks import restartable
from sot.tracer.polyfills.primitives import MISSING, following, note_endless, repeat_natively


class FilterFalse(Iterator):
    __slots__ = ("function", "iterator")
    stands_for = itertools.filterfalse
    rebuild = staticmethod(lambda function, iterator: itertools.filterfalse(function, Started(iterator)))

    def __init__(self, function: Any, iterable: Any, /) -> None:
        self.function, self.iterator = function, iter(iterable)

    @restartable
    def __next__(self) -> Any:
        while True:
            item = next(self.iterator)
            if not (item if self.function is None else self.function(item)):
                return item
            repeat_natively()


class TakeWhile(Iterator):
    __slots__ = ("function", "is_over", "iterator")
    stands_for = itertools.takewhile
    rebuild = staticmethod(
        lambda function, iterator, is_over: itertools.takewhile(function, () if is_over else Started(iterator))
    )

    def __init__(self, function: Any, iterable: Any, /) -> None:
        self.function, self.iterator, self.is_over = function, iter(iterable), False

    @restartable
    def __next__(self) -> Any:
        if not self.is_over:
            item = next(self.iterator)
            if self.function(item):
                return item
        self.is_over = True
        raise StopIteration


class DropWhile(Iterator):
    __slots__ = ("function", "has_started", "iterator")
    stands_for = itertools.dropwhile
    rebuild = staticmethod(
        lambda function, iterator, has_started: itertools.dropwhile(
            (lambda _: False) if has_started else function, Started(iterator)
        )
    )

    def __init__(self, function: Any, iterable: Any, /) -> None:
        self.function, self.iterator, self.has_started = function, iter(iterable), False

    @restartable
    def __next__(self) -> Any:
        while True:
            item = next(self.iterator)
            if self.has_started or not self.function(item):
                self.has_started = True
                return item
            repeat_natively()


class Cycle(Iterator):
    __slots__ = ("index", "iterator", "seen")
    stands_for = itertools.cycle
    rebuild = staticmethod(
        lambda iterator, seen, index: advanced(itertools.cycle(itertools.chain(seen, Started(iterator))), index)
    )

    def __init__(self, iterator: Any, seen: Any) -> None:
        self.iterator, self.seen, self.index = iterator, seen, 0

    def __next__(self) -> Any:
        note_endless()
        if self.index == len(self.seen):
            item = next(self.iterator, MISSING)
            if item is not MISSING:
                self.index = following(self.index)
                self.seen.append(item)
                return item
            self.iterator, self.index = iter(()), 0
            if not self.seen:
                raise StopIteration
        self.index = following(self.index)
        return self.seen[self.index - 1]


def cycle(iterable: Any, /) -> Any:
    """What cannot change need not be copied on the first round."""
    return Cycle(iter(()), iterable) if type(iterable) in (tuple, str, bytes) else Cycle(iter(iterable), [])
