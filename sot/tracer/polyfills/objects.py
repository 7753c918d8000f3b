"""The protocols of objects: construction, attribute hooks, operators and conversions."""

import functools
import operator
import types
from typing import Any

from sot.tracer.polyfills.marks import resumable
from sot.tracer.polyfills.primitives import MISSING, ensure, identical, refuse, special, unsupported


@resumable
def construct(cls: Any, /, *args: Any, **kwargs: Any) -> Any:
    instance = cls.__new__(cls, *args, **kwargs)
    return initialised(instance, *args, **kwargs) if type.__subclasscheck__(cls, type(instance)) else instance


@resumable
def initialised(instance: Any, /, *args: Any, **kwargs: Any) -> Any:
    if (result := special(instance, "__init__")(*args, **kwargs)) is not None:
        raise TypeError(f"__init__() should return None, not {type(result).__name__!r}")
    return instance


class Union:
    """`int | str`, and the like."""

    __slots__ = ("members",)
    stands_for = types.UnionType
    rebuild = staticmethod(lambda members: functools.reduce(operator.or_, members))


@resumable
def call_spread(target: tuple[Any, ...], iterable: Any, keywords: Any) -> Any:
    args = tuple(iterable)
    return target[0](*target[1:], *args, **keywords)


@resumable
def get_with_hook(get: Any, hook: Any, obj: Any, name: str) -> Any:
    try:
        return get(obj, name)
    except AttributeError:
        pass
    return hook(name)


def is_found(get: Any, obj: Any, name: str) -> bool:
    return get(obj, name, MISSING) is not MISSING


@resumable
def discard_result(function: Any, /, *args: Any) -> None:
    function(*args)


@resumable
def first_implemented(attempts: tuple[tuple[Any, Any, Any], ...], default: Any, operation: tuple[Any, ...]) -> Any:
    for method, left, right in attempts:
        result = method(left, right)
        if result is not NotImplemented:
            return result
    return refuse(*operation) if default is MISSING else default


@resumable
def not_equal(self: Any, other: Any) -> Any:
    equal = special(self, "__eq__")(other)
    return equal if equal is NotImplemented else not equal


def checked(method: Any, kind: type, /, *args: Any) -> Any:
    """Calls a special method whose result must have exactly this type."""
    result = method(*args)
    if type(result) is not kind:
        unsupported("a special method returns an unusual type")
    return result


def length(method: Any) -> Any:
    count = checked(method, int)
    ensure(count >= 0, "`__len__` is out of range")
    ensure(count <= 2**63 - 1, "`__len__` is out of range")
    return count


def truth(obj: Any) -> Any:
    method = special(obj, "__bool__")
    return len(obj) != 0 if method is MISSING else checked(method, bool)


@resumable
def negation(obj: Any) -> bool:
    return not bool(obj)


@resumable
def contains(container: Any, item: Any) -> bool:
    method = special(container, "__contains__")
    return search(container, item) if method is MISSING else bool(method(item))


@resumable
def search(iterable: Any, item: Any) -> bool:
    for each in iterable:  # noqa: SIM110
        if identical(each, item) or each == item:
            return True
    return False


def checked_iterator(method: Any) -> Any:
    iterator = method()
    if special(iterator, "__next__") is MISSING:
        raise TypeError
    return iterator


def delegate(receiver: Any, sent: Any, tag: Any) -> tuple[Any, bool, Any]:
    """One step of `yield from`: whether the receiver has finished, and its item or result."""
    try:
        return tag, False, next(receiver) if sent is None else receiver.send(sent)
    except StopIteration as stop:
        return tag, True, stop.value


def close(generator: Any, /) -> None:
    try:
        generator.throw(GeneratorExit())
    except GeneratorExit:
        return
    except StopIteration as stop:
        if stop.value is None:
            return
    unsupported("a generator yields or returns a value while it is being closed")


def hash_of(method: Any) -> Any:
    number = checked(method, int)
    if not -(2**63) <= number < 2**63:
        unsupported("`__hash__` is out of range")
    ensure(number != -1, "`__hash__` is out of range")
    return number
