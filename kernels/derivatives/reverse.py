"""Writes the reverse pass: a block for each of the region's, joined so that they retrace the path that was taken.

At a join, the reverse pass asks where the forward pass came from. A loop becomes one that counts the trips down. If
the forward loop has several exits, the reverse one still has a single entry, and its header chooses where to begin.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from sot_kernels.arrays.convert import operand
from sot_kernels.checkpoints import checkpoint
from sot_kernels.derivatives.activity import Activity
from sot_kernels.derivatives.emitting import Emitter, symbolic
from sot_kernels.derivatives.shadows import Shadows
from sot_kernels.derivatives.steps import Steps
from sot_kernels.derivatives.structure import Loop, Structure, counter, pass_also
from sot_kernels.derivatives.tape import Tape
from sot_kernels.ir import sizes
from sot_kernels.ir.flow import reachable
from sot_kernels.ir.graph import BOOL, Block, Branch, Invoke, Jump, Node, Operand, Return


@dataclass
class ReverseLoop:
    header: Block
    latch: Block
    has_one_exit: bool  # And that is at the forward loop's header.
    # An empty block that comes before the reverse of each whole trip, and that trip's number.
    trip_start: Block = field(default_factory=Block)
    trip: Node | None = None


class Reverse:
    def __init__(
        self, emitter: Emitter, structure: Structure, activity: Activity, tape: Tape, shadows: Shadows, steps: Steps
    ) -> None:
        self._emitter, self._structure, self._activity = emitter, structure, activity
        self._tape, self._shadows, self._steps = tape, shadows, steps
        self.loops: dict[Loop, ReverseLoop] = {}
        self._mirrors: dict[Block, Block] = {}
        self._functions: dict[Block, Block] = {}
        self._pending: list[Block] = []
        self._ways: dict[Block, Node] = {}
        self._busy = self._find_busy()

    def write(self, start: Callable[[], None], finish: Callable[[], None]) -> None:
        """Goes on from the emitter's block. `start` gives the output its adjoint, and `finish` takes the inputs'."""
        emitter, structure, failure = self._emitter, self._structure, self._emitter.exit
        emitter.go_on(self._mirror(structure.last))
        while self._pending:
            checkpoint()
            block = self._pending.pop()
            emitter.block = self._mirrors[block]
            emitter.exit = failure if structure.is_in_main(block) else emitter.region.giving_up
            self._tape.begin(block)
            self._shadows.begin(block)
            if block in structure.tangled and any(node.op == "poll" for node in block.nodes):
                emitter.poll()
            if block is structure.last:
                start()
            else:
                self._reverse_end(block)
            for node in reversed(block.nodes):
                if self._activity.has_work(node):
                    self._steps.reverse(node)
            if block is structure.first:
                finish()
            elif block in structure.returns:
                adjoints = self._adjoints(block.params)
                self._shadows.flush()
                emitter.block.end = Return(adjoints)
            else:
                self._shadows.flush()
                self._leave(block)
        emitter.exit = failure

    def _find_busy(self) -> set[Block]:
        """Returns the blocks whose reverse has something to do."""
        structure, activity = self._structure, self._activity
        busy = {
            block
            for block in structure.blocks
            if any(map(activity.has_work, block.nodes))
            or any(self._carries(param) for _, param in activity.passed(block))
        }
        calls = [(block, block.end.target) for block in structure.blocks if isinstance(block.end, Invoke)]
        while True:
            working = {structure.function_of[block] for block in busy}
            if not (callers := {block for block, target in calls if target in working} - busy):
                return busy
            busy |= callers

    def _carries(self, param: Node) -> bool:
        """Returns whether the parameter has an adjoint of its own, which goes back to the arguments."""
        return param.kind != "object" and param not in self._activity.by_reference and self._activity.is_active(param)

    def _mirror(self, block: Block) -> Block:
        if block not in self._mirrors:
            self._mirrors[block] = Block()
            self._pending.append(block)
        return self._mirrors[block]

    def _adjoints(self, params: list[Node]) -> tuple[Operand, ...]:
        """Takes those of a function's parameters or results, which are scalars."""
        taken = [(each, self._shadows.take(each, is_defined=True)) for each in params if self._carries(each)]
        return tuple(operand(0 if g is None else g, param.dtype, ()) for param, g in taken)

    def _reverse_end(self, block: Block) -> None:
        end, shadows, emitter = block.end, self._shadows, self._emitter
        if isinstance(end, Jump):
            pairs = [(arg, param) for arg, param in zip(end.args, end.target.params) if arg is not param]
            for arg, g in [(arg, shadows.take(param, is_defined=True)) for arg, param in pairs if self._carries(param)]:
                shadows.add(arg, g)
        elif isinstance(end, Return):
            function = self._functions[self._structure.function_of[block]]
            for result, g in zip(filter(self._carries, block.params), function.params):
                shadows.add(result, symbolic(g))
        elif isinstance(end, Invoke) and block in self._busy and end.target in self._structure.returns:
            results = self._structure.returns[end.target].params
            taken = [shadows.take(each, is_defined=True) if self._carries(each) else None for each in end.then.params]
            given = [operand(0 if g is None else g, n.dtype, ()) for n, g in zip(results, taken) if self._carries(n)]
            shadows.flush()
            emitter.check(emitter.on_objects("has_stack"))
            emitter.poll()
            emitter.block.end = Invoke(self._function(end.target), tuple(given), then := Block(), emitter.exit)
            emitter.block = then
            for arg, param in zip(end.args, end.target.params):
                if self._carries(param):
                    shadows.add(arg, symbolic(emitter.param(then, "scalar", param.dtype)))

    def _function(self, start: Block) -> Block:
        """Returns where the reverse of a function starts. It takes the adjoints of the results."""
        if start not in self._functions:
            last = self._structure.returns[start]
            function = self._functions[start] = Block(end=Jump(self._mirror(last)))
            self._shadows.openings[start] = function.nodes
            for result in filter(self._carries, last.params):
                self._emitter.param(function, "scalar", result.dtype)
        return self._functions[start]

    def _leave(self, block: Block) -> None:
        """Ends the reverse of a block, by going to that of the block which came before it."""
        structure, emitter = self._structure, self._emitter
        loop, sources = structure.loop_of.get(block), structure.sources[block]
        if loop and block is loop.header:
            self._leave_header(loop)
        elif earlier := self._past_idle_blocks(block):
            self._go_back(earlier, block)
        elif len(sources) == 1:
            self._go_back(sources[0], block)
        elif condition := self._deciding(block):
            yes = emitter.fork(self._tape.whole(condition[0]))
            self._go_back(sources[not condition[1]], block)
            emitter.block = yes
            self._go_back(sources[condition[1]], block)
        else:
            self._choose(self._way(block), list(enumerate(sources)), block)

    def _past_idle_blocks(self, block: Block) -> Block | None:
        """Returns an earlier block of the same loop that always leads here, if nothing between has any work."""
        structure = self._structure
        earlier = structure.dominators.parents[block]
        while structure.loop_of.get(earlier) is not structure.loop_of.get(block):
            earlier = structure.dominators.parents[earlier]
        between = reachable(structure.sources[block], lambda each: () if each is earlier else structure.sources[each])
        between.discard(earlier)
        is_closed = all(each in between or each is block for b in between for each in structure.successors(b))
        return earlier if is_closed and block not in between and between.isdisjoint(self._busy) else None

    def _deciding(self, block: Block) -> tuple[Node, bool] | None:
        """Returns the condition that tells a block's two sources apart, and the index of the one where it holds."""
        structure, sources = self._structure, self._structure.sources[block]
        fork = structure.dominators.parents[block]
        if len(sources) == 2 and isinstance(fork.end, Branch):
            for is_second in False, True:
                pairs = (fork.end.yes, sources[is_second]), (fork.end.no, sources[not is_second])
                if all(structure.dominators.dominates(*pair) for pair in pairs):
                    return fork.end.condition, is_second
        return None

    def _way(self, block: Block) -> Operand:
        """Returns the index of the source that the forward pass came from."""
        if block not in self._ways:
            block.params.append(way := self._ways.setdefault(block, counter()))
            self._structure.home[way] = block
            for index, source in enumerate(self._structure.sources[block]):
                pass_also(source, np.int64(index))
        return self._tape.whole(self._ways[block])

    def _choose(self, way: Operand, sources: list[tuple[int, Block]], block: Block | None) -> None:
        emitter = self._emitter
        for index, source in sources[:-1]:
            chosen = emitter.fork(emitter.scalar("equal", BOOL, way, np.int64(index)))
            others, emitter.block = emitter.block, chosen
            self._go_back(source, block)
            emitter.block = others
        self._go_back(sources[-1][1], block)

    def _go_back(self, source: Block, block: Block | None) -> None:
        """Jumps to the reverse of a source. `block` is None on the way from the header of a reverse loop."""
        structure, emitter = self._structure, self._emitter
        loop = structure.loop_of.get(source)
        if loop and block in loop.exits:
            trip, mirror = self._tape.whole(loop.trip), self._loop(loop)
            way = np.int64(len(structure.sources[loop.header]) + loop.exits.index(block))
            emitter.block.end = Jump(mirror.header, (trip,) if mirror.has_one_exit else (trip, way))
        elif loop and source is loop.header and self.loops[loop].has_one_exit:
            emitter.block.end = Jump(self.loops[loop].latch)
        else:
            emitter.block.end = Jump(self._mirror(source))

    def _loop(self, loop: Loop) -> ReverseLoop:
        if loop in self.loops:
            return self.loops[loop]
        emitter, structure, outer = self._emitter, self._structure, self._emitter.block
        leaving = [structure.sources[each][0] for each in loop.exits]
        mirror = self.loops[loop] = ReverseLoop(Block([trip := counter()]), Block(), leaving == [loop.header])
        emitter.block = mirror.header
        emitter.poll()
        if mirror.has_one_exit:
            emitter.go_on(self._mirror(loop.header))
            self._tape.trips[loop] = trip, trip
        else:
            mirror.header.params.append(way := counter())
            self._tape.trips[loop], sources = (trip, trip), structure.sources[loop.header]
            whole_trip = emitter.fork(emitter.scalar("less", BOOL, way, np.int64(len(sources))))
            self._choose(way, list(enumerate(leaving, len(sources))), None)
            emitter.block = whole_trip
            self._start_trip(loop, trip, way)
        emitter.block = outer
        return mirror

    def _start_trip(self, loop: Loop, trip: Node, way: Operand) -> None:
        mirror = self.loops[loop]
        mirror.trip = trip
        self._emitter.go_on(mirror.trip_start)
        self._emitter.go_on()
        sources = enumerate(self._structure.sources[loop.header])
        self._choose(way, [(index, each) for index, each in sources if each in loop.blocks], None)

    def _leave_header(self, loop: Loop) -> None:
        emitter, mirror = self._emitter, self.loops[loop]
        sources = list(enumerate(self._structure.sources[loop.header]))
        trip = self._tape.trips[loop][0]
        way = self._way(loop.header) if len(sources) > 2 else np.int64(0)
        is_done = emitter.fork(emitter.scalar("less_equal", BOOL, trip, np.int64(0)))
        earlier = emitter.add(counter("positive", emitter.from_size(sizes.atom(trip) - 1)))
        if mirror.has_one_exit:
            self._tape.trips[loop] = trip, earlier
            mirror.latch.end = Jump(mirror.header, (earlier,))
            self._start_trip(loop, earlier, way)
        else:
            emitter.block.end = Jump(mirror.header, (earlier, way))
        emitter.block = is_done
        self._choose(way, [(index, each) for index, each in sources if each not in loop.blocks], None)
