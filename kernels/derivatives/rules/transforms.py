"""The derivatives of `np.fft`. Each transform is a chain of those along one axis, and is reversed link by link."""

from typing import Any

import numpy as np

from sot_kernels.arrays.elementwise import iota
from sot_kernels.arrays.functions.creation.filled import zeros
from sot_kernels.arrays.symbolic import Int, smaller
from sot_kernels.derivatives.rules import Adjoints, reverses
from sot_kernels.derivatives.rules.arrays import along

_OPPOSITE = {None: "forward", "backward": "forward", "ortho": "ortho", "forward": "backward"}


def _resized(g: Any, size: Int, axis: int) -> Any:
    """Reverses the cutting or padding of an axis that had this size."""
    if g.shape[axis] == size:
        return g
    resized = zeros(tuple(size if each == axis else n for each, n in enumerate(g.shape)), g.dtype)
    common = (*[slice(None)] * axis, slice(smaller(size, g.shape[axis])))
    resized[common] = g[common]
    return resized


def _one_axis(name: str, g: Any, size: Any, points: Any, axis: int, norm: Any) -> Any:
    """`size` is that of the input along the axis, and `points` the transform's own argument."""
    if name == "hfft":
        return np.conjugate(_one_axis("irfft", g, size, points, axis, _OPPOSITE[norm]))
    if name == "ihfft":
        return _one_axis("rfft", np.conjugate(g), size, points, axis, _OPPOSITE[norm])
    options: dict[str, Any] = {"axis": axis, "norm": _OPPOSITE[norm]}
    if name == "irfft":  # Each frequency but the first and Nyquist's stands for two.
        half = np.fft.rfft(g, **options)
        places = along(iota(half.shape[axis]), axis, g.ndim)
        return _resized(np.where((places == 0) | (2 * places == g.shape[axis]), half, 2 * half), size, axis)
    if name == "rfft":
        return _resized(np.fft.ifft(g, size if points is None else points, **options).real, size, axis)
    return _resized((np.fft.ifft if name == "fft" else np.fft.fft)(g, **options), size, axis)


@reverses("numpy.fft numpy.ifft numpy.rfft numpy.irfft numpy.hfft numpy.ihfft")
def _transform(function: Any, g: Any, out: Any, a: Any, n: Any, axis: int, norm: Any) -> Adjoints:
    yield a, lambda: _one_axis(function.__name__, g, a.shape[axis], n, int(axis) % a.ndim, norm)


@reverses(" ".join(f"numpy.{name}{rank}" for name in ("fft", "ifft", "rfft", "irfft") for rank in "2n"))
def _many_axes(function: Any, g: Any, out: Any, a: Any, s: Any, axes: Any, norm: Any) -> Adjoints:
    name, axes = function.__name__[:-1], range(a.ndim) if axes is None else [int(axis) % a.ndim for axis in axes]
    links = [(name.replace("r", ""), axis, points) for axis, points in zip(axes, s or [None] * len(axes))]
    last = name, *links.pop()[1:]
    for link, axis, points in [last, *links] if name == "irfft" else [*links, last]:
        g = _one_axis(link, g, a.shape[axis], points, axis, norm)
    yield a, lambda: g


@reverses("numpy.fftshift numpy.ifftshift")
def _shift(function: Any, g: Any, out: Any, x: Any, axes: Any) -> Adjoints:
    yield x, lambda: (np.fft.ifftshift if function is np.fft.fftshift else np.fft.fftshift)(g, axes)
