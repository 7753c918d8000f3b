"""Decides where each buffer lives, and for how long."""

from collections import defaultdict
from dataclasses import dataclass, field
from enum import Enum, auto

from sot_kernels.ir.functions import find_starts
from sot_kernels.ir.graph import Block, Exit, Invoke, Jump, Node, nodes_of
from sot_kernels.passes.statements import Step

_SMALL_BYTES, _STACK_BYTES = 2048, 2**16


class Storage(Enum):
    STACK = auto()
    POOL = auto()  # Borrowed from the free lists.
    NUMPY = auto()  # An ndarray owns it. Any other buffer is copied into one if an exit needs it.


@dataclass
class Lifetimes:
    """By the index of a block's step; the block's end comes after the last one."""

    born: dict[int, list[Node]] = field(default_factory=lambda: defaultdict(list))  # Allocated before it.
    dead: dict[int, list[Node]] = field(default_factory=lambda: defaultdict(list))  # Released after it.


def plan_lifetimes(block: Block, steps: list[Step], needed_later: set[Node]) -> Lifetimes:
    """What later blocks need is not released here: it lasts until its node runs again or the graph is left."""
    own = {node for node in block.nodes if node.kind in ("buffer", "object")}
    first: dict[Node, int] = {}
    last: dict[Node, int] = {}
    for index, step in enumerate([*steps, block.end]):
        made = [step] if isinstance(step, Node) else []
        own.update(getattr(step, "partials", ()))
        for node in (*step.reads(), *made):
            if node in own:
                first.setdefault(node, index)
                last[node] = index
    for node in sorted(needed_later & own, key=lambda node: node.id):
        first.setdefault(node, len(steps))
    lifetimes = Lifetimes()
    for node, index in first.items():
        if node.kind == "buffer" and not node.is_foreign:
            lifetimes.born[index].append(node)
        if node not in needed_later and not node.row.is_constant:
            lifetimes.dead[last[node]].append(node)
    return lifetimes


def _read_by_inner_exits(blocks: list[Block]) -> set[Node]:
    """Returns what a function's exits need of its callers' nodes. Each level's exit would make its own copy of that."""
    starts = find_starts(blocks)
    homes = {node: starts[block] for block in blocks for node in block.nodes}
    found: set[Node] = set()
    for block in (each for each in blocks if starts[each] is not blocks[0]):
        end = block.end.exit if isinstance(block.end, Invoke) else block.end
        exits = {each for each in (*(node.exit for node in block.nodes), end) if isinstance(each, Exit)}
        found.update(node for each in exits for node in each.reads() if homes.get(node) is not starts[block])
    return found


def plan_storage(blocks: list[Block], buffers: list[Node]) -> dict[Node, Storage]:
    shared = _read_by_inner_exits(blocks)  # With Python or a block parameter, while the graph still runs.
    returned: set[Node] = set()
    for block in blocks:
        shared.update(nodes_of(arg for node in block.nodes if node.row.hands_over for arg in node.args))
        if isinstance(block.end, Jump | Exit):
            (shared if isinstance(block.end, Jump) else returned).update(block.end.reads())
    storage, room = {}, _STACK_BYTES
    for buffer in buffers:
        nbytes = buffer.nbytes
        if buffer not in shared and isinstance(nbytes, int) and nbytes <= min(_SMALL_BYTES, room):
            storage[buffer], room = Storage.STACK, room - nbytes
        else:
            storage[buffer] = Storage.NUMPY if buffer in shared or buffer in returned else Storage.POOL
    return storage
