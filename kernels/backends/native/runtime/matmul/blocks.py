"""Computes one block of a product's result, as one chunk of work.

A block packs a slice of b that fits the L2 cache, and runs strips of a, which fit L1, across it; then it goes on to
the next slice. Blocks share nothing, so no thread waits for another.
"""

from sot_kernels.backends.native.llvm.module import Function, Module
from sot_kernels.backends.native.llvm.values import I32, I64, PTR, U64, Value
from sot_kernels.backends.native.runtime.linking import UNOPTIMIZED
from sot_kernels.backends.native.runtime.matmul import jobs
from sot_kernels.backends.native.runtime.matmul.packing import column_address
from sot_kernels.backends.native.runtime.matmul.product import ceil_div
from sot_kernels.backends.native.runtime.matmul.tile import LINE_BYTES, ROWS, Tiling

PACKED_ROWS = 8 * ROWS
PACKED_FROM = 16 << 10  # The bytes that a strip of a transposed operand may span before it is packed.


def define_chunk(module: Module, tiling: Tiling) -> None:
    fn = Function(module, None, [PTR, I64, I64])
    job, chunk, worker = fn.params
    rest = fn.variable(chunk.to(U64))

    def next_index(count: Value) -> Value:
        index = rest.get()
        rest.set(index // count)
        return (index % count).to(I64)

    def next_block(size: Value, unit: int, blocks: Value) -> tuple[Value, Value]:
        index, units = next_index(blocks), ceil_div(size, unit).to(U64)
        start, stop = ((units * end // blocks).to(I64) * unit for end in (index, index + 1))
        return start, stop.minimum(size) - start

    column, columns = next_block(jobs.N.get(job), tiling.columns, jobs.COLUMN_BLOCKS.get(job))
    row, rows = next_block(jobs.M.get(job), ROWS, jobs.ROW_BLOCKS.get(job))
    a = fn.variable(jobs.A.get(job) + row * jobs.A_ROW.get(job))
    b = fn.variable(jobs.B.get(job) + column * jobs.B_COLUMN.get(job))
    out = fn.variable(jobs.OUT.get(job) + (row * jobs.OUT_ROW.get(job) + column * tiling.itemsize))
    with fn.loop(0, jobs.RANK.get(job)) as step:
        axis = jobs.axis(job, jobs.RANK.get(job) - 1 - step)
        index = next_index(jobs.COUNT.get(axis))
        for pointer, field in (a, jobs.A_STEP), (b, jobs.B_STEP), (out, jobs.OUT_STEP):
            pointer.set(pointer.get() + index * field.get(axis))
    scratch = jobs.SCRATCH.get(job) + worker * jobs.WORKER_BYTES.get(job)
    fn.run("block", job, a.get(), b.get(), out.get(), rows, columns, scratch, row, column)
    fn.ret()
    module.define(fn, "chunk", attributes=UNOPTIMIZED)


def run_epilogue(job: Value, row: Value, rows: Value, column: Value, columns: Value) -> None:
    with job.fn.when((function := jobs.EPILOGUE.get(job)).ne(0)):
        job.fn.run(function, jobs.EPILOGUE_ARGUMENTS.get(job), row, row + rows, column, column + columns)


def define_block(module: Module, tiling: Tiling) -> None:
    """`block(job, a, b, out, rows, columns, scratch, first_row, first_column)`"""
    fn = Function(module, None, [PTR, PTR, PTR, PTR, I64, I64, PTR, I64, I64])
    job, a, b, out, rows, columns, panels, top, left = fn.params
    k, slice_depth, size = jobs.K.get(job), jobs.DEPTH.get(job), tiling.itemsize
    a_row, a_column, b_row, out_row = (each.get(job) for each in (jobs.A_ROW, jobs.A_COLUMN, jobs.B_ROW, jobs.OUT_ROW))
    strips = panels + jobs.PANELS_BYTES.get(job)
    with fn.when(k.eq(0), rare=True):
        with fn.loop(0, rows) as row:
            fn.call(PTR, "memset", out + row * out_row, fn.const(I32, 0), columns * size)
        run_epilogue(job, top, rows, left, columns)
        fn.ret()

    is_upper = jobs.UPPER.get(job).ne(0)
    rows = is_upper.select(rows.minimum(left + columns - top), rows)
    with fn.when(rows <= 0):
        fn.ret()

    with fn.loop(0, k, slice_depth) as start:
        depth = (k - start).minimum(slice_depth)

        def strip_arguments(row: Value, count: Value, depth: Value = depth, start: Value = start) -> tuple[Value, ...]:
            skipped = is_upper.select((top + row - left).maximum(0) & -tiling.columns, 0)
            first_panel, target = column_address(tiling, panels, depth, skipped), out + (row * out_row + skipped * size)
            return first_panel, target, out_row, count, columns - skipped, depth, start > 0

        fn.run("pack_b", panels, b + start * b_row, b_row, jobs.B_COLUMN.get(job), depth, columns)
        corner, is_last = a + start * a_column, start + depth >= k
        # In a transposed operand, each step of a strip would otherwise touch another cache line and page.
        packed_rows = (a_row.eq(size) & (a_column * depth > PACKED_FROM)).select(rows - rows % ROWS, 0)
        with fn.loop(0, packed_rows, PACKED_ROWS) as first:
            source, count = corner + first * size, (packed_rows - first).minimum(PACKED_ROWS)
            fn.run("pack_a", strips, source, a_column, depth, count)
            with fn.loop(0, count, ROWS) as row:
                operand = strips + row * depth * size, a_row, fn.const(I64, ROWS * size)
                common = strip_arguments(first + row, fn.const(I64, ROWS))
                # Each strip prefetches its share of the columns of the rows that are packed next.
                ahead = source + (row * depth // PACKED_ROWS * a_column + PACKED_ROWS * size)
                across = fn.const(I64, PACKED_ROWS * size // ROWS)
                fn.run("strip", *operand, *common, ahead, across, a_column)
            with fn.when(is_last):
                run_epilogue(job, top + first, count, left, columns)
        with fn.loop(packed_rows, rows, ROWS) as row:
            source, count = corner + row * a_row, (rows - row).minimum(ROWS)
            common = strip_arguments(row, count)
            with fn.when((indirect := jobs.INDIRECT_STRIP.get(job)).ne(0)):
                fn.run(indirect, jobs.A_BASE.get(job), jobs.A_ROWS.get(job) + (top + row) * 8, source, *common)
            with fn.when(indirect.eq(0)):
                ahead, along = source + a_row * ROWS, fn.const(I64, LINE_BYTES)
                fn.run("strip", source, a_row, a_column, *common, ahead, a_row, along)
            with fn.when(is_last):
                run_epilogue(job, top + row, count, left, columns)
    fn.ret()
    module.define(fn, "block", attributes=UNOPTIMIZED)
