"""Emits a loop over vectors of trips, with masks for the body's branches and inner loops.

The blocks are emitted one after another, each inside its dominator, and a block that no lane has come to is skipped. A
jump only records that its lanes have come, and merges its arguments into the target's parameters. An inner loop goes
round for as long as any lane comes to its latch.
"""

import contextlib

from sot_kernels.backends.native import numbers
from sot_kernels.backends.native.llvm.module import Variable
from sot_kernels.backends.native.llvm.target import Target
from sot_kernels.backends.native.llvm.values import BOOL, I64, Type, Value
from sot_kernels.backends.native.math import Number
from sot_kernels.backends.native.trips.accesses import Mask
from sot_kernels.backends.native.trips.vectors import Vectors
from sot_kernels.backends.native.trips.workers import Worker
from sot_kernels.checkpoints import checkpoint
from sot_kernels.ir.graph import Block, Branch, Jump, Node, Operand
from sot_kernels.ir.loops import CountedLoop
from sot_kernels.ir.trips import Trips
from sot_kernels.ir.views import View
from sot_kernels.passes.trips.variation import Variation

_MOST_LANES, _GROUPS_TO_SHARE = 64, 8
_BYTE = Type("i", 8)


def _widest(variation: Variation) -> int:
    """Returns the bytes in a lane of the widest varying value."""
    nodes = [node for block in variation.blocks for node in (*block.params, *block.nodes)]
    values = [node for node in nodes if variation.slope(node) is None and node not in variation.narrow]
    dtypes = [each.dtype for each in (*values, *(node.args[1] for node in nodes if node.op == "store"))]
    return max((numbers.part_type(dtype).bits // 8 or 1 for dtype in dtypes), default=8)


def _choose_width(variation: Variation, target: Target, most: int) -> int:
    """In an inner loop each trip waits for the one before, so several vectors go side by side, as registers allow."""
    views = [arg for block in variation.blocks for node in block.nodes for arg in node.args if type(arg) is View]
    slopes = [(variation.slope_of_size(view.offset), view.dtype.itemsize) for view in views]
    is_strided = any(not isinstance(slope, int) or abs(slope) > size for slope, size in slopes)
    carried = [sum(variation.slope(each) != 0 for each in header.params) for header in variation.loops]
    vectors = 4 if carried and max(carried) <= target.registers // 16 and not is_strided else 2 if carried else 1
    width = target.vector_bytes // _widest(variation)
    while vectors > 1 and width * 2 <= min(most, _MOST_LANES):
        width, vectors = width * 2, vectors // 2
    while width > 4 and width >= 4 * most:
        width //= 2
    return width


class LaneLoop:
    def __init__(self, worker: Worker, trips: Trips, is_shared_out: bool) -> None:
        self._worker, self._fn, self._variation = worker, worker.fn, Variation(trips.body)
        most = trips.typical_count // (_GROUPS_TO_SHARE if is_shared_out and self._variation.loops else 1)
        self.width = _choose_width(self._variation, self._fn.module.target, most)
        self._vectors = Vectors(worker, self._variation, self.width)
        self._arrivals: dict[Block, Variable] = {}  # A mask, or one bool if the lanes all go the same way.
        self._heads: dict[Block, str] = {}
        self._cells: dict[Node, numbers.Cell] = {}  # Of parameters.
        self._captures: dict[Node, numbers.Cell] = {}  # The latest value in each lane, of what is used after its loop.

    def emit(self, first: Value, stop: Value) -> None:
        fn, start = self._fn, self._variation.blocks[0]
        with fn.loop(first, stop, self.width) as number:
            self._worker.scalars[start.params[0]], left = number, stop - number
            index = Type("i", 8 * min(_widest(self._variation), 4))
            lanes = fn.consts(index, range(self.width)) < left.minimum(self.width).to(index).splat(self.width)
            self._emit_inside(start, Mask(lanes, left >= self.width))

    def _emit_after(self, parent: Block | CountedLoop, mask: Mask) -> None:
        """Emits the blocks that hang from this one."""
        for block in self._variation.children[parent]:
            own = mask
            guard: contextlib.AbstractContextManager[None] = contextlib.nullcontext()
            if block in self._arrivals:
                arrived = self._arrivals[block].get()
                own = Mask.of(arrived) if self._variation.has_own_mask(block) else mask
                if own is mask or not self._only_merges(block):
                    guard = self._fn.when(arrived.any())
            with guard:
                if block in self._variation.loops:
                    self._emit_loop(self._variation.loops[block], own)
                else:
                    self._emit_inside(block, own)

    def _only_merges(self, block: Block) -> bool:
        """Returns whether the block does nothing under an empty mask, and so need not be skipped."""
        variation, end = self._variation, block.end
        if block.nodes or variation.children[block] or not isinstance(end, Jump):
            return False
        return end.target not in variation.loops and len(variation.sources[end.target]) > 1

    def _await(self, parent: Block | CountedLoop) -> None:
        """No lane has come yet to the blocks that hang from this one."""
        for block in self._variation.children[parent]:
            if block not in self._variation.rejoins:
                type_ = BOOL.vector(self.width if self._variation.has_own_mask(block) else 1)
                self._arrivals[block] = self._fn.variable(self._fn.const(type_, 0))
            if len(self._variation.sources[block]) > 1:
                self._cells |= {param: self._new_cell(param) for param in block.params}

    def _emit_loop(self, loop: CountedLoop, mask: Mask) -> None:
        fn, header, variation = self._fn, loop.header, self._variation
        self._await(loop)
        self._captures |= {
            node: self._new_cell(node) for node in variation.escaping[loop] if node not in self._captures
        }
        is_uneven = variation.is_uneven(loop)
        if is_uneven:
            self._arrivals[header] = fn.variable(mask.lanes)
        self._heads[header] = fn.label()
        fn.start(self._heads[header])
        self._emit_inside(header, Mask.of(self._arrivals[header].get()) if is_uneven else mask)
        for node in variation.escaping[loop]:
            self._bind(node, self._captures[node])
        self._emit_after(loop, mask)

    def _emit_inside(self, block: Block, mask: Mask) -> None:
        checkpoint()
        self._await(block)
        self._vectors.begin(mask)
        for node in (*block.params, *block.nodes):
            if node in self._cells:
                self._bind(node, self._cells[node])
            elif node.op != "param":
                self._vectors.emit(node, mask)
            if node in self._captures:
                self._merge(node, self._captures[node], self._value(node, node), mask)
        self._vectors.end()
        if isinstance(end := block.end, Jump):
            self._jump(end, mask)
        elif isinstance(end, Branch):
            is_uniform = self._variation.slope(end.condition) == 0
            test = self._worker.integer(end.condition) if is_uniform else self._vectors.bits(end.condition)
            self._arrive(end.yes, test, mask)
            self._arrive(end.no, ~test, mask)
        self._emit_after(block, mask)

    def _arrive(self, block: Block, condition: Value, mask: Mask) -> None:
        if arrived := self._arrivals.get(block):
            lanes = condition if arrived.type.lanes == 1 else mask.lanes & condition.splat(self.width)
            arrived.set(arrived.get() | lanes)

    def _jump(self, jump: Jump, mask: Mask) -> None:
        target, variation = jump.target, self._variation
        if len(variation.sources[target]) == 1:
            for param, arg in zip(target.params, jump.args):
                self._vectors.name(param, arg)
        else:
            is_back = target in self._heads
            is_mixed = variation.is_uneven(variation.loops[target]) if is_back else variation.is_split(target)
            for param, arg in zip(target.params, jump.args):
                self._merge(param, self._cells[param], self._value(param, arg), mask if is_mixed else None)
        if target not in self._heads:
            self._arrive(target, self._fn.const(BOOL, 1), mask)
            return
        if target in self._arrivals:
            self._arrivals[target].set(mask.lanes)
        self._fn.jump(self._heads[target])

    def _new_cell(self, node: Node) -> numbers.Cell:
        return numbers.Cell(self._fn, self._value(node, node.dtype.type(0)))

    def _value(self, node: Node, operand: Operand) -> Number:
        """Returns the operand in the form that the node's cell has."""
        if self._variation.slope(node) == 0:
            return self._worker.scalar(operand)
        return (
            self._vectors.bits(operand).to(_BYTE) if node in self._variation.narrow else self._vectors.vector(operand)
        )

    def _merge(self, node: Node, cell: numbers.Cell, value: Number, mask: Mask | None) -> None:
        is_blended = mask is not None and self._variation.slope(node) != 0
        cell.set(numbers.each_part(mask.lanes.select, value, cell.get()) if mask and is_blended else value)

    def _bind(self, node: Node, cell: numbers.Cell) -> None:
        if self._variation.slope(node) == 0:
            self._worker.scalars[node] = cell.get()
        else:
            is_narrow = node in self._variation.narrow
            self._vectors.varying[node] = numbers.parts(cell.get())[0].to(I64) if is_narrow else cell.get()
