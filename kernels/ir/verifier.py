"""Checks a graph's invariants, so that a fault in its maker never becomes machine code."""

from collections.abc import Iterable

from sot_kernels.ir.flow import find_dominators
from sot_kernels.ir.graph import BOOL, Block, Branch, Graph, Invoke, Jump, Node
from sot_kernels.ir.primitives import ELEMENTWISE
from sot_kernels.ir.views import View


class InvalidGraph(Exception):
    pass


def verify(graph: Graph) -> None:
    blocks = graph.blocks()
    dominators = find_dominators(blocks)
    homes: dict[Node, int] = {}

    def require_defined(user: object, nodes: Iterable[Node], block: Block) -> None:
        for node in nodes:
            if node not in homes or not dominators[block] >> homes[node] & 1:
                raise InvalidGraph(f"{user} uses {node} before it exists")

    for index, block in enumerate(blocks):
        homes.update(dict.fromkeys(block.params, index))
        for node in block.nodes:
            require_defined(node, node.reads(), block)
            _verify_types(node)
            homes[node] = index
        require_defined("a block's end", block.end.reads(), block)
        if isinstance(block.end, Jump | Invoke):
            given, wanted = ([each.dtype for each in side] for side in (block.end.args, block.end.target.params))
            _require(given == wanted, f"a jump passes {given} for {wanted}")
        elif isinstance(block.end, Branch):
            _require(block.end.condition.dtype == BOOL, "a branch needs a bool")
            _require(not block.end.yes.params and not block.end.no.params, "a branch passes no arguments")


def _verify_types(node: Node) -> None:
    shapes = {arg.shape for arg in node.args if isinstance(arg, View)}
    if node.op in ELEMENTWISE:
        _require(shapes <= ({node.shape} if node.kind == "buffer" else set()), "an operand has another shape", node)
        _require(node.args[-1].dtype.kind in ELEMENTWISE[node.op].kinds, "an operand has the wrong dtype", node)
    elif node.op == "store":
        target = node.args[0]
        _require(len(shapes) == 1 and target.dtype == node.args[1].dtype, "a store's two sides differ in type")
        _require(isinstance(target, View) and target.base.op != "constant", "a store needs a writeable view")
    elif node.op == "load":
        _require(shapes == {()}, "it loads more than one element", node)


def _require(condition: object, problem: str, node: Node | None = None) -> None:
    if not condition:
        raise InvalidGraph(f"{node.op} {node}: {problem}" if node else problem)
