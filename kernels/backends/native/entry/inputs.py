"""Takes a graph's inputs, and refuses those that it was not made for.

The checks of a few arrays are inline. Those of many, such as a model's parameters, are rows of a table that one helper
goes through, so that they need no code of their own.
"""

from sot_kernels.backends.native.entry import capi, unboxing
from sot_kernels.backends.native.entry.outputs import Records
from sot_kernels.backends.native.entry.scope import Scope
from sot_kernels.backends.native.llvm.module import Function
from sot_kernels.backends.native.llvm.values import BOOL, I32, I64, PTR, U64, Value
from sot_kernels.backends.native.objects.helpers import helper, lasting
from sot_kernels.backends.native.runtime.leaving import table_of
from sot_kernels.backends.native.runtime.records import Field
from sot_kernels.ir.graph import Node

_MOST_INLINE = 32  # Arrays.

# A span is an array's lowest byte, the one after its highest, and whether it is written.
_SPAN = _LOW, _HIGH, _IS_WRITTEN = Field(0, U64), Field(8, U64), Field(16)
_SPAN_BYTES = 24
_GAPS = 9841, 1093, 301, 132, 57, 23, 10, 4, 1  # For Shell's sort.


def take_inputs(scope: Scope, records: Records, params: list[Node], mismatch: str) -> None:
    """Checks their number and their types, and the layouts of the arrays."""
    fn = scope.fn
    _, args, count = fn.params
    fn.jump_if(count.ne(len(params)), mismatch, rare=True)
    listed = {param: index for index, param in enumerate(params) if _has_fixed_layout(param)}
    if len(listed) > _MOST_INLINE:
        rows = [word for param, index in listed.items() for word in _row(param, index)]
        fn.jump_unless(_have_layouts(fn, args, table_of(scope.constants()) + records.add(len(listed), *rows)), mismatch)
    else:
        listed = {}
    for index, param in enumerate(params):
        value = (args + 8 * index).load(PTR)
        if param in listed:
            scope.bind_array(param, value)
        else:
            unboxing.unbox(scope, param, value, param.attr, mismatch)
    for param in params:
        if param.kind == "buffer" and param not in listed:
            unboxing.check_layout(scope, param, mismatch)


def _has_fixed_layout(param: Node) -> bool:
    is_fixed = all(isinstance(each, int) for each in param.shape + param.strides)
    return param.kind == "buffer" and is_fixed and 0 not in param.shape


def _row(param: Node, index: int) -> list[int]:
    axes = [word for axis in zip(param.shape, param.strides) for word in axis if isinstance(word, int)]
    return [index, param.dtype.num, len(param.shape), *axes]


@helper(BOOL)
def _have_layouts(fn: Function, args: Value, table: Value) -> None:
    """The table has the number of its rows, and then each `_row`."""
    cursor, wrong = fn.variable(table + 8), fn.label()
    with fn.loop(0, table.load(I64)):
        row = cursor.get()
        index, number, rank = ((row + 8 * at).load(I64) for at in range(3))
        array = (args + index * 8).load(PTR)
        fn.jump_if((array + capi.OBJECT_TYPE).load(PTR).ne(lasting(fn, "ndarray")), wrong, rare=True)
        fn.jump_if(unboxing.has_other_type(array, number.to(I32), rank.to(I32)), wrong, rare=True)
        with fn.loop(0, rank) as axis:
            size, stride = ((row + axis * 16 + offset).load(I64) for offset in (24, 32))
            has_other_stride = size.ne(1) & unboxing.measure(array, True, axis).ne(stride)
            fn.jump_if(unboxing.measure(array, False, axis).ne(size) | has_other_stride, wrong, rare=True)
        cursor.set(row + (rank * 16 + 24))
    fn.ret(fn.const(BOOL, 1))
    fn.start(wrong)
    fn.ret(fn.const(BOOL, 0))


def decline_odd_inputs(scope: Scope, records: Records, params: list[Node], written: set[Node], decline: str) -> None:
    """Leaves to NumPy the arrays that are unaligned, or that are written but read-only or overlapping another."""
    fn = scope.fn
    arrays = {param: index for index, param in enumerate(params) if param.kind == "buffer"}
    if len(arrays) <= _MOST_INLINE:
        _decline_inline(scope, list(arrays), written, decline)
        return
    rows = [word for param, index in arrays.items() for word in (index, param in written)]
    table = table_of(scope.constants()) + records.add(len(arrays), *rows)
    spans = fn.allocate(f"[{len(arrays) * _SPAN_BYTES} x i8]", 8)
    fn.jump_unless(_are_ordinary(fn, fn.params[1], table, spans, bool(written)), decline)


def _decline_inline(scope: Scope, arrays: list[Node], written: set[Node], decline: str) -> None:
    """Compares each written array with every other. For a few, that needs neither a call nor the helper's sort."""
    fn = scope.fn
    for node in arrays:
        unboxing.check_flags(scope.objects[node], node in written, decline)
    arrays = sorted((node for node in arrays if 0 not in node.shape), key=lambda node: node not in written)
    writers = sum(node in written for node in arrays)
    if not writers or len(arrays) < 2:
        return
    spans = fn.allocate(f"[{2 * len(arrays)} x i64]")
    for index, node in enumerate(arrays):
        low, high = unboxing.span_of(scope, node)
        (spans + 16 * index).store(low)
        (spans + (16 * index + 8)).store(high)
    with fn.loop(0, writers) as first, fn.loop(first + 1, len(arrays)) as second:
        (a, b), (c, d) = ([(spans + (at * 16 + end)).load(U64) for end in (0, 8)] for at in (first, second))
        fn.jump_if((a < d) & (c < b), decline, rare=True)


@helper(BOOL)
def _are_ordinary(fn: Function, args: Value, table: Value, spans: Value, has_writes: bool) -> None:
    """Returns whether no array needs to be declined. It sorts their spans, since there are too many pairs to compare.

    The table has the number of its rows, and in each an array's index and whether it is written.
    """
    count, odd = table.load(I64), fn.label()
    with fn.loop(0, count) as at:
        index, is_written = ((table + at * 16 + offset).load(I64) for offset in (8, 16))
        array = (args + index * 8).load(PTR)
        unboxing.check_flags(array, False, odd)
        if has_writes:
            with fn.when(is_written.ne(0)):
                unboxing.check_flags(array, True, odd)
            _note_span(array, spans + at * _SPAN_BYTES)
            _IS_WRITTEN.set(spans + at * _SPAN_BYTES, is_written)
    if has_writes:
        _sort(spans, count)
        _jump_if_overlapping(spans, count, odd)
    fn.ret(fn.const(BOOL, 1))
    fn.start(odd)
    fn.ret(fn.const(BOOL, 0))


def _note_span(array: Value, span: Value) -> None:
    """An empty array's span is from 0 to 0."""
    fn, data = array.fn, (array + capi.ARRAY_DATA).load(I64)
    itemsize = ((array + capi.ARRAY_DTYPE).load(PTR) + capi.DTYPE_SIZE).load(I64)
    low, high, is_empty = fn.variable(data), fn.variable(data + itemsize), fn.variable(fn.const(BOOL, 0))
    with fn.loop(0, (array + capi.ARRAY_RANK).load(I32).to(I64)) as axis:
        size = unboxing.measure(array, False, axis)
        reach = (size - 1) * unboxing.measure(array, True, axis)
        low.set(low.get() + reach.minimum(0))
        high.set(high.get() + reach.maximum(0))
        is_empty.set(is_empty.get() | size.eq(0))
    _LOW.set(span, is_empty.get().select(0, low.get()))
    _HIGH.set(span, is_empty.get().select(0, high.get()))


def _sort(spans: Value, count: Value) -> None:
    """Puts the spans in the order of their lowest bytes."""
    fn = spans.fn
    gaps = fn.consts(I64, _GAPS)
    with fn.loop(0, len(_GAPS)) as turn:
        gap = gaps.lane(turn)
        with fn.loop(gap, count) as start:
            position = fn.variable(start)
            with fn.forever() as settled:
                fn.jump_if(position.get() < gap, settled)
                later = spans + position.get() * _SPAN_BYTES
                earlier = later + gap * -_SPAN_BYTES
                fn.jump_if(_LOW.get(earlier) <= _LOW.get(later), settled)
                for field in _SPAN:
                    first, second = field.get(earlier), field.get(later)
                    field.set(earlier, second)
                    field.set(later, first)
                position.set(position.get() - gap)


def _jump_if_overlapping(spans: Value, count: Value, label: str) -> None:
    """The spans are sorted, so one overlaps an earlier one if it starts before the highest end so far."""
    fn = spans.fn
    end_of_all, end_of_written = fn.variable(fn.const(U64, 0)), fn.variable(fn.const(U64, 0))
    with fn.loop(0, count) as at:
        span = spans + at * _SPAN_BYTES
        high, is_written = _HIGH.get(span), _IS_WRITTEN.get(span).ne(0)
        fn.jump_if(_LOW.get(span) < is_written.select(end_of_all.get(), end_of_written.get()), label, rare=True)
        end_of_all.set(end_of_all.get().maximum(high))
        end_of_written.set(end_of_written.get().maximum(is_written.select(high, 0)))
