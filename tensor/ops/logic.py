"""Comparisons, and ops on truth values and bits."""

from typing import Any

import numpy as np

from tensor.core import Tensor
from tensor.core.arrays import Array
from tensor.ops import reduction
from tensor.ops.arguments import is_label, refuse
from tensor.ops.define import composite, primitive
from tensor.ops.elementwise import binary, unary
from tensor.ops.operands import constant, same_dtype

__all__ = [
    "allclose", "bitwise_and", "bitwise_not", "bitwise_or", "bitwise_xor", "equal", "equal_all", "greater_equal",
    "greater_than", "is_empty", "is_floating_point", "is_integer", "is_tensor", "isclose", "isfinite", "isinf", "isnan",
    "less_equal", "less_than", "logical_and", "logical_not", "logical_or", "logical_xor", "not_equal",
]  # fmt: skip

equal = binary("equal", np.equal)
not_equal = binary("not_equal", np.not_equal)
less_than = binary("less_than", np.less)
less_equal = binary("less_equal", np.less_equal)
greater_than = binary("greater_than", np.greater)
greater_equal = binary("greater_equal", np.greater_equal)
logical_and = binary("logical_and", np.logical_and)
logical_or = binary("logical_or", np.logical_or)
logical_xor = binary("logical_xor", np.logical_xor)
_bitwise_and = binary("bitwise_and", np.bitwise_and)
_bitwise_or = binary("bitwise_or", np.bitwise_or)
_bitwise_xor = binary("bitwise_xor", np.bitwise_xor)

logical_not = unary("logical_not", np.logical_not, floats=False)
_bitwise_not = unary("bitwise_not", np.invert, floats=False)
isnan = unary("isnan", np.isnan, floats=False)
isinf = unary("isinf", np.isinf, floats=False)
isfinite = unary("isfinite", np.isfinite, floats=False)


def bitwise_and(x: Any, y: Any, out: None = None, name: str | None = None) -> Tensor:
    refuse("bitwise_and", "out", not is_label(out))
    return _bitwise_and(x, y)


def bitwise_or(x: Any, y: Any, out: None = None, name: str | None = None) -> Tensor:
    refuse("bitwise_or", "out", not is_label(out))
    return _bitwise_or(x, y)


def bitwise_xor(x: Any, y: Any, out: None = None, name: str | None = None) -> Tensor:
    refuse("bitwise_xor", "out", not is_label(out))
    return _bitwise_xor(x, y)


def bitwise_not(x: Tensor, out: None = None, name: str | None = None) -> Tensor:
    refuse("bitwise_not", "out", not is_label(out))
    return _bitwise_not(x)


@primitive
def _isclose(x: Array, y: Array, *, rtol: float, atol: float, equal_nan: bool) -> Array:
    return np.isclose(x, y, rtol, atol, equal_nan)


def isclose(
    x: Tensor, y: Tensor, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False, name: str | None = None
) -> Tensor:
    same_dtype("isclose", (x, y))
    return _isclose(x, y, rtol=rtol, atol=atol, equal_nan=equal_nan)


def allclose(
    x: Tensor, y: Tensor, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False, name: str | None = None
) -> Tensor:
    return reduction.all(isclose(x, y, rtol, atol, equal_nan))


def equal_all(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    return reduction.all(equal(x, y)) if x._data.shape == y._data.shape else constant(False)


def is_tensor(x: Any) -> bool:
    return isinstance(x, Tensor)


def is_floating_point(x: Tensor) -> bool:
    return bool(x._data.dtype.kind == "f")


def is_integer(x: Tensor) -> bool:
    return bool(x._data.dtype.kind in "iu")


@composite
def is_empty(x: Tensor, name: str | None = None) -> Tensor:
    return constant(bool(x._data.size == 0))
