"""Ops between real and complex tensors.

The tape carries the conjugate of a complex tensor's gradient (see `core/tape.py`), and these rules are written for it.
"""

import numpy as np

from tensor.core import Tensor, arrays, describe
from tensor.core.arrays import Array
from tensor.ops.creation import ones_like, zeros_like
from tensor.ops.define import composite, primitive
from tensor.ops.elementwise import atan2, cos, sin, unary
from tensor.ops.operands import floating, same_dtype
from tensor.ops.shape import stack, unbind

__all__ = [
    "angle", "as_complex", "as_real", "complex", "conj", "imag", "is_complex", "isreal", "polar", "real",
    "view_as_complex", "view_as_real",
]  # fmt: skip

conj = unary("conj", np.conjugate, lambda grad: arrays.conjugate(grad), floats=False)
real = unary("real", lambda x: x.real.copy(), lambda grad: grad, floats=False)
_imag = unary("imag", lambda x: x.imag.copy(), lambda grad: grad * -1j, floats=False)


def is_complex(x: Tensor) -> bool:
    return bool(x._data.dtype.kind == "c")


def conjugated(x: Tensor) -> Tensor:
    """Returns a real tensor as it is, where `conj` would copy it."""
    return conj(x) if is_complex(x) else x


def imag(x: Tensor, name: str | None = None) -> Tensor:
    return _imag(x) if is_complex(x) else zeros_like(x)


@primitive
def _complex(x: Array, y: Array) -> Array:
    result = arrays.empty((x + y).shape, np.promote_types(x.dtype, np.complex64))
    result.real[...], result.imag[...] = x, y  # Multiplying by 1j would turn an infinity into a NaN.
    return result


_complex.gradient(x=lambda grad: grad.real, y=lambda grad: -grad.imag)


def complex(real: Tensor, imag: Tensor, name: str | None = None) -> Tensor:
    same_dtype("complex", (real, imag))
    if real._data.dtype.kind != "f":
        raise TypeError(f"complex: the parts must be floats, not {describe(real)}")
    return _complex(real, imag)


def polar(abs: Tensor, angle: Tensor, name: str | None = None) -> Tensor:
    return complex(abs * cos(angle), abs * sin(angle))


def angle(x: Tensor, name: str | None = None) -> Tensor:
    return atan2(imag(x := floating(x)), real(x))


def isreal(x: Tensor, name: str | None = None) -> Tensor:
    return imag(x) == 0 if is_complex(x) else ones_like(x, "bool")


@composite
def as_complex(x: Tensor, name: str | None = None) -> Tensor:
    """Returns a copy in which the last axis, of size 2, has become the real and imaginary parts."""
    if not x.ndim or x._data.shape[-1] != 2:
        raise ValueError(f"as_complex({describe(x)}): the last axis must have size 2")
    first, second = unbind(x, -1)
    return complex(first, second)


def as_real(x: Tensor, name: str | None = None) -> Tensor:
    """Returns a copy with the real and imaginary parts along a new last axis."""
    if not is_complex(x):
        raise TypeError(f"as_real({describe(x)}): the operand must be complex")
    return stack([real(x), imag(x)], -1)


def view_as_complex(input: Tensor) -> Tensor:
    return as_complex(input)


def view_as_real(input: Tensor) -> Tensor:
    return as_real(input)
