"""Prints every public name, with its parameters: `python tools/list_api.py > tests/public_api.txt`."""

import inspect
from collections.abc import Iterator
from typing import Any

import sot
import tensor


def parameters(function: Any) -> str:
    if inspect.isclass(function) and not inspect.isfunction(function.__init__):
        return ""  # They come from a builtin, and vary with Python's version.
    signature = inspect.signature(function)
    bare = [each.replace(annotation=each.empty) for each in signature.parameters.values()]
    return str(signature.replace(parameters=bare, return_annotation=signature.empty))


def listing(name: str, value: Any, listed: dict[Any, str]) -> Iterator[str]:
    """A thing with several names is spelled out under the first."""
    if not callable(value) and not inspect.ismodule(value):
        yield name
    elif listed.setdefault(value, name) != name:
        yield f"{name} = {listed[value]}"
    elif inspect.ismodule(value):
        for each in sorted(value.__all__):
            yield from listing(f"{name}.{each}", getattr(value, each), listed)
    else:
        yield name + parameters(value)
        members = vars(value) if inspect.isclass(value) else {}
        for each in sorted(each for each in members if not each.startswith("_")):
            yield from listing(f"{name}.{each}", getattr(value, each), listed)


def public_api() -> list[str]:
    listed: dict[Any, str] = {}
    return [*listing("sot", sot, listed), *listing("tensor", tensor, listed)]


if __name__ == "__main__":
    print(*public_api(), sep="\n")
