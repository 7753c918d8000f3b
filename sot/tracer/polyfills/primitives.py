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
