"""Emits the inline code that finds an attribute where it was last time, and the code that notes where that was.

Each node has a *cache*. For an instance with values of its own, that holds the class's version and the value's offset,
or else the number of shared keys at a time when the name was not among them. For a combined dict it holds the shape of
the keys and the name's offset in them, which is a guess that the inline code checks. A miss is a jump to a label.
"""

from sot_kernels.backends.native.llvm.values import I64, PTR, Value
from sot_kernels.backends.native.objects import layouts
from sot_kernels.backends.native.objects.layouts import CLASS_VERSION, INSTANCE_DICT, TYPE, U32, VALUES_PLACE
from sot_kernels.backends.native.runtime.records import Field

_WORDS = [Field(layouts.BYTES_DATA + 4 * at, U32) for at in range(6)]
_FOUND_IN, _VALUE_OFFSET, _ABSENT_FROM, _KEY_COUNT, _SHAPE, _KEY_OFFSET = _WORDS
_PLAIN_SIZE = object.__basicsize__  # Embedded values are cached only for instances with no other members.


def new_cache() -> bytes:
    """Returns an object for native code to write in, which nothing else may use."""
    return bytes(bytearray(b"\xff" * 4 * len(_WORDS)))


def is_managed(obj: Value) -> Value:
    """Returns whether an instance has its dict, or its values, where `layouts.py` says."""
    return (layouts.TYPE_FLAGS.get(TYPE.get(obj)) & layouts.HAS_MANAGED_DICT).ne(0)


def own_values(obj: Value, other: str, is_cached: bool = False) -> Value:
    """Returns the array of a managed instance, or jumps to the label if a dict has taken its place.

    An embedded array may serve a dict as well.
    """
    fn = obj.fn
    if VALUES_PLACE == "apart":
        fn.jump_if((array := layouts.INSTANCE_VALUES.get(obj)).eq(0), other, rare=is_cached)
        return array
    if VALUES_PLACE == "tagged":
        fn.jump_if(((tagged := INSTANCE_DICT.get(obj)).to(I64) & 1).eq(0), other, rare=is_cached)
        return tagged + 1
    if not is_cached:
        fn.jump_if((layouts.TYPE_FLAGS.get(TYPE.get(obj)) & layouts.HAS_EMBEDDED_VALUES).eq(0), other)
    size = _PLAIN_SIZE if is_cached else layouts.TYPE_BASIC_SIZE.get(TYPE.get(obj))
    array = obj + (size + layouts.VALUES_HEADER_BYTES)
    fn.jump_if(layouts.VALUES_ARE_VALID.get(array).eq(0), other, rare=is_cached)
    return array


def own_place(obj: Value, cache: Value, miss: str) -> Value:
    """Returns the address of an attribute's value, which may be null."""
    obj.fn.jump_if(CLASS_VERSION.get(TYPE.get(obj)).ne(_FOUND_IN.get(cache)), miss, rare=True)
    return own_values(obj, miss, is_cached=True) + _VALUE_OFFSET.get(cache).to(I64)


def check_absent(obj: Value, cache: Value, miss: str) -> None:
    """Goes on if the instance surely lacks the attribute."""
    fn, cls = obj.fn, TYPE.get(obj)
    fn.jump_if(CLASS_VERSION.get(cls).ne(_ABSENT_FROM.get(cache)), miss, rare=True)
    fn.jump_if(_key_count(cls).ne(_KEY_COUNT.get(cache)), miss, rare=True)
    own_values(obj, miss, is_cached=True)


def place_in_dict(obj: Value, name: Value, cache: Value, miss: str) -> Value:
    """Returns the address of an attribute's value in a combined dict. An unused entry has no key."""
    fn = obj.fn
    fn.jump_if(~is_managed(obj), miss, rare=True)
    fn.jump_if((mapping := INSTANCE_DICT.get(obj)).eq(0), miss, rare=True)
    if VALUES_PLACE == "tagged":
        fn.jump_if((mapping.to(I64) & 1).ne(0), miss, rare=True)
    keys = layouts.DICT_KEYS.get(mapping)
    fn.jump_if(_shape(keys).ne(_SHAPE.get(cache)), miss, rare=True)
    key_place = keys + _KEY_OFFSET.get(cache).to(I64)
    fn.jump_if(key_place.load(PTR).ne(name), miss, rare=True)
    return key_place + 8


def find(obj: Value, name: Value, cache: Value, in_dict: bool, miss: str) -> tuple[Value, Value]:
    """Returns the address of an attribute that the instance has, and its value."""
    if in_dict:
        place = place_in_dict(obj, name, cache, miss)
        return place, place.load(PTR)
    place = own_place(obj, cache, miss)
    obj.fn.jump_if((value := place.load(PTR)).eq(0), miss, rare=True)
    return place, value


def check_unwatched(obj: Value, in_dict: bool, miss: str) -> None:
    """Goes on if nobody needs to hear that an attribute's number is overwritten. A place must have been found."""
    if layouts.WATCHER_BITS and (in_dict or VALUES_PLACE == "embedded"):
        mapping = INSTANCE_DICT.get(obj)
        with obj.fn.when(mapping.ne(0)):
            obj.fn.jump_if((layouts.DICT_TAG.get(mapping) & layouts.WATCHER_BITS).ne(0), miss, rare=True)


def check_no_dict(obj: Value, other: str) -> None:
    """Goes on if an instance's own values are not those of a dict too."""
    if VALUES_PLACE == "embedded":
        obj.fn.jump_if(INSTANCE_DICT.get(obj).ne(0), other, rare=True)


def _key_count(cls: Value) -> Value:
    return layouts.KEYS_COUNT.get(layouts.CLASS_KEYS.get(cls)).to(U32)


def _shape(keys: Value) -> Value:
    return layouts.KEYS_SHAPE.get(keys) & layouts.SHAPE_BITS


def note_own(cache: Value, obj: Value, index: Value | None) -> None:
    """Takes a cache or null, and the name's index in the shared keys, if it has one."""
    fn, cls = obj.fn, TYPE.get(obj)
    version = CLASS_VERSION.get(cls)
    is_wanted = cache.ne(0) & version.ne(0)
    if VALUES_PLACE == "embedded":
        is_wanted &= layouts.TYPE_BASIC_SIZE.get(cls).eq(_PLAIN_SIZE)
    with fn.when(is_wanted):
        if index is None:
            _ABSENT_FROM.set(cache, version)
            _KEY_COUNT.set(cache, _key_count(cls))
        else:
            _FOUND_IN.set(cache, version)
            _VALUE_OFFSET.set(cache, index.to(U32) * 8)


def note_in_dict(cache: Value, mapping: Value, place: Value) -> None:
    """Takes a cache or null, and the address of a value in a dict whose keys are all strs."""
    keys = layouts.DICT_KEYS.get(mapping)
    with cache.fn.when(cache.ne(0) & layouts.DICT_VALUES.get(mapping).eq(0)):
        _SHAPE.set(cache, _shape(keys))
        _KEY_OFFSET.set(cache, (place.to(I64) - keys.to(I64) - 8).to(U32))
