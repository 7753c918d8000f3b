"""Builds the loop over strips, which goes in front of the loop whose trips it runs."""

from collections.abc import Iterable

from sot_kernels.ir.aliasing import written_by
from sot_kernels.ir.graph import BOOL, INT, Block, Jump, Node, Operand
from sot_kernels.ir.loops import CountedLoop, new_counter
from sot_kernels.ir.sizes import atom
from sot_kernels.ir.trips import Trips
from sot_kernels.passes.trips.carrying import Carried, carried_params
from sot_kernels.passes.trips.copying import ZERO, Copier
from sot_kernels.passes.trips.ranges import ROOM, Ranges
from sot_kernels.passes.trips.reports import Hindrance
from sot_kernels.passes.trips.results import Results

LONGEST_WITH_RESULTS = 2**16


def require_countable(loop: CountedLoop, ranges: Ranges) -> None:
    if not ranges.can_count(loop):
        raise Hindrance("the number of its trips is not known when it starts", loop.line)


class Strips:
    """Nothing is changed in the graph until `splice`.

    start:               the conditions, the number of trips, and the buffers for results
    header(first, ...):  if first < stop: poll; done = trips(first, stop); if done: take the results; go round
    leaving:             on to the loop's own header, at trip `first`
    """

    def __init__(self, loop: CountedLoop, ranges: Ranges) -> None:
        self.loop, self.ranges, self.start = loop, ranges, Block()
        self.before = Copier(loop, ranges, self.start, {})
        self.first = new_counter(loop.counter.bounds[1])
        self.carried = {param: Node("param", param.kind, param.dtype) for param in carried_params(loop, ranges)}
        self.header = Block([self.first, *self.carried.values()])
        self.inside = Copier(loop, ranges, self.header, {loop.counter: self.first, **self.carried})
        self._leaving = Block()

    @property
    def most_results(self) -> int:
        return max(min(self.loop.counter.bounds[1], LONGEST_WITH_RESULTS), 1)

    def run(self, trips: Trips, results: Results, least_work: int, sums: Iterable[Node] = ()) -> Node:
        """Adds all up to the `trips` node, which it returns. `inside` then goes on where that has run some."""
        loop, before, inside = self.loop, self.before, self.inside
        count = before.count(loop)
        is_ready = before.require_all(self.ranges.assumptions)
        work = before.scalar("maximum", INT, before.number(trips.work), 1)
        is_long = before.scalar("less", BOOL, before.scalar("floor_divide", INT, least_work, work), count)
        stop = before.scalar("where", INT, before.scalar("bitwise_and", BOOL, is_ready, is_long), count, 0)
        entering = dict(zip(loop.header.params, loop.entry.args))
        self.start.end = Jump(self.header, (ZERO, *(entering[param] for param in self.carried)))

        goes_on = inside.scalar("less", BOOL, self.first, stop)
        for param in sums:
            for pair in (-ROOM, self.carried[param]), (self.carried[param], ROOM):
                goes_on = inside.scalar("bitwise_and", BOOL, goes_on, inside.scalar("less", BOOL, *pair))
        self._go_on_if(goes_on)
        inside.copy_first_poll()
        trips.longest = LONGEST_WITH_RESULTS if results.values else trips.longest
        done = inside.add(Node("trips", "scalar", INT, (self.first, stop), trips))
        done.line, done.bounds = loop.line, (0, trips.longest)
        self._go_on_if(inside.scalar("less", BOOL, 0, done))
        return done

    def _go_on_if(self, condition: Operand) -> None:
        self.inside.branch(condition, then := Block(), Block(end=Jump(self._leaving)))
        self.inside.block = then

    def take_results(self, carried: list[Carried], results: Results, done: Node) -> None:
        """Folds the results of a strip into the carried values, and goes round."""
        after, _ = results.fold(self.inside, carried, self.carried, atom(done))
        self.inside.block.end = Jump(self.header, (self.inside.number(atom(self.first) + atom(done)), *after.values()))

    def splice(self) -> None:
        loop, self.inside.block = self.loop, self._leaving
        self._leaving.end = loop.entry
        loop.entry.args = tuple(map(self.inside.operand, loop.header.params))
        loop.cycle.preheaders[0].end = Jump(self.start)


def find_undone(trips: Trips, loop: CountedLoop, ranges: Ranges, results: Iterable[Node]) -> frozenset[Node]:
    """Returns the buffers whose old elements must be kept, in case a strip is aborted.

    One that `np.empty` has just made holds nothing that could be missed.
    """
    chain = list(loop.cycle.preheaders)
    while len(ranges.sources[chain[-1]]) == 1 and not chain[-1].params:
        chain += ranges.sources[chain[-1]]
    nodes = [node for block in chain for node in block.nodes]
    touched = {base for node in nodes for base in (node.own_reads() if node.row.hands_over else written_by(node))}
    fresh = {node for node in nodes if node.op == "empty"} - touched
    return frozenset(trips.written() if trips.can_abort() else ()).difference(fresh, results)
