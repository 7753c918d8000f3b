"""Text and bytes that only the running code knows. Their methods are called from the graph."""

import functools
import operator
from typing import Any

from sot.tracer.calls import call, live_models
from sot.tracer.flow import loops
from sot.tracer.live import boxing, calls, looking
from sot.tracer.live.samples import ITEM
from sot.tracer.models import pure
from sot.tracer.models.live_sequences import sliced
from sot.tracer.polyfills import builtins, library
from sot.tracer.trace import Trace
from sot.tracer.values import Found, Ref, Value
from sot_kernels.arrays.symbolic import require
from sot_kernels.errors import NeedsConstant
from sot_kernels.ir.graph import Box, Node
from sot_kernels.ir.objects import ABSENT

# CPython extends a str in place, where a graph would copy it on every trip.
_LONGEST_COPIED = 20_000

_SAME = (
    "lower upper title capitalize casefold swapcase strip lstrip rstrip replace removeprefix removesuffix center ljust "
    "rjust zfill expandtabs join __add__ __mul__ __rmul__ __mod__"
)
_COUNTS = "find rfind index rindex count"
_TESTS = (
    "startswith endswith __contains__ isalpha isdigit isalnum isspace islower isupper istitle isascii isdecimal "
    "isnumeric isidentifier"
)
_LISTS, _TUPLES = "split rsplit splitlines", "partition rpartition"
# These are quicker than the slots' wrappers, which take their arguments as a tuple.
_OPERATORS = {"__add__": operator.add, "__mul__": operator.mul, "__contains__": operator.contains}


def _exact(text: Ref) -> Any:
    if text.certain.cls not in (str, bytes):
        raise NeedsConstant
    return text.certain.cls


def _call(t: Trace, function: Any, *args: Value, **kwargs: Value) -> Node:
    if kwargs:
        function = functools.partial(function, **{name: t.constant(value) for name, value in kwargs.items()})
    return looking.quick_call(t, function, [calls.checked(t, "is_data", each) for each in args])


def _method(method: Any, t: Trace, text: Ref, /, *args: Value, **kwargs: Value) -> Value:
    cls, name = _exact(text), method.__name__
    if name == "join" and len(args) == 1 and t.type_of(args[0]) not in (list, tuple, str):
        return call(t, builtins.then, list, method, args[0], text)
    if name in ("__add__", "__mul__", "__rmul__") and t.type_of(*args) is not (cls if name == "__add__" else int):
        raise NeedsConstant
    if not all(calls.is_key(t, each, (tuple, list)) for each in args):
        raise NeedsConstant
    if name == "__add__" and loops.native_loops(t):
        require(calls.length(t, text) < _LONGEST_COPIED)
    node = _call(t, _OPERATORS.get(name, method), text, *args, **kwargs)
    if name in _SAME.split() or name in ("encode", "decode"):
        return looking.of_class(t, node, {"encode": bytes, "decode": str}.get(name, cls))
    if name in _COUNTS.split() or name in _TESTS.split():
        return t.resolve(calls.result(t, node, int if name in _COUNTS.split() else bool))
    parts = calls.like(t, node, list if name in _LISTS.split() else tuple)
    parts.certain.part(ITEM).of_class(cls)
    return parts


def _compare(name: str, t: Trace, left: Ref, right: Value, /) -> Value:
    cls = _exact(left)
    if t.type_of(right) is not cls:
        if issubclass(t.type_of(right), str | bytes | bytearray):
            raise NeedsConstant
        return NotImplemented
    return calls.truth(t.builder.on_objects("compare", left.node, boxing.as_ref(t, right).node, detail=name))


@live_models(str.__getitem__, bytes.__getitem__)
def _get_item(t: Trace, text: Ref, index: Value, /) -> Value:
    cls = _exact(text)
    if t.type_of(index) is slice:
        if node := sliced(t, text, index):
            return looking.of_class(t, node, cls)
        ends = [calls.checked(t, "is_data", call(t, getattr, index, name)) for name in ("start", "stop", "step")]
        return looking.of_class(t, calls.call(t, operator.getitem, text, Box(looking.quick_call(t, slice, ends))), cls)
    node = t.builder.on_objects("item", text.node, calls.index(t, index))
    return looking.text(t, node) if cls is str else t.resolve(calls.result(t, node, int))


live_models(str.__len__, bytes.__len__)(calls.length)
for _cls in str, bytes:
    for _name in " ".join((_SAME, _COUNTS, _TESTS, _LISTS, _TUPLES, "encode decode")).split():
        if _name in vars(_cls):
            live_models(vars(_cls)[_name])(functools.partial(_method, vars(_cls)[_name]))
    for _name in "eq", "ne", "lt", "le", "gt", "ge":
        live_models(vars(_cls)[f"__{_name}__"])(functools.partial(_compare, _name))


def _expects_errors(t: Trace) -> bool:
    """Returns whether a ValueError is likely to be caught, and so is worth a branch. Only speed depends on it."""
    frames = (frame for frame in t.state.frames if frame.instruction.handler and not frame.internal)
    return any("ValueError" in frame.code.co_names for frame in frames)


def _parsed_or_absent(function: Any, *args: Any) -> Any:
    try:
        return function(*args)
    except ValueError as error:
        if type(error) is not ValueError:
            raise
        return ABSENT


def parse(function: Any, t: Trace, text: Ref, /, *args: Value) -> Value:
    """`int`, `float` or `ord` of a text."""
    _exact(text)
    if function is not ord and _expects_errors(t):
        node = _call(t, functools.partial(_parsed_or_absent, function), text, *args)
        return call(t, library.parsed, Found(calls.result(t, node, function)))
    return t.resolve(calls.result(t, _call(t, function, text, *args), int if function is ord else function))


live_models(ord)(functools.partial(parse, ord))


@pure.unless_plain(chr, bin, hex, oct)
def _spell(t: Trace, function: Any, number: Value, /) -> Value:
    calls.index(t, number)
    return looking.text(t, _call(t, function, number))
