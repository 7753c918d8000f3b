"""Emits what a loop's statements do with the elements of one row."""

import functools
import itertools
from collections.abc import Sequence

from sot_kernels.backends.native import numbers
from sot_kernels.backends.native.llvm.values import Value
from sot_kernels.backends.native.loops.accumulators import Accumulator
from sot_kernels.backends.native.loops.arguments import Arguments
from sot_kernels.backends.native.loops.lanes import Amount, Lanes, as_value
from sot_kernels.backends.native.math import Number, lower
from sot_kernels.ir.sizes import example, product
from sot_kernels.ir.views import View
from sot_kernels.passes.statements import Kernel, Statement, Term

_LARGE = 2**20  # Elements.
_AHEAD, _LINE_BYTES = 1536, 64


class Body:
    """Constructing it emits what is the same along the row; calling it emits the rest for one vector.

    `outer` indexes every axis but the last, or every axis if the loop has none of its own.
    """

    def __init__(
        self,
        arguments: Arguments,
        statements: list[Statement],
        outer: Sequence[Value],
        accumulators: dict[Statement, Accumulator],
        kernel: Kernel,
    ) -> None:
        registers = kernel.registers
        earlier = itertools.takewhile(lambda each: each is not statements[0], kernel.statements)
        self.earlier_bases = {view.base for each in earlier for view in each.views()}
        self.arguments, self.statements, self.outer = arguments, statements, outer
        self.accumulators, self.registers = accumulators, registers
        self.is_single = len(outer) == len(statements[0].shape)
        self.rows: dict[View, Value] = {}
        self.fixed: dict[Term, Number] = {}
        self.alarm = arguments.alarm
        self.alarm.begin(Lanes(arguments.fn, 1, 1))
        for statement in statements:
            for term in statement.terms:
                self._prepare(term)
            assert statement.target
            if statement.target.base not in registers and (statement not in accumulators or statement.is_scan):
                self.rows[statement.target] = arguments.address(statement.target, outer)
        self.alarm.test()

    def _stride(self, view: View) -> Amount:
        return 0 if self.is_single else self.arguments.amount(view.strides[-1])

    def _prepare(self, term: Term) -> None:
        arguments, view = self.arguments, term.view
        if term.op == "index" and view:
            start = as_value(arguments.fn, arguments.amount(view.offset))
            self.rows[view] = start + arguments.distance(view, self.outer)
        elif view and view.base not in self.registers and view not in self.rows:
            self.rows[view] = arguments.address(view, self.outer)
        varies = view is not None and (self.is_single or view.strides[-1] != 0)
        if term.scalar is not None:
            self.fixed[term] = arguments.scalar(term.scalar)
        elif not varies and all(arg in self.fixed for arg in term.args):
            args = [self.fixed[arg] for arg in term.args]
            self.fixed[term] = self._compute(term, args, None, Lanes(arguments.fn, 1, 1))
            if view is None:
                self.alarm.note(term.op, term.operation, args, self.fixed[term])

    def _compute(self, term: Term, args: list[Number], index: Value | None, lanes: Lanes) -> Number:
        if term.view is None:
            return lower(term.op, args, term.dtype)
        place, stride = self._at(term.view, index), self._stride(term.view)
        if term.op == "index":
            return self.alarm.loaded(lanes.ramp(place, stride), None)
        if term.op == "read":
            self._fetch_ahead(term.view, place, lanes)
            read = functools.partial(lanes.read, place, stride, term.dtype)
            return self.alarm.loaded(
                read(), read if isinstance(stride, int) and stride == term.dtype.itemsize else None
            )
        offsets = self.fixed.get(term.args[0], args[0])
        assert isinstance(offsets, Value)
        if offsets.type.lanes == 1:
            return self.alarm.loaded(lanes.read(place + offsets, stride, term.dtype), None)
        offsets += lanes.ramp(as_value(lanes.fn, 0), stride)
        return self.alarm.loaded(lanes.gather(place, offsets, term.dtype), None)

    def _fetch_ahead(self, view: View, place: Value, lanes: Lanes) -> None:
        """A sum over a large array waits for memory, since the processor's own prefetching stops at each page."""
        is_streamed = view.strides[-1] == view.dtype.itemsize and 0 not in view.strides and lanes.mask is None
        if is_streamed and self.statements[0].reduced and (example(product(view.base.shape)) or 0) > _LARGE:
            distance: Amount = _AHEAD
            if self._is_read_again(view):  # This row is in the cache, so memory is free to bring the next.
                distance = self.arguments.amount(view.strides[0])
            for line in range(0, lanes.count * view.dtype.itemsize * (lanes.count > 1), _LINE_BYTES):
                lanes.fn.prefetch(place + distance + line)

    def _is_read_again(self, view: View) -> bool:
        return len(view.shape) == 2 and view.base in self.earlier_bases

    def _at(self, view: View, index: Value | None) -> Value:
        stride = self._stride(view)
        still = index is None or (isinstance(stride, int) and not stride)
        return self.rows[view] if still else self.rows[view] + index * stride  # type: ignore[operator]

    def __call__(self, index: Value, lanes: Lanes) -> None:
        known: dict[object, Number] = {}  # By what a term computes. For a read, that is what the place holds now.
        unsaved: dict[object, View] = {}
        self.alarm.begin(lanes)
        for statement in self.statements:
            values: dict[Term, Number] = {}
            for term in statement.terms:
                fixed = self.fixed.get(term)
                args = [values[arg] for arg in term.args] if fixed is None else [fixed]
                names = [str(part) + part.type.kind for arg in args for part in numbers.parts(arg)]
                key = _place(term.view) if term.op == "read" and term.view else (term.op, term.dtype, term.view, *names)
                if key not in known:
                    known[key] = (
                        self._compute(term, args, index, lanes) if fixed is None else numbers.splat(fixed, lanes.count)
                    )
                values[term] = known[key]
                if fixed is None and term.view is None:
                    self.alarm.note(term.op, term.operation, args, known[key])
            target, value = statement.target, values[statement.value]
            assert target
            if statement.combine or statement.offsets:
                if statement.is_scan or not statement.reduced:  # It writes memory that a term may have read.
                    self.alarm.test()
                    self.alarm.begin(lanes)
                self._fold(statement, value, values[statement.offsets] if statement.offsets else None, index, lanes)
            else:
                known[_place(target)] = value
                if target.base not in self.registers:
                    unsaved[_place(target)] = target
        self.alarm.test()
        for place, target in unsaved.items():
            lanes.write(self._at(target, index), self._stride(target), target.dtype, known[place])

    def _fold(self, statement: Statement, value: Number, offsets: Number | None, index: Value, lanes: Lanes) -> None:
        """A reduction, a scan or a scatter."""
        target = statement.target
        assert target
        if accumulator := self.accumulators.get(statement):
            accumulator.add(value, lanes, index)
            if statement.is_scan:
                numbers.store(self._at(target, index), accumulator.result())
            return
        pointer, stride = self._at(target, index), self._stride(target)
        if statement.scanned is not None and statement.combine:
            is_first = self.outer[statement.scanned].eq(0)
            back = self.arguments.amount(target.strides[statement.scanned])
            before = lanes.read(pointer + is_first.select(0, -as_value(lanes.fn, back)), stride, target.dtype)
            total = lower(statement.combine, [before, value], target.dtype)
            lanes.write(pointer, stride, target.dtype, numbers.each_part(is_first.select, value, total))
            return
        row_offset = self.fixed.get(statement.offsets, offsets) if statement.offsets else None
        if isinstance(row_offset, Value) and row_offset.type.lanes > 1:
            lanes.scatter(pointer, lanes.ramp(as_value(lanes.fn, 0), stride) + row_offset, value)
            return
        if isinstance(row_offset, Value):
            pointer += row_offset
        if statement.combine:
            value = lower(statement.combine, [lanes.read(pointer, stride, target.dtype), value], target.dtype)
        lanes.write(pointer, stride, target.dtype, value)


def _place(view: View) -> object:
    return view.base, view.dtype, view.offset, view.strides
