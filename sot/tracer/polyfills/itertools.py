"""Stand-ins for the iterators of `itertools`. One with no `rebuild` is made for real if it outlives the trace."""

import itertools
from typing import Any

from sot.tracer.polyfills.iterators import Iterator, Started, advanced, iterators_of
from sot.tracer.polyfills.marks import restartable, resumable
from sot.tracer.polyfills.primitives import (
    MISSING,
    ensure,
    following,
    is_absent,
    item_of,
    live_selections,
    note_endless,
    note_left,
    repeat_natively,
    selections,
    unsupported,
)

_FOREVER = 2**62


def _count(value: Any, default: Any) -> Any:
    if value is None:
        return default
    ensure(type(value) is int and (value >= 0) & (value < _FOREVER), "this count is left to `itertools`")
    return value


class Chain(Iterator):
    __slots__ = ("current", "is_long", "rest")
    stands_for = itertools.chain
    rebuild = staticmethod(
        lambda current, rest, is_long: itertools.chain.from_iterable(itertools.chain([Started(current)], Started(rest)))
    )

    def __init__(self, iterables: Any, is_long: bool = True) -> None:
        self.current, self.rest, self.is_long = iter(()), iter(iterables), is_long

    @restartable
    def __next__(self) -> Any:
        while True:
            item = next(self.current, MISSING)
            if item is not MISSING:
                return item
            try:
                self.current = iter(next(self.rest))
            except BaseException:
                self.current = self.rest = iter(())
                raise
            if self.is_long:
                repeat_natively()


def chain(*iterables: Any) -> Any:
    return Chain(iterables, is_long=False)


def chain_from_iterable(cls: type, iterables: Any, /) -> Any:
    if cls is not itertools.chain:
        unsupported("a subclass of `chain` is left to Python")
    return Chain(iterables)


class Count(Iterator):
    __slots__ = ("step", "value")
    stands_for = itertools.count
    rebuild = staticmethod(lambda value, step: itertools.count(value, step))

    def __init__(self, start: Any = 0, step: Any = 1) -> None:
        if type(start) not in (int, float) or type(step) not in (int, float):
            unsupported("`count` of these values is left to Python")
        self.value, self.step = start, step

    def __next__(self) -> Any:
        note_endless()
        value = self.value
        self.value = value + self.step
        return value


class Repeat(Iterator):
    __slots__ = ("item", "times")
    stands_for = itertools.repeat
    rebuild = staticmethod(lambda item, times: itertools.repeat(item, *([] if times is None else [times])))

    def __init__(self, object: Any, times: Any = MISSING) -> None:
        if times is not MISSING and type(times) is not int:
            unsupported("this count is left to `itertools`")
        self.item, self.times = object, None if times is MISSING else _count(max(times, 0), 0)

    def __next__(self) -> Any:
        if self.times is not None:
            note_left(self.times)
            if not self.times:
                raise StopIteration
            self.times -= 1
        return self.item


class Slice(Iterator):
    """`skip` items are dropped before the next one, and `left` is the distance from that one to the stop."""

    __slots__ = ("iterator", "left", "skip", "step")
    stands_for = itertools.islice
    rebuild = staticmethod(
        lambda iterator, skip, left, step: itertools.islice(
            Started(iterator), skip, None if left is None else skip + left, step
        )
    )

    def __init__(self, iterable: Any, first: Any, stop: Any = MISSING, step: Any = None, /) -> None:
        start, stop = (None, first) if stop is MISSING else (first, stop)
        self.skip, self.step = _count(start, 0), _count(step, 1)
        self.left = None if stop is None else max(_count(stop, 0) - self.skip, 0)
        if not self.step:
            raise ValueError
        self.iterator = iter(iterable)

    def __next__(self) -> Any:
        iterator, self.iterator = self.iterator, iter(())  # Its end, or an error, finishes it.
        for _ in (None,) * self.skip:
            next(iterator)
        if self.left == 0:
            raise StopIteration
        item = next(iterator)
        self.iterator, self.skip = iterator, self.step - 1
        if self.left is not None:
            self.skip = self.skip and min(self.skip, self.left - 1)
            self.left -= self.skip + 1
        return item


def _after(first: Any, iterator: Any) -> Any:
    return Started(iterator) if first is MISSING else itertools.chain([first], Started(iterator))


class Pairwise(Iterator):
    __slots__ = ("iterator", "last")
    stands_for = itertools.pairwise
    rebuild = staticmethod(lambda iterator, last: itertools.pairwise(_after(last, iterator)))

    def __init__(self, iterable: Any, /) -> None:
        self.iterator, self.last = iter(iterable), MISSING

    @restartable
    def __next__(self) -> Any:
        try:
            if self.last is MISSING:
                self.last = next(self.iterator)
            last, self.last = self.last, next(self.iterator)
        except BaseException:
            self.iterator, self.last = iter(()), MISSING
            raise
        return last, self.last


def _accumulate(iterator: Any, function: Any, initial: Any, total: Any) -> Any:
    real = itertools.accumulate(_after(total, iterator), function, initial=initial)
    return advanced(real, int(total is not MISSING))


class Accumulate(Iterator):
    __slots__ = ("function", "initial", "iterator", "total")
    stands_for = itertools.accumulate
    rebuild = staticmethod(_accumulate)

    def __init__(self, iterable: Any, func: Any = None, *, initial: Any = None) -> None:
        self.iterator, self.function, self.initial, self.total = iter(iterable), func, initial, MISSING

    @restartable
    def __next__(self) -> Any:
        if self.initial is not None:
            self.total, self.initial = self.initial, None
        elif self.total is MISSING:
            self.total = next(self.iterator)
        else:
            item = next(self.iterator)
            self.total = self.total + item if self.function is None else self.function(self.total, item)
        return self.total


class ZipLongest(Iterator):
    __slots__ = ("fill", "iterators")
    stands_for = itertools.zip_longest
    rebuild = staticmethod(
        lambda iterators, fill: itertools.zip_longest(
            *(() if each is None else Started(each) for each in iterators), fillvalue=fill
        )
    )

    def __init__(self, *iterables: Any, fillvalue: Any = None) -> None:
        self.iterators, self.fill = iterators_of(iterables), fillvalue

    def __next__(self) -> Any:
        iterators, self.iterators = self.iterators, ()  # An error finishes it.
        items: tuple[Any, ...] = ()
        active: tuple[Any, ...] = ()
        is_finished = True
        for iterator in iterators:
            item = MISSING if iterator is None else next(iterator, MISSING)
            is_finished = is_finished and item is MISSING
            items += (self.fill if item is MISSING else item,)
            active += (None if item is MISSING else iterator,)
        if is_finished:
            raise StopIteration
        self.iterators = active
        return items


class StarMap(Iterator):
    __slots__ = ("function", "iterator")
    stands_for = itertools.starmap
    rebuild = staticmethod(lambda function, iterator: itertools.starmap(function, Started(iterator)))

    def __init__(self, function: Any, iterable: Any, /) -> None:
        self.function, self.iterator = function, iter(iterable)

    def __next__(self) -> Any:
        return self.function(*next(self.iterator))


def next_column(real: Any, index: int) -> Any:
    """The next item of a real `zip`, which may be absent."""


class Columns(Iterator):
    """`zip(*rows)` of any number of rows. It holds the real iterator."""

    __slots__ = ("index", "real")
    stands_for = zip
    rebuild = staticmethod(lambda real, index: real)

    def __init__(self, real: Any) -> None:
        self.real, self.index = real, 0

    def __next__(self) -> Any:
        found = next_column(self.real, self.index)
        if is_absent(found):
            raise StopIteration
        self.index = following(self.index)
        return item_of(found)


class Selections(Iterator):
    """For `product`, `permutations` and the two kinds of `combinations`."""

    __slots__ = ("function", "index", "known", "options", "pools")
    rebuild = staticmethod(lambda function, pools, options, known, index: advanced(function(*pools, **options), index))

    def __init__(self, function: Any, pools: tuple[Any, ...], options: dict[str, Any]) -> None:
        self.function, self.pools, self.options = function, pools, options
        self.known, self.index = selections(function, pools, options), 0

    def __next__(self) -> Any:
        if self.index == len(self.known):
            raise StopIteration
        self.index += 1
        return self.known[self.index - 1]


def _select(function: Any, pools: tuple[Any, ...], options: dict[str, Any]) -> Any:
    iterator = live_selections(function, pools, options)
    return Selections(function, pools, options) if iterator is MISSING else iterator


@resumable
def _pools(iterables: tuple[Any, ...]) -> tuple[Any, ...]:
    """It has no loop, which might be compiled and so hide how many pools there are."""
    if not iterables:
        return ()
    first = tuple(iterables[0])
    return (first, *_pools(iterables[1:]))


def product(*iterables: Any, repeat: Any = 1) -> Any:
    if not repeat:
        unsupported("an empty `product` is left to Python")
    return _select(itertools.product, _pools(iterables), {"repeat": repeat})


def choices(function: Any, /, iterable: Any, r: Any = None) -> Any:
    return _select(function, (tuple(iterable),), {"r": r})
