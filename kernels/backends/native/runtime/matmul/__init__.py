"""Matrix products of floats, in generated code that needs no BLAS."""

from typing import Any

import numpy as np

from sot_kernels.backends.native.llvm.module import Function
from sot_kernels.backends.native.llvm.values import BOOL, Type, Value
from sot_kernels.backends.native.runtime.matmul import general, small
from sot_kernels.backends.native.runtime.matmul.product import Epilogue, Matrix, Product, Size, Tables

__all__ = ["Epilogue", "Matrix", "Tables", "matmul"]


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
    tables: Tables | None = None,
    epilogue: Epilogue | None = None,
    is_symmetric: bool = False,
) -> Value:
    """Emits `out = a @ b` for float32 or float64, and returns whether there was memory for it.

    The code must hold the GIL, which a large product releases. Each row of `out` is contiguous, and `out` overlaps
    neither operand. The order of each sum depends on the sizes alone, never on strides or the thread count.
    A product with no batch may have `tables`, which take the place of `a`, and an `epilogue`; or else
    it may be known to be symmetric.
    """
    product = Product(Type.of(np.dtype(dtype)), batch, m, n, k, a, b, out)
    pieces = None if tables or epilogue else small.pieces(product)
    if pieces is None:
        return general.multiply(fn, product, tables, epilogue, is_symmetric)
    for piece in pieces:
        small.multiply(fn, piece)
    return fn.const(BOOL, 1)
