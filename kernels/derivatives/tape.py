"""Gives the reverse pass the values of the forward pass.

A value comes back in the first of these ways that suits it:

1. It is used as it is, if it was computed once and is still intact.
2. It is computed again, if that is cheap and needs nothing more to be recorded than loops' parameters.
3. It is stored in a *table*, which has a row for each trip of the loops around it.
4. It is pushed on a *stack*, which is a Python list, by the block that needs it. That takes any size and any depth.
"""

import contextlib
from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from typing import Any

from sot_kernels.derivatives.emitting import Emitter, moved, same
from sot_kernels.derivatives.structure import Loop, Structure, counter
from sot_kernels.derivatives.writes import Writes, is_dense
from sot_kernels.ir import sizes
from sot_kernels.ir.builder import to_size
from sot_kernels.ir.graph import Block, Node, Operand
from sot_kernels.ir.layout import kept_order
from sot_kernels.ir.sizes import Polynomial, Size
from sot_kernels.ir.views import STILL, View

_CHEAP = 5  # The greatest cost of an op that is computed again.
_LONGEST_CHAIN = 12  # Of such ops.
_USUAL_TRIPS, _BOXED_BYTES = 16, 48  # Guesses, for the size of a stack.


@dataclass
class Record:
    """What is recorded for one outermost loop. Its tables and row numbers are changed if it gets checkpoints."""

    tables: list[Node] = field(default_factory=list)
    rows: list[Node] = field(default_factory=list)  # The copies of the trip's number that index the tables.
    stack: Node | None = None
    bytes_per_trip: Size = 0


class Tape:
    """`replayable` are the outermost loops that can be run again from a checkpoint."""

    def __init__(self, emitter: Emitter, structure: Structure, writes: Writes, replayable: set[Loop]) -> None:
        self._emitter, self._structure, self._writes, self._replayable = emitter, structure, writes, replayable
        self.opening: list[Node] = []  # What goes before the region's first node.
        self.records: dict[Loop | None, Record] = defaultdict(Record)
        self.trips: dict[Loop, tuple[Node, Node]] = {}  # The reverse pass's counts, for the header and for the rest.
        self.before: dict[Node, list[Node]] = defaultdict(list)  # What goes into the forward pass, by its neighbour.
        self.after: dict[Node | Block, list[Node]] = defaultdict(list)
        self._pushed: dict[Block, list[Node]] = defaultdict(list)
        self._tables: dict[Hashable, Node] = {}
        self._rows: dict[Loop, Node] = {}
        self._block = structure.last
        self._values: dict[Hashable, Any] = {}  # In the current block.
        self._free: dict[Node, bool] = {}

    def begin(self, block: Block) -> None:
        """The reverse of this block is about to be written."""
        self._block, self._values, self._free = block, {}, {}

    @contextlib.contextmanager
    def recording(self, nodes: list[Node], block: Block | None = None) -> Iterator[None]:
        """Meanwhile new nodes go to this list, which is part of the forward pass. Only a lack of memory fails them."""
        emitter, region = self._emitter, self._emitter.region
        is_in_main = self._structure.is_in_main(block or self._block)
        with emitter.into(nodes), emitter.leaving_by(region.restart if is_in_main else region.giving_up):
            yield

    def finish(self) -> None:
        """Puts the recording into the forward pass."""
        emitter, structure = self._emitter, self._structure

        def with_additions(nodes: list[Node]) -> list[Node]:
            return [
                each
                for node in nodes
                for each in (
                    *with_additions(self.before.get(node, [])),
                    node,
                    *with_additions(self.after.get(node, [])),
                )
            ]

        for block in structure.blocks:
            block.nodes = with_additions(block.nodes + self.after[block])
            with self.recording(block.nodes, block):
                for node in reversed(self._pushed[block]):
                    emitter.append(self._stack(block), node)
        for loop, row in self._rows.items():
            nodes = loop.header.nodes
            nodes.insert(next((at + 1 for at, node in enumerate(nodes) if node.op == "poll"), 0), row)
        structure.first.nodes[:0] = self.opening

    def size(self, size: Size) -> Size:
        if isinstance(size, int):
            return size
        return sizes.substituted(size, {node: to_size(self.whole(node)) for node in sizes.atoms([size])})

    def operand(self, operand: Operand, reader: Node) -> Operand:
        """Returns an operand of the reader, with the contents that it had when that ran."""
        if isinstance(operand, Node):
            if operand.kind != "buffer":
                return self.whole(operand)
            operand = View.of(operand)
        if not isinstance(operand, View):
            return operand
        if not self._is_intact(operand.base, reader):
            operand = self._copy(operand, reader, self.before[reader])
        return moved(operand, self._buffer(operand.base), self.size)

    def result(self, node: Node) -> Operand:
        """Returns what the node gave, before anything was written to it."""
        if node.kind != "buffer":
            return self.whole(node)
        view = View.of(node)
        if self._writes.is_written(node) or not is_dense(node):
            measures = [each for each in sizes.atoms(node.shape) if node in each.args]
            view = self._copy(view, node, self.after[measures[-1] if measures else node])
        return moved(view, self._buffer(view.base), self.size)

    def whole(self, node: Node) -> Operand:
        """Returns a scalar, an object, or a buffer that is not written from here on."""
        if node not in self._values:
            self._values[node] = self._find(node)
        found: Operand = self._values[node]
        return found

    def identity(self, node: Node) -> Node:
        """Returns the very object or ndarray, whatever has become of its contents."""
        if self._is_at_hand(node):
            return node
        if ("identity", node) not in self._values:
            self._values["identity", node] = self._pop(node)
        found: Node = self._values["identity", node]
        return found

    def adopt(self, node: Node, beside: Node) -> Node:
        """Takes note of a node that has been added to the forward pass."""
        self._structure.home[node] = self._structure.home[beside]
        return node

    def _buffer(self, node: Node) -> Node:
        found = self.whole(node)
        assert isinstance(found, Node)
        return found

    def _is_intact(self, base: Node, reader: Node) -> bool:
        return not self._writes.is_written_after(base, reader) and (self._is_at_hand(base) or is_dense(base))

    def _copy(self, view: View, beside: Node, nodes: list[Node]) -> View:
        """Has the forward pass copy the elements, each only once if the view repeats them."""
        key = view, id(nodes)
        if key not in self._values:
            core = view._replace(shape=tuple(1 if step == 0 else n for n, (_, step) in zip(view.shape, view.steps)))
            with self._emitter.into(nodes):
                copy = self._emitter.buffer("cast", view.dtype, core.shape, [core], kept_order(core))
            self._values[key] = View.of(self.adopt(copy, beside)).broadcast(view.shape)
        found: View = self._values[key]
        return found

    def _find(self, node: Node) -> Operand:
        if self._is_at_hand(node):
            is_bulky = node in self._structure.home and node.kind == "buffer" and _spreads(node)
            return self._again(node) if is_bulky and self._can_repeat(node, 0) else node
        if loop := self._loop_counted_by(node):
            first, step = loop.counters[node]
            return self._emitter.from_size(self.size(first) + sizes.atom(self._trip(loop)) * step)
        if node not in self._tables and self._can_repeat(node, 0):
            return self._again(node)
        home = self._structure.home[node]
        nest = self._structure.nest(home)
        if self._writes.is_written(node) or (nest and self._block not in nest[-1].blocks):
            home = self._block
        if self._fits_table(node, home):
            return self._through_table(node, home)
        for size in node.shape + node.strides:
            self.size(size)
        return self._emitter.unboxed(node, self._pop(node), self.size)

    def _is_at_hand(self, node: Node) -> bool:
        structure = self._structure
        if structure.is_lasting(node):
            return True
        home = structure.home[node]
        if home in structure.tangled:
            return False
        is_past = home in structure.loop_of and self._block not in structure.nest(home)[0].blocks
        return is_past and structure.is_in_main(self._block) and structure.dominators.dominates(home, structure.last)

    def _loop_counted_by(self, node: Node) -> Loop | None:
        return next((loop for loop in self._structure.nest(self._block) if node in loop.counters), None)

    def _trip(self, loop: Loop) -> Node:
        return self.trips[loop][self._block is not loop.header]

    def _can_repeat(self, node: Node, depth: int) -> bool:
        if node not in self._free:
            is_cheap = node.op in ("size", "load", "iota") or (node.row.is_elementwise and node.row.cost <= _CHEAP)
            if not is_cheap or depth > _LONGEST_CHAIN or self._writes.is_written(node):
                return False
            views = [arg for arg in node.args if isinstance(arg, View)]
            self._free[node] = (
                self._writes.knows(node)
                and all(self._is_intact(view.base, node) for view in views)
                and all(self._is_free(read, depth + 1) for read in node.own_reads())
            )
        return self._free[node]

    def _is_free(self, node: Node, depth: int) -> bool:
        if self._is_at_hand(node):
            return True
        if self._writes.is_written(node):
            return False
        return node in self._values or node in self._tables or node.op == "param" or self._can_repeat(node, depth)

    def _again(self, node: Node) -> Operand:
        if isinstance(node.attr, Polynomial):
            return self._emitter.from_size(self.size(node.attr))
        args = [self.operand(arg, node) for arg in node.args]
        return self._emitter.like(node, node.op, args, self.size, node.attr)

    def _fits_table(self, node: Node, home: Block) -> bool:
        structure = self._structure
        if node.kind == "object" or not structure.is_in_main(self._block) or not structure.is_known_before(node.shape):
            return False
        if home in structure.tangled:
            return False
        return all(loop.most_trips is not None or loop in self._replayable for loop in structure.nest(home))

    def _through_table(self, node: Node, home: Block) -> Node:
        emitter, nest = self._emitter, self._structure.nest(home)
        is_own = home is self._structure.home[node] and not self._writes.is_written(node)
        key = node if is_own else (node, home)
        if key not in self._tables:
            table = self._tables[key] = self._new_table(node, nest)
            with emitter.into(self.after[node if is_own and node.op != "param" else home]):
                row = _row(table, node, [self._forward_row(loop) for loop in nest])
                emitter.store(row, View.of(node) if node.kind == "buffer" else node)
        row = _row(self._tables[key], node, [self._reverse_row(loop) for loop in nest])
        return emitter.like(node, "cast" if node.kind == "buffer" else "load", [row], same)

    def _new_table(self, node: Node, nest: list[Loop]) -> Node:
        emitter = self._emitter
        with emitter.into(self.opening):
            counts = [emitter.larger(loop.most_trips or 0, 0) + 1 for loop in nest]
            order = [*range(len(nest)), *(len(nest) + axis for axis in kept_order(View.of(node)))]
            table = emitter.buffer("empty", node.dtype, (*counts, *node.shape), order=order)
        record = self.records[nest[0] if nest else None]
        record.tables.append(table)
        record.bytes_per_trip += node.nbytes * sizes.product(counts[1:])
        return table

    def _forward_row(self, loop: Loop) -> Node:
        if loop not in self._rows:
            self._rows[loop] = counter("positive", loop.trip)
            self.records[loop].rows.append(self._rows[loop])
        return self._rows[loop]

    def _reverse_row(self, loop: Loop) -> Node:
        if loop not in self._values:
            self._values[loop] = self._emitter.add(counter("positive", self._trip(loop)))
            self.records[loop].rows.append(self._values[loop])
        row: Node = self._values[loop]
        return row

    def _owner(self, block: Block) -> Loop | None:
        nest = self._structure.nest(block)
        return nest[0] if nest and nest[0] in self._replayable else None

    def _stack(self, block: Block) -> Node:
        record = self.records[self._owner(block)]
        if record.stack is None:
            with self._emitter.into(self.opening):
                record.stack = self._emitter.on_objects("new_list")
        return record.stack

    def _pop(self, node: Node) -> Node:
        block, stack = self._block, self._stack(self._block)
        self._pushed[block].append(node)
        inner = self._structure.nest(block)[1:]
        trips = sizes.product(sizes.estimate(each.most_trips or _USUAL_TRIPS) for each in inner)
        self.records[self._owner(block)].bytes_per_trip += (sizes.estimate(node.nbytes) + _BOXED_BYTES) * trips
        return self._emitter.on_objects("pop", stack, born=stack.id)


def _row(table: Node, node: Node, trips: list[Node]) -> View:
    steps = [(len(trips) + axis, 1) if size != 1 else STILL for axis, size in enumerate(node.shape)]
    return View.of(table).remap(node.shape, [*map(sizes.atom, trips)], steps)


def _spreads(node: Node) -> bool:
    """Returns whether a map is much larger than all that it reads, so that it is best never stored."""
    read = sum(sizes.estimate(arg.base.nbytes) for arg in node.args if isinstance(arg, View))
    return node.is_map and 2 * read < sizes.estimate(node.nbytes)
