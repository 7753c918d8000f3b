"""Makes the body of a `trips` node: one trip of a loop, with no exits."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from sot_kernels.ir.aliasing import Aliases, written_by
from sot_kernels.ir.builder import to_size
from sot_kernels.ir.flow import find_cycles
from sot_kernels.ir.graph import BOOL, INT, Block, Branch, Exit, Fallible, Graph, Jump, Node, Operand, Poll, Return
from sot_kernels.ir.liveness import live_in
from sot_kernels.ir.loops import CountedLoop, find_arguments, new_counter
from sot_kernels.ir.sizes import estimate, example, product
from sot_kernels.ir.trips import ABORTED, Trips
from sot_kernels.ir.views import View, dense_strides
from sot_kernels.passes.rewrites.forwarding import forward_stores
from sot_kernels.passes.rewrites.selects import select_results
from sot_kernels.passes.trips.carrying import Carried, sort_carried
from sot_kernels.passes.trips.copying import ZERO, Copier
from sot_kernels.passes.trips.elements import split_tiny_arrays
from sot_kernels.passes.trips.promotion import promote_elements
from sot_kernels.passes.trips.ranges import ROOM, Ranges
from sot_kernels.passes.trips.reports import Hindrance
from sot_kernels.passes.trips.results import Results

LARGEST_ADDEND = 2**40  # Of one trip's sum, so that a strip's cannot overflow.
_SMALL_PRODUCT, _LONGEST_SIDE = 12**3, 64  # A larger product may need the pool and its memory.
_SMALL_ARRAY = 256
_LARGE_ARRAY = 2**17  # Work on so many elements is shared out among the threads well enough by itself.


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
    for node in loop.cycle.nodes():
        if reason := why_unfit(node):
            raise Hindrance(reason, node.line if node.line[1] else loop.line)
    passed = find_arguments(loop.cycle.body)
    written = {base for node in loop.cycle.nodes() for base in written_by(node)}
    for param in (each for block in loop.cycle.body for each in block.params if each.kind != "scalar"):
        # A small array that is never written can be copied, in place of being passed.
        is_small = param.kind == "buffer" and isinstance(count := product(param.shape), int) and count <= _SMALL_ARRAY
        is_small = is_small and param.strides == dense_strides(param.shape, param.dtype.itemsize)
        if param in loop.header.params or not is_small or not written.isdisjoint([param, *passed[param]]):
            raise Hindrance(why_unfit(param) or "", loop.line)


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
        self.carried: Sequence[Carried] = ()
        self.results: Results | None = None  # Without them, the body is only fit to be weighed.
        self._elements: dict[tuple[Block, Node], dict[View, Operand]] = defaultdict(dict)  # What memory holds.
        self._flags: dict[Node, Operand] = {}
        self._finished: set[Block] = set()  # The headers of inner loops whose whole trips have all been run.

    def make(self) -> Graph:
        self.names |= {each.param: each.start for each in self.carried}
        self._flags = {each.param: np.False_ for each in self.carried if each.kind == "last"}
        self.copy_blocks(self.loop.cycle.body)
        prune(self.graph)
        if self.loop in self.in_lanes:
            split_tiny_arrays(self.graph)
            select_results(self.graph.blocks(), of_any_type=True)
        promote_elements(self.graph)
        if self.loop not in self.in_lanes:
            blocks = self.graph.blocks()
            forward_stores(find_cycles(blocks), Aliases(blocks, live_in(blocks)))
        return self.graph

    def exit(self, exit_: Exit) -> Exit:
        return ABORTED

    def takes(self, node: Node) -> bool:
        return node.op != "poll"

    def copy_node(self, node: Node) -> None:
        if not self.takes(node):
            return
        if node.op.endswith("_overflows") and any(map(self._is_count, node.args)):
            self.names[node] = np.False_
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

    def _is_count(self, operand: Operand) -> bool:
        return any(each.kind == "sum" and each.is_held_by(operand) and not each.may_overflow for each in self.carried)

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
        if isinstance(condition, Node) or not condition:
            self.add(Node("check", "effect", args=(condition,), attr=Fallible(ABORTED)))

    def require_within(self, value: Operand, limit: int) -> None:
        for pair in (-limit, value), (value, limit):
            self.check(self.scalar("less_equal", BOOL, *pair))

    def end_trip(self) -> None:
        passed = dict(zip(self.loop.header.params, self.loop.back.args))
        for each in self.carried:
            self.give(each.param, value := self.operand(passed[each.param]))
            if each.may_overflow:
                self.require_within(value, LARGEST_ADDEND)
            elif each.kind == "last" and self.results:
                self.store(
                    self.results.element(self.results.flags[each.param], self.counter), self._flag(passed[each.param])
                )
        self.block.end = Return()

    def give(self, node: Node, value: Operand) -> None:
        if self.results:
            self.store(self.results.element(self.results.values[node], self.counter), value)
        else:
            self.check(self.scalar("equal", BOOL, value, node.dtype.type(0)))  # It keeps the value alive.

    def _flag(self, operand: Operand) -> Operand:
        """Returns whether this trip has set the value."""
        operand = self.ranges.original(operand)
        return self._flags.get(operand, np.True_) if isinstance(operand, Node) else np.True_

    def jump(self, jump: Jump, trips_done: Operand = ZERO) -> None:
        inner = self.ranges.loops.get(jump.target)
        if inner and inner in self.in_lanes and jump is inner.entry:
            jump, trips_done = self._run_in_lanes(inner)
            if list(inner.tests) == [inner.header]:  # It is only left to find that the loop has ended.
                pairs = [pair for pair in zip(inner.header.params, jump.args) if self.keeps(pair[0])]
                self.names |= {inner.counter: trips_done} | {param: self.operand(arg) for param, arg in pairs}
                self._flags |= {param: self._flag(arg) for param, arg in pairs}
                self.blocks[inner.header] = self.block
                self._finished.add(inner.header)
                return
        self._copy_arrays(jump)
        super().jump(jump, trips_done)
        for param, arg in zip(jump.target.params, jump.args):
            if self.keeps(param) and any(each.kind == "last" and param in each.holders for each in self.carried):
                end = self.block.end
                assert isinstance(end, Jump)
                if param not in self._flags:
                    end.target.params.append(flag := Node("param", "scalar", BOOL))
                    self._flags[param] = flag
                end.args += (self._flag(arg),)

    def argument(self, jump: Jump, param: Node, arg: Operand) -> Operand:
        return self.operand(arg) if self.ranges.takes(jump, param) else param.dtype.type(0)

    def keeps(self, param: Node) -> bool:
        return param.kind == "scalar" and super().keeps(param)

    def _copy_arrays(self, jump: Jump) -> None:
        """Each array parameter is a buffer of the body's own. All the arguments are read before one is written."""
        copies = []
        for param, arg in zip(jump.target.params, jump.args):
            if param.kind == "buffer" and isinstance(source := self.operand(arg), Node):
                if param not in self.names:
                    self.graph.start.nodes.insert(0, home := _like(param, "empty"))
                    self.names[param] = home
                copies.append((param, self.add(_like(param, "cast", View.of(source)))))
        for param, copy in copies:
            self.store(self.operand(View.of(param)), View.of(copy))  # type: ignore[arg-type]
            self._elements.clear()

    def _run_in_lanes(self, inner: CountedLoop) -> tuple[Jump, Operand]:
        """Returns the jump into the loop after its whole trips, and their number."""
        count, passed = self.count(inner), dict(zip(inner.header.params, inner.entry.args))
        maker = BodyMaker(inner, self.ranges, [inner], self.polled, self.names)
        maker.carried = carried = sort_carried(inner, self.ranges)
        maker.results = Results.of(self, carried, 0, to_size(count))
        before = {each.param: self.argument(inner.entry, each.param, passed[each.param]) for each in carried}
        for each in carried:
            if each.may_overflow:
                self.require_within(before[each.param], ROOM)
        self.line = inner.line
        self.add(Node("trips", "scalar", INT, (ZERO, count), Trips(maker.make(), True, inner.typical_count)))
        self._elements.clear()
        after, are_set = maker.results.fold(self, carried, before, to_size(count))
        for param, is_set in are_set.items():
            self._flags[after[param]] = self.scalar("bitwise_or", BOOL, is_set, self._flag(passed[param]))  # type: ignore[index]
        return Jump(inner.header, tuple((passed | after).values())), count


def _like(buffer: Node, op: str, *args: Operand) -> Node:
    return Node(op, "buffer", buffer.dtype, args, None, buffer.shape, buffer.strides)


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
