"""Emits the operations on lists and other sequences. A helper that takes a `new` reference, or null, takes it over."""

from sot_kernels.backends.native.entry import capi
from sot_kernels.backends.native.llvm.module import Function
from sot_kernels.backends.native.llvm.values import BOOL, I32, I64, PTR, U8, U64, Value
from sot_kernels.backends.native.objects import collector, layouts, probes
from sot_kernels.backends.native.objects.helpers import helper, lasting
from sot_kernels.backends.native.objects.layouts import LIST_CAPACITY, LIST_ITEMS, SIZE, TUPLE_ITEMS, TYPE
from sot_kernels.backends.native.objects.references import fail_if, release, retain, return_if

CACHED_ITEMS = 2048  # The items of a shorter list are likely to be near at hand.
_PREFETCH_DISTANCE, _PREFETCHED_PARTS = 6, 4


def position(sequence: Value, index: Value) -> tuple[Value, Value]:
    """Returns the index counted from the start, and whether it is in range."""
    size = SIZE.get(sequence)
    is_natural = index.name.isdigit()
    at = index if is_natural else (index < 0).select(index + size, index)
    return at, at.to(U64) < size.to(U64)


def place(sequence: Value, cls: type, at: Value) -> Value:
    """Returns the address of an item of a list or a tuple."""
    items = LIST_ITEMS.get(sequence) if cls is list else sequence + TUPLE_ITEMS
    return sequence.fn.emit(PTR, f"getelementptr ptr, {items}, {at}")


def items_of(sequence: Value) -> Value:
    """Returns the address of the first item of an exact list, or else of a tuple."""
    is_list = TYPE.get(sequence).eq(lasting(sequence.fn, "list"))
    items = sequence.fn.variable(sequence + TUPLE_ITEMS)
    with sequence.fn.when(is_list):
        items.set(LIST_ITEMS.get(sequence))
    return items.get()


@helper(PTR)
def any_item(fn: Function, sequence: Value, index: Value) -> None:
    """Returns a new reference, or null."""
    if probes.knows_private_layouts():
        with fn.when(TYPE.get(sequence).eq(lasting(fn, "str"))):
            form = layouts.STR_STATE.get(sequence) & layouts.STR_FORM
            at, is_inside = position(sequence, index)
            is_ascii = form.eq(layouts.ASCII_FORM)
            with fn.when(is_inside & (is_ascii | form.eq(layouts.LATIN_FORM))):
                text = sequence + is_ascii.select(fn.const(I64, layouts.ASCII_TEXT), layouts.LATIN_TEXT)
                fn.ret(retain(place(lasting(fn, "characters"), tuple, (text + at).load(U8).to(I64)).load(PTR)))
    start = fn.variable(index)
    with fn.when(index < 0):  # The C API would count from the end twice in a range.
        length = capi.call(fn, I64, "PySequence_Size", sequence)
        start.set(index + length)
        fail_if(fn, (start.get() | length) < 0)
    item = capi.call(fn, PTR, "PySequence_GetItem", sequence, start.get())
    fail_if(fn, item.eq(0))
    fn.ret(item)


@helper(BOOL)
def prefetch(fn: Function, items: Value, index: Value) -> None:
    """Has the processor fetch what a loop over a list will soon need: an item, and the contents of a nearer tuple."""
    far = index + 2 * _PREFETCH_DISTANCE
    return_if(fn, (index < 0) | (far >= SIZE.get(items)), 0, rare=True)
    fn.prefetch(farther := place(items, list, far).load(PTR))
    fn.prefetch(farther + (TUPLE_ITEMS + 8 * _PREFETCHED_PARTS - 1))
    nearer = place(items, list, index + _PREFETCH_DISTANCE).load(PTR)
    return_if(fn, TYPE.get(nearer).ne(lasting(fn, "tuple")), 0)
    with fn.loop(0, SIZE.get(nearer).minimum(_PREFETCHED_PARTS)) as at:
        fn.prefetch(place(nearer, tuple, at).load(PTR))
    fn.ret(fn.const(BOOL, 1))


@helper(I64)
def weight(fn: Function, obj: Value) -> None:
    """Returns the length of a builtin container, as a hint of how long a function may take over it, or else 0."""
    cls = TYPE.get(obj)
    with fn.when((layouts.TYPE_FLAGS.get(cls) & layouts.HAS_SIZE).ne(0)):
        fn.ret(SIZE.get(obj))
    with fn.when(cls.eq(lasting(fn, "set"))):
        fn.ret(layouts.LENGTHS[set].get(obj))
    fn.ret(fn.const(I64, 0))


@helper(BOOL)
def append(fn: Function, items: Value, new: Value) -> None:
    size = SIZE.get(items)
    fail_if(fn, new.eq(0))
    with fn.when(size >= LIST_CAPACITY.get(items), rare=True):
        status = capi.call(fn, I32, "PyList_Append", items, new)
        release(new)
        fail_if(fn, status < 0)
        fn.ret(fn.const(BOOL, 1))
    place(items, list, size).store(new)
    SIZE.set(items, size + 1)
    fn.ret(fn.const(BOOL, 1))


def take_last(items: Value) -> Value:
    """Returns the reference that a list with some items had. Its memory shrinks when CPython next resizes it."""
    return place(items, list, SIZE.add(items, -1)).load(PTR)


@helper(PTR)
def sliced(fn: Function, cls: type, sequence: Value, start: Value, stop: Value) -> None:
    """Returns a new reference, or null."""
    size = SIZE.get(sequence)
    low, high = ((each < 0).select((each + size).maximum(0), each.minimum(size)) for each in (start, stop))
    if cls is str:
        result = capi.call(fn, PTR, "PyUnicode_Substring", sequence, low, high)
    else:
        with collector.deferred(fn):
            result = capi.call(fn, PTR, "PyList_GetSlice" if cls is list else "PyTuple_GetSlice", sequence, low, high)
    fail_if(fn, result.eq(0))
    fn.ret(result)


def next_item(fn: Function, iterator: Value) -> Value:
    """Returns a new reference, which is to ABSENT at the end, or null. The caller must own the iterator."""
    item = fn.variable(fn.call(PTR, layouts.TYPE_NEXT.get(TYPE.get(iterator)), iterator))
    with fn.when(item.get().eq(0), rare=True):
        item.set(_end_of_items(fn))
    return item.get()


@helper(PTR, is_cold=True)
def _end_of_items(fn: Function) -> None:
    error = capi.call(fn, PTR, "PyErr_Occurred")
    with fn.when(error.ne(0)):
        return_if(fn, error.ne(lasting(fn, "StopIteration")), 0)
        capi.run(fn, "PyErr_Clear")
    fn.ret(retain(lasting(fn, "absent")))
