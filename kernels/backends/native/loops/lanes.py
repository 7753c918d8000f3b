"""Moves one vector's worth of elements between memory and registers, at any stride."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

from sot_kernels.backends.native import numbers
from sot_kernels.backends.native.llvm.module import Function
from sot_kernels.backends.native.llvm.values import BOOL, F64, I32, I64, U8, Type, Value
from sot_kernels.backends.native.math import Complex, Number
from sot_kernels.ir.layout import INTERLEAVED
from sot_kernels.ir.views import DType

Amount: TypeAlias = int | Value  # An int64, as an int if it is known at compile time.


def as_value(fn: Function, amount: Amount) -> Value:
    return amount if isinstance(amount, Value) else fn.const(I64, amount)


@dataclass(frozen=True)
class Lanes:
    """`count` lanes, of which the first `used` hold elements. Only a run-time `mask` can disable more."""

    fn: Function
    count: int
    used: int
    mask: Value | None = None

    def active(self) -> Value | None:
        """Which lanes hold elements, unless all do."""
        if self.used < self.count:
            return self.fn.consts(BOOL, [lane < self.used for lane in range(self.count)])
        return self.mask

    def ramp(self, start: Value, step: Amount) -> Value:
        if self.count == 1:
            return start
        if isinstance(step, int):
            return start.splat(self.count) + self.fn.consts(I64, [lane * step for lane in range(self.count)])
        return start.splat(self.count) + self.fn.consts(I64, range(self.count)) * step.splat(self.count)

    def read(self, pointer: Value, stride: Amount, dtype: DType) -> Number:
        if self.count == 1 or (isinstance(stride, int) and stride == 0):
            return numbers.splat(numbers.load(pointer, dtype), self.count)
        element = numbers.part_type(dtype)
        width, halves = dtype.itemsize // (1 + (dtype.kind == "c")), range(1 + (dtype.kind == "c"))
        if isinstance(stride, int) and stride % width == 0 and 0 < abs(stride) <= INTERLEAVED * width:
            if self.mask is None:
                return self._read_span(pointer, stride // width, element, len(halves))
            if stride == width:
                return pointer.load(element.vector(self.count), self.mask)
        return self.gather(pointer, self.ramp(self.fn.const(I64, 0), stride), dtype, stride)

    def _read_span(self, pointer: Value, step: int, element: Type, halves: int) -> Number:
        """One load from the first element to the last and no further, then a shuffle for each half."""
        reach = (self.used - 1) * step
        width = max(element.bits // 8, 1)
        span = (pointer + min(reach, 0) * width).load(element.vector(abs(reach) + halves))
        if span.type.lanes == 1:
            return span.splat(self.count)
        if step == 1 and self.used == self.count:
            return span
        places = [min(lane, self.used - 1) * step - min(reach, 0) for lane in range(self.count)]
        parts = [span.shuffle([place + half for place in places]) for half in range(halves)]
        if self.used < self.count and element.bits == 64 and self.fn.module.target.vector_bytes == 64:
            # If only two lanes of a vpermpd are needed, LLVM 22 narrows it to a shuffle that gives the first twice.
            # The fence hides which lanes are needed.
            parts = [part.bitcast(F64).intrinsic("arithmetic.fence").bitcast(element) for part in parts]
        return numbers.whole(parts)

    def gather(self, pointer: Value, offsets: Value, dtype: DType, stride: Amount | None = None) -> Number:
        """`stride`, if given, is what the offsets go up by."""
        if self.count == 1:
            return numbers.load(pointer + offsets, dtype)
        type_ = numbers.part_type(dtype, self.count)
        halves = [pointer + half * type_.bits // 8 for half in range(1 + (dtype.kind == "c"))]
        if self.mask is not None or stride is None:
            return numbers.whole([(half + offsets).load(type_, self.active()) for half in halves])
        vectors = []
        for half in halves:
            vector = self.fn.const(type_, 0)
            for lane in range(self.used):
                vector = vector.with_lane(lane, (half + stride * lane).load(type_.vector(1)))
            vectors.append(vector)
        return numbers.whole(vectors)

    def write(self, pointer: Value, stride: Amount, dtype: DType, number: Number) -> None:
        if self.count == 1:
            numbers.store(pointer, number)
        elif isinstance(stride, int) and stride == dtype.itemsize and self.mask is None:
            # Unless it is volatile, LLVM makes a masked store, which is slow on AMD, of a load, select and store.
            pointer.store(self._packed(number), volatile=True)
        elif isinstance(stride, int) and stride == dtype.itemsize and isinstance(number, Value):
            pointer.store(number, self.mask)
        elif self.mask is None:
            for lane in range(self.used):
                numbers.store(pointer + stride * lane, numbers.each_part(lambda part, at=lane: part.lane(at), number))
        else:
            self.scatter(pointer, self.ramp(self.fn.const(I64, 0), stride), number)

    def scatter(self, pointer: Value, offsets: Value, number: Number) -> None:
        for half, part in enumerate(numbers.parts(number)):
            (pointer + half * part.type.bits // 8 + offsets).store(part, self.active())

    def _packed(self, number: Number) -> Value:
        if isinstance(number, Complex):
            order = [lane + half for lane in range(self.used) for half in (0, self.count)]
            return number.real.shuffle(order, number.imag)
        number = number.to(U8) if number.type.kind == "b" else number
        return number if self.used == self.count else number.shuffle(range(self.used))


@dataclass(frozen=True)
class Sweep:
    """How to cover a range of the innermost axis with vectors."""

    fn: Function
    width: int
    maskable: bool
    is_even: bool  # Every range is a whole number of vectors.

    def run(
        self,
        start: Amount,
        stop: Amount,
        body: Callable[[Value, Lanes], None],
        block: int = 0,
        after_block: Callable[[], None] = lambda: None,
    ) -> None:
        """With `block`, `after_block` is emitted after at most that many vectors, and at the end."""
        fn, width = self.fn, self.width
        full = Lanes(fn, width, width)
        known = isinstance(start, int) and isinstance(stop, int)
        rest: Amount = (
            0 if self.is_even or width == 1 else (stop - start) % width if known else (stop - start) & (width - 1)
        )
        end = stop if isinstance(rest, int) and not rest else stop - rest
        if known and end - start <= width:
            if end != start:
                body(as_value(fn, start), full)
        elif block:
            with fn.loop(start, end, block * width) as first:
                with fn.loop(first, (first + block * width).minimum(end), width) as index:
                    body(index, full)
                after_block()
        else:
            with fn.loop(start, end, width) as index:
                body(index, full)
        if isinstance(rest, int):
            if rest:
                body(as_value(fn, end), Lanes(fn, width, rest))
        elif self.maskable:
            with fn.when(rest.ne(0)):
                mask = fn.consts(I32, range(width)) < rest.to(I32).splat(width)
                body(as_value(fn, end), Lanes(fn, width, width, mask))
        else:
            with fn.loop(end, stop) as index:
                body(index, Lanes(fn, 1, 1))
        after_block()
