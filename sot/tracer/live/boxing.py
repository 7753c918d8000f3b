"""Makes real objects of the trace's values, so that a live container can hold them."""

from __future__ import annotations

import functools
import math
import types
from collections import OrderedDict, defaultdict, deque
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from sot.frontend import NULL
from sot.tracer.extensions import EXTENSIONS, is_extensions
from sot.tracer.guards.hierarchy import is_stand_in, mro, namespace
from sot.tracer.heap import dicts, sets
from sot.tracer.heap.contents import Lost, Materialised
from sot.tracer.heap.iterated import iterators_of
from sot.tracer.hints import Retrace
from sot.tracer.live import looking, outside, samples
from sot.tracer.live.kinds import Kind, Kinds, Layout
from sot.tracer.live.samples import ITEM, KEY
from sot.tracer.trace import Trace
from sot.tracer.values import (
    MADE_HERE,
    RANKS,
    SCALARS,
    DerivedTuple,
    Either,
    Function,
    Input,
    Made,
    Ref,
    Value,
    ends,
    fingerprint,
    has_type_in,
    is_constant,
    is_immutable_class,
    real_function,
)
from sot_kernels.arrays.symbolic import Array, Dim, Scalar
from sot_kernels.errors import NeedsConstant, Unsupported
from sot_kernels.ir import sizes
from sot_kernels.ir.graph import BOOL, Box, Node, Operand
from sot_kernels.ir.views import dense_strides

_MANY, _TOO_MANY = 16, 1000  # Items of a new list. Each takes some machine code, unless all are constants.


def box(t: Trace, value: Value, into: Kinds | None = None) -> Box:
    """Returns how the graph makes an object of the value. `into` has the kinds of its holder."""
    value, into = t.current(value), into or Kinds(t.kinds)
    kind = type(value)
    if kind is Either:
        left = looking.cases_left(t, value)
        if int in left or len(left) == 1:
            return box(t, looking.settle(t, value), into)
        for cls in left:
            into.of_class(cls)
        is_python = t.builder.scalar("less", BOOL, value.tag, np.int64(RANKS[np.float64]))
        return Box(value.value, is_python if isinstance(is_python, Node) else bool(is_python))
    if kind is Input and type(value.value) is int and sizes.INT64[0] <= value.value <= sizes.INT64[1]:
        t.type_of(value)
        value = t.inputs.symbol(value)
    elif kind is Input and type(value.value) is np.ndarray:
        value = t.resolve(value)
    if isinstance(value, Array):
        into.of_array(value.dtype, value.ndim).widen(_layout(value))
        return value.box()
    if isinstance(value, Scalar | Dim):
        into.of_class(t.type_of(value))
        return _original(value) or value.box()
    if _is_plain_number(value):
        into.of_class(kind)
        return Box(np.dtype(kind).type(value), kind in (int, float))
    ref = _ref(t, value)
    if ref.kind:
        into.add(ref.kind)
    else:
        into.include(ref.kinds)
    return ref.box()


def as_ref(t: Trace, value: Value) -> Ref:
    """Returns a reference to the value's real object. A container is live from now on."""
    value = t.current(value)
    if type(value) not in (Either, Array, Dim) and not isinstance(value, Scalar):
        return _ref(t, value)
    kinds = t.new_kinds()
    return Ref(t.builder.on_objects("box", values=[box(t, value, kinds)]), kinds)


def _original(number: Scalar | Dim) -> Box | None:
    """Returns the object that a float was read from. Containers tell NaNs apart by their identity."""
    boxed = number.box()
    node = boxed.value
    if not isinstance(node, Node) or node.op != "unbox" or node.dtype.kind != "f":
        return None
    (source,) = node.args
    return Box(source) if node.attr.python is boxed.python and not _may_never_be_made(source) else None


def _may_never_be_made(source: Operand) -> bool:
    """A draw, or a call with a short cut, gives bare numbers, alone or as the items of a tuple."""
    while isinstance(source, Node) and source.op == "item":
        source = source.args[0]
    return isinstance(source, Node) and source.op == "call" and bool(source.attr.short_cut or source.attr.draw)


def _is_plain_number(value: Value) -> bool:
    if type(value) is int:
        return sizes.INT64[0] <= value <= sizes.INT64[1]
    return type(value) in (float, np.float64, np.int64) and not math.isnan(value)


def _layout(array: Array) -> Layout:
    view = array.memory

    def is_dense(order: Sequence[int]) -> bool:
        dense = dense_strides(view.shape, view.dtype.itemsize, order)
        return all(size == 1 or a == b for size, a, b in zip(view.shape, view.strides, dense))

    axes = range(array.ndim)
    shape = tuple(size if isinstance(size, int) else None for size in view.shape)
    return Layout(shape, "C" if is_dense(axes) else "F" if is_dense(axes[::-1]) else "")


def _ref(t: Trace, value: Value) -> Ref:
    kind = type(value)
    if kind is Ref:
        known = t.state.known.get(value.node)
        return known if type(known) is Ref and known.kind else value
    if kind is Input:
        if outside.base_of(type(value.value)) and value not in t.accesses.namespaces:
            outside.make_live(t, value)
        return outside.ref_of(t, value)
    if kind is Made:
        return materialise(t, value)
    if kind is DerivedTuple:
        items = _new_tuple(t, value.items, value.cls)
        node = looking.quick_call(t, tuple.__new__, [Box(looking.node_of(t, value.cls)), items.box()])
        return Ref(node, items.kinds, items.kind)
    if (kind is tuple or kind is slice) and (not is_constant(value) or t.has_new_nan(value)):
        if kind is tuple:
            return _new_tuple(t, value, tuple)
        return looking.of_class(t, looking.quick_call(t, slice, [box(t, each) for each in ends(value)]), slice)
    if kind is Function and _is_simple(value):
        return _ref(t, _real_function(t, value))
    if value is NULL or kind in MADE_HERE or id(value) in t.tokens:
        raise NeedsConstant
    kinds = t.kinds.at(("constant", fingerprint(value)))
    found = kinds.observe(value)
    if id(value) in t.new_nans:
        return Ref(t.builder.on_objects("box", values=[Box(np.float64(value), True)]), kinds)
    is_certain = found.is_told_by_class and not has_type_in(value, SCALARS)
    return Ref(t.builder.literal(value), kinds, found if is_certain else None)


def _new_tuple(t: Trace, items: tuple[Value, ...], cls: type) -> Ref:
    kinds = t.new_kinds()
    kind = kinds.of_class(cls)
    kind.widen_length(len(items))
    boxes = [box(t, item, kind.part(at)) for at, item in enumerate(items)]
    return Ref(t.builder.on_objects("new_tuple", values=boxes), kinds, kind)


def _is_simple(function: Function) -> bool:
    return not function.attributes and type(real_function(function)) is Input


def _real_function(t: Trace, function: Function) -> Value:
    """A lambda with no closure is made once, for the factory of a `defaultdict`, say."""
    parent = real_function(function)
    key = id(function.code), id(parent.value.__globals__)
    made = t.history.lambdas.setdefault(key, types.FunctionType(function.code, parent.value.__globals__))
    t.guards.require("{}.__globals__ is {}.__globals__", parent, made)
    return t.inputs.known(made)


def materialise(t: Trace, made: Made) -> Ref:
    """Makes the real object here, with all that it holds."""
    contents, cls = t.state.heap[made], made.cls
    if type(contents) is Materialised:
        return contents.ref
    if not _has_real_form(t, made):
        raise NeedsConstant
    if iterators_of(t, made) and made.origin not in t.hints.live_origins:
        t.hints.live_origins.add(made.origin)  # It has to be real before the iteration starts.
        raise Retrace
    _settle_numbers(t, made, set())
    outside.before_change(t, made)
    kinds = t.kinds.at((made.origin, id(cls)))
    if cls is list:
        t.state.heap[made] = Lost(made)  # It may hold itself.
        kind = kinds.of_class(cls)
        kind.widen_length(len(contents))
        node = _new_list(t, contents, kind.part(ITEM))
    elif is_stand_in(cls):
        node = looking.quick_call(t, range, [box(t, contents[name]) for name in ("start", "stop", "step")])
    else:
        node = _empty(t, cls, contents, kinds.of_class(cls))
    ref = looking.of_class(t, node, range if is_stand_in(cls) else cls, kinds, is_new=True)
    t.clock += 1
    t.state.heap[made] = Materialised(ref)
    if cls is not list and not is_stand_in(cls):
        _fill(t, ref, contents)
    return ref


def _settle_numbers(t: Trace, value: Value, seen: set[Made]) -> None:
    """Raises NeedsCase now for any number that `box` would, since the op could not begin again with it half made."""
    if type(value) is Either and int in looking.cases_left(t, value):
        looking.settle(t, value)
    parts: Any = value if type(value) is tuple else value.items if type(value) is DerivedTuple else ()
    if type(value) is Made and value not in seen:
        seen.add(value)
        contents = t.state.heap[value]
        parts = contents.values() if type(contents) is dict else contents if type(contents) is list else ()
    for part in parts:
        _settle_numbers(t, part, seen)


def _new_list(t: Trace, items: list[Value], kinds: Kinds) -> Node:
    if len(items) > _MANY and is_constant(whole := tuple(items)) and not t.has_new_nan(whole):
        kinds.observe_all(samples.some(whole))
        return looking.quick_call(t, list, [Box(t.builder.literal(whole))])
    if len(items) > _TOO_MANY:
        raise Unsupported(f"a list of more than {_TOO_MANY} separate values is left to Python")
    return t.builder.on_objects("new_list", values=[box(t, item, kinds) for item in items])


def _empty(t: Trace, cls: type, contents: Any, kind: Kind) -> Node:
    if cls is set:
        kind.part(ITEM).observe_all(sets.replay(contents))
        if not contents.steps and contents.origin == (set,):
            return looking.quick_call(t, set, [])
        return looking.quick_call(t, sets.replay, [Box(t.builder.literal(contents))])
    if cls is deque:
        items = t.builder.on_objects("new_tuple", values=[box(t, item, kind.part(ITEM)) for item in contents["items"]])
        return looking.quick_call(t, deque, [Box(items), box(t, contents["maxlen"])])
    if cls is defaultdict:
        return looking.quick_call(t, cls, [box(t, contents[dicts.FACTORY], kind.part("default_factory"))])
    if cls in (dict, OrderedDict, types.CellType, types.SimpleNamespace):
        return looking.quick_call(t, cls, [])
    return t.builder.on_objects("new_instance", looking.node_of(t, cls))


def _fill(t: Trace, ref: Ref, contents: Any) -> None:
    assert ref.kind
    kind, builder = ref.kind, t.builder
    if kind.cls in (set, deque):
        return
    if issubclass(kind.cls, dict):
        for key, value in contents.items():
            if key is not dicts.FACTORY:
                pair = box(t, key, kind.part(KEY)), kind.putting(key, functools.partial(box, t, value))
                if kind.cls is OrderedDict:
                    looking.quick_call(t, OrderedDict.__setitem__, [ref.box(), *pair], ref)
                else:
                    builder.on_objects("insert", ref.node, values=pair, born=ref.born)
        return
    for name, value in contents.items():
        if name == "__dict__":
            attributes, t.state.heap[value] = t.state.heap[value], Lost(value)
            fields = [(each, each, held) for each, held in attributes.items()]
        else:
            fields = [(name, types.CellType if kind.cls is types.CellType else slot_of(kind.cls, name), value)]
        for each, detail, held in fields:
            if held is not NULL:
                stored = [box(t, held, kind.part(each))]
                builder.on_objects("put_field", ref.node, values=stored, detail=detail, born=ref.born)


def slot_of(cls: type, name: str) -> Any:
    return next(namespace(each)[name] for each in mro(cls) if name in namespace(each))


def _has_real_form(t: Trace, made: Made) -> bool:
    cls, contents = made.cls, t.state.heap[made]
    if type(contents) is Lost:
        return False
    if cls is dict:  # An instance's own is made with the instance.
        return made not in t.dict_owners
    if cls in (list, set, deque, defaultdict, OrderedDict, types.CellType):
        return True
    if is_stand_in(cls):
        return namespace(cls).get("stands_for") is range
    is_plain = cls is types.SimpleNamespace or not any(map(is_immutable_class, mro(cls)[:-1]))
    names = t.state.heap[contents["__dict__"]] if is_plain and "__dict__" in contents else {}
    return is_plain and not is_extensions(cls) and type(names) is dict and all(type(name) is str for name in names)


def can_box(t: Trace, values: Iterable[Value]) -> bool:
    """Returns whether the values can become real objects, and be of use as such."""
    pending, seen = list(values), set()
    while pending:
        value = pending.pop()
        kind = type(value)
        if id(value) in seen:
            continue
        seen.add(id(value))
        if kind is tuple or kind is DerivedTuple:
            pending += value if kind is tuple else value.items
        elif kind is Made:
            contents = t.state.heap[value]
            if type(contents) is not Materialised and not _has_real_form(t, value):
                return False
            if type(contents) is dict:
                attributes = t.state.heap.get(contents["__dict__"], {}) if "__dict__" in contents else {}
                held = {**contents, **attributes, "__dict__": None}
                pending += (each for each in held.values() if each is not NULL)
            elif type(contents) is list:
                pending += contents
        elif kind is Input:
            if not can_be_live(value.value):
                return False
        elif (
            value is NULL
            or id(value) in t.tokens
            or (kind in MADE_HERE and not (kind is Function and _is_simple(value)))
        ):
            return False
    return True


def is_better_live(t: Trace, container: Value, length: int, longest: int) -> bool:
    """Returns whether to work on the real container, although the trace could take its items one by one."""
    is_better = length > longest and not t.hints.needs_constants and can_box(t, [container])
    t.hints.chose_live |= is_better
    return is_better


def can_be_live(real: Any, depth: int = 3) -> bool:
    is_derived = issubclass(type(real), OrderedDict) and type(real) is not OrderedDict
    if real is NULL or is_derived or is_extensions(type(real)):
        return False
    is_container = bool(outside.base_of(type(real))) or issubclass(type(real), tuple)
    parts = samples.parts_of(real, ITEM)[:4] if EXTENSIONS and is_container and depth else ()
    return all(can_be_live(part, depth - 1) for part in parts)
