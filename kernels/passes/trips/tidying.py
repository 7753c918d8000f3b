"""Gives a loop one way in and one way round, which the other passes here rely on."""

from sot_kernels.ir.flow import Cycle, find_cycles, find_sources, reachable
from sot_kernels.ir.graph import Block, Jump, Node


def tidy_loops(blocks: list[Block]) -> bool:
    """Returns whether it has changed anything, and so should be asked again. Only loops over scalars are touched."""
    sources, cycles = find_sources(blocks), find_cycles(blocks)
    headers = {cycle.body[0] for cycle in cycles}
    changed = False
    for cycle in cycles:
        header = cycle.body[0]
        if len(sources[header]) == 2 or not _is_plain(cycle, sources[header]):
            continue
        latches = [block for block in sources[header] if block not in cycle.preheaders]
        depths = {latch: _count_stray_polls(latch, header, sources, headers) for latch in latches}
        outer = [latch for latch in latches if depths[latch] > min(depths.values())]
        _join(header, cycle.preheaders + outer)
        _join(header, [latch for latch in latches if latch not in outer])
        changed = True
    return changed


def _is_plain(cycle: Cycle, sources: list[Block]) -> bool:
    return (
        all(param.kind == "scalar" for param in cycle.body[0].params)
        and all(type(block.end) is Jump for block in sources)
        and not any(node.kind == "object" for node in cycle.nodes())
    )


def _count_stray_polls(latch: Block, header: Block, sources: dict[Block, list[Block]], headers: set[Block]) -> int:
    """Counts the polls on the way round that are at no header.

    When the tracer has peeled an outer loop's first trip, its later ones enter the inner loop at the same header. Such
    a way round passes the outer loop's poll.
    """
    passed = reachable([latch], lambda block: () if block is header else sources[block])
    return sum(node.op == "poll" for block in passed - headers for node in block.nodes)


def _join(header: Block, ways: list[Block]) -> None:
    """Sends these jumps to the header through one new block."""
    if len(ways) > 1:
        params = [Node("param", "scalar", each.dtype) for each in header.params]
        meeting = Block(params, [], Jump(header, tuple(params)))
        for block in ways:
            assert isinstance(block.end, Jump)
            block.end = Jump(meeting, block.end.args)
