"""Lists. One that a native loop appends to is built for real, by calls from the graph."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from sot.tracer.heap.contents import Appended, Built, NeedsContents
from sot.tracer.heap.lifetimes import before_release
from sot.tracer.trace import Trace
from sot.tracer.values import SCALARS, DerivedTuple, Input, Made, Text, Value, is_constant
from sot_kernels.arrays import calls
from sot_kernels.arrays.calls import Returns, call
from sot_kernels.arrays.python_numbers import python_type
from sot_kernels.arrays.symbolic import Array, Dim, Handle, Scalar, as_int
from sot_kernels.errors import NeedsConstant
from sot_kernels.ir import sizes


def new(t: Trace, items: Iterable[Value]) -> Made:
    return t.new(list, list(items))


def identity(owner: Made | Input) -> Hashable:
    """What finds the same list again in the next attempt."""
    return owner.number if type(owner) is Input else owner.origin  # type: ignore[union-attr]


def built(t: Trace, owner: Made | Input) -> Built | None:
    contents = t.state.heap.get(owner)
    if type(owner) is Input and identity(owner) in t.hints.built_lists:
        t.written_keys[owner].add(None)
        return Built(t.handle(owner))
    return contents if type(contents) is Built else None


def items(t: Trace, owner: Made | Input) -> list[Value]:
    """Not to be changed."""
    if built(t, owner):
        raise NeedsContents
    contents: list[Value] = t.state.heap.get(owner, Appended())
    if type(contents) is not Appended:
        return contents
    assert type(owner) is Input
    t.read_keys[owner].add(None)
    return [*t.items(owner), *contents]


def is_untouched(t: Trace, owner: Value) -> bool:
    """Whether it is an outside list that can be read item by item."""
    if type(owner) is not Input or type(owner.value) is not list or owner in t.state.heap:
        return False
    t.read_keys[owner].add(None)
    return True


def appended(t: Trace, owner: Value) -> list[Value]:
    """What has been added to a plain outside list, if nothing else was done to it. Its length may then vary."""
    contents = t.state.heap.get(owner)
    if type(contents) is not Appended or type(owner.value) is not list:
        return []
    t.read_keys[owner].add(None)
    return contents


def changing(t: Trace, owner: Made | Input) -> list[Value]:
    """The items, to be changed in place."""
    current = items(t, owner)
    if type(owner) is Input:
        before_release(owner.value)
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


def build(t: Trace, owner: Made) -> Handle:
    """Moves a made list or dict into the graph."""
    contents = t.state.heap[owner]
    if contents is None:
        raise NeedsConstant  # It holds itself.
    if type(contents) is not Built:
        t.clock += 1
        t.state.heap[owner] = None
        parts = [_element(t, part) for part in (contents if owner.cls is list else contents.items())]
        t.state.heap[owner] = contents = Built(call(owner.cls, [parts], returns=Returns(object)))
    handle: Handle = contents.handle
    return handle


def _element(t: Trace, item: Value) -> Any:
    if type(item) is Input and type(item.value) is tuple:
        return t.handle(item)
    item = t.resolve(item)
    if type(item) is tuple:
        return tuple(_element(t, each) for each in item)
    if type(item) is Input:
        return t.symbol(item) if type(item.value) in SCALARS else t.handle(item)
    if type(item) is DerivedTuple:
        return call(tuple.__new__, _element(t, (t.known(item.cls), item.items)), returns=Returns(object))
    if type(item) is Made and item.cls in (list, dict):
        return build(t, item)
    if isinstance(item, Array | Scalar | Dim | Text) or is_constant(item):
        return item
    raise NeedsConstant


def likeness(t: Trace, item: Value) -> Returns | None:
    """What an item would have to be when it is read back; None if it is not a number or an array."""
    item = t.resolve(item)
    item = item.value if type(item) is Input and is_constant(item.value) else item
    if isinstance(item, Array):
        return Returns(item.dtype, [size if isinstance(size, int) else None for size in item.shape])
    if kind := python_type(item):
        return Returns(kind)
    return Returns(item.dtype) if isinstance(item, Scalar | np.generic) else None


def built_length(t: Trace, real: Built) -> Value:
    return as_int(t.builder.narrowed(call(len, [real.handle], returns=Returns(int)).size, 0, sizes.LARGEST_SIZE))


def built_item(t: Trace, owner: Made | Input, real: Built, index: Any) -> Value:
    """Only a number is read back: an array might be one that the graph also knows under another name."""
    like = t.hints.built_lists.get(identity(owner))
    if like is None or like.shape is not None:
        raise NeedsContents
    return calls.item(real.handle, index, like)


def built_array(t: Trace, owner: Made | Input, real: Built, function: Any, dtype: Any = None) -> Value:
    """`np.array` of the list, or one of the functions that join its items."""
    like = t.hints.built_lists.get(identity(owner))
    if like is None:
        raise NeedsContents
    item = list(like.shape or ())
    if (function is np.concatenate and not item) or (function in (np.hstack, np.column_stack) and len(item) > 1):
        raise NeedsContents
    shape = {
        np.concatenate: [None, *item[1:]],
        np.vstack: [None, *(item[1:] or item or [1])],
        np.hstack: [None],
        np.column_stack: [*(item or [1]), None],
    }.get(function, [None, *item])
    options = {} if dtype is None else {"dtype": dtype}
    return call(function, [real.handle], options, returns=Returns(options.get("dtype", like.dtype), shape))
