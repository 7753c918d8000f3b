"""Complex operations, on separate vectors of real and imaginary parts."""

from typing import NamedTuple

from kernels.backends.native.llvm.values import Value
from kernels.backends.native.math.arithmetic import multiply_add


class Complex(NamedTuple):
    real: Value
    imag: Value


Number = Value | Complex


def multiply(a: Complex, b: Complex) -> Complex:
    """Fused as in NumPy's loop over arrays, so that chaotic iterations take the same course."""
    return Complex(multiply_add(a.real, b.real, -(a.imag * b.imag)), multiply_add(a.real, b.imag, a.imag * b.real))
