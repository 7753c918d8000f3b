"""A symbolic tape, made independent of its graph so that it can be walked on other values."""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any, NamedTuple

from sot_kernels.arrays.symbolic import Array as SymbolicArray
from sot_kernels.arrays.symbolic import Dim, Symbolic
from tensor.core import tape, trees
from tensor.core.arrays import Array
from tensor.core.tape import Edge, TapeNode


class _Slot(int):
    """The position of a saved value."""


class Step(NamedTuple):
    name: str
    pull: Callable[..., Sequence[Any]]
    saved: Any
    edges: tuple[int, ...]  # The positions of steps or, inverted with `~`, of inputs.
    order: float


def boundary() -> TapeNode:
    """Stands for history that is not part of the symbolic tape."""
    return TapeNode("input", lambda *_: (), (), ())


def is_boundary(node: TapeNode) -> bool:
    return not node.edges


class BackwardPlan:
    """The history behind some roots. `of` also gives the values that it saved and the edges that it ends in."""

    def __init__(self, steps: list[Step], roots: list[int]) -> None:
        self.steps, self.roots = steps, roots

    @classmethod
    def of(cls, roots: Sequence[TapeNode]) -> tuple["BackwardPlan", list[Any], list[Edge]]:
        nodes = [node for node in tape.history(roots) if not is_boundary(node)]
        places = {id(node): place for place, node in enumerate(nodes)}
        slots: dict[Any, _Slot] = {}
        values: list[Any] = []
        inputs: list[Edge] = []

        def slot(value: Any) -> Any:
            if not isinstance(value, Symbolic):
                return value
            key = value.memory if type(value) is SymbolicArray else value.size if type(value) is Dim else id(value)
            if key not in slots:
                slots[key] = _Slot(len(values))
                values.append(value)
            return slots[key]

        def place(edge: Edge) -> int:
            if id(edge) not in places:
                places[id(edge)] = ~len(inputs)
                inputs.append(edge)
            return places[id(edge)]

        steps = [Step(n.name, n.pull, trees.mapped(slot, n.saved), tuple(map(place, n.edges)), n.order) for n in nodes]
        return cls(steps, [places[id(root)] for root in roots]), values, inputs

    def behind(self, roots: Iterable[int], wanted: Sequence[bool] | None = None) -> list[int]:
        """The steps that a gradient passes from these roots to the wanted inputs, oldest first."""
        reached = {self.roots[root] for root in roots}
        for place in reversed(range(len(self.steps))):
            if place in reached:
                reached.update(self.steps[place].edges)
        useful = {place for place in reached if place < 0 and (wanted is None or wanted[~place])}
        for place in sorted(reached):
            if place >= 0 and not useful.isdisjoint(self.steps[place].edges):
                useful.add(place)
        return sorted(place for place in useful if place >= 0)

    def slots(self, places: Iterable[int]) -> list[int]:
        """The positions of the values that these steps read."""
        saved = trees.leaves([self.steps[place].saved for place in places])
        return sorted({int(each) for each in saved if type(each) is _Slot})

    def saved(self, place: int, values: Any) -> Any:
        return trees.mapped(lambda each: values[each] if type(each) is _Slot else each, self.steps[place].saved)

    def pull(
        self, places: Collection[int], values: Any, seeds: dict[int, Array], wanted: Sequence[bool] | None
    ) -> dict[int, Array]:
        """The inputs' gradients by position, from those of the roots. `places` comes from `behind`."""
        nodes: dict[int, TapeNode] = {}
        for place in places:
            step = self.steps[place]
            edges = [nodes.get(edge) or nodes.setdefault(edge, boundary()) for edge in step.edges]
            nodes[place] = TapeNode(step.name, step.pull, self.saved(place, values), edges)
        targets = {node: ~place for place, node in nodes.items() if place < 0 and (wanted is None or wanted[~place])}
        starts = [(nodes[self.roots[root]], grad) for root, grad in seeds.items() if self.roots[root] in nodes]
        return {targets[node]: grad for node, grad in tape.backpropagate(starts, targets) if isinstance(node, TapeNode)}
