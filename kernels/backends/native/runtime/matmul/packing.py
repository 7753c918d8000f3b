"""Copies blocks of the operands into the order in which tiles read them."""

from sot_kernels.backends.native.llvm.module import Function, Module
from sot_kernels.backends.native.llvm.values import I64, PTR, U64, Value
from sot_kernels.backends.native.runtime.matmul.tile import LINE_BYTES, ROWS, Tiling, prefetch

AHEAD = 4  # Rows to prefetch. Each is too short for the hardware to notice in time.


def panel_bytes(tiling: Tiling, depth: Value) -> Value:
    """A panel is `depth` rows of one tile's columns. The spare row keeps panels out of each other's cache sets."""
    return (depth | 1) * tiling.row_bytes


def column_address(tiling: Tiling, panels: Value, depth: Value, column: Value) -> Value:
    panel, within = column.to(U64) // tiling.columns, column & tiling.columns - 1
    return panels + (panel * panel_bytes(tiling, depth) + within * tiling.itemsize)


def define_pack_b(module: Module, tiling: Tiling) -> None:
    """`pack_b(panels, b, row_stride, column_stride, depth, columns)` fills panels, and pads the last with zeros."""
    fn = Function(module, None, [PTR, PTR, I64, I64, I64, I64])
    panels, b, row_stride, column_stride, depth, columns = fn.params
    wide, step = tiling.element.vector(tiling.columns), panel_bytes(tiling, depth)
    whole = columns & -tiling.columns
    last = column_address(tiling, panels, depth, whole)

    with fn.when(column_stride.eq(tiling.itemsize)):
        mask = tiling.first_lanes(columns - whole, tiling.columns)
        with fn.loop(0, depth) as row:
            source, target = b + row * row_stride, fn.variable(panels + row * tiling.row_bytes)
            with fn.loop(0, whole * tiling.itemsize, tiling.row_bytes) as offset:
                for line in range(0, tiling.row_bytes, LINE_BYTES):
                    prefetch(source + offset + (row_stride * AHEAD + line))
                target.get().store((source + offset).load(wide))
                target.set(target.get() + step)
            with fn.when(whole < columns):
                target.get().store((source + whole * tiling.itemsize).load(wide, mask))
        fn.ret()

    with fn.when(whole < columns), fn.loop(0, depth * tiling.row_bytes, tiling.row_bytes) as offset:
        (last + offset).store(fn.const(wide, 0))
    # A transposed operand goes in squares of four; what those leave, and any other layout, item by item.
    square_columns = row_stride.eq(tiling.itemsize).select(columns & -4, 0)
    with fn.loop(0, square_columns, 4) as column:
        source, start = b + column * column_stride, column_address(tiling, panels, depth, column)
        with fn.loop(0, depth & -4, 4) as row:
            corner = source + row * tiling.itemsize
            starts = [corner + column_stride * index for index in range(4)]
            for each in starts:
                prefetch(each + column_stride * AHEAD)
            lines = [each.load(tiling.element.vector(4)) for each in starts]
            target_row = start + row * tiling.row_bytes
            for index, items in enumerate(_transposed(lines)):
                (target_row + index * tiling.row_bytes).store(items)
    with fn.loop(0, columns) as column:
        source, start = b + column * column_stride, column_address(tiling, panels, depth, column)
        with fn.loop((column < square_columns).select(depth & -4, 0), depth) as row:
            (start + row * tiling.row_bytes).store((source + row * row_stride).load(tiling.element))
    fn.ret()
    module.define(fn, "pack_b")


def _transposed(lines: list[Value]) -> list[Value]:
    """Shuffles are cheapest within 16 bytes or of whole 16 bytes, so the two item sizes pair up differently."""
    doubles = lines[0].type.bits == 64
    pairs = ([0, 4, 2, 6], [1, 5, 3, 7]) if doubles else ([0, 4, 1, 5], [2, 6, 3, 7])
    top, bottom = ([lines[index].shuffle(pick, lines[index + 1]) for pick in pairs] for index in (0, 2))
    low, high = ([x.shuffle(pick, y) for x, y in zip(top, bottom)] for pick in ([0, 1, 4, 5], [2, 3, 6, 7]))
    return [*low, *high] if doubles else [low[0], high[0], low[1], high[1]]


def define_pack_a(module: Module, tiling: Tiling) -> None:
    """`pack_a(strips, a, column_stride, depth, rows)` takes whole strips of an operand whose columns are contiguous."""
    fn = Function(module, None, [PTR, PTR, I64, I64, I64])
    strips, a, column_stride, depth, rows = fn.params
    size = ROWS * tiling.itemsize
    with fn.loop(0, depth) as column:
        source, target = a + column * column_stride, fn.variable(strips + column * size)
        with fn.loop(0, rows * tiling.itemsize, size) as offset:
            prefetch(source + offset + column_stride * (2 * AHEAD))
            target.get().store((source + offset).load(tiling.element.vector(ROWS)))
            target.set(target.get() + depth * size)
    fn.ret()
    module.define(fn, "pack_a")
