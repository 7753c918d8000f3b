"""The tables from NumPy's functions, methods and attributes to their symbolic versions."""

from collections.abc import Callable
from typing import Any, TypeVar

Implementation = Callable[..., Any]
F = TypeVar("F", bound=Implementation)

FUNCTIONS: dict[object, Implementation] = {}
METHODS: dict[str, Implementation] = {}
ATTRIBUTES: dict[str, Implementation] = {}


def implements(*functions: object, method: str = "", attribute: str = "") -> Callable[[F], F]:
    """An argument that the implementation does not list is a TypeError, so the call is left to NumPy."""

    def register(implementation: F) -> F:
        FUNCTIONS.update(dict.fromkeys(functions, implementation))
        METHODS.update(dict.fromkeys(method.split(), implementation))
        ATTRIBUTES.update(dict.fromkeys(attribute.split(), implementation))
        return implementation

    return register
