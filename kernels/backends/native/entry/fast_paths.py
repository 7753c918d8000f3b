"""Chooses the operations on objects that get inline code before the call of their helper.

That makes one about three times as fast, and costs LLVM a millisecond. So a graph has a fixed number to spend.
"""

from collections.abc import Iterable

from sot_kernels.ir.flow import Cycle
from sot_kernels.ir.graph import Block, Node
from sot_kernels.ir.objects import ABSENT

_MOST_INLINE, _MOST_SECOND_PATHS = 40, 12


def choose_inline(hot_blocks: Iterable[Block]) -> dict[Node, int]:
    """Returns how many inline paths each node gets. What is left over buys second ones, for the other layout."""
    wanted = [node for block in hot_blocks for node in block.nodes if _gains(node)][:_MOST_INLINE]
    seconds = min(_MOST_INLINE - len(wanted), _MOST_SECOND_PATHS)
    return {node: 1 + (rank < seconds) for rank, node in enumerate(wanted)}


def _gains(node: Node) -> bool:
    if node.op not in ("field", "put_field", "put_item"):
        return False
    if type(node.attr.detail) is str:
        owner = node.args[0]
        return node.op == "field" or (isinstance(owner, Node) and owner.op != "new_instance")
    return any(box.value.dtype.kind in "if" for box in node.attr.boxes)


def find_walks(cycles: Iterable[Cycle]) -> set[Node]:
    """Returns the `item` nodes with which a loop goes up a list of containers or instances, one on each trip.

    Those may lie anywhere in memory, as after a sort, and so are worth fetching ahead of time.
    """
    walks = set()
    for cycle in cycles:
        nodes, inside = cycle.nodes(), cycle.defined()
        looked_into = {node.args[0] for node in nodes if node.op in ("item", "field")}
        for node in looked_into.intersection(nodes):
            if isinstance(node, Node) and node.op == "item" and node.attr.detail is list:
                items, index = node.args
                counter = index.args[0] if isinstance(index, Node) and index.op == "positive" else None
                if items not in inside and any(counter is param for param in cycle.body[0].params):
                    walks.add(node)
    return walks


def find_absence_tests(blocks: Iterable[Block]) -> set[Node]:
    """Returns the `field` nodes that are only compared with ABSENT, as when an instance might shadow a method."""
    users = [user for block in blocks for user in (*block.nodes, block.end)]
    tests = {user for user in users if isinstance(user, Node) and user.op == "field"}
    for user in users if tests else ():
        if not isinstance(user, Node):
            tests.difference_update(user.reads())
        elif user.op != "check" and not (user.op == "is" and any(map(_is_absent, user.args))):
            tests.difference_update(arg for arg in user.args if isinstance(arg, Node))
    return tests


def _is_absent(operand: object) -> bool:
    return isinstance(operand, Node) and operand.op == "literal" and operand.attr.detail is ABSENT
