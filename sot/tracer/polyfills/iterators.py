"""Stand-ins for builtin iterators and views. At an exit, `rebuild` makes the real one from the fields."""

from collections import OrderedDict, deque
from itertools import islice
from typing import Any

from sot.tracer.polyfills.marks import restartable, resumable
from sot.tracer.polyfills.primitives import (
    MISSING,
    ensure,
    following,
    has_next,
    live_iterator,
    special,
    take_next,
    unsupported,
    watched_items,
)


class Iterator:
    __slots__ = ()

    def __iter__(self) -> Any:
        return self


class Started:
    """Lets a loop or a builtin go on with an iterator. The iterator's own `__iter__` might start it again."""

    __slots__ = ("iterator",)
    rebuild = staticmethod(lambda iterator: Started(iterator))

    def __init__(self, iterator: Any) -> None:
        self.iterator = iterator

    def __iter__(self) -> Any:
        return self.iterator

    def __reduce__(self) -> Any:
        """A rebuilt `chain` keeps one of these, and may be copied."""
        return iter, (self.iterator,)


class Range:
    """A range whose ends are not constants."""

    __slots__ = ("start", "step", "stop")
    stands_for = range
    shows = ("start", "stop", "step")
    rebuild = staticmethod(lambda start, stop, step: range(start, stop, step))

    def __init__(self, start: int, stop: int, step: int) -> None:
        if step == 0:
            raise ValueError
        self.start, self.stop, self.step = start, stop, step

    def __iter__(self) -> Any:
        return RangeIterator(self.start, self.stop, self.step)

    def __len__(self) -> int:
        return max(0, -((self.start - self.stop) // self.step))

    def __getitem__(self, index: Any) -> Any:
        ensure(type(index) is int and (index >= 0) & (index < len(self)), "this index of a range is left to Python")
        return self.start + index * self.step

    def __reversed__(self) -> Any:
        return RangeIterator(self.start + (len(self) - 1) * self.step, self.start - self.step, -self.step)


class RangeIterator(Iterator):
    __slots__ = ("current", "start", "step", "stop")
    stands_for = type(iter(range(0)))
    rebuild = staticmethod(lambda current, start, stop, step: iter(range(current, stop, step)))

    def __init__(self, start: int, stop: int, step: int) -> None:
        self.current, self.start, self.stop, self.step = start, start, stop, step

    def __next__(self) -> Any:
        if has_next(self):
            return take_next(self)
        raise StopIteration


def _at(begin: Any, sequence: Any, index: int) -> Any:
    """A list may have shrunk from under the iterator, and `__setstate__` would clip the index."""
    if type(sequence) is list and (length := len(sequence)) < index + (begin is reversed):
        sequence += [None] * (index + 1 - length)
        iterator = _at(begin, sequence, index)
        del sequence[length:]
        return iterator
    iterator = begin(sequence)
    iterator.__setstate__(index)
    return iterator


class SequenceIterator(Iterator):
    __slots__ = ("index", "sequence")
    rebuild = staticmethod(lambda sequence, index: _at(iter, sequence, index))

    sequence: Any

    def __next__(self) -> Any:
        if has_next(self):
            return take_next(self)
        if type(self.sequence) is list:  # It is finished even if the list grows.
            self.sequence = []
        raise StopIteration


class Reversed(Iterator):
    __slots__ = ("positions", "sequence")
    rebuild = staticmethod(lambda sequence, positions: _at(reversed, sequence, next(positions, -1)))

    def __init__(self, sequence: Any) -> None:
        self.sequence, self.positions = sequence, RangeIterator(len(sequence) - 1, -1, -1)

    def __next__(self) -> Any:
        position = next(self.positions)
        if type(self.sequence) is list:
            ensure(position < len(self.sequence), "the list has shrunk while it was being reversed")
        return self.sequence[position]


def reverse_list(self: list[Any], /) -> Any:
    if type(self) is not list:
        unsupported("`reversed` of a subclass of list is left to Python")
    return Reversed(self)


def reverse(sequence: Any, /) -> Any:
    if type(sequence) is range:
        return Range(sequence.start, sequence.stop, sequence.step).__reversed__()
    method = special(sequence, "__reversed__")
    if method is not MISSING:
        return method()
    if type(sequence) not in (tuple, str) and special(sequence, "__array_ufunc__") is MISSING:
        unsupported("`reversed` of this object is left to Python")
    return Reversed(sequence)


def _view(mapping: Any, kind: str) -> Any:
    return getattr(OrderedDict if type(mapping) is OrderedDict else dict, kind)(mapping)


class DictView:
    __slots__ = ("kind", "mapping")
    rebuild = staticmethod(lambda mapping, kind: _view(mapping, kind))

    def __init__(self, mapping: dict[Any, Any], kind: str) -> None:
        self.mapping, self.kind = mapping, kind

    def __iter__(self) -> Any:
        return iterate_view(self.mapping, self.kind)

    def __len__(self) -> int:
        return dict.__len__(self.mapping)

    def __contains__(self, key: Any) -> bool:
        if self.kind != "keys":
            unsupported("searching a dict's values or items is left to Python")
        return dict.__contains__(self.mapping, key)


def iterate_view(mapping: Any, view: str) -> Any:
    iterator = live_iterator(mapping, view)
    return DictIterator(mapping, view) if iterator is MISSING else iterator


def iterate_members(container: Any) -> Any:
    iterator = live_iterator(container, "")
    return MemberIterator(container) if iterator is MISSING else iterator


def advanced(iterator: Any, count: int) -> Any:
    deque(islice(iterator, count), 0)
    return iterator


class DictIterator(Iterator):
    __slots__ = ("container", "index", "kind", "known")
    rebuild = staticmethod(lambda container, kind, known, index: advanced(iter(_view(container, kind)), index))

    def __init__(self, mapping: dict[Any, Any], kind: str) -> None:
        self.container, self.kind, self.known, self.index = mapping, kind, watched_items(mapping), 0

    def __next__(self) -> Any:
        if self.index == len(self.known):
            self.container, self.known, self.index = OrderedDict() if type(self.container) is OrderedDict else {}, (), 0
            raise StopIteration
        key = self.known[self.index]
        self.index += 1
        if self.kind == "keys":
            return key
        value = dict.__getitem__(self.container, key)
        return value if self.kind == "values" else (key, value)


class MemberIterator(Iterator):
    """Over a set, a frozenset or a deque."""

    __slots__ = ("container", "index", "known")
    rebuild = staticmethod(lambda container, known, index: advanced(iter(container), index))

    def __init__(self, container: Any) -> None:
        if type(container) not in (set, frozenset, deque):
            unsupported("iterating a subclass of a set or a deque is left to Python")
        self.container, self.known, self.index = container, watched_items(container), 0

    def __next__(self) -> Any:
        if self.index == len(self.known):
            if type(self.container) is set:  # Only a deque's iterator minds a change after its end.
                self.container, self.known, self.index = set(), (), 0
            raise StopIteration
        self.index += 1
        return self.known[self.index - 1]


class Enumerate(Iterator):
    __slots__ = ("count", "iterator")
    stands_for = enumerate
    rebuild = staticmethod(lambda iterator, count: enumerate(Started(iterator), count))

    def __init__(self, iterable: Any, start: Any = 0) -> None:
        ensure(type(start) is int and start < 2**62, "`enumerate` from this start is left to Python")
        self.iterator, self.count = iter(iterable), start

    @restartable
    def __next__(self) -> Any:
        item, count = next(self.iterator), self.count
        self.count = following(count)
        return count, item


class Zip(Iterator):
    __slots__ = ("iterators", "strict")
    stands_for = zip
    rebuild = staticmethod(lambda iterators, strict: zip(*map(Started, iterators), strict=strict))

    def __init__(self, *iterables: Any, strict: bool = False) -> None:
        self.iterators, self.strict = iterators_of(iterables), bool(strict)

    def __next__(self) -> Any:
        if not self.iterators:
            raise StopIteration
        if not self.strict:
            return next_of_each(self.iterators)
        try:
            first = next(self.iterators[0])
        except StopIteration:
            if not _all_finished(self.iterators[1:]):
                raise ValueError from None
            raise
        try:
            return (first, *next_of_each(self.iterators[1:]))
        except StopIteration:
            raise ValueError from None


def iterators_of(iterables: tuple[Any, ...]) -> tuple[Any, ...]:
    return (iter(iterables[0]), *iterators_of(iterables[1:])) if iterables else ()


@resumable
def next_of_each(iterators: tuple[Any, ...]) -> tuple[Any, ...]:
    return (next(iterators[0]),) + next_of_each(iterators[1:]) if iterators else ()  # noqa: RUF005


def _all_finished(iterators: tuple[Any, ...]) -> bool:
    return not iterators or (next(iterators[0], MISSING) is MISSING and _all_finished(iterators[1:]))


class Map(Iterator):
    __slots__ = ("function", "iterators")
    stands_for = map
    rebuild = staticmethod(lambda function, iterators: map(function, *map(Started, iterators)))

    def __init__(self, function: Any, first: Any, /, *others: Any) -> None:
        self.function, self.iterators = function, iterators_of((first, *others))

    def __next__(self) -> Any:
        return _apply_to_next(self.function, self.iterators)


@resumable
def _apply_to_next(function: Any, iterators: tuple[Any, ...]) -> Any:
    items = next_of_each(iterators)
    return function(*items)


class Filter(Iterator):
    __slots__ = ("function", "iterator")
    stands_for = filter
    rebuild = staticmethod(lambda function, iterator: filter(function, Started(iterator)))

    def __init__(self, function: Any, iterable: Any, /) -> None:
        self.function, self.iterator = function, iter(iterable)

    def __next__(self) -> Any:
        source = _Source(self.iterator)
        for item in source:
            if item if self.function is None else self.function(item):
                return item
        raise StopIteration(*source.last_words)


class _Source(Iterator):
    """Keeps the arguments of the StopIteration, which a `for` loop drops and `filter` passes on."""

    __slots__ = ("iterator", "last_words")

    def __init__(self, iterator: Any) -> None:
        self.iterator = iterator

    def __next__(self) -> Any:
        try:
            return next(self.iterator)
        except StopIteration as stop:
            self.last_words = stop.args
            raise
