"""Products of any size and layout, in cache-sized blocks on the thread pool.

A chunk is a block of the result. It packs a slice of b that fits the L2 cache, and runs strips of a, which fit L1,
across it; then it goes on to the next slice. Chunks share nothing, so no thread waits for another. Only the slices'
depth affects rounding, and the sizes alone fix that; the blocks' rows and columns may follow the thread count.
"""

from kernels.backends.native.llvm import jit
from kernels.backends.native.llvm.module import Function, Module
from kernels.backends.native.llvm.target import Target
from kernels.backends.native.llvm.values import BOOL, I32, I64, PTR, U64, Type, Value
from kernels.backends.native.runtime import memory
from kernels.backends.native.runtime.linking import UNOPTIMIZED, permanent
from kernels.backends.native.runtime.matmul.packing import define_pack_a, define_pack_b, panel_bytes
from kernels.backends.native.runtime.matmul.product import Product, Size, ceil_div
from kernels.backends.native.runtime.matmul.strip import define_strip
from kernels.backends.native.runtime.matmul.tile import ROWS, Tiling
from kernels.backends.native.runtime.records import Field
from kernels.backends.native.runtime.threads import parallel, threads

SLICE_DEPTH = 256
SLICE_BYTES = {16: 256 << 10, 32: 256 << 10, 64: 512 << 10}  # By vector size, which hints at the size of L2.
BLOCK_STRIPS = 96
PACKED_ROWS = 8 * ROWS
CHUNKS_PER_THREAD = 4
# Work is counted in multiply-adds of vectors, about two to a cycle.
PARALLEL_WORK, CHUNK_WORK = 1 << 16, 1 << 14

# The job. The caller fills the first rows and the batch's axes; `multiply` adds its plan.
_A, _B, _OUT, _SCRATCH = (Field(offset, PTR) for offset in range(0, 32, 8))
_M, _N, _K, _RANK, _A_ROW, _A_COLUMN, _B_ROW, _B_COLUMN, _OUT_ROW = map(Field, range(32, 104, 8))
_DEPTH, _ROW_BLOCKS, _COLUMN_BLOCKS, _WORKER_BYTES, _PANELS_BYTES = map(Field, range(104, 144, 8))
_AXES = 144

# An axis of the batch.
_COUNT, _A_STEP, _B_STEP, _OUT_STEP = map(Field, range(0, 32, 8))
_AXIS_BYTES = 32


def multiply(fn: Function, product: Product) -> Value:
    a, b, out = product.matrices
    job = fn.allocate(f"[{_AXES + _AXIS_BYTES * len(product.batch)} x i8]", 8)
    fields: dict[Field, Size] = {_M: product.m, _N: product.n, _K: product.k, _RANK: len(product.batch)}
    fields |= {_A: a.pointer, _A_ROW: a.row_stride, _A_COLUMN: a.column_stride}
    fields |= {_B: b.pointer, _B_ROW: b.row_stride, _B_COLUMN: b.column_stride}
    fields |= {_OUT: out.pointer, _OUT_ROW: out.row_stride}
    for field, value in fields.items():
        field.set(job, value)
    axes = zip(product.batch, a.batch_strides, b.batch_strides, out.batch_strides, strict=True)
    for index, axis in enumerate(axes):
        for field, value in zip((_COUNT, _A_STEP, _B_STEP, _OUT_STEP), axis):
            field.set(_axis(job, index), value)
    address = _library(product.element, fn.module.target)["multiply"]
    return fn.call(BOOL, f"sot_matmul_{product.element.mangled}", job, address=address)


@permanent
def _library(element: Type, target: Target) -> jit.Library:
    module, tiling = Module(target), Tiling.of(element, target)
    for define in define_pack_a, define_pack_b, define_strip, _define_block, _define_chunk, _define_multiply:
        define(module, tiling)
    return jit.load(module, ["multiply"])


def _axis(job: Value, index: Size) -> Value:
    return job + _AXES + index * _AXIS_BYTES


def _define_multiply(module: Module, tiling: Tiling) -> None:
    fn = Function(module, BOOL, [PTR])
    (job,) = fn.params
    _fold_batch_into_rows(fn, job)
    m, n, k = _M.get(job), _N.get(job), _K.get(job)
    count = fn.variable(fn.const(I64, 1))
    with fn.loop(0, _RANK.get(job)) as index:
        count.set(count.get() * _COUNT.get(_axis(job, index)))
    items = count.get()
    with fn.when((items * m * n).eq(0)):
        fn.ret(fn.const(BOOL, 1))

    depth = ceil_div(k, ceil_div(k, SLICE_DEPTH).maximum(1))
    strips, panels = ceil_div(m, ROWS), ceil_div(n, tiling.columns)
    panel = panel_bytes(tiling, depth)
    work = items * strips * ROWS * ceil_div(n, tiling.lanes) * (k + 8)
    large = work >= PARALLEL_WORK
    workers = large.select(threads(fn), 1)
    rows = fn.variable(ceil_div(strips, BLOCK_STRIPS))
    columns = fn.variable(ceil_div(panels * panel, SLICE_BYTES[tiling.vector_bytes]))
    with fn.when(workers > 1):
        wanted = ceil_div((workers * CHUNKS_PER_THREAD).minimum(work // CHUNK_WORK), items)
        # Every block of rows packs b again, and every block of columns reads a again: keep blocks near square.
        with fn.forever() as done:
            down, across = rows.get(), columns.get()
            fn.jump_if((down * across >= wanted) | ((down >= strips) & (across >= panels)), done)
            taller = (across >= panels) | ((down < strips) & (m * across > n * down))
            rows.set(down + taller.to(I64))
            columns.set(across + (~taller).to(I64))
    panels_bytes = ceil_div(panels, columns.get()) * panel + 63 & -64
    worker_bytes = panels_bytes + (depth * (PACKED_ROWS * tiling.itemsize) + 63 & -64)
    scratch = memory.borrow(fn, worker_bytes * workers)
    with fn.when(scratch.eq(0), rare=True):
        fn.ret(fn.const(BOOL, 0))
    plan = {_DEPTH: depth, _ROW_BLOCKS: rows.get(), _COLUMN_BLOCKS: columns.get(), _SCRATCH: scratch}
    for field, value in (plan | {_WORKER_BYTES: worker_bytes, _PANELS_BYTES: panels_bytes}).items():
        field.set(job, value)

    chunks = items * rows.get() * columns.get()
    with fn.when(large):
        parallel(fn, fn.symbol("chunk"), job, chunks)
    with fn.when(~large), fn.loop(0, chunks) as chunk:
        fn.run("chunk", job, chunk, fn.const(I64, 0))
    memory.give_back(fn, scratch)
    fn.ret(fn.const(BOOL, 1))
    module.define(fn, "multiply", exported=True, attributes=UNOPTIMIZED)


def _fold_batch_into_rows(fn: Function, job: Value) -> None:
    """A stack of matrices times one matrix is one tall product, which packs b far less often."""
    with fn.forever() as done:
        rank, m = _RANK.get(job), _M.get(job)
        fn.jump_if(rank.eq(0), done)
        axis = _axis(job, rank - 1)
        stacked = _A_STEP.get(axis).eq(m * _A_ROW.get(job)) & _OUT_STEP.get(axis).eq(m * _OUT_ROW.get(job))
        fn.jump_if(~(stacked & _B_STEP.get(axis).eq(0)), done)
        _M.set(job, m * _COUNT.get(axis))
        _RANK.set(job, rank - 1)


def _define_chunk(module: Module, tiling: Tiling) -> None:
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

    column, columns = next_block(_N.get(job), tiling.columns, _COLUMN_BLOCKS.get(job))
    row, rows = next_block(_M.get(job), ROWS, _ROW_BLOCKS.get(job))
    a = fn.variable(_A.get(job) + row * _A_ROW.get(job))
    b = fn.variable(_B.get(job) + column * _B_COLUMN.get(job))
    out = fn.variable(_OUT.get(job) + (row * _OUT_ROW.get(job) + column * tiling.itemsize))
    with fn.loop(0, _RANK.get(job)) as step:
        axis = _axis(job, _RANK.get(job) - 1 - step)
        index = next_index(_COUNT.get(axis))
        for pointer, field in (a, _A_STEP), (b, _B_STEP), (out, _OUT_STEP):
            pointer.set(pointer.get() + index * field.get(axis))
    scratch = _SCRATCH.get(job) + worker * _WORKER_BYTES.get(job)
    fn.run("block", job, a.get(), b.get(), out.get(), rows, columns, scratch)
    fn.ret()
    module.define(fn, "chunk", attributes=UNOPTIMIZED)


def _define_block(module: Module, tiling: Tiling) -> None:
    """`block(job, a, b, out, rows, columns, scratch)`"""
    fn = Function(module, None, [PTR, PTR, PTR, PTR, I64, I64, PTR])
    job, a, b, out, rows, columns, panels = fn.params
    k, size = _K.get(job), tiling.itemsize
    with fn.when(k.eq(0), rare=True):
        with fn.loop(0, rows) as row:
            fn.call(PTR, "memset", out + row * _OUT_ROW.get(job), fn.const(I32, 0), columns * size)
        fn.ret()
    with fn.loop(0, k, _DEPTH.get(job)) as start:
        depth = (k - start).minimum(_DEPTH.get(job))
        b_row = _B_ROW.get(job)
        fn.run("pack_b", panels, b + start * b_row, b_row, _B_COLUMN.get(job), depth, columns)
        with fn.loop(0, rows, ROWS) as row:
            a_row, a_column, out_row = _A_ROW.get(job), _A_COLUMN.get(job), _OUT_ROW.get(job)
            source, left = a + (row * a_row + start * a_column), rows - row
            # In a transposed operand, each step of a strip would otherwise touch another cache line and page.
            packed = a_row.eq(size) & (left >= ROWS) & (a_column * depth > 16 << 10)
            strips, within = panels + _PANELS_BYTES.get(job), (row.to(U64) % PACKED_ROWS).to(I64)
            with fn.when(packed & within.eq(0)):
                fn.run("pack_a", strips, source, a_column, depth, (left - (ROWS - 1)).minimum(PACKED_ROWS))
            operand = packed.select(strips + within * depth * size, source), a_row, packed.select(ROWS * size, a_column)
            sizes = left.minimum(ROWS), columns, depth
            fn.run("strip", *operand, panels, out + row * out_row, out_row, *sizes, start > 0)
    fn.ret()
    module.define(fn, "block", attributes=UNOPTIMIZED)
