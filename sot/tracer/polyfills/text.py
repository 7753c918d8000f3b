"""Turning objects into text."""

from typing import Any

from sot.tracer.polyfills.objects import checked
from sot.tracer.polyfills.primitives import special, unsupported


def to_repr(obj: Any, /) -> Any:
    return checked(special(obj, "__repr__"), str)


def to_str(obj: Any, /) -> Any:
    return checked(special(obj, "__str__"), str)


def to_format(obj: Any, spec: Any = "", /) -> Any:
    if type(spec) is not str:
        unsupported("the format is not a plain str")
    return checked(special(obj, "__format__"), str, spec)


def format_object(self: Any, spec: Any, /) -> str:
    if spec != "":
        raise TypeError
    return str(self)


# A container that holds itself makes these recur until the tracer leaves the call to Python.
def _listed(items: Any) -> str:
    return ", ".join([repr(item) for item in items])


def list_repr(self: list[Any], /) -> str:
    return f"[{_listed(list.copy(self))}]"


def tuple_repr(self: tuple[Any, ...], /) -> str:
    items = tuple.__getitem__(self, slice(None))
    return f"({_listed(items)}{',' * (len(items) == 1)})"


def dict_repr(self: dict[Any, Any], /) -> str:
    return "{" + ", ".join([f"{key!r}: {value!r}" for key, value in dict.items(self)]) + "}"


def exception_str(self: BaseException, /) -> str:
    return str(self.args[0] if len(self.args) == 1 else self.args or "")


def key_error_str(self: KeyError, /) -> str:
    return repr(self.args[0]) if len(self.args) == 1 else exception_str(self)
