"""Tells where an instance keeps its attributes. Asking for its `__dict__` would make it slower for good."""

import ctypes
import functools

from sot.frontend.versions import SUPPORTED

_MANAGED_DICT = 1 << 4  # A flag of classes whose instances get a real dict only when one is asked for.
_WORD = 8
_DICT_OFFSET = -3 * _WORD

_word_at = ctypes.c_size_t.from_address


def has_lazy_dict(cls: type) -> bool:
    """Whether `storage_of` works on instances of the class."""
    return bool(type.__getattribute__(cls, "__flags__") & _MANAGED_DICT) and _layout_is_known()


def storage_of(instance: object) -> int:
    """Returns the id of the instance's dict if it has one, and otherwise its own."""
    address = _word_at(id(instance) + _DICT_OFFSET).value
    return address if address and not address & 1 else id(instance)  # An odd address is that of a plain array.


@functools.cache
def _layout_is_known() -> bool:
    instance = type("Probe", (), {})()
    if not SUPPORTED or ctypes.sizeof(ctypes.c_void_p) != _WORD or storage_of(instance) != id(instance):
        return False
    return id(vars(instance)) == storage_of(instance)
