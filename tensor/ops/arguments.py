"""Paddle's rules for reading arguments: sizes, shapes, axes and options."""

import functools
from collections.abc import Callable
from typing import Any, cast

import numpy as np

from tensor.core import Tensor, arrays, describe, known_sizes, places
from tensor.core.arrays import Array, Int, Shape
from tensor.ops.define import F


class UnknownSize(NotImplementedError):
    def __init__(self) -> None:
        super().__init__("in a static program, this op needs sizes that are known when it is called")


def refuse(name: str, option: str, is_given: object) -> None:
    if is_given:
        raise NotImplementedError(f"{name}: {option} is not implemented")


def is_label(value: Any) -> bool:
    """Whether the value is a `name`. Some functions take one by position in the place of an earlier parameter."""
    return value is None or isinstance(value, str)


def require_cpu(name: str, option: str, device: Any) -> None:
    if device is not None and not places.is_cpu(device):
        places.refuse_device(f"{name}: {option} {device!r}")


def _elements(x: Tensor) -> Array:
    if type(x._data) is not np.ndarray and not arrays.is_symbolic():  # A static program's variable.
        raise UnknownSize
    return x._data


def as_int(value: Any) -> Int:
    """Reads an integer, or a tensor of one, as an int or a symbolic size."""
    if type(value) is int:
        return value
    if isinstance(value, Tensor):
        if value._data.size != 1 or value._data.dtype.kind not in "iu":
            raise TypeError(f"expected one integer, not a {describe(value)}")
        if sizes := known_sizes.of(value):
            return sizes[0]
        value = _elements(value).reshape(())
    elif not arrays.is_int(value):
        raise TypeError(f"expected an integer, not a {describe(value)}")
    return arrays.as_index(value)


def as_ints(values: Any, *more: Any) -> Shape:
    """Reads a list of ints, a tensor of them, or the ints themselves as separate arguments."""
    if more:
        values = (values, *more)
    elif isinstance(values, Tensor) and (sizes := known_sizes.of(values)):
        return sizes
    elif isinstance(values, (Tensor, *arrays.ARRAYS)):
        flat = (_elements(values) if isinstance(values, Tensor) else values).reshape(-1)
        return tuple(arrays.as_index(flat[at]) for at in range(arrays.fixed(flat.shape[0])))
    return tuple(map(as_int, values)) if isinstance(values, list | tuple | range) else (as_int(values),)


def separate_sizes(start: int) -> Callable[[F], F]:
    """Lets the shape at this position come as separate sizes, which would otherwise land in the next parameters."""

    def decorate(function: F) -> F:
        @functools.wraps(function)
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            if len(args) > start + 1 and (arrays.is_int(args[start + 1]) or isinstance(args[start + 1], Tensor)):
                return function(*args[:start], args[start:], **kwargs)
            return function(*args, **kwargs)

        return cast(F, wrapper)

    return decorate


def as_axis(axis: Any, rank: int) -> int:
    """Returns the axis counted from the front. A 0-d tensor counts as having one axis."""
    index, count = arrays.fixed(as_int(axis)), rank or 1
    if not -count <= index < count:
        raise ValueError(f"axis {index} is out of range for a tensor of {rank} axes")
    return index % count


def require_axis(name: str, x: Tensor) -> None:
    """Refuses a 0-d tensor, which `as_axis` lets through."""
    if not x.ndim:
        raise ValueError(f"{name}({describe(x)}): a 0-d tensor has no axis to work on; flatten it first")


def as_axes(axis: Any, rank: int) -> tuple[int, ...]:
    """Returns the axes counted from the front. None or an empty list means all of them."""
    axes = () if axis is None else tuple(as_axis(each, rank) for each in as_ints(axis))
    return axes if axes and rank else tuple(range(rank))
