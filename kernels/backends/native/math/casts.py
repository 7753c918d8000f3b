"""Conversions between dtypes. Floats that an integer cannot hold give what NumPy gives on x86.

For uint32 NumPy has two answers: that of its vector loop, which is the one here, and that of its scalar loop, which
takes strided arrays and the last few elements of the others.
"""

from typing import Any

import numpy as np

from sot_kernels.backends.native.llvm.values import BOOL, I32, Type, Value
from sot_kernels.backends.native.math.complexes import Complex, Number
from sot_kernels.backends.native.math.ieee import absolute


def cast(x: Number, dtype: np.dtype[Any]) -> Number:
    if dtype.kind == "b":
        return truth(x)
    if dtype.kind != "c":
        return _to_real(x.real if isinstance(x, Complex) else x, Type.of(dtype))
    part = Type("f", dtype.itemsize * 4)
    if isinstance(x, Complex):
        return Complex(x.real.to(part), x.imag.to(part))
    real = x.to(part)
    return Complex(real, real.coerce(0))


def truth(x: Number) -> Value:
    return x.real.ne(0) | x.imag.ne(0) if isinstance(x, Complex) else x.to(BOOL)


def _to_real(x: Value, element: Type) -> Value:
    if x.type.kind != "f" or element.kind not in "iu":
        return x.to(element)
    if element.bits < 32:
        return _to_signed(x, I32).to(element)
    if element.kind == "i":
        return _to_signed(x, element)
    half = 1 << element.bits - 1
    upper = x >= half
    low = _to_signed(upper.select(x - half, x), Type("i", element.bits)).to(element)
    return upper.select(low ^ half, low)


def _to_signed(x: Value, element: Type) -> Value:
    limit = 2.0 ** (element.bits - 1)
    return (absolute(x) < limit).select(x, -limit).to(element)
