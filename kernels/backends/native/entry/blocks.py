"""Emits a graph's entry, block by block."""

from sot_kernels.backends.native import numbers
from sot_kernels.backends.native.entry import objects, reruns, steps, unboxing
from sot_kernels.backends.native.entry.draws import Draws
from sot_kernels.backends.native.entry.exits import Exits
from sot_kernels.backends.native.entry.reruns import Rerun
from sot_kernels.backends.native.entry.scope import Scope
from sot_kernels.backends.native.entry.short_cuts import ShortCuts
from sot_kernels.backends.native.llvm.module import Module, Variable
from sot_kernels.backends.native.llvm.values import BOOL, I64, PTR, U64
from sot_kernels.backends.native.loops.unrolled import emit_unrolled
from sot_kernels.backends.native.math import lower
from sot_kernels.backends.native.runtime.linking import UNOPTIMIZED
from sot_kernels.checkpoints import checkpoint
from sot_kernels.ir.flow import find_cycles
from sot_kernels.ir.graph import DECLINED, FOREIGN, MISS, Block, Branch, Exit, Jump, Node, Operand
from sot_kernels.ir.sizes import Size, product
from sot_kernels.ir.views import View
from sot_kernels.passes.estimates import has_light_loop, light_blocks
from sot_kernels.passes.plan import Plan
from sot_kernels.passes.profile import Profile
from sot_kernels.passes.statements import Kernel, Statement, Step, is_costly, step_work

ENTRY = "graph"
_FUEL = 2**19  # Between two looks at signals and the GIL. A unit lasts a nanosecond or two.
_NODES_PER_FUEL, _WORK_PER_FUEL = 8, 16
_CALL_WORK, _CALL_WORK_PER_ELEMENT = 2**14, 64


def emit_entry(module: Module, plan: Plan, profile: Profile | None, rerun: Rerun | None) -> list[object]:
    """Defines the entry function, and returns the constants that it expects. With `rerun` it has only a tripwire."""
    blocks = _Blocks(module, plan, profile, rerun)
    blocks.emit()
    module.define(blocks.fn, ENTRY, exported=True, attributes="" if _is_hot(plan) else UNOPTIMIZED)
    return blocks.scope.constants


def _is_hot(plan: Plan) -> bool:
    """Whether the entry's own code takes enough of the time to be worth optimising."""
    return len(light_blocks(plan)) == len(plan.steps) or has_light_loop(plan)


def _elements(operand: Operand) -> Size:
    """Returns 0 for anything but an array."""
    if isinstance(operand, View):
        return operand.size
    return product(operand.shape) if isinstance(operand, Node) and operand.kind == "buffer" else 0


class _Blocks:
    def __init__(self, module: Module, plan: Plan, profile: Profile | None, rerun: Rerun | None) -> None:
        self.plan, self.profile, self.rerun = plan, profile, rerun
        self.scope = Scope(module, plan.log, is_exact=rerun is None)
        self.fn = fn = self.scope.fn
        self.labels = {block: fn.label() for block in plan.steps}
        self.exits = Exits(self.scope)
        cycles = find_cycles(list(plan.steps))
        repeated = {block for cycle in cycles for block in cycle.body}
        self.trip_sizes = {node: len(cycle.nodes()) for cycle in reversed(cycles) for node in cycle.body[0].nodes}
        self.in_loops = {node for block in repeated for node in block.nodes}
        passed = {node for block in repeated if isinstance(block.end, Jump) for node in block.end.reads()}
        self.carried, self.draws = self.in_loops & passed, Draws(self.scope, self.exits)
        self.short_cuts = ShortCuts(self.scope, self.exits)
        self.params: dict[Node, list[Variable]] = {}
        polls = any(node.op == "poll" for block in plan.steps for node in block.nodes)
        self.fuel = fn.variable(fn.const(I64, _FUEL)) if polls else None
        self.has_polled = False  # Whether a poll has been emitted.
        if any(node.op == "call" and node.attr.claims for block in plan.steps for node in block.nodes):
            self.scope.has_claimed = fn.zeroed(BOOL)
        if self.scope.tripwire and any(node.op == "call" for block in plan.steps for node in block.nodes):
            self.scope.tripwire.keep_order()

    def emit(self) -> None:
        entry, *others = self.plan.steps
        if self.rerun:
            reruns.emit_start(self.scope, self.rerun)
        self._take_inputs(entry)
        self._block(entry)
        for block in others:
            self.fn.start(self.labels[block])
            self._take_params(block)
            self._block(block)
        result = self.exits.finish()
        if self.rerun:
            reruns.emit_end(self.scope, self.rerun, result)
        self.fn.ret(result)

    def _take_inputs(self, entry: Block) -> None:
        scope, miss = self.scope, self.exits.labels[MISS]
        self.fn.jump_if(self.fn.params[2].ne(len(entry.params)), miss, rare=True)
        for index, param in enumerate(entry.params):
            unboxing.unbox(scope, param, (self.fn.params[1] + 8 * index).load(PTR), param.attr, miss)
        for param in entry.params:
            if param.kind == "buffer":
                unboxing.check_layout(scope, param, miss)
        for node in entry.nodes:
            if node.op == "constant":
                scope.bind_array(node, scope.constant(node.attr))

    def _variables(self, param: Node) -> list[Variable]:
        if param not in self.params:
            types = numbers.part_types(param.dtype) if param.kind == "scalar" else [PTR]
            self.params[param] = [Variable(self.fn, type_) for type_ in types]
        return self.params[param]

    def _take_params(self, block: Block) -> None:
        for param in block.params:
            values = [variable.get() for variable in self._variables(param)]
            if param.kind == "scalar":
                self.scope.scalars[param] = numbers.whole(values)
            elif param.kind == "buffer":
                self.scope.bind_array(param, values[0])
            else:
                self.scope.objects[param] = values[0]

    def _block(self, block: Block) -> None:
        scope, lifetimes = self.scope, self.plan.lifetimes[block]
        scope.local = {node for dead in lifetimes.dead.values() for node in dead}
        steps.count_run(scope, self.profile, block)
        for index, step in enumerate([*self.plan.steps[block], block.end]):
            checkpoint()
            if not isinstance(step, Node | Statement) or is_costly(step):
                scope.alarm.test()  # At the block's end, and before a call, across which no register is kept.
            for buffer in lifetimes.born[index]:
                steps.allocate(scope, buffer, self.plan.places[buffer], buffer in self.carried)
            if isinstance(step, Node | Statement | Kernel):
                with steps.timing(scope, self.profile, step):
                    self._step(step)
            elif isinstance(step, Jump):
                self._pass_arguments(step)
            elif isinstance(step, Exit):
                self.exits.leave(step, failed=False)
                return
            for node in lifetimes.dead[index]:
                for slots in scope.references, scope.memory:
                    if node in slots:
                        slots.drop(node)
        if block.params and block.params[0].op == "input":
            arrays = [param for param in block.params if param.kind == "buffer"]
            unboxing.decline_odd_inputs(scope, arrays, self.plan.written_inputs, self.exits.labels[DECLINED])
        if isinstance(block.end, Branch):
            self.fn.branch(scope.integer(block.end.condition), self.labels[block.end.yes], self.labels[block.end.no])
        elif isinstance(block.end, Jump):
            self.fn.jump(self.labels[block.end.target])

    def _pass_arguments(self, jump: Jump) -> None:
        scope, held = self.scope, []
        for param, arg in zip(jump.target.params, jump.args):
            if param.kind == "scalar":
                values = numbers.parts(scope.scalar(arg))
            else:
                assert isinstance(arg, Node)
                values = (scope.objects[arg],)
                if arg is not param:
                    held.append((param, scope.new_reference(values[0])))
            for variable, value in zip(self._variables(param), values):
                variable.set(value)
        for param, value in held:
            scope.references.clear(param)
            scope.references.put(param, value)

    def _step(self, step: Step) -> None:
        if isinstance(step, Node) and step.op == "call":
            self._stop_if_tripped()  # NumPy clears the flags, and would give its own warnings twice.
        elif isinstance(step, Kernel) and step.is_shared_out and self.scope.tripwire:
            self.scope.tripwire.collect()  # The kernel clears the flags.
        if isinstance(step, Node):
            self._node(step)
            return
        statements = step.statements if isinstance(step, Kernel) else [step]
        if any(each.target and each.target.base.op in FOREIGN for each in statements):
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

    def _node(self, node: Node) -> None:
        scope, exits = self.scope, self.exits
        match node.op:
            case "size":
                scope.scalars[node] = scope.size(node.attr)
            case "extent" | "stride":  # They were read when their array was unboxed.
                pass
            case "check":
                exits.require(scope.integer(node.args[0]), node.attr.exit)
            case "poll":
                self._poll(node)
            case "matmul":
                steps.run_matmul(scope, node, node)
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
                objects.emit_call(scope, exits, node)
                self._burn(_CALL_WORK + _CALL_WORK_PER_ELEMENT * sum(map(_elements, node.args)))
            case _ if node.is_on_objects:
                objects.emit_operation(scope, exits, node)
            case "unbox":
                objects.emit_unbox(scope, exits, node)
                self._burn(_CALL_WORK_PER_ELEMENT * _elements(node))
            case _:
                args = [scope.scalar(arg) for arg in node.args]
                scope.scalars[node] = lower(node.op, args, node.dtype)
                scope.alarm.note(node.op, node.operation, args, scope.scalars[node])

    def _is_direct_draw(self, node: Node) -> bool:
        """NumPy's own method would release the GIL, and is slower once the generator has been looked into."""
        is_wanted = node in self.in_loops or self.scope.has_claimed is not None
        return node.op == "call" and is_wanted and self.draws.can_make(node)

    def _claim(self, node: Node) -> None:
        has_claimed = self.scope.has_claimed
        assert has_claimed
        with self.fn.when(~has_claimed.get() | (node.attr.claims == "again")):
            # Looking into a generator runs Python, which would let others in after the claim.
            for draw in filter(self._is_direct_draw, (each for block in self.plan.steps for each in block.nodes)):
                self.draws.look_into(draw, node.attr.exit)
            objects.emit_call(self.scope, self.exits, node)
            has_claimed.set(1)

    def _stop_if_tripped(self) -> None:
        if self.scope.tripwire:
            self.scope.tripwire.collect()
            self.fn.jump_if(self.scope.tripped.get().ne(0), self.exits.labels[DECLINED], rare=True)

    def _poll(self, node: Node) -> None:
        assert self.fuel
        self.has_polled = True
        self.fuel.set(self.fuel.get() - (1 + self.trip_sizes.get(node, 0) // _NODES_PER_FUEL))
        with self.fn.when(self.fuel.get() < 0, rare=True):
            self.fuel.set(_FUEL)
            self.scope.alarm.rearm()
            self._stop_if_tripped()  # The sooner that the graph starts again, the less is lost.
            self.exits.poll(node.attr)
            for param, base, offset in node.attr.reloads:
                self._reload(param, base, offset)
        for param, _, _ in node.attr.reloads:
            self.scope.scalars[param] = numbers.whole([variable.get() for variable in self._variables(param)])

    def _reload(self, param: Node, base: Node, offset: Size) -> None:
        at, end = self.scope.size(offset), self.scope.size(product(base.shape) * base.dtype.itemsize)
        with self.fn.when(at.to(U64) < end.to(U64)):
            element = numbers.load(self.scope.data[base] + at, param.dtype)
            for variable, part in zip(self._variables(param), numbers.parts(element)):
                variable.set(part)
