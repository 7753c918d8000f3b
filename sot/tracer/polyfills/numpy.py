"""NumPy's helpers that are about Python objects rather than arrays."""

import math
from typing import Any

import numpy as np

from sot.tracer.polyfills.iterators import Iterator, RangeIterator, advanced
from sot.tracer.polyfills.primitives import unsupported


def _errstate(options: dict[str, Any], is_entered: bool) -> np.errstate:
    real = np.errstate(**options)
    if is_entered:
        real.__enter__()
    return real


class ErrorState:
    """Native code can ignore an error or warn of it. It does not notice underflow."""

    __slots__ = ("is_entered", "options")
    stands_for = np.errstate
    shows = ("__enter__", "__exit__")
    rebuild = staticmethod(_errstate)

    def __init__(self, **options: Any) -> None:
        for name, action in options.items():
            if name not in ("all", "divide", "over", "under", "invalid") or action not in ("ignore", "warn", None):
                unsupported("floating-point errors that raise, call or log are left to NumPy")
        if (options.get("under") or options.get("all")) == "warn":
            unsupported("warnings of underflow are left to NumPy")
        self.options, self.is_entered = options, False

    def __enter__(self) -> None:
        if self.is_entered:
            raise TypeError
        self.is_entered = True

    def __exit__(self, *exception: Any) -> None:
        self.is_entered = False


class Indices(Iterator):
    __slots__ = ("positions", "shape")
    stands_for = np.ndindex
    rebuild = staticmethod(lambda shape, positions: advanced(np.ndindex(shape), next(positions, math.prod(shape))))

    def __init__(self, *shape: Any) -> None:
        self.shape = _sizes(shape[0] if len(shape) == 1 and type(shape[0]) is tuple else shape)
        self.positions = RangeIterator(0, _count(self.shape), 1)

    def __next__(self) -> Any:
        return _unravelled(next(self.positions), self.shape)


def _sizes(shape: tuple[Any, ...]) -> tuple[int, ...]:
    if not shape:
        return ()
    if type(shape[0]) is not int and not isinstance(shape[0], np.integer):
        unsupported("`ndindex` of these sizes is left to NumPy")
    if (size := int(shape[0])) < 0:
        raise ValueError
    return (size,) + _sizes(shape[1:])  # noqa: RUF005


def _count(shape: tuple[int, ...]) -> int:
    return shape[0] * _count(shape[1:]) if shape else 1


def _unravelled(position: int, shape: tuple[int, ...]) -> tuple[int, ...]:
    if len(shape) < 2:
        return (position,) if shape else ()
    return _unravelled(position // shape[-1], shape[:-1]) + (position % shape[-1],)  # noqa: RUF005


def tolist(array: Any) -> Any:
    return [tolist(row) for row in array] if array.ndim else array.item()
