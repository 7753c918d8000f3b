"""Compares the facts in `layouts.py` with live objects. Each test comes before those that follow its pointer."""

import ctypes
import functools
import gc
import sys
import types
from collections import deque
from collections.abc import Iterator
from typing import Any

import numpy as np

from sot_kernels.backends.native.objects import layouts
from sot_kernels.backends.native.objects.layouts import word
from sot_kernels.backends.native.runtime.records import Field
from sot_kernels.ir.primitives import DTYPES

_WORD = 2**64
_SLOT_NUMBERS = {layouts.TYPE_HASH: 59, layouts.TYPE_COMPARE: 67, layouts.TYPE_NEW: 65}  # For `PyType_GetSlot`.
_NEXT_SLOT, _HASH_SLOT, _TAKES_ONE_ARGUMENT = 63, 59, 0x08


def _read(address: int, field: Field) -> int:
    data = ctypes.string_at(address + field.offset, field.type.bits // 8)
    return int.from_bytes(data, sys.byteorder, signed=field.type.kind == "i")


@functools.cache
def knows_public_layouts() -> bool:
    """Returns whether native code can run at all."""

    class Slotted:
        __slots__ = ("first", "second")

    items, slotted = [None, Slotted, None], Slotted()
    slotted.second, cell = items, types.CellType(items)  # type: ignore[attr-defined]
    sized = items, (1, 2, 3), dict.fromkeys("abc"), deque("abc"), "abc", b"abc", set("abc"), frozenset("abc")
    return (
        all(_read(id(each), layouts.LENGTHS[type(each)]) == 3 for each in sized)
        and _read(id(items), layouts.COUNT) == 4
        and _read(id(items), layouts.LIST_CAPACITY) * 8 == items.__sizeof__() - list.__basicsize__
        and word(_read(id(items), layouts.LIST_ITEMS) + 8) == id(Slotted)
        and word(id(cell) + layouts.CELL_CONTENTS) == id(items)
        and word(id(slotted) + layouts.slot_offset(vars(Slotted)["second"])) == id(items)
        and _read(id(tuple), layouts.TYPE_BASIC_SIZE) == tuple.__basicsize__
        and _read(id(tuple), layouts.TYPE_FLAGS) == tuple.__flags__
        and all(_read(id(tuple), field) == layouts.slot_of(tuple, number) for field, number in _SLOT_NUMBERS.items())
        and _read(id(enumerate), layouts.TYPE_NEXT) == layouts.slot_of(enumerate, _NEXT_SLOT)
        and _knows_builtins()
        and all(map(_is_bare_number, DTYPES))
    )


def _knows_builtins() -> bool:
    items: list[object] = []
    bound = items.append
    definition = _read(id(bound), layouts.FUNCTION_DEFINITION)
    return (
        _read(id(bound), layouts.FUNCTION_SELF) == id(items)
        and _read(id(list.append), layouts.DESCRIPTOR_CLASS) == id(list)
        and _read(id(list.append), layouts.METHOD_DEFINITION) == definition
        and _read(definition, layouts.DEFINITION_FLAGS) == _TAKES_ONE_ARGUMENT
        and _read(id(tuple.__hash__), layouts.SLOT_CODE) == layouts.slot_of(tuple, _HASH_SLOT)
    )


def _is_bare_number(dtype: np.dtype[Any]) -> bool:
    """Returns whether a NumPy scalar is only a header and its value, so that `_PyObject_New` can make one."""
    cls = dtype.type
    return not cls.__flags__ & layouts.IS_COLLECTED and cls.__basicsize__ == layouts.NUMBER + max(dtype.itemsize, 8)


@functools.cache
def knows_private_layouts() -> bool:
    """Returns whether native code may look inside ints, strs, dicts, sets and instances."""
    probes = _knows_ints, _knows_strs, _knows_tables, _knows_deletions, _knows_instances, _knows_versions
    return sys.byteorder == "little" and all(probe() for probe in probes)


def has_combined_dict(obj: object) -> bool:
    """Returns whether an instance has a dict with keys of its own, as a deep copy has before CPython 3.13."""
    if not knows_private_layouts() or not _read(id(type(obj)), layouts.TYPE_FLAGS) & layouts.HAS_MANAGED_DICT:
        return False
    mapping = _read(id(obj), layouts.INSTANCE_DICT)
    return mapping != 0 and not mapping & 1 and _read(mapping, layouts.DICT_VALUES) == 0


def _knows_ints() -> bool:
    def header(digits: int, sign: int) -> int:
        return digits * 8 + 1 - sign if layouts.INT_HAS_TAG else digits * sign

    short, long, shared = 123456, -(5 << layouts.DIGIT_BITS | 7), layouts.SHARED_INTS
    edges = shared.start - 1, shared.start, shared.stop - 1, shared.stop
    return (
        [_read(id(each), layouts.INT_HEADER) for each in (short, long)] == [header(1, 1), header(2, -1)]
        and [_read(id(long), digit) for digit in layouts.INT_DIGITS] == [7, 5]
        and [int(str(each)) is int(str(each)) for each in edges] == [False, True, True, False]
        and sys.hash_info.modulus == 2**61 - 1
    )


def _knows_strs() -> bool:
    cases = ("abc", layouts.ASCII_FORM, layouts.ASCII_TEXT), ("ab\xe9", layouts.LATIN_FORM, layouts.LATIN_TEXT)
    return all(
        hash(text) == _read(id(text), layouts.STR_HASH)
        and _read(id(text), layouts.STR_STATE) & layouts.STR_FORM == form
        and ctypes.string_at(id(text) + start, 3) == text.encode("latin-1")
        for text, form, start in cases
    )


def _tuple_hash(items: tuple[object, ...]) -> int:
    first, second, total = layouts.TUPLE_PRIMES
    for item in items:
        total = (total + hash(item) * second) % _WORD
        total = (total << 31 | total >> 33) * first % _WORD
    return (total + (len(items) ^ layouts.TUPLE_LENGTH_SALT)) % _WORD


def _positions(key: object, mask: int) -> Iterator[int]:
    """Yields the first few places at which a table may hold the key."""
    perturbation = hash(key) % _WORD
    at = perturbation & mask
    for _ in range(32):
        yield at
        perturbation >>= layouts.PERTURB_SHIFT
        at = at * 5 + perturbation + 1 & mask


def _index_in(keys: int, key: object) -> int | None:
    """Searches keys whose indices are single bytes, as native code would."""
    size, indices = 1 << _read(keys, layouts.KEYS_LOG_SIZE), keys + layouts.KEYS_INDICES
    stride, start = (24, 8) if _read(keys, layouts.KEYS_KIND) == layouts.GENERAL_KEYS else (16, 0)
    if size != 1 << _read(keys, layouts.KEYS_LOG_BYTES):
        return None
    for at in _positions(key, size - 1):
        index = ctypes.c_int8.from_address(indices + at).value
        if not 0 <= index < _read(keys, layouts.KEYS_COUNT):
            break
        if word(indices + size + stride * index + start) == id(key):
            return index
    return None


def _is_in_set(members: set[int], key: int) -> bool:
    mask, table = _read(id(members), layouts.SET_MASK), _read(id(members), layouts.SET_TABLE)
    for first in _positions(key, mask):
        for at in range(first, first + 1 + layouts.SET_RUN * (first + layouts.SET_RUN <= mask)):
            entry = table + at * layouts.SET_ENTRY_BYTES
            if (stored := _read(entry, layouts.SET_KEY)) in (0, id(key)):
                return stored != 0 and _read(entry, layouts.SET_HASH) == hash(key)
    return False


def _knows_tables() -> bool:
    colliding = [1000 + 128 * step for step in range(12)]
    numbers, names, members = dict.fromkeys(colliding), dict.fromkeys(("a", "b")), set(colliding)
    return (
        _tuple_hash((3, -7)) == hash((3, -7)) % _WORD
        and dict.__basicsize__ == layouts.DICT_VALUES.offset + 8
        and _read(id(numbers), layouts.DICT_VALUES) == 0
        and _read(id(numbers), layouts.DICT_TAG) & layouts.WATCHER_BITS == 0
        and gc.is_tracked(numbers) == (_read(id(numbers), layouts.GC_NEXT) != 0)
        and gc.is_tracked(numbers) != layouts.DICTS_MAY_BE_UNTRACKED
        and all(
            _index_in(_read(id(each), layouts.DICT_KEYS), key) == index
            for each in (numbers, names)
            for index, key in enumerate(each)
        )
        and _read(id(members), layouts.SET_MASK) == 31
        and all(_is_in_set(members, key) for key in colliding)
        and _read(id(members), layouts.SET_FILL) == len(members)
        and _read(_read(id(names), layouts.DICT_KEYS), layouts.KEYS_ROOM) == 3
    )


def deleted_key() -> int:
    """Returns the address that a set's deleted entries have for a key."""
    members = {0}
    members.remove(0)
    return _read(_read(id(members), layouts.SET_TABLE), layouts.SET_KEY)


def _knows_deletions() -> bool:
    members = set(range(5))  # Its table has 32 entries, so that a search goes through them in a row.
    members.remove(1)
    members.remove(3)
    members.add(32)
    first_deleted = _read(id(members), layouts.SET_TABLE) + layouts.SET_ENTRY_BYTES
    return (
        list(members) == [0, 2, 32, 4]
        and _read(id(members), layouts.SET_FILL) == 5
        and _read(first_deleted, layouts.SET_HASH) == layouts.DELETED_HASH
        and _read(first_deleted, layouts.SET_KEY) == deleted_key()
    )


def _values_of(obj: object) -> int:
    """Returns the address of an instance's first value, or 0."""
    if layouts.VALUES_PLACE == "apart":
        return _read(id(obj), layouts.INSTANCE_VALUES)
    if layouts.VALUES_PLACE == "tagged":
        return tagged + 1 if (tagged := _read(id(obj), layouts.INSTANCE_DICT)) & 1 else 0
    start = id(obj) + type(obj).__basicsize__ + layouts.VALUES_HEADER_BYTES
    return start if type(obj).__flags__ & layouts.HAS_EMBEDDED_VALUES and _read(start, layouts.VALUES_ARE_VALID) else 0


def _insertion_order(array: int) -> bytes:
    count = _read(array, layouts.VALUES_COUNT)
    if layouts.VALUES_PLACE == "embedded":
        return ctypes.string_at(array + 8 * _read(array, layouts.VALUES_CAPACITY), count)
    return ctypes.string_at(array + layouts.VALUES_COUNT.offset - count, count)[::-1]


def _knows_instances() -> bool:
    cls: Any = type("Probe", (), {})
    first, second = cls(), cls()
    first.a, first.b = 1, 2
    second.b, second.a = cls, first
    if not cls.__flags__ & layouts.HAS_MANAGED_DICT:
        return False
    mapping = vars(first)
    if _read(id(first), layouts.INSTANCE_DICT) != id(mapping):
        return False
    keys, split, array = (
        _read(id(mapping), layouts.DICT_KEYS),
        _read(id(mapping), layouts.DICT_VALUES),
        _values_of(second),
    )
    return (
        keys == _read(id(cls), layouts.CLASS_KEYS)
        and _read(keys, layouts.KEYS_KIND) == layouts.SPLIT_KEYS
        and 1 << _read(keys, layouts.KEYS_LOG_SIZE) == layouts.SHARED_KEYS_SIZE
        and _index_in(keys, "b") == 1
        and 0 not in (split, array)
        and word(split + layouts.VALUES_HEADER_BYTES + 8) == id(mapping["b"])
        and (word(array), word(array + 8)) == (id(first), id(cls))
        and _insertion_order(array) == bytes([1, 0])
    )


def _knows_versions() -> bool:
    cls: Any = type("Probe", (), {})
    versions = []
    for value in range(2):
        cls.member = value
        versions.append(_read(id(cls), layouts.CLASS_VERSION))
        if cls.member == value:  # A look-up gives the class a version.
            versions.append(_read(id(cls), layouts.CLASS_VERSION))
    return versions[2] == 0 < versions[1] < versions[3]
