"""The elementwise operations and reductions that every back end implements."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Primitive:
    """An operation on operands that have already been cast to the dtypes of one of NumPy's loops."""

    reference: Callable[..., Any]
    kinds: str  # The dtype kinds that its last operand may have.
    cost: int  # In additions, roughly. It decides what is recomputed and what runs in parallel.


def _ufuncs(names: str, kinds: str, cost: int) -> dict[str, Primitive]:
    return {name: Primitive(getattr(np, name), kinds, cost) for name in names.split()}


ELEMENTWISE: dict[str, Primitive] = {
    **_ufuncs("add multiply absolute equal not_equal isnan isinf isfinite", "biufc", 1),
    **_ufuncs("logical_and logical_or logical_xor logical_not", "biufc", 1),
    **_ufuncs("subtract negative positive square conjugate", "iufc", 1),
    **_ufuncs("less less_equal greater greater_equal maximum minimum fmax fmin floor ceil trunc", "biuf", 1),
    **_ufuncs("bitwise_and bitwise_or bitwise_xor invert", "biu", 1),
    **_ufuncs("left_shift right_shift", "iu", 1),
    **_ufuncs("sign", "iuf", 2),
    **_ufuncs("fabs rint signbit copysign deg2rad rad2deg radians degrees heaviside", "f", 1),
    **_ufuncs("divide reciprocal sqrt", "fc", 5),
    **_ufuncs("floor_divide remainder fmod", "iuf", 20),
    **_ufuncs("exp log", "fc", 20),
    **_ufuncs("exp2 expm1 log2 log10 log1p cbrt hypot logaddexp", "f", 25),
    **_ufuncs("sin cos tan arcsin arccos arctan arctan2 sinh cosh tanh arcsinh arccosh arctanh", "f", 25),
    # Integer exponents have been checked not to be negative.
    **_ufuncs("power", "iuf", 50),
    # Bounds that are scalars and bounds that are arrays treat signed zeros differently in NumPy.
    "clip": Primitive(np.clip, "biuf", 2),
    "clip_between_arrays": Primitive(np.clip, "biuf", 2),
    # `x ** 2` on a Python float or a NumPy scalar is libm's pow, which is not always `x * x`.
    "scalar_square": Primitive(lambda x: x[()] ** 2, "f", 3),
    "where": Primitive(np.where, "biufc", 1),
    "real": Primitive(np.real, "c", 0),
    "imag": Primitive(np.imag, "c", 0),
    "complex": Primitive(lambda re, im: np.stack([re, im], -1).view(np.result_type(re, 1j))[..., 0], "f", 0),
    # These two take the result's dtype from their node. A bitcast keeps the item's size.
    "cast": Primitive(np.asarray, "biufc", 0),
    "bitcast": Primitive(np.asarray, "iuf", 0),
    # Whether the exact result of int64 operands does not fit.
    "add_overflows": Primitive(lambda a, b: not -(2**63) <= int(a) + int(b) < 2**63, "i", 1),
    "subtract_overflows": Primitive(lambda a, b: not -(2**63) <= int(a) - int(b) < 2**63, "i", 1),
    "multiply_overflows": Primitive(lambda a, b: not -(2**63) <= int(a) * int(b) < 2**63, "i", 1),
}

REDUCTIONS = ("add", "multiply", "maximum", "minimum", "logical_and", "logical_or", "argmax", "argmin")

DTYPES = tuple(map(np.dtype, ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8", "c8", "c16"]))
_NUMBERS = frozenset(dtype.num for dtype in DTYPES)


def is_supported(dtype: np.dtype[Any]) -> bool:
    """By number, since `longlong` equals `int64` but has another scalar type."""
    return dtype.num in _NUMBERS and dtype.isnative and dtype.metadata is None


def apply(op: str, operands: Sequence[Any], dtype: np.dtype[Any]) -> np.ndarray[Any, Any]:
    """What an elementwise primitive means: NumPy's answer, as a new array."""
    with np.errstate(all="ignore"):
        result = np.asarray(ELEMENTWISE[op].reference(*map(np.asarray, operands)))
        return np.array(result.view(dtype) if op == "bitcast" else result, dtype)
