"""Convolutions, and the tapers that shape their taps."""

from typing import Any

import numpy as np

from sot_kernels.arrays.calls import Returns, call
from sot_kernels.arrays.convert import as_count, asarray, cast, has_symbols
from sot_kernels.arrays.functions.shapes.axes import at_least
from sot_kernels.arrays.functions.shapes.padding import pad
from sot_kernels.arrays.functions.shapes.views import sliding_window_view
from sot_kernels.arrays.registry import implements, implements_each
from sot_kernels.arrays.symbolic import Array, Scalar, require
from sot_kernels.ir.graph import FLOAT

_FEW_TAPS = 32  # Up to this many are spelled out, so that vectors run along the signal.


@implements_each(np.hanning, np.hamming, np.blackman, np.bartlett)
def _taper(function: Any, /, M: Any) -> Any:
    """NumPy computes it, since a taper's ends cancel to values that depend on the cosine's last bit."""
    return call(function, [M], returns=Returns(FLOAT, [as_count(M)])) if has_symbols(M) else asarray(function(M))


def _slid(signal: Array, taps: Array, mode: str) -> Any:
    """The sum of products of the taps with each window of a signal that is no shorter."""
    require(signal.ndim == taps.ndim == 1 and mode in ("valid", "same", "full"))
    dtype = np.result_type(signal.dtype, taps.dtype)
    signal, taps, count = cast(signal, dtype), cast(taps, dtype), taps.size
    require(count > 0)
    require(count <= signal.size)
    if mode != "valid":
        require(np.all(np.isfinite(taps)))  # The padding must add nothing.
        signal = pad(signal, count - 1 if mode == "full" else (count // 2, count - count // 2 - 1))
    windows = sliding_window_view(signal, count)
    if not isinstance(count, int) or count > _FEW_TAPS:
        return windows @ taps
    return sum((windows[:, tap] * taps[tap] for tap in range(count)), Scalar(dtype.type(0)))


@implements(np.convolve)
def _convolve(a: Any, v: Any, mode: str = "full") -> Any:
    a, v = at_least(1, a), at_least(1, v)
    a, v = (v, a) if v.size > a.size else (a, v)
    return _slid(a, v[::-1], mode)


@implements(np.correlate)
def _correlate(a: Any, v: Any, mode: str = "valid") -> Any:
    return _slid(asarray(a), asarray(v).conj(), mode)
