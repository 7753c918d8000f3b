"""The `trips` op, which runs several trips of a loop at once.

The passes in `passes/trips` make such nodes, after the graph has been verified. The loop itself stays in the graph, and
runs whatever trips the node has not.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sot_kernels.ir.graph import INT, Exit, Graph, Node
from sot_kernels.ir.ops import OPS, Op, accepting
from sot_kernels.ir.sizes import Size, atoms
from sot_kernels.ir.views import View

ABORTED = Exit(-3)  # The only exit of a body.


@dataclass(eq=False)
class Trips:
    """The node runs `body` for some numbers from `first` on, short of `stop`, and gives how many. They may run in any
    order, or together. If one is aborted, the writes of all are undone and it gives 0.

    Such a run is a *strip*. Inside another's body the node runs all its trips, and is aborted with that body.
    """

    body: Graph  # Its one parameter is the trip's number, and it ends by returning. It may use any dominating node.
    in_lanes: bool  # Whether neighbouring trips share vectors.
    typical_count: int
    work: Size = 1  # Of one trip, in additions.
    is_bounded: bool = True  # Otherwise `work` is only a guess, and the body's polls abort it when it takes too long.
    longest: int = 2**62  # Of a strip.
    undone: frozenset[Node] = frozenset()  # The buffers whose writes must be noted, so that they can be undone.
    apart: tuple[tuple[Node, Node], ...] = ()  # Pairs of buffers. If one overlaps, no trip runs.
    # The nanoseconds that a unit of work last took, and how many trips have run in all and on several threads.
    record: np.ndarray[Any, Any] = field(default_factory=lambda: np.zeros(3))

    def nodes(self) -> list[Node]:
        """Returns the body's nodes, and those of the bodies inside it."""
        own = [node for block in self.body.blocks() for node in block.nodes]
        return own + [inner for node in own if node.op == "trips" for inner in node.attr.nodes()]

    def can_abort(self) -> bool:
        return any(node.exit for node in self.nodes())

    def needs(self) -> list[Node]:
        """Returns the nodes that it uses from outside."""
        blocks = self.body.blocks()
        read = {node for block in blocks for node in block.reads()}
        read.update(atoms([self.work]), *self.apart)
        read.difference_update(node for block in blocks for node in (*block.params, *block.nodes))
        read.update(atoms(size for node in read.copy() for size in node.shape + node.strides))
        return sorted(read, key=lambda node: node.id)

    def written(self) -> list[Node]:
        """Returns the buffers from outside that it writes."""
        nodes = self.nodes()
        targets = (node.args[0] for node in nodes if node.row.writes_memory)
        bases = dict.fromkeys(target.base for target in targets if isinstance(target, View))
        return [base for base in bases if base not in nodes]


def _trips(run: object, node: Node, first: int, stop: int) -> int:
    """It is always right to leave every trip to the loop."""
    return 0


OPS["trips"] = Op(
    _trips,
    ("scalar",),
    accepting("first:scalar/int64 stop:scalar/int64"),
    attr=Trips,
    dtype=INT,
    is_costly=True,
    is_bookkeeping=True,
)
