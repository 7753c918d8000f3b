"""Finds the objects that need no reference of the graph's own, since nothing can free them while they are in use.

In `rows[i][j] + 1.0` the row and the number are *borrowed* from their lists. Any step that may run other code ends
that: a finalizer or another thread could empty the list. Releasing a reference is such a step, so releases are put off
until nothing is borrowed. Making a tuple, a list or an instance is not, since the back end keeps the collector out.
"""

from sot_kernels.ir.graph import Block, Branch, Jump, Node, Return
from sot_kernels.passes.memory import Lifetimes
from sot_kernels.passes.statements import Kernel, Step


def lends(node: Node) -> bool:
    """Returns whether the node gives an object that something else refers to, rather than a new reference."""
    test = node.row.lends
    return test is not None and test(node)


def _may_free(step: Step) -> bool:
    if not isinstance(step, Node):
        return isinstance(step, Kernel)
    return step.row.may_free


def _guards_its_operands(step: Step) -> bool:
    """Returns whether the step holds its own operands wherever it runs other code and still needs them."""
    return isinstance(step, Node) and step.is_on_objects and not step.row.needs_owned_operands


def plan_borrowing(
    steps: dict[Block, list[Step]], lifetimes: dict[Block, Lifetimes], needed_later: dict[Block, set[Node]]
) -> set[Node]:
    """Returns the borrowed nodes, and moves the releases in `lifetimes` to suit them."""
    borrowed = {node for block in steps for node in block.nodes if lends(node)}
    if not borrowed:
        return borrowed
    # An exit allocates before it takes its outputs.
    for exit_ in {node.exit for block in steps for node in block.nodes if node.exit}:
        borrowed.difference_update(exit_.reads())
    walks = [_Walk(block, steps[block], lifetimes[block], needed_later[block], borrowed) for block in steps]
    count = -1
    while count != len(borrowed):
        count = len(borrowed)
        for walk in walks:
            walk.drop_unsafe()
    for walk in walks:
        walk.put_off_releases()
    return borrowed


class _Walk:
    """Goes through a block backwards. A node that stops being borrowed is released in turn, so it takes rounds."""

    def __init__(
        self, block: Block, steps: list[Step], lifetimes: Lifetimes, needed_later: set[Node], borrowed: set[Node]
    ) -> None:
        self.end, self.steps, self.lifetimes = block.end, steps, lifetimes
        self.needed_later, self.borrowed = needed_later, borrowed
        self.reads = [borrowed.intersection(step.reads()) for step in (*steps, block.end)]
        # For each step, the first one from there after which nothing is borrowed.
        self.safe_points: dict[int, int] = {}

    def drop_unsafe(self) -> None:
        borrowed, last = self.borrowed, len(self.steps)
        live, safe_point = self.needed_later & borrowed, None
        for index in range(last, -1, -1):
            step = self.steps[index] if index < last else None
            live &= borrowed
            if live and safe_point is None and not borrowed.issuperset(self.lifetimes.dead[index]):
                borrowed -= self.needed_later  # A release cannot wait for another block.
            safe_point = safe_point if live else index
            self.safe_points[index] = index if safe_point is None else safe_point
            if isinstance(step, Node):
                live.discard(step)
            may_free, guards_operands = self._hazard(step)
            if may_free:
                borrowed -= live if guards_operands else live | self.reads[index]
            live |= self.reads[index]
            if self.lifetimes.born[index]:  # It may take the place of an ndarray from the trip before.
                borrowed -= live

    def _hazard(self, step: Step | None) -> tuple[bool, bool]:
        """Returns whether a step, or else the block's end, may free objects, and whether what it reads is safe."""
        end = self.end
        if step is None and isinstance(end, Jump):
            pairs = zip(end.target.params, end.args)
            return any(param.kind != "scalar" and param is not arg for param, arg in pairs), True
        if step is None:
            return not isinstance(end, Branch | Return), False
        if _may_free(step):
            return True, _guards_its_operands(step)
        # An object that outlasts its block releases the one from the trip before.
        return step in self.needed_later and step not in self.borrowed, True

    def put_off_releases(self) -> None:
        dead = self.lifetimes.dead
        for index, safe_point in sorted(self.safe_points.items()):
            if safe_point != index:
                dead[safe_point] += dead.pop(index, ())
