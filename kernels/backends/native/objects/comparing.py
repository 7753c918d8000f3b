"""Emits comparisons of keys. Numbers, strs and tuples of them are compared natively, and other keys by the C API."""

from sot_kernels.backends.native.entry import capi
from sot_kernels.backends.native.llvm.module import Function, Variable
from sot_kernels.backends.native.llvm.values import BOOL, F64, I32, I64, PTR, U64, Value
from sot_kernels.backends.native.objects import ints, layouts, probes
from sot_kernels.backends.native.objects.helpers import helper, lasting
from sot_kernels.backends.native.objects.kinds import compares_as, full_depth, is_key, is_one_of
from sot_kernels.backends.native.objects.layouts import LIST_ITEMS, NUMBER, SIZE, TUPLE_ITEMS, TYPE
from sot_kernels.backends.native.objects.references import fail_if, holding, release, return_if
from sot_kernels.backends.native.objects.sequences import items_of

UNKNOWN, LESS, EQUAL, GREATER, UNORDERED = 0, 1, 2, 4, 8  # The answers of `order`.
SEARCH_FAILED = -2

# The answers for which each relation holds. They stand in the order of the C API's numbers for them.
RELATIONS = {
    "lt": LESS,
    "le": LESS | EQUAL,
    "eq": EQUAL,
    "ne": LESS | GREATER | UNORDERED,
    "gt": GREATER,
    "ge": GREATER | EQUAL,
}
_EXACT_INTS = 2**53  # A float holds any int up to here.


def _as_float(obj: Value, other: str) -> Value:
    """Returns the exact value of a float, an int or one of NumPy's two of 64 bits, or else jumps to the label."""
    fn, cls = obj.fn, TYPE.get(obj)
    result, whole = fn.variable(fn.const(F64, 0)), fn.variable(fn.const(I64, 0))
    convert, done = fn.label(), fn.label()
    with fn.when(is_one_of(cls, "float", "float64")):
        result.set((obj + NUMBER).load(F64))
        fn.jump(done)
    with fn.when(cls.eq(lasting(fn, "int"))):
        whole.set(ints.read(obj, other))
        fn.jump(convert)
    fn.jump_if(cls.ne(lasting(fn, "int64")), other)
    whole.set((obj + NUMBER).load(I64))
    fn.start(convert)
    fn.jump_if((whole.get() + _EXACT_INTS).to(U64) > 2 * _EXACT_INTS, other, rare=True)
    result.set(whole.get().to(F64))
    fn.start(done)
    return result.get()


def _order_of(a: Value, b: Value) -> Value:
    last = a.fn.const(I32, GREATER)
    if a.type.kind == "f":
        last = (a > b).select(last, UNORDERED)
    return (a < b).select(LESS, a.eq(b).select(EQUAL, last))


def _order_alike(fn: Function, a: Value, b: Value, answer: Variable, found: str) -> None:
    """Sets the answer and jumps to the label for two floats or two compact ints, which are most of what is compared."""
    cls, other = TYPE.get(a), fn.label()
    fn.jump_if(TYPE.get(b).ne(cls), other, rare=True)
    with fn.when(cls.eq(lasting(fn, "int"))):
        (is_short, x), (is_other_short, y) = ints.read_compact(a), ints.read_compact(b)
        answer.set(_order_of(x, y))
        fn.branch(is_short & is_other_short, found, other)
    with fn.when(is_one_of(cls, "float", "float64")):
        answer.set(_order_of((a + NUMBER).load(F64), (b + NUMBER).load(F64)))
        fn.jump(found)
    fn.start(other)


def order_of_texts(a: Value, b: Value, other: str) -> Value:
    """Returns how two exact strs compare if both are ASCII, and else jumps to the label.

    It reads whole words. Those are aligned, and a closing zero follows the text, so none lies outside its memory block.
    """
    fn, states = a.fn, layouts.STR_STATE.get(a) & layouts.STR_STATE.get(b)
    fn.jump_if((states & layouts.ASCII_FORM).ne(layouts.ASCII_FORM), other, rare=True)
    common, at, answer = SIZE.get(a).minimum(SIZE.get(b)), fn.variable(fn.const(I64, 0)), Variable(fn, I32)
    with fn.forever() as done:
        x, y = ((each + layouts.ASCII_TEXT + at.get()).load(U64) for each in (a, b))
        first_difference = fn.call(I64, "llvm.cttz.i64", x ^ y, fn.const(BOOL, 0)) >> 3
        answer.set(_order_of(SIZE.get(a), SIZE.get(b)))
        fn.jump_if(at.get() + first_difference >= common, done)
        answer.set((x.intrinsic("bswap") < y.intrinsic("bswap")).select(fn.const(I32, LESS), GREATER))
        fn.jump_if(x.ne(y), done)
        at.set(at.get() + 8)
    return answer.get()


@helper(I32)
def order(fn: Function, a: Value, b: Value, depth: Value) -> None:
    """Returns how two objects compare, or UNKNOWN. It runs no Python, and allocates nothing."""
    if not probes.knows_private_layouts():
        fn.ret(fn.const(I32, UNKNOWN))
        return
    cls, not_ascii, other, answer = TYPE.get(a), fn.label(), fn.label(), Variable(fn, I32)
    with fn.when(cls.eq(lasting(fn, "str")) & TYPE.get(b).eq(cls)):
        fn.ret(order_of_texts(a, b, not_ascii))
        fn.start(not_ascii)
        fn.ret(_order_of(capi.call(fn, I32, "PyUnicode_Compare", a, b), fn.const(I32, 0)))
    with fn.when(cls.ne(lasting(fn, "tuple")) | TYPE.get(b).ne(cls)):
        fn.ret(_order_of(_as_float(a, other), _as_float(b, other)))
        fn.start(other)
        return_if(fn, ~(compares_as(cls, "tuple") & compares_as(TYPE.get(b), "tuple")), UNKNOWN)
    return_if(fn, depth <= 0, UNKNOWN, rare=True)
    with fn.loop(TUPLE_ITEMS, SIZE.get(a).minimum(SIZE.get(b)) * 8 + TUPLE_ITEMS, 8) as offset:
        x, y = (a + offset).load(PTR), (b + offset).load(PTR)
        with fn.when(x.ne(y)):
            _order_alike(fn, x, y, answer, found := fn.label())
            answer.set(order(fn, x, y, depth - 1))
            fn.start(found)
            return_if(fn, answer.get().ne(EQUAL), answer.get())
    fn.ret(_order_of(SIZE.get(a), SIZE.get(b)))


def compare_slowly(fn: Function, a: Value, b: Value, relation: str) -> Value:
    """Returns all the answers that would give the relation its truth, or UNKNOWN if it fails."""
    truth = _rich_compare(fn, a, b, fn.const(I32, list(RELATIONS).index(relation)))
    return (truth < 0).select(UNKNOWN, truth.eq(0).select(fn.const(I32, ~RELATIONS[relation]), RELATIONS[relation]))


@helper(I32, is_cold=True)
def _rich_compare(fn: Function, a: Value, b: Value, relation: Value) -> None:
    """Returns 1 or 0, or -1 if it fails."""
    for each in a, b:
        is_list = TYPE.get(each).eq(lasting(fn, "list"))
        return_if(fn, ~is_list & ~is_key(fn, each, full_depth(fn)), -1)
        with fn.when(is_list), fn.loop(0, SIZE.get(each) * 8, 8) as offset:
            return_if(fn, ~is_key(fn, (LIST_ITEMS.get(each) + offset).load(PTR), full_depth(fn)), -1)
    with holding(a, b):
        result = capi.call(fn, PTR, "PyObject_RichCompare", a, b, relation)
    fail_if(fn, result.eq(0), -1)
    truth = capi.call(fn, I32, "PyObject_IsTrue", result)
    release(result)
    fail_if(fn, truth < 0, -1)
    fn.ret(truth)


@helper(I64)
def search(fn: Function, sequence: Value, wanted: Value) -> None:
    """Returns the position, or -1, or SEARCH_FAILED. Each loop hands over to a more general one where it must."""
    at, general, slow = fn.variable(fn.const(I64, 0)), fn.label(), fn.label()
    items, size = items_of(sequence), SIZE.get(sequence)
    if probes.knows_private_layouts():
        number = _as_float(wanted, general)
        with fn.forever():
            return_if(fn, at.get() >= size, -1)
            item = (items + at.get() * 8).load(PTR)
            return_if(fn, _as_float(item, general).eq(number) | item.eq(wanted), at.get())
            at.set(at.get() + 1)
    fn.start(general)
    return_if(fn, ~is_key(fn, wanted, full_depth(fn)), SEARCH_FAILED, rare=True)
    is_plain = compares_as(TYPE.get(wanted), "object")
    with fn.forever():
        return_if(fn, at.get() >= size, -1)
        item = (items + at.get() * 8).load(PTR)
        return_if(fn, item.eq(wanted), at.get())
        with fn.when(~is_plain | TYPE.get(item).ne(TYPE.get(wanted))):
            answer = order(fn, item, wanted, full_depth(fn))
            fn.jump_if(answer.eq(UNKNOWN), slow, rare=True)
            return_if(fn, answer.eq(EQUAL), at.get())
        at.set(at.get() + 1)
    fn.start(slow)
    fn.ret(_search_slowly(fn, sequence, wanted, at.get()))


@helper(I64, is_cold=True)
def _search_slowly(fn: Function, sequence: Value, wanted: Value, start: Value) -> None:
    """NumPy may warn in a comparison, and so let other code change the list."""
    at, answer = fn.variable(start), fn.variable(fn.const(I32, 0))
    with holding(sequence, wanted), fn.forever() as done:
        fn.jump_if(at.get() >= SIZE.get(sequence), done)
        item = (items_of(sequence) + at.get() * 8).load(PTR)
        answer.set(-1)
        fn.jump_if(~is_key(fn, item, full_depth(fn)), done)
        with holding(item):
            relation = fn.const(I32, list(RELATIONS).index("eq"))
            answer.set(capi.call(fn, I32, "PyObject_RichCompareBool", item, wanted, relation))
        fn.jump_if(answer.get().ne(0), done)
        at.set(at.get() + 1)
    fail_if(fn, answer.get() < 0, SEARCH_FAILED)
    fn.ret(answer.get().eq(0).select(-1, at.get()))
