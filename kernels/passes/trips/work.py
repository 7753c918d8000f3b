"""Estimates the work of one trip of a loop, in additions."""

from collections.abc import Callable, Container
from typing import Literal

from sot_kernels.ir import sizes
from sot_kernels.ir.builder import to_size
from sot_kernels.ir.graph import INT, Block, Node
from sot_kernels.ir.inequalities import Proof
from sot_kernels.ir.loops import CountedLoop
from sot_kernels.ir.sizes import Polynomial, Size, atom, atoms, factor_of
from sot_kernels.ir.views import View
from sot_kernels.passes.trips.copying import Copier
from sot_kernels.passes.trips.counting import GUESSED_COUNT, start_and_step
from sot_kernels.passes.trips.ranges import Ranges
from sot_kernels.passes.trips.reports import Hindrance, LoopReport

LEAST_FOR_LANES, LEAST_FOR_THREADS = 300, 30_000
_ARRAY_STEP, _OBJECT_STEP = 10, 15  # What they cost however small they are.


def least_work(typical: int, report: LoopReport) -> int:
    """Returns how much work the whole loop must have for strips to pay. Raises Hindrance if it is unlikely to."""
    least = LEAST_FOR_LANES if report.lanes else LEAST_FOR_THREADS
    if typical < least:
        raise report.hindrance.to_keep() if report.hindrance else Hindrance("it is too short", report.line)
    return least


def _work(
    loop: CountedLoop,
    amount: Callable[[Size, Block], Size],
    count: Callable[[CountedLoop], Size],
    skipped: Container[Node],
) -> Size:
    nested = loop.inner_blocks()
    inners = [inner for inner in loop.inner if inner.counter not in skipped]
    total = sum((count(inner) * _work(inner, amount, count, skipped) for inner in inners), start=1)
    for block in (each for each in loop.cycle.body if each not in nested):
        for node in (each for each in block.nodes if each not in skipped):
            shape = node.shape if node.is_map else next((arg.shape for arg in node.args if type(arg) is View), ())
            if shape:
                cost = node.row.cost if node.is_map else node.args[1].shape[-1] if node.op in ("matmul", "solve") else 1
                total += _ARRAY_STEP + sizes.product(amount(size, block) for size in shape) * (cost + 1)
            elif node.is_on_objects or node.op == "call":
                total += _OBJECT_STEP
            elif not node.row.is_bookkeeping and node.op != "positive":
                total += max(node.row.cost, 1)
    return total


def typical_work(loop: CountedLoop, ranges: Ranges, skipped: Container[Node] = ()) -> int:
    work = _work(loop, lambda size, _: max(ranges.typical(size), 1), lambda inner: inner.typical_count, skipped)
    return sizes.estimate(work)


class Workload:
    """The most work that a trip can have, from values that `before` computes before the loop.

    Where the data decide how long an inner loop or an array is, that is only guessed. Such loops are `polled`.
    """

    def __init__(self, loop: CountedLoop, ranges: Ranges, before: Copier, skipped: Container[Node] = ()) -> None:
        self._loop, self._ranges, self._before = loop, ranges, before
        self.polled: set[CountedLoop] = set()
        self._data = {param for block in loop.cycle.body for param in block.params if before.keeps(param)}
        for node in loop.cycle.nodes():
            if node.op == "load" or not self._data.isdisjoint(node.own_reads()):
                self._data.add(node)
        self.work = _work(loop, self._amount, self._count, skipped)

    def _amount(self, size: Size, block: Block) -> Size:
        if (most := self._greatest(size, block)) is None:
            self.polled.update(each for each in self._loop.with_inner() if block in each.members)
        return GUESSED_COUNT if most is None else most

    def _count(self, inner: CountedLoop) -> Size:
        for limit in inner.tests.values():
            start, step = start_and_step(inner, self._ranges.resolved(limit))
            most = self._greatest(start + 1, inner.header) if isinstance(step, int) else None
            if most is not None:
                return self._before_loop("floor_divide", most, step) + 1 if step != 1 else most
        self.polled.update(each for each in self._loop.with_inner() if inner.header in each.members)
        return GUESSED_COUNT

    def _before_loop(self, op: str, *sides: Size) -> Size:
        return to_size(self._before.scalar(op, INT, *map(self._before.number, sides)))

    def _greatest(self, size: Size, block: Block) -> Size | None:
        """It asks for a proof that an unknown is no less, and takes note of what is left to prove."""
        size, ranks = self._ranges.resolved(size), self._ranges.prover.ranks
        if isinstance(size, int) or not self._data.isdisjoint(atoms([size])):
            return size if isinstance(size, int) else None
        unknown, found = Node("param", "scalar", INT), list[Size]()

        def take(goal: Polynomial) -> Proof | Literal["go on"]:
            if any(ranks.get(node, -1) >= ranks[self._loop.counter] for node in atoms([goal])):
                return "go on"
            if factor := factor_of(goal, unknown):
                found.append(atom(unknown) * factor - goal)
            return ()

        if self._ranges.prover.prove(atom(unknown) - size, self._ranges.facts[block], take) is None or not found:
            return None
        return self._before_loop("maximum", max(found, key=self._ranges.typical), 0)
