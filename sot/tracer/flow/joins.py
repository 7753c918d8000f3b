"""Where paths meet: reduces a state to a key and its leaves, so that states with one key can share a block."""

import dataclasses
import math
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from sot.frontend import NULL
from sot.tracer.flow.rebuilding import check_abandoned_generators
from sot.tracer.heap.contents import Built, Dropped, SetLog
from sot.tracer.state import Frame, State
from sot.tracer.trace import Trace
from sot.tracer.values import (
    MADE_HERE,
    NUMBERS,
    SCALARS,
    DerivedTuple,
    Function,
    Input,
    Made,
    Method,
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
from sot_kernels.arrays.symbolic import Array, Dim, Handle, Scalar
from sot_kernels.errors import NeedsConstant
from sot_kernels.ir import sizes
from sot_kernels.ir.graph import INT, OBJECT, Block, Node, Operand
from sot_kernels.ir.layout import kept_order
from sot_kernels.ir.sizes import Size
from sot_kernels.ir.views import View, dense_strides


@dataclasses.dataclass(frozen=True)
class Extent:
    """A leaf that is a size, an offset or a stride."""

    size: Size
    is_signed: bool


class Walk:
    """Visits all that is live. The leaves whose numbers are in `parameters` become parameters of `block`."""

    def __init__(self, t: Trace, parameters: set[int] | None = None, block: Block | None = None) -> None:
        self.t, self.parameters, self.block = t, parameters or set(), block
        self.key: list[Any] = []
        self.leaves: list[Any] = []
        self.replaced: list[int] = []  # The leaf behind each of the block's parameters.
        self._seen: dict[int, tuple[int, Any, Any]] = {}
        self._old = t.state
        self.state = State([], {})
        self.state.anchor = t.state.anchor
        self.state.frames = [self._frame(frame) for frame in t.state.frames]
        self.state.handling = self.value(t.state.handling)
        self.state.trips = {header: self.value(trips) for header, trips in t.state.trips.items()}
        for owner in sorted((each for each in t.state.heap if type(each) is Input), key=lambda each: each.number):
            self.key.append(owner.number)
            self.state.heap[owner] = self._contents(t.state.heap[owner])
        check_abandoned_generators(t.state, self.state.heap)
        self.bases: set[Node] = {new for _, old, new in self._seen.values() if type(old) is Node}

    def _frame(self, frame: Frame) -> Frame:
        self.key.append((frame.position, frame.index, len(frame.stack), len(frame.catch)))
        new = frame.copy()
        new.function, new.generator = self.value(frame.function), self.value(frame.generator)
        new.slots = [
            self.value(value if frame.is_live(slot) or _must_outlive(value) else NULL)
            for slot, value in enumerate(frame.slots)
        ]
        new.stack = list(map(self.value, frame.stack))
        new.catch = tuple((cls, self.value(default)) for cls, default in frame.catch)
        return new

    def value(self, value: Value) -> Value:
        kind = type(value)
        if kind is Input and type(value.value) is np.ndarray:
            value = self.t.resolve(value)
            kind = type(value)
        if _is_named_nan(value):
            self.key.append(fingerprint(value) if kind is Input else id(value))
            return value
        number = self._number_type(value)
        if number:
            self.key.append(number)
            return self._leaf(value, lambda: self._number_parameter(number))
        if isinstance(value, Handle):
            self.key.append(kind)
            return self._leaf(value, lambda: kind(self._parameter("object", OBJECT)))
        if kind is tuple or kind is slice:
            return self._immutable(value)
        if kind is Array or kind in MADE_HERE:
            return self._once(value, self._object)
        self.key.append(("token", self.t.tokens[id(value)][0]) if id(value) in self.t.tokens else fingerprint(value))
        return value

    def _immutable(self, value: Any) -> Value:
        """It is remembered only when it is complete, since one of its items may lead back to it."""
        if id(value) in self._seen:
            return self._once(value, self._immutable)
        items = value if type(value) is tuple else ends(value)
        self.key.append((type(value), len(items)))
        new = tuple(map(self.value, items))
        result = value if all(a is b for a, b in zip(new, items)) else new if items is value else slice(*new)
        return self._once(value, lambda _: result) if items else value

    @staticmethod
    def _number_type(value: Value) -> type | None:
        if isinstance(value, Scalar | Dim):
            return python_type(value) or value.dtype.type  # type: ignore[union-attr]
        return type(peek(value)) if has_type_in(peek(value), SCALARS) else None

    def _once(self, value: Any, visit: Callable[[Any], Any]) -> Any:
        """Which things are one and the same is part of the key."""
        if id(value) in self._seen:
            number, _, new = self._seen[id(value)]
            self.key.append(("again", number))
            return new
        number = len(self._seen)
        self._seen[id(value)] = number, value, value
        self._seen[id(value)] = number, value, visit(value)
        return self._seen[id(value)][2]

    def _object(self, value: Value) -> Value:
        kind = type(value)
        self.key.append(kind)
        if kind is Array:
            return self._array(value)
        if kind is Made:
            self.key.append(id(value.cls))
            self.state.heap[value] = self._contents(self._old.heap[value])
            return value
        if kind is Function:
            self.key.append(id(value.code))
            return Function(value.code, self.value(value.parent), self._contents(value.attributes))
        if kind is Method:
            return Method(self.value(value.function), self.value(value.receiver))
        if kind is DerivedTuple:
            self.key.append(id(value.cls))
            return DerivedTuple(value.cls, self.value(value.items))
        self.key.append(id(value.after))
        return Super(value.after, self.value(value.receiver))

    def _contents(self, contents: Any) -> Any:
        kind = type(contents)
        self.key.append(kind)
        if kind is dict:
            self.key.append(tuple(map(_history, contents)))
            return {key: self.value(value) for key, value in contents.items()}
        if kind is SetLog or kind is str:
            self.key.append(_history(contents))
        if isinstance(contents, list):
            self.key.append(len(contents))
            return kind(map(self.value, contents))
        if kind is Frame:
            return self._frame(contents)
        return Built(self.value(contents.handle)) if kind is Built else contents

    def _leaf(self, leaf: Any, make_parameter: Callable[[], Any]) -> Any:
        self.leaves.append(leaf)
        if len(self.leaves) - 1 not in self.parameters:
            return leaf
        self.replaced.append(len(self.leaves) - 1)
        return make_parameter()

    def _parameter(self, kind: Any, dtype: np.dtype[Any]) -> Node:
        assert self.block
        return self.t.builder.param(self.block, kind, dtype)

    def _number_parameter(self, number: type) -> Value:
        node = self._parameter("scalar", np.dtype(number))
        return Dim(sizes.atom(node)) if number is int else Scalar(node, python=number in NUMBERS)

    def _sizes(self, each: Any, is_signed: bool = True) -> tuple[Size, ...]:
        def parameter() -> Extent:
            node = self._parameter("scalar", INT)
            node.bounds = -sizes.LARGEST_SIZE * is_signed, sizes.LARGEST_SIZE
            return Extent(sizes.atom(node), is_signed)

        each = list(each)
        if not is_signed:  # An axis of size 1 broadcasts, which a run-time size never does.
            self.key.append(tuple(size == 1 for size in each))
        return tuple(self._leaf(Extent(size, is_signed), parameter).size for size in each)

    def _array(self, array: Array) -> Array:
        view = array.memory
        self.key.append((array.whole, array.access, view.dtype, view.flat, tuple(axis for axis, _ in view.steps)))
        base = self._once(view.base, self._base)
        if array.whole:
            return array if base is view.base else Array(base, array.access)
        shape, start = self._sizes(view.shape, False), self._sizes(view.start)
        steps = zip((axis for axis, _ in view.steps), self._sizes(step for _, step in view.steps))
        new = View(base, view.dtype, shape, start, tuple(steps), view.flat)
        return array if new == view else array.viewed(new)

    def _base(self, base: Node) -> Node:
        order = kept_order(View.of(base))
        dense = dense_strides(base.shape, base.dtype.itemsize, order)
        is_dense = all(size == 1 or a == b for size, a, b in zip(base.shape, base.strides, dense))
        self.key.append((base.dtype, is_dense and order, len(base.shape)))
        new: Node = self._leaf(base, lambda: self._parameter("buffer", base.dtype))
        shape = self._sizes(base.shape, False)
        strides = dense_strides(shape, base.dtype.itemsize, order) if is_dense else self._sizes(base.strides)
        if new is not base:
            new.shape, new.strides = shape, strides
        return new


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
    real = peek(value)
    return type(value) is Input and real is not NULL and not is_constant(real) and type(real) is not np.ndarray


def is_same_leaf(a: Any, b: Any) -> bool:
    if isinstance(a, Scalar) and isinstance(b, Scalar):
        return a.operand is b.operand
    if type(a) is not type(b):
        return False
    if isinstance(a, Dim | Extent):
        return bool(a.size == b.size)
    return a.node is b.node if isinstance(a, Handle) else fingerprint(a) == fingerprint(b)


def argument(t: Trace, leaf: Any, parameter: Node) -> Operand:
    if isinstance(leaf, Node | Handle):
        return leaf if isinstance(leaf, Node) else leaf.node
    if isinstance(leaf, Extent):
        return t.builder.from_size(leaf.size)
    if type(leaf) is int and not sizes.INT64[0] <= leaf <= sizes.INT64[1]:
        raise NeedsConstant
    return operand(t.symbol(leaf) if type(leaf) is Input else leaf, parameter.dtype, ())
