"""CPython's version tag of a class, which changes whenever the class or one of its bases does."""

import contextlib
import ctypes
import functools

_TAG_OFFSET = 48 * ctypes.sizeof(ctypes.c_void_p)
_NO_TAG = ctypes.c_uint(0)


def version_tag(cls: type) -> ctypes.c_uint:
    """A live cell, to be read only while the class is alive. Zero means that the class has no tag just now."""
    return _cell(cls) if _tags_work() else _NO_TAG


def assign_tag(cls: type) -> None:
    """A look-up makes CPython give the class a tag."""
    with contextlib.suppress(AttributeError):
        type.__getattribute__(cls, "no such attribute")


def _cell(cls: type) -> ctypes.c_uint:
    return ctypes.c_uint.from_address(id(cls) + _TAG_OFFSET)


@functools.cache
def _tags_work() -> bool:
    base = type("Base", (), {})
    derived = type("Derived", (base,), {})
    assign_tag(derived)
    before = _cell(derived).value
    base.changed = True  # type: ignore[attr-defined]
    cleared = _cell(derived).value
    assign_tag(derived)
    return cleared == 0 and 0 != before != _cell(derived).value != 0
