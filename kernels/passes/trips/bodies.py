"""Makes the body of a `trips` node: one trip of a loop, with no exits."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np

from sot_kernels.ir.aliasing import written_by
from sot_kernels.ir.graph import BOOL, INT, Block, Branch, Exit, Fallible, Graph, Jump, Node, Operand, Poll, Return
from sot_kernels.ir.loops import CountedLoop, find_arguments, new_counter
from sot_kernels.ir.sizes import Size, atom, estimate, example, product
from sot_kernels.ir.trips import ABORTED, Trips
from sot_kernels.ir.views import View
from sot_kernels.passes.rewrites.selects import select_results
from sot_kernels.passes.trips.carrying import Carried, carried_params
from sot_kernels.passes.trips.copying import ZERO, Copier
from sot_kernels.passes.trips.elements import split_tiny_arrays
from sot_kernels.passes.trips.promotion import promote_elements
from sot_kernels.passes.trips.ranges import Ranges
from sot_kernels.passes.trips.reports import Hindrance

LARGEST_ADDEND = 2**40  # Of one trip's sum, so that a strip's cannot overflow.
_SMALL_PRODUCT, _LONGEST_SIDE = 12**3, 64  # A larger product may need the pool and its memory.
_LARGE_ARRAY = 2**17  # Work on so many elements is shared out among the threads well enough by itself.


class Results(NamedTuple):
    """Each trip leaves its results in these buffers, at its number less `first`."""

    first: Node
    buffers: Mapping[Node, Node]  # By the node or the carried parameter.
    flags: Mapping[Node, Node] = {}  # For each last value, whether the trip has set it.

    def element(self, buffer: Node, counter: Size) -> View:
        return View(buffer, buffer.dtype, (), (counter - atom(self.first),), ())


def why_unfit(node: Node) -> str | None:
    """Returns what keeps a node out of a body, which runs with no Python and on any thread."""
    if node.op == "call":
        return f"it calls {node.attr.name}"
    if node.kind == "object" or node.is_on_objects or node.op == "unbox" or node.operand("culprit"):
        return "it works on Python objects"
    if node.kind == "buffer" and node.is_foreign:
        return "a trip hands on a whole array"
    if node.op == "matmul":
        sides = (*node.shape, node.args[0].shape[-1])
        is_small = len(node.args) == len(node.shape) == 2 and all(isinstance(side, int) for side in sides)
        if not is_small or estimate(product(sides)) > _SMALL_PRODUCT or max(map(estimate, sides)) > _LONGEST_SIDE:
            return "its matrix products are shared out by themselves"
    if any((example(arg.size) or 0) > _LARGE_ARRAY for arg in node.args if isinstance(arg, View)):
        return "its array operations are shared out by themselves"
    return None


def require_fit(loop: CountedLoop) -> None:
    for block in loop.cycle.body:
        for node in (*block.nodes, *block.params):
            if reason := why_unfit(node):
                raise Hindrance(reason, node.line if node.line[1] else loop.line)


class BodyMaker(Copier):
    """`in_lanes` are the loops whose trips are to share vectors, and `polled` those that must watch the time."""

    def __init__(
        self,
        loop: CountedLoop,
        ranges: Ranges,
        in_lanes: Collection[CountedLoop] = (),
        polled: Collection[CountedLoop] = (),
        names: Mapping[Node, Operand] = {},
    ) -> None:
        self.counter = new_counter(loop.counter.bounds[1])
        self.graph = Graph(Block([self.counter]))
        super().__init__(loop, ranges, self.graph.start, {**names, loop.counter: self.counter})
        self.in_lanes, self.polled = in_lanes, polled
        self.carried: list[Carried] = []
        self.results: Results | None = None
        self._elements: dict[tuple[Block, Node], dict[View, Operand]] = defaultdict(dict)  # What memory holds.
        self._flags: dict[Node, Operand] = {}
        self._finished: set[Block] = set()  # The headers of inner loops whose whole trips have all been run.

    def make(self) -> Graph:
        self.names |= {param: param.dtype.type(0) for param in carried_params(self.loop, self.ranges)}
        self._flags = {each.param: np.False_ for each in self.carried if not each.is_sum}
        self.copy_blocks(self.loop.cycle.body)
        prune(self.graph)
        if self.loop in self.in_lanes:
            split_tiny_arrays(self.graph)
            select_results(self.graph.blocks(), of_any_type=True)
        promote_elements(self.graph)
        return self.graph

    def exit(self, exit_: Exit) -> Exit:
        return ABORTED

    def takes(self, node: Node) -> bool:
        return node.op != "poll"

    def copy_node(self, node: Node) -> None:
        if not self.takes(node):
            return
        view = self.operand(node.args[0]) if node.op in ("load", "store") else None
        if not isinstance(view, View):
            super().copy_node(node)
            return
        known = self._elements[self.block, view.base]
        if node.op == "load":
            if view not in known:
                super().copy_node(node)
            self.names[node] = known.setdefault(view, self.operand(node))
            return
        super().copy_node(node)
        known.clear()
        if not view.shape and not node.is_scatter and not isinstance(node.args[1], View):
            known[view] = self.operand(node.args[1])

    def copy_end(self, block: Block) -> None:
        if block in self._finished:
            (way_out,) = set(block.successors) - self.ranges.loops[block].members
            self.jump(Jump(way_out))
            return
        self.watch_time(block)
        super().copy_end(block)

    def watch_time(self, block: Block) -> None:
        if self.ranges.loops.get(block) in self.polled:
            self.add(Node("poll", "effect", attr=Poll(ABORTED)))

    def stay(self, block: Block) -> None:
        if block not in self.loop.tests:
            assert isinstance(block.end, Branch)
            condition = self.operand(block.end.condition)
            self.check(condition if self.loop.staying(block)[0] else self.scalar("logical_not", BOOL, condition))
        super().stay(block)

    def check(self, condition: Operand) -> None:
        self.add(Node("check", "effect", args=(condition,), attr=Fallible(ABORTED)))

    def end_trip(self) -> None:
        passed = dict(zip(self.loop.header.params, self.loop.back.args))
        for each in self.carried:
            assert self.results
            value = self.operand(passed[each.param])
            self.store_result(self.results.buffers[each.param], value)
            if each.is_sum:
                for pair in (-LARGEST_ADDEND, value), (value, LARGEST_ADDEND):
                    self.check(self.scalar("less_equal", BOOL, *pair))
            else:
                self.store_result(self.results.flags[each.param], self._flag(passed[each.param]))
        self.block.end = Return()

    def store_result(self, buffer: Node, value: Operand) -> None:
        assert self.results
        self.store(self.results.element(buffer, atom(self.counter)), value)

    def _flag(self, operand: Operand) -> Operand:
        """Returns whether this trip has set the value."""
        operand = self.ranges.original(operand)
        return self._flags.get(operand, np.True_) if isinstance(operand, Node) else np.True_

    def jump(self, jump: Jump, trips_done: Operand = ZERO) -> None:
        inner = self.ranges.loops.get(jump.target)
        if inner and inner in self.in_lanes and jump is inner.entry:
            has_last_values = bool(carried_params(inner, self.ranges))
            trips_done = self._run_in_lanes(inner, has_last_values)
            if not has_last_values and list(inner.tests) == [inner.header]:
                self.names[inner.counter], self.blocks[inner.header] = trips_done, self.block
                self._finished.add(inner.header)
                return
        super().jump(jump, trips_done)
        holders = set[Node]().union(*(each.holders for each in self.carried if not each.is_sum))
        for param, arg in zip(jump.target.params, jump.args):
            if param in holders and self.keeps(param):
                end = self.block.end
                assert isinstance(end, Jump)
                if param not in self._flags:
                    end.target.params.append(flag := Node("param", "scalar", BOOL))
                    self._flags[param] = flag
                end.args += (self._flag(arg),)

    def _run_in_lanes(self, inner: CountedLoop, leaves_one: bool) -> Operand:
        """Returns how many trips that makes. The loop itself makes the last one, if it has to give last values."""
        count = self.count(inner)
        if leaves_one:
            count = self.scalar("maximum", INT, self.scalar("subtract", INT, count, 1), 0)
        body = BodyMaker(inner, self.ranges, [inner], self.polled, self.names).make()
        self.line = inner.line
        self.add(Node("trips", "scalar", INT, (ZERO, count), Trips(body, True, inner.typical_count)))
        self._elements.clear()
        return count


def prune(body: Graph) -> None:
    """Drops the nodes and parameters that only the loop's exits needed."""
    blocks = body.blocks()
    nodes = [node for block in blocks for node in block.nodes]
    passed, own, writers = find_arguments(blocks), set(nodes), defaultdict(list)
    pending = [block.end.condition for block in blocks if isinstance(block.end, Branch)]
    for node in nodes:
        bases = list(written_by(node))
        if node.exit or node.op == "trips" or (node.operation and node.kind == "scalar") or not own.issuperset(bases):
            pending.append(node)
        for base in bases:
            writers[base].append(node)
    live = set()
    while pending:
        if (node := pending.pop()) not in live:
            live.add(node)
            pending += [*node.own_reads(), *writers[node]] if node in own else ()
            pending += (arg for arg in passed.get(node, ()) if isinstance(arg, Node))
    for block in blocks:
        block.nodes = [node for node in block.nodes if node in live]
        if isinstance(end := block.end, Jump):
            end.args = tuple(arg for param, arg in zip(end.target.params, end.args) if param in live)
    for block in blocks[1:]:
        block.params = [param for param in block.params if param in live]
