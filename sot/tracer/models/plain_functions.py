"""The standard library's Python functions that only compute, and are better called from the graph than traced."""

import functools
import math
import re
import types
from typing import Any

from sot.frontend import NULL
from sot.tracer.calls import LIBRARY_MODELS, Untraceable, call, fallback, models
from sot.tracer.live import boxing, calls, looking
from sot.tracer.models import plain_calls
from sot.tracer.models.plain_table import Effect
from sot.tracer.polyfills import builtins, iterators, library
from sot.tracer.trace import Trace
from sot.tracer.values import Input, Made, Value, is_constant, peek
from sot_kernels.arrays.trapping import refusing_warnings
from sot_kernels.errors import NeedsConstant

_STATISTICS = (
    "mean fmean geometric_mean harmonic_mean median median_low median_high mode multimode quantiles variance pvariance "
    "stdev pstdev covariance correlation"
)
_LAZY = types.GeneratorType, iterators.Map
# For each function of `re`, how many arguments come between the pattern and the flags.
_SEARCHES = {"match": 1, "fullmatch": 1, "search": 1, "findall": 1, "finditer": 1, "split": 1, "sub": 2, "subn": 2}
_SEARCHES["prefixmatch"] = 1  # The true name of `match` from Python 3.15.


def _called(t: Trace, function: Value, /, *args: Value, **kwargs: Value) -> Value:
    return plain_calls.call_plain(t.pin(function), Effect.SLOW, t, *args, **kwargs)


def _statistic(t: Trace, function: Value, /, *args: Value, **kwargs: Value) -> Value:
    """Most of them work with fractions, so tracing one would only waste time."""
    result, name = _called(t, function, *args, **kwargs), peek(function).__name__
    if result is NULL and not name.startswith(("fmean", "median")):
        raise Untraceable(f"statistics.{name}")
    return result


def _compiled(t: Trace, pattern: Value, flags: Value) -> Value:
    """Returns the compiled pattern, or NULL unless it is a constant."""
    if t.type_of(pattern) is re.Pattern:
        return pattern if type(flags) is int and not flags else NULL
    pattern, flags = t.resolve(pattern), t.resolve(flags)
    if t.type_of(pattern) not in (str, bytes) or not is_constant(peek(pattern)):
        return NULL
    if type(flags) is Input and t.type_of(flags) is re.RegexFlag:
        flags = t.constant(t.inputs.read(int.__int__(flags.value), "{}({})", int.__int__, flags, derived=True))
    if type(flags) is not int or flags & re.DEBUG:
        return NULL
    try:
        with refusing_warnings():
            return boxing.as_ref(t, re.compile(t.constant(pattern), flags))
    except (re.error, ValueError, OverflowError, RecursionError):
        return NULL


def _search(name: str, t: Trace, _: Value, /, *args: Value, flags: Value = 0, **kwargs: Value) -> Value:
    count = _SEARCHES.get(name, 0)
    if len(args) == count + 2 and name not in ("split", "sub", "subn") and type(flags) is int and not flags:
        args, flags = args[:-1], args[-1]
    if len(args) != count + 1 or kwargs.keys() - {"count", "maxsplit"} or not plain_calls.is_wanted(t, *args):
        return NULL
    if (name == "compile" and kwargs) or (pattern := _compiled(t, args[0], flags)) is NULL:
        return NULL
    return pattern if name == "compile" else call(t, getattr(re.Pattern, name), pattern, *args[1:], **kwargs)


def _find_each(t: Trace, /, *args: Value, **kwargs: Value) -> Value:
    scanner = plain_calls.call_plain(re.Pattern.scanner, Effect.NONE, t, *args, **kwargs)  # type: ignore[attr-defined]
    return NULL if scanner is NULL else call(t, library.Matches, t.resolve(scanner))


def _exact_sum(t: Trace, /, *args: Value, **kwargs: Value) -> Value:
    if len(args) != 1 or kwargs or t.type_of(args[0]) in (list, tuple):
        return plain_calls.call_plain(math.fsum, Effect.NONE, t, *args, **kwargs)
    return call(t, library.exact_sum, *args) if plain_calls.is_wanted(t, *args) else NULL


def _collected(function: Any, t: Trace, /, *args: Value, **kwargs: Value) -> Value:
    """`bytes` or `bytearray`, which may be given a generator."""
    result = plain_calls.call_plain(function, Effect.NONE, t, *args, **kwargs)
    is_lazy = len(args) == 1 and type(args[0]) is Made and args[0].cls in _LAZY
    if result is NULL and is_lazy and not kwargs and plain_calls.is_wanted(t):
        return call(t, library.from_bytes, function, *args)
    return result


def _join_bytes(t: Trace, /, *args: Value, **kwargs: Value) -> Value:
    if len(args) == 2 and not kwargs and type(args[1]) is Made and args[1].cls in _LAZY:
        return call(t, builtins.then, list, bytes.join, args[1], args[0])
    return plain_calls.call_plain(bytes.join, Effect.NONE, t, *args, **kwargs)


def _extremes(t: Trace, function: Value, /, *args: Value, **kwargs: Value) -> Value:
    if len(args) not in (2, 3) or kwargs.keys() - {"key"} or len(args) + len(kwargs) > 3:
        return NULL
    if t.type_of(args[0]) is not int or not plain_calls.is_wanted(t, *args):
        return NULL
    return call(t, library.extremes, function, *args, **kwargs)


@models(library.chosen)
def _chosen(t: Trace, function: Value, count: Value, keys: Value, items: Value, is_sized: Value) -> Value:
    keys, items = (t.resolve(boxing.as_ref(t, each)) for each in (keys, items))
    if not calls.are_keys(t, keys.certain.items().options()):
        raise NeedsConstant
    t.builder.check(t.builder.on_objects("is_key", calls.call(t, tuple, keys)))
    boxes = [boxing.box(t, each) for each in (function, count, keys, items, is_sized)]
    return calls.like(t, looking.quick_call(t, library.chosen, boxes), list, items.certain.items())


@models(library.has_length)
def _has_length(t: Trace, value: Value) -> bool:
    method = t.classes.lookup(t.type_of(value), "__len__")
    if type(method) is Input:  # Whether it would be called depends on the count.
        raise NeedsConstant
    return method is not NULL


LIBRARY_MODELS.update({("statistics", name): _statistic for name in _STATISTICS.split()})
LIBRARY_MODELS.update({("re", name): functools.partial(_search, name) for name in (*_SEARCHES, "compile")})
LIBRARY_MODELS.update({("heapq", name): _extremes for name in ("nsmallest", "nlargest")})
LIBRARY_MODELS["re", "escape"] = _called
fallback(re.Pattern.finditer, _find_each)
fallback(bytes.join, _join_bytes)
fallback(math.fsum, _exact_sum)
for _cls in bytes, bytearray:
    fallback(_cls, functools.partial(_collected, _cls))
