"""The innermost loop of a product: a tile of the result, summed in registers."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from kernels.backends.native.llvm.module import Function, Variable
from kernels.backends.native.llvm.target import Target
from kernels.backends.native.llvm.values import I64, Type, Value
from kernels.backends.native.runtime.matmul.product import Size

# Six rows of two vectors fill 16 registers, and of four vectors fill 32, with room for a row of b and an item of a.
ROWS = 6


class Tiling(NamedTuple):
    element: Type
    lanes: int
    vectors: int

    @staticmethod
    def of(element: Type, target: Target) -> "Tiling":
        return Tiling(element, target.vector_bytes * 8 // element.bits, target.registers // 8)

    @property
    def itemsize(self) -> int:
        return self.element.bits // 8

    @property
    def vector(self) -> Type:
        return self.element.vector(self.lanes)

    @property
    def vector_bytes(self) -> int:
        return self.lanes * self.itemsize

    @property
    def columns(self) -> int:
        return self.lanes * self.vectors

    @property
    def row_bytes(self) -> int:
        return self.columns * self.itemsize

    def first_lanes(self, count: Value, lanes: int) -> Value:
        """A mask. Its indices are as wide as the items, so that no shuffle is needed to apply it."""
        index = Type("i", self.element.bits)
        return count.fn.consts(index, range(lanes)) < count.to(index).splat(lanes)


def sum_tile(
    fn: Function,
    types: Sequence[Type],
    a_rows: Sequence[Value],
    a_step: Size,
    b: Value,
    b_step: Size,
    load_b: Callable[[Value], Sequence[Value]],
    depth: Size,
) -> list[list[Variable]]:
    """For each row of a, its products with `depth` > 0 rows of b, added in order.

    `load_b` takes the address of a row of b and reads it as vectors of the given `types`.
    """
    sums = [[fn.variable(fn.const(type_, 0)) for type_ in types] for _ in a_rows]
    a_offset, b_row = fn.variable(fn.const(I64, 0)), fn.variable(b)
    left = fn.variable(depth if isinstance(depth, Value) else fn.const(I64, depth))
    with fn.forever() as done:
        vectors, offset = load_b(b_row.get()), a_offset.get()
        for a_row, row in zip(a_rows, sums):
            item = (a_row + offset).load(types[0].vector(1))
            splats = {lanes: item.splat(lanes) for lanes in {type_.lanes for type_ in types}}
            for vector, total in zip(vectors, row):
                total.set(_multiply_add(splats[vector.type.lanes], vector, total.get()))
        a_offset.set(offset + a_step)
        b_row.set(b_row.get() + b_step)
        left.set(left.get() - 1)
        fn.jump_if(left.get().eq(0), done)
    return sums


def _multiply_add(x: Value, y: Value, total: Value) -> Value:
    return x.intrinsic("fma", y, total) if x.fn.module.target.has_fma else x * y + total
