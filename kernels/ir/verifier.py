"""Checks a graph's invariants, so that a fault in its maker never becomes machine code."""

from collections import defaultdict
from collections.abc import Iterable

from sot_kernels.ir.flow import Dominators, own_successors
from sot_kernels.ir.functions import find_starts
from sot_kernels.ir.graph import BOOL, Block, Branch, Exit, Graph, Invoke, Jump, Node, Operand, Return
from sot_kernels.ir.primitives import ELEMENTWISE
from sot_kernels.ir.views import View


class InvalidGraph(Exception):
    pass


def verify(graph: Graph) -> None:
    blocks = graph.blocks()
    dominators = Dominators(blocks)
    homes: dict[Node, Block] = {}
    exit_homes: dict[Exit, Block] = {}  # Where the last of an exit's outputs comes to exist.

    def last_home(user: object, nodes: Iterable[Node], block: Block) -> Block:
        last = blocks[0]
        for home, node in {homes.get(node): node for node in nodes}.items():
            if home is not block and (home is None or not dominators.dominates(home, block)):
                raise InvalidGraph(f"{user} uses {node} before it exists")
            if home is block or dominators.dominates(last, home):
                last = home
        return last

    for block in blocks:
        homes.update(dict.fromkeys(block.params, block))
        for node in block.nodes:
            last_home(node, node.own_reads(), block)
            if (exit_ := node.exit) and not (exit_ in exit_homes and dominators.dominates(exit_homes[exit_], block)):
                exit_homes[exit_] = last_home(node, exit_.reads(), block)
            _verify_types(node)
            homes[node] = block
        last_home("a block's end", block.end.reads(), block)
        if isinstance(block.end, Jump | Invoke):
            _verify_passing("a jump", block.end.args, block.end.target)
        elif isinstance(block.end, Branch):
            _require(block.end.condition.dtype == BOOL, "a branch needs a bool")
            _require(not block.end.yes.params and not block.end.no.params, "a branch passes no arguments")
    _verify_functions(blocks)


def _verify_passing(what: str, args: Iterable[Operand], target: Block) -> None:
    given, wanted = ([each.dtype for each in side] for side in (args, target.params))
    if given != wanted:
        raise InvalidGraph(f"{what} passes {given} for {wanted}")


def _verify_functions(blocks: list[Block]) -> None:
    starts = find_starts(blocks)
    returns: dict[Block, list[Return]] = defaultdict(list)
    for block in blocks:
        _require(all(starts[each] is starts[block] for each in own_successors(block)), "two functions share a block")
        if isinstance(block.end, Return):
            _require(starts[block] is not blocks[0], "a return lies outside any function")
            _require(not any(map(_is_array, block.end.args)), "a function returns an array")
            returns[starts[block]].append(block.end)
    for invoke in (block.end for block in blocks if isinstance(block.end, Invoke)):
        _require(starts[invoke.target] is invoke.target is not blocks[0], "a call leads into the middle of a function")
        passed = *invoke.args, *invoke.target.params, *invoke.then.params
        _require(not any(map(_is_array, passed)), "a call passes an array")
        ends = returns[invoke.target]
        for end in ends:
            _verify_passing("a return", end.args, invoke.then)
        del ends[1:]  # They have been found alike, so one stands for all.


def _is_array(operand: Operand) -> bool:
    return isinstance(operand, View) or (isinstance(operand, Node) and operand.kind == "buffer")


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
