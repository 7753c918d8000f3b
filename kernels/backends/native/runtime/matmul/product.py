"""Describes a matrix product to the code that emits it."""

from typing import NamedTuple

from sot_kernels.backends.native.llvm.module import Function
from sot_kernels.backends.native.llvm.values import I64, U64, Type, Value

Size = int | Value  # An int is known at compile time.


class Matrix(NamedTuple):
    """Strides are in bytes, have any sign and may be 0."""

    pointer: Value
    row_stride: Size
    column_stride: Size
    batch_strides: tuple[Size, ...] = ()


class Tables(NamedTuple):
    """An item lies at `base`, plus the int64 for its row and the one for its column."""

    base: Value
    rows: Value
    columns: Value


class Epilogue(NamedTuple):
    """`function(arguments, row, row_stop, column, column_stop)` runs on each part of the result once it is complete."""

    function: Value
    arguments: Value


class Product(NamedTuple):
    """`out[m, n] = a[m, k] @ b[k, n]`, for each index of the batch."""

    element: Type
    batch: tuple[Size, ...]
    m: Size
    n: Size
    k: Size
    a: Matrix
    b: Matrix
    out: Matrix

    @property
    def matrices(self) -> tuple[Matrix, Matrix, Matrix]:
        return self.a, self.b, self.out


def as_value(fn: Function, size: Size) -> Value:
    return size if isinstance(size, Value) else fn.const(I64, size)


def ceil_div(size: Value, divisor: Size) -> Value:
    return ((size + divisor - 1).to(U64) // divisor).to(I64)
