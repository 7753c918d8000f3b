"""Runs the neutral ops on symbolic values."""

import builtins
import operator
import types
from typing import Any

from sot.frontend import NULL
from sot.tracer.calls import call, catching
from sot.tracer.flow import loops
from sot.tracer.flow.paths import Paths
from sot.tracer.flow.recursion import Recursion
from sot.tracer.heap import dicts, fields
from sot.tracer.heap.contents import TooLarge
from sot.tracer.heap.lifetimes import before_release
from sot.tracer.live import boxing, looking, outside
from sot.tracer.models import (
    attributes,
    exceptions,
    functions,
    generators,
    iteration,
    live_sequences,
    mappings,
    modules,
    spreading,
)
from sot.tracer.polyfills import objects
from sot.tracer.state import Frame, State
from sot.tracer.trace import Trace
from sot.tracer.values import (
    Either,
    Function,
    Input,
    Made,
    MaybeBound,
    Method,
    NeedsCase,
    Raised,
    Ref,
    Value,
    real_function,
)
from sot_kernels.arrays.symbolic import Scalar
from sot_kernels.errors import NeedsConstant, Unsupported
from sot_kernels.ir.graph import Node

END = object()


def _jump(frame: Frame, target: int) -> None:
    frame.offset, frame.index, frame.has_met = target, -1, False


class Interpreter:
    """Each public method but `step` and `unwind` is the op of that name; `frontend/instruction.py` defines them."""

    def __init__(self, t: Trace, paths: Paths, recursion: Recursion) -> None:
        self.t, self.paths, self.recursion = t, paths, recursion

    @property
    def frame(self) -> Frame:
        return self.t.state.frames[-1]

    def step(self) -> None:
        t = self.t
        frame = t.state.frames[-1]
        instruction, index = frame.decoded.instructions[frame.offset], frame.index
        if index == len(instruction.ops):
            assert instruction.next is not None
            _jump(frame, instruction.next)
            return
        op, stack = instruction.ops[index], frame.stack.copy()
        before, length = (t.changes, t.builder.effects), len(t.builder.block.nodes)
        frame.index, t.made_in_op = index + 1, 0
        try:
            _HANDLERS[op[0]](self, *op[1:])
        except (NeedsCase, TooLarge) as need:
            if before != (t.changes, t.builder.effects) or frame is not self.frame:
                raise Unsupported("an object's type or size is only found out after a write") from None
            if isinstance(need, NeedsCase) and type(need.value) is Ref:
                node = need.value.node
                if node in t.builder.block.nodes[length:] and node not in t.state.loaded.values():
                    raise NeedsConstant from None  # The op would make the object anew on each path, and ask again.
            frame.index, frame.stack = index, stack  # The op begins again.
            self._split(need.value) if isinstance(need, NeedsCase) else self._make_live(need)
            return
        # Most instructions are one op, and end here.
        if frame.index == len(instruction.ops) and instruction.next is not None and t.state.frames[-1] is frame:
            _jump(frame, instruction.next)

    def _split(self, value: Ref | Either) -> None:
        t = self.t
        if (case := looking.first_case(t, value)) is None:
            self.paths.end(t.builder.failure())
        self.paths.limit_cases()
        self.frame.must_meet = t.state.is_guessed = True
        self.paths.fork(case.test, True, lambda other: other.cases.update({case.subject: case.others}))
        t.state.cases[case.subject] = frozenset({case.chosen})
        if case.known is not None:
            t.state.known[case.subject] = case.known

    def _make_live(self, need: TooLarge) -> None:
        t, owner = self.t, need.owner
        is_namespace = owner in t.accesses.namespaces
        if owner.number in t.hints.live or is_namespace or not boxing.can_be_live(owner.value):
            raise need
        outside.make_live(t, owner)

    def _push(self, result: Value) -> None:
        """A Frame stands for the value that it will return."""
        if type(result) is Frame:
            self.t.clock += 1
            self.t.state.frames.append(result)
            result.is_new = not result.internal and not result.generator
            if result.stack and type(result.stack[-1]) is Raised:  # It is thrown into a generator.
                raise result.stack.pop()
        else:
            self.t.state.frames[-1].stack.append(result)

    def _take(self, count: int) -> list[Value]:
        stack = self.t.state.frames[-1].stack
        taken = stack[len(stack) - count :]
        del stack[len(stack) - count :]
        for value in taken:
            if type(value) is Input and value.is_resumed and self._is_temporary(value):
                before_release(value.value)
        return taken

    def _is_temporary(self, value: Input) -> bool:
        """Whether it was only on the stack when the frame was resumed, and no variable has taken it since."""
        first = self.t.state.frames[0]
        is_from_stack = value.args[0] >= len(first.slots)
        return is_from_stack and not any(each is value for each in first.slots)

    def _bound(self, value: Value, error: type[Exception]) -> Value:
        return self.t.fail(error) if self.t.is_null(value) else value

    def const(self, value: Any) -> None:
        self._push(value)

    def null(self) -> None:
        self._push(NULL)

    def pop(self) -> None:
        self._take(1)

    def copy(self, depth: int) -> None:
        self._push(self.frame.stack[-depth])

    def swap(self, depth: int) -> None:
        stack = self.frame.stack
        stack[-1], stack[-depth] = stack[-depth], stack[-1]

    def load(self, slot: int) -> None:
        frame = self.frame
        if type(value := frame.slots[slot]) is MaybeBound:
            self.t.builder.check(value.is_bound)
            value = frame.slots[slot] = value.value
        frame.stack.append(self._bound(value, UnboundLocalError))

    def store(self, slot: int) -> None:
        frame = self.frame
        if type(old := frame.slots[slot]) is Input and old.is_variable and frame is self.t.state.frames[0]:
            before_release(old.value)
        self.t.clock += 1
        frame.slots[slot] = looking.unboxed(self.t, frame.stack.pop())

    def delete(self, slot: int) -> None:
        self.load(slot)
        self.pop()
        self.null()
        self.store(slot)

    def take(self, slot: int) -> None:
        self._push(self.frame.slots[slot])
        self.frame.slots[slot] = NULL

    def make_cell(self, slot: int) -> None:
        value = self.frame.slots[slot]
        self.frame.slots[slot] = self.t.new(types.CellType, {"cell_contents": NULL if self.t.is_null(value) else value})

    def load_deref(self, slot: int) -> None:
        error = NameError if slot >= self.frame.decoded.first_free else UnboundLocalError
        cell, first = self.frame.slots[slot], self.t.state.frames[0]
        found = fields.get(self.t, cell, "cell_contents")
        is_counter = any(cell is first.slots[each] for each in first.decoded.cells_stored_in_loops)
        if is_counter and type(found) is Input and type(found.value) is int:
            self.t.history.expect_change(found)
        self._push(self._bound(found, error))

    def store_deref(self, slot: int) -> None:
        fields.put(self.t, self.frame.slots[slot], "cell_contents", self.frame.stack.pop())

    def delete_deref(self, slot: int) -> None:
        self.load_deref(slot)
        self.frame.stack[-1] = NULL
        self.store_deref(slot)

    def load_global(self, name: str) -> None:
        function = self.frame.function
        if self.frame.internal:
            self._push(real_function(function).__globals__.get(name, vars(builtins).get(name)))
            return
        found = modules.get_name(self.t, modules.namespace(self.t, function, "__globals__"), name)
        if type(found) is Input and type(found.value) is int and name in self.frame.decoded.stored_globals:
            self.t.history.expect_change(found)
        if found is NULL:
            found = dicts.get(self.t, modules.namespace(self.t, function, "__builtins__"), name)
        self._push(self._bound(found, NameError))

    def store_global(self, name: str) -> None:
        names = modules.namespace(self.t, self.frame.function, "__globals__")
        modules.put_name(self.t, names, name, self.frame.stack.pop())

    def delete_global(self, name: str) -> None:
        names = modules.namespace(self.t, self.frame.function, "__globals__")
        self._bound(dicts.remove(self.t, names, name), NameError)

    def import_(self, name: str) -> None:
        self._push(modules.imported(self.t, self.frame.function, name, *self._take(2)))

    def apply(self, function: Any, count: int) -> None:
        self._push(call(self.t, function, *self._take(count)))

    def spread(self, count: int) -> None:
        items = self.t.resolve(self.frame.stack.pop())
        self.frame.stack += reversed(live_sequences.unpacked(self.t, items, count) if type(items) is Ref else items)

    def unbind(self) -> None:
        """As CPython does. Called through the bound method, an error might be worded differently."""
        stack = self.frame.stack
        for each in stack[-2:]:
            if type(each) is Method and type(each.function) is types.MethodDescriptorType:
                stack[-2:] = each.function, each.receiver

    def _callable(self) -> list[Value]:
        return [value for value in self._take(2) if not self.t.is_null(value)]

    def call(self, count: int, names: tuple[str, ...]) -> None:
        keywords = dict(zip(names, self._take(len(names))))
        args = self._take(count - len(names))
        function, *receiver = self._callable()
        if not (args or receiver or keywords) and self.t.resolve(function) is super:
            args = attributes.implicit_super_arguments(self.t, self.frame)
        self._push(self._caller()(self.t, function, *receiver, *args, **keywords))

    def call_ex(self, has_kwargs: bool) -> None:
        t = self.t
        mapping = self.frame.stack.pop() if has_kwargs else NULL
        iterable = self.frame.stack.pop()
        target = self._callable()
        keywords = {} if t.is_null(mapping) else mappings.keywords(t, mapping)
        args = iteration.known_items(t, iterable)
        if args is None and t.type_of(iterable) in (list, tuple):
            self._push(spreading.call_with(t, target, t.resolve(iterable), keywords))
        elif args is None:
            self._push(call(t, objects.call_spread, tuple(target), iterable, dicts.new(t, keywords)))
        else:
            self._push(self._caller()(t, *target, *args, **keywords))

    def _caller(self) -> Any:
        """Returns what makes the current instruction's call."""
        if not self.t.hints.opaque or self.t.state.point not in self.t.hints.opaque:
            return call
        from sot.tracer.gradients import opaque

        return opaque.call

    def function(self) -> None:
        self._push(functions.new(self.t, self.t.resolve(self.frame.stack.pop()), self.frame.function))

    def function_attr(self, name: str) -> None:
        value, function = self._take(2)
        self._push(Function(function.code, function.parent, function.attributes | {name: self.t.resolve(value)}))

    def jump(self, target: int) -> None:
        _jump(self.frame, target)

    def branch(self, when: bool, target: int) -> None:
        frame, decisions = self.frame, len(self.t.decisions)
        truth = call(self.t, operator.truth, *self._take(1))
        if len(self.t.decisions) > decisions:  # The next call may well go the other way.
            loops.before_fork(self.t)
        if type(truth) is Frame:
            frame.index -= 1  # The op runs again, on the bool that this frame returns.
            self._push(truth)
            return
        if isinstance(truth, Scalar):
            condition = truth.operand
            if isinstance(condition, Node) and condition.example is None:
                loops.before_fork(self.t)
                self.paths.fork(condition, not when, lambda other: _jump(other.frames[-1], target))
                return
            truth = self.t.builder.decide(condition, True)
        if truth is when:
            self.jump(target)

    def next(self, depth: int) -> None:
        t, iterator = self.t, self.frame.stack[-depth]
        if (step := iteration.step_of(t, iterator)) is None:
            self._push(catching(t, StopIteration, END, lambda: call(t, next, iterator)))
            return

        if step.condition is None:
            self._push(step.take())
            return

        def finish(other: State) -> None:
            other.frames[-1].stack.append(END)

        self.paths.fork(step.condition, step.goes_on, finish)
        self._push(step.take())

    def end_loop(self, count: int, target: int) -> None:
        if self.frame.stack[-1] is END:
            self._take(count)
            self.jump(target)

    def return_(self) -> None:
        t = self.t
        result, frame = self.frame.stack.pop(), self.frame
        if len(t.state.frames) == 1:
            self.paths.end(self.paths.exits.returning(t.state, result))
        if len(t.state.frames) - 1 == t.state.base:
            self.recursion.leave(result)
        t.state.frames.pop()
        if not frame.generator:
            self._deliver(frame, result)
        elif not self._catch(frame, stop := generators.finish(t, frame, result)):
            raise Raised(stop)

    def _deliver(self, finished: Frame, result: Value) -> None:
        self._push(result)
        if finished.forked:
            self.paths.wait_for_others()

    def start_generator(self) -> None:
        self._push(generators.start(self.t))

    def yield_(self) -> None:
        frame, item = self.frame, self.frame.stack.pop()
        loops.before_yield(self.t, frame)
        generators.suspend(self.t)
        self._deliver(frame, item)

    def send(self, depth: int, target: int) -> None:
        """Runs twice: first to advance the receiver, then on the (finished, value) pair that this gives."""
        frame = self.frame
        top = frame.stack[-1]
        if not (type(top) is tuple and top and top[0] is END):
            frame.index -= 1
            self._push(call(self.t, objects.delegate, frame.stack[-depth], frame.stack.pop(), END))
            return
        _, is_finished, value = frame.stack.pop()
        if is_finished:
            self._take(depth - 1)
            self.jump(target)
        self._push(value)

    def raise_(self, count: int) -> None:
        frame = self.frame
        if count == 1 and exceptions.is_exception_class(self.t, frame.stack[-1]):
            frame.index -= 1  # The op runs again, on the instance.
            self._push(call(self.t, frame.stack.pop()))
            return
        raise exceptions.raising(self.t, *self._take(count))

    def reraise(self) -> None:
        raise exceptions.raising(self.t, self.frame.stack.pop())

    def push_exc_info(self) -> None:
        state = self.t.state
        self.frame.stack.insert(-1, state.handling)
        state.handling = self.frame.stack[-1]

    def pop_except(self) -> None:
        self.t.state.handling = self.frame.stack.pop()

    def opaque(self, reason: str) -> None:
        raise Unsupported(reason)

    def unwind(self, exception: Made) -> bool:
        """Goes to the exception's handler, and returns whether there is one."""
        t = self.t
        exceptions.mark_raised(t, exception)
        while True:
            frame = self.frame
            if handler := frame.instruction.handler:
                self._take(len(frame.stack) - handler.depth)
                frame.stack += [frame.offset] * handler.lasti + [exception]
                self.jump(handler.target)
                return True
            if len(t.state.frames) - 1 == t.state.base:
                return False
            t.state.frames.pop()
            if frame.generator:
                exception = generators.escape(t, frame, exception)
                exceptions.mark_raised(t, exception)
            if self._catch(frame, exception):
                return True

    def _catch(self, finished: Frame, exception: Made) -> bool:
        for cls, default in finished.catch:
            if cls in self.t.classes.order_of(exception.cls):
                self._push(default)  # The caller tells it from a result at once, so it is not worth meeting others.
                return True
        return False


# An op whose name is a keyword has an underscore after it.
_HANDLERS = {name.removesuffix("_"): method for name, method in vars(Interpreter).items() if not name.startswith("_")}
