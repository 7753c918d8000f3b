"""Where paths meet: reduces a state to a key and its leaves, so that states with one key can share a block.

Each value is known by its *route* from a frame: a slot, then an index, a key or a field, and so on. The key says what
lies at each route, down to the numbers, buffers and references, which are the leaves. A leaf that differs from path to
path becomes a parameter of the block. `widening.py` deals with keys that differ.
"""

import dataclasses
import math
from collections import deque
from collections.abc import Callable, Hashable, Iterable
from typing import Any

import numpy as np

from sot.frontend import NULL
from sot.tracer.flow.rebuilding import check_abandoned_generators
from sot.tracer.heap.contents import Dropped, SetLog
from sot.tracer.hints import Widenings
from sot.tracer.live import boxing, either, looking
from sot.tracer.state import Frame, State
from sot.tracer.trace import Trace
from sot.tracer.values import (
    MADE_HERE,
    NUMBERS,
    SCALARS,
    DerivedTuple,
    Either,
    Function,
    Input,
    Made,
    MaybeBound,
    Method,
    Ref,
    Super,
    Value,
    ends,
    fingerprint,
    has_type_in,
    is_constant,
    peek,
)
from sot_kernels.arrays.convert import operand
from sot_kernels.arrays.python_numbers import python_type
from sot_kernels.arrays.symbolic import Array, Dim, Scalar
from sot_kernels.errors import NeedsConstant
from sot_kernels.ir import sizes
from sot_kernels.ir.graph import INT, OBJECT, Block, Node, Operand
from sot_kernels.ir.layout import kept_order
from sot_kernels.ir.sizes import Size
from sot_kernels.ir.views import View, dense_strides

Route = tuple[Any, ...]  # The route to what holds the value, and one more step.
PENDING = ("pending",)  # The route to the outside objects that have writes pending.


@dataclasses.dataclass(frozen=True)
class Extent:
    """A leaf that is a size, an offset or a stride."""

    size: Size
    is_signed: bool


def walk(t: Trace, name: Hashable, widenings: Widenings, block: Block | None = None) -> "Walk":
    """An object that is made real by one route may have been passed already by another."""
    while True:
        clock, t.made_in_op = t.clock, 0
        made = Walk(t, name, widenings, block)
        if t.clock == clock:
            return made
        assert block is None


class Walk:
    """Visits all that is alive in the trace's state, and makes a copy of it in which the varying leaves are new.

    With no `block` to take the parameters, the copy keeps all the leaves. `name` tells the meeting point.
    """

    def __init__(self, t: Trace, name: Hashable, widenings: Widenings, block: Block | None) -> None:
        self.t, self.name, self.widenings, self.block = t, name, widenings, block
        self.forms: dict[Route, object] = {}  # Together they are the key.
        self.values: dict[Route, Value] = {}
        self.leaves: dict[Route, Any] = {}
        self.parameters: dict[Route, Any] = {}  # What stands for the leaf behind each of the block's parameters.
        self._seen: dict[int, tuple[Route, Any, Any]] = {}
        old, base = t.state, t.state.base
        self.state = State(
            [], {owner: old.heap[owner] for owner in old.heap if old.is_inherited(owner)} if base else {}
        )
        self.state.anchor, self.state.scope = old.anchor, old.scope
        self.state.frames = [frame.copy() for frame in old.frames[:base]]
        self.state.frames += [self._frame(old.frames[at], (at,)) for at in range(base, len(old.frames))]
        self.state.handling = self.value(old.handling, ("handling",))
        self.state.trips = (
            old.trips if base else {at: self.value(count, ("trips", at)) for at, count in old.trips.items()}
        )
        for owner in () if base else sorted((each for each in old.heap if type(each) is Input), key=_number):
            self.values[PENDING, owner.number] = owner
            self.state.heap[owner] = self._contents(old.heap[owner], (PENDING, owner.number), None)
        check_abandoned_generators(old, self.state.heap)
        self.key = tuple(self.forms.items())
        self.bases: set[Node] = {new for _, old, new in self._seen.values() if type(old) is Node}

    def _frame(self, frame: Frame, route: Route) -> Frame:
        self.forms[route] = frame.position, frame.index, len(frame.stack), len(frame.catch)
        new = frame.copy()
        new.function = self.value(frame.function, (route, "function"))
        new.generator = frame.generator and self.value(frame.generator, (route, "generator"))
        new.slots = [
            self.value(value, (route, slot)) if frame.is_live(slot) else self._unused(value, (route, slot))
            for slot, value in enumerate(frame.slots)
        ]
        new.stack = [self.value(value, (route, ~depth)) for depth, value in enumerate(frame.stack)]
        new.catch = tuple((cls, self.value(default, (route, id(cls)))) for cls, default in frame.catch)
        return new

    def _unused(self, value: Value, route: Route) -> Value:
        if not _must_outlive(value):
            return NULL
        self.forms[route] = fingerprint(value)
        return value

    def value(self, value: Value, route: Route) -> Value:
        t, widenings = self.t, self.widenings
        value = t.current(value)
        if route in widenings.unbound and type(value) is not MaybeBound:
            if t.is_null(value):
                value = MaybeBound(widenings.unbound[route], np.False_)
            elif type(value) is Either or number_type(value):
                value = MaybeBound(value, np.True_)
        if type(value) is MaybeBound:
            self.values[route], self.forms[route] = value, MaybeBound
            number, is_bound = self.value(value.value, (route, 0)), self._operand(value.is_bound, (route, 1))
            return MaybeBound(number, is_bound) if isinstance(is_bound, Node) else number if is_bound else NULL
        if route in widenings.boxed and type(value) is not object and boxing.can_box(t, [value]):
            value = boxing.as_ref(t, value)
        elif type(value) is Ref:
            value = looking.unboxed(t, value)
        elif type(value) is Input and type(value.value) is np.ndarray:
            value = t.resolve(value)
        if route in widenings.either:
            value = either.widened(t, value, widenings.either[route])
        self.values[route], kind = value, type(value)
        if kind is Ref:
            return self._reference(value, route)
        if kind is Either:
            self.forms[route] = value.types
            held, tag = self._operand(value.value, (route, 0)), self._operand(value.tag, (route, 1))
            return either.make(t, held, tag, value.types)
        if _is_named_nan(value):
            self.forms[route] = fingerprint(value) if kind is Input else id(value)
            return value
        if number := number_type(value):
            self.forms[route] = number
            return self._leaf(value, route, lambda: self._number_parameter(number))
        if kind is tuple or kind is slice:
            return self._immutable(value, route)
        if kind is Array or (kind in MADE_HERE and not (kind is Made and t.state.is_inherited(value))):
            return self._once(value, route, self._object)
        self.forms[route] = ("token", t.tokens[id(value)][0]) if id(value) in t.tokens else fingerprint(value)
        return value

    def _reference(self, ref: Ref, route: Route) -> Ref:
        self.forms[route] = Ref
        known = self.t.state.known.get(ref.node)
        kind = None if route in self.widenings.unchecked else ref.kind or (known.kind if type(known) is Ref else None)

        def parameter() -> Ref:
            kinds = self.t.kinds.at((self.name, route))
            return Ref(self._parameter("object", OBJECT), kinds, kind and kinds.add(kind))

        leaf: Ref = self._leaf(Ref(ref.node, ref.kinds, kind, ref.born), route, parameter)
        return leaf

    def _immutable(self, value: Any, route: Route) -> Value:
        """It is remembered only when it is complete, since one of its items may lead back to it."""
        if id(value) in self._seen:
            return self._once(value, route, self._immutable)
        items = value if type(value) is tuple else ends(value)
        self.forms[route] = type(value), len(items)
        new = tuple(self.value(item, (route, at)) for at, item in enumerate(items))
        result = value if all(a is b for a, b in zip(new, items)) else new if items is value else slice(*new)
        return self._once(value, route, lambda *_: result) if items else value

    def _once(self, value: Any, route: Route, visit: Callable[[Any, Route], Any]) -> Any:
        """Which things are one and the same is part of the key."""
        if id(value) in self._seen:
            first, _, new = self._seen[id(value)]
            self.forms[route] = "again", first
            return new
        self._seen[id(value)] = route, value, value
        self._seen[id(value)] = route, value, visit(value, route)
        return self._seen[id(value)][2]

    def _object(self, value: Value, route: Route) -> Value:
        kind = type(value)
        if kind is Array:
            return self._array(value, route)
        if kind is Made:
            self.state.heap[value] = self._contents(self.t.state.heap[value], route, self._outline(value))
            return value
        if kind is Function:
            attributes = self._contents(value.attributes, route, id(value.code))
            return Function(value.code, self.value(value.parent, (route, None)), attributes)
        if kind is Method:
            self.forms[route] = kind
            return Method(self.value(value.function, (route, 0)), self.value(value.receiver, (route, 1)))
        self.forms[route] = kind, id(value.cls if kind is DerivedTuple else value.after)
        if kind is DerivedTuple:
            return DerivedTuple(value.cls, tuple(self.value(item, (route, at)) for at, item in enumerate(value.items)))
        return Super(value.after, self.value(value.receiver, (route, 0)))

    def _outline(self, made: Made) -> Hashable:
        """Returns the class, with the shape of any part that cannot be boxed without the whole."""
        heap = self.t.state.heap
        fields = heap[made] if type(heap[made]) is dict and not issubclass(made.cls, dict) else {}
        names = heap.get(fields["__dict__"]) if type(fields.get("__dict__")) is Made else None
        items = fields.get("items" if made.cls is deque else "args" if issubclass(made.cls, BaseException) else None)
        return id(made.cls), type(items) is tuple and len(items), type(names) is dict and tuple(map(_history, names))

    def _contents(self, contents: Any, route: Route, owner: Hashable) -> Any:
        kind = type(contents)
        if kind is dict:
            steps = tuple(map(_history, contents))
            self.forms[route] = owner, kind, steps
            return {key: self.value(value, (route, step)) for step, (key, value) in zip(steps, contents.items())}
        if isinstance(contents, list):
            self.forms[route] = owner, kind, len(contents)
            return kind(self.value(item, (route, at)) for at, item in enumerate(contents))
        self.forms[route] = owner, kind, _history(contents) if kind is SetLog or kind is str else None
        return self._frame(contents, (route, "frame")) if kind is Frame else contents

    def _leaf(self, leaf: Any, route: Route, make_parameter: Callable[[], Any]) -> Any:
        self.leaves[route] = leaf
        if self.block is None or route not in self.widenings.varying:
            return leaf
        self.parameters[route] = make_parameter()
        return self.parameters[route]

    def _operand(self, leaf: Node | np.generic, route: Route) -> Any:
        return self._leaf(leaf, route, lambda: self._parameter("scalar", leaf.dtype))

    def _parameter(self, kind: Any, dtype: np.dtype[Any]) -> Node:
        assert self.block
        return self.t.builder.param(self.block, kind, dtype)

    def _number_parameter(self, number: type) -> Value:
        return number_of(self._parameter("scalar", np.dtype(number)), number)

    def _sizes(self, each: Iterable[Size], route: Route, is_signed: bool = True) -> tuple[Size, ...]:
        def parameter() -> Extent:
            node = self._parameter("scalar", INT)
            node.bounds = -sizes.LARGEST_SIZE * is_signed, sizes.LARGEST_SIZE
            return Extent(sizes.atom(node), is_signed)

        each = list(each)
        if not is_signed:  # An axis of size 1 broadcasts, which a run-time size never does.
            self.forms[route] = tuple(size == 1 for size in each)
        return tuple(
            size if size == 1 and not is_signed else self._leaf(Extent(size, is_signed), (route, at), parameter).size
            for at, size in enumerate(each)
        )

    def _array(self, array: Array, route: Route) -> Array:
        view = array.memory
        self.forms[route] = array.whole, array.access, view.dtype.num, view.flat, tuple(axis for axis, _ in view.steps)
        base = self._once(view.base, (route, "base"), self._base)
        if array.whole:
            return array if base is view.base else Array(base, array.access)
        shape, start = self._sizes(view.shape, (route, "shape"), False), self._sizes(view.start, (route, "start"))
        steps = zip((axis for axis, _ in view.steps), self._sizes((step for _, step in view.steps), (route, "steps")))
        new = View(base, view.dtype, shape, start, tuple(steps), view.flat)
        return array if new == view else array.viewed(new)

    def _base(self, base: Node, route: Route) -> Node:
        # An empty array is most likely the start of one that grows in C's order.
        order = tuple(range(len(base.shape))) if 0 in base.shape else kept_order(View.of(base))
        dense = dense_strides(base.shape, base.dtype.itemsize, order)
        is_dense = all(size == 1 or a == b for size, a, b in zip(base.shape, base.strides, dense))
        self.forms[route] = base.dtype.num, is_dense and order, len(base.shape)
        new: Node = self._leaf(base, route, lambda: self._parameter("buffer", base.dtype))
        shape = self._sizes(base.shape, (route, "shape"), False)
        if is_dense:
            strides = dense_strides(shape, base.dtype.itemsize, order)
        else:
            strides = self._sizes(base.strides, (route, "strides"))
        if new is not base:
            new.shape, new.strides = shape, strides
        return new


def _number(source: Input) -> int:
    return source.number


def number_type(value: Value) -> type | None:
    if isinstance(value, Scalar | Dim):
        return python_type(value) or value.dtype.type  # type: ignore[union-attr]
    return type(peek(value)) if has_type_in(peek(value), SCALARS) else None


def number_of(node: Node, cls: type) -> Value:
    return Dim(sizes.atom(node)) if cls is int else Scalar(node, python=cls in NUMBERS)


def _history(value: Value) -> Hashable:
    """The fingerprint of a dict's key or pending removal, or of a set's log."""
    if type(value) is SetLog:
        return tuple(tuple(map(_history, step)) for step in (value.origin, *value.steps))
    return (Dropped, fingerprint(value.key)) if type(value) is Dropped else fingerprint(value)


def _is_named_nan(value: Value) -> bool:
    """A NaN from outside is told by its identity, which a parameter would lose."""
    if type(value) is Input:
        return type(value.value) is float and math.isnan(value.value) and not value.derived
    return value is math.nan or value is np.nan


def _must_outlive(value: Value) -> bool:
    """An outside object may be held by nothing else, and its death may matter: a temporary folder, say."""
    if type(value) is not Input or not value.is_variable:
        return False
    return value.value is not NULL and not is_constant(value.value) and type(value.value) is not np.ndarray


def is_same_leaf(a: Any, b: Any) -> bool:
    if isinstance(a, Scalar) and isinstance(b, Scalar):
        return a.operand is b.operand
    if type(a) is not type(b):
        return False
    if isinstance(a, Dim | Extent):
        return bool(a.size == b.size)
    return a.node is b.node if type(a) is Ref else fingerprint(a) == fingerprint(b)


def argument(t: Trace, leaf: Any, parameter: Node) -> Operand:
    if isinstance(leaf, Node | Ref):
        return leaf if isinstance(leaf, Node) else leaf.node
    if isinstance(leaf, Extent):
        return t.builder.from_size(leaf.size)
    if type(leaf) is int and not sizes.INT64[0] <= leaf <= sizes.INT64[1]:
        raise NeedsConstant
    return operand(t.inputs.symbol(leaf) if type(leaf) is Input else leaf, parameter.dtype, ())
