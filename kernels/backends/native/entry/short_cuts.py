"""Emits the call nodes that native code can answer without Python, with the nodes that unbox their results."""

import numpy as np

from sot_kernels.backends.native.entry import inner_loops, twister
from sot_kernels.backends.native.entry.exits import Exits
from sot_kernels.backends.native.entry.scope import Scope
from sot_kernels.backends.native.math import Number
from sot_kernels.ir.flow import find_cycles
from sot_kernels.ir.graph import Node
from sot_kernels.passes.plan import Plan

_LOOP_WORK = 2**12  # In additions. A special function takes from nanoseconds to many microseconds.


def repeats_inner_loop(plan: Plan) -> bool:
    """A tripwire must read the processor's flags before each such call, which costs more than alarms would."""
    calls = (node.attr for cycle in find_cycles(list(plan.steps)) for node in cycle.nodes() if node.op == "call")
    return any(call.short_cut and call.short_cut.kind == "inner loop" for call in calls)


class ShortCuts:
    """The objects that such a call would give are never made, so only `item` and `unbox` nodes may use them."""

    def __init__(self, scope: Scope, exits: Exits) -> None:
        self.scope, self.exits = scope, exits
        self._inner_loops = inner_loops.InnerLoops(scope, exits)
        self._results: dict[Node, list[Number]] = {}

    def takes(self, node: Node) -> bool:
        if node.op in ("item", "unbox"):
            return isinstance(node.args[0], Node) and node.args[0] in self._results
        if node.op != "call" or node.attr.short_cut is None:
            return False
        return twister.is_available() if node.attr.short_cut.kind == "twister" else inner_loops.has_loop(node)

    def emit(self, node: Node) -> int:
        """Returns roughly how much work the node is, in additions."""
        if node.op != "call":
            self._pick(node)
        elif node.attr.short_cut.kind == "twister":
            self._results[node] = [twister.emit_draw(self.scope, self.exits, node)]
        else:
            self._results[node] = self._inner_loops.emit(node)
            return _LOOP_WORK
        return 0

    def _pick(self, node: Node) -> None:
        source, index = node.args[0], node.args[-1]
        assert isinstance(source, Node)
        if node.op == "unbox":
            (self.scope.scalars[node],) = self._results[source]
        else:
            assert isinstance(index, np.integer)
            self._results[node] = [self._results[source][index]]
