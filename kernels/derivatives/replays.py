"""Bounds the memory of a long loop: it keeps checkpoints, and the reverse pass runs it again from each.

The trips are cut into *stretches* of equal length. The loop's tables have a row for each trip of one stretch, and are
overwritten by the next. When the reverse pass comes to the end of an earlier stretch, a copy of the loop fills them
again from that stretch's checkpoint. So a loop that ends within its first stretch is never run twice.
"""

import math
from dataclasses import replace

import numpy as np

from sot_kernels.derivatives.activity import Activity
from sot_kernels.derivatives.emitting import Emitter, moved, same
from sot_kernels.derivatives.reverse import ReverseLoop
from sot_kernels.derivatives.structure import Loop, Structure
from sot_kernels.derivatives.tape import Record
from sot_kernels.derivatives.writes import Writes, is_dense, may_change_objects
from sot_kernels.ir import sizes
from sot_kernels.ir.graph import BOOL, INT, Block, Box, Branch, Exit, Invoke, Jump, Node, Operand, nodes_of
from sot_kernels.ir.sizes import Polynomial, Size
from sot_kernels.ir.views import View

MOST_BYTES = 2**27  # Of the record of a loop whose trips can be counted in advance.
OPEN_BYTES = 2**25  # Of one stretch of any other loop.
LEAST_BYTES = 2**20  # Of a stretch. A shorter one would not be worth its checkpoint.
OPEN_TRIPS = 32, 2**16  # The least and the most in a stretch of such a loop.


def find_states(structure: Structure, writes: Writes, activity: Activity) -> dict[Loop, list[Node]]:
    """Returns the outermost loops that can be run again, each with the outer buffers that its checkpoints must hold."""
    changes_objects = any(may_change_objects(node) for block in structure.blocks for node in block.nodes)
    found = {}
    for loop in structure.loops:
        if loop.parent or loop.header in structure.tangled or not structure.is_in_main(loop.header):
            continue
        blocks = [block for block in structure.blocks if block in loop.blocks]
        nodes = [node for block in blocks for node in block.nodes]
        passed = [each for block in blocks if isinstance(block.end, Jump) for each in block.end.reads()]
        used = {*passed, *loop.header.params, *nodes, *(read for node in nodes for read in node.own_reads())}
        outer = {each for each in used if structure.home.get(each) not in loop.blocks}
        state = [
            read
            for node in nodes
            for read in _read_by(node)
            if read.kind == "buffer" and read in outer and writes.is_written_after(read, node)
        ]
        state += [each for each in passed if each.kind == "buffer" and each in outer and writes.is_written(each)]
        buffers = [each for each in used if each.kind == "buffer" and (each not in outer or writes.is_written(each))]
        if not (
            any(isinstance(block.end, Invoke) for block in blocks)
            or any(may_change_objects(node) or (changes_objects and node.is_on_objects) for node in nodes)
            or (changes_objects and any(each.kind == "object" for each in outer))
            or any(activity.is_active(each) for each in buffers if each in activity.by_reference)
            or any(each.kind == "object" and _holds_derivatives(each, activity) for each in used)
            or any(len(writes.aliases.of(each)) > 1 and writes.is_written(each) for each in buffers)
            or not all(is_dense(each) for each in (*state, *loop.header.params))
        ):
            found[loop] = list(dict.fromkeys(state))
    return found


def _holds_derivatives(node: Node, activity: Activity) -> bool:
    source = node.args[0] if node.op == "item" else node
    return activity.is_active(node) and source not in activity.results


def stretch_length(emitter: Emitter, loop: Loop, record: Record, state: list[Node]) -> int | None:
    """Returns a power of two, or None if the whole record is to be kept."""
    per_trip = max(sizes.estimate(record.bytes_per_trip), 1)
    if record.bytes_per_trip == 0:
        return None
    if loop.most_trips is None:
        return _power_of_two(min(max(OPEN_BYTES // per_trip, OPEN_TRIPS[0]), OPEN_TRIPS[1]))
    total, trips = record.bytes_per_trip * loop.most_trips, sizes.estimate(loop.most_trips)
    if sizes.estimate(total) <= MOST_BYTES:
        if sizes.example(total) is not None:
            emitter.check(emitter.compare("less_equal", total, MOST_BYTES))  # Larger sizes get a graph of their own.
        return None
    per_checkpoint = sum(sizes.estimate(each.nbytes) for each in (*loop.header.params, *state))
    length = _power_of_two(max(math.sqrt(trips * per_checkpoint / per_trip), LEAST_BYTES / per_trip, 1))
    return length if length < trips else None


def _power_of_two(about: float) -> int:
    return 1 << round(math.log2(about))


def _read_by(node: Node) -> list[Node]:
    """A plain store does not read its target."""
    if not node.row.writes_memory or node.attr.combine:
        return node.own_reads()
    _, *others = nodes_of(node.args[:1])
    return [*others, *nodes_of(node.args[1:])]


class Replay:
    def __init__(
        self, emitter: Emitter, structure: Structure, loop: Loop, state: list[Node], record: Record, length: int
    ) -> None:
        self._emitter, self._loop, self._record, self._length = emitter, loop, record, length
        self._first, self._blocks = structure.first, [block for block in structure.blocks if block in loop.blocks]
        self._own = [node for block in self._blocks for node in (*block.params, *block.nodes)]
        self._changing = [*loop.header.params, *state]
        # The reverse pass cannot see what was made in a branch on the way to the loop, so that is saved too.
        read = [each for node in self._own for each in _read_by(node)] + state
        read += [each for block in self._blocks if not isinstance(block.end, Exit) for each in block.end.reads()]
        read += sizes.atoms(size for node in read for size in node.shape + node.strides)
        unseen = [
            each for each in read if structure.home.get(each) not in loop.blocks and not structure.is_lasting(each)
        ]
        # Scalars come first, since the buffers' sizes may be among them.
        self._saved = sorted(dict.fromkeys([*self._changing, *unseen]), key=lambda each: each.kind == "buffer")
        self._copies: dict[Node, Node] = {}

    def install(self, mirror: ReverseLoop) -> None:
        emitter, mask = self._emitter, np.int64(self._length - 1)
        for table in self._record.tables:
            table.shape = (self._length, *table.shape[1:])
        for row in self._record.rows:
            row.op, row.args = "bitwise_and", (row.args[0], mask)
        opening: list[Node] = []
        with emitter.into(opening):
            checkpoints = emitter.on_objects("new_list")
        self._first.nodes[:0] = opening
        assert mirror.trip and isinstance(mirror.trip_start.end, Jump)
        emitter.block, onward = mirror.trip_start, mirror.trip_start.end.target
        replay = emitter.fork(
            emitter.scalar("equal", BOOL, emitter.scalar("bitwise_and", INT, mirror.trip, mask), mask)
        )
        emitter.go_on(onward)
        emitter.block = replay
        self._run_again(checkpoints, mirror.trip, onward)
        with emitter.leaving_by(emitter.region.restart):
            self._save(checkpoints)

    def _save(self, checkpoints: Node) -> None:
        emitter, header = self._emitter, self._loop.header
        cut = next((at + 1 for at, node in enumerate(header.nodes) if node.op == "poll"), 0)
        rest = Block(nodes=header.nodes[cut:], end=header.end)
        header.nodes, emitter.block = header.nodes[:cut], header
        place = emitter.scalar("bitwise_and", INT, self._loop.trip, np.int64(self._length - 1))
        saving = emitter.fork(emitter.scalar("equal", BOOL, place, np.int64(0)))
        emitter.go_on(rest)
        emitter.block = saving
        for node in self._saved:
            is_copied = node.kind == "buffer" and node in self._changing
            emitter.append(checkpoints, emitter.like(node, "cast", [View.of(node)], same) if is_copied else node)
        if self._record.stack:
            emitter.run(list.clear, self._record.stack)
        emitter.go_on(rest)

    def _run_again(self, checkpoints: Node, last: Node, onward: Block) -> None:
        emitter, loop, copies, blocks = self._emitter, self._loop, self._copies, self._blocks
        stretch = emitter.floor_divide(sizes.atom(last), self._length)
        for at, node in enumerate(self._saved):
            item = emitter.on_objects(
                "item", checkpoints, emitter.from_size(stretch * len(self._saved) + at), detail=list
            )
            copies[node] = restored = emitter.unboxed(node, item, self._size)
            if node.kind == "buffer" and node in self._changing:
                copies[node] = emitter.like(restored, "cast", [View.of(restored)], same)
        firsts = [copies[param] for param in loop.header.params]
        copies |= {node: Node(node.op, node.kind, node.dtype) for node in self._own}
        for node in self._own:
            self._fill(copies[node], node)
        twins = {block: Block([copies[each] for each in block.params]) for block in blocks}
        header = emitter.go_on(twins[loop.header], *firsts)
        emitter.poll()
        done = emitter.fork(emitter.compare("less_equal", sizes.atom(last) + 1, sizes.atom(copies[loop.trip])))
        done.end, body = Jump(onward), emitter.block
        for block in blocks:
            twin, end = body if twins[block] is header else twins[block], block.end
            twin.nodes += [copies[node] for node in block.nodes if self._is_needed(node, block)]
            if isinstance(end, Branch) and end.yes in twins and end.no in twins:
                twin.end = Branch(copies.get(end.condition, end.condition), twins[end.yes], twins[end.no])
            elif isinstance(end, Branch):  # These trips are known to go round.
                twin.end = Jump(twins[end.yes if end.yes in twins else end.no])
            elif isinstance(end, Jump) and end.target in twins:
                twin.end = Jump(twins[end.target], tuple(map(self._operand, end.args)))
            else:
                twin.end = emitter.exit

    def _is_needed(self, node: Node, block: Block) -> bool:
        """Checks have been passed before, and an outer buffer that the loop only writes has its contents already."""
        if node.row.writes_memory:
            base = next(nodes_of(node.args))
            return base in self._copies or base in self._record.tables
        return node.op != "check" and (node.op != "poll" or block is not self._loop.header)

    def _fill(self, copy: Node, node: Node) -> None:
        copy.args, copy.attr = tuple(map(self._operand, node.args)), node.attr
        copy.shape, copy.strides = tuple(map(self._size, node.shape)), tuple(map(self._size, node.strides))
        copy.line, copy.bounds = node.line, node.bounds
        if isinstance(node.attr, Polynomial):
            copy.attr = self._size(node.attr)
        if node.exit:
            copy.attr = replace(copy.attr, exit=self._emitter.exit)
        if node.row.hands_over:
            boxes = (
                Box(self._operand(value), self._copies.get(python, python), access)
                for value, python, access in node.attr.boxes
            )
            copy.attr = replace(copy.attr, boxes=tuple(boxes))

    def _size(self, size: Size) -> Size:
        known = {node: sizes.atom(self._copies[node]) for node in sizes.atoms([size]) if node in self._copies}
        return sizes.substituted(size, known) if known else size

    def _operand(self, operand: Operand) -> Operand:
        if isinstance(operand, View):
            return moved(operand, self._copies.get(operand.base, operand.base), self._size)
        return self._copies.get(operand, operand) if isinstance(operand, Node) else operand
