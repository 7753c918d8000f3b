"""Discrete Fourier transforms. One over several axes is a transform along each in turn."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tensor.core import Tensor, arrays, describe
from tensor.core.arrays import Array, Int, Shape
from tensor.ops.arguments import as_axes, as_axis, as_int, as_ints
from tensor.ops.complex_numbers import conj
from tensor.ops.creation import arange
from tensor.ops.define import composite, primitive
from tensor.ops.operands import cast, floating
from tensor.ops.search import where
from tensor.ops.shape import along, on_axis, roll

__all__ = [
    "fft", "fft2", "fftfreq", "fftn", "fftshift", "hfft", "hfft2", "hfftn", "ifft", "ifft2", "ifftn", "ifftshift",
    "ihfft", "ihfft2", "ihfftn", "irfft", "irfft2", "irfftn", "rfft", "rfft2", "rfftfreq", "rfftn",
]  # fmt: skip

# The norm that scales the opposite direction by as much.
_OPPOSITE = {"backward": "forward", "ortho": "ortho", "forward": "backward"}


@primitive
def _fourier(x: Array, *, kind: str, n: Int, axis: int, norm: str) -> Array:
    """`kind` is fft, ifft, rfft or irfft."""
    return getattr(np.fft, kind)(x, n, axis, norm)


def _fourier_gradient(grad: Array, x_shape: Shape, kind: str, n: Int, axis: int, norm: str) -> Array:
    """A transform's matrix is symmetric. `irfft` reads each frequency twice, but for 0 and the middle one."""
    if kind == "irfft":
        places = on_axis(arrays.arange(n // 2 + 1), axis, grad.ndim)
        half = np.conjugate(_fourier.on_arrays(grad, kind="rfft", n=n, axis=axis, norm=_OPPOSITE[norm]))
        whole = np.where((places == 0) | (places * 2 == n), half, half * 2)
    else:
        whole = _fourier.on_arrays(grad, kind=kind.removeprefix("r"), n=n, axis=axis, norm=norm)
    if (cut_off := x_shape[axis] - whole.shape[axis]) > 0:
        return np.pad(whole, [(0, cut_off if at == axis else 0) for at in range(whole.ndim)])
    return whole[along(axis, slice(x_shape[axis]))]


_fourier.gradient(x=_fourier_gradient)


@composite
def _transform(x: Tensor, kind: str, sizes: Any, axes: Any, norm: str) -> Tensor:
    if norm not in _OPPOSITE:
        raise ValueError(f"{kind}: norm must be 'backward', 'ortho' or 'forward', not {norm!r}")
    if kind in ("rfft", "ihfft") and x._data.dtype.kind == "c":
        raise TypeError(f"{kind}({describe(x)}): the operand must be real")
    if kind == "hfft":
        return _transform(conj(x), "irfft", sizes, axes, _OPPOSITE[norm])
    if kind == "ihfft":
        return conj(_transform(x, "rfft", sizes, axes, _OPPOSITE[norm]))
    if axes is None:
        axes = range(-(x.ndim if sizes is None else len(sizes)), 0)
    axes = [as_axis(axis, x.ndim) for axis in axes]
    if not x.ndim or not axes or len(set(axes)) < len(axes) or (sizes is not None and len(sizes) != len(axes)):
        raise ValueError(f"{kind}({describe(x)}): it needs distinct axes and a size for each, not {axes} and {sizes}")
    if sizes is None:
        sizes = [x._data.shape[axis] for axis in axes]
        sizes[-1] = 2 * (sizes[-1] - 1) if kind == "irfft" else sizes[-1]
    # Only the last axis is halved. That comes first from real numbers, and last on the way back to them.
    steps = [(kind if axis == axes[-1] else kind.replace("r", ""), n, axis) for n, axis in zip(as_ints(sizes), axes)]
    x = cast(x, np.promote_types(floating(x)._data.dtype, np.float32))
    for step, n, axis in steps if kind == "irfft" else steps[::-1]:
        x = _fourier(x, kind=step, n=n, axis=axis, norm=norm)
    return x


Transform = Callable[..., Tensor]


def _family(kind: str) -> tuple[Transform, Transform, Transform]:
    """Returns the transform along one axis, along two, and along any number."""

    def one(x: Tensor, n: Any = None, axis: int = -1, norm: str = "backward", name: str | None = None) -> Tensor:
        return _transform(x, kind, None if n is None else [n], [axis], norm)

    def two(
        x: Tensor, s: Any = None, axes: Sequence[int] = (-2, -1), norm: str = "backward", name: str | None = None
    ) -> Tensor:
        if len(axes) != 2:
            raise ValueError(f"{kind}2: it needs two axes, not {axes}")
        return _transform(x, kind, s, axes, norm)

    def many(x: Tensor, s: Any = None, axes: Any = None, norm: str = "backward", name: str | None = None) -> Tensor:
        return _transform(x, kind, s, axes, norm)

    return one, two, many


fft, fft2, fftn = _family("fft")
ifft, ifft2, ifftn = _family("ifft")
rfft, rfft2, rfftn = _family("rfft")
irfft, irfft2, irfftn = _family("irfft")
hfft, hfft2, hfftn = _family("hfft")
ihfft, ihfft2, ihfftn = _family("ihfft")


def _frequencies(cycles: Tensor, n: Int, d: Any, dtype: Any) -> Tensor:
    if n < 1 or d == 0:
        raise ValueError(f"fftfreq: n must be positive and d not zero, but they are {n} and {d}")
    return cast(cast(cycles, "float64") / (n * d), dtype)


def fftfreq(n: int, d: float = 1.0, dtype: Any = None, name: str | None = None) -> Tensor:
    cycles = arange(n := as_int(n))
    return _frequencies(where(cycles < (n + 1) // 2, cycles, cycles - n), n, d, dtype)


def rfftfreq(n: int, d: float = 1.0, dtype: Any = None, name: str | None = None) -> Tensor:
    return _frequencies(arange(as_int(n) // 2 + 1), as_int(n), d, dtype)


@composite
def fftshift(x: Tensor, axes: Any = None, name: str | None = None) -> Tensor:
    axes = as_axes(axes, x.ndim)
    return roll(x, [x._data.shape[axis] // 2 for axis in axes], axes)


@composite
def ifftshift(x: Tensor, axes: Any = None, name: str | None = None) -> Tensor:
    axes = as_axes(axes, x.ndim)
    return roll(x, [-(x._data.shape[axis] // 2) for axis in axes], axes)
