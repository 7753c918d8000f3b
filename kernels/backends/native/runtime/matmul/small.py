"""Small products of constant size, as code made for that size that reads the operands where they lie."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from sot_kernels.backends.native.llvm.module import Function
from sot_kernels.backends.native.llvm.values import I64, PTR, U64, Type, Value
from sot_kernels.backends.native.runtime.matmul.product import Matrix, Product, Size, as_value
from sot_kernels.backends.native.runtime.matmul.tile import ROWS, Tiling, sum_tile
from sot_kernels.backends.native.runtime.threads import parallel

# Work is counted in multiply-adds.
LARGEST_SIZE, LARGEST_WORK = 64, 32**3
LARGEST_GATHERED_WORK = 12**3  # Past this, packing a b with scattered columns beats reading it item by item.
LARGEST_ROW_WORK, LARGEST_GATHERED_ROW_WORK = 128, 64
CHUNK_WORK, PRODUCT_OVERHEAD, PARALLEL_CHUNKS = 1 << 16, 48, 4


def pieces(product: Product) -> list[Product] | None:
    """Small products that together make this one, or None if it is too large."""
    m, n, k = product.m, product.n, product.k
    if not (isinstance(n, int) and isinstance(k, int) and 0 < n <= LARGEST_SIZE and 0 < k <= LARGEST_SIZE):
        return None
    limit = LARGEST_WORK if _is_contiguous(product) else LARGEST_GATHERED_WORK
    if isinstance(m, int) and m <= LARGEST_SIZE and m * n * k <= limit:
        return [product] if m else []
    if n * k > (LARGEST_ROW_WORK if _is_contiguous(product) else LARGEST_GATHERED_ROW_WORK):
        return None
    # Any number of points times a tiny matrix is a batch of strips, and a batch of the rows left over.
    strips, rest = m // ROWS, m % ROWS
    tail = [_stacked(product, strips * ROWS, rest, 1)] if isinstance(rest, Value) or rest else []
    return [_stacked(product, 0, strips, ROWS), *tail]


def _stacked(product: Product, first: Size, count: Size, rows: int) -> Product:
    """Part of a product as a batch: `count` runs of so many rows, from row `first`."""
    a, out = (
        each._replace(
            pointer=each.pointer + first * each.row_stride, batch_strides=(*each.batch_strides, each.row_stride * rows)
        )
        for each in (product.a, product.out)
    )
    b = product.b._replace(batch_strides=(*product.b.batch_strides, 0))
    return product._replace(batch=(*product.batch, count), m=rows, a=a, b=b, out=out)


def multiply(fn: Function, product: Product) -> None:
    """One function serves every equal product of the module. Whatever is not constant reaches it in a record."""
    values = [item for item in _flattened(product) if isinstance(item, Value)]
    if not product.batch:
        body = Function(fn.module, None, [value.type for value in values])
        _emit_product(body, _rebuilt(product, body.params))
        body.ret()
        fn.run(fn.module.share(body), *values)
        return

    if any(isinstance(size, int) and size == 0 for size in product.batch):
        return
    record = fn.allocate(f"[{len(values)} x i64]")
    for index, value in enumerate(values):
        (record + 8 * index).store(value)
    group = CHUNK_WORK // (math.prod(_sizes(product)) + PRODUCT_OVERHEAD)
    kernel = fn.symbol(fn.module.share(_batch_kernel(fn, product, [value.type for value in values], group)))
    chunks = (_count(product) + (group - 1)) // group
    if isinstance(chunks, Value) or chunks >= PARALLEL_CHUNKS:
        with fn.when(as_value(fn, chunks) >= PARALLEL_CHUNKS):
            parallel(fn, kernel, record, as_value(fn, chunks))
    with fn.when(as_value(fn, chunks) < PARALLEL_CHUNKS), fn.loop(0, chunks) as chunk:
        fn.run(kernel, record, chunk, fn.const(I64, 0))


def _batch_kernel(caller: Function, product: Product, types: Sequence[Type], group: int) -> Function:
    """Each chunk is a group of the batch's products."""
    fn = Function(caller.module, None, [PTR, I64, I64])
    record, chunk, _ = fn.params
    product = _rebuilt(product, [(record + 8 * index).load(type_) for index, type_ in enumerate(types)])
    with fn.loop(chunk * group, (chunk * group + group).minimum(_count(product))) as item:
        rest, pointers = item.to(U64), [matrix.pointer for matrix in product.matrices]
        for axis in reversed(range(len(product.batch))):
            size = product.batch[axis]
            index, rest = (rest % size, rest // size) if axis else (rest, rest)
            pointers = [at + index * matrix.batch_strides[axis] for at, matrix in zip(pointers, product.matrices)]
        a, b, out = (matrix._replace(pointer=at) for at, matrix in zip(pointers, product.matrices))
        _emit_product(fn, product._replace(a=a, b=b, out=out))
    fn.ret()
    return fn


def _emit_product(fn: Function, product: Product) -> None:
    m, n, k = _sizes(product)
    a, b, out = product.matrices
    tiling = Tiling.of(product.element, fn.module.target)
    size = tiling.itemsize
    # Tiles that would pass an edge move back to overlap their neighbours, so all have one shape and none is masked.
    lanes = min(tiling.lanes, 1 << n.bit_length() - 1)
    vectors, rows = _even_share(-(-n // lanes), tiling.vectors), _even_share(m, ROWS)
    width, vector = min(n, vectors * lanes), product.element.vector(lanes)
    offsets = [min(index * lanes, width - lanes) for index in range(vectors)]

    def load_b(row: Value) -> list[Value]:
        if _is_contiguous(product):
            return [(row + offset * size).load(vector) for offset in offsets]
        items = [(row + b.column_stride * index).load(product.element) for index in range(width)]
        return [_joined(items[offset : offset + lanes]) for offset in offsets]

    with _steps(fn, m, rows) as row, _steps(fn, n, width) as column:
        corner, out_corner = a.pointer + row * a.row_stride, out.pointer + (row * out.row_stride) + column * size
        a_rows = [corner + a.row_stride * index for index in range(rows)]
        b_corner = b.pointer + column * b.column_stride
        sums = sum_tile(fn, vector, vectors, a_rows, a.column_stride, b_corner, b.row_stride, load_b, k)
        for index, totals in enumerate(sums):
            for offset, total in zip(offsets, totals):
                (out_corner + out.row_stride * index + offset * size).store(total.get())


def _even_share(total: int, most: int) -> int:
    """The least share that needs no more parts than `most` does."""
    return -(-total // -(-total // most))


@contextmanager
def _steps(fn: Function, total: int, step: int) -> Iterator[Size]:
    if step == total:
        yield 0
    else:
        with fn.loop(0, total, step) as start:
            yield start.minimum(total - step)


def _joined(items: Sequence[Value]) -> Value:
    vector = items[0].splat(len(items))
    for index, item in enumerate(items[1:], 1):
        vector = vector.with_lane(index, item)
    return vector


def _is_contiguous(product: Product) -> bool:
    stride = product.b.column_stride
    return isinstance(stride, int) and stride * 8 == product.element.bits


def _sizes(product: Product) -> tuple[int, int, int]:
    _, _, m, n, k, *_ = product
    assert isinstance(m, int) and isinstance(n, int) and isinstance(k, int)
    return m, n, k


def _count(product: Product) -> Size:
    count: Size = 1
    for size in product.batch:
        count = count * size
    return count


def _flattened(product: Product) -> list[Size]:
    return [*product.batch, *(item for *items, strides in product.matrices for item in (*items, *strides))]


def _rebuilt(product: Product, values: Sequence[Value]) -> Product:
    """The product as another function sees it: `values` stand for those of `_flattened`, in order."""
    supply = iter(values)

    def moved(size: Size) -> Size:
        return next(supply) if isinstance(size, Value) else size

    batch = tuple(map(moved, product.batch))
    a, b, out = (
        Matrix(next(supply), moved(row_stride), moved(column_stride), tuple(map(moved, strides)))
        for _, row_stride, column_stride, strides in product.matrices
    )
    return product._replace(batch=batch, a=a, b=b, out=out)
