"""The primitives that compute each element on its own, with broadcasting and NumPy's choice of memory order."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sot_kernels.arrays.broadcasting import broadcast_shapes, stretched
from sot_kernels.arrays.convert import asarray, numeric, operand, weak_type
from sot_kernels.arrays.symbolic import Array, Int, Scalar, as_size, as_sizes
from sot_kernels.ir.builder import current
from sot_kernels.ir.graph import INT, Operand
from sot_kernels.ir.layout import iteration_order
from sot_kernels.ir.views import DType


def elementwise(op: str, values: Sequence[Any], dtypes: Sequence[DType], result: DType) -> Array | Scalar:
    """Each value is cast to its dtype first. If none has an axis, the result is a scalar."""
    values = [value if weak_type(value) else numeric(value) for value in values]
    arrays = [value for value in values if isinstance(value, Array) and value.ndim]
    shape = as_sizes(broadcast_shapes(*(array.shape for array in arrays)))
    operands: list[Operand] = []
    for value, dtype in zip(values, dtypes):
        if isinstance(value, Array) and value.ndim:
            operands.append(stretched(asarray(value, dtype), shape).memory)
        else:
            operands.append(operand(value, dtype, shape))
    if not arrays:
        return Scalar(current().scalar(op, result, *operands))
    order = iteration_order([stretched(array, shape).memory for array in arrays], len(shape))
    return Array(current().buffer(op, result, shape, operands, order))


def iota(count: Int) -> Array:
    """`arange(count)` for a count that is known not to be negative."""
    return Array(current().buffer("iota", INT, (as_size(count),)))


def parts(z: Any) -> tuple[Any, Any]:
    """The real and imaginary parts of complex values. Unlike the views `.real` and `.imag`, they fuse."""
    real = np.finfo(z.dtype).dtype
    return elementwise("real", [z], [z.dtype], real), elementwise("imag", [z], [z.dtype], real)


def from_parts(real: Any, imag: Any) -> Any:
    return elementwise("complex", [real, imag], [real.dtype] * 2, np.result_type(real.dtype, 1j))


def plain_product(a: Any, b: Any) -> Any:
    """Of two complex values of one dtype, as Python, NumPy's scalars and `power` form it. `multiply` is fused."""
    (p, q), (r, s) = parts(a), parts(b)
    return from_parts(p * r - q * s, p * s + q * r)
