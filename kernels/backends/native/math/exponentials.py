"""Functions built on e^x = 2^n e^r, where n is an integer and r is at most half of log(2)."""

import math
from fractions import Fraction

from sot_kernels.backends.native.llvm.values import Value
from sot_kernels.backends.native.math.arithmetic import exact_sum, multiply_add, pieces, polynomial
from sot_kernels.backends.native.math.coefficients import EXPM1
from sot_kernels.backends.native.math.ieee import absolute, as_bits, clamp, copysign, format_of, power_of_two

LN2 = math.log(2)
_LN2 = Fraction("0.69314718055994530941723212145817656807550013436")
# The first piece is so short that its product with any exponent is exact.
LN2_PIECES = {32: pieces(_LN2, 15, 24), 64: pieces(_LN2, 42, 53)}


def _nearest_multiple(x: Value, offset: int) -> tuple[Value, Value]:
    """n as a float, and an integer whose lowest bits hold n + offset."""
    shifter = format_of(x).shifter + offset
    shifted = multiply_add(x, 1 / LN2, shifter)
    return shifted - shifter, as_bits(shifted)


def _small_expm1(r: Value) -> Value:
    return multiply_add(r * r, polynomial(r, EXPM1[r.type.bits]), r)


def _reduce(x: Value, offset: int) -> tuple[Value, Value]:
    """e^r - 1, and an integer whose lowest bits hold n + offset."""
    n, exponent = _nearest_multiple(x, offset)
    high, low = LN2_PIECES[x.type.bits]
    return _small_expm1(multiply_add(n, -low, multiply_add(n, -high, x))), exponent


def _scale(fraction: Value, twice_biased: Value) -> Value:
    """(1 + fraction) 2^n. Two factors reach both infinity and the denormals, although neither leaves the normals."""
    half = twice_biased >> 1
    first = power_of_two(half)
    return multiply_add(fraction, first, first) * power_of_two(twice_biased - half)


def _saturate(x: Value, unit: float) -> Value:
    """Limits an exponent to just beyond where the result is zero or infinite."""
    form = format_of(x)
    return clamp(x, -(form.bias + form.fraction_bits + 2) * unit, (form.bias + 2) * unit)


def exp(x: Value) -> Value:
    return _scale(*_reduce(_saturate(x, LN2), 2 * format_of(x).bias))


def exp2(x: Value) -> Value:
    form, x = format_of(x), _saturate(x, 1)
    shifter = form.shifter + 2 * form.bias
    shifted = x + shifter
    return _scale(_small_expm1((x - (shifted - shifter)) * LN2), as_bits(shifted))


def exp_of_sum(x: Value, tail: Value) -> Value:
    """e^(x + tail) for a tiny tail, precisely enough that a result which a float can hold comes out exactly."""
    tail = (absolute(x) < 1000).select(tail, 0)
    x = _saturate(x, LN2)
    n, exponent = _nearest_multiple(x, 2 * format_of(x).bias)
    high, low = LN2_PIECES[x.type.bits]
    r, error = exact_sum(multiply_add(n, -high, x), multiply_add(n, -low, tail))
    return _scale(r + multiply_add(r * r, polynomial(r, EXPM1[x.type.bits]), error), exponent)


def exp_for_single(x: Value) -> Value:
    """e^x of a float64, with just the range and precision for rounding it to float32."""
    x = clamp(x, -110, 90)
    n, exponent = _nearest_multiple(x, format_of(x).bias)
    r, scale = multiply_add(n, -LN2, x), power_of_two(exponent)
    return polynomial(r, (1, 1, *EXPM1[32])) * scale


def _scaled_expm1(x: Value, halvings: int) -> Value:
    """(e^x - 1) / 2^halvings, provided that 2^(n - halvings) is a normal number."""
    fraction, exponent = _reduce(x, format_of(x).bias - halvings)
    scale = power_of_two(exponent)
    return multiply_add(fraction, scale, scale - 0.5**halvings)


def _unless_tiny(x: Value, result: Value) -> Value:
    """For functions that start as x, this keeps the sign of a zero and the last bits of a denormal."""
    return (absolute(x) < 2.0**-60).select(x, result)


def expm1(x: Value) -> Value:
    return _unless_tiny(x, _scaled_expm1(clamp(x, -50, (format_of(x).bias + 1.2) * LN2), 1) * 2)


def _hyperbolic_size(x: Value) -> Value:
    """|x|, limited to where half of e^x overflows but a quarter of it does not."""
    return x.coerce((format_of(x).bias + 2.2) * LN2).minimum(absolute(x))


def sinh(x: Value) -> Value:
    quarter = _scaled_expm1(_hyperbolic_size(x), 2)
    half = quarter + quarter
    return _unless_tiny(x, copysign(half + quarter / (half + 0.5), x))


def cosh(x: Value) -> Value:
    fraction, exponent = _reduce(_hyperbolic_size(x), format_of(x).bias - 2)
    scale = power_of_two(exponent)
    quarter = multiply_add(fraction, scale, scale)
    return multiply_add(quarter, 2, 0.125 / quarter)


def tanh(x: Value) -> Value:
    grown = _scaled_expm1(x.coerce(40).minimum(absolute(x + x)), 0)
    return copysign(grown / (grown + 2), x)
