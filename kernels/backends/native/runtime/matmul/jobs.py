"""The record that describes a product to the code for general products."""

from sot_kernels.backends.native.llvm.module import Function
from sot_kernels.backends.native.llvm.values import PTR, Value
from sot_kernels.backends.native.runtime.matmul.product import Product, Size
from sot_kernels.backends.native.runtime.records import Field

# The product.
A, B, OUT = (Field(offset, PTR) for offset in range(0, 24, 8))
M, N, K, RANK, A_ROW, A_COLUMN, B_ROW, B_COLUMN, OUT_ROW = map(Field, range(24, 96, 8))

# The plan: the depth of a slice, the grid of blocks, and each worker's part of the scratch memory.
SCRATCH = Field(96, PTR)
DEPTH, ROW_BLOCKS, COLUMN_BLOCKS, WORKER_BYTES, PANELS_BYTES = map(Field, range(104, 144, 8))

# A product with no batch may have these. Each pointer to a function is null if it does not.
# Where `a` is read through tables, A moves along the table of its columns.
INDIRECT_STRIP, A_BASE, A_ROWS = INDIRECT = tuple(Field(offset, PTR) for offset in range(144, 168, 8))
EPILOGUE, EPILOGUE_ARGUMENTS = Field(168, PTR), Field(176, PTR)
UPPER = Field(184)  # Unless it is 0, tiles that lie wholly below the diagonal are left out.

# Each axis of the batch.
COUNT, A_STEP, B_STEP, OUT_STEP = map(Field, range(0, 32, 8))
_AXES, _AXIS_BYTES = 192, 32


def describe(fn: Function, product: Product) -> Value:
    """A job with no plan yet. Running it changes it."""
    a, b, out = product.matrices
    job = fn.allocate(f"[{_AXES + _AXIS_BYTES * len(product.batch)} x i8]", 8)
    fields: dict[Field, Size] = {M: product.m, N: product.n, K: product.k, RANK: len(product.batch)}
    fields |= {A: a.pointer, A_ROW: a.row_stride, A_COLUMN: a.column_stride}
    fields |= {B: b.pointer, B_ROW: b.row_stride, B_COLUMN: b.column_stride}
    fields |= {OUT: out.pointer, OUT_ROW: out.row_stride, INDIRECT_STRIP: 0, EPILOGUE: 0, UPPER: 0}
    for field, value in fields.items():
        field.set(job, value)
    axes = zip(product.batch, a.batch_strides, b.batch_strides, out.batch_strides, strict=True)
    for index, values in enumerate(axes):
        for field, value in zip((COUNT, A_STEP, B_STEP, OUT_STEP), values):
            field.set(axis(job, index), value)
    return job


def axis(job: Value, index: Size) -> Value:
    return job + (index * _AXIS_BYTES + _AXES)
