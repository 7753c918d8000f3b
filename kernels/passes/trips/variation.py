"""Finds how a body's values and paths differ between trips that share a vector.

A value is *uniform* if it is the same in all lanes. An integer has a *slope* if it goes up by that much from lane to
lane, as the trip's number does by 1. A clamped or wrapped index *nearly* has one: it does in all but a few vectors, and
the code tests for that. Any other value is *varying*.

A branch on a value that is not uniform *splits* the lanes, so the blocks after it run under masks.
"""

from collections import defaultdict

import numpy as np

from sot_kernels.ir.flow import Dominators, find_sources
from sot_kernels.ir.graph import INT, Block, Branch, Graph, Node, Operand
from sot_kernels.ir.loops import CountedLoop, find_arguments, find_loops
from sot_kernels.ir.sizes import Size, atoms, factor_of
from sot_kernels.ir.views import View

_NARROW = range(-128, 128)


class Variation:
    def __init__(self, body: Graph) -> None:
        self.blocks = blocks = body.blocks()
        self.sources, self.passed = find_sources(blocks), find_arguments(blocks)
        self.loops = {loop.header: loop for loop in find_loops(blocks)}
        self._own = {node for block in blocks for node in (*block.params, *block.nodes)}
        self.own_buffers = {node for node in self._own if node.kind == "buffer"}
        # Each block hangs from its dominator, or else from the loop that it comes after.
        self.parents: dict[Block, Block | CountedLoop] = {}
        self.children: dict[Block | CountedLoop, list[Block]] = defaultdict(list)
        self.rejoins: set[Block] = set()  # Every lane that reaches the parent comes here too.
        self._between: dict[Block, set[Block]] = {}
        self._hang_blocks()
        self.escaping = {loop: self._find_escaping(loop) for loop in self.loops.values()}

        self.slopes: dict[Node, Size | None] = {body.start.params[0]: 1}  # A uniform node is left out.
        self.nearly: set[Node] = set()
        self.narrow: set[Node] = set()  # The varying int64 values that fit a byte.
        before = None
        while before != self.slopes:
            before = self.slopes.copy()
            self._propagate()

    def slope(self, operand: Operand) -> Size | None:
        return self.slopes.get(operand, 0) if isinstance(operand, Node) else 0

    def slope_of_size(self, size: Size) -> Size | None:
        total: Size = 0
        for node in dict.fromkeys(atoms([size])):
            if (slope := self.slope(node)) != 0:
                factor = factor_of(size, node)
                if slope is None or factor is None or any(self.slope(each) != 0 for each in atoms([factor])):
                    return None
                total += slope * factor
        return total

    def is_split(self, block: Block) -> bool:
        """Returns whether the lanes may have taken different ways from the block's parent."""
        ends = (each.end for each in self._between[block])
        return any(isinstance(end, Branch) and self.slope(end.condition) != 0 for end in ends)

    def has_own_mask(self, block: Block) -> bool:
        return block not in self.rejoins and self.is_split(block)

    def is_uneven(self, loop: CountedLoop) -> bool:
        """Returns whether some lanes may leave the loop before others."""
        block = loop.latch
        while block is not loop.header and not self.has_own_mask(block):
            parent = self.parents[block]
            block = parent if isinstance(parent, Block) else parent.header
        return block is not loop.header

    def _hang_blocks(self) -> None:
        dominators = Dominators(self.blocks).parents
        for block in self.blocks[1:]:
            top = dominators[block]
            left = [loop for loop in self.loops.values() if top in loop.members and block not in loop.members]
            parent = self.parents[block] = left[0] if left else top
            self.children[parent].append(block)
            between = self._between[block] = set(left[0].members) if left else {top}
            pending = [top] if block in self.loops else self.sources[block].copy()
            while pending:
                if (source := pending.pop()) not in between:
                    between.add(source)
                    pending += self.sources[source]
            if all(target is block or target in between for each in between for target in each.successors):
                self.rejoins.add(block)

    def _find_escaping(self, loop: CountedLoop) -> list[Node]:
        """Returns the loop's scalars that are used after it."""
        used = {node for block in self.blocks if block not in loop.members for node in block.reads()}
        return sorted((node for node in used & loop.cycle.defined() if node.kind == "scalar"), key=lambda node: node.id)

    def _propagate(self) -> None:
        for block in self.blocks:
            for param in block.params if block is not self.blocks[0] else ():
                self._set(param, self._slope_of_param(param, block))
            for node in block.nodes:
                if node.kind == "scalar":
                    self._set(node, self._slope_of_node(node))
        for loop, escaping in self.escaping.items():
            self.slopes |= {node: None for node in escaping if self.slope(node) != 0 or self.is_uneven(loop)}

    def _set(self, node: Node, slope: Size | None) -> None:
        if slope != 0 and self.slope(node) is not None:
            self.slopes[node] = slope
        values = self.passed[node] if node in self.passed else node.args[1:] if node.op == "where" else ()
        if values and node.dtype == INT and all(map(self._is_narrow, values)):
            self.narrow.add(node)

    def _is_narrow(self, operand: Operand) -> bool:
        return int(operand) in _NARROW if isinstance(operand, np.generic) else operand in self.narrow

    def _slope_of_param(self, param: Node, block: Block) -> Size | None:
        first, *others = args = self.passed[param]
        if not others:
            self.nearly.update([param] if isinstance(first, Node) and first in self.nearly else [])
            return self.slope(first)
        is_mixed = block not in self.loops and self.is_split(block)
        return None if is_mixed or any(self.slope(arg) != 0 for arg in args) else 0

    def _slope_of_node(self, node: Node) -> Size | None:
        if node.op == "load":
            view = node.args[0]
            assert isinstance(view, View)
            return 0 if view.base not in self.own_buffers and self.slope_of_size(view.offset) == 0 else None
        if node.op == "size":
            self.nearly.update([] if self.nearly.isdisjoint(atoms([node.attr])) else [node])
            return self.slope_of_size(node.attr)
        slopes = [self.slope(arg) for arg in node.args]
        if all(slope == 0 for slope in slopes):
            return 0
        if node.dtype != INT or node.operation or not self._is_clamp(node, slopes):
            return None
        self.nearly.add(node)
        return next(slope for slope in reversed(slopes) if slope != 0)

    def _is_clamp(self, node: Node, slopes: list[Size | None]) -> bool:
        if node.op == "where":
            test, arms = node.args[0], {slope for slope in slopes[1:] if slope != 0}
            while isinstance(test, Node) and test.op == "logical_not":
                test = test.args[0]
            is_regular = isinstance(test, Node) and test.row.is_elementwise and None not in map(self.slope, test.args)
            return (is_regular or slopes[0] == 0) and len(arms) == 1 and None not in arms
        if None in slopes or slopes.count(0) != 1:
            return False
        # A remainder by something that the body computes is arithmetic, and no index that wraps.
        return node.op in ("minimum", "maximum") or (node.op == "remainder" and node.args[1] not in self._own)
