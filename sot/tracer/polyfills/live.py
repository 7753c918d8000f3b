"""The builtins that branch or loop on what a live container holds."""

from typing import Any

from sot.tracer.polyfills.marks import brief, resumable
from sot.tracer.polyfills.primitives import (
    advance,
    as_heap,
    change_heap,
    ensure,
    identical,
    is_absent,
    item_of,
    lookup,
    place_in_heap,
    precedes,
    real,
    unsupported,
)


def or_else(found: Any, default: Any) -> Any:
    return default if is_absent(found) else item_of(found)


def true_or_not_implemented(is_same: bool) -> Any:
    return True if is_same else NotImplemented


def found_or_missing(found: Any, missing: Any, mapping: Any, key: Any) -> Any:
    return missing(mapping, key) if is_absent(found) else item_of(found)


def set_default(mapping: Any, key: Any, default: Any) -> Any:
    found = lookup(mapping, key)
    if not is_absent(found):
        return item_of(found)
    dict.__setitem__(mapping, key, default)
    return default


def next_item(iterator: Any) -> Any:
    item = advance(iterator)
    if is_absent(item):
        raise StopIteration
    return item_of(item)


def count(items: Any, wanted: Any) -> int:
    total = 0
    for item in items:
        if identical(item, wanted) or item == wanted:
            total += 1
    return total


def lists_equal(left: list[Any], right: list[Any]) -> bool:
    if len(left) != len(right):
        return False
    for at in range(len(left)):  # noqa: SIM110
        if not (identical(left[at], right[at]) or left[at] == right[at]):
            return False
    return True


def lists_differ(left: list[Any], right: list[Any]) -> bool:
    return not lists_equal(left, right)


@resumable
def count_elements(mapping: Any, iterable: Any, /) -> None:
    for item in iterable:
        mapping[item] = mapping.get(item, 0) + 1


@resumable
def counted(counter: Any, iterable: Any) -> Any:
    if iterable is not None:
        if hasattr(iterable, "keys"):
            unsupported("a Counter of a mapping is left to Python")
        count_elements(counter, iterable)
    return counter


# A heap's functions make the comparisons that `heapq` makes, but move nothing until those are done. So a check that
# fails on the way leaves the heap as it was.


@brief
def heap_push(heap: list[Any], item: Any, /) -> None:
    item = real(item)
    heap = as_heap(heap, item)
    position = place_in_heap(heap, len(heap), item, True)
    if position is None:
        position = len(heap)
        while position > 0 and precedes(item, heap[(position - 1) >> 1]):
            position = (position - 1) >> 1
    change_heap(heap, "heap_push", position, item)


@brief
def _place_from_root(heap: list[Any], end: int, item: Any) -> int:
    """Follows the smaller children down to a leaf, and climbs back while the item is smaller than what it passes."""
    position: int | None = place_in_heap(heap, end, item, False)
    if position is not None:
        return position
    position, child = 0, 1
    while child < end:
        if child + 1 < end and not precedes(heap[child], heap[child + 1]):
            child += 1
        position, child = child, 2 * child + 1
    while position > 0 and precedes(item, heap[position]):
        position = (position - 1) >> 1
    return position


def heap_pop(heap: list[Any], /) -> Any:
    heap = as_heap(heap)
    return change_heap(heap, "heap_pop", _place_from_root(heap, len(heap) - 1, heap[-1]))


def heap_replace(heap: list[Any], item: Any, /) -> Any:
    item = real(item)
    heap = as_heap(heap, item)
    return change_heap(heap, "heap_replace", _place_from_root(heap, len(heap), item), item)


def heap_push_pop(heap: list[Any], item: Any, /) -> Any:
    item = real(item)
    heap = as_heap(heap, item)
    return heap_replace(heap, item) if heap and precedes(heap[0], item) else item


@brief
def _bisect(items: Any, wanted: Any, low: Any, high: Any, key: Any, goes_right: bool) -> Any:
    high = len(items) if high is None else high
    ensure(type(low) is int and type(high) is int and (low >= 0) & (high >= 0), "these bounds are left to `bisect`")
    while low < high:
        middle = (low + high) >> 1
        item = items[middle] if key is None else key(items[middle])
        if not precedes(wanted, item) if goes_right else precedes(item, wanted):
            low = middle + 1
        else:
            high = middle
    return low


def bisect_left(a: Any, x: Any, lo: Any = 0, hi: Any = None, *, key: Any = None) -> Any:
    return _bisect(a, x, lo, hi, key, False)


def bisect_right(a: Any, x: Any, lo: Any = 0, hi: Any = None, *, key: Any = None) -> Any:
    return _bisect(a, x, lo, hi, key, True)


def insort_left(a: Any, x: Any, lo: Any = 0, hi: Any = None, *, key: Any = None) -> None:
    a.insert(_bisect(a, x if key is None else key(x), lo, hi, key, False), x)


def insort_right(a: Any, x: Any, lo: Any = 0, hi: Any = None, *, key: Any = None) -> None:
    a.insert(_bisect(a, x if key is None else key(x), lo, hi, key, True), x)
