"""Powers and roots of floats."""

import math

from sot_kernels.backends.native.llvm.values import F32, F64, Value
from sot_kernels.backends.native.math.arithmetic import exact_product, multiply_add, polynomial, upper_half
from sot_kernels.backends.native.math.coefficients import CBRT
from sot_kernels.backends.native.math.exponentials import exp_for_single, exp_of_sum
from sot_kernels.backends.native.math.ieee import (
    absolute,
    as_bits,
    as_float,
    clamp,
    copysign,
    format_of,
    is_single,
    isfinite,
    isinf,
    power_of_two,
    rint,
    sqrt,
)
from sot_kernels.backends.native.math.integers import repeated_product
from sot_kernels.backends.native.math.literals import known_float
from sot_kernels.backends.native.math.logarithms import log_for_single, precise_half_log, split


def power(x: Value, y: Value) -> Value:
    exponent = known_float(y)
    if exponent in (0, 1, 2, 3, 4, -1, -2):  # These take at most three roundings.
        return repeated_product(1 / x if exponent < 0 else x, int(abs(exponent)))
    if exponent in (0.5, 1.5, -0.5, -1.5):
        return _half_integer_power(x, exponent)
    size = _positive_power(absolute(x), y)
    whole, half = rint(y).eq(y), y * 0.5
    signed = (whole & rint(half).ne(half)).select(copysign(size, x), size)
    undefined = (x < 0) & (x > -math.inf) & ~whole
    return (y.eq(0) | x.eq(1)).select(1, undefined.select(math.nan, signed))


def _half_integer_power(x: Value, exponent: float) -> Value:
    base = x.eq(-math.inf).select(math.inf, x + 0)  # Unlike sqrt, pow drops the sign of -0 and of -inf.
    root = sqrt(base) if exponent > 0 else 1 / sqrt(base)
    return root * base if exponent > 1 else root / base if exponent < -1 else root


def _positive_power(x: Value, y: Value) -> Value:
    # Past this limit the result is 0, 1 or infinite already, and a finite y makes 1^inf come out as 1.
    y = clamp(y, -(2.0**70), 2.0**70)
    if is_single(x):
        return exp_for_single(log_for_single(x.to(F64)) * y.to(F64)).to(F32)
    half_log, tail = precise_half_log(x)
    twice = y + y
    product, error = exact_product(half_log, twice)
    return exp_of_sum(product, multiply_add(tail, twice, error))


def cbrt(x: Value) -> Value:
    form = format_of(x)
    k, m = split(absolute(x))
    shifter = form.shifter + form.bias
    third = multiply_add(k, 1 / 3, shifter)
    cube = m * power_of_two(as_bits(multiply_add(third - shifter, -3, k) + shifter))
    root = polynomial(cube, CBRT[32])
    for _ in range(1 if is_single(x) else 2):
        # Halley's step triples the number of correct bits. An exact square keeps perfect cubes exact.
        root = upper_half(root)
        excess = multiply_add(root * root, root, -cube)
        root -= root * excess / multiply_add(excess, 2, cube * 3)
    return (isfinite(x) & x.ne(0)).select(copysign(root * power_of_two(as_bits(third)), x), x)


def hypot(a: Value, b: Value) -> Value:
    form = format_of(a)
    larger = clamp(absolute(a).maximum(absolute(b)), form.smallest_normal, 2.0 ** (form.bias - 1))
    unit = as_bits(larger) & -1 << form.fraction_bits
    inverse = as_float((2 * form.bias << form.fraction_bits) - unit)
    x, y = a * inverse, b * inverse
    # Not fused, so that the order of the operands does not matter.
    return (isinf(a) | isinf(b)).select(math.inf, sqrt(x * x + y * y) * as_float(unit))
