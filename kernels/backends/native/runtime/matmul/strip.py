"""Multiplies a strip of rows of a by packed panels of b. Every result of a general product is stored here."""

from kernels.backends.native.llvm.module import Function, Module, Variable
from kernels.backends.native.llvm.values import BOOL, I64, PTR, Value
from kernels.backends.native.runtime.matmul.packing import panel_bytes
from kernels.backends.native.runtime.matmul.tile import LINE_BYTES, ROWS, Tiling, prefetch, sum_tile


def define_strip(module: Module, tiling: Tiling) -> None:
    """Defines `strip`, which sets up to six rows of `out` to the product, or adds it to them.

    Meanwhile it prefetches a later strip: the lines at `ahead + i * across + j * along`, for six i and rising j.
    """
    fn = Function(module, None, [PTR, I64, I64, PTR, PTR, I64, I64, I64, I64, BOOL, PTR, I64, I64])
    a, row_stride, column_stride, panels, out, out_stride, rows, columns, depth, adding = fn.params[:10]
    ahead, across, along = fn.params[10:]
    vector, size = tiling.vector, tiling.vector_bytes
    # A short strip repeats its last row, and so stores the same sums twice.
    indices = [(rows - 1).minimum(index) for index in range(1, ROWS)]
    a_rows = [a, *(a + index * row_stride for index in indices)]
    out_rows = [out, *(out + index * out_stride for index in indices)]

    def tile(panel: Value, vectors: int) -> list[list[Variable]]:
        def load(row: Value) -> list[Value]:
            return [(row + index * size).load(vector) for index in range(vectors)]

        return sum_tile(fn, vector, vectors, a_rows, column_stride, panel, tiling.row_bytes, load, depth)

    whole, panel, upcoming = columns & -tiling.columns, fn.variable(panels), fn.variable(ahead)
    with fn.loop(0, whole * tiling.itemsize, tiling.row_bytes) as offset:
        corners = [row + offset for row in out_rows]
        for corner in corners:
            for end in range(tiling.row_bytes, 0, -LINE_BYTES):
                prefetch(corner + (end - 1))
        with fn.loop(0, tiling.vectors):
            for index in range(ROWS):
                prefetch(upcoming.get() + across * index, level=2)
            upcoming.set(upcoming.get() + along)
        sums = tile(panel.get(), tiling.vectors)
        cells = [(corner + i * size, total) for corner, row in zip(corners, sums) for i, total in enumerate(row)]
        with fn.when(adding):
            for address, total in cells:
                total.set(total.get() + address.load(vector))
        for address, total in cells:
            address.store(total.get())
        panel.set(panel.get() + panel_bytes(tiling, depth))

    spilled = fn.allocate(f"[{ROWS} x {vector}]")
    with fn.loop(whole, columns, tiling.lanes) as column:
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
    module.define(fn, "strip")
