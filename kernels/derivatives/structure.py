"""The blocks, loops and functions of a region, put in a form whose paths can be retraced backwards.

Each loop gets a parameter that counts its trips, each edge that leaves a loop gets a block of its own, and each
function gets a single return.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from sot_kernels.ir import sizes
from sot_kernels.ir.builder import to_size
from sot_kernels.ir.flow import Cycle, Dominators, find_cycles, own_successors, reachable
from sot_kernels.ir.graph import INT, Block, Branch, Graph, Invoke, Jump, Node, Operand, Return
from sot_kernels.ir.sizes import Size

_FEW_TRIPS = 100  # A loop that may end early has room reserved for all of its trips only up to this many.


@dataclass(eq=False)
class Loop:
    header: Block
    blocks: set[Block]
    parent: Loop | None
    trip: Node  # Counts from 0.
    exits: list[Block] = field(default_factory=list)  # Each lies just outside, and has one source.
    counters: dict[Node, tuple[Size, int]] = field(default_factory=dict)  # Each one's first value and step.
    most_trips: Size | None = None  # In terms of what is known before the region.

    @property
    def nest(self) -> list[Loop]:
        """The loops around it, from the outermost, and then itself."""
        return [*self.parent.nest, self] if self.parent else [self]


def counter(op: str = "param", *args: Operand) -> Node:
    """Returns a new int64 node that is fit to be an index."""
    node = Node(op, "scalar", INT, args)
    node.bounds = 0, sizes.LARGEST_SIZE
    return node


def pass_also(block: Block, value: Operand) -> None:
    """Adds an argument to the jump that ends the block."""
    assert isinstance(block.end, Jump)
    block.end = Jump(block.end.target, (*block.end.args, value))


class Structure:
    """A block belongs to the region only if it can lead to `last`, or to the return of a function that does."""

    def __init__(self, graph: Graph, first: Block, last: Block) -> None:
        self.first, self.last = first, last
        self.function_of: dict[Block, Block] = {}  # The block at which it starts. That is `first` for the main one.
        self.returns: dict[Block, Block] = {}  # By the function's start.
        self.loop_of: dict[Block, Loop] = {}  # The innermost.
        self.loops: list[Loop] = []
        self._add_function(first, last)
        for block in list(self.function_of):
            for target in own_successors(block) if isinstance(block.end, Branch) else ():
                if target in self.function_of:
                    self._split(block, target)
        cycles = [each for each in find_cycles(graph.blocks()) if each.body[0] in self.function_of]
        for cycle in reversed(cycles):
            self._add_loop(cycle)
        for loop in reversed(self.loops):
            self._add_exits(loop, graph)
        everything = graph.blocks()
        self.blocks = [block for block in everything if block in self.function_of]
        self.dominators = Dominators(everything)
        self.sources: dict[Block, list[Block]] = {block: [] for block in self.blocks}
        for block in self.blocks:
            for target in self.successors(block):
                self.sources[target].append(block)
        self.home = {node: block for block in self.blocks for node in (*block.params, *block.nodes)}
        self.tangled = self._find_tangled()  # They lie on a cycle with several entries, whose trips cannot be counted.
        for loop in self.loops:
            self._find_counters(loop)
            loop.most_trips = self._most_trips(loop)

    def successors(self, block: Block) -> list[Block]:
        return [] if block is self.last else [each for each in own_successors(block) if each in self.function_of]

    def nest(self, block: Block) -> list[Loop]:
        return self.loop_of[block].nest if block in self.loop_of else []

    def is_in_main(self, block: Block) -> bool:
        return self.function_of[block] is self.first

    def is_repeated(self, block: Block) -> bool:
        """Returns whether it may run more than once in a call of its function."""
        return block in self.loop_of or block in self.tangled

    def is_lasting(self, node: Node) -> bool:
        """Returns whether the node runs once on every path, so that the whole reverse pass can use it."""
        home = self.home.get(node)
        return home is None or (not self.is_repeated(home) and self.dominators.dominates(home, self.last))

    def is_known_before(self, each: Iterable[Size]) -> bool:
        return not any(node in self.home for node in sizes.atoms(each))

    def _add_function(self, start: Block, last: Block | None) -> None:
        ahead = reachable([start], lambda b: () if b is last else (s for s in own_successors(b) if s is not start))
        if last is None:
            ends = [block for block in ahead if isinstance(block.end, Return)]
            if not ends:
                return
            last = self.returns[start] = Block()
            for block in ends:
                assert isinstance(block.end, Return)
                results, block.end = block.end.args, Jump(last, block.end.args)
            last.params = [Node("param", getattr(each, "kind", "scalar"), each.dtype) for each in results]
            last.end = Return(tuple(last.params))
        sources: dict[Block, list[Block]] = {}
        for block in ahead - {last}:
            for target in own_successors(block):
                sources.setdefault(target, []).append(block)
        own = reachable([last], lambda block: () if block is start else sources.get(block, ()))
        self.function_of |= dict.fromkeys(own, start)
        for block in own:
            if isinstance(block.end, Invoke) and block.end.target not in self.function_of:
                self._add_function(block.end.target, None)

    def _split(self, block: Block, target: Block) -> Block:
        """Puts a new block on an edge."""
        end, edge = block.end, Block(end=Jump(target))
        if isinstance(end, Branch):
            block.end = Branch(end.condition, *((edge, end.no) if end.yes is target else (end.yes, edge)))
        else:
            edge.end, block.end = end, Jump(edge)
        self.function_of[edge] = self.function_of[block]
        return edge

    def _add_loop(self, cycle: Cycle) -> None:
        header, blocks = cycle.body[0], {each for each in cycle.body if each in self.function_of}
        loop = Loop(header, blocks, self.loop_of.get(header), counter())
        header.params.append(loop.trip)
        for block in cycle.preheaders:
            pass_also(block, np.int64(0))
        for block in cycle.body:
            if header in own_successors(block):
                block.nodes.append(following := Node("size", "scalar", INT, attr=sizes.atom(loop.trip) + 1))
                pass_also(block, following)
        self.loop_of |= dict.fromkeys(blocks, loop)
        self.loops.append(loop)

    def _add_exits(self, loop: Loop, graph: Graph) -> None:
        """The new blocks count as part of the loop around, so that each edge leaves only one loop."""
        for block in [each for each in graph.blocks() if each in loop.blocks]:
            for target in self.successors(block):
                if target not in loop.blocks:
                    loop.exits.append(edge := self._split(block, target))
                    for outer in loop.nest[:-1]:
                        outer.blocks.add(edge)
                        self.loop_of[edge] = outer

    def _find_tangled(self) -> set[Block]:
        """The tracer makes such cycles where a loop has several cases, each with a header of its own."""
        headers = {loop.header: loop for loop in self.loops}

        def is_onward(source: Block, target: Block) -> bool:
            return target not in headers or source not in headers[target].blocks

        found: set[Block] = set()
        index = {block: at for at, block in enumerate(self.blocks)}
        for source, target in ((each, block) for block in self.blocks for each in self.sources[block]):
            if index[target] <= index[source] and is_onward(source, target):
                ahead = reachable([target], lambda b: (each for each in self.successors(b) if is_onward(b, each)))
                found |= ahead & reachable([source], lambda b: (each for each in self.sources[b] if is_onward(each, b)))
        return found.union(*(loop.blocks for loop in self.loops if loop.header in found))

    def _find_counters(self, loop: Loop) -> None:
        jumps = [(block in loop.blocks, block.end) for block in self.sources[loop.header]]
        for at, param in enumerate(loop.header.params):
            if param.kind == "scalar" and param.dtype == INT:
                passed = [(is_back, _plain(end.args[at])) for is_back, end in jumps if isinstance(end, Jump)]
                firsts = {size for is_back, size in passed if not is_back}
                steps = {size - sizes.atom(param) for is_back, size in passed if is_back}
                if len(firsts) == len(steps) == 1 and isinstance(step := steps.pop(), int):
                    loop.counters[param] = firsts.pop(), step

    def _most_trips(self, loop: Loop) -> Size | None:
        """Reads the header's test, which is that a difference of sizes is still positive."""
        end = loop.header.end
        if not isinstance(end, Branch):
            return None
        test, stays_if = end.condition, end.yes in loop.blocks
        while test.op == "logical_not" and isinstance(test.args[0], Node):
            test, stays_if = test.args[0], not stays_if
        if test.op != "less_equal" or test.args[0].dtype != INT or (end.yes in loop.blocks) == (end.no in loop.blocks):
            return None
        excess = _plain(test.args[0]) - _plain(test.args[1])
        room = 1 - excess if stays_if else excess
        at_first = sizes.substituted(room, {param: first for param, (first, _) in loop.counters.items()})
        at_second = sizes.substituted(room, {param: first + step for param, (first, step) in loop.counters.items()})
        shrinks = at_first - at_second
        if not isinstance(shrinks, int) or shrinks <= 0 or (most := self._greatest(at_first, loop.parent)) is None:
            return None
        most = max(0, -(-most // shrinks)) if isinstance(most, int) else most
        may_end_early = len(loop.exits) > 1
        return None if may_end_early and sizes.bounds(most)[1] > _FEW_TRIPS else most

    def _greatest(self, size: Size, loop: Loop | None) -> Size | None:
        """Returns an upper bound over all trips of the loops around."""
        while loop and not self.is_known_before([size]):
            trip = sizes.atom(loop.trip)
            size = sizes.substituted(size, {p: first + trip * step for p, (first, step) in loop.counters.items()})
            first = sizes.substituted(size, {loop.trip: 0})
            slope = sizes.exact_quotient(size - first, trip) if size != first else 0
            if not isinstance(slope, int) or (slope > 0 and loop.most_trips is None):
                return None
            size, loop = first + (loop.most_trips or 0) * max(slope, 0), loop.parent
        return size if self.is_known_before([size]) else None


def _plain(operand: Operand) -> Size:
    """Returns an int64 as a size, and looks through the copies that only narrow its bounds."""
    size = to_size(operand)
    copies = {node: _plain(node.args[0]) for node in sizes.atoms([size]) if node.op == "positive"}
    return sizes.substituted(size, copies) if copies else size
