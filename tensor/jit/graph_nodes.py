"""A compiled graph's place on the tape: one node, whose backward is compiled too."""

import weakref
from collections.abc import Sequence
from typing import Any

from sot_kernels.jit import Jitted
from tensor.core import arrays, clock, tape
from tensor.core.arrays import Array
from tensor.core.plans import BackwardPlan
from tensor.core.tape import Edge, Parts, TapeNode


class _Backward:
    """A graph's compiled backward, for one choice of the results that have a gradient and the inputs that want one."""

    def __init__(self, plan: BackwardPlan, roots: tuple[int, ...], wanted: Sequence[bool] | None) -> None:
        self.places = plan.behind(roots, wanted)
        self.place_set = frozenset(self.places)
        self.reads = plan.slots(self.places)
        self.others_read = plan.slots(set(range(len(plan.steps))) - self.place_set)
        self.inputs: list[int] = []

        def function(*args: Any) -> list[Array]:
            grads = plan.pull(self.places, dict(zip(self.reads, args[len(roots) :])), dict(zip(roots, args)), wanted)
            self.inputs = sorted(grads)
            return [arrays.asarray(grads[position]) for position in self.inputs]

        self.run = Jitted(function)


class Linker:
    """Puts the results of one exit of a graph on the tape."""

    def __init__(self, plan: BackwardPlan, inputs: int) -> None:
        self.plan, self._inputs = plan, inputs
        self.overwritten: set[int] = set()  # The steps whose saved values the graph itself goes on to change.
        self.freed = frozenset(place for place, step in enumerate(plan.steps) if step.saved is None)
        self.backwards: dict[Any, _Backward] = {}
        self.inner_roots = {edge for step in plan.steps for edge in step.edges} & set(plan.roots)
        self.pauses = any(step.pull is tape.pause for step in plan.steps)  # Then its backward cannot be one call.

    def __call__(self, results: Sequence[TapeNode], *values: Any) -> None:
        node = GraphNode(self, values[self._inputs :], values[: self._inputs])
        for index, result in enumerate(results):
            TapeNode.__init__(result, node.name, tape.pull_part, index, (node,))
        node.results = list(map(weakref.ref, results))
        if self.pauses:
            node.unpack()


class GraphNode(TapeNode):
    """Stands for all the ops of one run of a graph. It is checked and freed step by step, as their own nodes are."""

    __slots__ = ("_freed", "_last", "_linker", "_values", "results")

    def __init__(self, linker: Linker, values: Any, edges: Sequence[Edge]) -> None:
        super().__init__("a compiled function", _unbound, (), edges)
        self._linker, self._values = linker, values
        self._freed = linker.freed
        self.results: Sequence[weakref.ref[TapeNode]] = ()

    def gradients(self, grad: Parts, wanted: Sequence[bool] | None) -> Sequence[Any]:
        linker, roots = self._linker, tuple(sorted(grad))
        backward = linker.backwards.get((roots, wanted))
        if backward is None:
            backward = linker.backwards[roots, wanted] = _Backward(linker.plan, roots, wanted)
        if freed := self._freed & backward.place_set:
            raise tape.freed(linker.plan.steps[max(freed)].name)
        values = [self._values[slot] for slot in backward.reads]
        if linker.overwritten or not clock.is_intact(values, self.order):
            for place in reversed(backward.places):
                if place in linker.overwritten or not clock.is_intact(
                    linker.plan.saved(place, self._values), self.order
                ):
                    raise tape.modified(linker.plan.steps[place].name)
        found = backward.run(*[arrays.asarray(grad[root]) for root in roots], *values)
        grads: list[Array] = [None] * len(self.edges)
        for position, each in zip(backward.inputs, found):
            grads[position] = each
        self._last = backward
        return grads

    def free(self) -> None:
        values, self._freed = self._values, self._freed | self._last.place_set
        if type(values) is dict:
            self._values = {slot: values[slot] for slot in self._last.others_read if slot in values}
        else:
            self._values = {slot: values[slot] for slot in self._last.others_read}

    def expose(self, result: TapeNode) -> None:
        """If other results depend on this one, the ops get nodes of their own, so that their gradients pass it."""
        if self._linker.plan.roots[result.saved] in self._linker.inner_roots:
            self.unpack()

    def unpack(self) -> None:
        plan, overwritten = self._linker.plan, self._linker.overwritten
        nodes = {place: each() for place, each in zip(plan.roots, self.results)}
        for place, step in enumerate(plan.steps):
            node = nodes[place] = nodes.get(place) or object.__new__(TapeNode)
            edges: list[Any] = [nodes[edge] if edge >= 0 else self.edges[~edge] for edge in step.edges]
            is_freed = place in self._freed and step.pull is not tape.pull_part
            saved = None if is_freed else tape.OVERWRITTEN if place in overwritten else plan.saved(place, self._values)
            hooks = getattr(node, "_hooks", ())
            TapeNode.__init__(node, step.name, step.pull, saved, edges)
            node.order, node._hooks = self.order + place / len(plan.steps), hooks
        self.results = ()


def _unbound(*args: Any) -> Sequence[Any]:
    raise AssertionError("a GraphNode finds its own gradients")
