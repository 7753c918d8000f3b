"""Loads and stores one element for each trip of a vector, under a mask."""

from collections.abc import Callable
from typing import NamedTuple

from sot_kernels.backends.native import numbers
from sot_kernels.backends.native.llvm.module import Function
from sot_kernels.backends.native.llvm.values import BOOL, I64, PTR, U8, U64, Type, Value
from sot_kernels.backends.native.loops.lanes import Amount, Lanes
from sot_kernels.backends.native.math import Number
from sot_kernels.ir.views import DType

_MOST_SINGLE_LOADS = 16
_PAGE_BYTES = 4096  # At the least.


class Mask(NamedTuple):
    """The lanes that hold a trip which has come this way. There is always one."""

    lanes: Value
    is_full: Value

    @staticmethod
    def of(lanes: Value) -> "Mask":
        return Mask(lanes, ~(~lanes).any())


class Places(NamedTuple):
    """The lanes' elements lie at `offsets()` from `base`. With a `stride` they are evenly spaced from `first`."""

    base: Value
    dtype: DType
    offsets: Callable[[], Value]
    first: Value | None = None
    stride: Amount | None = None
    is_even: Value | None = None  # Whether the spacing holds this time, unless it always does.

    @property
    def is_contiguous(self) -> bool:
        return isinstance(self.stride, int) and self.stride == self.dtype.itemsize and self.dtype.kind != "c"

    def provided(self, condition: Value) -> Value:
        return condition if self.is_even is None else condition & self.is_even


def load(places: Places, mask: Mask) -> Number:
    fn, width, first, dtype = mask.lanes.fn, mask.lanes.type.lanes, places.first, places.dtype
    type_ = numbers.part_type(dtype, width)

    def gathered() -> Number:
        offsets = places.offsets()
        return numbers.whole([_gather(base, offsets, type_, mask.lanes) for base in _halves(places)])

    if first is None or places.stride is None:
        return _load_one_by_one(places, mask) if width <= _MOST_SINGLE_LOADS else gathered()
    if places.is_contiguous and fn.module.target.can_mask(dtype.itemsize):
        return _either(places.is_even, lambda: first.load(type_, mask.lanes), gathered)
    is_safe = mask.is_full
    if isinstance(places.stride, int) and 0 < places.stride * width < _PAGE_BYTES:
        # Idle lanes may be read too, if they lie in the page of one that is not.
        is_safe |= (first.to(I64) & _PAGE_BYTES - 1) <= _PAGE_BYTES - places.stride * width
    stride = places.stride
    return _either(places.provided(is_safe), lambda: Lanes(fn, width, width).read(first, stride, dtype), gathered)


def _load_one_by_one(places: Places, mask: Mask) -> Number:
    """That is quicker than a gather on most processors. An idle lane takes the buffer's first element."""
    fn, width = mask.lanes.fn, mask.lanes.type.lanes
    offsets = fn.allocate(f"[{width} x i64]", 64)
    offsets.store(mask.lanes.select(places.offsets(), 0), volatile=True)
    vector = numbers.constant(fn, places.dtype.type(0), width)
    for lane in range(width):
        item = numbers.load(places.base + (offsets + 8 * lane).load(I64), places.dtype)
        vector = numbers.each_part(lambda whole, part, at=lane: whole.with_lane(at, part), vector, item)
    return vector


def store(places: Places, value: Number, mask: Mask) -> None:
    fn, width, first = mask.lanes.fn, mask.lanes.type.lanes, places.first
    target, slow, done = fn.module.target, fn.label(), fn.label()
    can_mask = places.is_contiguous and target.can_mask(places.dtype.itemsize)
    if first is not None and places.stride is not None and not (can_mask and target.vector_bytes == 64):
        fn.jump_unless(places.provided(mask.is_full), slow)
        Lanes(fn, width, width).write(first, places.stride, places.dtype, value)
        fn.jump(done)
    fn.start(slow)
    if first is not None and can_mask and isinstance(value, Value):
        with fn.when(places.provided(fn.const(BOOL, 1))):
            first.store(value, mask.lanes)
            fn.jump(done)
    if not can_mask or places.is_even is not None:
        offsets = places.offsets()
        for base, part in zip(_halves(places), numbers.parts(value)):
            _scatter(base, offsets, part, mask.lanes)
    fn.start(done)


def _halves(places: Places) -> list[Value]:
    return [places.base + at * type_.bits // 8 for at, type_ in enumerate(numbers.part_types(places.dtype))]


def addresses(places: Places) -> list[Value]:
    """Returns those of a real value, or of each half of a complex one."""
    offsets = places.offsets()
    return [base + offsets for base in _halves(places)]


def _either(is_usual: Value | None, usual: Callable[[], Number], other: Callable[[], Number]) -> Number:
    if is_usual is None:
        return usual()
    fn = is_usual.fn
    rare, done = fn.label(), fn.label()
    fn.jump_unless(is_usual, rare)
    result = numbers.Cell(fn, usual())
    fn.jump(done)
    fn.start(rare)
    result.set(other())
    fn.start(done)
    return result.get()


def _gather(base: Value, offsets: Value, type_: Type, lanes: Value) -> Value:
    if base.fn.module.target.vector_bytes >= 32 and type_.bits >= 32:
        return (base + offsets).load(type_, lanes)
    stored = type_.like(U8) if type_.kind == "b" else type_
    return _by_lane(base, offsets, base.fn.const(stored, 0), lanes, is_store=False).load(type_)


def _scatter(base: Value, offsets: Value, value: Value, lanes: Value) -> None:
    if base.fn.module.target.vector_bytes == 64 and value.type.bits >= 32:
        (base + offsets).store(value, lanes)
    else:
        _by_lane(base, offsets, value, lanes, is_store=True)


def _by_lane(base: Value, offsets: Value, items: Value, lanes: Value, is_store: bool) -> Value:
    """Moves items through memory in one small loop, and returns where they are. LLVM would write a branch for each."""
    caller, element = base.fn, Type("u", max(items.type.bits, 8))
    fn = Function(caller.module, None, [PTR, PTR, PTR, U64])
    origin, distances, row, chosen = fn.params
    with fn.each_bit(chosen) as lane:
        ends = origin + (distances + lane * 8).load(I64), row + lane * (element.bits // 8)
        ends[not is_store].store(ends[is_store].load(element))
    fn.ret()

    count = lanes.type.lanes
    memory = caller.scratch(count * 16)
    memory.store(offsets)
    (memory + count * 8).store(items)
    caller.run(caller.module.share(fn), base, memory, memory + count * 8, lanes.bitcast(Type("u", count)).to(U64))
    return memory + count * 8
