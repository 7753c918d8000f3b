"""Lists. One that a native loop appends to is built for real, by calls from the graph."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from kernels.arrays.calls import Returns, call
from kernels.arrays.python_numbers import python_type
from kernels.arrays.symbolic import Array, Dim, Scalar, as_int
from kernels.ir import sizes
from kernels.ir.builder import NeedsConstant, Unsupported
from sot.tracer.heap.lifetimes import before_release
from sot.tracer.state import Appended, Built
from sot.tracer.trace import Trace
from sot.tracer.values import NUMBERS, NUMPY_SCALARS, Input, Made, Value


def new(t: Trace, items: Iterable[Value]) -> Made:
    return t.new(list, list(items))


def identity(owner: Made | Input) -> Hashable:
    """What finds the same list again in the next attempt."""
    return owner.path if type(owner) is Input else owner.origin  # type: ignore[union-attr]


def built(t: Trace, owner: Made | Input) -> Built | None:
    contents = t.state.heap.get(owner)
    if type(owner) is Input and identity(owner) in t.hints.built_lists:
        t.written_keys[owner].add(None)
        return Built(t.handle(owner))
    return contents if type(contents) is Built else None


def items(t: Trace, owner: Made | Input) -> list[Value]:
    """Not to be changed."""
    if built(t, owner):
        raise NeedsConstant
    contents: list[Value] = t.state.heap.get(owner, Appended())
    if type(contents) is not Appended:
        return contents
    assert type(owner) is Input
    t.read_keys[owner].add(None)
    return [*t.items(owner), *contents]


def changing(t: Trace, owner: Made | Input) -> list[Value]:
    """The items, to be changed in place."""
    current = items(t, owner)
    if type(owner) is Input:
        before_release(owner)
        t.written_keys[owner].add(None)
        t.state.heap[owner] = list(current)
    return t.changing(owner)  # type: ignore[no-any-return]


def append(t: Trace, owner: Made | Input, item: Value) -> None:
    if real := built(t, owner):
        call(list.append, [real.handle, _element(t, item)], returns=None, ordered=True)
        return
    if type(owner) is Input:
        t.written_keys[owner].add(None)
        t.state.heap.setdefault(owner, Appended())
    t.changing(owner).append(item)


def build(t: Trace, owner: Made) -> None:
    """Moves a made list into the graph."""
    elements = [_element(t, item) for item in items(t, owner)]
    t.state.heap[owner] = Built(call(_new_list, elements, returns=Returns(object)))


def _new_list(*elements: object) -> list[object]:
    return list(elements)


def _element(t: Trace, item: Value) -> Any:
    item = t.resolve(item)
    if type(item) is tuple:
        return tuple(_element(t, each) for each in item)
    if type(item) is Input and type(item.value) in NUMBERS | NUMPY_SCALARS:
        return t.symbol(item)
    if isinstance(item, Array | Scalar | Dim):
        return item
    try:
        return t.constant(item)
    except Unsupported:
        raise NeedsConstant from None


def likeness(t: Trace, item: Value) -> Returns | None:
    """What an item would have to be when it is read back; None if it is not a number or an array."""
    item = _element(t, item)
    if isinstance(item, Array):
        return Returns(item.dtype, [size if isinstance(size, int) else None for size in item.shape])
    if kind := python_type(item):
        return Returns(kind)
    return Returns(item.dtype) if isinstance(item, Scalar | np.generic) else None


def built_length(t: Trace, real: Built) -> Value:
    return as_int(t.builder.narrowed(call(len, [real.handle], returns=Returns(int)).size, 0, sizes.LARGEST_SIZE))


def built_item(t: Trace, owner: Made | Input, real: Built, index: Any) -> Value:
    """Only a number is read back: an array might be one that the graph also knows under another name."""
    like = t.hints.built_lists[identity(owner)]
    if like is None or like.shape is not None:
        raise NeedsConstant
    return call(list.__getitem__, [real.handle, index], returns=like)


def built_array(t: Trace, owner: Made | Input, real: Built) -> Value:
    """`np.array` of the list."""
    like = t.hints.built_lists[identity(owner)]
    if like is None:
        raise NeedsConstant
    return call(np.array, [real.handle], returns=Returns(like.dtype, [None, *(like.shape or ())]))
