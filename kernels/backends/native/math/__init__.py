"""Inline vector code for every elementwise primitive."""

from sot_kernels.backends.native.math.complexes import Complex, Number
from sot_kernels.backends.native.math.lowering import lower

__all__ = ["Complex", "Number", "lower"]
