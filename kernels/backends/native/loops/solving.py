"""Emits the `solve` op: Gaussian elimination with partial pivoting, on the matrix and the right side together.

Both are copied into a work space. There the real and the imaginary parts of a row lie apart, and rows are padded, so
every step is on whole vectors.
"""

import math
from collections.abc import Sequence

from sot_kernels.backends.native import numbers
from sot_kernels.backends.native.bindings import Bindings
from sot_kernels.backends.native.llvm.module import Function
from sot_kernels.backends.native.llvm.values import F64, I64, PTR, Value
from sot_kernels.backends.native.math import Number, lower
from sot_kernels.backends.native.math.arithmetic import multiply_add
from sot_kernels.backends.native.math.ieee import absolute
from sot_kernels.ir.graph import Node
from sot_kernels.ir.views import View
from sot_kernels.passes.rewrites.solves import PADDING

# Below this ratio of the least pivot to the largest element, LAPACK might find the matrix singular.
_NEARLY_SINGULAR = 2.0**-44
_TINY, _HUGE = 2.0**-400, 2.0**400


def run_solve(scope: Bindings, node: Node) -> None:
    views = [View.of(node), *(arg for arg in node.args if isinstance(arg, View))]
    args = [scope.address(view.base, view.offset) for view in views]
    args += [scope.size(stride) for view in views for stride in (*view.strides, 0)[:2]]
    fn = Function(scope.fn.module, None, [PTR] * len(views) + [I64] * 2 * len(views))
    _Solver(fn, node, len(views)).emit()
    fn.ret()
    scope.fn.run(fn.module.share(fn), *args)


class _Solver:
    """Its function takes the addresses of the result, the space, the matrix and any right side, then their strides."""

    def __init__(self, fn: Function, node: Node, count: int) -> None:
        self._fn, self._dtype, self._count = fn, node.dtype, count
        self._rows, self._parts, self._length = map(int, node.args[0].shape)  # type: ignore[arg-type]
        self._columns = int((*node.shape, 1)[1])  # type: ignore[arg-type]

    def emit(self) -> None:
        fn, rows = self._fn, self._rows
        largest = self._copy_in()
        least = fn.variable(fn.const(F64, math.inf))
        with fn.loop(0, rows) as k:
            least.set(self._raise_pivot(k).minimum(least.get()))
            inverse = lower("reciprocal", [self._get(k, k)], self._dtype)
            with fn.loop(k & -PADDING, self._length, PADDING) as at:
                self._set(k, at, self._times(inverse, self._get(k, at, PADDING)))
            with fn.loop(k + 1, rows) as row:
                self._subtract(row, k, k + 1 & -PADDING)
        with fn.loop(1, rows) as step, fn.loop(0, rows - step) as row:
            self._subtract(row, rows - step, rows & -PADDING, spares=rows)
        is_sound = (least.get() > largest * _NEARLY_SINGULAR) & (largest > _TINY) & (largest < _HUGE)
        self._copy_out(is_sound)

    def _outside(self, operand: int, row: Value, column: Value) -> Value:
        down, across = self._fn.params[self._count + 2 * operand :][:2]
        return self._fn.params[operand] + (row * down + column * across)

    def _places(self, row: Value, column: Value) -> Sequence[Value]:
        first = self._fn.params[1] + (row * (self._parts * self._length) + column) * 8
        return [first + part * self._length * 8 for part in range(self._parts)]

    def _get(self, row: Value, column: Value, lanes: int = 1) -> Number:
        return numbers.whole([place.load(F64.vector(lanes)) for place in self._places(row, column)])

    def _set(self, row: Value, column: Value, number: Number) -> None:
        for place, part in zip(self._places(row, column), numbers.parts(number)):
            place.store(part)

    def _times(self, factor: Number, vector: Number) -> Number:
        return lower("multiply", [numbers.splat(factor, PADDING), vector], self._dtype)

    def _copy_in(self) -> Value:
        """Returns the size of the matrix's largest element."""
        fn, rows = self._fn, self._rows
        largest = fn.variable(fn.const(F64, 0))
        with fn.loop(0, rows) as row:
            with fn.loop(rows & -PADDING, self._length, PADDING) as at:
                self._set(row, at, numbers.constant(fn, self._dtype.type(0), PADDING))
            with fn.loop(0, rows) as column:
                self._set(row, column, item := numbers.load(self._outside(2, row, column), self._dtype))
                largest.set(_size(item).maximum(largest.get()))
            if self._count == 3:
                self._set(row, row + rows, numbers.constant(fn, self._dtype.type(1)))
            else:
                with fn.loop(0, self._columns) as column:
                    self._set(row, column + rows, numbers.load(self._outside(3, row, column), self._dtype))
        return largest.get()

    def _raise_pivot(self, k: Value) -> Value:
        """Swaps into row `k` the row with the largest element in that column, and returns that element's size."""
        fn = self._fn
        best, where = fn.variable(fn.const(F64, 0)), fn.variable(k)
        with fn.loop(k, self._rows) as row:
            size = _size(self._get(row, k))
            where.set((size > best.get()).select(row, where.get()))
            best.set(size.maximum(best.get()))
        with fn.when(where.get().ne(k)), fn.loop(k & -PADDING, self._length, PADDING) as at:
            upper, under = (self._get(row, at, PADDING) for row in (k, where.get()))
            self._set(k, at, under)
            self._set(where.get(), at, upper)
        return best.get()

    def _subtract(self, row: Value, k: Value, start: Value | int, spares: int = 0) -> None:
        """Takes from a row the multiple of row `k` that clears column `k`. Columns before `spares` stay as they are."""
        fn, factor = self._fn, numbers.parts(numbers.splat(self._get(row, k), PADDING))

        def update(at: Value, factor: Sequence[Value]) -> None:
            own, top = (numbers.parts(self._get(each, at, PADDING)) for each in (row, k))
            new = [multiply_add(-factor[0], source, old) for old, source in zip(own, top)]
            if self._parts == 2:
                new = [multiply_add(factor[1], top[1], new[0]), multiply_add(-factor[1], top[0], new[1])]
            self._set(row, at, numbers.whole(new))

        if spares % PADDING:
            is_right = fn.consts(I64, range(PADDING)) >= spares % PADDING
            update(fn.const(I64, spares & -PADDING), [is_right.select(part, 0) for part in factor])
            start += PADDING
        with fn.loop(start, self._length, PADDING) as at:
            update(at, factor)

    def _copy_out(self, is_sound: Value) -> None:
        fn = self._fn
        with fn.loop(0, self._rows) as row, fn.loop(0, self._columns) as column:
            numbers.store(self._outside(0, row, column), self._get(row, column + self._rows))
        # Every row has been folded into the first, so it shows any infinity or NaN.
        total, top = fn.variable(fn.const(F64, 0)), fn.const(I64, 0)
        with fn.loop(0, self._columns) as column:
            total.set(total.get() + _size(self._get(top, column + self._rows)))
        with fn.when(~(is_sound & (total.get() < math.inf))):
            fn.params[0].store(fn.const(F64, math.nan))


def _size(number: Number) -> Value:
    first, *others = map(absolute, numbers.parts(number))
    return sum(others, first)
