"""Finds the fields of the objects that `functools.lru_cache` makes, which CPython does not declare."""

import ctypes
import functools
import gc
from typing import Any

WRAPPER: type = type(functools.cache(len))
_WORD = ctypes.sizeof(ctypes.c_ssize_t)


def _words(wrapper: object) -> list[int]:
    return list((ctypes.c_ssize_t * (WRAPPER.__basicsize__ // _WORD)).from_address(id(wrapper)))


@functools.cache
def offsets() -> dict[str, int]:
    """Returns where the fields lie, or nothing if a sample does not behave as the tracer expects."""
    if WRAPPER.__module__ != "functools":
        return {}
    sample, typed, bounded = (functools.lru_cache(*each)(slice) for each in ((None,), (None, True), (77,)))
    for args in [(1,), ("a",), (2.5,), (1, 2), (3,)] * 3 + [(1,)]:
        sample(*args)
    keys = [1, "a", (2.5,), (1, 2), 3]
    caches = [each for each in gc.get_referents(sample) if type(each) is dict and list(each) == keys]
    words = _words(sample)
    marks = {"function": id(slice), "cache": id(caches[0]) if caches else 1, "hits": 11, "misses": 5}
    if not caches or any(words.count(mark) != 1 for mark in marks.values()) or _words(bounded).count(77) != 1:
        return {}
    found = {name: words.index(mark) for name, mark in marks.items()} | {"limit": _words(bounded).index(77)}
    found["typed"] = found["cache"] - 1
    is_as_expected = (words[found["typed"]], _words(typed)[found["typed"]], words[found["limit"]]) == (0, 1, -1)
    return {name: at * _WORD for name, at in found.items()} if is_as_expected else {}


def held(wrapper: object, name: str) -> Any:
    """Returns the wrapper's "function" or its "cache"."""
    return ctypes.py_object.from_address(id(wrapper) + offsets()[name]).value


def policy(wrapper: object) -> str:
    """Returns "unbounded" or "bounded", or "other" if it keeps nothing or tells the arguments' types apart."""
    typed, limit = (ctypes.c_ssize_t.from_address(id(wrapper) + offsets()[name]).value for name in ("typed", "limit"))
    return "other" if typed or not limit else "unbounded" if limit < 0 else "bounded"
