"""NumPy's helpers that are about Python objects rather than arrays."""

from typing import Any

import numpy as np

from sot.tracer.polyfills.primitives import unsupported


def _errstate(options: dict[str, Any], is_entered: bool) -> np.errstate:
    real = np.errstate(**options)
    if is_entered:
        real.__enter__()
    return real


class ErrorState:
    """Native code never warns, so only the settings that would do something else matter."""

    __slots__ = ("is_entered", "options")
    stands_for = np.errstate
    shows = ("__enter__", "__exit__")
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
