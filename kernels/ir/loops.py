"""Loops as a tree, each with a counter of its trips."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from sot_kernels.ir.flow import Cycle, find_cycles, find_sources
from sot_kernels.ir.graph import INT, Block, Branch, Jump, Location, Node, Operand
from sot_kernels.ir.sizes import Size, atom

MOST_TRIPS = 2**62


def new_counter(most: int = MOST_TRIPS) -> Node:
    counter = Node("param", "scalar", INT)
    counter.bounds = 0, most
    return counter


@dataclass(eq=False)
class CountedLoop:
    """A cycle with one way in and one way round. `counter` is the number of trips before this one.

    The counter is in the graph only once `keep_counter` has put it there.
    """

    cycle: Cycle
    entry: Jump
    latch: Block  # It jumps back to the header.
    outer: CountedLoop | None = None
    inner: list[CountedLoop] = field(default_factory=list)
    counter: Node = field(default_factory=new_counter)
    # For each block whose branch decides by the counter alone whether the loop goes on, what must not be negative.
    tests: dict[Block, Size] = field(default_factory=dict)
    typical_count: int = 1

    def __post_init__(self) -> None:
        self.header, self.members, self.defined = self.cycle.body[0], set(self.cycle.body), self.cycle.defined()

    @property
    def back(self) -> Jump:
        assert isinstance(self.latch.end, Jump)
        return self.latch.end

    @cached_property
    def line(self) -> Location:
        """That of its first test. The nodes before that may have been made for another line."""
        tests = [block.end.condition for block, _ in self.ways_out() if isinstance(block.end, Branch)]
        return next((node.line for node in (*tests, *self.cycle.nodes()) if node.line[1]), ("", 0))

    def ways_out(self) -> Iterator[tuple[Block, Block]]:
        """Yields each branch that leaves it, as its block and its target."""
        for block in self.cycle.body:
            yield from ((block, target) for target in block.successors if target not in self.members)

    def inner_blocks(self) -> set[Block]:
        """Returns the blocks that belong to the loops inside it."""
        return {block for each in self.inner for block in each.members}

    def with_inner(self) -> Iterator[CountedLoop]:
        yield self
        for each in self.inner:
            yield from each.with_inner()

    def staying(self, block: Block) -> tuple[bool, Block]:
        """For a branch with one way out, returns the truth of its condition that stays inside, and where that leads."""
        branch = block.end
        assert isinstance(branch, Branch)
        return (True, branch.yes) if branch.yes in self.members else (False, branch.no)

    def keep_counter(self, first: Operand) -> None:
        self.header.params.append(self.counter)
        self.entry.args += (first,)
        self.latch.nodes.append(Node("size", "scalar", INT, attr=atom(self.counter) + 1))
        self.back.args += (self.latch.nodes[-1],)


def find_loops(blocks: list[Block]) -> list[CountedLoop]:
    """Outer ones come first. A cycle of another form is left out, and so is each one around it."""
    sources, loops = find_sources(blocks), []
    order = {block: at for at, block in enumerate(blocks)}
    irregular = {each for block in blocks for each in block.successors if order[each] <= order[block]}
    outermost: dict[Block, CountedLoop] = {}
    for cycle in find_cycles(blocks):
        header, members = cycle.body[0], set(cycle.body)
        ways = sources[header]
        is_regular = len(ways) == 2 and len(cycle.preheaders) == 1 and all(type(way.end) is Jump for way in ways)
        if not is_regular or members & irregular != {header}:
            continue
        irregular.remove(header)
        entry = cycle.preheaders[0].end
        assert isinstance(entry, Jump)
        loop = CountedLoop(cycle, entry, ways[-1])
        loop.inner = [outermost.pop(block) for block in cycle.body if block in outermost]
        for each in loop.inner:
            each.outer = loop
        outermost[header] = loop
        loops.append(loop)
    return loops[::-1]


def find_arguments(blocks: list[Block]) -> dict[Node, list[Operand]]:
    """Returns all that jumps pass to each parameter."""
    passed = defaultdict(list)
    for block in blocks:
        if isinstance(block.end, Jump):
            for param, arg in zip(block.end.target.params, block.end.args):
                passed[param].append(arg)
    return passed
