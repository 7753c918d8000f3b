"""Emits the steps that work on arrays: kernels, products and allocations."""

import contextlib
from collections.abc import Iterator

from sot_kernels.backends.native import numbers
from sot_kernels.backends.native.bindings import Bindings
from sot_kernels.backends.native.entry import boxing, capi, recycling
from sot_kernels.backends.native.entry.scope import Scope
from sot_kernels.backends.native.llvm.values import F64, I64, PTR, Value
from sot_kernels.backends.native.loops.arguments import ARGUMENT_BYTES, Address, Chunks, Flags
from sot_kernels.backends.native.loops.kernel import emit_kernel
from sot_kernels.backends.native.loops.nonzero import emit_nonzero
from sot_kernels.backends.native.runtime.matmul import Epilogue, Matrix, Tables, matmul
from sot_kernels.backends.native.runtime.memory import borrow
from sot_kernels.backends.native.runtime.threads import keep_gil, parallel
from sot_kernels.ir.graph import Block, Node
from sot_kernels.ir.sizes import LARGEST_SIZE, example
from sot_kernels.ir.views import View
from sot_kernels.passes.memory import Storage
from sot_kernels.passes.profile import Profile
from sot_kernels.passes.rewrites.products import is_symmetric
from sot_kernels.passes.statements import Kernel, Step
from sot_kernels.system.calls import now


@contextlib.contextmanager
def timing(scope: Scope, profile: Profile | None, step: Step) -> Iterator[None]:
    if profile is None or step not in profile.rows:
        yield
        return
    start = now(scope.fn)
    yield
    row = (scope.constant(profile.counters) + capi.ARRAY_DATA).load(PTR) + 16 * profile.rows[step]
    row.store(row.load(I64) + (now(scope.fn) - start))
    (row + 8).store((row + 8).load(I64) + 1)


@contextlib.contextmanager
def _keeping_gil_if_claimed(scope: Bindings) -> Iterator[None]:
    if scope.has_claimed:
        with scope.fn.when(scope.has_claimed.get()):
            keep_gil(scope.fn, True)
    yield
    if scope.has_claimed:
        keep_gil(scope.fn, False)


def count_run(scope: Scope, profile: Profile | None, block: Block) -> None:
    if profile is not None:
        count = (scope.constant(profile.block_runs) + capi.ARRAY_DATA).load(PTR) + 8 * profile.numbers[block]
        count.store(count.load(I64) + 1)


def allocate(scope: Scope, buffer: Node, storage: Storage, is_carried: bool) -> None:
    fn = scope.fn
    if storage is Storage.STACK:
        scope.data[buffer] = fn.allocate(f"[{buffer.nbytes} x i8]", 16)
        return
    slots = scope.references if storage is Storage.NUMPY else scope.memory
    if buffer not in scope.local:
        slots.clear(buffer)
    if storage is Storage.NUMPY:
        is_steady = is_carried and all(example(size) is not None for size in buffer.shape)
        array = recycling.new_array(scope, buffer) if is_steady else scope.allocated(boxing.new_array(scope, buffer))
        slots.put(buffer, array)
        scope.bind_array(buffer, array)
        return
    scope.data[buffer] = scope.allocated(borrow(fn, checked_bytes(scope, buffer)))
    slots.put(buffer, scope.data[buffer])


def checked_bytes(scope: Bindings, buffer: Node) -> Value:
    """Returns the buffer's size in bytes. One that is too large counts as a lack of memory."""
    nbytes = buffer.nbytes
    if len(buffer.shape) > 1 and not isinstance(nbytes, int):
        count = scope.fn.const(F64, 1)  # The product in int64 could wrap round to a small number.
        for size in buffer.shape:
            count *= scope.size(size).to(F64)
        scope.fn.jump_if(count > LARGEST_SIZE, scope.out_of_memory, rare=True)
    return scope.size(nbytes)


def pack_kernel(scope: Bindings, kernel: Kernel) -> tuple[str, Value]:
    """Returns the name of the kernel's function, and its block of arguments in scratch memory."""
    fn = scope.fn
    name, arguments = emit_kernel(fn.module, kernel, is_exact=scope.tripwire is None)
    block = fn.scratch(len(arguments) * ARGUMENT_BYTES)
    for index, argument in enumerate(arguments):
        if isinstance(argument, Node):
            value = scope.scalar(argument)
        elif isinstance(argument, Flags):
            value = scope.flags(argument.operations)
        elif isinstance(argument, Address):
            value = scope.address(*argument)
        else:
            value = scope.size(argument.size if isinstance(argument, Chunks) else argument)
        numbers.store(block + index * ARGUMENT_BYTES, value)
    return name, block


def run_kernel(scope: Scope, kernel: Kernel) -> None:
    fn, (name, block) = scope.fn, pack_kernel(scope, kernel)
    zero = fn.const(I64, 0)
    if kernel.product and kernel.home:
        run_matmul(scope, kernel.product, kernel.home, Epilogue(fn.symbol(name), block))
    elif kernel.chunks == 1:
        fn.run(name, block, zero, zero)
    elif isinstance(kernel.chunks, int):
        with _keeping_gil_if_claimed(scope):
            parallel(fn, fn.symbol(name), block, scope.size(kernel.chunks))
    else:
        chunks = scope.size(kernel.chunks)
        with fn.when(chunks.eq(1)):
            fn.run(name, block, zero, zero)
        with fn.when(chunks > 1), _keeping_gil_if_claimed(scope):
            parallel(fn, fn.symbol(name), block, chunks)


def run_matmul(scope: Bindings, node: Node, home: Node, epilogue: Epilogue | None = None) -> None:
    def matrix(view: View) -> Matrix:
        *batch, row, column = map(scope.amount, view.strides)
        return Matrix(scope.address(view.base, view.offset), row, column, tuple(batch))

    left, right, *offsets = (arg for arg in node.args if isinstance(arg, View))
    *batch, rows, columns = map(scope.amount, node.shape)
    sizes = tuple(batch), rows, columns, scope.amount(left.shape[-1])
    a, b, out = matrix(left), matrix(right), matrix(View.strided(home, node.dtype, node.shape, 0, node.strides))
    tables = Tables(a.pointer, *(scope.data[each.base] for each in offsets)) if offsets else None
    with _keeping_gil_if_claimed(scope):
        done = matmul(scope.fn, node.dtype, *sizes, a, b, out, tables, epilogue, is_symmetric(node))
    scope.fn.jump_if(~done, scope.out_of_memory, rare=True)


def run_nonzero(scope: Bindings, node: Node) -> None:
    (mask,) = node.args
    assert isinstance(mask, View)
    source, length, stride = scope.address(mask.base, mask.offset), *map(scope.size, (mask.shape[0], mask.strides[0]))
    name = emit_nonzero(scope.fn.module, mask.strides[0] == 1)
    scope.fn.run(name, source, length, stride, scope.data[node], scope.size(node.shape[0]))
