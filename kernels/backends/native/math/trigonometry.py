"""The circular functions and their inverses."""

import math
from fractions import Fraction
from typing import NamedTuple

from sot_kernels.backends.native.llvm.values import F64, Type, Value
from sot_kernels.backends.native.math import libm
from sot_kernels.backends.native.math.arithmetic import has_fma, multiply_add, pieces, polynomial
from sot_kernels.backends.native.math.coefficients import ARCSIN, ARCTAN, COS, COT, SIN
from sot_kernels.backends.native.math.ieee import (
    absolute,
    as_bits,
    copysign,
    flip_sign,
    format_of,
    signbit,
    sqrt,
)

_HALF_PI = Fraction("1.5707963267948966192313216916397514420985846996875529104874723")

# By float width and by whether there is FMA: the largest argument, and pieces of pi/2 that suffice up to it.
# Without FMA, a piece must be so short that its product with the number of quarter turns is exact.
_REDUCTIONS = {
    (32, True): (2.0**20, pieces(_HALF_PI, 24, 24, 24)),
    (64, True): (2.0**40, pieces(_HALF_PI, 53, 53, 53)),
    (32, False): (2.0**20, pieces(_HALF_PI, 33, 53)),
    (64, False): (2.0**20, pieces(_HALF_PI, 33, 33, 33, 53)),
}


class Angle(NamedTuple):
    """`x`, whose size is a number of quarter turns plus a rest, unless it is too large to be reduced."""

    x: Value
    turns: Value  # Only its lowest bits count.
    rest: Value
    too_large: Value

    @staticmethod
    def of(x: Value) -> "Angle":
        limit, parts = _REDUCTIONS[x.type.bits, has_fma(x)]
        size = absolute(x)
        rest = size if has_fma(x) else size.to(F64)
        shifter = format_of(rest).shifter
        shifted = multiply_add(rest, 2 / math.pi, shifter)
        count = shifted - shifter
        for part in parts:
            rest = multiply_add(count, -part, rest)
        return Angle(x, as_bits(shifted).to(Type("u", x.type.bits)), rest.to(x.type), size > limit)

    def sin_and_cos(self) -> tuple[Value, Value]:
        """Whichever goes unused costs nothing at run time."""
        square, odd, to_top = self.rest * self.rest, self._is_odd(), self.x.type.bits - 2
        sine, cosine = _odd_series(self.rest, square, SIN), _even_series(square, COS)
        return (
            flip_sign(odd.select(cosine, sine), (self.turns << to_top) ^ as_bits(self.x)),
            flip_sign(odd.select(sine, cosine), (self.turns + 1) << to_top),
        )

    def tan(self) -> Value:
        # The series of x cot(x) converges twice as fast as that of tan(x).
        odd, run = self._is_odd(), _even_series(self.rest * self.rest, COT)
        slope = odd.select(-run, self.rest) / odd.select(self.rest, run)
        return flip_sign(slope, as_bits(self.x))

    def _is_odd(self) -> Value:
        return signbit(self.turns << self.x.type.bits - 1)


def _odd_series(x: Value, square: Value, coefficients: dict[int, tuple[float, ...]]) -> Value:
    return multiply_add(x * square, polynomial(square, coefficients[x.type.bits]), x)


def _even_series(square: Value, coefficients: dict[int, tuple[float, ...]]) -> Value:
    return multiply_add(square, polynomial(square, coefficients[square.type.bits]), 1)


def sin(x: Value) -> Value:
    angle = Angle.of(x)
    return libm.patch(angle.sin_and_cos()[0], angle.too_large, "sin", x)


def cos(x: Value) -> Value:
    angle = Angle.of(x)
    return libm.patch(angle.sin_and_cos()[1], angle.too_large, "cos", x)


class SharedAngles:
    """Reduces an angle once for its sine and its cosine. It serves one straight run of code."""

    def __init__(self) -> None:
        self._known: dict[str, tuple[Value, dict[str, Value]]] = {}

    def lower(self, op: str, x: Value) -> Value:
        """The primitive is `sin` or `cos`."""
        if str(x) not in self._known:
            angle = Angle.of(x)
            self._known[str(x)] = angle.too_large, dict(zip(("sin", "cos"), angle.sin_and_cos()))
        too_large, results = self._known[str(x)]
        return libm.patch(results[op], too_large, op, x)


def tan(x: Value) -> Value:
    angle = Angle.of(x)
    return libm.patch(angle.tan(), angle.too_large, "tan", x)


def _folded_arcsin(x: Value) -> tuple[Value, Value]:
    """Whether |x| exceeds 1/2; if so half of arccos |x|, which is arcsin sqrt((1 - |x|) / 2), and else arcsin |x|."""
    size = absolute(x)
    folded = size > 0.5
    square = (x * x).minimum(multiply_add(size, -0.5, 0.5))
    return folded, _odd_series(folded.select(sqrt(square), size), square, ARCSIN)


def arcsin(x: Value) -> Value:
    folded, angle = _folded_arcsin(x)
    return copysign(folded.select(multiply_add(angle, -2, math.pi / 2), angle), x)


def arccos(x: Value) -> Value:
    folded, angle = _folded_arcsin(x)
    start = folded.select((x < 0).select(x.coerce(math.pi), 0), math.pi / 2)
    return multiply_add(angle, flip_sign(folded.select(x.coerce(2), -1), as_bits(x)), start)


def _first_quadrant(rise: Value, run: Value) -> Value:
    """arctan(rise / run) with one division. Neither is negative, not both are zero, and their sum is finite."""
    steep = rise > run
    smaller, larger = run.minimum(rise), rise.maximum(run)
    # Turning back by an eighth brings a ratio above 1/2 to one above -1/3, and the difference is exact.
    turned = smaller + smaller > larger
    ratio = (smaller - turned.select(larger, 0)) / (larger + turned.select(smaller, 0))
    angle = _odd_series(ratio, ratio * ratio, ARCTAN) + turned.select(rise.coerce(math.pi / 4), 0)
    return steep.select(math.pi / 2 - angle, angle)


def arctan(x: Value) -> Value:
    return copysign(_first_quadrant(absolute(x), x.coerce(1)), x)


def finite_arctan2(y: Value, x: Value) -> Value:
    """For coordinates whose sizes have a finite sum."""
    rise = absolute(y)
    angle = _first_quadrant(rise, (x.eq(0) & rise.eq(0)).select(1, absolute(x)))
    return copysign(signbit(x).select(math.pi - angle, angle), y)


def arctan2(y: Value, x: Value) -> Value:
    return libm.patch(finite_arctan2(y, x), (absolute(x) + absolute(y)).eq(math.inf), "atan2", y, x)
