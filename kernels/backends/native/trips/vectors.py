"""Emits the nodes of a body for a vector of trips."""

import functools
import operator

from sot_kernels.backends.native import numbers
from sot_kernels.backends.native.llvm.values import Value
from sot_kernels.backends.native.loops.lanes import Lanes
from sot_kernels.backends.native.math import Number, lower
from sot_kernels.backends.native.runtime import undoing
from sot_kernels.backends.native.trips import accesses
from sot_kernels.backends.native.trips.accesses import Mask, Places
from sot_kernels.backends.native.trips.workers import Worker
from sot_kernels.ir.graph import Node, Operand
from sot_kernels.ir.sizes import Polynomial, Size, atoms, product
from sot_kernels.ir.views import View
from sot_kernels.passes.trips.variation import Variation


class Vectors:
    """A varying node has a vector. Any other has, among the worker's scalars, its value in the first lane."""

    def __init__(self, worker: Worker, variation: Variation, width: int) -> None:
        self.worker, self.fn, self.variation, self.width = worker, worker.fn, variation, width
        self.varying: dict[Node, Number] = {}
        self._is_even: dict[Node, Value] = {}  # For a node that nearly has a slope, whether it has in this vector.
        self._elements: dict[tuple[Node, Size], numbers.Cell] = {}  # Of the body's own buffers.
        self._lanes, self._alarm = Lanes(self.fn, width, width), worker.new_alarm()

    def vector(self, operand: Operand) -> Number:
        slope = self.variation.slope(operand)
        if not isinstance(operand, Node) or slope == 0:
            return numbers.splat(self.worker.scalar(operand), self.width)
        if slope is None:
            return self.varying[operand]
        if operand not in self._is_even:
            return self._lanes.ramp(self.worker.integer(operand), self.worker.amount(slope))
        if operand.op == "param":
            return self.vector(self.variation.passed[operand][0])
        return self._size(operand.attr) if operand.op == "size" else self._lower(operand)

    def bits(self, operand: Operand) -> Value:
        """Returns the vector of an integer or a bool."""
        vector = self.vector(operand)
        assert isinstance(vector, Value)
        return vector

    def _lower(self, node: Node) -> Number:
        return lower(node.op, list(map(self.vector, node.args)), node.dtype)

    def _size(self, size: Size) -> Value:
        terms = size.terms if isinstance(size, Polynomial) else {}
        uneven = {each: terms[each] for each in terms if not self._is_ramp(each)}
        rest = size - Polynomial(uneven) if uneven else size
        total = self._lanes.ramp(self.worker.size(rest), self.worker.amount(self.variation.slope_of_size(rest) or 0))
        for monomial, factor in uneven.items():
            total += functools.reduce(operator.mul, map(self.bits, monomial)) * factor
        return total

    def _is_ramp(self, monomial: tuple[Node, ...]) -> bool:
        return self.variation.slope_of_size(Polynomial({monomial: 1})) is not None and not self._evenness([*monomial])

    def name(self, param: Node, operand: Operand) -> None:
        """Gives a parameter its only argument."""
        if self.variation.slope(param) is None:
            self.varying[param] = self.vector(operand)
            return
        self.worker.scalars[param] = self.worker.scalar(operand)
        if isinstance(operand, Node) and operand in self._is_even:
            self._is_even[param] = self._is_even[operand]

    def begin(self, mask: Mask) -> None:
        self._alarm.begin(Lanes(self.fn, self.width, self.width, mask.lanes))

    def end(self) -> None:
        self._alarm.test()
        self.worker.alarm.test()

    def emit(self, node: Node, mask: Mask) -> None:
        worker, slope = self.worker, self.variation.slope(node)
        if node.op == "load":
            self._load(node, mask)
        elif node.op == "store":
            self._store(node, mask)
        elif node.op == "check" and self.variation.slope(node.args[0]) != 0:
            self.fn.jump_if((mask.lanes & ~self.bits(node.args[0])).any(), worker.aborted, rare=True)
        elif node.op == "empty":
            self._declare(node)
        elif slope is not None:
            self._emit_first_lane(node, slope, mask)
        elif node.op == "size":
            self.varying[node] = self._size(node.attr)
        else:
            args = list(map(self.vector, node.args))
            self.varying[node] = lower(node.op, args, node.dtype)
            self._alarm.note(node.op, node.operation, args, self.varying[node])

    def _emit_first_lane(self, node: Node, slope: Size, mask: Mask) -> None:
        worker, conditions = self.worker, self._evenness(node.own_reads())
        if slope == 0 or node.op == "size":
            worker.emit_scalar(node)
        elif node.op == "where":
            # The lanes are even if all take an arm that has the slope.
            test, (yes, no) = self.bits(node.args[0]), node.args[1:]
            takes_yes, takes_no = ~(mask.lanes & ~test).any(), ~(mask.lanes & test).any()
            worker.scalars[node] = takes_yes.select(worker.integer(yes), worker.integer(no))
            fits = [takes for takes, arm in ((takes_yes, yes), (takes_no, no)) if self.variation.slope(arm) != 0]
            conditions.append(functools.reduce(operator.or_, fits))
        else:
            # These are even if the last lane is as far from the first as the slope says.
            worker.emit_scalar(node)
            span = worker.size(slope * (self.width - 1))
            lasts = [worker.integer(arg) + (span if self.variation.slope(arg) != 0 else 0) for arg in node.args]
            conditions.append((worker.integer(node) + span).eq(numbers.parts(lower(node.op, lasts, node.dtype))[0]))
        if conditions:
            self._is_even[node] = functools.reduce(operator.and_, conditions)

    def _evenness(self, nodes: list[Node]) -> list[Value]:
        return [self._is_even[node] for node in dict.fromkeys(nodes) if node in self._is_even]

    def _places(self, view: View) -> Places:
        worker, offset, slope = self.worker, view.offset, self.variation.slope_of_size(view.offset)
        places = Places(worker.data[view.base], view.dtype, lambda: self._size(offset))
        if slope is None:
            return places
        conditions = self._evenness(atoms([offset]))
        is_even = functools.reduce(operator.and_, conditions) if conditions else None
        return places._replace(first=worker.address(view.base, offset), stride=worker.amount(slope), is_even=is_even)

    def _declare(self, buffer: Node) -> None:
        zero, count = numbers.constant(self.fn, buffer.dtype.type(0), self.width), product(buffer.shape)
        assert isinstance(count, int)
        self._elements |= {(buffer, at * buffer.dtype.itemsize): numbers.Cell(self.fn, zero) for at in range(count)}

    def _load(self, node: Node, mask: Mask) -> None:
        (view,) = node.args
        assert isinstance(view, View)
        if view.base in self.variation.own_buffers:
            self.varying[node] = self._elements[view.base, view.offset].get()
        elif any(self.variation.slope(each) != 0 for each in atoms([view.offset])):
            self.varying[node] = accesses.load(self._places(view), mask)
        else:
            value = self.worker.scalars[node] = numbers.load(self.worker.address(view.base, view.offset), view.dtype)
            if self.variation.slope(node) is None:
                self.varying[node] = numbers.splat(value, self.width)

    def _store(self, node: Node, mask: Mask) -> None:
        view, value = node.args[0], self.vector(node.args[1])
        assert isinstance(view, View)
        if view.base in self.variation.own_buffers:
            cell = self._elements[view.base, view.offset]
            cell.set(numbers.each_part(mask.lanes.select, value, cell.get()))
            return
        places = self._places(view)
        if view.base in self.worker.undone:
            for addresses, old in zip(accesses.addresses(places), numbers.parts(accesses.load(places, mask))):
                undoing.note(self.worker.journal, addresses, old, mask.lanes, self.worker.aborted)
        accesses.store(places, value, mask)
