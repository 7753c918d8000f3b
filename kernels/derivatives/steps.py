"""Reverses one node: takes the adjoint of what it gave or wrote, and adds to those of what it read."""

import functools
import math
from typing import Any

import numpy as np

from sot_kernels.arrays import calls
from sot_kernels.arrays.convert import operand
from sot_kernels.arrays.elementwise import iota
from sot_kernels.arrays.symbolic import Array, Symbolic, as_int, require, unwrapped
from sot_kernels.derivatives import library_calls
from sot_kernels.derivatives.activity import Activity, held_boxes
from sot_kernels.derivatives.emitting import Emitter, moved, set_boxes, symbolic
from sot_kernels.derivatives.heap import Heap, Ledger, frozen
from sot_kernels.derivatives.library_calls import Role
from sot_kernels.derivatives.region import NoDerivative
from sot_kernels.derivatives.rules import CALLS
from sot_kernels.derivatives.rules.arrays import RULES
from sot_kernels.derivatives.rules.elementwise import PARTIALS, adjoint, over, times
from sot_kernels.derivatives.shadows import Shadows
from sot_kernels.derivatives.tape import Tape
from sot_kernels.ir.graph import Box, Node, Operand
from sot_kernels.ir.views import View


class Steps:
    def __init__(self, emitter: Emitter, activity: Activity, tape: Tape, shadows: Shadows, heap: Heap) -> None:
        self._emitter, self._activity, self._tape, self._shadows, self._heap = emitter, activity, tape, shadows, heap

    def reverse(self, node: Node) -> None:
        self._emitter.line = node.line
        self._activity.require_plain_memory(node)
        if node.is_scatter:
            self._scatter(node)
        elif node.row.writes_memory:
            self._shadows.add(node.args[1], self._shadows.take(node.args[0]))
        elif node.op == "call" and self._activity.is_active_call(node):
            self._call(node)
        elif node.kind in ("effect", "object"):
            self._boxing(node)
        elif node.op in ("unbox", "float_of"):
            self._unboxing(node)
        elif node.op == "empty" or (not any(map(self._activity.is_active, node.args)) and node.op != "bitcast"):
            self._shadows.forget(node)
        elif node.row.is_elementwise and (parts := self._shadows.take_parts(node)):
            for part, g in parts:
                self._computation(node, g, part)
        elif (g := self._shadows.take(node, is_defined=True)) is not None:
            self._computation(node, g)

    def _computation(self, node: Node, g: Any, part: View | None = None) -> None:
        """With a `part`, `g` is the adjoint of only that view of an elementwise result."""
        tape = self._tape

        @functools.cache
        def value_of(name: str) -> Any:
            value = tape.result(node) if name == "out" else tape.operand(node.args["xyz".index(name)], node)
            return unwrapped(symbolic(_through(value, part and moved(part, node, tape.size))))

        args = [_through(arg, part) for arg in node.args]
        if node.op == "gather":
            target = self._shadows.in_memory(_view(node.args[0]))
            self._emitter.store(
                target, operand(g, target.dtype, target.shape), _view(tape.operand(args[1], node)), "add"
            )
            return
        if node.op == "multiply" and _is_same(*node.args):
            self._shadows.add(args[0], adjoint(PARTIALS["square"][0], g, value_of))
            return
        if node.op not in RULES and node.op not in PARTIALS:
            raise NoDerivative("it works on the bits of a differentiated value")
        for position, arg in enumerate(args):
            if self._activity.is_active(arg) and node.op in RULES:
                self._shadows.add(arg, RULES[node.op](node, g, value_of, position))
            elif self._activity.is_active(arg):
                self._shadows.add(arg, adjoint(PARTIALS[node.op][position], g, value_of))

    def _scatter(self, node: Node) -> None:
        emitter, combine, value = self._emitter, node.attr.combine, node.args[1]
        offsets = _view(self._tape.operand(node.args[2], node))
        shadow = self._shadows.in_memory(_view(node.args[0]))

        def gathered() -> Any:
            return Array(emitter.buffer("gather", shadow.dtype, shadow.shape, [shadow, offsets]))

        def scatter(values: Any, combine: str | None = None) -> None:
            emitter.store(shadow, operand(values, shadow.dtype, shadow.shape), offsets, combine)

        g = gathered()
        if combine is None:
            if not node.attr.distinct and self._activity.is_active(value):  # Only the last write to an element counts.
                numbers = iota(g.size).reshape(g.shape).astype(g.dtype)
                require(g.size <= 2 ** (np.finfo(g.dtype).nmant + 1))
                scatter(numbers)
                g = np.where(gathered() == numbers, g, 0)
            scatter(0)
        elif combine == "subtract":
            g = -g
        elif combine in ("maximum", "minimum", "fmax", "fmin"):
            old, new, given = self._around(node)
            has_won, is_kept = given == new, old == new
            scatter(is_kept.astype(g.dtype))
            scatter(has_won.astype(g.dtype), "add")
            share = over(g, gathered())
            scatter(np.where(is_kept, share, 0))
            g = np.where(has_won, share, 0)
        elif combine in ("multiply", "divide"):
            _, new, given = self._around(node)
            require(np.all(given != 0))
            scatter(np.conjugate(given), combine)
            g = over(times(g if combine == "multiply" else -g, new), given)
        elif combine != "add":
            raise NoDerivative(f"np.{combine}.at has no derivative here")
        self._shadows.add(value, g)

    def _around(self, scatter: Node) -> tuple[Any, Any, Any]:
        """Returns the elements that a scatter changed, as they were before it and after it, and its values."""
        tape, (target, value, offsets), found = self._tape, scatter.args, []
        for nodes in tape.before[scatter], tape.after[scatter]:
            with self._emitter.into(nodes):
                elements = self._emitter.buffer("gather", target.dtype, target.shape, [target, offsets])
            found.append(symbolic(tape.whole(tape.adopt(elements, scatter))))
        return found[0], found[1], symbolic(tape.operand(value, scatter))

    def _boxing(self, node: Node) -> None:
        """Each active number is boxed by a node of its own, so that the reverse pass can get hold of the object."""
        emitter, boxes = self._emitter, list(held_boxes(node))
        for at, box in enumerate(boxes):
            if self._activity.is_active_number(box):
                number = node
                if node.op != "box":
                    with emitter.into(self._tape.before[node]):
                        number = self._tape.adopt(emitter.on_objects("box", values=[box]), node)
                    boxes[at] = Box(number)
                dtype = box.value.dtype
                taken = self._heap.call(Ledger.take, self._tape.identity(number), dtype.type(0))
                self._shadows.add(box.value, calls.unbox(taken, calls.Returns(dtype)))
        set_boxes(node, tuple(boxes))

    def _unboxing(self, node: Node) -> None:
        activity, source = self._activity, node.args[0]
        assert isinstance(source, Node)
        if node in activity.by_reference or (node in activity.from_rules and activity.is_active(source)):
            return
        if not activity.is_active(source):
            self._shadows.forget(node)
        elif (g := self._shadows.take(node, is_defined=True)) is not None:
            self._heap.call(Ledger.add, self._tape.identity(source), g.operand)

    def _call(self, node: Node) -> None:
        role = library_calls.role_of(node)
        if role is Role.RULE:
            self._by_rule(node)
        elif role is Role.JOINS:
            self._join(node)
        elif role is Role.LISTS:
            array = node.args[0]
            row = self._heap.call(Ledger.collect, self._frozen(node, node, is_after=True), array.dtype.type(0))
            shape = [as_int(self._tape.size(size)) for size in array.shape]
            self._shadows.add(array, calls.unbox(row, calls.Returns(array.dtype, [math.prod(shape)])).reshape(shape))
        else:
            raise NoDerivative(_why_not(node), node)

    def _frozen(self, items: Operand, beside: Node, is_after: bool = False) -> Node:
        tape, emitter = self._tape, self._emitter
        with tape.recording((tape.after if is_after else tape.before)[beside]):
            copy = emitter.run(frozen, items)
        return tape.identity(tape.adopt(copy, beside))

    def _join(self, node: Node) -> None:
        result = self._activity.results[node].get(0)
        if result is None:
            raise NoDerivative(_why_not(node))
        if (g := self._shadows.take(result, is_defined=True)) is None:
            return
        self._shadows.flush_references()
        call, items = calls.spelled(node.attr), self._frozen(node.args[0], node)
        if call.function is math.fsum:
            self._heap.call(Ledger.add_to_each, items, g.operand)
            return
        options = {name: value for name, value in call.kwargs.items() if name != "dtype"}
        join = self._emitter.literal(functools.partial(call.function, **options))
        self._heap.call(Ledger.share_out, join, items, g.memory)

    def _by_rule(self, node: Node) -> None:
        tape, activity, rule = self._tape, self._activity, CALLS[library_calls.name_of(node)]
        results = activity.results[node]
        found = [results.get(at) for at in range(max(results, default=0) + 1)]
        g = [self._shadows.take(each, is_defined=True) if each and activity.is_active(each) else None for each in found]
        if all(each is None for each in g):
            return
        out = [symbolic(tape.result(each)) if each and each.dtype.kind in "fc" else None for each in found]
        boxes, origins = iter(node.attr.boxes), {}

        def take() -> Any:
            value, python, _ = next(boxes)
            if isinstance(value, np.generic):
                return value.item() if python else value
            is_object = isinstance(value, Node) and value.kind == "object"
            restored = symbolic(value if is_object else tape.operand(value, node))
            origins[id(restored)] = value, restored
            return restored

        call = calls.spelled(node.attr)
        args, kwargs = library_calls.filled([call.args, call.kwargs], take)
        missing = {each for each in library_calls.smooth_arguments(node) if activity.is_active(each)}
        active = missing.copy()
        for arg, find in rule.reverse(
            call.function, *((g, out) if rule.has_several else (g[0], out[0])), *args, **kwargs
        ):
            if isinstance(arg, Symbolic) and id(arg) in origins and (value := origins[id(arg)][0]) in active:
                self._shadows.add(value, find())
                missing.discard(value)
        if missing:
            raise NoDerivative(f"{node.attr.name} has no known derivative by this argument, or with these options")


def _through(value: Operand, part: View | None) -> Operand:
    return value.remap(part.shape, part.start, part.steps) if part and isinstance(value, View) else value


def _is_same(a: Operand, b: Operand) -> bool:
    return a is b or (isinstance(a, View) and isinstance(b, View) and a == b)


def _view(value: Operand) -> View:
    assert isinstance(value, View)
    return value


def _why_not(node: Node) -> str:
    if getattr(calls.spelled(node.attr).function, "__module__", None) == Ledger.__module__:
        return "a value that passes through a growing container or a live object can be differentiated only once"
    return f"a differentiated value reaches {node.attr.name}, which has no known derivative"
