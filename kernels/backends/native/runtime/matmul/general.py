"""Shares out products of any size and layout among the threads.

Only the cuts along the summed axis affect rounding, and the sizes alone fix those. The cuts of the result's rows and
columns follow the thread count, but always fall between tiles.
"""

from sot_kernels.backends.native.llvm import jit
from sot_kernels.backends.native.llvm.module import Function, Import, Module
from sot_kernels.backends.native.llvm.target import Target
from sot_kernels.backends.native.llvm.values import BOOL, I64, PTR, Type, Value
from sot_kernels.backends.native.runtime import memory
from sot_kernels.backends.native.runtime.linking import UNOPTIMIZED, permanent
from sot_kernels.backends.native.runtime.matmul import jobs
from sot_kernels.backends.native.runtime.matmul.blocks import PACKED_ROWS, define_block, define_chunk, run_epilogue
from sot_kernels.backends.native.runtime.matmul.mirror import mirror
from sot_kernels.backends.native.runtime.matmul.packing import define_pack_a, define_pack_b, panel_bytes
from sot_kernels.backends.native.runtime.matmul.product import Epilogue, Matrix, Product, Tables, ceil_div
from sot_kernels.backends.native.runtime.matmul.strip import define_indirect_strip, define_strip
from sot_kernels.backends.native.runtime.matmul.tile import LINE_BYTES, ROWS, Tiling
from sot_kernels.backends.native.runtime.threads import allowed_threads, parallel, threads

SLICE_DEPTH = 256
BLOCK_STRIPS = 128
CHUNKS_PER_THREAD = 4
# Work is counted in multiply-adds of vectors, about two to a cycle.
PARALLEL_WORK, CHUNK_WORK = 1 << 16, 1 << 14
# A result with this few items has too few blocks for the threads, so a long sum is cut into parts as well.
FEW_ITEMS, PART_DEPTH, MOST_PARTS = 128 * 128, 2048, 32


def multiply(
    fn: Function, product: Product, tables: Tables | None, epilogue: Epilogue | None, is_symmetric: bool
) -> Value:
    element, target = product.element, fn.module.target
    if tables:
        product = product._replace(a=Matrix(tables.columns, 0, 8))
    job = jobs.describe(fn, product)
    if tables:
        strip = fn.symbol(f"sot_indirect_{element.mangled}", Import(_indirect_library(element, target), "strip"))
        for field, value in zip(jobs.INDIRECT, (strip, tables.base, tables.rows)):
            field.set(job, value)
    if epilogue:
        jobs.EPILOGUE.set(job, epilogue.function)
        jobs.EPILOGUE_ARGUMENTS.set(job, epilogue.arguments)
    if is_symmetric:
        jobs.UPPER.set(job, 1)
    done = fn.call(BOOL, f"sot_matmul_{element.mangled}", job, address=Import(_library(element, target), "multiply"))
    if is_symmetric:
        mirror(fn, element, job)
    return done


@permanent
def _indirect_library(element: Type, target: Target) -> jit.Library:
    module = Module(target)
    define_indirect_strip(module, Tiling.of(element, target))
    return jit.Library(module, ["strip"])


@permanent
def _library(element: Type, target: Target) -> jit.Library:
    module, tiling = Module(target), Tiling.of(element, target)
    for define in (
        define_pack_a,
        define_pack_b,
        define_strip,
        define_block,
        define_chunk,
        _define_plan,
        _define_multiply,
    ):
        define(module, tiling)
    return jit.Library(module, ["multiply"])


def _define_multiply(module: Module, tiling: Tiling) -> None:
    fn = Function(module, BOOL, [PTR])
    (job,) = fn.params
    m, n, k = jobs.M.get(job), jobs.N.get(job), jobs.K.get(job)
    with fn.when(jobs.RANK.get(job).ne(0) | (k < 2 * PART_DEPTH) | (m * n > FEW_ITEMS)):
        fn.ret(fn.call(BOOL, "plan", job))

    element, size = tiling.element, tiling.itemsize
    parts = (k // PART_DEPTH).minimum(MOST_PARTS)
    depth, row_bytes = k // parts, n * size
    part_bytes = m * row_bytes
    sums = memory.borrow(fn, (parts + 1) * part_bytes)
    with fn.when(sums.eq(0), rare=True):
        fn.ret(fn.const(BOOL, 0))
    a = Matrix(jobs.A.get(job), jobs.A_ROW.get(job), jobs.A_COLUMN.get(job))
    b = Matrix(jobs.B.get(job), jobs.B_ROW.get(job), jobs.B_COLUMN.get(job))
    steps = depth * a.column_stride, depth * b.row_stride, part_bytes
    matrices = list(zip((a, b, Matrix(sums, row_bytes, size)), steps))
    batched = (matrix._replace(batch_strides=(step,)) for matrix, step in matrices)
    last = (matrix._replace(pointer=matrix.pointer + parts * step) for matrix, step in matrices)
    # The parts are added up as a product too: for each row of the result, ones times that row of every part.
    (one := fn.allocate(str(element))).store(fn.const(element, 1))
    ones, rows = Matrix(one, 0, 0, (0,)), Matrix(sums, part_bytes, size, (row_bytes,))
    out = Matrix(jobs.OUT.get(job), 0, size, (jobs.OUT_ROW.get(job),))
    succeeded = fn.const(BOOL, 1)
    for product in Product(element, (parts,), m, n, depth, *batched), Product(element, (), m, n, k % parts, *last):
        part = jobs.describe(fn, product)
        for field in *jobs.INDIRECT, jobs.UPPER:
            field.set(part, field.get(job))
        succeeded &= fn.call(BOOL, "plan", part)
    succeeded &= fn.call(BOOL, "plan", jobs.describe(fn, Product(element, (m,), 1, n, parts + 1, ones, rows, out)))
    with fn.when(succeeded):
        run_epilogue(job, fn.const(I64, 0), m, fn.const(I64, 0), n)
    memory.give_back(fn, sums)
    fn.ret(succeeded)
    module.define(fn, "multiply", exported=True, attributes=UNOPTIMIZED)


def _define_plan(module: Module, tiling: Tiling) -> None:
    """`plan(job)` cuts the result into blocks, and has them computed."""
    fn = Function(module, BOOL, [PTR])
    (job,) = fn.params
    _fold_batch_into_rows(fn, job)
    m, n, k = jobs.M.get(job), jobs.N.get(job), jobs.K.get(job)
    count = fn.variable(fn.const(I64, 1))
    with fn.loop(0, jobs.RANK.get(job)) as index:
        count.set(count.get() * jobs.COUNT.get(jobs.axis(job, index)))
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
    columns = fn.variable(ceil_div(panels * panel, tiling.slice_bytes))
    with fn.when(workers > 1):
        wanted = ceil_div((allowed_threads(fn) * CHUNKS_PER_THREAD).minimum(work // CHUNK_WORK), items)
        # Every block of rows packs b again, and every block of columns reads a again: keep blocks near square.
        with fn.forever() as done:
            down, across = rows.get(), columns.get()
            fn.jump_if((down * across >= wanted) | ((down >= strips) & (across >= panels)), done)
            taller = (across >= panels) | ((down < strips) & (m * across > n * down))
            rows.set(down + taller.to(I64))
            columns.set(across + (~taller).to(I64))
    panels_bytes = ceil_div(panels, columns.get()) * panel + LINE_BYTES - 1 & -LINE_BYTES
    worker_bytes = panels_bytes + (depth * (PACKED_ROWS * tiling.itemsize) + LINE_BYTES - 1 & -LINE_BYTES)
    scratch = memory.borrow(fn, worker_bytes * workers)
    with fn.when(scratch.eq(0), rare=True):
        fn.ret(fn.const(BOOL, 0))
    plan = {jobs.DEPTH: depth, jobs.ROW_BLOCKS: rows.get(), jobs.COLUMN_BLOCKS: columns.get(), jobs.SCRATCH: scratch}
    for field, value in (plan | {jobs.WORKER_BYTES: worker_bytes, jobs.PANELS_BYTES: panels_bytes}).items():
        field.set(job, value)

    chunks = items * rows.get() * columns.get()
    with fn.when(large):
        parallel(fn, fn.symbol("chunk"), job, chunks)
    with fn.when(~large), fn.loop(0, chunks) as chunk:
        fn.run("chunk", job, chunk, fn.const(I64, 0))
    memory.give_back(fn, scratch)
    fn.ret(fn.const(BOOL, 1))
    module.define(fn, "plan", attributes=UNOPTIMIZED)


def _fold_batch_into_rows(fn: Function, job: Value) -> None:
    """A stack of matrices times one matrix is one tall product, which packs b far less often."""
    with fn.forever() as done:
        rank, m = jobs.RANK.get(job), jobs.M.get(job)
        fn.jump_if(rank.eq(0), done)
        axis = jobs.axis(job, rank - 1)
        a_follows = jobs.A_STEP.get(axis).eq(m * jobs.A_ROW.get(job))
        out_follows = jobs.OUT_STEP.get(axis).eq(m * jobs.OUT_ROW.get(job))
        has_diagonal = jobs.UPPER.get(job).ne(0)  # Each part of a long symmetric sum has its own.
        fn.jump_if(~(a_follows & out_follows & jobs.B_STEP.get(axis).eq(0)) | has_diagonal, done)
        jobs.M.set(job, m * jobs.COUNT.get(axis))
        jobs.RANK.set(job, rank - 1)
