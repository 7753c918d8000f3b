"""Accumulates the adjoints: for each active value, the derivative of the output by that value.

A value that several blocks use has a *shadow*, which is a buffer with the same layout, so a view of the value is the
same view of its shadow. A scalar's shadow has no axes. Within a block, sums are kept as plain values for as long as
possible, so that they fuse and most values never get a shadow at all.
"""

from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np

from sot_kernels.arrays.convert import operand
from sot_kernels.arrays.elementwise import parts
from sot_kernels.arrays.symbolic import Array, Scalar
from sot_kernels.derivatives.activity import Activity
from sot_kernels.derivatives.emitting import Emitter, moved, same
from sot_kernels.derivatives.heap import Heap
from sot_kernels.derivatives.stencils import gather_stencils
from sot_kernels.derivatives.structure import Structure
from sot_kernels.derivatives.tape import Tape
from sot_kernels.ir import sizes
from sot_kernels.ir.graph import INT, Block, Node, Operand
from sot_kernels.ir.views import STILL, View

_MOST_PARTS = 64  # Of one shadow, that are kept out of memory.
_FEW_PARTS = 8  # That are each passed on separately.


@dataclass
class _Sum:
    """An adjoint: `memory` with zeros in the `cleared` parts, plus what is `pending`. Views are of the value itself."""

    memory: Node | None  # None stands for zeros.
    cleared: list[View] = field(default_factory=list)
    pending: dict[View, Any] = field(default_factory=dict)


class Shadows:
    def __init__(self, emitter: Emitter, structure: Structure, activity: Activity, tape: Tape, heap: Heap) -> None:
        self._emitter, self._structure, self._activity = emitter, structure, activity
        self._tape, self._heap = tape, heap
        self.openings: dict[Block, list[Node]] = {}  # Where each function's reverse pass makes its shadows.
        self._lasting: dict[Node, Node] = {}
        self._sums: dict[Node, _Sum] = {}
        self._block = structure.last

    def begin(self, block: Block) -> None:
        self._block, self._sums = block, {}

    def flush(self) -> None:
        """Ends a block: all that other blocks will need goes to memory."""
        for node, total in self._sums.items():
            if node in self._activity.by_reference:
                self._write(node, total)
            elif node in self._activity.crossing and (total.pending or total.memory):
                self._lasting[node] = self._write(node, total)
        self._sums = {}

    def flush_references(self, but: Node | None = None) -> None:
        """Writes the sums of the arrays that are followed by reference, since any two may be the same memory."""
        for node, total in self._sums.items():
            if node in self._activity.by_reference and node is not but:
                self._write(node, total)

    def add(self, value: Operand, adjoint: Any) -> None:
        """The adjoint is a scalar, or an array that has the value's shape or that the value was broadcast to."""
        if adjoint is None or not self._activity.is_active(value):
            return
        view = _as_view(value)
        if adjoint.dtype.kind == "c" and view.dtype.kind != "c":
            adjoint = parts(adjoint)[0]
        if 0 in view.shape:
            return
        view, adjoint = self._without_repeats(view, adjoint)
        adjoint = adjoint if adjoint.dtype == view.dtype else adjoint.astype(view.dtype)
        if _may_overlap(view):
            offsets = self._emitter.buffer("cast", INT, (), [np.int64(0)])
            target = self.in_memory(view)
            self._emitter.store(target, _stored(adjoint, target), View.of(offsets).broadcast(target.shape), "add")
            return
        pending = self._sum(view.base).pending
        pending[view] = pending[view] + adjoint if view in pending else adjoint

    def take(self, value: Operand, is_defined: bool = False) -> Any:
        """Returns the adjoint, or None if it is zero, and leaves zeros in its place.

        `is_defined` says that the value came to exist here, so that only another trip could see those zeros.
        """
        view = _as_view(value)
        if 0 in view.shape:
            return None
        node, total = view.base, self._sum(view.base)
        others = [each for each in (*total.cleared, *total.pending) if each != view]
        if len(others) > _MOST_PARTS or not all(_are_apart(view, each) for each in others):
            self._write(node, total)
        adjoint = total.pending.pop(view, None)
        if total.memory and view not in total.cleared:
            held = self._read(moved(view, total.memory, self._tape.size))
            adjoint = held if adjoint is None else held + adjoint
            total.cleared.append(view)
        if is_defined:
            self.forget(node)
        if adjoint is None or not view.shape or adjoint.ndim:
            return adjoint
        return Array(self._emitter.buffer("cast", view.dtype, self._shape(view), [operand(adjoint, view.dtype, ())]))

    def take_parts(self, node: Node) -> list[tuple[View, Any]] | None:
        """Takes the adjoint of a new buffer as a sum of a few views, if only they have been used. Else returns None."""
        total = self._sums.get(node)
        if total is None or total.memory or len(total.pending) > _FEW_PARTS or View.of(node) in total.pending:
            return None
        used = sum(sizes.estimate(view.size) for view in total.pending)
        if any(view.flat for view in total.pending) or used > sizes.estimate(sizes.product(node.shape)):
            return None
        return list(self._sums.pop(node).pending.items())

    def forget(self, node: Node) -> None:
        """The reverse pass has come to where the value was made."""
        is_reused = node in self._activity.crossing and node not in self._activity.by_reference
        if is_reused and self._structure.is_repeated(self._block):
            self._sums[node] = _Sum(self._sum(node).memory, [View.of(node)])
        else:
            self._sums.pop(node, None)

    def in_memory(self, view: View) -> View:
        """Returns the view of the shadow, which is up to date and may be written."""
        return moved(view, self._write(view.base, self._sum(view.base)), self._tape.size)

    def _sum(self, node: Node) -> _Sum:
        if node in self._activity.by_reference:
            self.flush_references(but=node)
        if node not in self._sums:
            self._sums[node] = _Sum(self._memory(node))
        return self._sums[node]

    def _memory(self, node: Node) -> Node | None:
        structure, emitter = self._structure, self._emitter
        if node in self._activity.by_reference:
            return emitter.unboxed(node, self._heap.shadow(self._tape.identity(node)), self._tape.size, is_shared=True)
        if node not in self._lasting and node in self._activity.crossing and self._block is not structure.last:
            with emitter.into(self.openings[structure.function_of[structure.home.get(node, structure.first)]]):
                self._lasting[node] = self._new(node, "cast", [node.dtype.type(0)], same)
        return self._lasting.get(node)

    def _new(self, node: Node, op: str, args: list[Operand], size: Any) -> Node:
        made = self._emitter.like(node, op, args, size)
        made.kind = "buffer"
        return made

    def _write(self, node: Node, total: _Sum) -> Node:
        emitter, size, whole = self._emitter, self._tape.size, View.of(node)
        gather_stencils(total.pending, size)
        if total.memory is None:
            first = total.pending.pop(whole, None)
            filling = node.dtype.type(0) if first is None else operand(first, node.dtype, self._shape(whole))
            covers = [each for each in total.pending if (each.size, each.dtype) == (whole.size, whole.dtype)]
            total.cleared = covers[:1] if first is None else []
            total.memory = (
                self._new(node, "empty", [], size) if total.cleared else self._new(node, "cast", [filling], size)
            )
        for view in total.cleared:
            target, first = moved(view, total.memory, size), total.pending.pop(view, None)
            emitter.store(target, view.dtype.type(0) if first is None else _stored(first, target))
        for view, adjoint in total.pending.items():
            target = moved(view, total.memory, size)
            emitter.store(target, _stored(Array(target) + adjoint, target))
        total.cleared, total.pending = [], {}
        return total.memory

    def _read(self, view: View) -> Any:
        return Array(view).copy("K") if view.shape else Scalar(self._emitter.load(view))

    def _shape(self, view: View) -> sizes.Shape:
        return tuple(map(self._tape.size, view.shape))

    def _without_repeats(self, view: View, adjoint: Any) -> tuple[View, Any]:
        """Sums over the axes along which the view repeats an element, and puts the others in the buffer's order."""
        if not view.shape:
            return view, adjoint.sum() if adjoint.ndim else adjoint
        shape = self._shape(view)
        if not adjoint.ndim:
            adjoint = Array(self._emitter.buffer("cast", adjoint.dtype, shape, [operand(adjoint, adjoint.dtype, ())]))
        if extra := adjoint.ndim - len(shape):
            adjoint = adjoint.sum(tuple(range(extra))) if extra > 0 else Array(adjoint.memory.broadcast(shape))
        kept = [axis for axis, (_, step) in enumerate(view.steps) if step != 0 and shape[axis] != 1]
        if summed := tuple(axis for axis, n in enumerate(adjoint.memory.shape) if axis not in kept and n != 1):
            adjoint = adjoint.sum(summed, keepdims=True)
        kept.sort(key=lambda axis: view.steps[axis][0])
        view, memory, base = view.pick(kept), adjoint.memory.pick(kept), view.base
        memory = memory.broadcast(self._shape(view))
        long = [axis for axis, n in enumerate(base.shape) if n != 1]
        if view == View.of(base).pick(long) and base.shape:
            steps = [(long.index(axis), 1) if axis in long else STILL for axis in range(len(base.shape))]
            return View.of(base), Array(memory.remap(self._shape(View.of(base)), (), steps))
        return view, Array(memory) if kept else Scalar(self._emitter.load(memory))


def _as_view(value: Operand) -> View:
    assert isinstance(value, Node | View)
    return View.of(value) if isinstance(value, Node) else value


def _stored(adjoint: Any, target: View) -> Operand:
    return operand(adjoint, target.dtype, target.shape)


def _are_apart(a: View, b: View) -> bool:
    """Returns whether two views lie at different constant positions along an axis that neither moves along."""
    if a.flat or b.flat:
        return False
    moving = {axis for axis, step in a.steps + b.steps if step != 0}
    return any(
        axis not in moving and isinstance(i - j, int) and i != j for axis, (i, j) in enumerate(zip(a.start, b.start))
    )


def _may_overlap(view: View) -> bool:
    """Returns whether two of a view's elements may be one, as those of sliding windows are."""
    long = [(step, size) for step, size in zip(view.steps, view.shape) if size != 1]
    if not view.flat:
        return len({axis for (axis, _), _ in long}) < len(long)
    long.sort(key=lambda each: abs(sizes.estimate(each[0][1])))
    return any(
        sizes.bounds(outer - inner * size)[0] < 0 or sizes.bounds(inner)[0] < 0
        for ((_, inner), size), ((_, outer), _) in pairwise(long)
    )
