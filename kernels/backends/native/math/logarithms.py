"""Functions built on log(2^k m) = k log(2) + 2 atanh((m - 1) / (m + 1)), where m is near 1."""

import math
import struct
from fractions import Fraction

from sot_kernels.backends.native.llvm.values import Value
from sot_kernels.backends.native.math.arithmetic import (
    exact_product,
    exact_sum,
    multiply_add,
    pieces,
    polynomial,
    subtract_product,
)
from sot_kernels.backends.native.math.coefficients import LOG, POWER_LOG
from sot_kernels.backends.native.math.exponentials import LN2, LN2_PIECES, exp_of_sum
from sot_kernels.backends.native.math.ieee import absolute, as_bits, as_float, copysign, format_of, sqrt

_LOG10_2 = Fraction("0.30102999566398119521373889472449302676818988146")
_LOG10_2_PIECES = {32: pieces(_LOG10_2, 15, 24), 64: pieces(_LOG10_2, 42, 53)}
_ROOT_HALF_BITS = {
    32: int.from_bytes(struct.pack(">f", math.sqrt(0.5))),
    64: int.from_bytes(struct.pack(">d", math.sqrt(0.5))),
}


def _split_normal(x: Value) -> tuple[Value, Value]:
    """k and m for a positive normal number, with sqrt(1/2) <= m < sqrt(2). Both are finite for any x."""
    (width, bias), root_half = format_of(x), _ROOT_HALF_BITS[x.type.bits]
    bits = as_bits(x) + ((bias << width) - root_half)
    # Before AVX-512 no instruction converts int64 lanes, so the exponent becomes the fraction of 2^width.
    k = as_float(bits >> width | bias + width << width) - (2.0**width + bias)
    return k, as_float((bits & (1 << width) - 1) + root_half)


def split(x: Value) -> tuple[Value, Value]:
    """k and m for any positive finite number."""
    form = format_of(x)
    denormal = x < form.smallest_normal
    k, m = _split_normal(denormal.select(x * 2.0**form.fraction_bits, x))
    return k - denormal.select(x.coerce(form.fraction_bits), 0), m


def _at_ends(x: Value, k: Value) -> Value:
    """k, or the logarithm itself where that is infinite or x is NaN."""
    return x.eq(0).select(-math.inf, (x < math.inf).select(k, x))


def _anywhere(x: Value, k: Value) -> Value:
    """Special values travel in k, which is needed last, so that choosing them adds no latency."""
    return (x < 0).select(math.nan, _at_ends(x, k))


def _log_near_one(m: Value) -> Value:
    # As 2s = f - sf, the leading term is exact and the error of s reaches only a correction.
    f = m - 1
    s = f / (m + 1)
    square = s * s
    return multiply_add(s, multiply_add(square, polynomial(square, LOG[m.type.bits]), -f), f)


def _add_multiple(k: Value, unit: list[float], rest: Value) -> Value:
    return multiply_add(k, unit[0], multiply_add(k, unit[1], rest))


def log(x: Value) -> Value:
    k, m = split(x)
    return _add_multiple(_anywhere(x, k), LN2_PIECES[x.type.bits], _log_near_one(m))


def log2(x: Value) -> Value:
    k, m = split(x)
    return multiply_add(_log_near_one(m), 1 / LN2, _anywhere(x, k))


def log10(x: Value) -> Value:
    k, m = split(x)
    return _add_multiple(_anywhere(x, k), _LOG10_2_PIECES[x.type.bits], _log_near_one(m) * math.log10(math.e))


def log_of_sum(x: Value, tail: Value, doublings: Value | None = None) -> Value:
    """log(2^doublings (x + tail)), where x is not denormal and the tail is a rounding error."""
    k, m = _split_normal(x)
    k = k if doublings is None else k + doublings
    correction = (tail / x).maximum(-1)  # The ratio is NaN where the result must be infinite.
    return _add_multiple(_anywhere(x, k), LN2_PIECES[x.type.bits], _log_near_one(m) + correction)


def _log1p(x: Value, doublings: Value | None = None) -> Value:
    total = x + 1
    return log_of_sum(total, x - (total - 1), doublings)


def log1p(x: Value) -> Value:
    return copysign(_log1p(x), x)


def logaddexp(a: Value, b: Value) -> Value:
    larger, smaller = a.maximum(b), b.minimum(a)
    # The exponential would magnify the gap's rounding error by the size of the gap.
    gap = smaller - larger
    rounded_smaller = gap + larger
    error = (smaller - rounded_smaller) + (rounded_smaller - gap - larger)
    tied = a.eq(b)  # Equal infinities have no difference.
    return larger + _log1p(tied.select(1, exp_of_sum(gap, error)))


def _log1p_or_doubled(moderate: Value, x: Value) -> Value:
    """log1p(moderate), or log(2x) where x is so large that `moderate` might have overflowed."""
    large = x > 2.0 ** format_of(x).fraction_bits
    return _log1p(large.select(x, moderate), large.select(x.coerce(1), 0))


def arcsinh(x: Value) -> Value:
    size, square = absolute(x), x * x
    return copysign(_log1p_or_doubled(size + square / (sqrt(square + 1) + 1), size), x)


def arccosh(x: Value) -> Value:
    excess = (x < 1).select(math.nan, x - 1)
    return _log1p_or_doubled(excess + sqrt(multiply_add(excess, excess, excess + excess)), x)


def arctanh(x: Value) -> Value:
    size = absolute(x)
    return copysign(_log1p((size + size) / (1 - size)) * 0.5, x)


def log_for_single(x: Value) -> Value:
    """The logarithm, to 34 bits, of a float64 that holds the absolute value of a float32."""
    k, m = _split_normal(x)
    s = (m - 1) / (m + 1)
    series = polynomial(s * s, [2 * term for term in (1, 1 / 3, *POWER_LOG[32])])
    return multiply_add(s, series, _at_ends(x, k) * LN2)


def precise_half_log(x: Value) -> tuple[Value, Value]:
    """Half the logarithm of a float64 that is not negative, as a sum that is good to 63 bits."""
    k, m = split(x)
    f, inverse = m - 1, 1 / (m + 1)
    s = f * inverse
    s_error = subtract_product(multiply_add(s, -2, f), s, f) * inverse

    # atanh(s) = s + s^3 (1/3 + s^2 P(s^2)), in which only the last term may be rounded.
    square, square_error = exact_product(s, s)
    cube, cube_error = exact_product(square, s)
    third, third_error = pieces(Fraction(1, 3), 53, 53)
    factor, factor_error = exact_sum(x.coerce(third), square * polynomial(square, POWER_LOG[64]))
    rest, error = exact_product(cube, factor)
    error = multiply_add(multiply_add(square_error, s, cube_error), factor, error)
    error = multiply_add(cube, factor_error + third_error, error)
    error = multiply_add(s_error, polynomial(square, (1, 1, 1)), error)

    high, low = LN2_PIECES[64]
    leading, leading_error = exact_sum(k * (high / 2), s)
    total, total_error = exact_sum(leading, rest)
    return _at_ends(x, total), multiply_add(k, low / 2, leading_error) + error + total_error
