"""Calls the standard library's plain callables from the graph, so that one of them costs a call and not the loop.

`plain_table.py` says which they are. Each argument is checked to be data. The kind of the result is guessed by trying
the callable on samples of the arguments' classes, and never on the user's own mutable objects.
"""

import array
import datetime
import decimal
import functools
import operator
import types
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from sot.frontend import NULL
from sot.tracer.calls import fallback
from sot.tracer.flow import loops
from sot.tracer.live import boxing, calls, looking
from sot.tracer.live.kinds import Kinds
from sot.tracer.live.samples import ITEM
from sot.tracer.models.plain_table import RESULTS, SAMPLES, Effect, callables
from sot.tracer.trace import Trace
from sot.tracer.values import Made, Ref, Value, ends, has_type_in, is_class, is_constant, peek
from sot_kernels.arrays.calls import filling
from sot_kernels.arrays.symbolic import Handle
from sot_kernels.arrays.trapping import refusing_warnings
from sot_kernels.errors import Unsupported
from sot_kernels.ir.graph import BOOL, Box, Node
from sot_kernels.ir.objects import ATOMS

_ZONED = (datetime.datetime, datetime.time)
_FOLDED = (datetime.date, datetime.datetime, datetime.timedelta)  # One that is made of constants is made only once.
_BUFFERS = (bytearray, array.array)
_ERRORS = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)
_LONGEST_SAMPLE = 200
# These take their arguments with no tuple, unlike a slot's wrapper.
_QUICKER: dict[str, Any] = {"__getitem__": operator.getitem, "__setitem__": operator.setitem, "__len__": len}
_RELATIONS = {f"__{name}__": getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}


def is_wanted(t: Trace, *args: Value) -> bool:
    """Returns whether a call from the graph is better than a break: in a compiled loop, or on what one has made."""
    loops.before_fork(t)
    return bool(t.state.scope or loops.native_loops(t)) or any(type(t.current(each)) is Ref for each in args)


def is_data(t: Trace, value: Value) -> bool:
    """Returns whether the value is likely to pass `checked`."""
    value = t.current(value)
    if type(value) is tuple or type(value) is slice:
        return all(is_data(t, each) for each in (ends(value) if type(value) is slice else value))
    cls = t.type_of(value)
    if cls is list or cls is tuple:
        if type(value) is Made:
            return boxing.can_box(t, [value]) and all(_is_flat_data(t, each) for each in t.state.heap[value])
        kinds = value.kinds if type(value) is Ref else Kinds(t.kinds)
        return _are_data([t.resolve(value).certain if type(value) is Ref else kinds.observe(peek(value))])
    if cls is type:
        return t.resolve(value) in (*SAMPLES, int, float, bytes) if is_class(t.resolve(value)) else False
    return type(cls) is type and (cls in ATOMS or cls in SAMPLES)


def _is_flat_data(t: Trace, item: Value) -> bool:
    item = t.current(item)
    if type(item) is Ref:
        return _are_data(looking.options_of(t, item))
    return type(item) is not Made and is_data(t, item)


def _are_data(options: Sequence[Any], depth: int = 3) -> bool:
    return all(
        (not depth or _are_data(kind.items().options(), depth - 1))
        if kind.cls is list or kind.cls is tuple
        else type(kind.cls) is type and (kind.cls in ATOMS or kind.cls is datetime.datetime)
        for kind in options
    )


def checked(t: Trace, value: Value) -> Box:
    """Returns a value for which `is_data` holds, once the graph has checked what its class does not tell."""
    cls = t.type_of(value)
    if cls is list or cls is tuple:
        if not is_constant(value):
            t.accesses.classes.add(list)  # So no list that it holds has writes pending.
        return calls.checked(t, "is_data", value)
    boxed = boxing.box(t, value)
    if cls in _ZONED and (key := ("[zone]", boxed.value)) not in t.state.loaded:  # The user may write a `tzinfo`.
        builder = t.builder
        zone = t.state.loaded[key] = looking.quick_call(t, getattr, [boxed, boxing.box(t, "tzinfo")])
        is_fixed = builder.on_objects("has_type", zone, builder.literal(datetime.timezone))
        builder.check(
            builder.scalar("logical_or", BOOL, is_fixed, builder.on_objects("is", zone, builder.literal(None)))
        )
    return boxed


def _sample(t: Trace, value: Value) -> Any:
    """Returns an object of the value's class. It is the value itself only if that is small and cannot change."""
    value = t.current(value)
    if type(value) is tuple:
        return tuple(_sample(t, each) for each in value)
    cls, real = t.type_of(value), peek(value)
    is_text = has_type_in(real, (str, bytes)) and len(real) <= _LONGEST_SAMPLE
    if is_text or real is None or cls is type or (type(real) is cls and cls.__name__ in ("Pattern", "Struct")):
        return real
    if cls in SAMPLES:
        return SAMPLES[cls]()
    if (cls is list or cls is tuple) and type(value) is Ref:
        is_of_floats = any(kind.cls is float for kind in t.resolve(value).certain.items().options())
        return cls([1.0, 2.0] if is_of_floats else [1, 2])
    others: dict[type, Any] = {str: "1", bytes: b"1", list: [1, 2], tuple: (1, 2), dict: {}, slice: slice(None)}
    return others[cls] if cls in others else None if cls is types.NoneType else cls(1)


def _try_out(function: Any, samples: list[Any], names: Sequence[str]) -> list[Any] | None:
    """Returns some likely results, or None if the call warns."""
    count = len(samples) - len(names)
    known = RESULTS.get(function.__qualname__) or RESULTS.get(function.__name__)
    args, kwargs = samples[:count], dict(zip(names, samples[count:]))
    try:
        with refusing_warnings(), decimal.localcontext(decimal.Context()):
            return known(*args) if known else [function(*args, **kwargs)]
    except Unsupported:
        return None
    except Exception:  # The samples need not suit it, and each module has errors of its own.
        return []


def _callee(t: Trace, function: Any, args: tuple[Value, ...], kwargs: dict[str, Value]) -> Any:
    if kwargs:  # A call node has no keywords, so those arguments come after the others.
        hole = Handle(t.builder.literal(None))
        return filling(function, [hole] * len(args), dict.fromkeys(kwargs, hole))
    if type(function) is not types.WrapperDescriptorType or t.type_of(args[0]) is not function.__objclass__:
        return function
    if function.__name__ in _RELATIONS and len(args) == 2 and t.type_of(args[1]) is function.__objclass__:
        return _RELATIONS[function.__name__]
    return _QUICKER.get(function.__name__, function)


def call_plain(function: Any, effect: Effect, t: Trace, /, *args: Value, **kwargs: Value) -> Value:
    """Returns the result of a call from the graph, or NULL if the call is better left to Python."""
    values = [*args, *kwargs.values()]
    if not is_wanted(t, *values):
        return NULL
    if function in (pow, divmod, round) and any(issubclass(t.type_of(each), np.generic) for each in values):
        return NULL  # NumPy's warnings must name the user's line.
    # A translation table is only asked for ints, and what it gives is never called.
    table = args[1] if function is str.translate and len(args) == 2 and t.type_of(args[1]) is dict else NULL
    if not all(boxing.can_box(t, [each]) if each is table else is_data(t, each) for each in values):
        return NULL
    if (results := _try_out(function, [_sample(t, each) for each in values], list(kwargs))) is None:
        return NULL
    if type(function) is types.WrapperDescriptorType and any(each is NotImplemented for each in results):
        return NotImplemented  # That follows from the classes.
    if effect is Effect.WRITES and (not args or (t.type_of(args[0]) in _BUFFERS and t.hints.shares_buffers)):
        return NULL
    if function in _FOLDED and all(type(each) is int for each in values):
        try:
            return boxing.as_ref(t, function(*args, **kwargs))
        except _ERRORS:
            return NULL
    if table is not NULL:
        calls.length(t, t.resolve(boxing.as_ref(t, table)))  # So that it counts as read.
    boxes = [boxing.box(t, each) if each is table else checked(t, each) for each in values]
    changed = boxing.as_ref(t, args[0]) if effect is Effect.WRITES else None
    node = looking.quick_call(t, _callee(t, function, args, kwargs), boxes, changed)
    if effect is Effect.SLOW or effect is Effect.CLOCK or function.__name__ == "update":
        node.attr = replace(node.attr, is_quick=False, ordered=effect is Effect.CLOCK)
    if changed is not None and changed.born is None and t.type_of(args[0]) in _BUFFERS:
        t.accesses.writes_buffers = True
    return _result(t, function, node, args, results)


def _result(t: Trace, function: Any, node: Node, args: tuple[Value, ...], results: list[Any]) -> Value:
    if is_class(function):
        made = looking.of_class(t, node, function, is_new=function in SAMPLES)
        return _with_items(made, peek(args[0])) if function is array.array else made
    is_of_array = getattr(function, "__objclass__", None) is array.array
    if is_of_array and function.__name__ in ("__getitem__", "pop") and list(map(type, results)) == [int]:
        return Ref(node, t.resolve(boxing.as_ref(t, args[0])).certain.part(ITEM))
    kinds = t.new_kinds()
    for result in results:
        kind = kinds.observe(result)
        if type(result) is list:
            kind.widen_length(None)
    return looking.unboxed(t, Ref(node, kinds))


def _with_items(items: Ref, typecode: object) -> Ref:
    if type(typecode) is str:
        items.certain.part(ITEM).of_class(float if typecode in "fd" else str if typecode in "uw" else int)
    return items


def field(t: Trace, obj: Value, name: str) -> Value:
    """Returns a field of an instance of one of `SAMPLES`, such as a date's year, or NULL."""
    if name.startswith("_") or not is_wanted(t, obj):
        return NULL
    node, kinds = looking.quick_call(t, getattr, [boxing.box(t, obj), boxing.box(t, name)]), t.new_kinds()
    kinds.observe_all(RESULTS[name]() if name == "lastgroup" else [getattr(SAMPLES[t.type_of(obj)](), name)])
    return looking.unboxed(t, Ref(node, kinds))


def _iterate(t: Trace, buffer: Value, /) -> Value:
    if t.type_of(buffer) not in _BUFFERS or not is_wanted(t, buffer):
        return NULL
    items = t.resolve(boxing.as_ref(t, buffer))
    cls = items.certain.cls
    iterator = looking.of_class(t, looking.quick_call(t, iter, [items.box()]), type(iter(SAMPLES[cls]())), is_new=True)
    (_with_items(items, "B") if cls is bytearray else items).certain.part(ITEM).merge(iterator.certain.part(ITEM))
    return iterator


for _cls in _BUFFERS:
    fallback(_cls.__iter__, _iterate)
for _function, _effect in callables():
    fallback(_function, functools.partial(call_plain, _function, _effect))
