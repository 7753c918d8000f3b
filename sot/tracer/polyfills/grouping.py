"""Stand-ins for `itertools.groupby` and its groups."""

import itertools
from typing import Any

from sot.tracer.polyfills.iterators import Iterator, Started
from sot.tracer.polyfills.marks import restartable
from sot.tracer.polyfills.primitives import identical, note_endless, repeat_natively

_GROUP = type(next(itertools.groupby([0]))[1])


class _Ticket:
    """Tells a group whether it is still the latest. The `groupby` cannot hold the group, which holds it in turn."""

    __slots__ = ("is_valid",)
    rebuild = staticmethod(lambda is_valid: is_valid)

    def __init__(self) -> None:
        self.is_valid = True


def _real_groupby(iterator: Any, function: Any, ticket: Any, target: Any, ahead: Any) -> Any:
    """Brings a real one to the same state, with no second call of the key function for an item."""
    known = [*((key, key) for key in target), *([ahead] if ahead else [])]
    keys = [key for key, _ in reversed(known)]

    def key_of(item: Any) -> Any:
        return keys.pop() if keys else function(item)

    items = itertools.chain([item for _, item in known], Started(iterator))
    real = itertools.groupby(items, None if function is None else key_of if known else function)
    if target:
        next(next(real)[1])
    return real


class GroupBy(Iterator):
    """`target` holds the latest group's key, and `ahead` the key and the item that have been read, if there are any."""

    __slots__ = ("ahead", "function", "iterator", "target", "ticket")
    stands_for = itertools.groupby
    rebuild = staticmethod(_real_groupby)

    def __init__(self, iterable: Any, key: Any = None) -> None:
        self.iterator, self.function, self.ticket = iter(iterable), key, _Ticket()
        self.target: tuple[Any, ...] = ()
        self.ahead: tuple[Any, ...] = ()

    @restartable
    def __next__(self) -> Any:
        note_endless()
        self.ticket.is_valid = False
        while True:
            key, _ = self.ahead = self.ahead or _read(self)
            if not self.target or not _are_alike(self.target[0], key):
                self.target, self.ticket = (key,), _Ticket()
                return key, Group(self, key)
            self.ahead = ()
            repeat_natively()


def _read(parent: GroupBy) -> tuple[Any, Any]:
    item = next(parent.iterator)
    return item if parent.function is None else parent.function(item), item


def _are_alike(target: Any, key: Any) -> Any:
    return identical(target, key) or target == key


def _real_group(parent: Any, key: Any, ticket: bool) -> Any:
    if ticket:
        return _GROUP(parent, key)  # type: ignore[call-arg]
    group = next(itertools.groupby([0]))[1]
    next(group)
    return group


class Group(Iterator):
    __slots__ = ("key", "parent", "ticket")
    stands_for = _GROUP
    rebuild = staticmethod(_real_group)

    def __init__(self, parent: GroupBy, key: Any) -> None:
        self.parent, self.key, self.ticket = parent, key, parent.ticket

    def __next__(self) -> Any:
        note_endless()
        parent = self.parent
        if not self.ticket.is_valid:
            raise StopIteration
        key, item = parent.ahead = parent.ahead or _read(parent)
        if _are_alike(self.key, key):
            parent.ahead = ()
            return item
        raise StopIteration
