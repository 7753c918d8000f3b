"""What instructions do, where no builtin does exactly that.

The tracer inlines most of these, so they are plain Python. On failure only the exception's type matters:
CPython runs the instruction again to raise the real one.
"""

import sys
from itertools import islice
from typing import Any

_SEQUENCE_FLAG = 1 << 5
_MAPPING_FLAG = 1 << 6
_MATCH_SELF_FLAG = 1 << 22
_MISSING = object()


def build_tuple(*items: Any) -> tuple[Any, ...]:
    return items


def build_list(*items: Any) -> list[Any]:
    return list(items)


def build_set(*items: Any) -> set[Any]:
    return set(items)


def build_dict(*keys_and_values: Any) -> dict[Any, Any]:
    return dict(zip(keys_and_values[::2], keys_and_values[1::2], strict=True))


def build_string(*parts: str) -> str:
    return "".join(parts)


def build_const_key_dict(*values_then_keys: Any) -> dict[Any, Any]:
    result = {}
    index = 0
    for key in values_then_keys[-1]:
        result[key] = values_then_keys[index]
        index += 1  # noqa: SIM113
    return result


def require_mapping(obj: Any) -> Any:
    """Refuse the iterables of pairs that `dict.update` accepts but `**` does not."""
    if isinstance(obj, dict) or hasattr(obj, "keys"):
        return obj
    raise TypeError("not a mapping")


def merge_keywords(keywords: dict[Any, Any], mapping: Any) -> None:
    added: dict[Any, Any] = {}
    added.update(require_mapping(mapping))
    for key in added:
        if key in keywords:
            raise TypeError("multiple values for a keyword argument")
    keywords.update(added)


def unpack(iterable: Any, count: int) -> tuple[Any, ...]:
    items = tuple(islice(iterable, count + 1))
    if len(items) != count:
        raise ValueError("wrong number of values to unpack")
    return items


def unpack_starred(iterable: Any, before: int, after: int) -> tuple[Any, ...]:
    items = list(iter(iterable))
    end = len(items) - after
    if end < before:
        raise ValueError("not enough values to unpack")
    return (*items[:before], items[before:end], *items[end:])


def load_special(obj: Any, name: str) -> Any:
    for cls in type(obj).__mro__:
        if name in cls.__dict__:
            found = cls.__dict__[name]
            get = getattr(type(found), "__get__", None)
            return found if get is None else get(found, obj, type(obj))
    raise TypeError(f"the object's type has no {name}")


def load_super(function: Any, cls: Any, obj: Any, explicit: bool) -> Any:
    """Call whatever the name `super` is bound to. If the source gave no arguments, only the builtin gets any."""
    if explicit or function is super:
        return function(cls, obj)
    return function()


def import_from(module: Any, name: str) -> Any:
    value = getattr(module, name, _MISSING)
    if value is _MISSING:
        # During a circular import a submodule is registered before its package has it as an attribute.
        value = sys.modules.get(f"{getattr(module, '__name__', '')}.{name}", _MISSING)
    if value is _MISSING:
        raise ImportError("cannot import the name")
    return value


def exception_matches(exception: BaseException, kinds: Any) -> bool:
    classes = kinds if isinstance(kinds, tuple) else (kinds,)
    if not all(isinstance(cls, type) and issubclass(cls, BaseException) for cls in classes):
        raise TypeError("catching classes that do not inherit from BaseException is not allowed")
    # `except` ignores __instancecheck__ and __subclasscheck__.
    return any(type.__subclasscheck__(cls, type(exception)) for cls in classes)


def is_sequence(obj: Any) -> bool:
    return bool(type(obj).__flags__ & _SEQUENCE_FLAG)


def is_mapping(obj: Any) -> bool:
    return bool(type(obj).__flags__ & _MAPPING_FLAG)


def match_keys(subject: Any, keys: tuple[Any, ...]) -> tuple[Any, ...] | None:
    seen = []
    values = []
    for key in keys:
        if key in seen:
            raise ValueError("mapping pattern checks a duplicate key")
        seen.append(key)
        value = subject.get(key, _MISSING)
        if value is _MISSING:
            return None
        values.append(value)
    return tuple(values)


def match_class(subject: Any, cls: Any, keywords: tuple[str, ...], positional: int) -> tuple[Any, ...] | None:
    if not isinstance(cls, type):
        raise TypeError("a class pattern needs a class")
    if not isinstance(subject, cls):
        return None
    values = []
    names = keywords
    if positional:
        match_args: Any = getattr(cls, "__match_args__", _MISSING)
        if match_args is _MISSING and positional == 1 and cls.__flags__ & _MATCH_SELF_FLAG:
            values.append(subject)
        elif type(match_args) is tuple and positional <= len(match_args):
            names = match_args[:positional] + keywords
        else:
            raise TypeError("the class does not accept that many positional sub-patterns")
    seen = []
    for name in names:
        if type(name) is not str or name in seen:
            raise TypeError("a sub-pattern's name is repeated or is not a string")
        seen.append(name)
        value = getattr(subject, name, _MISSING)
        if value is _MISSING:
            return None
        values.append(value)
    return tuple(values)
