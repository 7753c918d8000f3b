"""Reading and writing `array[index]`."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sot_kernels.arrays.broadcasting import broadcast_shapes, require_shape, stretched
from sot_kernels.arrays.convert import (
    as_element,
    as_index,
    asarray,
    assign,
    assignable,
    copy,
    special_count,
    weak_type,
    writeable,
)
from sot_kernels.arrays.hazards import require_apart, require_c_order, require_copyable
from sot_kernels.arrays.registry import implements
from sot_kernels.arrays.symbolic import Array, Dim, Int, Scalar, as_int, as_size, as_sizes, larger, require, smaller
from sot_kernels.errors import Unsupported
from sot_kernels.ir import sizes
from sot_kernels.ir.builder import current, to_size
from sot_kernels.ir.graph import BOOL, INT
from sot_kernels.ir.layout import iteration_order, kept_order
from sot_kernels.ir.sizes import Size
from sot_kernels.ir.views import STILL, Step, View


@dataclass(frozen=True)
class Selection:
    """Each element lies `offsets` bytes past its place in `view`. Basic indexing has no offsets."""

    view: View
    offsets: View | None = None
    order: tuple[int, ...] = ()  # How NumPy lays out the copy that advanced indexing makes.
    distinct: bool = False  # Whether no element can be selected twice.
    indices: tuple[Array, ...] = ()  # The index arrays with the selection's axes, if each entry picks one element.


@implements(method="__getitem__")
def get(array: Array, index: Any) -> Array | Scalar:
    items = _items(index)
    found = select(array, items)
    view = found.view
    if found.offsets is not None:
        return Array(current().buffer("gather", view.dtype, view.shape, [view, found.offsets], found.order))
    if not view.shape and not any(item is ... for item in items):
        return Scalar(current().load(view))
    if any(isinstance(item, Array) for item in index) if isinstance(index, tuple) else isinstance(index, Array):
        return copy(array.viewed(view))  # A 0-d index array acts as an integer, but still makes a copy.
    return array.viewed(view)


@implements(method="__setitem__")
def put(array: Array, index: Any, value: Any) -> None:
    items = _items(index)
    require_apart(writeable(array), *items)
    value = value if weak_type(value) or isinstance(value, list | tuple | Scalar | np.generic) else asarray(value)
    is_scalar = not isinstance(value, list | tuple) and not getattr(value, "ndim", 0)
    mask = items[0] if len(items) == 1 and isinstance(items[0], Array) and items[0].dtype == BOOL else None
    if mask is not None and is_scalar:
        require_shape(mask.shape, array.shape[: mask.ndim])
        filler = as_element(value, array.dtype)
        assign(array, np.where(mask[(..., *[None] * (array.ndim - mask.ndim))], filler, array))
        return
    if mask is not None and mask.ndim == array.ndim:
        require(asarray(value).ndim <= 1)
        require_apart(array.memory, value)
    found = select(array, items)
    require(bool(found.view.shape) or is_scalar)
    stored = assignable(value, array.dtype, found.view.shape)
    if found.offsets is None:
        require_copyable(found.view, value)
    elif found.indices and not found.distinct and not is_scalar:
        require_c_order(found.indices, found.view.shape, asarray(value))
    current().store(found.view, stored, found.offsets, distinct=found.distinct)


def _items(index: Any) -> list[Any]:
    """The index's parts: None, Ellipsis, slices, integers, and arrays of integers or bools."""
    items = []
    for item in index if isinstance(index, tuple) else (index,):
        if isinstance(item, list | tuple | range | np.ndarray):
            item = asarray(item, None if len(item) or isinstance(item, np.ndarray) else INT)
        if isinstance(item, Array) and item.ndim:
            require(item.dtype.kind in "biu")
        elif isinstance(item, bool | np.bool_) or (isinstance(item, Array | Scalar) and item.dtype == BOOL):
            raise Unsupported("a bool as an index is left to NumPy")
        elif not (item is None or item is ... or isinstance(item, slice)):
            item = as_index(item)
        items.append(item)
    return items


def select(array: Array, index: Any) -> Selection:
    items = index if isinstance(index, list) else _items(index)
    view = array.memory
    used = sum(_axes_used(item) for item in items)
    ellipses = sum(item is ... for item in items)
    require(used <= array.ndim and ellipses <= 1)
    advanced = any(isinstance(item, Array) for item in items)
    shape: list[Size] = []
    start: list[Size] = []
    steps: list[Step] = []
    offsets: list[Array] = []
    places: list[tuple[int, int]] = []  # Of advanced items: the position in the index, and in the result.
    for position, item in enumerate(items if ellipses else [*items, ...]):
        axis = len(start)
        if item is None:
            shape.append(1)
            steps.append(STILL)
        elif item is ...:
            skipped = range(axis, axis + array.ndim - used)
            shape += [view.shape[each] for each in skipped]
            steps += [(each, 1) for each in skipped]
            start += [0] * len(skipped)
        elif isinstance(item, slice):
            first, count, step = _slice(item, as_int(view.shape[axis]))
            shape.append(as_size(count))
            steps.append((axis, as_size(step)))
            start.append(as_size(first))
        elif isinstance(item, Array):
            offsets += _offsets(item, view.pick(range(axis, axis + _axes_used(item))))
            start += [0] * _axes_used(item)
        else:
            start.append(_position(item, view.shape[axis]))
        if advanced and isinstance(item, Array | int | Dim):
            places.append((position, len(shape)))
    rest = view.remap(tuple(shape), start, steps)
    if not advanced:
        return Selection(rest)
    adjacent = places[-1][0] - places[0][0] == len(places) - 1
    arrays = [item for item in items if isinstance(item, Array)]
    return _advanced(rest, arrays, offsets, places[0][1] if adjacent else 0)


def _axes_used(item: Any) -> int:
    return 0 if item is None or item is ... else item.ndim if isinstance(item, Array) and item.dtype == BOOL else 1


def _advanced(rest: View, arrays: list[Array], parts: list[Array], place: int) -> Selection:
    """Puts the index arrays' axes at `place` among the others."""
    indexed = as_sizes(broadcast_shapes(*(part.shape for part in parts)))
    total = stretched(sum(parts[1:], parts[0]), indexed).memory
    shape = (*rest.shape[:place], *indexed, *rest.shape[place:])
    view = rest._replace(shape=shape, steps=(*rest.steps[:place], *[STILL] * len(indexed), *rest.steps[place:]))
    offsets = total._replace(shape=shape, steps=(*[STILL] * place, *total.steps, *[STILL] * (len(rest.shape) - place)))
    # Where each entry picks one element, the result's layout follows that of the index arrays.
    guides = [stretched(part, indexed).memory for part in parts] if rest.size == 1 else []
    outer = iteration_order(guides, len(indexed))
    inner = [axis + len(indexed) * (axis >= place) for axis in kept_order(rest)]
    # A mask's positions are distinct, unless they are broadcast against another index array.
    distinct = len(arrays) == 1 and arrays[0].dtype == BOOL
    after = (..., *[None] * (len(rest.shape) - place))
    given = [each for each in arrays if each.dtype != BOOL] if rest.size == 1 else []
    order = (*(place + axis for axis in outer), *inner)
    return Selection(view, offsets, order, distinct, tuple(each[after] for each in given))


def _offsets(item: Array, axes: View) -> list[Any]:
    """The distances in bytes that an index array or a mask selects along these axes."""
    if item.dtype != BOOL:
        size = as_int(axes.shape[0])
        require(np.all((item >= -size) & (item < size)))
        item = asarray(item, INT)
        return [np.where(item < 0, item + size, item) * as_int(axes.strides[0])]
    require_shape(item.shape, tuple(map(as_int, axes.shape)))
    strides = axes.strides
    if all(strides[axis - 1] == strides[axis] * axes.shape[axis] for axis in range(1, item.ndim)):
        return [true_positions(item) * as_int(strides[-1])]
    return [index * as_int(stride) for index, stride in zip(nonzero(item), strides)]


def true_positions(mask: Array) -> Array:
    """`np.flatnonzero` of bools. Arrays selected by one mask share it, and so are known to have one size."""
    builder = current()

    def find() -> Any:
        flat = mask.reshape(-1)
        count = builder.narrowed(to_size(flat.sum().operand), 0, sizes.LARGEST_SIZE)
        return builder.buffer("nonzero", INT, (count,), [flat.memory])

    return copy(Array(builder.remembered("nonzero", mask.memory, find)))


@implements(np.nonzero, method="nonzero")
def nonzero(a: Any) -> tuple[Array, ...]:
    a = asarray(a)
    require(a.ndim > 0)
    rest: Any = true_positions(asarray(a, BOOL))
    indices = []
    for size in a.shape[:0:-1]:
        indices.append(rest % size)
        rest = rest // size
    return rest, *reversed(indices)


def _position(index: Int, size: Size) -> Size:
    """An integer index, checked and counted from the front."""
    builder = current()
    position = _from_front(index, as_int(size))
    low, high = sizes.bounds(as_size(position))
    if low >= 0 and high < sizes.bounds(size)[0]:
        return as_size(position)
    if sizes.example(as_size(position)) is None:
        # One unsigned comparison covers both ends.
        ends = (builder.scalar("cast", np.dtype(np.uint64), builder.from_size(x)) for x in (as_size(position), size))
        builder.check(builder.scalar("less", BOOL, *ends))
    else:
        require(position >= 0)
        require(position < as_int(size))
    return as_size(position)


def _slice(item: slice, size: Int) -> tuple[Int, Int, Int]:
    """The first index, the count and the step."""
    step = 1 if item.step is None else as_index(item.step)
    require(step != 0)
    if isinstance(step, Dim):
        require(step <= sizes.LARGEST_SIZE)
        require(step >= -sizes.LARGEST_SIZE)
    forwards = bool(step > 0)
    least, most = (0, size) if forwards else (-1, size - 1)

    def end(value: Any, default: Int) -> Int:
        return default if value is None else smaller(larger(_from_front(as_index(value), size), least), most)

    first = end(item.start, least if forwards else most)
    last = end(item.stop, most if forwards else least)
    span, stride = (last - first, step) if forwards else (first - last, -step)
    count = special_count((larger(span, 0) + stride - 1) // stride)
    return (0, 0, 1) if as_size(count) == 0 else (first, count, step)


def _from_front(index: Int, size: Int) -> Int:
    low, high = sizes.bounds(as_size(index))
    if low >= 0 or high < 0 or sizes.example(as_size(index)) is not None:
        return index + size if index < 0 else index
    builder = current()
    position = builder.from_size(as_size(index))
    negative = builder.scalar("less", BOOL, position, np.int64(0))
    return as_int(to_size(builder.scalar("where", INT, negative, builder.from_size(as_size(index + size)), position)))
