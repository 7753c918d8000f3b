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


def _real_groupby(iterator: Any, function: Any, ticket: Any, target: Any, keys: Any, items: Any) -> Any:
    """Brings a real one to the same state, with no second call of the key function for an item."""
    known = [*keys, *target]

    def key_of(item: Any) -> Any:
        return known.pop() if known else function(item)

    source = itertools.chain(target, items, Started(iterator))
    real = itertools.groupby(source, None if function is None else key_of if known else function)
    if target:
        next(next(real)[1])
    return real


class GroupBy(Iterator):
    """`target` holds the latest group's key, and `keys` and `items` what has been read ahead. Each has one or none."""

    __slots__ = ("function", "items", "iterator", "keys", "target", "ticket")
    stands_for = itertools.groupby
    rebuild = staticmethod(_real_groupby)

    def __init__(self, iterable: Any, key: Any = None) -> None:
        self.iterator, self.function, self.ticket = iter(iterable), key, _Ticket()
        self.target: tuple[Any, ...] = ()
        self.keys: tuple[Any, ...] = ()
        self.items: tuple[Any, ...] = ()

    @restartable
    def __next__(self) -> Any:
        note_endless()
        self.ticket.is_valid = False
        while True:
            key, item = _take(self)
            if not self.target or not _is_member(self, self.target[0], key, item):
                self.target = self.keys = (key,)
                self.items, self.ticket = (item,), _Ticket()
                return key, Group(self, key)
            repeat_natively()


def _take(parent: GroupBy) -> tuple[Any, Any]:
    """Returns the next item's key, and that item."""
    if parent.keys:
        key, item, parent.keys, parent.items = parent.keys[0], parent.items[0], (), ()
    else:
        item = next(parent.iterator)
        key, parent.keys, parent.items = item if parent.function is None else parent.function(item), (), ()
    return key, item


def _is_member(parent: GroupBy, target: Any, key: Any, item: Any) -> bool:
    try:
        return identical(target, key) or bool(target == key)
    except BaseException:
        parent.keys, parent.items = (key,), (item,)
        raise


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
        key, item = _take(parent)
        if _is_member(parent, self.key, key, item):
            return item
        parent.keys, parent.items = (key,), (item,)
        raise StopIteration
