"""Stand-ins for the callable objects of `functools` and `operator`."""

import functools
import operator
from typing import Any

from sot.tracer.polyfills.primitives import MISSING, unsupported

_PLACEHOLDER = getattr(functools, "Placeholder", MISSING)


def _refuse_placeholders(args: Any) -> None:
    for arg in args if _PLACEHOLDER is not MISSING else ():
        if arg is _PLACEHOLDER:
            unsupported("a `partial` with placeholders is left to Python")


def call_partial(self: Any, /, *args: Any, **kwargs: Any) -> Any:
    if type(self) is not functools.partial:
        unsupported("a subclass of `partial` is left to Python")
    _refuse_placeholders(self.args)
    return self.func(*self.args, *args, **{**self.keywords, **kwargs})


class Partial:
    __slots__ = ("args", "func", "keywords")
    stands_for = functools.partial
    shows = ("args", "func")
    rebuild = staticmethod(lambda func, args, keywords: functools.partial(func, *args, **keywords))
    __call__ = call_partial

    def __init__(self, func: Any, /, *args: Any, **keywords: Any) -> None:
        if not callable(func):
            raise TypeError
        if isinstance(func, functools.partial):
            unsupported("a `partial` of a `partial` is left to Python")
        _refuse_placeholders((*args, *keywords.values()))
        self.func, self.args, self.keywords = func, args, keywords


def get_items(keys: tuple[Any, ...], obj: Any) -> Any:
    return obj[keys[0]] if len(keys) == 1 else tuple([obj[key] for key in keys])


def get_attributes(names: tuple[str, ...], obj: Any) -> Any:
    found = tuple([functools.reduce(getattr, name.split("."), obj) for name in names])
    return found[0] if len(names) == 1 else found


class ItemGetter:
    __slots__ = ("keys",)
    stands_for = operator.itemgetter
    rebuild = staticmethod(lambda keys: operator.itemgetter(*keys))

    def __init__(self, first: Any, /, *others: Any) -> None:
        self.keys = (first, *others)

    def __call__(self, obj: Any, /) -> Any:
        return get_items(self.keys, obj)


class AttributeGetter:
    __slots__ = ("names",)
    stands_for = operator.attrgetter
    rebuild = staticmethod(lambda names: operator.attrgetter(*names))

    def __init__(self, first: Any, /, *others: Any) -> None:
        self.names = (first, *others)
        for name in self.names:
            if type(name) is not str:
                unsupported("an attribute's name is not a plain str")

    def __call__(self, obj: Any, /) -> Any:
        return get_attributes(self.names, obj)
