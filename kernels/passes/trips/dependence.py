"""Finds out whether one trip of a loop may touch memory that another writes.

Two accesses are apart if, on some axis, the later trip's index is always above the earlier one's, or always below it.
That is asked of the prover, with a *twin* for each node that changes, which stands for its value in the later trip.
"""

import itertools
from typing import NamedTuple

from sot_kernels.checkpoints import checkpoint
from sot_kernels.ir.aliasing import Aliases
from sot_kernels.ir.graph import INT, Location, Node
from sot_kernels.ir.inequalities import Facts
from sot_kernels.ir.loops import CountedLoop, new_counter
from sot_kernels.ir.sizes import Shape, Size, atom, atoms, factor_of, substituted
from sot_kernels.ir.views import View
from sot_kernels.passes.trips.ranges import Ranges
from sot_kernels.passes.trips.reports import Hindrance

_MOST_PAIRS = 400


class _Access(NamedTuple):
    view: View
    facts: Facts
    is_indexed: bool  # An array of offsets chooses its elements.


def find_apart(loop: CountedLoop, ranges: Ranges, aliases: Aliases) -> list[tuple[Node, Node]]:
    """Returns the pairs of buffers that must not overlap. Raises Hindrance if the trips may depend on each other."""
    lines, writes = _find_accesses(loop, ranges)
    written = {write.view.base for write in writes}
    pairs = [(write, other) for write in writes for other in lines if other.view.base is write.view.base]
    if len(pairs) > _MOST_PAIRS:
        raise Hindrance("it has too many accesses to compare", loop.line)
    trips = _TwoTrips(loop, ranges)
    for write, other in pairs:
        checkpoint()
        if not trips.are_apart(write, other) or (other not in writes and not trips.are_apart(other, write)):
            verb = "writes" if other in writes else "reads"
            raise Hindrance(f"one trip may write an element that another {verb}", lines[write], lines[other])
    bases = dict.fromkeys(access.view.base for access in lines)
    return [(a, b) for a, b in itertools.combinations(bases, 2) if b in aliases.of(a) and written & {a, b}]


def _find_accesses(loop: CountedLoop, ranges: Ranges) -> tuple[dict[_Access, Location], dict[_Access, None]]:
    """Returns the accesses to buffers from outside, with their lines, and those of them that write."""
    inside, lines, writes = loop.defined, dict[_Access, Location](), dict[_Access, None]()
    for block in loop.cycle.body:
        for node in block.nodes:
            for position, view in enumerate(node.args):
                if isinstance(view, View) and view.base not in inside:
                    is_indexed = position == 0 and node.operand("offsets") is not None
                    access = _Access(_resolved(view, ranges), ranges.facts[block], is_indexed)
                    if position == 0 and node.row.writes_memory:
                        lines[access], writes[access] = node.line, None
                    lines.setdefault(access, node.line)
    return lines, writes


def _resolved(view: View, ranges: Ranges) -> View:
    shape, start = (tuple(map(ranges.resolved, each)) for each in (view.shape, view.start))
    return view._replace(shape=shape, start=start, steps=tuple((at, ranges.resolved(by)) for at, by in view.steps))


class _TwoTrips:
    def __init__(self, loop: CountedLoop, ranges: Ranges) -> None:
        self._loop, self._ranges, self._prover = loop, ranges, ranges.prover
        self._twins: dict[Node, Size] = {}

    def are_apart(self, earlier: _Access, later: _Access) -> bool:
        if earlier.is_indexed or later.is_indexed:
            return False
        in_bytes = earlier.view.flat or later.view.flat
        if not in_bytes and any(self._never_meet(earlier.view, later.view, at) for at in range(len(later.view.start))):
            return True
        (firsts, first_facts), (seconds, second_facts) = (self._element(each, in_bytes) for each in (earlier, later))
        counter = atom(self._loop.counter)
        facts = (*first_facts, *map(self._later, second_facts), self._later(counter) - counter - 1)
        above, below = (each.view.dtype.itemsize if in_bytes else 1 for each in (earlier, later))
        axes = [(first, self._later(second)) for first, second in zip(firsts, seconds)]
        axes.sort(key=lambda pair: self._loop.counter not in atoms(pair))
        goals = [goal for first, second in axes for goal in (second - first - above, first - second - below)]
        # An axis that needs no assumption is the better choice.
        return any(self._prover.prove(goal, facts) is not None for goal in goals) or any(
            self._ranges.holds((goal,), facts, is_hopeful) for is_hopeful in (False, True) for goal in goals
        )

    def _never_meet(self, earlier: View, later: View, axis: int) -> bool:
        """The commonest cases need no prover: both have the index `i`, or they have `2 * i` and `2 * i + 3`."""
        first, second = earlier.start[axis], later.start[axis]
        if any(at == axis and step != 0 for at, step in (*earlier.steps, *later.steps)):
            return False
        step, gap = factor_of(first, self._loop.counter), second - first
        if any(self._changes(node) for node in atoms([first]) if node is not self._loop.counter):
            return False
        if not (isinstance(step, int) and isinstance(gap, int)):
            return False
        return gap != 0 if step == 0 else gap == 0 or gap % step != 0

    def _element(self, access: _Access, in_bytes: bool) -> tuple[Shape, Facts]:
        """Returns the indices in the buffer of any one of the view's elements, and what is known of them."""
        view, facts = access.view, access.facts
        indices = list(view.start)
        for size, (axis, step) in zip(view.shape, view.steps):
            if step != 0 and size != 1:
                position = new_counter()
                self._prover.ranks[position] = len(self._prover.ranks)
                indices[axis] += atom(position) * step
                facts += (size - 1 - atom(position),)
        if in_bytes and not view.flat:
            return (self._ranges.resolved(view._replace(start=tuple(indices)).offset),), facts
        return tuple(indices), facts

    def _changes(self, node: Node) -> bool:
        return self._prover.ranks.get(node, -1) >= self._prover.ranks[self._loop.counter]

    def _later(self, size: Size) -> Size:
        for node in atoms([size]):
            if self._changes(node) and node not in self._twins:
                twin = Node("param", "scalar", INT)
                twin.bounds, self._twins[node] = node.bounds, atom(twin)
                self._prover.ranks[twin] = self._prover.ranks[node] + 0.5
                if cases := self._prover.cases.get(node):
                    self._prover.cases[twin] = [tuple(map(self._later, case)) for case in cases]
        return substituted(size, self._twins)
