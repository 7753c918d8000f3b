"""Finds a graph's functions, and whose nodes each of them uses."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from sot_kernels.ir.flow import own_successors
from sot_kernels.ir.graph import Block, Invoke, Node, Operand, Return
from sot_kernels.ir.sizes import atoms


@dataclass(eq=False)
class GraphFunction:
    """The blocks of one function. Those that the start block leads to count as one too, the *main* function."""

    blocks: list[Block] = field(default_factory=list)  # In the graph's order, so the first is where it starts.
    # The functions whose nodes it, or a function that it calls, uses. The main one is first, whether it is used or not.
    outer: list["GraphFunction"] = field(default_factory=list)

    @cached_property
    def results(self) -> tuple[Operand, ...]:
        """What one of its returns gives, which tells the types of all. A function that never returns has none."""
        return next((block.end.args for block in self.blocks if isinstance(block.end, Return)), ())


def find_starts(blocks: list[Block]) -> dict[Block, Block]:
    """Returns, for each block, the one at which its function starts."""
    starts: dict[Block, Block] = {}
    for block in blocks:
        start = starts.setdefault(block, block)
        for successor in own_successors(block):
            starts.setdefault(successor, start)
    return starts


def find_functions(blocks: list[Block]) -> dict[Block, GraphFunction]:
    """Returns the functions by their first blocks. Each comes after those whose nodes it uses."""
    starts = find_starts(blocks)
    functions = {block: GraphFunction() for block in blocks if starts[block] is block}
    for block in blocks:
        functions[starts[block]].blocks.append(block)
    if len(functions) > 1:
        _find_outer(functions)
    return functions


def _find_outer(functions: dict[Block, GraphFunction]) -> None:
    main, *others = functions.values()
    owners = {node: each for each in others for block in each.blocks for node in (*block.params, *block.nodes)}
    callers: dict[GraphFunction, set[GraphFunction]] = {each: set() for each in others}
    pending = []
    for each in others:
        reads = {read for block in each.blocks for read in block.reads()}
        pending += [(each, owners[node]) for node in _with_layouts(reads) if node in owners]
        for block in each.blocks:
            if isinstance(block.end, Invoke):
                callers[functions[block.end.target]].add(each)
    needs: dict[GraphFunction, set[GraphFunction]] = {each: set() for each in others}
    while pending:
        user, owner = pending.pop()
        if owner is not user and owner not in needs[user]:
            needs[user].add(owner)
            pending += [(caller, owner) for caller in callers[user]]
    order = {each: at for at, each in enumerate(others)}
    for each in others:
        each.outer = [main, *sorted(needs[each], key=order.__getitem__)]


def _with_layouts(nodes: Iterable[Node]) -> Iterator[Node]:
    """Whoever uses a buffer may need its sizes and strides too."""
    for node in nodes:
        yield node
        yield from atoms(node.shape + node.strides)
