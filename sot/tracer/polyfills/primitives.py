"""What polyfills may ask of the tracer. Each of these has a model.

Only those that a resumable polyfill uses have a body, for when CPython carries it on.
"""

from collections.abc import Sequence
from typing import Any

from sot.frontend.intrinsics import load_special

MISSING: Any = object()


def unsupported(reason: str) -> Any:
    """Leaves the user's instruction to Python."""


def ensure(condition: Any, reason: str) -> None:
    """Leaves the work to Python unless the condition holds, whether that is known now or when the graph runs."""


def special(obj: Any, name: str) -> Any:
    """The special method, looked up on the object's type and bound, or MISSING."""
    try:
        return load_special(obj, name)
    except TypeError:
        return MISSING


def refuse(symbol: str, left: Any, right: Any) -> Any:
    """Raises the error of an operator that neither side has implemented."""
    types = f"{type(left).__name__!r} and {type(right).__name__!r}"
    if symbol in ("<", "<=", ">", ">="):
        raise TypeError(f"{symbol!r} not supported between instances of {types}")
    raise TypeError(f"unsupported operand type(s) for {symbol}: {types}")


def has_next(iterator: Any) -> Any:
    """Whether a range or sequence iterator has another item."""


def take_next(iterator: Any) -> Any:
    """That item."""


def in_order(keys: Sequence[Any], items: Sequence[Any], reverse: bool) -> Any:
    """A list of the items, sorted by their keys."""
    return [items[at] for at in sorted(range(len(keys)), key=keys.__getitem__, reverse=reverse)]


def choose(condition: Any, yes: Any, no: Any) -> Any:
    """`yes if condition else no` with no branch, or MISSING if that cannot be done."""
    return yes if condition else no


def key_tuple(mapping: Any) -> Any:
    """A dict's keys."""


def watched_items(container: Any) -> Any:
    """What iterating a dict, a set or a deque gives. An iterator that has it as `container` is lost if it resizes."""


def is_plain_instance(obj: Any) -> Any:
    """Whether all of its state is in its `__dict__`, and its class has no say in how it is copied."""


def selections(function: Any, pools: tuple[Any, ...], options: dict[str, Any]) -> Any:
    """All that one of the combinatoric functions of `itertools` gives."""


def live_selections(function: Any, pools: tuple[Any, ...], options: dict[str, Any]) -> Any:
    """The real iterator that such a function gives, or MISSING if a stand-in is better."""


def note_endless() -> None:
    """Says that a loop that advances this iterator is better compiled than unrolled."""


def note_left(count: int) -> None:
    """Says how many items this iterator has left, from which a loop that advances it is compiled or unrolled."""


def repeat_natively() -> None:
    """Says that the `while` loop round it is to be compiled, if only the running code knows when it ends."""


def following(count: int) -> Any:
    """`count + 1`, for a count of items, which cannot overflow."""


def is_live(container: Any) -> Any:
    """Whether the graph holds the real object."""


def real(value: Any) -> Any:
    """The value as a real object, unless it is a number. That saves making one for each use."""


def precedes(a: Any, b: Any) -> Any:
    """Something that is true if `a < b` is."""


def as_heap(heap: list[Any], *item: Any) -> Any:
    """The list, which is live from now on, and is soon to hold the item."""


def place_in_heap(heap: list[Any], end: int, item: Any, is_pushed: bool) -> Any:
    """Where the item belongs, or None unless the graph's own operations can compare it with the heap's items."""


def change_heap(heap: list[Any], op: str, position: int, *item: Any) -> Any:
    """One of the graph's operations on a heap."""


def lookup(mapping: Any, key: Any) -> Any:
    """What a live dict has under the key, which may be absent."""


def is_absent(found: Any) -> Any:
    """Whether a look-up, or an iterator, gave nothing."""


def item_of(found: Any) -> Any:
    """What it gave, once that is known to be something."""


def advance(iterator: Any) -> Any:
    """The next item of a live iterator, which may be absent."""


def live_iterator(container: Any, view: str) -> Any:
    """A real iterator over a set, a deque or one of a dict's views, or MISSING if a stand-in is better."""


def identical(a: Any, b: Any) -> Any:
    """`a is b`, as containers ask before `a == b`. It is False wherever `==` alone gives the same answer."""
    return a is b
