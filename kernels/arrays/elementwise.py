"""Applies an elementwise primitive, with broadcasting and NumPy's choice of memory order."""

from collections.abc import Sequence
from typing import Any

from kernels.arrays.convert import asarray, broadcast_shapes, numeric, operand, stretched, weak_type
from kernels.arrays.symbolic import Array, Scalar, as_sizes
from kernels.ir.builder import current
from kernels.ir.graph import Operand
from kernels.ir.layout import iteration_order
from kernels.ir.views import DType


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
