"""Emits one of a graph's functions, block by block."""

from collections import defaultdict
from collections.abc import Sequence

from sot_kernels.backends.native import numbers
from sot_kernels.backends.native.entry import inputs, objects, operations, steps, strips
from sot_kernels.backends.native.entry.calls import FUEL, Calls, passed_types
from sot_kernels.backends.native.entry.draws import Draws
from sot_kernels.backends.native.entry.exits import Exits
from sot_kernels.backends.native.entry.outputs import Records
from sot_kernels.backends.native.entry.scope import Scope
from sot_kernels.backends.native.entry.short_cuts import ShortCuts
from sot_kernels.backends.native.entry.survey import Survey
from sot_kernels.backends.native.llvm.module import Function, Variable
from sot_kernels.backends.native.llvm.values import BOOL, U64, Type, Value
from sot_kernels.backends.native.loops.solving import run_solve
from sot_kernels.backends.native.loops.unrolled import emit_unrolled
from sot_kernels.backends.native.math import lower
from sot_kernels.backends.native.math.trigonometry import SharedAngles
from sot_kernels.backends.native.objects import calling, collector, sequences
from sot_kernels.backends.native.objects.references import retain
from sot_kernels.checkpoints import checkpoint
from sot_kernels.ir.functions import GraphFunction
from sot_kernels.ir.graph import DECLINED, MISMATCH, Block, Branch, Exit, Invoke, Jump, Node, Operand, Return
from sot_kernels.ir.sizes import Size, product
from sot_kernels.ir.views import View
from sot_kernels.passes.statements import Kernel, Statement, Step, is_costly, step_work

_NODES_PER_FUEL, _WORK_PER_FUEL = 8, 16
_CALL_WORK, _QUICK_CALL_WORK, _CALL_WORK_PER_ELEMENT = 2**14, 2**9, 64
# What is allocated between two polls may all be garbage that waits for the collector, so this also bounds that.
_OBJECT_WORK = {"new_list": 2**7, "new_instance": 2**7, "sliced": 2**7, "heap_leaf": 2**10}
_MOST_FUEL_PER_CONTAINER = 2**13  # A step may as well look at only one item of a long one.


def _elements(operand: Operand) -> Size:
    """Returns 0 for anything but an array."""
    if isinstance(operand, View):
        return operand.size
    return product(operand.shape) if isinstance(operand, Node) and operand.kind == "buffer" else 0


def _share_variables(fn: Function, blocks: list[Block]) -> dict[Node, list[Variable]]:
    """Returns the variables that carry each parameter along a jump.

    All blocks use the same few, since LLVM's time to promote them grows with their number times that of the blocks.
    """
    pools: dict[Type, list[Variable]] = defaultdict(list)
    found: dict[Node, list[Variable]] = defaultdict(list)
    for block in blocks:
        taken: dict[Type, int] = defaultdict(int)
        for param in block.params:
            for type_ in passed_types([param]):
                if taken[type_] == len(pools[type_]):
                    pools[type_].append(Variable(fn, type_))
                found[param].append(pools[type_][taken[type_]])
                taken[type_] += 1
    return found


class Blocks:
    """Emits one function of a graph: `emit` writes its blocks, and `finish` its ways out, once all are written."""

    def __init__(self, survey: Survey, function: GraphFunction, scope: Scope, records: Records) -> None:
        self.survey, self.plan, self.profile = survey, survey.plan, survey.profile
        self.function, self.scope, self.fn, self.records = function, scope, scope.fn, records
        self.labels = {block: self.fn.label() for block in function.blocks}
        self.exits = Exits(scope, records)
        self.draws = Draws(scope, self.exits)
        self.short_cuts = ShortCuts(scope, self.exits)
        has_loop = not survey.repeated.isdisjoint(function.blocks)
        self.calls = Calls(scope, self.exits, function, survey, has_loop)
        self.fuel = self.calls.fuel
        self.params = _share_variables(self.fn, function.blocks[scope.is_main :])
        self.angles = SharedAngles()
        self.has_polled = not scope.is_main  # Whether a poll may have come before the code that is being emitted.
        if survey.has_claims:
            scope.has_claimed = scope.shared("has_claimed", BOOL)
        if scope.tripwire and survey.has_calls:
            scope.tripwire.keep_order()

    def emit(self) -> None:
        blocks = self.function.blocks
        if self.scope.is_main:
            self._take_inputs(blocks[0])
            self._block(blocks[0])
        else:
            for param, values in zip(blocks[0].params, self.calls.arguments()):
                self._set(param, values)  # An object is borrowed from the caller.
        for block in blocks[self.scope.is_main :]:
            self.fn.start(self.labels[block])
            self.scope.frame.note_heat(block in self.survey.hottest)
            self._take_params(block)
            self._block(block)

    def finish(self) -> Value:
        """Returns what the function gives after an exit, for the caller to emit its return."""
        self.calls.emit_returns()
        result = self.exits.finish()
        return result if self.scope.is_main else self.calls.failure()

    def _take_inputs(self, start: Block) -> None:
        scope = self.scope
        inputs.take_inputs(scope, self.records, start.params, self.exits.refusals[MISMATCH])
        for node in start.nodes:
            if node.op == "constant":
                scope.bind_array(node, scope.constant(node.attr))

    def _set(self, param: Node, values: Sequence[Value]) -> None:
        for variable, value in zip(self.params[param], values):
            variable.set(value)

    def _take_params(self, block: Block) -> None:
        for param in block.params:
            values = [variable.get() for variable in self.params[param]]
            if param.kind == "scalar":
                self.scope.scalars[param] = numbers.whole(values)
            elif param.kind == "buffer":
                self.scope.bind_array(param, values[0])
            else:
                self.scope.objects[param] = values[0]

    def _block(self, block: Block) -> None:
        scope, lifetimes = self.scope, self.plan.lifetimes[block]
        scope.local = {node for dead in lifetimes.dead.values() for node in dead}
        scope.borrowed, self.angles = self.plan.borrowed, SharedAngles()
        steps.count_run(scope, self.profile, block)
        for index, step in enumerate([*self.plan.steps[block], block.end]):
            checkpoint()
            if not isinstance(step, Node | Statement) or is_costly(step):
                scope.alarm.test()  # At the block's end, and before a call, across which no register is kept.
            for buffer in lifetimes.born[index]:
                steps.allocate(scope, buffer, self.plan.storage[buffer], buffer in self.survey.carried)
            if isinstance(step, Node | Statement | Kernel):
                with steps.timing(scope, self.profile, step):
                    self._step(step)
            elif isinstance(step, Jump):
                self._pass_arguments(step)
            elif isinstance(step, Invoke):
                self._invoke(step)
            elif isinstance(step, Return):
                self.calls.take_results(block, step)
            elif isinstance(step, Exit):
                self.exits.leave(step)
                return
            for node in lifetimes.dead[index]:
                for slots in scope.references, scope.memory:
                    if node in slots:
                        slots.drop(node)
        if block.params and block.params[0].op == "input":
            written = set(self.plan.written_inputs)
            inputs.decline_odd_inputs(scope, self.records, block.params, written, self.exits.refusals[DECLINED])
        self.calls.end_block(block)
        if isinstance(block.end, Branch):
            self.fn.branch(scope.integer(block.end.condition), self.labels[block.end.yes], self.labels[block.end.no])
        elif isinstance(block.end, Jump | Invoke):
            self.fn.jump(self.labels[block.successors[-1]])

    def _invoke(self, invoke: Invoke) -> None:
        for param, values in zip(invoke.then.params, self.calls.emit_call(invoke)):
            self._set(param, values)
            if param.kind == "object":
                self.scope.references.clear(param)
                self.scope.references.put(param, values[0])

    def _pass_arguments(self, jump: Jump) -> None:
        scope, held = self.scope, []
        for param, arg in zip(jump.target.params, jump.args):
            if param.kind == "scalar":
                values = numbers.parts(scope.scalar(arg))
                if param.dtype.kind in "iu" and jump.target in self.survey.long_loops:
                    values = (values[0].opaque(),)
            else:
                assert isinstance(arg, Node)
                values = (scope.object(arg),)
                if arg is not param:
                    held.append((param, retain(values[0])))
            self._set(param, values)
        for param, value in held:
            scope.references.clear(param)
            scope.references.put(param, value)

    def _step(self, step: Step) -> None:
        if isinstance(step, Node) and step.op == "call" and objects.may_reach_numpy(step):
            self._stop_if_tripped()  # NumPy clears the flags, and would give its own warnings twice.
        elif isinstance(step, Kernel) and step.is_shared_out and self.scope.tripwire:
            self.scope.tripwire.collect()  # The kernel clears the flags.
        if isinstance(step, Node):
            self._node(step)
            return
        statements = step.statements if isinstance(step, Kernel) else [step]
        if any(each.target and each.target.base.is_foreign for each in statements):
            self.scope.has_acted.set(1)
        if isinstance(step, Kernel):
            steps.run_kernel(self.scope, step)
            self._burn(step_work(step))
        else:
            value = emit_unrolled(self.scope, step)
            if step.target is None:
                self.scope.scalars[step.node] = value

    def _burn(self, work: Size) -> None:
        """Work before the first poll is free. A resumed loop could otherwise pause again without making a trip."""
        if self.fuel and self.has_polled and work != 0:
            self.fuel.set(self.fuel.get() - self.scope.size(work) // _WORK_PER_FUEL)

    def _burn_nanoseconds(self, nanoseconds: Value) -> None:
        assert self.fuel
        self.fuel.set(self.fuel.get() - (nanoseconds >> 1))

    def _burn_by_lengths(self, operands: Sequence[Operand]) -> None:
        """For a step that may go through every item of the containers among these."""
        for each in operands:
            if self.fuel and self.has_polled and isinstance(each, Node) and each.kind == "object":
                length = sequences.weight(self.fn, self.scope.object(each))
                self.fuel.set(self.fuel.get() - length.minimum(_MOST_FUEL_PER_CONTAINER))

    def _node(self, node: Node) -> None:
        scope, exits = self.scope, self.exits
        match node.op:
            case "size":
                scope.scalars[node] = scope.size(node.attr)
            case "extent" | "stride":  # They were read when their array was unboxed.
                pass
            case "check":
                objects.emit_check(scope, exits, node)
            case "poll":
                self._poll(node)
            case "matmul":
                steps.run_matmul(scope, node, node)
                self._burn(step_work(node))
            case "trips":
                self._burn_nanoseconds(strips.run_trips(scope, node, self.plan))
            case "solve":
                run_solve(scope, node)
                self._burn(step_work(node))
            case "nonzero":
                steps.run_nonzero(scope, node)
            case _ if self.short_cuts.takes(node):
                self._burn(self.short_cuts.emit(node))
            case "call" if node.attr.claims:
                self._claim(node)
            case "call" if self._is_direct_draw(node):
                self.draws.make(node)
            case "call":
                self._burn_by_lengths(node.args if node.attr.is_quick and calling.may_scan(node.attr.function) else ())
                objects.emit_call(scope, exits, node, node in self.survey.in_loops)
                work = _QUICK_CALL_WORK if node.attr.is_quick else _CALL_WORK
                self._burn(work + _CALL_WORK_PER_ELEMENT * sum(map(_elements, node.args)))
            case "has_stack":
                scope.scalars[node] = self.calls.has_stack()
            case _ if node.is_on_objects:
                self._burn_by_lengths(node.args[:1] if node.op == "search" else ())
                self._burn(_OBJECT_WORK.get(node.op, 0))
                operations.emit_operation(scope, exits, self.survey, node)
                self._burn_by_lengths([node] if node.op == "sliced" else ())
            case "unbox":
                objects.emit_unbox(scope, exits, node)
                self._burn(0 if node.is_shared else _CALL_WORK_PER_ELEMENT * _elements(node))
            case _:
                args = [scope.scalar(arg) for arg in node.args]
                if node.op in ("sin", "cos") and isinstance(args[0], Value):
                    scope.scalars[node] = self.angles.lower(node.op, args[0])
                else:
                    scope.scalars[node] = lower(node.op, args, node.dtype)
                scope.alarm.note(node.op, node.operation, args, scope.scalars[node])
                if scope.tripwire and node in self.survey.used_elsewhere:
                    scope.tripwire.pin(scope.scalars[node])

    def _is_direct_draw(self, node: Node) -> bool:
        """NumPy's own method would release the GIL, and is slower once the generator has been looked into."""
        is_wanted = node in self.survey.in_loops or self.scope.has_claimed is not None
        return node.op == "call" and is_wanted and self.draws.can_make(node)

    def _claim(self, node: Node) -> None:
        has_claimed = self.scope.has_claimed
        assert has_claimed
        with self.fn.when(~has_claimed.get() | (node.attr.claims == "again")):
            # Looking into a generator runs Python, which would let others in after the claim.
            for draw in filter(self._is_direct_draw, self.survey.draws):
                self.draws.look_into(draw, node.attr.exit)
            objects.emit_call(self.scope, self.exits, node)
            has_claimed.set(1)

    def _stop_if_tripped(self) -> None:
        if self.scope.tripwire:
            self.scope.tripwire.collect()
            self.fn.jump_if(self.scope.tripped.get().ne(0), self.exits.refusals[DECLINED], rare=True)

    def _poll(self, node: Node) -> None:
        assert self.fuel
        self.has_polled = True
        self.fuel.set(self.fuel.get() - (1 + self.survey.trip_sizes.get(node, 0) // _NODES_PER_FUEL))
        with self.fn.when(self.fuel.get() < 0, rare=True):
            self.fuel.set(FUEL)
            self.scope.alarm.rearm()
            self._stop_if_tripped()  # The sooner that the graph starts again, the less is lost.
            if self.survey.defers_collection and node.attr.must_leave:  # Otherwise the graph is about to start again.
                collector.collect_if_due(self.fn)
            self.exits.poll(node.attr)
            for param, base, offset in node.attr.reloads:
                self._reload(param, base, offset)
        for param, _, _ in node.attr.reloads:
            self.scope.scalars[param] = numbers.whole([variable.get() for variable in self.params[param]])

    def _reload(self, param: Node, base: Node, offset: Size) -> None:
        at, end = self.scope.size(offset), self.scope.size(base.nbytes)
        with self.fn.when(at.to(U64) < end.to(U64)):
            element = numbers.load(self.scope.data[base] + at, param.dtype)
            self._set(param, numbers.parts(element))
