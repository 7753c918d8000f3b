"""The derivatives of the elementwise ops.

`PARTIALS` has a function for each operand. It names the values that it needs, among the operands `x`, `y` and `z` and
the result `out`, and only those are recorded. It gives the partial derivative or, if it also takes `g`, the adjoint.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from sot_kernels.arrays.convert import result_type
from sot_kernels.arrays.elementwise import elementwise, from_parts, parts
from sot_kernels.arrays.symbolic import Scalar
from sot_kernels.derivatives.emitting import Emitter
from sot_kernels.ir.builder import current
from sot_kernels.ir.graph import BOOL

# Their results are constant between steps.
STEPWISE = frozenset({"floor", "ceil", "trunc", "rint", "sign", "floor_divide"})


def where(condition: Any, yes: Any, no: Any) -> Any:
    """Unlike `np.where`, it gives a scalar for scalars."""
    dtype = result_type(yes, no)
    return elementwise("where", [condition, yes, no], [BOOL, dtype, dtype], dtype)


def conj(x: Any) -> Any:
    return np.conjugate(x) if x.dtype.kind == "c" else x


def times(g: Any, factor: Any) -> Any:
    """Multiplies an adjoint by a partial derivative. A zero adjoint stays zero, whatever the other is."""
    if isinstance(factor, float):
        return g * factor
    return g * conj(factor) if _is_ordinary(factor) else _zero_with(g, g * conj(factor))


def over(g: Any, divisor: Any) -> Any:
    return g / conj(divisor) if _is_ordinary(divisor) else _zero_with(g, g / conj(divisor))


def _zero_with(g: Any, product: Any) -> Any:
    """A value that the result does not use, such as the other side of a `where`, must add no NaN."""
    if _is_ordinary(g):
        return product
    # A product that is truly zero still has a derivative by `g`.
    is_unused = (g == 0) & np.isnan(product) if is_nested() else g == 0
    return where(is_unused, 0, product)


def is_nested() -> bool:
    """Returns whether what a rule computes will be differentiated in turn."""
    emitter = current()
    assert isinstance(emitter, Emitter)
    return emitter.region.is_nested


def _constant(value: Any) -> Any:
    return value.operand if isinstance(value, Scalar) and isinstance(value.operand, np.generic) else None


def _is_ordinary(value: Any) -> bool:
    return (known := _constant(value)) is not None and bool(np.isfinite(known) and known != 0)


def _share(g: Any, wins: Any, ties: Any) -> Any:
    """Equal candidates get half each."""
    return where(wins, g, where(ties, 0.5 * g, 0))


def _by_base(x: Any, y: Any) -> Any:
    if (known := _constant(y)) is not None and known in (0, 1, 2):
        return 2 * x if known == 2 else float(known.real)
    lower = np.power(x, y - 1)
    return y * lower if known is not None else where((y == 0) & (x == 0), 0, y * lower)


def _square(g: Any, x: Any) -> Any:
    """A square is flat at zero even under a root, so a length of zero has the derivative 0, as `abs` has."""
    product = g * conj(2 * x)
    if _is_ordinary(g):
        return product
    is_flat = (g == 0) | (x == 0)
    return where(is_flat & np.isnan(product) if is_nested() else is_flat, 0, product)


def _absolute(g: Any, x: Any) -> Any:
    return g * np.sign(x) if x.dtype.kind != "c" and _is_ordinary(g) else times(g, _direction(conj(x)))


def _direction(x: Any) -> Any:
    return x / where(x == 0, 1, abs(x)) if x.dtype.kind == "c" else np.sign(x)


def _leg(side: Any, length: Any) -> Any:
    return side / where(length == 0, 1, length)


def _turn(side: Any, x: Any, y: Any) -> Any:
    length = np.hypot(x, y)
    return side / length / length


def _clipped(g: Any, x: Any, y: Any, z: Any, which: int) -> Any:
    """As for `minimum(maximum(x, y), z)`."""
    raised = np.maximum(x, y)
    if which == 2:
        return _share(g, z < raised, z == raised)
    return _share(_share(g, raised < z, raised == z), x > y if which == 0 else y > x, x == y)


def _unchanged(g: Any) -> Any:
    return g


_CLIP = (
    lambda g, x, y, z: _clipped(g, x, y, z, 0),
    lambda g, x, y, z: _clipped(g, x, y, z, 1),
    lambda g, x, y, z: _clipped(g, x, y, z, 2),
)

PARTIALS: dict[str, tuple[Callable[..., Any] | None, ...]] = {
    "cast": (_unchanged,),
    "positive": (_unchanged,),
    "negative": (lambda g: -g,),
    "add": (_unchanged, _unchanged),
    "subtract": (_unchanged, lambda g: -g),
    "multiply": (lambda y: y, lambda x: x),
    "divide": (lambda g, y: over(g, y), lambda g, y, out: over(times(-g, out), y)),
    "reciprocal": (lambda out: -out * out,),
    "square": (_square,),
    "scalar_square": (_square,),
    "sqrt": (lambda g, out: over(g, 2 * out),),
    "cbrt": (lambda g, out: over(g, 3 * out * out),),
    "power": (_by_base, lambda x, out: out * np.log(where(x == 0, 1, x))),
    "hypot": (lambda x, out: _leg(x, out), lambda y, out: _leg(y, out)),
    "exp": (lambda out: out,),
    "exp2": (lambda out: out * math.log(2),),
    "expm1": (lambda x: np.exp(x),),
    "log": (lambda g, x: over(g, x),),
    "log2": (lambda g, x: over(g, x * math.log(2)),),
    "log10": (lambda g, x: over(g, x * math.log(10)),),
    "log1p": (lambda g, x: over(g, 1 + x),),
    "logaddexp": (lambda x, out: np.exp(x - out), lambda y, out: np.exp(y - out)),
    "sin": (lambda x: np.cos(x),),
    "cos": (lambda x: -np.sin(x),),
    "tan": (lambda out: 1 + out * out,),
    "arcsin": (lambda g, x: over(g, np.sqrt((1 - x) * (1 + x))),),
    "arccos": (lambda g, x: over(-g, np.sqrt((1 - x) * (1 + x))),),
    "arctan": (lambda g, x: over(g, 1 + x * x),),
    "arctan2": (lambda x, y: _turn(y, x, y), lambda x, y: _turn(-x, x, y)),
    "sinh": (lambda x: np.cosh(x),),
    "cosh": (lambda x: np.sinh(x),),
    "tanh": (lambda out: (1 - out) * (1 + out),),
    "arcsinh": (lambda g, x: over(g, np.sqrt(1 + x * x)),),
    "arccosh": (lambda g, x: over(g, np.sqrt(x - 1) * np.sqrt(x + 1)),),
    "arctanh": (lambda g, x: over(g, (1 - x) * (1 + x)),),
    "deg2rad": (lambda: math.pi / 180,),
    "radians": (lambda: math.pi / 180,),
    "rad2deg": (lambda: 180 / math.pi,),
    "degrees": (lambda: 180 / math.pi,),
    "absolute": (_absolute,),
    "fabs": (_absolute,),
    "copysign": (lambda x, out: where(np.signbit(x) == np.signbit(out), 1.0, -1.0), None),
    "heaviside": (None, lambda g, x: where(x == 0, g, 0)),
    "remainder": (_unchanged, lambda x, y, out: np.rint((out - x) / y)),
    "fmod": (_unchanged, lambda x, y, out: np.rint((out - x) / y)),
    "maximum": (lambda g, x, y: _share(g, ~(x <= y), x == y), lambda g, x, y: _share(g, ~(y <= x), x == y)),
    "minimum": (lambda g, x, y: _share(g, ~(x >= y), x == y), lambda g, x, y: _share(g, ~(y >= x), x == y)),
    "fmax": (
        lambda g, x, y: _share(g, (x > y) | np.isnan(y), x == y),
        lambda g, x, y: _share(g, (y > x) | np.isnan(x), x == y),
    ),
    "fmin": (
        lambda g, x, y: _share(g, (x < y) | np.isnan(y), x == y),
        lambda g, x, y: _share(g, (y < x) | np.isnan(x), x == y),
    ),
    "clip": _CLIP,
    "clip_between_arrays": _CLIP,
    "where": (None, lambda g, x: where(x, g, 0), lambda g, x: where(x, 0, g)),
    "conjugate": (lambda g: conj(g),),
    "real": (_unchanged,),
    "imag": (lambda g: from_parts(np.zeros_like(g) if g.ndim else Scalar(g.dtype.type(0)), g),),
    "complex": (lambda g: parts(g)[0], lambda g: parts(g)[1]),
}


def adjoint(partial: Callable[..., Any] | None, g: Any, value_of: Callable[[str], Any]) -> Any:
    """Applies one function of the table."""
    if partial is None:
        return None
    names = partial.__code__.co_varnames[: partial.__code__.co_argcount]
    found = partial(*(g if name == "g" else value_of(name) for name in names))
    return found if "g" in names else times(g, found)
