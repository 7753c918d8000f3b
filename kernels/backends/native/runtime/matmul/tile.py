"""The innermost loop of a product: a tile of the result, summed in registers."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from sot_kernels.backends.native.llvm.module import Function, Variable
from sot_kernels.backends.native.llvm.target import Target
from sot_kernels.backends.native.llvm.values import I32, I64, Type, Value
from sot_kernels.backends.native.math.arithmetic import multiply_add
from sot_kernels.backends.native.runtime.matmul.product import Size, as_value

# Six rows of two vectors fill 16 registers, and of four vectors fill 32, with room for a row of b and an item of a.
ROWS = 6
LINE_BYTES = 64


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

    @property
    def slice_bytes(self) -> int:
        """How much of b is packed at once: about half of the L2 cache that comes with vectors of this size."""
        return (512 if self.vector_bytes == 64 else 256) << 10

    def first_lanes(self, count: Value, lanes: int) -> Value:
        """A mask. Its indices are as wide as the items, so that no shuffle is needed to apply it."""
        index = Type("i", self.element.bits)
        return count.fn.consts(index, range(lanes)) < count.to(index).splat(lanes)


def sum_tile(
    fn: Function,
    vector: Type,
    count: int,
    a_rows: Sequence[Value],
    a_step: Size,
    b: Value,
    b_step: Size,
    load_b: Callable[[Value], Sequence[Value]],
    depth: Size,
    table: Value | None = None,
) -> list[list[Variable]]:
    """For each row of a, its products with `depth` > 0 rows of b, added in order.

    `load_b` takes the address of a row of b and reads it as `count` vectors. With a `table`, it is there that
    `a_step` moves, from one item's offset in its row to the next's.
    """
    sums = [[fn.variable(fn.const(vector, 0)) for _ in range(count)] for _ in a_rows]
    a_offset, b_row = fn.variable(fn.const(I64, 0)), fn.variable(b)
    left = fn.variable(as_value(fn, depth))
    # Unrolled, LLVM hoists the next step's loads and spills the sums.
    fn.start(head := fn.label())
    vectors, offset = load_b(b_row.get()), a_offset.get()
    place = offset if table is None else (table + offset).load(I64)
    for a_row, row in zip(a_rows, sums):
        item = (a_row + place).load(vector.vector(1)).splat(vector.lanes)
        for items, total in zip(vectors, row, strict=True):
            total.set(multiply_add(item, items, total.get()))
    a_offset.set(offset + a_step)
    b_row.set(b_row.get() + b_step)
    left.set(left.get() - 1)
    fn.repeat_if(left.get().ne(0), head)
    return sums


def prefetch(address: Value, level: int = 1) -> None:
    """Asks for a line in that level of the cache. The address need not be valid."""
    fn = address.fn
    fn.run("llvm.prefetch.p0", address, fn.const(I32, 0), fn.const(I32, 4 - level), fn.const(I32, 1))
