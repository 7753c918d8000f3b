"""How control flows between a graph's blocks, which are given in the order of `Graph.blocks`."""

from collections import defaultdict
from typing import NamedTuple

from sot_kernels.ir.graph import Block, Node


class Cycle(NamedTuple):
    """A loop of blocks with one header."""

    body: list[Block]  # From its header on.
    always: list[Block]  # The blocks that every whole trip passes.
    entries: list[Block]  # Those outside it that lead to it.

    def nodes(self) -> list[Node]:
        return [node for block in self.body for node in block.nodes]

    def nodes_on_every_trip(self) -> list[Node]:
        return [node for block in self.always for node in block.nodes]

    def defined(self) -> set[Node]:
        """Its nodes and its blocks' parameters."""
        return {node for block in self.body for node in (*block.params, *block.nodes)}


def find_dominators(blocks: list[Block]) -> dict[Block, int]:
    """For each block, a bit set of the indices of those that dominate it."""
    bits = {block: 1 << index for index, block in enumerate(blocks)}
    dominators = dict.fromkeys(blocks, -1) | {blocks[0]: 1}
    changed = True
    while changed:
        changed = False
        for block in blocks:
            for successor in block.successors:
                narrowed = dominators[successor] & dominators[block] | bits[successor]
                changed |= narrowed != dominators[successor]
                dominators[successor] = narrowed
    return dominators


def find_cycles(blocks: list[Block]) -> list[Cycle]:
    """Inner ones come first."""
    index = {block: at for at, block in enumerate(blocks)}
    sources = defaultdict(list)
    for block in blocks:
        for successor in block.successors:
            sources[successor].append(block)
    headers = [each for each in reversed(blocks) if any(index[source] >= index[each] for source in sources[each])]
    dominators, cycles = find_dominators(blocks) if headers else {}, []
    for header in headers:
        ends = [source for source in sources[header] if dominators[source] >> index[header] & 1]
        members, pending = {header}, ends.copy()
        while pending:
            if (block := pending.pop()) not in members:
                members.add(block)
                pending += sources[block]
        if ends:
            body = sorted(members, key=index.__getitem__)
            always = [block for block in body if all(dominators[end] >> index[block] & 1 for end in ends)]
            cycles.append(Cycle(body, always, [each for each in sources[header] if each not in members]))
    return cycles
