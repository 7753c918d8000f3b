"""The parts of floating-point numbers: sign, exponent, integer part."""

import math
from typing import NamedTuple

from sot_kernels.backends.native.llvm.values import Type, Value


class Format(NamedTuple):
    fraction_bits: int
    bias: int

    @property
    def smallest_normal(self) -> float:
        return 2.0 ** (1 - self.bias)

    @property
    def largest(self) -> float:
        return (2 - 2.0**-self.fraction_bits) * 2.0**self.bias

    @property
    def shifter(self) -> float:
        """Adding this to a small number rounds it to an integer, which the sum holds in its lowest bits."""
        return 1.5 * 2.0**self.fraction_bits


def format_of(x: Value) -> Format:
    return Format(23, 127) if x.type.bits == 32 else Format(52, 1023)


def is_single(x: Value) -> bool:
    return x.type.bits == 32


def as_bits(x: Value) -> Value:
    return x.bitcast(Type("u", x.type.bits))


def as_float(bits: Value) -> Value:
    return bits.bitcast(Type("f", bits.type.bits))


def power_of_two(biased_exponent: Value) -> Value:
    """Only the lowest bits of the integer count, so it may be the bits of a sum with `Format.shifter`."""
    return as_float(biased_exponent << (23 if is_single(biased_exponent) else 52))


def clamp(x: Value, low: float, high: float) -> Value:
    """NaN stays NaN."""
    return x.coerce(high).minimum(x.coerce(low).maximum(x))


def absolute(x: Value) -> Value:
    return x.intrinsic("fabs")


def sqrt(x: Value) -> Value:
    return x.intrinsic("sqrt")


def copysign(magnitude: Value | float, sign: Value) -> Value:
    return sign.coerce(magnitude).intrinsic("copysign", sign)


def signbit(x: Value) -> Value:
    return x.bitcast(Type("i", x.type.bits)) < 0


def flip_sign(x: Value, bits: Value) -> Value:
    """Negates the lanes in which the top one of `bits` is set."""
    return as_float(as_bits(x) ^ (bits & 1 << x.type.bits - 1))


def isnan(x: Value) -> Value:
    return x.ne(x)


def isinf(x: Value) -> Value:
    return absolute(x).eq(math.inf)


def isfinite(x: Value) -> Value:
    return absolute(x) < math.inf


def _can_round(x: Value) -> bool:
    """Without an instruction for it, LLVM calls libm for each lane."""
    features = x.fn.module.target.features
    return "sse4.1" in features or "sse2" not in features


def rint(x: Value) -> Value:
    if _can_round(x):
        return x.intrinsic("rint")
    size, whole = absolute(x), 2.0 ** format_of(x).fraction_bits
    shifter = (size < whole).select(x.coerce(whole), 0)
    return copysign(size + shifter - shifter, x)


def floor(x: Value) -> Value:
    if _can_round(x):
        return x.intrinsic("floor")
    nearest = rint(x)
    return nearest - (nearest > x).select(x.coerce(1), 0)


def ceil(x: Value) -> Value:
    return x.intrinsic("ceil") if _can_round(x) else -floor(-x)


def trunc(x: Value) -> Value:
    return x.intrinsic("trunc") if _can_round(x) else copysign(floor(absolute(x)), x)
