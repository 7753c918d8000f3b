"""Which nodes each block still needs when it starts."""

from sot_kernels.ir.graph import Block, Node

_TRACKED = "buffer", "object"


def live_in(blocks: list[Block]) -> dict[Block, set[Node]]:
    """Only buffers and objects are tracked: scalars hold no memory. Blocks may share a set, so none may be changed."""
    defined = {block: {node for node in (*block.params, *block.nodes) if node.kind in _TRACKED} for block in blocks}
    tracked = set[Node]().union(*defined.values())
    live = {block: (block.reads() & tracked) - defined[block] for block in blocks}
    changed = len(blocks) > 1
    while changed:
        changed = False
        for block in reversed(blocks):
            passing, before = live_out(block, live), live[block]
            if not passing.isdisjoint(defined[block]):
                passing = passing - defined[block]
            if passing is not before:
                live[block] = passing if before <= passing else passing | before
                changed |= len(live[block]) > len(before)
    return live


def live_out(block: Block, live: dict[Block, set[Node]]) -> set[Node]:
    """Returns the nodes that the block's successors need. The caller must not change the set."""
    first, *others = [live[successor] for successor in block.successors] or [set()]
    return first if all(each is first for each in others) else first.union(*others)
