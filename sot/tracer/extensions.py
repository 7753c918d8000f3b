"""The private registration through which an array library built on `kernels` teaches the tracer its types."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from sot.codes import package_of
from sot.tracer.guards.hierarchy import mro, namespace


class Session(Protocol):
    """The library's own state during one attempt at a trace."""

    def call(self, function: Any, args: Sequence[Any], kwargs: dict[str, Any], context: dict[str, Any]) -> Any:
        """Calls a direct function. `context` holds the values that the context's fields have at this point."""

    def stand_in(self, cls: type) -> Any:
        """A new object to represent an outside record or token of this class."""

    def copies(self, tokens: Sequence[Any]) -> list[Any]:
        """Tokens that mean the same, and share nothing that a call may change with these."""

    def link(self, tokens: Sequence[Any]) -> tuple[Callable[..., object], list[Any]]:
        """For the tokens that outlive the trace at one exit: a function, and the values that it needs.

        The exit makes an empty object for each token, and calls `function(objects, *values)` to fill them.
        """

    def finish(self) -> None:
        """The trace is complete, and will be used."""


@dataclass(frozen=True)
class Extension:
    """A *direct* function is not inlined: it is called on symbolic arrays, and on stand-ins for *records*.

    A stand-in has the record's `fields`, and what the call writes to them is written to the record. A field holds a
    constant, an array or a *token*: an object that the trace only carries.
    """

    is_direct: Callable[[Any], bool]
    is_constant: Callable[[Any], bool]  # Of objects that never change, and last as long as the process.
    record: type
    fields: Sequence[str]
    token: type
    change_tokens: Collection[Any]  # The direct functions that do.
    contexts: dict[Callable[[], Any], Collection[str]]  # Each getter's object has fields that direct functions read.
    identity: Callable[[Any], int]  # It is `id`, for objects that are worth a guard on their identity.
    session: Callable[[], Session]
    announce_writes: Callable[..., object]  # Every exit calls it first, with the input arrays that may be written.


EXTENSIONS: list[Extension] = []


def is_permanent(value: Any) -> bool:
    return any(each.is_direct(value) or each.is_constant(value) for each in EXTENSIONS)


def is_extensions(cls: type) -> bool:
    """Returns whether it is one of an extension's classes, whose objects the tracer must know one by one."""
    return bool(EXTENSIONS) and any(map(is_defined_by_extension, mro(cls)))


def is_defined_by_extension(cls: type) -> bool:
    package = package_of(namespace(cls).get("__module__"))
    return any(package == package_of(each.record.__module__) for each in EXTENSIONS)
