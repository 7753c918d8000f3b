"""The part of a graph that is to be differentiated, as its maker marks it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sot_kernels.ir.builder import current
from sot_kernels.ir.graph import BOOL, Block, Exit, Jump, Node


class NoDerivative(Exception):
    """A derivative cannot be found. The message is for the user."""

    def __init__(self, reason: str, culprit: Node | None = None) -> None:
        super().__init__(reason)
        self.culprit, self.line = culprit, culprit.line if culprit else current().line


@dataclass(frozen=True, eq=False)
class Region:
    """The blocks from `first` up to `after`, which compute `output` from `inputs`.

    The reverse pass goes just before `after`, and fills `gradients`, which are empty buffers. If the output has an
    axis, so have they: the pass then runs once for each of the output's elements.
    """

    first: Block
    after: Block
    inputs: tuple[Node, ...]  # Scalars and dense buffers, which are made before `first` and used nowhere else.
    output: Node  # A buffer.
    gradients: tuple[Node, ...]
    restart: Exit  # To a point before the region.
    failure: Exit  # To a point within it or before it, for when the reverse pass fails.
    giving_up: Exit  # Out of one of the graph's functions.
    is_nested: bool  # Its reverse pass will be differentiated in turn.
    tells_line: bool  # `restart` has no outputs, and may be given one: the user's line that failed.


def boundary(kept: Sequence[Node] = ()) -> Block:
    """Starts a new block. Until `dissolve`, simplifying neither joins it to the current one nor drops these nodes."""
    builder, block = current(), Block()
    args: tuple[Any, ...] = (BOOL.type(True), *kept)
    builder.param(block, "scalar", BOOL)
    for node in kept:
        param = builder.param(block, node.kind, node.dtype)
        param.shape, param.strides = node.shape, node.strides
    builder.block.end, builder.block = Jump(block, args), block
    return block


def dissolve(block: Block, blocks: list[Block]) -> Block:
    """Makes a boundary an ordinary jump, and returns the block that ends with it."""
    (source,) = (each for each in blocks if isinstance(each.end, Jump) and each.end.target is block)
    source.end, block.params = Jump(block), []
    return source
