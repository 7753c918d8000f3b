"""What polyfills may ask of the tracer. Each of these has a model, and no body."""

from typing import Any, NoReturn

MISSING: Any = object()


def unsupported(reason: str) -> NoReturn:
    """Leaves the user's instruction to Python."""
    raise NotImplementedError


def special(obj: Any, name: str) -> Any:
    """The special method, looked up on the object's type and bound, or MISSING."""


def has_next(iterator: Any) -> Any:
    """Whether a range or sequence iterator has another item."""


def take_next(iterator: Any) -> Any:
    """That item."""


def order_of(keys: list[Any], reverse: bool) -> Any:
    """The positions of constant keys, in sorted order."""


def choose(condition: Any, yes: Any, no: Any) -> Any:
    """`yes if condition else no` with no branch, or MISSING if that cannot be done."""


def key_tuple(mapping: Any) -> Any:
    """A dict's keys."""


def watched_items(container: Any) -> Any:
    """What iterating a dict, a set or a deque gives. An iterator that has it as `container` is lost if it resizes."""


def is_plain_instance(obj: Any) -> Any:
    """Whether all of its state is in its `__dict__`, and its class has no say in how it is copied."""


def selections(function: Any, pools: tuple[Any, ...], options: dict[str, Any]) -> Any:
    """All that one of the combinatoric functions of `itertools` gives."""


def note_endless() -> None:
    """Says that a loop that advances this iterator is better compiled than unrolled."""


def identical(a: Any, b: Any) -> Any:
    """`a is b`, as containers ask before `a == b`. It is False wherever `==` alone gives the same answer."""
