"""NumPy's helpers that are about Python objects rather than arrays."""

from typing import Any

import numpy as np

from sot.tracer.polyfills.primitives import unsupported

_ATOMS = (type(None), bool, int, float, complex, str, bytes, range, type)


def _errstate(options: dict[str, Any], is_entered: bool) -> np.errstate:
    real = np.errstate(**options)
    if is_entered:
        real.__enter__()
    return real


class ErrorState:
    """Native code never warns, so only the settings that would do something else matter."""

    __slots__ = ("is_entered", "options")
    stands_for = np.errstate
    rebuild = staticmethod(_errstate)

    def __init__(self, **options: Any) -> None:
        for name, action in options.items():
            if name not in ("all", "divide", "over", "under", "invalid") or action not in ("ignore", "warn", None):
                unsupported("floating-point errors that raise, call or log are left to NumPy")
        self.options, self.is_entered = options, False

    def __enter__(self) -> None:
        if self.is_entered:
            raise TypeError
        self.is_entered = True

    def __exit__(self, *exception: Any) -> None:
        self.is_entered = False


def ndindex(*shape: Any) -> Any:
    if len(shape) == 1 and isinstance(shape[0], tuple):
        shape = shape[0]
    for size in shape:
        if size < 0:
            raise ValueError
    return _indices(shape)


def _indices(shape: tuple[int, ...]) -> Any:
    if not shape:
        yield ()
        return
    for outer in _indices(shape[:-1]):
        for index in range(shape[-1]):
            yield (*outer, index)


def tolist(array: Any) -> Any:
    return [tolist(row) for row in array] if array.ndim else array.item()


def shallow_copy(x: Any) -> Any:
    if type(x) is np.ndarray:
        return x.copy("K")
    if type(x) in (list, dict):
        return x.copy()
    if type(x) not in (*_ATOMS, tuple) and not isinstance(x, np.number):
        unsupported("copy.copy of this object is left to Python")
    return x


def deep_copy(x: Any) -> Any:
    return _deep_copy(x, [])


def _deep_copy(x: Any, copies: list[tuple[Any, Any]]) -> Any:
    if type(x) in _ATOMS or isinstance(x, np.number):
        return x
    for original, made in copies:
        if original is x:
            return made
    if type(x) is tuple:
        items = tuple([_deep_copy(item, copies) for item in x])
        return x if all([type(item) in _ATOMS for item in x]) else items  # noqa: C419
    if type(x) not in (np.ndarray, list, dict):
        unsupported("copy.deepcopy of this object is left to Python")
    made = x.copy("K") if type(x) is np.ndarray else type(x)()
    copies.append((x, made))
    if type(x) is list:
        made.extend([_deep_copy(item, copies) for item in x])
    elif type(x) is dict:
        for key, value in x.items():
            made[_deep_copy(key, copies)] = _deep_copy(value, copies)
    return made
