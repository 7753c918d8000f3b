"""Which nodes each block still needs when it starts."""

from sot_kernels.ir.graph import Block, Node


def live_in(blocks: list[Block]) -> dict[Block, set[Node]]:
    """Only buffers and objects are tracked: scalars hold no memory."""
    defined = {block: {*block.params, *block.nodes} for block in blocks}
    live: dict[Block, set[Node]] = {}
    for block in blocks:
        used = {read for user in (*block.nodes, block.end) for read in user.reads() if read.kind != "scalar"}
        live[block] = used - defined[block]
    changed = len(blocks) > 1
    while changed:
        changed = False
        for block in reversed(blocks):
            passing = live_out(block, live) - defined[block] - live[block]
            live[block] |= passing
            changed |= bool(passing)
    return live


def live_out(block: Block, live: dict[Block, set[Node]]) -> set[Node]:
    return {node for successor in block.successors for node in live[successor]}
