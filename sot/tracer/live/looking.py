"""Finds out what a live object is: checks its type, and unboxes it if it is a number or an array."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from sot.tracer.live.kinds import Kind, Kinds, is_same_factory
from sot.tracer.values import NUMBERS, RANKS, SCALARS, Either, Input, NeedsCase, Ref, Value
from sot_kernels.arrays.symbolic import Array, Dim, Scalar, as_int, require
from sot_kernels.errors import NeedsConstant
from sot_kernels.ir import sizes
from sot_kernels.ir.graph import BOOL, INT, Box, Call, Fallible, Node, Operand, Unbox, operands_of
from sot_kernels.ir.views import dense_strides

if TYPE_CHECKING:
    from sot.tracer.trace import Trace

_MOST_CASES = 12
_FLOATS = frozenset({float, np.float64})


class Case(NamedTuple):
    """One of the types that a value may have."""

    test: Node
    subject: Node  # The object, or the number's tag.
    chosen: Hashable  # As in `State.cases`.
    others: frozenset[Hashable]
    known: Ref | None  # What the object is if the test passes, where that takes no more work.


def look(t: Trace, ref: Ref) -> Value:
    """Returns a number, an array, a known object, or a Ref with a kind. Raises NeedsCase if it has several kinds."""
    if ref.node in t.state.known:
        return t.state.known[ref.node]
    if ref.kind:
        return ref
    options = options_of(t, ref)
    if _are_floats(options):
        found: Value = _as_either(t, ref)
    elif len(options) == 1:
        found = _assume(t, ref, options[0])
    else:
        raise NeedsCase(ref)
    t.state.known[ref.node] = found
    return found


def expecting(t: Trace, value: Value, cls: type) -> Value:
    """Returns the value as of this class, if it may be. The graph is then left for any other, which would be odd."""
    if type(value) is Ref and value.node not in t.state.known and not value.kind:
        for kind in options_of(t, value):
            if kind.cls is cls:
                t.state.known[value.node] = _assume(t, value, kind)
                return t.state.known[value.node]
    return value


def options_of(t: Trace, ref: Ref) -> list[Kind]:
    """Returns the kinds that the object may have on this path."""
    left = t.state.cases.get(ref.node)
    return [ref.kind] if ref.kind else [kind for kind in ref.kinds.options() if left is None or kind.key in left]


def unboxed(t: Trace, value: Value) -> Value:
    """Returns the number or the array if the value is a Ref that can only be that, and otherwise the value."""
    if type(value) is not Ref or value.kind:
        return value
    if isinstance(known := t.state.known.get(value.node), Array | Scalar | Dim):
        return known
    options = value.kinds.options()
    is_plain = _are_floats(options) or (len(options) == 1 and _is_unboxed(options[0]))
    return look(t, value) if is_plain and (t.builder.snapshot or value.node in t.state.known) else value


def _are_floats(options: list[Kind]) -> bool:
    return len(options) == 2 and all(type(kind.cls) is type and kind.cls in _FLOATS for kind in options)


def _is_unboxed(kind: Kind) -> bool:
    return bool(kind.array_type) or (type(kind.cls) is type and kind.cls in SCALARS)


def first_case(t: Trace, value: Ref | Either) -> Case | None:
    """With None the value has no type at all. That is so on a path that has never run, and the graph must leave."""
    if isinstance(value, Either):
        rank, *ranks = sorted((RANKS[each] for each in cases_left(t, value)), reverse=True)
        test = t.builder.scalar("equal", BOOL, value.tag, np.int64(rank))
        assert isinstance(test, Node) and isinstance(value.tag, Node)
        return Case(test, value.tag, rank, frozenset(ranks), None)
    options = options_of(t, value)
    if not options:
        check_kind(t, np.False_, value)
        return None
    if len(options) > _MOST_CASES:
        raise NeedsConstant
    kind, *others = options
    known = None if _is_unboxed(kind) or kind.is_one_object else Ref(value.node, value.kinds, kind)
    return Case(_test(t, value, kind), value.node, kind.key, frozenset(each.key for each in others), known)


def cases_left(t: Trace, number: Either) -> frozenset[type]:
    ranks = t.state.cases.get(number.tag) if isinstance(number.tag, Node) else {int(number.tag)}
    return number.types if ranks is None else frozenset(each for each in number.types if RANKS[each] in ranks)


def settle(t: Trace, number: Either) -> Value:
    """Returns it as an ordinary number. Raises NeedsCase if it may have several types on this path."""
    left = cases_left(t, number)
    if len(left) != 1:
        raise NeedsCase(number)
    (cls,) = left
    if isinstance(number.value, np.generic):
        return cls(number.value)
    if cls is int:
        node = t.builder.scalar("cast", INT, number.value)
        assert isinstance(node, Node)
        return as_int(sizes.atom(node))
    return Scalar(number.value, python=cls in NUMBERS)


def check_kind(t: Trace, condition: Operand, ref: Ref) -> None:
    """Leaves the graph unless the condition holds, and has the object's holder learn of it."""
    attr = Fallible(t.builder.failure(), ref.kinds.learn)
    t.builder.add(Node("check", "effect", args=(condition, ref.node), attr=attr))


def node_of(t: Trace, real: Any) -> Node:
    """Returns a node for an object whose identity is certain."""
    known = t.inputs.known(real)
    return t.inputs.handle(known).node if type(known) is Input else t.builder.literal(real)


def quick_call(t: Trace, function: Callable[..., object], boxes: Sequence[Box], changes: Ref | None = None) -> Node:
    """Calls a C function that runs no Python code. If it raises, it has changed nothing."""
    attr = Call(
        t.builder.failure(),
        function=function,
        name=getattr(function, "__name__", "function"),
        boxes=tuple(boxes),
        ordered=False,
        is_quick=True,
        writes_outside=changes is not None and changes.born is None,
    )
    node = t.builder.add(Node("call", "object", args=operands_of(boxes), attr=attr))
    if changes is not None:
        t.builder.note_write(changes.born)
    return node


def _test(t: Trace, ref: Ref, kind: Kind) -> Node:
    if kind.is_one_object:
        return t.builder.on_objects("is", ref.node, node_of(t, kind.thing))
    if kind.factory:
        answer = quick_call(t, is_same_factory, [Box(ref.node), Box(node_of(t, kind.factory))])
        return t.builder.on_objects("is", answer, t.builder.literal(True))
    if kind.array_type:
        return t.builder.on_objects("is_array", ref.node, detail=kind.array_type)
    return t.builder.on_objects("has_type", ref.node, node_of(t, kind.cls))


def _assume(t: Trace, ref: Ref, kind: Kind) -> Value:
    if kind.array_type:
        return _as_array(t, ref, kind)
    if _is_unboxed(kind):
        attr = Unbox(t.builder.failure(), ref.kinds.learn, python=kind.cls in NUMBERS)
        node = t.builder.add(Node("unbox", "scalar", np.dtype(kind.cls), (ref.node,), attr))
        return as_int(sizes.atom(node)) if kind.cls is int else Scalar(node, attr.python)
    check_kind(t, _test(t, ref, kind), ref)
    return t.inputs.known(kind.thing) if kind.is_one_object else Ref(ref.node, ref.kinds, kind, ref.born)


def _as_either(t: Trace, ref: Ref) -> Either:
    builder = t.builder
    plain, numpys = (builder.on_objects("has_type", ref.node, builder.literal(cls)) for cls in (float, np.float64))
    check_kind(t, builder.scalar("logical_or", BOOL, plain, numpys), ref)
    tag = builder.scalar("where", INT, plain, np.int64(RANKS[float]), np.int64(RANKS[np.float64]))
    return Either(builder.on_objects("float_of", ref.node), tag, _FLOATS)


def _as_array(t: Trace, ref: Ref, kind: Kind) -> Array:
    builder, layout = t.builder, kind.layout()
    assert kind.array_type and layout
    dtype, rank = kind.array_type
    attr = Unbox(builder.failure(), ref.kinds.learn, is_shared=True)
    node = builder.add(Node("unbox", "buffer", dtype, (ref.node,), attr))
    node.shape = tuple(
        builder.measure("extent", node, axis, builder.block) if size is None else size
        for axis, size in enumerate(layout.shape)
    )
    if layout.order:
        node.strides = dense_strides(node.shape, dtype.itemsize, range(rank)[:: 1 if layout.order == "C" else -1])
        return Array(node)
    node.strides = tuple(builder.measure("stride", node, axis, builder.block) for axis in range(rank))
    reach: Any = dtype.itemsize  # The axes must lie in C's order, with no overlap.
    for size, stride in zip(reversed(node.shape), reversed(node.strides)):
        require(as_int(stride) >= reach)
        reach = as_int(stride * size)
    return Array(node)


def text(t: Trace, node: Node) -> Ref:
    """Returns a Ref for a node that is known to give a str."""
    return of_class(t, node, str)


def of_class(t: Trace, node: Node, cls: type, kinds: Kinds | None = None, is_new: bool = False) -> Ref:
    """Returns a Ref for a node whose class is certain. Its kind is that of the current op unless one is given."""
    kinds = kinds or t.new_kinds()
    return Ref(node, kinds, kinds.of_class(cls), node.id if is_new else None)
