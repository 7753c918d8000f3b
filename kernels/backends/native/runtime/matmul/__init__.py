"""Matrix products of floats, in generated code that needs no BLAS."""

from typing import Any

import numpy as np

from kernels.backends.native.llvm.module import Function
from kernels.backends.native.llvm.values import BOOL, Type, Value
from kernels.backends.native.runtime.matmul import general, small
from kernels.backends.native.runtime.matmul.product import Matrix, Product, Size

__all__ = ["Matrix", "matmul"]


def matmul(
    fn: Function,
    dtype: np.dtype[Any],
    batch: tuple[Size, ...],
    m: Size,
    n: Size,
    k: Size,
    a: Matrix,
    b: Matrix,
    out: Matrix,
) -> Value:
    """Emits `out = a @ b` for float32 or float64, and returns whether there was memory for it.

    The code must hold the GIL, which a large product releases. Each row of `out` is contiguous, and `out` overlaps
    neither operand. The order of each sum depends on the sizes alone, never on strides or the thread count.
    """
    product = Product(Type.of(np.dtype(dtype)), batch, m, n, k, a, b, out)
    pieces = small.pieces(product)
    if pieces is None:
        return general.multiply(fn, product)
    for piece in pieces:
        small.multiply(fn, piece)
    return fn.const(BOOL, 1)
