"""Reductions in registers."""

import numpy as np

from sot_kernels.backends.native import numbers
from sot_kernels.backends.native.llvm.module import Function
from sot_kernels.backends.native.llvm.values import I64, Value
from sot_kernels.backends.native.loops.lanes import Lanes
from sot_kernels.backends.native.math import Number, lower
from sot_kernels.backends.native.numbers import Cell, each_part
from sot_kernels.ir.builder import element
from sot_kernels.ir.views import DType

SUM_BLOCK = 16  # How many numbers a lane adds plainly, as in NumPy, before the sum is compensated.


def identity(op: str, dtype: DType) -> np.generic:
    if op in ("add", "logical_or", "multiply", "logical_and"):
        return element(np.array(op in ("multiply", "logical_and"), dtype))
    if dtype.kind in "iu":
        ends: tuple[float, float] = np.iinfo(dtype).min, np.iinfo(dtype).max
    else:
        ends = (-np.inf, np.inf) if dtype.kind == "f" else (0, 1)
    return element(np.array(ends[op in ("minimum", "argmin")], dtype))


class Accumulator:
    """Each lane reduces its own share; `result` combines the lanes in a fixed tree."""

    def __init__(self, fn: Function, op: str, dtype: DType, width: int, compensated: bool = False) -> None:
        self.op, self.dtype, self.width = op, dtype, width
        neutral = identity(op, dtype)
        self.is_logical = dtype.kind == "b" and not op.startswith("arg")
        if self.is_logical:  # A vector of single bits is slow, so each lane is as wide as fills the registers.
            self.op = "bitwise_and" if neutral else "bitwise_or"
            self.dtype = np.dtype(f"u{min(max(2 * fn.module.target.vector_bytes // width, 1), 8)}")
        self.neutral = numbers.constant(fn, self.dtype.type(neutral), width)
        self.value = Cell(fn, self.neutral)
        self.position = fn.variable(fn.const(I64.vector(width), 0)) if op.startswith("arg") else None
        # A sum of whole blocks, and the rounding errors made in adding them.
        self.settled = (Cell(fn, self.neutral), Cell(fn, self.neutral)) if compensated else None

    def add(self, item: Number, lanes: Lanes, index: Value) -> None:
        if self.is_logical:
            item = lower("cast", [item], self.dtype)
        if lanes.count < self.width:
            item = each_part(lambda vector, part: vector.with_lane(0, part), self.neutral, item)
        elif (active := lanes.active()) is not None:
            item = each_part(active.select, item, self.neutral)
        best = self.value.get()
        if self.position is None:
            self.value.set(lower(self.op, [best, item], self.dtype))
            return
        assert isinstance(item, Value) and isinstance(best, Value)
        better = self._beats(item, best)
        self.value.set(better.select(item, best))
        self.position.set(better.select(Lanes(lanes.fn, self.width, self.width).ramp(index, 1), self.position.get()))

    def _beats(self, item: Value, best: Value) -> Value:
        """NaN beats every number, and a tie is a loss."""
        if item.type.kind != "f":
            return item > best if self.op == "argmax" else item < best
        return ~(item <= best if self.op == "argmax" else item >= best) & best.eq(best)

    def settle(self) -> None:
        """Moves the running sum into the settled one, by Knuth's two-sum."""
        if self.settled is None:
            return
        total, error = self.settled
        old, block = total.get(), self.value.get()
        new = each_part(Value.__add__, old, block)

        def lost(error: Value, old: Value, block: Value, new: Value) -> Value:
            taken = new - old
            return error + ((old - (new - taken)) + (block - taken))

        error.set(each_part(lost, error.get(), old, block, new))
        total.set(new)
        self.value.set(self.neutral)

    def result(self) -> Number:
        value = self.value.get()
        if self.settled:  # An infinite sum has NaN for its error.
            value = each_part(
                lambda total, error: total + error.eq(error).select(error, 0), *(c.get() for c in self.settled)
            )
        position = self.position.get() if self.position else None
        width = self.width
        while width > 1:
            width //= 2
            low, high = (
                each_part(lambda part, at=at, n=width: part.shuffle(range(at, at + n)), value) for at in (0, width)
            )
            if position is None:
                value = lower(self.op, [low, high], self.dtype)
                continue
            assert isinstance(low, Value) and isinstance(high, Value)
            first, second = position.shuffle(range(width)), position.shuffle(range(width, 2 * width))
            better = self._beats(high, low) | (~self._beats(low, high) & (second < first))
            value, position = better.select(high, low), better.select(second, first)
        value = lower("cast", [value], np.dtype(bool)) if self.is_logical else value
        return value if position is None else position
