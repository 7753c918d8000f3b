"""Where CPython keeps the parts of its objects. `probes.py` compares these facts with live objects."""

import ctypes
import sys
import types
from collections import deque

from sot_kernels.backends.native.llvm.values import I32, I64, PTR, U8, Type
from sot_kernels.backends.native.runtime.records import Field

U32 = Type("u", 32)
_VERSION = sys.version_info[:2]

# The public part, which C extensions rely on too. No native code runs on a build that differs here.
HAS_IMMORTALS = _VERSION >= (3, 12)  # Their counts have a negative low half.
COUNT = Field(0, I32 if _VERSION >= (3, 14) else I64)  # As wide as CPython reads it, or that read would stall.
TYPE, SIZE = Field(8, PTR), Field(16)
LIST_ITEMS, LIST_CAPACITY = Field(24, PTR), Field(32)
TUPLE_ITEMS = tuple.__basicsize__
NUMBER = 16  # The value of a float or of a NumPy scalar.
CELL_CONTENTS = 16
LENGTHS: dict[type, Field] = {
    **dict.fromkeys((list, tuple, dict, deque, str, bytes), SIZE),
    **dict.fromkeys((set, frozenset), Field(24)),
}
TYPE_BASIC_SIZE, TYPE_FLAGS = Field(32), Field(168)
TYPE_HASH, TYPE_COMPARE, TYPE_NEW = Field(120, PTR), Field(200, PTR), Field(312, PTR)
TYPE_NEXT, IS_ABSTRACT = Field(224, PTR), 1 << 20
# A builtin function and a method's descriptor point to a definition. The descriptor of a slot points to the code.
FUNCTION_DEFINITION, FUNCTION_SELF = Field(16, PTR), Field(24, PTR)
DESCRIPTOR_CLASS, METHOD_DEFINITION, SLOT_CODE = Field(16, PTR), Field(40, PTR), Field(48, PTR)
DEFINITION_CODE, DEFINITION_FLAGS = Field(8, PTR), Field(16, I32)
BYTES_DATA = bytes.__basicsize__ - 1
IS_COLLECTED, HAS_SIZE = 1 << 14, 0x1F << 25  # A type's flags. The second are for lists, tuples, bytes, strs and dicts.
_DESCRIPTOR_MEMBER, _MEMBER_KIND, _MEMBER_OFFSET, _OBJECT_MEMBER = 40, 8, 16, 16

# All the rest is private. On a build that differs there, the code calls the C API instead.

# An int has a header and 30-bit digits. The header is the signed number of digits, or else a tag:
# that number times 8, plus 0 for a positive int, 1 for zero and 2 for a negative one.
INT_HAS_TAG = _VERSION >= (3, 12)
INT_HEADER, INT_DIGITS, DIGIT_BITS = Field(16), (Field(24, U32), Field(28, U32)), 30
SHARED_INTS = range(-5, 1025 if _VERSION >= (3, 15) else 257)  # CPython has one object for each.

STR_HASH, STR_STATE = Field(24), Field(32, U8)  # The hash is -1 until it is first needed.
STR_FORM, ASCII_FORM, LATIN_FORM = 0x7C, 0x64, 0x24  # Bits of the state: bytes per character, compact, ASCII.
ASCII_TEXT, LATIN_TEXT = (40, 56) if _VERSION >= (3, 12) else (48, 72)

# A dict's keys are a header, a hash table of indices, and then the entries. An entry is a hash, a key and a value, but
# has no hash if all keys are strs. A *split* dict shares such keys with others, and has an array of values to itself.
DICT_TAG, DICT_KEYS, DICT_VALUES = Field(24), Field(32, PTR), Field(40, PTR)
WATCHER_BITS = 0xFF if _VERSION >= (3, 12) else 0
TAG_HAS_VERSION, VERSION_STEP = _VERSION < (3, 14), 1 << 12
DICTS_MAY_BE_UNTRACKED, GC_NEXT = _VERSION < (3, 14), Field(-16)  # That is zero in an untracked object.
KEYS_LOG_SIZE, KEYS_LOG_BYTES, KEYS_KIND, KEYS_INDICES = Field(8, U8), Field(9, U8), Field(10, U8), 32
KEYS_SHAPE, SHAPE_BITS = Field(8, U32), 0xFFFFFF  # Those three together.
KEYS_VERSION, KEYS_ROOM = Field(12, U32), Field(16)  # A new key resets the first, and takes one from the second.
KEYS_COUNT = Field(24)  # Of the entries, with the deleted ones.
GENERAL_KEYS, SPLIT_KEYS = 0, 2
NO_INDEX = -1  # A deleted entry leaves -2.
SHARED_KEYS_SIZE = 64  # Each of their indices is one byte.
PERTURB_SHIFT = 5

SET_MASK, SET_TABLE, SET_RUN = Field(32), Field(40, PTR), 9  # So many entries after the first are tried in a row.
SET_FILL = Field(16)  # The number of entries, with the deleted ones. The table grows when it is three fifths full.
DELETED_HASH = -1  # A new key takes the last deleted entry that its search has passed.
SET_KEY, SET_HASH, SET_ENTRY_BYTES = Field(0, PTR), Field(8), 16

TUPLE_PRIMES = 11400714785074694791, 14029467366897019727, 2870177450012600261  # Of xxHash.
TUPLE_LENGTH_SALT, TUPLE_HASH_FOR_ERROR = TUPLE_PRIMES[2] ^ 3527539, 1546275796

# An instance starts with an array of values for its class's shared keys, and gets a dict only if one is asked for.
HAS_MANAGED_DICT, HAS_EMBEDDED_VALUES = 1 << 4, 1 << 2  # A type's flags.
INSTANCE_DICT, INSTANCE_VALUES = Field(-24, PTR), Field(-32, PTR)
# The array has a pointer of its own, or takes the dict's with 1 subtracted, or follows the instance.
VALUES_PLACE = "apart" if _VERSION < (3, 12) else "tagged" if _VERSION < (3, 13) else "embedded"
VALUES_HEADER_BYTES = 8 if VALUES_PLACE == "embedded" else 0
# These count from the first value. The order of insertion runs down from the count, or else up from the array's end.
VALUES_CAPACITY, VALUES_ARE_VALID = Field(-8, U8), Field(-5, U8)
VALUES_COUNT = Field(-7 if VALUES_PLACE == "embedded" else -2, U8)
CLASS_VERSION = Field(384, U32)  # No two classes ever have the same, except for 0.
# It follows the name, the slots and the qualified name, which end a class's tables of methods.
CLASS_KEYS = Field({(3, 11): 872, (3, 12): 880, (3, 13): 880, (3, 14): 880}.get(_VERSION, 888), PTR)


def word(address: int) -> int:
    return ctypes.c_int64.from_address(address).value


def slot_of(cls: type, number: int) -> int | None:
    """Returns the address of one of a class's C functions, by its number in the stable ABI."""
    signature = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_int)
    address: int | None = signature(("PyType_GetSlot", ctypes.pythonapi))(cls, number)
    return address


def slot_offset(detail: object) -> int:
    """Returns where a cell keeps its contents, or an instance the member of its `__slots__` with this descriptor."""
    if detail is types.CellType:
        return CELL_CONTENTS
    assert type(detail) is types.MemberDescriptorType
    member = word(id(detail) + _DESCRIPTOR_MEMBER)
    assert ctypes.c_int.from_address(member + _MEMBER_KIND).value == _OBJECT_MEMBER
    return word(member + _MEMBER_OFFSET)
