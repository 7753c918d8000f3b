"""Inline vector code for every elementwise primitive."""

from kernels.backends.native.math.complexes import Complex, Number
from kernels.backends.native.math.lowering import lower

__all__ = ["Complex", "Number", "lower"]
