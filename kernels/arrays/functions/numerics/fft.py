"""The transforms and frequency tables of `np.fft`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sot_kernels.arrays.calls import Returns, call
from sot_kernels.arrays.convert import as_axes, as_axis, as_count, asarray, numeric, weak_type
from sot_kernels.arrays.elementwise import iota
from sot_kernels.arrays.probing import probed, require_plain
from sot_kernels.arrays.registry import implements, implements_each
from sot_kernels.arrays.symbolic import Array, Dim, Int, Scalar, is_int, require
from sot_kernels.ir.layout import kept_order

_FROM_REAL = {"rfft", "rfft2", "rfftn", "ihfft"}
_TO_REAL = {"irfft", "irfft2", "irfftn", "hfft"}


def _transform(function: Callable[..., Any], a: Array, points: dict[int, Any], *args: Any) -> Any:
    """`points` gives each axis its length or None. A real transform halves or doubles the last of them."""
    require_plain(args)
    require(args[-1] is None or (type(args[-1]) is str and args[-1] in ("backward", "ortho", "forward")))
    name, shape = function.__name__, list(a.shape)
    *_, last = points
    for axis, count in points.items():
        require(not isinstance(count, bool))
        natural = 2 * (shape[axis] - 1) if name in _TO_REAL and axis == last else shape[axis]
        shape[axis] = as_count(natural if count is None else count)
        require(shape[axis] > 0)
        require(a.shape[axis] > 0)
    if name in _FROM_REAL:
        require(a.dtype.kind != "c")
        shape[last] = shape[last] // 2 + 1
    dtype = np.result_type(a.dtype, 1j)
    dtype = np.finfo(dtype).dtype if name in _TO_REAL else dtype
    return call(function, [a, *args], returns=Returns(dtype, shape, kept_order(a.memory)))


@implements_each(np.fft.fft, np.fft.ifft, np.fft.rfft, np.fft.irfft, np.fft.hfft, np.fft.ihfft)
def _one_axis(function: Any, /, a: Any, n: Any = None, axis: int = -1, norm: str | None = None) -> Any:
    a = asarray(a)
    return _transform(function, a, {as_axis(axis, a.ndim): n}, n, axis, norm)


@implements_each(np.fft.fft2, np.fft.ifft2, np.fft.rfft2, np.fft.irfft2)
def _two_axes(function: Any, /, a: Any, s: Any = None, axes: Any = (-2, -1), norm: str | None = None) -> Any:
    return _many_axes(function, a, s, axes, norm)


@implements_each(np.fft.fftn, np.fft.ifftn, np.fft.rfftn, np.fft.irfftn)
def _many_axes(function: Any, /, a: Any, s: Any = None, axes: Any = None, norm: str | None = None) -> Any:
    a = asarray(a)
    chosen = as_axes(None if axes is None else tuple(axes), a.ndim)
    if s is not None:  # NumPy warns of `s` without `axes`, and of None in it.
        require(axes is not None and type(s) in (tuple, list) and len(s) == len(chosen))
        require(all(count is not None for count in s))
    return _transform(function, a, dict(zip(chosen, s or [None] * len(chosen))), s, axes, norm)


@implements_each(np.fft.fftshift, np.fft.ifftshift)
def _shift(function: Any, /, x: Any, axes: Any = None) -> Any:
    x = asarray(x)
    return probed(function, [x, axes], None, x.shape)


def _spacing(n: Int, d: Any) -> Any:
    """`1.0 / (n * d)`."""
    require(is_int(n) and not isinstance(n, bool))
    require(n > 0)
    require(isinstance(d, Scalar | Dim | int | float | np.floating) and numeric(d).dtype.kind in "if")
    require(weak_type(d) is not None or numeric(d).dtype.kind == "f")
    if weak_type(d) is int:
        require(d <= 2**14)  # The product must fit int64.
        require(d > 0)
    require(d != 0)
    return 1.0 / (n * d)


@implements(np.fft.fftfreq)
def fftfreq(n: Int, d: Any = 1.0) -> Any:
    spacing, places = _spacing(n, d), iota(as_count(n))
    return np.where(places < (n + 1) // 2, places, places - n) * spacing


@implements(np.fft.rfftfreq)
def rfftfreq(n: Int, d: Any = 1.0) -> Any:
    spacing = _spacing(n, d)
    return iota(as_count(n // 2 + 1)) * spacing
