"""Conversions between real dtypes. Floats that an integer cannot hold give what NumPy gives on x86."""

from kernels.backends.native.llvm.values import I32, Type, Value
from kernels.backends.native.math.ieee import absolute


def cast(x: Value, element: Type) -> Value:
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
