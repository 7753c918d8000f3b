"""Paddle's rules for reading window sizes, padding and layouts."""

from collections.abc import Sequence
from typing import Any, TypeAlias

from tensor.core import Tensor, arrays, describe
from tensor.core.arrays import Array, Int, Shape
from tensor.ops.arguments import as_int
from tensor.ops.define import primitive, signature
from tensor.ops.operands import same_dtype
from tensor.ops.shape import moveaxis

Sizes: TypeAlias = int | Sequence[int]
Padding: TypeAlias = tuple[tuple[int, int], ...] | None  # Before and after each axis. None is "SAME".


def require_floats(name: str, *xs: Tensor | None) -> None:
    """Requires that the operands hold floats of one dtype. None stands for one that was left out."""
    same_dtype(name, xs)
    if xs[0] is None or xs[0]._data.dtype.kind != "f":
        raise TypeError(f"{signature(name, xs)}: the operands must hold floats")


def require_same_shape(name: str, x: Tensor, y: Tensor) -> None:
    if x._data.shape != y._data.shape:
        raise ValueError(f"{signature(name, (x, y))}: the shapes must be the same")


def require_vectors(name: str, x: Tensor, size: Int, *vectors: Tensor | None) -> None:
    require_floats(name, x, *vectors)
    if any(each is not None and each._data.shape != (size,) for each in vectors):
        raise ValueError(f"{signature(name, (x, *vectors))}: the operands after the first must have shape [{size}]")


def per_axis(label: str, value: Any, rank: int, least: int = 1) -> tuple[int, ...]:
    given = value if isinstance(value, list | tuple) else [value] * rank
    sizes = tuple([arrays.fixed(as_int(each)) for each in given])
    if len(sizes) != rank or min(sizes) < least:
        raise ValueError(f"{label} must be one integer or {rank}, each at least {least}, not {value!r}")
    return sizes


def as_padding(padding: Any, rank: int, is_last: bool) -> Padding:
    if isinstance(padding, str):
        if padding.upper() not in ("SAME", "VALID"):
            raise ValueError(f"padding must be 'SAME', 'VALID' or integers, not {padding!r}")
        return None if padding.upper() == "SAME" else ((0, 0),) * rank
    if isinstance(padding, list | tuple) and len(padding) == rank + 2 and isinstance(padding[0], list | tuple):
        if any(padding[0]) or any(padding[-1 if is_last else 1]):
            raise ValueError(f"padding {padding!r} must leave the batch and the channels alone")
        padding = [width for pair in (padding[1:-1] if is_last else padding[2:]) for width in pair]
    if isinstance(padding, list | tuple) and len(padding) == 2 * rank:
        widths = per_axis("padding", padding, 2 * rank, 0)
        return tuple(zip(widths[::2], widths[1::2]))
    return tuple([(width, width) for width in per_axis("padding", padding, rank, 0)])


def same_padding(size: Int, span: int, stride: int) -> tuple[int, int]:
    """Returns the widths before and after an axis for "SAME" padding, which gives one window for each stride."""
    total = max(span - 1 - (0 if stride == 1 else arrays.fixed((size - 1) % stride)), 0)
    return total // 2, total - total // 2


def channels_last(data_format: str | None) -> bool:
    if data_format not in (None, "NC", "NCL", "NCHW", "NCDHW", "NLC", "NHWC", "NDHWC"):
        raise ValueError(f"data_format must be like 'NCHW' or 'NHWC', not {data_format!r}")
    return data_format in ("NLC", "NHWC", "NDHWC")


def to_channels_first(name: str, x: Tensor, rank: int, is_last: bool) -> Tensor:
    if x.ndim != rank + 2:
        raise ValueError(f"{name}: the input must have {rank + 2} axes, but is a {describe(x)}")
    return moveaxis(x, -1, 1) if is_last else x


def from_channels_first(x: Tensor, is_last: bool) -> Tensor:
    return moveaxis(x, 1, -1) if is_last else x


def channel_shape(ndim: int, is_last: bool = False) -> Shape:
    """The shape in which a vector broadcasts along the channels."""
    return (-1, *[1] * (0 if is_last else ndim - 2))


@primitive
def positions(x: Array, *, axis: int) -> Array:
    """0, 1, 2... along an axis, whose size a static program may not know until it runs."""
    return arrays.arange(x.shape[axis])
