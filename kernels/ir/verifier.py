"""Checks a graph's invariants, so that a fault in its maker never becomes machine code."""

from collections import defaultdict
from collections.abc import Iterable

from sot_kernels.ir.flow import Dominators, own_successors
from sot_kernels.ir.functions import find_starts
from sot_kernels.ir.graph import BOOL, OBJECT, Block, Box, Branch, Exit, Graph, Invoke, Jump, Node, Operand, Return
from sot_kernels.ir.ops import OPS, Mistyped, Op, expect
from sot_kernels.ir.views import View


class InvalidGraph(Exception):
    def __init__(self, problem: str, culprit: Node | Block) -> None:
        """A block is the culprit if its end is at fault."""
        super().__init__(f"{culprit.op} {culprit}: {problem}" if isinstance(culprit, Node) else problem)
        self.problem, self.culprit = problem, culprit


def verify(graph: Graph) -> None:
    blocks = graph.blocks()
    dominators = Dominators(blocks)
    homes: dict[Node, Block] = {}
    exit_homes: dict[Exit, Block] = {}  # Where the last of an exit's outputs comes to exist.

    def require_existing(nodes: Iterable[Node], block: Block) -> None:
        for node in nodes:
            if (home := homes.get(node)) is not block and (home is None or not dominators.dominates(home, block)):
                raise Mistyped(f"it uses {node} before it exists")

    def verify_exit(exit_: Exit, block: Block) -> None:
        if exit_ not in exit_homes or not dominators.dominates(exit_homes[exit_], block):
            require_existing(exit_.reads(), block)
            _verify_boxes(exit_.outputs)
            exit_homes[exit_] = max(map(homes.__getitem__, exit_.reads()), key=order.__getitem__, default=blocks[0])

    order = {block: at for at, block in enumerate(blocks)}
    culprit: Node | Block = graph.start
    try:
        for block in blocks:
            for culprit in block.params:
                _verify_types(culprit)
                homes[culprit] = block
            for culprit in block.nodes:
                _verify_types(culprit)
                require_existing(culprit.own_reads(), block)
                if exit_ := culprit.exit:
                    verify_exit(exit_, block)
                homes[culprit] = block
            culprit = block
            require_existing(block.end.reads(), block)
            _verify_end(block)
    except Mistyped as error:
        raise InvalidGraph(str(error), culprit) from None
    _verify_functions(blocks)


def _verify_types(node: Node) -> None:
    """Checks a node against its row of the table."""
    if (row := OPS.get(node.op)) is None:
        raise Mistyped("there is no such op")
    if node.kind not in row.gives or (row.dtype is not None and node.dtype != row.dtype):
        raise Mistyped(f"its result must be {_described(row.gives, row.dtype)}")
    is_of_its_class = isinstance(node.attr, row.attr)
    if not is_of_its_class:
        raise Mistyped(f"its attribute cannot be a {type(node.attr).__name__}")
    if len(node.args) != len(row.operands):
        _verify_count(node, row)
    for (name, kinds, dtype, _), arg in zip(row.operands, node.args):
        if _kind(arg) not in kinds or (dtype is not None and arg.dtype != dtype):
            raise Mistyped(f"its operand `{name}` must be {_described(kinds, dtype)}")
    if row.hands_over:
        expect(row.can_fail == (node.attr.exit is not None), "it must have an exit if, and only if, it can fail")
        _verify_boxes(node.attr.boxes)
    if row.rule:
        row.rule(node)


def _verify_count(node: Node, row: Op) -> None:
    """The boxes' own arguments follow the operands, and the op's rule looks at those."""
    missing = row.operands[len(node.args) :]
    if not (missing[0].is_optional if missing else row.hands_over):
        names = ", ".join(each.name for each in row.operands)
        raise Mistyped(f"its operands are ({names}), but it has {len(node.args)}")


def _verify_boxes(boxes: Iterable[Box]) -> None:
    for value, python, _ in boxes:
        if python and _kind(value) != "scalar":
            raise Mistyped("only a scalar can become a Python number")


def _verify_end(block: Block) -> None:
    end = block.end
    if isinstance(end, Jump | Invoke):
        expect(_can_pass(end.args, end.target), "a jump passes other types than its target's parameters have")
    if isinstance(end, Exit | Invoke):
        _verify_boxes((end if isinstance(end, Exit) else end.exit).outputs)
    elif isinstance(end, Branch):
        expect(_kind(end.condition) == "scalar" and end.condition.dtype == BOOL, "a branch needs a bool")
        expect(not end.yes.params and not end.no.params, "a branch passes no arguments")


def _can_pass(args: tuple[Operand, ...], target: Block) -> bool:
    return [(_kind(arg), arg.dtype) for arg in args] == [(param.kind, param.dtype) for param in target.params]


def _kind(operand: Operand) -> str:
    return operand.kind if type(operand) is Node else "view" if type(operand) is View else "scalar"


def _described(kinds: tuple[str, ...], dtype: object) -> str:
    nouns = " or ".join({"effect": "nothing", "object": "an object"}.get(kind, f"a {kind}") for kind in kinds)
    return nouns if dtype is None or dtype == OBJECT else f"{nouns} of {dtype}"


def _verify_functions(blocks: list[Block]) -> None:
    def require(condition: bool, problem: str) -> None:
        if not condition:
            raise InvalidGraph(problem, block)

    starts = find_starts(blocks)
    returns: dict[Block, list[Return]] = defaultdict(list)
    for block in blocks:
        require(all(starts[each] is starts[block] for each in own_successors(block)), "two functions share a block")
        if isinstance(block.end, Return):
            require(starts[block] is not blocks[0], "a return lies outside any function")
            require(not any(map(_is_array, block.end.args)), "a function returns an array")
            returns[starts[block]].append(block.end)
    for block in blocks:
        if isinstance(call := block.end, Invoke):
            require(starts[call.target] is call.target is not blocks[0], "a call leads into the middle of a function")
            require(not any(map(_is_array, (*call.args, *call.then.params))), "a call passes an array")
            ends = returns[call.target]
            require(all(_can_pass(end.args, call.then) for end in ends), "a return passes the wrong types")
            del ends[1:]  # They have been found alike, so one stands for all.


def _is_array(operand: Operand) -> bool:
    return _kind(operand) in ("view", "buffer")
