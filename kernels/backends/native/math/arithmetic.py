"""Sums, products and polynomials that keep rounding errors small, with or without FMA."""

import math
from collections.abc import Sequence
from fractions import Fraction

from sot_kernels.backends.native.llvm.values import Value
from sot_kernels.backends.native.math.ieee import as_bits, as_float, format_of


def has_fma(x: Value) -> bool:
    return x.fn.module.target.has_fma


def multiply_add(a: Value, b: Value | float, c: Value | float) -> Value:
    """Rounded once or twice, whichever the target does faster."""
    return a.intrinsic("fma", b, c) if has_fma(a) else a * b + c


def pieces(constant: Fraction, *widths: int) -> list[float]:
    """Positive numbers with so many significant bits each, whose sum approaches a positive constant."""
    parts = []
    for width in widths:
        unit = Fraction(2) ** (math.frexp(constant)[1] - width)
        part, constant = divmod(constant, unit)
        parts.append(float(part * unit))
    return parts


def upper_half(x: Value) -> Value:
    """So few leading bits that the product of two such numbers is exact."""
    return as_float(as_bits(x) & -1 << format_of(x).fraction_bits // 2 + 1)


def _halves(x: Value) -> tuple[Value, Value]:
    # Rounding to nearest, unlike truncating, leaves a lower half that is no longer than the upper.
    upper = upper_half(as_float(as_bits(x) + (1 << format_of(x).fraction_bits // 2)))
    return upper, x - upper


def exact_product(a: Value, b: Value) -> tuple[Value, Value]:
    """The rounded product and its error, provided that neither comes near overflow or underflow."""
    product = a * b
    if has_fma(a):
        return product, a.intrinsic("fma", b, -product)
    a_upper, a_lower = _halves(a)
    b_upper, b_lower = (a_upper, a_lower) if a is b else _halves(b)
    return product, a_upper * b_upper - product + a_upper * b_lower + a_lower * b_upper + a_lower * b_lower


def subtract_product(c: Value, a: Value, b: Value) -> Value:
    """`c - a * b` with one rounding, provided that the two nearly cancel."""
    if has_fma(a):
        return (-a).intrinsic("fma", b, c)
    product, error = exact_product(a, b)
    return c - product - error


def exact_sum(large: Value, small: Value) -> tuple[Value, Value]:
    """The rounded sum and its error, provided that `large` is zero or has no smaller an exponent than `small`."""
    total = large + small
    return total, large - total + small


def polynomial(x: Value, coefficients: Sequence[float]) -> Value:
    """The constant term comes first. Horner's rule on pairs of terms halves the chain of dependent instructions."""
    terms = [x.coerce(coefficient) for coefficient in coefficients]
    if len(terms) > 3:
        pairs = [multiply_add(odd, x, even) for even, odd in zip(terms[::2], terms[1::2])]
        terms, x = pairs + terms[2 * len(pairs) :], x * x
    total = terms.pop()
    for term in reversed(terms):
        total = multiply_add(total, x, term)
    return total
