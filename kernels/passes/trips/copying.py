"""Copies parts of a loop, leaving out what its ranges have decided."""

from collections.abc import Hashable, Iterable
from dataclasses import replace

import numpy as np

from sot_kernels.ir import sizes
from sot_kernels.ir.builder import element, to_size
from sot_kernels.ir.graph import (
    BOOL,
    INT,
    Block,
    Box,
    Branch,
    Call,
    Exit,
    Jump,
    Location,
    Node,
    OnObjects,
    Operand,
    Store,
)
from sot_kernels.ir.loops import CountedLoop, new_counter
from sot_kernels.ir.primitives import apply
from sot_kernels.ir.sizes import Shape, Size, atom, atoms, substituted
from sot_kernels.ir.views import DType, View
from sot_kernels.passes.trips.counting import start_and_step
from sot_kernels.passes.trips.ranges import ROOM, Ranges
from sot_kernels.passes.trips.reports import Hindrance

ZERO = np.int64(0)


class Writer:
    """Adds nodes to a block. Equal scalar operations in one block are shared."""

    def __init__(self, block: Block, line: Location) -> None:
        self.block, self.line = block, line
        self._known: dict[Hashable, Node] = {}

    def add(self, node: Node) -> Node:
        node.line = node.line if node.line[1] else self.line
        self.block.nodes.append(node)
        return node

    def scalar(self, op: str, dtype: DType, *args: Operand | int, attr: Size | None = None) -> Operand:
        operands = tuple(np.int64(arg) if isinstance(arg, int) else arg for arg in args)
        if args and all(isinstance(arg, np.generic) for arg in operands):
            return element(apply(op, operands, dtype))
        names = tuple((arg.dtype, arg.tobytes()) if isinstance(arg, np.generic) else arg for arg in operands)
        if (key := (self.block, op, dtype, names, attr)) not in self._known:
            self._known[key] = self.add(Node(op, "scalar", dtype, operands, attr))
        return self._known[key]

    def number(self, size: Size) -> Operand:
        """Returns a size as a scalar. Its arithmetic wraps."""
        if isinstance(size, int):
            return np.uint64(size % 2**64).astype(INT)
        node = atoms([size])[0]
        return node if size == atom(node) else self.scalar("size", INT, attr=size)

    def load(self, view: View) -> Node:
        return self.add(Node("load", "scalar", view.dtype, (view,)))

    def store(self, target: View, value: Operand) -> None:
        self.add(Node("store", "effect", args=(target, value), attr=Store(visible=True)))

    def branch(self, condition: Operand, yes: Block, no: Block) -> None:
        self.block.end = Branch(condition, yes, no) if isinstance(condition, Node) else Jump(yes if condition else no)


class Copier(Writer):
    """A node that has not been copied stands for itself. An integer with a known value is computed where it is used."""

    def __init__(self, loop: CountedLoop, ranges: Ranges, block: Block, names: dict[Node, Operand]) -> None:
        super().__init__(block, loop.line)
        self.loop, self.ranges, self.names = loop, ranges, names
        self.blocks: dict[Block, Block] = {}
        self._exits: dict[tuple[Block, Exit], Exit] = {}

    def size(self, size: Size) -> Size:
        size = self.ranges.resolved(size)
        return substituted(size, {node: to_size(self.names[node]) for node in atoms([size]) if node in self.names})

    def shape(self, shape: Shape) -> Shape:
        return tuple(map(self.size, shape))

    def operand(self, operand: Operand) -> Operand:
        operand = self.ranges.original(operand)
        if isinstance(operand, View):
            base = self.names.get(operand.base, operand.base)
            assert isinstance(base, Node)
            steps = tuple((axis, self.size(step)) for axis, step in operand.steps)
            return View(base, operand.dtype, self.shape(operand.shape), self.shape(operand.start), steps, operand.flat)
        if not isinstance(operand, Node):
            return operand
        return (
            self.number(self.size(atom(operand))) if operand in self.ranges.values else self.names.get(operand, operand)
        )

    def count(self, loop: CountedLoop) -> Operand:
        """Returns how many trips pass all of the loop's tests."""
        counts = []
        for limit in loop.tests.values():
            start, step = (self.size(each) for each in start_and_step(loop, limit))
            counts.append(self.number(start + 1) if step == 1 else self._quotient(start + step, step))
        least = counts.pop()
        for count in counts:
            least = self.scalar("minimum", INT, least, count)
        count = self.scalar("maximum", INT, least, 0)
        if isinstance(count, Node):
            count.bounds = loop.counter.bounds
        return count

    def _quotient(self, a: Size, b: Size) -> Operand:
        return self.scalar("floor_divide", INT, self.number(a), self.number(b))

    def exit(self, exit_: Exit) -> Exit:
        if (key := (self.block, exit_)) not in self._exits:
            self._exits[key] = Exit(exit_.number, self._boxes(exit_.outputs)) if exit_.number >= 0 else exit_
        return self._exits[key]

    def _boxes(self, boxes: Iterable[Box]) -> tuple[Box, ...]:
        def copied(box: Box) -> Box:
            python = self.operand(box.python) if isinstance(box.python, Node) else box.python
            return Box(self.operand(box.value), python if isinstance(python, Node) else bool(python), box.access)

        return tuple(map(copied, boxes))

    def copy_node(self, node: Node) -> None:
        if node in self.ranges.values or node in self.ranges.passed:
            return
        self.line = node.line
        args = tuple(map(self.operand, node.args))
        if node.op == "check" and isinstance(args[0], np.bool_) and args[0]:
            return
        if node.kind == "scalar" and node.row.is_elementwise and node.operation is None:
            self.names[node] = self.scalar(node.op, node.dtype, *args)
            return
        # A foreign buffer's measures are named in its shape, and so have been made already.
        made = self.names.get(node) if node.op in ("extent", "stride") else None
        new = self.names[node] = made if isinstance(made, Node) else Node(node.op, node.kind, node.dtype)
        for measure in (each for each in atoms(node.shape + node.strides) if node in each.args):
            self.names[measure] = Node(measure.op, "scalar", INT, (new,), measure.attr)
        new.args, new.attr, new.shape, new.strides = args, node.attr, self.shape(node.shape), self.shape(node.strides)
        new.operation, new.bounds = node.operation, node.bounds
        if isinstance(node.attr, Call | OnObjects):
            new.attr = replace(new.attr, boxes=self._boxes(node.attr.boxes))
        if node.exit:
            new.attr = replace(new.attr, exit=self.exit(node.exit))
        self.add(new)

    def copy_first_poll(self) -> Node:
        """Copies the poll that begins a trip, for a point between two trips. Raises Hindrance if there is none."""
        block = self.loop.header
        while True:
            for node in block.nodes:
                if node.op != "poll" and (node.operation or not node.row.is_pure or node.row.is_statement):
                    raise Hindrance("it cannot be resumed between two trips", self.loop.line)
                Copier.copy_node(self, node)
                if node.op == "poll":
                    return self.block.nodes[-1]
            if not isinstance(jump := block.end, Jump) or block is self.loop.latch:
                raise Hindrance("it cannot be resumed between two trips", self.loop.line)
            block = jump.target
            self.names |= {param: self.operand(arg) for param, arg in zip(block.params, jump.args)}
            self.names |= {self.ranges.loops[block].counter: ZERO} if block in self.ranges.loops else {}

    def copy_blocks(self, blocks: Iterable[Block]) -> None:
        """The first block goes on from the current one. A block that nothing copied leads to is left out."""
        for at, block in enumerate(blocks):
            if not at or block in self.blocks:
                self.block = self.blocks[block] if at else self.block
                for node in block.nodes:
                    self.copy_node(node)
                self.copy_end(block)

    def copy_end(self, block: Block) -> None:
        end = block.end
        if block is self.loop.latch:
            self.end_trip()
        elif isinstance(end, Jump):
            self.jump(end)
        elif self.loop.members.issuperset(block.successors):
            assert isinstance(end, Branch)
            if isinstance(condition := self.operand(end.condition), Node):
                self.branch(condition, *(self.blocks.setdefault(side, Block()) for side in block.successors))
            else:
                self.jump(Jump(end.yes if condition else end.no))
        else:
            self.stay(block)

    def stay(self, block: Block) -> None:
        """Takes a branch that could leave the loop."""
        self.jump(Jump(self.loop.staying(block)[1]))

    def end_trip(self) -> None:
        raise NotImplementedError

    def jump(self, jump: Jump, trips_done: Operand = ZERO) -> None:
        """`trips_done` is for a jump into an inner loop, some of whose trips have been run in another way."""
        target, ranges = jump.target, self.ranges
        pairs = [pair for pair in zip(target.params, jump.args) if self.keeps(pair[0])]
        args = [self.argument(jump, *pair) for pair in pairs]
        if len(ranges.sources[target]) == 1 and not pairs:
            self.blocks[target] = self.block
            return
        inner = ranges.loops.get(target)
        if target not in self.blocks:
            params = [Node("param", param.kind, param.dtype) for param, _ in pairs]
            self.names |= {old: new for (old, _), new in zip(pairs, params)}
            if inner:
                params.append(counter := new_counter(inner.counter.bounds[1]))
                self.names[inner.counter] = counter
            self.blocks[target] = Block(params)
        if inner:
            is_entering = jump is not inner.back
            args.append(trips_done if is_entering else self.number(self.size(atom(inner.counter) + 1)))
        self.block.end = Jump(self.blocks[target], tuple(args))

    def argument(self, jump: Jump, param: Node, arg: Operand) -> Operand:
        return self.operand(arg)

    def keeps(self, param: Node) -> bool:
        """Returns whether the copy needs this parameter."""
        return param not in self.ranges.values and param not in self.ranges.copies

    def require_all(self, facts: Iterable[Size]) -> Operand:
        """Returns whether none of these is negative. It is false too if computing one could overflow."""
        total: Operand = np.True_
        for fact in facts:
            for condition in self._conditions(self.size(fact)):
                total = condition if total is np.True_ else self.scalar("bitwise_and", BOOL, total, condition)
        return total

    def _conditions(self, fact: Size) -> list[Operand]:
        constant = substituted(fact, dict.fromkeys(atoms([fact]), 0))
        assert isinstance(constant, int)
        rest = fact - constant
        conditions = self._modesty(rest)
        if sizes.bounds(fact)[0] < 0 and constant < ROOM:
            conditions.append(self.scalar("less_equal", BOOL, min(-constant, ROOM + 1), self.number(rest)))
        return conditions

    def _modesty(self, size: Size) -> list[Operand]:
        """Returns conditions under which the size is far from overflowing."""
        if isinstance(size, int) or max(map(abs, sizes.bounds(size))) <= ROOM:
            return [] if abs(sizes.bounds(size)[0]) <= ROOM else [np.False_]
        weight, degree = sum(map(abs, size.terms.values())), max(map(len, size.terms))
        limit = 1 << max(ROOM.bit_length() - 1 - weight.bit_length(), 0) // degree
        wide = [node for node in dict.fromkeys(atoms([size])) if max(map(abs, node.bounds)) > limit]
        ends = [pair for node in wide for pair in ((-limit, node), (node, limit))]
        return [self.scalar("less_equal", BOOL, *pair) for pair in ends] if weight < ROOM else [np.False_]
