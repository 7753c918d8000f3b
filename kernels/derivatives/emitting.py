"""Adds nodes and blocks to a graph that is already complete."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, TypeGuard

from sot_kernels.arrays.symbolic import Array, Handle, Scalar
from sot_kernels.derivatives.region import Region
from sot_kernels.ir.builder import Builder, Snapshot
from sot_kernels.ir.graph import Block, Box, Branch, Call, Exit, Graph, Jump, Node, Operand, Unbox, operands_of
from sot_kernels.ir.sizes import Size
from sot_kernels.ir.views import View


class Emitter(Builder):
    """Whatever fails among its nodes takes `exit`, which sees none of the buffers that they write."""

    def __init__(self, graph: Graph, exit_: Exit, region: Region) -> None:
        super().__init__()
        self.graph, self.exit, self.region = graph, exit_, region
        self.is_differentiated = region.is_nested
        self._unseen = Snapshot(self.failure)

    def failure(self) -> Exit:
        return self.exit

    def store(self, *args: Any, **options: Any) -> None:
        self.snapshot = self._unseen
        super().store(*args, **options)

    @contextlib.contextmanager
    def into(self, nodes: list[Node]) -> Iterator[None]:
        """Meanwhile new nodes go to the end of this list."""
        outer, self.block = self.block, Block(nodes=nodes)
        try:
            yield
        finally:
            self.block = outer

    @contextlib.contextmanager
    def leaving_by(self, exit_: Exit) -> Iterator[None]:
        outer, self.exit = self.exit, exit_
        try:
            yield
        finally:
            self.exit = outer

    def go_on(self, block: Block | None = None, *args: Operand) -> Block:
        """Jumps to a block, by default a new one, and continues there."""
        block = block or Block()
        self.block.end, self.block = Jump(block, args), block
        return block

    def fork(self, condition: Operand) -> Block:
        """Continues where the condition is false. Returns the block for where it is true."""
        yes, no = Block(), Block()
        self.block.end = Branch(condition, yes, no) if isinstance(condition, Node) else Jump(yes if condition else no)
        self.block = no
        return yes

    def like(
        self, node: Node, op: str, args: Sequence[Operand], size: Callable[[Size], Size], attr: Any = None
    ) -> Node:
        """Adds a node that has the type and layout of another. `size` translates that one's sizes."""
        shape, strides = tuple(map(size, node.shape)), tuple(map(size, node.strides))
        new = Node(op, node.kind, node.dtype, tuple(args), attr, shape, strides)
        new.bounds = node.bounds
        return self.add(new)

    def unboxed(self, node: Node, source: Node, size: Callable[[Size], Size], is_shared: bool = False) -> Node:
        """Returns the contents of an object that holds what the node gave."""
        if node.kind == "object":
            return source
        return self.like(node, "unbox", [source], size, Unbox(self.exit, is_shared=is_shared))

    def run(self, function: Callable[..., object], *values: Operand, ordered: bool = False) -> Node:
        """Calls one of our own functions."""
        boxes = tuple(map(Box, values))
        attr = Call(self.exit, function=function, name=function.__name__, boxes=boxes, ordered=ordered)
        return self.add(Node("call", "object", args=operands_of(boxes), attr=attr))

    def append(self, items: Node, value: Operand) -> None:
        self.on_objects("append", items, values=[Box(value)], born=items.id)


def same(size: Size) -> Size:
    return size


def is_array(operand: Operand) -> TypeGuard[Node | View]:
    return isinstance(operand, View) or (isinstance(operand, Node) and operand.kind == "buffer")


def symbolic(operand: Operand) -> Any:
    if isinstance(operand, View):
        return Array(operand)
    if isinstance(operand, Node) and operand.kind != "scalar":
        return Array(operand) if operand.kind == "buffer" else Handle(operand)
    return Scalar(operand)


def moved(view: View, base: Node, size: Callable[[Size], Size]) -> View:
    """Returns the same view of another buffer that has the same layout."""
    steps = tuple((axis, size(step)) for axis, step in view.steps)
    return View(base, view.dtype, tuple(map(size, view.shape)), tuple(map(size, view.start)), steps, view.flat)


def set_boxes(node: Node, boxes: tuple[Box, ...]) -> None:
    """Changes the values of a call, or of an operation on objects."""
    operands = node.args[: node.attr.operands] if node.is_on_objects else ()
    node.args, node.attr = (*operands, *operands_of(boxes)), replace(node.attr, boxes=boxes)
