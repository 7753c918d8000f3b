"""Emits the function that runs a range of a body's trips."""

import contextlib

from sot_kernels.backends.native import numbers
from sot_kernels.backends.native.entry import steps
from sot_kernels.backends.native.llvm.module import Module, Variable
from sot_kernels.backends.native.llvm.values import BOOL, I64, PTR, U64, Type, Value
from sot_kernels.backends.native.loops.solving import run_solve
from sot_kernels.backends.native.loops.unrolled import emit_unrolled
from sot_kernels.backends.native.runtime import undoing
from sot_kernels.backends.native.runtime.memory import ALIGNMENT
from sot_kernels.backends.native.trips.lanes import LaneLoop
from sot_kernels.backends.native.trips.workers import Worker
from sot_kernels.checkpoints import checkpoint
from sot_kernels.ir.float_errors import ErrorLog
from sot_kernels.ir.graph import Block, Branch, Jump, Node
from sot_kernels.ir.sizes import LARGEST_SIZE
from sot_kernels.ir.trips import Trips
from sot_kernels.passes.memory import Storage
from sot_kernels.passes.plan import Plan
from sot_kernels.passes.statements import Kernel, Statement, Step, is_costly

_WORK_PER_FUEL = 16


def emit_body(module: Module, trips: Trips, plan: Plan | None, log: ErrorLog | None) -> tuple[str, int]:
    """Returns the function's name, and how many trips fill its vectors. A body in lanes has no plan."""
    worker = Worker(module, trips, log)
    fn, group, blocks = worker.fn, 1, _Blocks(worker, plan) if plan else None
    has_kernels = plan is not None and any(type(step) is Kernel for each in plan.steps.values() for step in each)
    if worker.tripwire and has_kernels:
        worker.tripwire.clear_flags()
    if blocks:
        blocks.emit()
    else:
        loop = LaneLoop(worker, trips, is_shared_out=True)
        loop.emit(worker.first, worker.stop)
        group = loop.width
    has_ended = fn.zeroed(BOOL)
    has_ended.set(1)
    fn.start(worker.aborted)
    for memory, _ in blocks.memory.values() if blocks else ():
        fn.run("free", memory.get())
    if worker.tripwire:  # Only kernels rely on the processor's flags.
        worker.tripwire.collect() if has_kernels else worker.tripwire.clear_flags()
    fn.ret(has_ended.get())
    return module.share(fn), group


class _Blocks:
    """Runs the trips one by one."""

    def __init__(self, worker: Worker, plan: Plan) -> None:
        self._worker, self._fn, self._plan = worker, worker.fn, plan
        self._labels = {block: self._fn.label() for block in plan.steps}
        params = [param for block in list(plan.steps)[1:] for param in block.params]
        self._cells = {param: numbers.Cell(self._fn, worker.scalar(param.dtype.type(0))) for param in params}
        self.memory: dict[Node, tuple[Variable, Variable]] = {}  # Each buffer's allocation, and its size.

    def emit(self) -> None:
        fn, worker, done = self._fn, self._worker, self._fn.label()
        with fn.loop(worker.first, worker.stop) as number:
            for block, label in self._labels.items():
                fn.start(label)
                for param in block.params:
                    worker.scalars[param] = self._cells[param].get() if param in self._cells else number
                self._block(block)
                if isinstance(end := block.end, Branch):
                    fn.branch(worker.integer(end.condition), self._labels[end.yes], self._labels[end.no])
                else:
                    fn.jump(self._labels[end.target] if isinstance(end, Jump) else done)
            fn.start(done)

    def _block(self, block: Block) -> None:
        worker, born = self._worker, self._plan.lifetimes[block].born
        for index, step in enumerate([*self._plan.steps[block], block.end]):
            checkpoint()
            if not isinstance(step, Node | Statement) or is_costly(step):
                worker.alarm.test()
            for buffer in born[index]:
                worker.data[buffer] = self._allocate(buffer)
            if isinstance(step, Jump):
                for param, arg in zip(step.target.params, step.args):
                    self._cells[param].set(worker.scalar(arg))
            elif isinstance(step, Node | Statement | Kernel):
                self._step(step)

    def _allocate(self, buffer: Node) -> Value:
        """The free lists need the GIL. So a buffer has memory of its own, which all of the chunk's trips use."""
        fn, worker = self._fn, self._worker
        if self._plan.storage[buffer] is Storage.STACK:
            return fn.allocate(f"[{buffer.nbytes} x i8]", 16)
        memory, size = self.memory[buffer] = fn.zeroed(PTR), fn.zeroed(I64)
        needed = steps.checked_bytes(worker, buffer)
        with fn.when(needed.to(U64) >= size.get().to(U64), rare=True):
            fn.jump_if(needed.to(U64) > LARGEST_SIZE, worker.out_of_memory)
            fn.run("free", memory.get())
            size.set((needed + 1).maximum(size.get() * 2))
            memory.set(fn.call(PTR, "malloc", size.get() + ALIGNMENT))
            fn.jump_if(memory.get().eq(0), worker.out_of_memory)
        return memory.get() + (-memory.get().to(I64) & ALIGNMENT - 1)

    def _step(self, step: Step) -> None:
        worker = self._worker
        if isinstance(step, Node):
            self._node(step)
            return
        for statement in step.statements if isinstance(step, Kernel) else [step]:
            if statement.target and statement.target.base in worker.undone:
                self._note_old(statement)
        if isinstance(step, Kernel):
            self._run_kernel(step)
            return
        value = emit_unrolled(worker, step)
        if step.target is None:
            worker.scalars[step.node] = value

    def _node(self, node: Node) -> None:
        worker = self._worker
        if node.op == "trips":
            LaneLoop(worker, node.attr, is_shared_out=False).emit(*map(worker.integer, node.args))
        elif node.op == "matmul":
            steps.run_matmul(worker, node, node)
        elif node.op == "solve":
            run_solve(worker, node)
        elif node.op == "nonzero":
            steps.run_nonzero(worker, node)
        else:
            worker.emit_scalar(node)

    def _run_kernel(self, kernel: Kernel) -> None:
        fn, worker = self._fn, self._worker
        if worker.tripwire and kernel.is_shared_out:
            worker.tripwire.collect()  # The kernel clears the flags.
        name, block = steps.pack_kernel(worker, kernel)
        with fn.loop(0, worker.size(kernel.chunks)) as chunk:
            fn.run(name, block, chunk, fn.const(I64, 0))
        worker.fuel.set(worker.fuel.get() - worker.size(kernel.work) // _WORK_PER_FUEL)

    def _note_old(self, statement: Statement) -> None:
        fn, worker, target = self._fn, self._worker, statement.target
        assert target
        width = min(target.dtype.itemsize, 8)
        with contextlib.ExitStack() as loops:
            place = worker.address(target.base, target.offset)
            for size, stride in zip(target.shape, target.strides):
                place += loops.enter_context(fn.loop(0, worker.size(size))) * worker.amount(stride)
            for part in (place + offset for offset in range(0, target.dtype.itemsize, width)):
                undoing.note(worker.journal, part, part.load(Type("u", 8 * width)), None, worker.aborted)
