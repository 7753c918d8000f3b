"""Emits CPython's hashes of keys, and the search of a dict's or a set's table for one.

Nothing here runs Python or allocates. Where only CPython can tell whether two keys are equal, the search is *unsure*.
"""

from collections.abc import Callable
from typing import NamedTuple

from sot_kernels.backends.native.entry import capi
from sot_kernels.backends.native.llvm.module import Function, Variable
from sot_kernels.backends.native.llvm.values import I64, PTR, U64, Value
from sot_kernels.backends.native.objects import comparing, ints, layouts
from sot_kernels.backends.native.objects.helpers import helper, lasting
from sot_kernels.backends.native.objects.kinds import compares_as, is_key
from sot_kernels.backends.native.objects.layouts import NUMBER, SIZE, STR_HASH, TUPLE_ITEMS, TUPLE_PRIMES, TYPE
from sot_kernels.backends.native.objects.references import return_if
from sot_kernels.backends.native.objects.values import Passed
from sot_kernels.ir.objects import DEEPEST_DATA

_MODULUS = 2**61 - 1  # A smaller int is its own hash, except that -1 stands for an error.


def _hash_of_int(number: Value, too_large: str) -> Value:
    number.fn.jump_if((number + (_MODULUS - 1)).to(U64) > 2 * (_MODULUS - 1), too_large, rare=True)
    return number.eq(-1).select(-2, number)


def _read_int(obj: Value, other: str) -> Value:
    """Returns the value of an int or an `np.int64`, or else jumps to the label."""
    fn, cls = obj.fn, TYPE.get(obj)
    value, done = fn.variable(fn.const(I64, 0)), fn.label()
    with fn.when(cls.ne(lasting(fn, "int")), rare=True):
        fn.jump_if(cls.ne(lasting(fn, "int64")), other)
        value.set((obj + NUMBER).load(I64))
        fn.jump(done)
    value.set(ints.read(obj, other))
    fn.start(done)
    return value.get()


def _mixed(total: Value, item_hash: Value) -> Value:
    total += item_hash * TUPLE_PRIMES[1]
    return total.intrinsic("fshl", total, 31) * TUPLE_PRIMES[0]


def _finished(total: Value, length: Value) -> Value:
    total += length ^ layouts.TUPLE_LENGTH_SALT
    return total.eq(-1).select(layouts.TUPLE_HASH_FOR_ERROR, total)


@helper(I64)
def _hash_of_object(fn: Function, obj: Value, depth: Value) -> None:
    """Returns -1 for what is no key."""
    with fn.when(TYPE.get(obj).eq(lasting(fn, "str"))):
        fn.ret(fn.call(I64, layouts.TYPE_HASH.get(TYPE.get(obj)), obj))
    with fn.when(compares_as(TYPE.get(obj), "tuple") & (depth > 0)):
        total, item_hash = fn.variable(fn.const(I64, TUPLE_PRIMES[2])), Variable(fn, I64)
        with fn.loop(0, SIZE.get(obj) * 8, 8) as offset:
            item, other, hashed = (obj + TUPLE_ITEMS + offset).load(PTR), fn.label(), fn.label()
            item_hash.set(_hash_of_int(_read_int(item, other), other))
            fn.jump(hashed)
            fn.start(other)
            item_hash.set(_hash_of_object(fn, item, depth - 1))
            return_if(fn, item_hash.get().eq(-1), -1, rare=True)
            fn.start(hashed)
            total.set(_mixed(total.get(), item_hash.get()))
        fn.ret(_finished(total.get(), SIZE.get(obj)))
    with fn.when(TYPE.get(obj).ne(lasting(fn, "int"))):
        return_if(fn, ~is_key(fn, obj, depth), -1, rare=True)
    fn.ret(capi.call(fn, I64, "PyObject_Hash", obj))


def _hash(fn: Function, key: Passed, unsure: str, depth: int = DEEPEST_DATA) -> Value:
    if key.form == "tuple":
        total = fn.const(I64, TUPLE_PRIMES[2])
        for item in key.items:
            total = _mixed(total, _hash(fn, item, unsure, depth - 1))
        return _finished(total, fn.const(I64, len(key.items)))
    if key.form != "object":
        return _hash_of_int(key.value, unsure)
    result = fn.variable(fn.const(I64, -1))
    with fn.when(TYPE.get(key.value).eq(lasting(fn, "str"))):
        result.set(STR_HASH.get(key.value))
    with fn.when(TYPE.get(key.value).eq(lasting(fn, "int"))):
        is_compact, number = ints.read_compact(key.value)
        result.set(is_compact.select(number, -1))
    with fn.when(result.get().eq(-1)):
        result.set(_hash_of_object(fn, key.value, fn.const(I64, depth)))
        fn.jump_if(result.get().eq(-1), unsure, rare=True)
    return result.get()


def _match(fn: Function, stored: Value, key: Passed, unsure: str) -> None:
    """Goes on if a stored key with the same hash is surely equal. Few are not, so those are all left to CPython."""
    if key.form == "tuple":
        with fn.when(TYPE.get(stored).ne(lasting(fn, "tuple")), rare=True):
            fn.jump_if(~compares_as(TYPE.get(stored), "tuple"), unsure)
        fn.jump_if(SIZE.get(stored).ne(len(key.items)), unsure, rare=True)
        for index, item in enumerate(key.items):
            _match(fn, (stored + (TUPLE_ITEMS + 8 * index)).load(PTR), item, unsure)
    elif key.form == "object":
        with fn.when(stored.ne(key.value)):
            answer = comparing.order(fn, stored, key.value, fn.const(I64, DEEPEST_DATA))
            fn.jump_if(answer.ne(comparing.EQUAL), unsure, rare=True)
    else:
        fn.jump_if(_read_int(stored, unsure).ne(key.value), unsure, rare=True)


def probe_sequence(fn: Function, key_hash: Value, mask: Value | int, visit: Callable[[Value], None]) -> None:
    """Emits an endless loop over the positions at which a table may hold a key."""
    at, perturbation = fn.variable(key_hash & mask), fn.variable(key_hash.to(U64))
    with fn.forever():
        visit(at.get())
        perturbation.set(perturbation.get() >> layouts.PERTURB_SHIFT)
        at.set(at.get() * 5 + perturbation.get().to(I64) + 1 & mask)


class Vacancy(NamedTuple):
    """Where a search has ended without finding its key."""

    key_hash: Value
    place: Value  # Of a dict's unused index, or of the set's entry that CPython would fill.
    spare_bits: Value  # Those of the word at that place that are not part of the index.


def find_by_position(fn: Function, mapping: Value, key: Passed, other: str) -> Value:
    """Returns the address of an int key's value if that key is also its position, and else jumps to the label.

    That is so in a dict whose keys were numbered as they came, and it spares a look at the table of indices.
    """
    keys, number = layouts.DICT_KEYS.get(mapping), key.value
    fn.jump_if(layouts.KEYS_KIND.get(keys).ne(layouts.GENERAL_KEYS), other)
    fn.jump_if(number.to(U64) >= layouts.KEYS_COUNT.get(keys).to(U64), other)
    entry = keys + layouts.KEYS_INDICES + (fn.const(I64, 1) << layouts.KEYS_LOG_BYTES.get(keys).to(I64)) + number * 24
    fn.jump_if(entry.load(I64).ne(number), other)
    fn.jump_if((stored := (entry + 8).load(PTR)).eq(0), other, rare=True)
    fn.jump_if(TYPE.get(stored).ne(lasting(fn, "int")), other, rare=True)
    # An int of one digit is its own hash, for any but -1.
    fn.jump_if(~ints.read_compact(stored)[0], other, rare=True)
    return entry + 16


def find_in_dict(
    fn: Function, mapping: Value, key: Passed, missing: str, unsure: str, fill: Callable[[Vacancy], None] | None = None
) -> Value:
    """Returns the address of the key's value, or else jumps to one of the labels. `fill` may return before that."""
    place, found = Variable(fn, PTR), fn.label()
    key_hash, keys = _hash(fn, key, unsure), layouts.DICT_KEYS.get(mapping)
    kind = layouts.KEYS_KIND.get(keys)
    has_hashes = kind.eq(layouts.GENERAL_KEYS)
    if key.form == "object":
        fn.jump_if(kind.eq(layouts.SPLIT_KEYS), unsure, rare=True)
    else:
        fn.jump_if(~has_hashes, missing, rare=True)
    log_size, log_bytes = (each.get(keys).to(I64) for each in (layouts.KEYS_LOG_SIZE, layouts.KEYS_LOG_BYTES))
    one, indices, log_width = fn.const(I64, 1), keys + layouts.KEYS_INDICES, log_bytes - log_size
    entries, spare_bits = indices + (one << log_bytes), 64 - (fn.const(I64, 8) << log_width)

    def visit(at: Value) -> None:
        # One load serves indices of all four widths. What it reads past a narrow one is still part of the keys.
        index = fn.emit(I64, f"load i64, {indices + (at << log_width)}, align 1") << spare_bits >> spare_bits
        with fn.when(index.eq(layouts.NO_INDEX)):
            if fill:
                fill(Vacancy(key_hash, indices + (at << log_width), spare_bits))
            fn.jump(missing)
        with fn.when(index >= 0):
            entry = entries + index * 24
            key_place, hash_place = entry + 8, entry
            if key.form == "object":
                key_place = has_hashes.select(key_place, entries + index * 16)
                hash_place = has_hashes.select(entry, key_place.load(PTR) + STR_HASH.offset)
            with fn.when(hash_place.load(I64).eq(key_hash)):
                _match(fn, key_place.load(PTR), key, unsure)
                place.set(key_place + 8)
                fn.jump(found)

    probe_sequence(fn, key_hash, (one << log_size) - 1, visit)
    fn.start(found)
    return place.get()


def find_in_set(
    fn: Function, members: Value, key: Passed, missing: str, unsure: str, fill: Callable[[Vacancy], None] | None = None
) -> Value:
    """Returns the address of the key's entry, or else jumps to one of the labels. `fill` may return before that."""
    found, place, deleted = fn.label(), Variable(fn, PTR), fn.variable(fn.const(PTR, 0))
    key_hash, mask, table = _hash(fn, key, unsure), layouts.SET_MASK.get(members), layouts.SET_TABLE.get(members)

    def visit(first: Value) -> None:
        last = first + layouts.SET_RUN
        with fn.loop(first, (last <= mask).select(last, first) + 1) as at:
            entry = table + at * layouts.SET_ENTRY_BYTES
            stored, stored_hash = layouts.SET_KEY.get(entry), layouts.SET_HASH.get(entry)
            with fn.when(stored.eq(0)):
                if fill:
                    fill(Vacancy(key_hash, deleted.get().eq(0).select(entry, deleted.get()), fn.const(I64, 0)))
                fn.jump(missing)
            with fn.when(stored_hash.eq(key_hash)):
                _match(fn, stored, key, unsure)
                place.set(entry)
                fn.jump(found)
            if fill:
                deleted.set(stored_hash.eq(layouts.DELETED_HASH).select(entry, deleted.get()))

    probe_sequence(fn, key_hash, mask, visit)
    fn.start(found)
    return place.get()
