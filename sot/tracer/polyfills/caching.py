"""Calls of a function under `functools.lru_cache` or `functools.cache`, on the real cache."""

from typing import Any

from sot.frontend import lru_caches
from sot.tracer.polyfills.marks import resumable
from sot.tracer.polyfills.primitives import is_absent, item_of, lookup
from sot.tracer.polyfills.vectorizing import is_traced
from sot_kernels.ir.ops import OPS


def tally(wrapper: Any, counter: str) -> None:
    """Adds one to the wrapper's "hits" or "misses"."""
    OPS["tally"].reference(wrapper, lru_caches.offsets()[counter])


@resumable
def call_unbounded(wrapper: Any, cache: dict[Any, Any], key: Any, function: Any, args: tuple[Any, ...]) -> Any:
    if not is_traced():
        return wrapper(*args)
    found = lookup(cache, key)
    if not is_absent(found):
        result = item_of(found)
        del found
        tally(wrapper, "hits")
        return result
    del found
    tally(wrapper, "misses")
    result = function(*args)
    cache[key] = result
    return result
