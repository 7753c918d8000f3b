"""Emits a graph's entry: its blocks, scalar nodes, calls and exits."""

from kernels.backends.native import numbers
from kernels.backends.native.entry import boxing, capi, steps, unboxing
from kernels.backends.native.entry.draws import Draws
from kernels.backends.native.entry.scope import Scope
from kernels.backends.native.llvm.module import Function, Module, Variable
from kernels.backends.native.llvm.values import I32, I64, PTR, Value
from kernels.backends.native.loops.unrolled import emit_unrolled
from kernels.backends.native.math import lower
from kernels.backends.native.runtime.linking import UNOPTIMIZED
from kernels.ir.flow import find_cycles
from kernels.ir.graph import DECLINED, FOREIGN, MISS, Block, Branch, Exit, Interrupted, Jump, Node
from kernels.ir.primitives import ELEMENTWISE
from kernels.ir.sizes import Size, estimate
from kernels.passes.plan import Plan
from kernels.passes.profile import Profile
from kernels.passes.statements import Kernel, Statement, Step, step_work

ENTRY = "graph"
_FUEL = 2**18  # Loop iterations, or about as much work in kernels, between two looks at signals and the GIL.
_WORK_PER_FUEL = 16
_WORK_PER_STEP = 5_000
_REFUSALS = {MISS: (MISS.number,), DECLINED: (DECLINED.number,)}
_FAILED = Exit(DECLINED.number)  # Unlike DECLINED itself, it takes a pending exception along.


def emit_entry(module: Module, plan: Plan, profile: Profile | None) -> list[object]:
    """Defines the entry function, and returns the constants that it expects."""
    driver = _Driver(module, plan, profile)
    driver.emit()
    module.define(driver.fn, ENTRY, exported=True, attributes="" if _is_hot(plan) else UNOPTIMIZED)
    return driver.scope.constants


def _is_hot(plan: Plan) -> bool:
    """Whether the entry's own code takes enough of the time to be worth optimising."""
    blocks = list(plan.steps)
    enough = _WORK_PER_STEP * sum(len(steps) for steps in plan.steps.values())
    light = {block for block in blocks if sum(estimate(step_work(step)) for step in plan.steps[block]) < enough}
    if len(light) == len(blocks):
        return True
    # What is left goes round in a loop that never meets heavy work.
    while ends := {block for block in light if light.isdisjoint(block.successors)}:
        light -= ends
    return bool(light)


class _Driver:
    def __init__(self, module: Module, plan: Plan, profile: Profile | None) -> None:
        self.plan, self.profile, self.scope = plan, profile, Scope(module)
        self.fn = fn = self.scope.fn
        self.labels = {block: fn.label() for block in plan.steps}
        self.failures: dict[Exit, str] = {MISS: fn.label(), DECLINED: fn.label()}
        self.local: set[Node] = set()  # What the current block both makes and releases.
        repeated = {block for cycle in find_cycles(list(plan.steps)) for block in cycle.body}
        self.in_loops = {node for block in repeated for node in block.nodes}
        passed = {node for block in repeated if isinstance(block.end, Jump) for node in block.end.reads()}
        self.carried, self.draws = self.in_loops & passed, Draws(self.scope)
        self.params: dict[Node, list[Variable]] = {}
        self.result, self.done = fn.zeroed(PTR), fn.label()
        has_loops = any(getattr(step, "op", "") == "poll" for block in plan.steps.values() for step in block)
        self.fuel = fn.variable(fn.const(I64, _FUEL)) if has_loops else None

    def emit(self) -> None:
        entry, *others = self.plan.steps
        self._take_inputs(entry)
        self._block(entry)
        for block in others:
            self.fn.start(self.labels[block])
            self._take_params(block)
            self._block(block)
        self._epilogue()

    def _take_inputs(self, entry: Block) -> None:
        scope, miss = self.scope, self.failures[MISS]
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
            types = (
                [numbers.part_type(param.dtype)] * (1 + (param.dtype.kind == "c")) if param.kind == "scalar" else [PTR]
            )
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
        self.local = {node for dead in lifetimes.dead.values() for node in dead}
        for index, step in enumerate([*self.plan.steps[block], block.end]):
            for buffer in lifetimes.born[index]:
                steps.allocate(
                    scope, buffer, self.plan.places[buffer], buffer not in self.local, buffer in self.carried
                )
            if isinstance(step, Node | Statement | Kernel):
                with steps.timing(scope, self.profile, step):
                    self._step(step)
            elif isinstance(step, Jump):
                self._pass_arguments(step)
            elif isinstance(step, Exit):
                self._leave(step, failed=False)
                return
            for node in lifetimes.dead[index]:
                for slots in scope.references, scope.memory:
                    if node in slots:
                        slots.drop(node)
        if block.params and block.params[0].op == "input":
            arrays = [param for param in block.params if param.kind == "buffer"]
            unboxing.decline_odd_inputs(scope, arrays, self.plan.written_inputs, self.failures[DECLINED])
        if isinstance(block.end, Branch):
            self.fn.branch(scope.integer(block.end.condition), self.labels[block.end.yes], self.labels[block.end.no])
        elif isinstance(block.end, Jump):
            self.fn.jump(self.labels[block.end.target])

    def _pass_arguments(self, jump: Jump) -> None:
        scope, held = self.scope, []
        for param, arg in zip(jump.target.params, jump.args):
            if param.kind == "scalar":
                values = numbers.parts(scope.scalar(arg))  # type: ignore[arg-type]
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
        if self.fuel:
            self.fuel.set(self.fuel.get() - self.scope.size(work) // _WORK_PER_FUEL)

    def _node(self, node: Node) -> None:
        scope = self.scope
        if node.op in ELEMENTWISE:
            scope.scalars[node] = lower(node.op, [scope.scalar(arg) for arg in node.args], node.dtype)  # type: ignore[arg-type]
        elif node.op == "size":
            scope.scalars[node] = scope.size(node.attr)
        elif node.op == "check":
            self._unless(scope.integer(node.args[0]), node.attr.exit)
        elif node.op == "matmul":
            steps.run_matmul(scope, node, node)
            self._burn(step_work(node))
        elif node.op == "nonzero":
            steps.run_nonzero(scope, node)
        elif node.op not in ("extent", "stride"):  # Those were read when their array was unboxed.
            getattr(self, f"_{node.op}")(node)

    def _hold(self, node: Node, reference: Value) -> None:
        if node not in self.local:
            self.scope.references.clear(node)
        self.scope.references.put(node, reference)
        self.scope.objects[node] = reference

    def _call(self, node: Node) -> None:
        scope, fn = self.scope, self.fn
        if node in self.in_loops and self.draws.can_make(node):
            scope.has_acted.set(1)
            scope.scalars[node] = self.draws.make(node, lambda condition: self._unless(condition, node.attr.exit))
            return
        holder = Node("arguments", "object")
        args = boxing.new_tuple(scope, scope.references, holder, node.attr.boxes)
        if node.attr.ordered:
            scope.has_acted.set(1)
        result = capi.call(fn, PTR, "PyObject_Call", scope.constant(node.attr.function), args, fn.const(PTR, 0))
        scope.references.drop(holder)
        self._unless(result.ne(0), node.attr.exit)
        self._hold(node, result)
        self._burn(_FUEL // 256 * _WORK_PER_FUEL)

    def _item(self, node: Node) -> None:
        source = self.scope.objects[node.args[0]]  # type: ignore[index]
        item = capi.call(self.fn, PTR, "PySequence_GetItem", source, self.scope.integer(node.args[1]))
        self._unless(item.ne(0), node.attr.exit)
        self._hold(node, item)

    def _unbox(self, node: Node) -> None:
        scope, mismatch, matched = self.scope, self.fn.label(), self.fn.label()
        if node.args[0] in scope.scalars:  # A draw, which was never boxed.
            scope.scalars[node] = scope.scalar(node.args[0])
            return
        value = scope.objects[node.args[0]]  # type: ignore[index]
        unboxing.unbox(scope, node, value, node.attr.python, mismatch)
        if node.kind == "buffer":
            unboxing.check_layout(scope, node, mismatch)
        self.fn.jump(matched)
        self.fn.start(mismatch)
        self._fail(node.attr.exit)
        self.fn.start(matched)
        if node.kind != "scalar":
            self._hold(node, scope.new_reference(value))

    def _poll(self, node: Node) -> None:
        fn = self.fn
        assert self.fuel
        self.fuel.set(self.fuel.get() - 1)
        with fn.when(self.fuel.get() < 0, rare=True):
            self.fuel.set(_FUEL)
            capi.run(fn, "PyEval_RestoreThread", capi.call(fn, PTR, "PyEval_SaveThread"))
            with fn.when(capi.call(fn, I32, "PyErr_CheckSignals").ne(0), rare=True):
                error = self._take_exception()
                capi.run(fn, "PyErr_SetObject", self.scope.constant(Interrupted), error)
                capi.run(fn, "Py_DecRef", error)
                self._fail(node.attr.exit)

    def _unless(self, condition: Value, exit_: Exit) -> None:
        with self.fn.when(~condition, rare=True):
            self._fail(exit_)

    def _fail(self, exit_: Exit) -> None:
        """An exit's code is emitted where it is first needed, while everything that it reads is still held."""
        exit_ = _FAILED if exit_ is DECLINED else exit_
        if exit_ in self.failures:
            self.fn.jump(self.failures[exit_])
        else:
            self.failures[exit_] = self.fn.label()
            self.fn.start(self.failures[exit_])
            self._leave(exit_, failed=True)

    def _leave(self, exit_: Exit, failed: bool) -> None:
        scope, fn = self.scope, self.fn
        if exit_ in _REFUSALS:
            fn.jump(self.failures[exit_])
            return
        holder, error = Node("result", "object"), Node("error", "object")
        if failed:
            scope.results.put(error, exception := self._take_exception())
        result = boxing.new_tuple(scope, scope.results, holder, exit_.outputs, first=1, extra=failed)
        boxing.item(result, 0).store(scope.new_reference(scope.constant(exit_.number)))
        if failed:
            boxing.item(result, 1 + len(exit_.outputs)).store(scope.new_reference(exception))
        self.result.set(scope.new_reference(result))
        scope.results.forget(holder, error)
        fn.jump(self.done)

    def _take_exception(self) -> Value:
        """A new reference to the pending exception, which is cleared, or to None."""
        fn = Function(self.fn.module, PTR, [PTR])
        with fn.when(capi.call(fn, PTR, "PyErr_Occurred").eq(0)):
            capi.run(fn, "Py_IncRef", fn.params[0])
            fn.ret(fn.params[0])
        places = [fn.scratch(24) + 8 * index for index in range(3)]
        capi.run(fn, "PyErr_Fetch", *places)
        capi.run(fn, "PyErr_NormalizeException", *places)
        for place in places[::2]:
            capi.run(fn, "Py_DecRef", place.load(PTR))
        fn.ret(places[1].load(PTR))
        return self.fn.call(PTR, fn.module.share(fn, UNOPTIMIZED), self.scope.constant(None))

    def _epilogue(self) -> None:
        scope, fn = self.scope, self.fn
        fn.start(scope.out_of_memory)
        # If nothing has happened yet, NumPy gets to raise the error itself.
        with fn.when(scope.has_acted.get()):
            with fn.when(capi.call(fn, PTR, "PyErr_Occurred").eq(0)):
                capi.call(fn, PTR, "PyErr_NoMemory")
            fn.jump(self.done)
        capi.run(fn, "PyErr_Clear")
        for exit_ in DECLINED, MISS:
            fn.start(self.failures[exit_])
            self.result.set(scope.new_reference(scope.constant(_REFUSALS[exit_])))
            fn.jump(self.done)
        fn.start(self.done)
        for slots in scope.results, scope.references, scope.memory:
            slots.release_all()
        fn.ret(self.result.get())
