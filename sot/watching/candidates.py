"""Guesses, without running anything, which functions are worth the cost of a translation."""

import collections
import dis
import gc
import itertools
import sys
import types
from collections.abc import Iterable, Iterator
from typing import Any, TypeGuard

from sot.codes import Origin, names_in, origin_of, package_of
from sot.marks import code_of

_ARRAY_PACKAGES = ("numpy", "tensor")
_BACKWARD_JUMPS = frozenset(code for name, code in dis.opmap.items() if "JUMP_BACKWARD" in name)
_CONTAINERS = frozenset(dis.opmap[name] for name in ("BUILD_LIST", "BUILD_MAP", "BUILD_SET", "MAKE_FUNCTION"))
_NUMERIC_BUILTINS = ("range", "len", "int", "float")
_SHORT_CODE = 400  # In code units.
_HOT_IN_A_PACKAGE = 1.0  # Seconds.
_MOST_OBJECTS, _MOST_FIELDS, _MOST_ITEMS = 1000, 50, 8


class Packages:
    """Tells when one function of a large package is so hot that it is worth trying, like one of the user's."""

    def __init__(self) -> None:
        self._seconds: dict[int, float] = collections.defaultdict(float)  # By the id of the code.

    def is_hot(self, code: types.CodeType, seconds: float) -> bool:
        """Takes the time of a sample in which the code was the innermost."""
        self._seconds[id(code)] += seconds
        return self._seconds[id(code)] > _HOT_IN_A_PACKAGE


def is_users_function(value: object) -> TypeGuard[types.FunctionType]:
    return type(value) is types.FunctionType and origin_of(value) is Origin.USER


def reaches_arrays(*roots: object) -> bool:
    """Whether an array, or anything else of NumPy's, lies within a short walk of these objects."""
    return "numpy" in sys.modules and any(_package(each) in _ARRAY_PACKAGES for each in _walk(roots))


def reaches_loop(*roots: object) -> bool:
    return any(
        is_users_function(each) and not _BACKWARD_JUMPS.isdisjoint(code_of(each).co_code[::2]) for each in _walk(roots)
    )


def speaks_only_numpy(code: types.CodeType, global_names: dict[str, Any]) -> bool:
    """Whether a short function calls NumPy, builds no container and uses no other names. It is then cheap to try."""
    numpy, opcodes = sys.modules.get("numpy"), code.co_code[::2]
    if len(opcodes) > _SHORT_CODE or not _CONTAINERS.isdisjoint(opcodes) or not (numpy and hasattr(numpy, "ndarray")):
        return False
    packages = {name: _package(global_names[name]) for name in code.co_names if name in global_names}
    others = set(code.co_names).difference(packages, vars(numpy), vars(numpy.ndarray), _NUMERIC_BUILTINS)
    return not others and set(packages.values()) <= {"numpy", "math", "builtins"} and "numpy" in packages.values()


def _package(value: Any) -> str:
    kind = type(value)
    name = vars(value).get("__name__") if kind is types.ModuleType else type.__dict__["__module__"].__get__(kind)
    if kind is types.FunctionType or kind is types.BuiltinFunctionType:
        name = value.__module__
    return package_of(name)


def _walk(roots: Iterable[object]) -> Iterator[Any]:
    """Breadth first, and without calling any method of the user's."""
    queue, seen = list(roots), set()
    names: dict[str, None] = {}  # The globals and attributes that the code so far mentions.
    for value in itertools.islice(queue, _MOST_OBJECTS):
        if id(value) not in seen:
            seen.add(id(value))
            yield value
            queue += _neighbours(value, names)


def _neighbours(value: Any, names: dict[str, None]) -> list[Any]:
    kind = type(value)
    if kind is types.FunctionType:
        if origin_of(value) not in (Origin.USER, Origin.INSTALLED):
            return []
        own = dict.fromkeys(names_in(code_of(value)))
        names |= own
        imported = [sys.modules["numpy"]] if "numpy" in own and "numpy" in sys.modules else []
        return [*imported, *map(value.__globals__.get, own), value.__defaults__, value.__closure__]
    if kind is types.ModuleType:
        return [found for found in map(vars(value).get, names) if found is not None]
    if kind is tuple:  # One that C code keeps to itself may have empty places, which only the collector can step over.
        return gc.get_referents(value)[: -_MOST_ITEMS - 1 : -1]
    if kind in (list, dict):
        return list(itertools.islice(value.values() if kind is dict else value, _MOST_ITEMS))
    if issubclass(kind, type):
        return [
            each for cls in type.mro(value)[:-1] for each in [*vars(cls).values()] if type(each) is types.FunctionType
        ]
    parts = gc.get_referents(value)[:_MOST_FIELDS]
    return [*parts, *(each for part in parts if type(part) is dict for each in list(part.values())[:_MOST_FIELDS])]
