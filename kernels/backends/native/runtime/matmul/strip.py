"""Multiplies a strip of rows of a by packed panels of b. Every result of a general product is stored here."""

from collections.abc import Callable, Sequence

from sot_kernels.backends.native.llvm.module import Function, Module, Variable
from sot_kernels.backends.native.llvm.values import BOOL, I64, PTR, Value
from sot_kernels.backends.native.runtime.matmul.packing import panel_bytes
from sot_kernels.backends.native.runtime.matmul.product import Size
from sot_kernels.backends.native.runtime.matmul.tile import LINE_BYTES, ROWS, Tiling, prefetch, sum_tile

_COMMON = [PTR, PTR, I64, I64, I64, I64, BOOL]  # panels, out, out_stride, rows, columns, depth, adding


def define_strip(module: Module, tiling: Tiling) -> None:
    """Defines `strip`, which sets up to six rows of `out` to the product, or adds it to them.

    Meanwhile it prefetches a later strip: the lines at `ahead + i * across + j * along`, for six i and rising j.
    """
    fn = Function(module, None, [PTR, I64, I64, *_COMMON, PTR, I64, I64])
    a, row_stride, column_stride, *common, ahead, across, along = fn.params
    upcoming = fn.variable(ahead)

    def look_ahead() -> None:
        with fn.loop(0, tiling.vectors):
            for index in range(ROWS):
                prefetch(upcoming.get() + across * index, level=2)
            upcoming.set(upcoming.get() + along)

    _emit(tiling, common, lambda index: a + index * row_stride, column_stride, None, look_ahead)
    module.define(fn, "strip")


def define_indirect_strip(module: Module, tiling: Tiling) -> None:
    """The same for an operand that is read through `Tables`, which begin at the strip's first row and column."""
    fn = Function(module, None, [PTR, PTR, PTR, *_COMMON])
    base, rows, columns, *common = fn.params
    _emit(tiling, common, lambda index: base + (rows + index * 8).load(I64), 8, columns, lambda: None)
    module.define(fn, "strip", exported=True)


def _emit(
    tiling: Tiling,
    common: Sequence[Value],
    a_row: Callable[[Value], Value],
    a_step: Size,
    table: Value | None,
    before_tile: Callable[[], None],
) -> None:
    panels, out, out_stride, rows, columns, depth, adding = common
    fn, vector, size = out.fn, tiling.vector, tiling.vector_bytes
    # A short strip repeats its last row, and so stores the same sums twice.
    indices = [fn.const(I64, 0), *((rows - 1).minimum(index) for index in range(1, ROWS))]
    a_rows, out_rows = list(map(a_row, indices)), [out + index * out_stride for index in indices]

    def tile(panel: Value, vectors: int) -> list[list[Variable]]:
        def load(row: Value) -> list[Value]:
            return [(row + index * size).load(vector) for index in range(vectors)]

        return sum_tile(fn, vector, vectors, a_rows, a_step, panel, tiling.row_bytes, load, depth, table)

    def store(corners: list[Value], sums: list[list[Variable]]) -> None:
        cells = [(corner + i * size, total) for corner, row in zip(corners, sums) for i, total in enumerate(row)]
        with fn.when(adding):
            for address, total in cells:
                total.set(total.get() + address.load(vector))
        for address, total in cells:
            address.store(total.get())

    whole, panel = columns & -tiling.columns, fn.variable(panels)
    with fn.loop(0, whole * tiling.itemsize, tiling.row_bytes) as offset:
        corners = [row + offset for row in out_rows]
        for corner in corners:
            for end in range(tiling.row_bytes, 0, -LINE_BYTES):
                prefetch(corner + (end - 1))
        before_tile()
        store(corners, tile(panel.get(), tiling.vectors))
        panel.set(panel.get() + panel_bytes(tiling, depth))
    done = whole
    if tiling.vectors > 2:  # Six sums at a time would leave the multipliers waiting.
        done = columns & -2 * tiling.lanes
        with fn.when(done > whole):
            store([row + whole * tiling.itemsize for row in out_rows], tile(panel.get(), 2))

    spilled = fn.allocate(f"[{ROWS} x {vector}]")
    with fn.loop(done, columns, tiling.lanes) as column:
        for index, (total,) in enumerate(tile(panel.get() + (column - whole) * tiling.itemsize, 1)):
            (spilled + index * size).store(total.get())
        mask = tiling.first_lanes(columns - column, tiling.lanes)
        with fn.loop(0, rows) as row:
            address = out + (row * out_stride + column * tiling.itemsize)
            total = fn.variable((spilled + row * size).load(vector))
            with fn.when(adding):
                total.set(total.get() + address.load(vector, mask))
            address.store(total.get(), mask)
    fn.ret()
