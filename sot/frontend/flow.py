"""Analyses of an instruction graph, exception edges included. None of them recurses."""

from collections import Counter

from sot.frontend.instruction import Instruction

Instructions = dict[int, Instruction]


def find_joins(instructions: Instructions) -> frozenset[int]:
    arrivals = Counter(offset for each in instructions.values() for offset in (each.next, each.target))
    return frozenset(offset for offset, count in arrivals.items() if count > 1 and offset is not None)


def depth_first(instructions: Instructions, start: int) -> dict[int, range]:
    """Each offset, in postorder, with the visit numbers of itself and its descendants."""
    number = {start: 0}
    spans = {}
    path = [(start, instructions[start].successors())]
    while path:
        offset, pending = path[-1]
        if not pending:
            spans[offset] = range(number[offset], len(number))
            path.pop()
        elif (successor := pending.pop()) not in number:
            number[successor] = len(number)
            path.append((successor, instructions[successor].successors()))
    return spans


def find_loops(instructions: Instructions, spans: dict[int, range]) -> dict[int, frozenset[int]]:
    """For each target of a back edge, the offsets from which control can come round to it."""
    predecessors: dict[int, list[int]] = {offset: [] for offset in instructions}
    latches: dict[int, list[int]] = {}
    for offset, instruction in instructions.items():
        for successor in instruction.successors():
            predecessors[successor].append(offset)
            if spans[offset].start in spans[successor]:
                latches.setdefault(successor, []).append(offset)
    loops = {}
    for header, pending in latches.items():
        body = {header}
        while pending:
            offset = pending.pop()
            # Keeping to the header's descendants leaves out the way in to a loop that has a second entry.
            if offset not in body and spans[offset].start in spans[header]:
                body.add(offset)
                pending += predecessors[offset]
        loops[header] = frozenset(body)
    return loops


def find_live(instructions: Instructions, postorder: list[int]) -> dict[int, int]:
    """For each offset, a bit for each slot that may be read or deleted before it is written."""
    live = dict.fromkeys(postorder, 0)
    changed = True
    while changed:
        changed = False
        for offset in postorder:
            instruction = instructions[offset]
            mask = 0 if instruction.next is None else live[instruction.next]
            if instruction.target is not None:
                mask |= live[instruction.target]
            for op in reversed(instruction.ops):
                if op[0] == "store":
                    mask &= ~(1 << op[1])
                elif op[0] in ("load", "take", "delete"):
                    mask |= 1 << op[1]
            if instruction.handler is not None:
                mask |= live[instruction.handler.target]
            if mask != live[offset]:
                live[offset] = mask
                changed = True
    return live
