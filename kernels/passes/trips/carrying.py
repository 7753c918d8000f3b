"""Sorts out the values that one trip of a loop hands to the next.

Two kinds leave the trips independent. A *last value* is only overwritten, so the last trip that sets it decides. An
integer *sum* is only added to, so each trip can start from zero.
"""

from typing import NamedTuple

from sot_kernels.ir.graph import INT, Branch, Jump, Node
from sot_kernels.ir.loops import CountedLoop
from sot_kernels.ir.sizes import atoms, factor_of
from sot_kernels.passes.trips.ranges import Ranges
from sot_kernels.passes.trips.reports import Hindrance

_TESTS = "add_overflows", "subtract_overflows"


class Carried(NamedTuple):
    param: Node
    is_sum: bool
    holders: set[Node]  # The parameters and nodes that may hold it, or it plus something.


def carried_params(loop: CountedLoop, ranges: Ranges) -> list[Node]:
    """Returns the header's parameters that do not follow from the counter."""
    known = ranges.values.keys() | ranges.copies.keys()
    return [param for param in loop.header.params if param not in known]


def sort_carried(loop: CountedLoop, ranges: Ranges) -> list[Carried]:
    """Raises Hindrance at a value of neither kind."""
    return [_follow(param, loop) for param in carried_params(loop, ranges)]


def _follow(param: Node, loop: CountedLoop) -> Carried:
    jumps = [block.end for block in loop.cycle.body if isinstance(block.end, Jump)]
    passes = [pair for jump in jumps for pair in zip(jump.target.params, jump.args)]
    holders, readers = {param}, dict[Node, None]()
    count = 0
    while count != len(holders):
        count = len(holders)
        holders.update(target for target, arg in passes if isinstance(arg, Node) and arg in holders)
        for node in loop.cycle.nodes():
            if not holders.isdisjoint(node.own_reads()):
                readers[node] = None
                if node.op not in _TESTS and _adds_to(node, holders):
                    holders.add(node)
    conditions = [block.end.condition for block in loop.cycle.body if isinstance(block.end, Branch)]
    culprits = [node for node in readers if not _adds_to(node, holders)] + list(holders.intersection(conditions))
    is_reset = any(target in holders and not (isinstance(arg, Node) and arg in holders) for target, arg in passes)
    if culprits or (readers and is_reset) or len(holders.intersection(loop.header.params)) > 1:
        line = next((node.line for node in (*culprits, *readers) if node.line[1]), loop.line)
        raise Hindrance("a trip needs a value from the trip before", line)
    return Carried(param, bool(readers), holders)


def _adds_to(node: Node, holders: set[Node]) -> bool:
    held = [each for each in node.own_reads() if each in holders]
    if len(held) != 1 or held[0].dtype != INT or node.kind != "scalar":
        return False
    if node.op == "size":
        return held[0] in atoms([node.attr]) and factor_of(node.attr, held[0]) == 1
    return node.op in ("positive", "add", "add_overflows") or (node.op.startswith("subtract") and node.args[0] in held)
