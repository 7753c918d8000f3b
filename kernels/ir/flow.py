"""How control flows between a graph's blocks, which are given in the order of `Graph.blocks`."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeVar

from sot_kernels.ir.graph import Block, Invoke, Node

T = TypeVar("T")


class Cycle(NamedTuple):
    """A loop of blocks with one header. It lies within one function, so a recursion is not one."""

    body: list[Block]  # From its header on.
    always: list[Block]  # The blocks that every whole trip passes.
    preheaders: list[Block]  # Those outside it that lead to it.

    def nodes(self) -> list[Node]:
        return [node for block in self.body for node in block.nodes]

    def nodes_on_every_trip(self) -> list[Node]:
        return [node for block in self.always for node in block.nodes]

    def defined(self) -> set[Node]:
        """Its nodes and its blocks' parameters."""
        return {node for block in self.body for node in (*block.params, *block.nodes)}


def reachable(starts: Iterable[T], following: Callable[[T], Iterable[T]]) -> set[T]:
    """Returns the starts, and all that `following` leads to from them in any number of steps."""
    found, pending = set(), list(starts)
    while pending:
        if (each := pending.pop()) not in found:
            found.add(each)
            pending += following(each)
    return found


def own_successors(block: Block) -> tuple[Block, ...]:
    """Returns the blocks that may follow this one in its own function."""
    return (block.end.then,) if isinstance(block.end, Invoke) else block.successors


def find_sources(blocks: list[Block]) -> dict[Block, list[Block]]:
    """Returns, for each block, those that lead straight to it, in their order."""
    sources: dict[Block, list[Block]] = {block: [] for block in blocks}
    for block in blocks:
        for successor in block.successors:
            sources[successor].append(block)
    return sources


class Dominators:
    """The tree in which each block hangs from the last one that every path to it passes.

    It is built as in Cooper, Harvey and Kennedy's "A Simple, Fast Dominance Algorithm". Each subtree then gets a range
    of numbers, so a question about two blocks takes constant time.
    """

    def __init__(self, blocks: list[Block]) -> None:
        self._index = {block: at for at, block in enumerate(blocks)}
        self.parents: dict[Block, Block] = {blocks[0]: blocks[0]}
        sources, changed = find_sources(blocks), True
        while changed:
            changed = False
            for block in blocks[1:]:
                parent = self.common([source for source in sources[block] if source in self.parents])
                changed |= self.parents.get(block) is not parent
                self.parents[block] = parent
        self._sizes = dict.fromkeys(blocks, 1)
        for block in reversed(blocks[1:]):
            self._sizes[self.parents[block]] += self._sizes[block]
        self._numbers, unused = {blocks[0]: 0}, {blocks[0]: 1}
        for block in blocks[1:]:
            number = self._numbers[block] = unused[self.parents[block]]
            unused[self.parents[block]] += self._sizes[block]
            unused[block] = number + 1

    def dominates(self, block: Block, other: Block) -> bool:
        """Returns whether every path to `other` passes `block`, which may be the same."""
        return 0 <= self._numbers[other] - self._numbers[block] < self._sizes[block]

    def common(self, blocks: list[Block]) -> Block:
        """Returns the last block that dominates all of these."""
        found, passed = blocks[-1], set()
        for block in reversed(blocks):
            # A block that an earlier climb has passed lies below `found`, so no step is taken twice.
            while block is not found and block not in passed:
                if self._index[block] > self._index[found]:
                    passed.add(block)
                    block = self.parents[block]
                else:
                    passed.add(found)
                    found = self.parents[found]
        return found


def find_cycles(blocks: list[Block]) -> list[Cycle]:
    """Returns the loops that have one header each. Inner ones come first."""
    index = {block: at for at, block in enumerate(blocks)}
    returning = defaultdict(list)
    for block in blocks:
        for successor in own_successors(block):
            if index[successor] <= index[block]:
                returning[successor].append(block)
    if not returning:
        return []
    sources, dominators, cycles = find_sources(blocks), Dominators(blocks), []
    for header in sorted(returning, key=index.__getitem__, reverse=True):
        ends = [source for source in returning[header] if dominators.dominates(header, source)]
        if not ends:
            continue
        members, pending = {header}, ends.copy()
        while pending:
            if (block := pending.pop()) not in members:
                members.add(block)
                pending += sources[block]
        always = [dominators.common(ends)]
        while always[-1] is not header:
            always.append(dominators.parents[always[-1]])
        preheaders = [each for each in sources[header] if each not in members]
        cycles.append(Cycle(sorted(members, key=index.__getitem__), always[::-1], preheaders))
    return cycles
