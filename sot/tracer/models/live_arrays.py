"""Makes arrays of live lists and tuples, and lists of arrays, by calls of NumPy from the graph."""

from typing import Any

import numpy as np

from sot.tracer.heap.contents import NeedsContents
from sot.tracer.live import calls, looking
from sot.tracer.live.kinds import Kind
from sot.tracer.live.samples import ITEM
from sot.tracer.trace import Trace
from sot.tracer.values import SCALARS, NeedsCase, Ref, Value
from sot_kernels.arrays.calls import Returns, call
from sot_kernels.arrays.symbolic import Array

JOINERS = (np.stack, np.concatenate, np.vstack, np.hstack, np.column_stack)
_MOST_AXES = 8

Shape = list[int | None]


def as_operand(t: Trace, value: Value) -> Value:
    """Returns an array in place of a live list, and any other value as it is."""
    is_live_list = type(t.current(value)) is Ref and t.type_of(value) is list
    return converted(t, t.resolve(value), np.array) if is_live_list else value


def converted(t: Trace, sequence: Ref, function: Any, dtype: Any = None, axis: int | None = None) -> Value:
    """Returns `np.array` of the sequence, or what one of the functions that join its items gives."""
    assert sequence.kind
    dtypes: set[np.dtype[Any]] = set()
    item = _shape(t, sequence.kind.items().options(), dtypes, _MOST_AXES)
    if item is None:  # Nothing is known of the items until the graph has met one.
        first = Ref(
            calls.operate(t, "item", sequence, np.int64(0), detail=calls.base_of(sequence)), sequence.kind.items()
        )
        looking.look(t, first)
        raise NeedsCase(first)
    count, at = calls.length(t, sequence), axis or 0
    count = count if type(count) is int else None
    if (function is np.concatenate and not item) or (function is np.column_stack and len(item) > 1):
        raise NeedsContents
    if function is np.concatenate or (function is np.hstack and len(item) > 1):
        at = 1 if function is np.hstack else at
        shape = [None if each == at % len(item) else size for each, size in enumerate(item)]
    elif function is np.stack:
        at %= len(item) + 1
        shape = [*item[:at], count, *item[at:]]
    else:
        shapes: dict[object, list[int | None]] = {
            np.vstack: [None, *(item[1:] or item or [1])],
            np.hstack: [None],
            np.column_stack: [*(item or [1]), count],
        }
        shape = shapes.get(function, [count, *item])
    calls.checked(t, "is_data", sequence)
    options = {name: value for name, value in {"dtype": dtype, "axis": axis}.items() if value is not None}
    t.operations += 1
    return call(function, [sequence], options, returns=Returns(dtype or np.result_type(*dtypes), shape))


def listed(t: Trace, array: Array) -> Ref:
    """Returns `array.tolist()`."""
    made = looking.of_class(t, looking.quick_call(t, np.ndarray.tolist, [array.box()]), list, is_new=True)
    kind = made.certain
    for axis, size in enumerate(array.shape, 1):
        kind.widen_length(size if type(size) is int else None)
        kind = kind.part(ITEM).of_class(list if axis < array.ndim else type(array.dtype.type(0).item()))
    return made


def _shape(t: Trace, options: list[Kind], dtypes: set[np.dtype[Any]], depth: int) -> Shape | None:
    """Returns the shape of objects of these kinds as arrays, and adds their dtypes. It is None if nothing is known."""
    shapes = []
    for kind in options:
        if kind.array_type and (layout := kind.layout()):
            dtypes.add(kind.array_type[0])
            shapes.append(list(layout.shape))
        elif kind.cls in (list, tuple) and depth:
            t.accesses.classes.add(list)
            if (inner := _shape(t, kind.items().options(), dtypes, depth - 1)) is None:
                raise NeedsContents
            shapes.append([kind.length(), *inner])
        elif type(kind.cls) is type and kind.cls in SCALARS:
            dtypes.add(np.dtype(kind.cls))
            shapes.append([])
    if options and len(set(map(len, shapes))) != 1:  # Any other kind, such as None, fails a check if it does occur.
        raise NeedsContents
    return [sizes[0] if len(set(sizes)) == 1 else None for sizes in zip(*shapes)] if shapes else None
