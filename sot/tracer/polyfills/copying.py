"""`copy.copy` and `copy.deepcopy`."""

import copy
from typing import Any

import numpy as np

from sot.tracer.polyfills.primitives import MISSING, is_plain_instance, unsupported

_ATOMS = (type(None), bool, int, float, complex, str, bytes, range, type, type(unsupported), type(len))
_PLAIN_ITEMS = frozenset({*_ATOMS, np.bool_, np.int64, np.float64})


def shallow_copy(x: Any) -> Any:
    if type(x) is np.ndarray:
        return x.copy("K")
    if type(x) in (list, dict, set):
        return x.copy()
    if type(x) in (*_ATOMS, tuple, frozenset) or _is_number(x):
        return x
    if not is_plain_instance(x):
        unsupported("copy.copy of this object is left to Python")
    made = copy_if_live(x, False)
    return copy_of_instance(x) if made is MISSING else made


def copy_if_live(x: Any, is_deep: bool) -> Any:
    """A copy that a call from the graph makes of a real instance or a real list of data, or MISSING."""


def copy_of_instance(x: Any) -> Any:
    made = object.__new__(type(x))
    made.__dict__.update(x.__dict__)
    return made


def copy_of_data(items: list[Any], memo: dict[int, Any] | None = None) -> Any:
    """Does what `copy.deepcopy` does for a list, but copies a row of numbers in one step. The graph calls it."""
    memo = {} if memo is None else memo
    if id(items) not in memo:
        made = memo[id(items)] = []
        if _PLAIN_ITEMS.issuperset(map(type, items)):
            made += items
        else:
            made += [copy_of_data(each, memo) if type(each) is list else copy.deepcopy(each, memo) for each in items]
    return memo[id(items)]


def _is_number(x: Any) -> bool:
    return type(x).__module__ == "numpy" and isinstance(x, (np.number, np.bool_))


def deep_copy(x: Any) -> Any:
    made = copy_if_live(x, True)
    return _deep_copy(x, []) if made is MISSING else made


def _deep_copy(x: Any, copies: list[tuple[Any, Any]]) -> Any:
    if type(x) in _ATOMS or _is_number(x):
        return x
    if type(x) is tuple:
        items = tuple([_deep_copy(item, copies) for item in x])
        if all([a is b for a, b in zip(x, items)]):  # noqa: C419
            return x
    for original, made in copies:
        if original is x:
            return made
    if type(x) is tuple:
        return _remembered(x, items, copies)
    if type(x) is np.ndarray:
        return _remembered(x, x.copy("K"), copies)
    if type(x) is list:
        made = _remembered(x, [], copies)
        made.extend([_deep_copy(item, copies) for item in x])
    elif type(x) is dict:
        made = _remembered(x, {}, copies)
        for key, value in x.items():
            made[_deep_copy(key, copies)] = _deep_copy(value, copies)
    elif is_plain_instance(x):
        made = _remembered(x, object.__new__(type(x)), copies)
        made.__dict__.update(_deep_copy(x.__dict__, copies))
    else:
        unsupported("copy.deepcopy of this object is left to Python")
    return made


def _remembered(original: Any, made: Any, copies: list[tuple[Any, Any]]) -> Any:
    copies.append((original, made))
    return made
