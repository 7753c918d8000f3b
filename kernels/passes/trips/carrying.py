"""Sorts out the values that one trip of a loop hands to the next.

Some kinds leave the trips independent, since each trip can start afresh and the results be combined exactly:

    a last value   is only overwritten, so the last trip that sets it decides
    a sum          of integers is only added to
    a best value   is replaced by any that beats it, as in `error = max(error, x)`, so the first winner decides
    a companion    is set whenever a best value is, such as its position or its type
"""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from sot_kernels.ir.graph import INT, Branch, Jump, Node, Operand
from sot_kernels.ir.loops import CountedLoop
from sot_kernels.ir.sizes import bounds, factor_of, substituted
from sot_kernels.passes.trips.ranges import Ranges
from sot_kernels.passes.trips.reports import Hindrance

Kind = Literal["last", "sum", "maximum", "minimum", "companion"]

_SMALL_STEP = 2**16


@dataclass(eq=False)
class Carried:
    param: Node
    holders: set[Node]  # The parameters and nodes that may hold it, or what has become of it.
    kind: Kind = "last"
    tests: set[Node] = field(default_factory=set)  # Those that tell whether a best value is beaten.
    leader: "Carried | None" = None  # A companion's best value.

    @property
    def may_overflow(self) -> bool:
        """Whether it is a sum of numbers that may be large. No strip lasts long enough for a count to overflow."""

        def is_small_step(node: Node) -> bool:
            if node.op != "size":
                return node.op in ("param", "positive")
            step = substituted(node.attr, dict.fromkeys(self.holders, 0))
            return max(map(abs, bounds(step))) <= _SMALL_STEP

        return self.kind == "sum" and not all(map(is_small_step, self.holders))

    @property
    def start(self) -> np.generic:
        """What a trip that runs by itself takes it for."""
        dtype = self.param.dtype
        if self.kind not in ("maximum", "minimum"):
            return dtype.type(0)  # type: ignore[no-any-return]
        ends = (-np.inf, np.inf) if dtype.kind == "f" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        return dtype.type(ends[self.kind == "minimum"])  # type: ignore[no-any-return]

    def is_held_by(self, operand: Operand) -> bool:
        return isinstance(operand, Node) and operand in self.holders


def carried_params(loop: CountedLoop, ranges: Ranges) -> list[Node]:
    """Returns the header's parameters that do not follow from the counter."""
    return [param for param in loop.header.params if param not in ranges.values and param not in ranges.copies]


def sort_carried(loop: CountedLoop, ranges: Ranges) -> list[Carried]:
    """Raises Hindrance at a value of any other kind."""
    carried = [_follow(param, loop, ranges) for param in carried_params(loop, ranges)]
    leaders = [each for each in carried if each.kind in ("maximum", "minimum")]
    for each in carried:
        if each.kind == "companion":
            each.leader = next((leader for leader in leaders if leader.tests == each.tests), None)
            _refuse([] if each.leader else list(each.tests), loop)
    for leader in leaders:
        followers = leader.holders.union(*(each.holders for each in carried if each.leader is leader))
        _refuse([node for node in _readers(leader.tests, loop) if node not in followers], loop)
    return carried


def _refuse(culprits: list[Node], loop: CountedLoop) -> None:
    if culprits:
        line = next((node.line for node in culprits if node.line[1]), loop.line)
        raise Hindrance("a trip needs a value from the trip before", line)


def _readers(nodes: set[Node], loop: CountedLoop) -> list[Node]:
    """A branch that reads one of the nodes, or a jump that passes one on, is stood for by a new node."""
    ends = [block.end for block in loop.cycle.body if not nodes.isdisjoint(block.end.reads())]
    return [node for node in loop.cycle.nodes() if not nodes.isdisjoint(node.own_reads())] + [
        Node("param", "scalar") for _ in ends
    ]


def _follow(param: Node, loop: CountedLoop, ranges: Ranges) -> Carried:
    jumps = [block.end for block in loop.cycle.body if isinstance(block.end, Jump)]
    passes = [(to, arg) for jump in jumps for to, arg in zip(jump.target.params, jump.args) if ranges.takes(jump, to)]
    carried, uses = Carried(param, {param}), dict[Node, Kind | None]()
    count = 0
    while count != len(carried.holders):
        count = len(carried.holders)
        carried.holders.update(target for target, arg in passes if carried.is_held_by(arg))
        uses = {
            node: _use(node, carried) for node in loop.cycle.nodes() if any(map(carried.is_held_by, node.own_reads()))
        }
        carried.holders.update(node for node, kind in uses.items() if kind and node.dtype == param.dtype)
    kinds = set(uses.values())
    carried.tests = {node.args[0] for node in uses if node.op == "where"}  # type: ignore[misc]
    is_reset = any(target in carried.holders and not carried.is_held_by(arg) for target, arg in passes)
    is_decisive = any(
        isinstance(end := block.end, Branch) and end.condition in carried.holders for block in loop.cycle.body
    )
    is_passed_on = len(carried.holders.intersection(loop.header.params)) > 1
    has_stray_test = any(node.op in ("less", "greater") and node not in carried.tests for node in uses)
    if None in kinds or len(kinds) > 1 or (uses and is_reset) or is_decisive or is_passed_on or has_stray_test:
        _refuse([*(node for node in uses if not uses[node]), *uses, param], loop)
    carried.kind = kinds.pop() or "last" if kinds else "last"
    return carried


def _use(node: Node, carried: Carried) -> Kind | None:
    """Returns the kind of value that may be read as this node does."""
    held = list(filter(carried.is_held_by, node.own_reads()))
    if len(held) != 1 or node.kind != "scalar":
        return None
    if node.op == "where":
        test, new, old = node.args
        if old is not held[0] or not isinstance(test, Node):
            return None
        if not any(map(carried.is_held_by, test.args)):
            return "companion"
        return _contest(test, old) if any(arg is new for arg in test.args) else None
    if node.op in ("less", "greater"):
        return _contest(node, held[0])
    if held[0].dtype != INT:
        return None
    if node.op in ("maximum", "minimum"):
        return node.op  # type: ignore[return-value]
    is_added = node.op in ("positive", "add", "add_overflows") or (
        node.op.startswith("subtract") and node.args[0] in held
    )
    return "sum" if is_added or (node.op == "size" and factor_of(node.attr, held[0]) == 1) else None


def _contest(test: Node, best: Operand) -> Kind | None:
    if test.op not in ("less", "greater") or best.dtype.kind not in "iuf" or not any(arg is best for arg in test.args):
        return None
    return "maximum" if (test.op == "less") == (test.args[0] is best) else "minimum"
