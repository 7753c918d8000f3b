"""Computes both sides of a short branch on floats, and chooses between their results.

Such a branch follows the data, so the processor often guesses it wrong, and each wrong guess costs more than a dozen
additions. In `x * 0.3 + 1 if x > limit else x * 0.1` both products are made, and a `where` picks one.
"""

from collections import Counter

from sot_kernels.ir.graph import Block, Branch, Jump, Node, Operand

_MOST_COST = 16  # In additions, of both sides together.


def select_results(blocks: list[Block], of_any_type: bool = False) -> None:
    """Inner branches come first, so a chain of `elif` becomes one block too. In vectors, any type of value gains."""
    arrivals = Counter(successor for block in blocks for successor in block.successors)
    for block in reversed(blocks):
        branch = block.end
        if not isinstance(branch, Branch) or not (of_any_type or _compares_floats(branch.condition)):
            continue
        sides = branch.yes, branch.no
        yes, no = (side.end for side in sides)
        if not (isinstance(yes, Jump) and isinstance(no, Jump) and yes.target is no.target):
            continue
        nodes = [node for side in sides for node in side.nodes]
        pairs = list(zip(yes.target.params, yes.args, no.args))
        # Where the sides only name what they pass, as `best, at = x, i + 1` does, any type is worth choosing.
        takes_any = of_any_type or all(node.op == "size" for node in nodes)
        changed = [param for param, a, b in pairs if a is not b]
        if (
            all(arrivals[side] == 1 and not side.params for side in sides)
            and all(is_plain_arithmetic(node) and (takes_any or node.dtype.kind in "bf") for node in nodes)
            and sum(node.row.cost for node in nodes) <= _MOST_COST
            and all(param.kind == "scalar" and (takes_any or param.dtype.kind == "f") for param in changed)
        ):
            block.nodes += nodes
            block.end = Jump(yes.target, tuple(_chosen(block, branch.condition, *pair) for pair in pairs))
            arrivals[yes.target] -= 1


def _compares_floats(condition: Node) -> bool:
    is_ordering = condition.op in ("less", "less_equal", "greater", "greater_equal")
    return is_ordering and condition.args[0].dtype.kind == "f"


def is_plain_arithmetic(node: Node) -> bool:
    """Returns whether it is scalar arithmetic that never warns, and so may run where the program would not run it."""
    return node.kind == "scalar" and (node.row.is_elementwise or node.op == "size") and node.operation is None


def _chosen(block: Block, condition: Node, param: Node, yes: Operand, no: Operand) -> Operand:
    if yes is no:
        return yes
    node = Node("where", "scalar", param.dtype, (condition, yes, no))
    node.line = condition.line
    block.nodes.append(node)
    return node
