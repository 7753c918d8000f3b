"""The methods of containers that compare their items or consume an iterable."""

from collections import OrderedDict, deque
from typing import Any

from sot.tracer.polyfills.iterators import DictView, iterate_view
from sot.tracer.polyfills.marks import resumable
from sot.tracer.polyfills.primitives import MISSING, ensure, identical, is_live, key_tuple, special, unsupported


@resumable
def extend(self: list[Any], iterable: Any) -> None:
    if not is_live(iterable) and special(iterable, "__length_hint__") is not MISSING:
        unsupported("an iterable with a length hint is consumed in Python")
    for item in iterable:
        list.append(self, item)


@resumable
def collect(iterable: Any) -> list[Any]:
    items: list[Any] = []
    extend(items, iterable)
    return items


@resumable
def extend_in_place(self: list[Any], iterable: Any) -> list[Any]:
    list.extend(self, iterable)
    return self


def assign_slice(self: list[Any], index: slice, iterable: Any) -> None:
    length = list.__len__(self)
    items = list(iterable)
    # Which length the slice would otherwise refer to depends on CPython's version.
    ensure(list.__len__(self) == length, "a list changes size while it is being assigned to")
    list.__setitem__(self, index, items)


def repeat_in_place(self: list[Any], count: Any, /) -> list[Any]:
    list.__setitem__(self, slice(None), list.__mul__(self, count))
    return self


def compare(relation: Any, left: tuple[Any, ...], right: tuple[Any, ...], is_equality: bool) -> Any:
    for a, b in zip(left, right):
        if not (identical(a, b) or a == b):
            return relation(0, 1) if is_equality else relation(a, b)
    return relation(len(left), len(right))


def index(items: tuple[Any, ...], wanted: Any) -> int:
    for position, item in enumerate(items):
        if identical(item, wanted) or item == wanted:
            return position
    raise ValueError


def count(items: tuple[Any, ...], wanted: Any) -> int:
    return len([None for item in items if identical(item, wanted) or item == wanted])


def remove(self: list[Any], item: Any, /) -> None:
    list.__delitem__(self, list.index(self, item))


@resumable
def filled(self: dict[Any, Any], source: Any = (), /, **items: Any) -> dict[Any, Any]:
    update(self, source, **items)
    return self


@resumable
def update(self: dict[Any, Any], source: Any = (), /, **items: Any) -> None:
    if isinstance(source, dict) and type(source).__iter__ is dict.__iter__:
        pairs = list(dict.items(source))
    elif type(self) is OrderedDict and not hasattr(source, "keys") and hasattr(source, "items"):
        unsupported("updating an OrderedDict from this object is left to Python")
    elif hasattr(source, "keys"):
        pairs = ((key, source[key]) for key in list(source.keys()))  # type: ignore[assignment]
    else:
        pairs = source
    for key, value in pairs:
        dict.__setitem__(self, key, value)
    for key, value in items.items():
        dict.__setitem__(self, key, value)


def merged(self: dict[Any, Any], other: Any) -> Any:
    if not isinstance(other, dict):
        return NotImplemented
    result = dict.copy(self)
    dict.update(result, other)
    return result


def merge_in_place(self: dict[Any, Any], other: Any) -> dict[Any, Any]:
    dict.update(self, other)
    return self


def dicts_equal(self: dict[Any, Any], other: Any) -> Any:
    if not isinstance(other, dict):
        return NotImplemented
    if dict.__len__(self) != dict.__len__(other):
        return False
    for key, value in dict.items(self):
        found = dict.get(other, key, MISSING)
        if found is MISSING or not (identical(value, found) or value == found):
            return False
    return True


def dicts_differ(self: dict[Any, Any], other: Any) -> Any:
    return not dicts_equal(self, other) if isinstance(other, dict) else NotImplemented


def missing(self: dict[Any, Any], key: Any) -> Any:
    hook = special(self, "__missing__")
    if hook is MISSING:
        raise KeyError(key)
    return hook(key)


def default_missing(self: Any, key: Any) -> Any:
    if self.default_factory is None:
        raise KeyError(key)
    self[key] = value = self.default_factory()
    return value


def from_keys(cls: type, keys: Any, value: Any = None, /) -> Any:
    if cls is not dict:
        unsupported("`fromkeys` of a subclass is left to Python")
    return {key: value for key in keys}  # noqa: C420


def pop_end(self: dict[Any, Any], /, last: Any = True) -> Any:
    known = key_tuple(self)
    if not known:
        raise KeyError
    key = known[-1 if last else 0]
    return key, dict.pop(self, key)


def move_to_end(self: dict[Any, Any], /, key: Any) -> None:
    known = key_tuple(self)
    if key not in self:
        raise KeyError(key)
    if (at := known.index(key)) < len(known) - 1:
        dict.__setitem__(self, known[at], dict.pop(self, key))


def keys(self: dict[Any, Any]) -> Any:
    return DictView(self, "keys")


def values(self: dict[Any, Any]) -> Any:
    return DictView(self, "values")


def items(self: dict[Any, Any]) -> Any:
    return DictView(self, "items")


def iterate_keys(self: dict[Any, Any]) -> Any:
    return iterate_view(self, "keys")


@resumable
def add_all(self: set[Any], iterable: Any) -> set[Any]:
    for item in iterable:
        set.add(self, item)
    return self


@resumable
def append_all(self: Any, iterable: Any, /) -> None:
    for item in tuple(iterable) if iterable is self else iterable:
        deque.append(self, item)


@resumable
def filled_deque(self: Any, iterable: Any) -> Any:
    append_all(self, iterable)
    return self
