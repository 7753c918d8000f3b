"""Adds the reverse pass of a region to its graph."""

import functools
from dataclasses import replace

import numpy as np

from sot_kernels.arrays.convert import assign
from sot_kernels.arrays.elementwise import iota
from sot_kernels.arrays.symbolic import Array, Scalar, as_int
from sot_kernels.derivatives.activity import Activity
from sot_kernels.derivatives.emitting import Emitter, is_array, set_boxes
from sot_kernels.derivatives.heap import Heap
from sot_kernels.derivatives.pruning import prune
from sot_kernels.derivatives.region import NoDerivative, Region, dissolve
from sot_kernels.derivatives.replays import Replay, find_states, stretch_length
from sot_kernels.derivatives.reverse import Reverse
from sot_kernels.derivatives.shadows import Shadows
from sot_kernels.derivatives.steps import Steps
from sot_kernels.derivatives.structure import Structure, counter
from sot_kernels.derivatives.tape import Tape
from sot_kernels.derivatives.writes import Writes, is_opaque, may_change_objects
from sot_kernels.errors import Unsupported
from sot_kernels.ir import sizes
from sot_kernels.ir.graph import Access, Block, Box, Exit, Graph, Invoke, Jump, Location, Node, Poll
from sot_kernels.ir.verifier import verify
from sot_kernels.ir.views import View
from sot_kernels.passes.rewrites.selects import select_results
from sot_kernels.passes.simplify import simplify


def differentiate(graph: Graph, region: Region, is_last_use: bool = True) -> None:
    """Raises NoDerivative, and then the graph is of no more use.

    Paths that do not meet again make several regions with one first block. Only the last of those `is_last_use`.
    """
    select_results(graph.blocks())
    simplify(graph)
    verify(graph)
    last = dissolve(region.after, graph.blocks())
    if is_last_use:
        dissolve(region.first, graph.blocks())
    structure = Structure(graph, region.first, last)
    writes = Writes(graph, structure)
    emitter = Emitter(graph, region.failure, region)
    emitter.exit = _redirect_exits(emitter, region, structure, writes)
    with emitter.active():
        try:
            _Differentiation(emitter, region, structure, writes).run()
        except Unsupported as error:
            raise NoDerivative(f"its derivative cannot be compiled: {error}") from error


def _redirect_exits(emitter: Emitter, region: Region, structure: Structure, writes: Writes) -> Exit:
    """Returns the exit of the reverse pass. CPython cannot finish a derivative, so no loop pauses for it any more.

    If the region changes nothing outside itself, a failure simply starts it again, and so keeps no values alive.
    """

    @functools.cache
    def restart_at(line: Location) -> Exit:
        if not region.tells_line:
            return region.restart
        return Exit(region.restart.number, (Box(emitter.literal(line)),))

    nodes = [node for block in structure.blocks for node in block.nodes]
    outer = {*writes.writers, *writes.passed_to} - {*structure.home, *region.inputs}
    is_pure = not (
        any(may_change_objects(node) or node.is_shared for node in nodes)
        or any(isinstance(block.end, Invoke) for block in structure.blocks)
        or any(map(writes.is_written, outer))
    )
    for node in nodes:
        if exit_ := node.exit:
            exit_ = restart_at(node.line) if is_pure else exit_
            node.attr = Poll(exit_) if node.op == "poll" else replace(node.attr, exit=exit_)
    return region.restart if is_pure else region.failure


class _Differentiation:
    def __init__(self, emitter: Emitter, region: Region, structure: Structure, writes: Writes) -> None:
        self._emitter, self._region, self._structure = emitter, region, structure
        self._activity = activity = Activity(region, structure, writes)
        self._is_repeated = bool(region.output.shape)
        self._states = {} if self._is_repeated else find_states(structure, writes, activity)
        self._tape = tape = Tape(emitter, structure, writes, set(self._states))
        self._opening = Block()
        heap = Heap(emitter, self._opening.nodes)
        self._shadows = shadows = Shadows(emitter, structure, activity, tape, heap)
        shadows.openings[structure.first] = self._opening.nodes
        self._reverse = Reverse(
            emitter, structure, activity, tape, shadows, Steps(emitter, activity, tape, shadows, heap)
        )
        self._row = counter()  # Of the Jacobian.
        self._closing = Block()

    def run(self) -> None:
        emitter, structure, tape = self._emitter, self._structure, self._tape
        emitter.line, emitter.block = self._region.output.line, self._opening
        self._protect_arguments()
        self._reverse.write(self._seed, self._deliver)
        tape.finish()
        if self._is_repeated:
            self._repeat()
        else:
            structure.last.end, self._closing.end = Jump(self._opening), Jump(self._region.after)
        prune(emitter.graph, structure.blocks[1:], [loop.trip for loop in self._states])
        for loop, state in self._states.items():
            record = tape.records[loop]
            if length := stretch_length(emitter, loop, record, state):
                Replay(emitter, structure, loop, state, record, length).install(self._reverse.loops[loop])

    def _protect_arguments(self) -> None:
        """An opaque call may look at differentiated values, but what it wrote to an array would have no derivative."""
        for node in filter(is_opaque, self._structure.home):
            boxes = [
                Box(View.of(value) if isinstance(value, Node) else value, access=Access.READ_ONLY)
                if is_array(value := box.value) and self._activity.is_varied_call(node)
                else box
                for box in node.attr.boxes
            ]
            set_boxes(node, tuple(boxes))

    def _seed(self) -> None:
        output = self._region.output
        if self._is_repeated:
            places = iota(as_int(self._tape.size(output.shape[0])))
            self._shadows.add(output, (places == as_int(sizes.atom(self._row))).astype(output.dtype))
        else:
            self._shadows.add(output, Scalar(output.dtype.type(1)))

    def _deliver(self) -> None:
        for node, buffer in zip(self._region.inputs, self._region.gradients):
            g = self._shadows.take(node) if self._activity.is_active(node) else None
            target = Array(buffer)
            if self._is_repeated:
                target = Array(target.memory.remap(buffer.shape[1:], [sizes.atom(self._row)], target.memory.steps[1:]))
            # As in JAX, the gradient by a complex number is the conjugate of the direction of steepest ascent.
            assign(target, 0 if g is None else np.conjugate(g) if g.dtype.kind == "c" else g)
        self._emitter.go_on(self._closing)

    def _repeat(self) -> None:
        """Puts a loop over the output's elements round the reverse pass. Each trip empties the stack and refills it."""
        emitter, stack = self._emitter, self._tape.records[None].stack
        emitter.block = self._structure.last
        saved: Node | None = stack and emitter.run(list.copy, stack)
        header = emitter.go_on(Block([self._row]), np.int64(0))
        emitter.poll()
        row = sizes.atom(self._row)
        emitter.fork(emitter.compare("less_equal", self._region.output.shape[0], row)).end = Jump(self._region.after)
        emitter.go_on(self._opening)
        emitter.block = self._closing
        if stack and saved:
            emitter.run(list.extend, stack, saved)
        emitter.go_on(header, emitter.from_size(row + 1))
