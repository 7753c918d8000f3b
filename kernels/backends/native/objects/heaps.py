"""Emits the operations on a list that is a heap. A helper that takes a `new` reference, or null, takes it over."""

from sot_kernels.backends.native.llvm.module import Function, Variable
from sot_kernels.backends.native.llvm.values import BOOL, F64, I64, PTR, U64, Value
from sot_kernels.backends.native.objects import comparing, ints, probes
from sot_kernels.backends.native.objects.helpers import helper, lasting
from sot_kernels.backends.native.objects.kinds import full_depth, is_one_of
from sot_kernels.backends.native.objects.layouts import NUMBER, SIZE, TUPLE_ITEMS, TYPE
from sot_kernels.backends.native.objects.references import fail_if, release, return_if
from sot_kernels.backends.native.objects.sequences import append, place, take_last


def _precedes(fn: Function, heap: Value, a: Value, b: Value) -> Value:
    """Returns whether `a < b`, or returns -1 from the helper if that fails or changes the heap's length.

    Two tuples that start with different numbers are told apart with no branch on the answer, which is hard to guess.
    """
    answer, general, done = Variable(fn, BOOL), fn.label(), fn.label()
    if probes.knows_private_layouts():
        fn.jump_if(TYPE.get(a).ne(lasting(fn, "tuple")) | TYPE.get(b).ne(lasting(fn, "tuple")), general)
        fn.jump_if(SIZE.get(a).eq(0) | SIZE.get(b).eq(0), general, rare=True)
        first, second = ((each + TUPLE_ITEMS).load(PTR) for each in (a, b))
        fn.jump_if(TYPE.get(first).ne(TYPE.get(second)), general, rare=True)
        with fn.when(is_one_of(TYPE.get(first), "float", "float64")):
            x, y = ((each + NUMBER).load(F64) for each in (first, second))
            answer.set(x < y)
            fn.branch(fn.emit(BOOL, f"fcmp ueq {x}, {y.name}"), general, done)
        with fn.when(TYPE.get(first).eq(lasting(fn, "int"))):
            (is_short, x), (is_other_short, y) = ints.read_compact(first), ints.read_compact(second)
            answer.set(x < y)
            fn.branch(is_short & is_other_short & x.ne(y), done, general)
    fn.start(general)
    order = fn.variable(comparing.order(fn, a, b, full_depth(fn)))
    with fn.when(order.get().eq(comparing.UNKNOWN), rare=True):
        size = SIZE.get(heap)
        order.set(comparing.compare_slowly(fn, a, b, "lt"))
        return_if(fn, order.get().eq(comparing.UNKNOWN) | SIZE.get(heap).ne(size), -1)
    answer.set((order.get() & comparing.LESS).ne(0))
    fn.start(done)
    return answer.get()


@helper(I64)
def heap_leaf(fn: Function, heap: Value, end: Value) -> None:
    """Returns the position, or -1 if it fails. The caller must own the heap."""
    return_if(fn, end > SIZE.get(heap), -1, rare=True)
    at = fn.variable(fn.const(I64, 0))
    with fn.forever() as done:
        left = at.get() * 2 + 1
        fn.jump_if(left + 1 >= end, done)
        children = (place(heap, list, each).load(PTR) for each in (left, left + 1))
        at.set(left + 1 - _precedes(fn, heap, *children).to(I64))
    fn.ret((left < end).select(left, at.get()))


@helper(I64)
def heap_rise(fn: Function, heap: Value, start: Value, item: Value, is_new: Value) -> None:
    """Returns the position, or -1 if it fails. The caller must own the heap and the item."""
    shift = is_new.to(I64)
    return_if(fn, (start < 0) | (start - shift >= SIZE.get(heap)), -1, rare=True)
    at = fn.variable(start)
    with fn.forever() as done:
        fn.jump_if(at.get().eq(0), done)
        rival = place(heap, list, at.get() - shift >> shift).load(PTR)
        fn.jump_if(~_precedes(fn, heap, item, rival), done)
        at.set(at.get() - 1 >> 1)
    fn.ret(at.get())


@helper(BOOL)
def heap_push(fn: Function, heap: Value, target: Value, new: Value) -> None:
    return_if(fn, ~append(fn, heap, new), 0, rare=True)
    at, highest = fn.variable(SIZE.get(heap) - 1), target.maximum(0)
    with fn.forever() as done:
        fn.jump_if(at.get() <= highest, done)
        parent = at.get() - 1 >> 1
        place(heap, list, at.get()).store(place(heap, list, parent).load(PTR))
        at.set(parent)
    place(heap, list, at.get()).store(new)
    fn.ret(fn.const(BOOL, 1))


@helper(PTR)
def heap_replace(fn: Function, heap: Value, target: Value, new: Value) -> None:
    """Returns the reference to the old root, or null."""
    fail_if(fn, new.eq(0))
    with fn.when(target.to(U64) >= SIZE.get(heap).to(U64), rare=True):
        release(new)
        fn.ret(fn.const(PTR, 0))
    fn.ret(_lift(fn, heap, target, new))


@helper(PTR)
def heap_pop(fn: Function, heap: Value, target: Value) -> None:
    """Returns the reference to the old root, or null."""
    last = SIZE.get(heap) - 1
    with fn.when(last.eq(0)):
        fn.ret(take_last(heap))
    return_if(fn, (target < 0) | (target >= last), 0, rare=True)
    fn.ret(_lift(fn, heap, target, take_last(heap)))


def _lift(fn: Function, heap: Value, start: Value, new: Value) -> Value:
    at, carried = fn.variable(start), fn.variable(new)
    with fn.forever() as done:
        here = place(heap, list, at.get())
        old = here.load(PTR)
        here.store(carried.get())
        carried.set(old)
        at.set(at.get() - 1 >> 1)
        fn.jump_if(at.get() < 0, done)
    return carried.get()
