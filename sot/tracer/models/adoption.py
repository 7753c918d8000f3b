"""Takes the place of a resumed loop's iterator, so that the loop can go back into the graph.

That is safe only if nothing but the frame's stack refers to the iterator, nor to the iterators inside it.
"""

import sys
from typing import Any

import numpy as np

from sot.tracer.heap import encoded
from sot.tracer.live.boxing import as_ref, can_be_live
from sot.tracer.live.samples import PLAIN_ITERATORS
from sot.tracer.polyfills import iterators
from sot.tracer.trace import Trace
from sot.tracer.values import Input, Value
from sot_kernels.arrays.functions.encoded.values import can_encode

_SEQUENCES: tuple[Any, ...] = np.empty(0), [], (), "", "\u0100", b""
_OVER_RANGE, _OVER_ARRAY = type(iter(range(0))), type(iter(np.empty(0)))
_OVER_SEQUENCES = frozenset(map(type, map(iter, _SEQUENCES)))


def own_iterators(state: list[Any], first: int) -> list[int]:
    """Returns the indices on a resumed frame's stack that hold such an iterator."""
    return [
        at
        for at in range(first, len(state))
        if (parts := _parts(state, at)) and parts[0] not in PLAIN_ITERATORS and _is_adoptable(parts)
    ]


def adopt(t: Trace, source: Input) -> Value:
    parts = _parts([source.value], 0, holders=sys.maxsize)  # The trace itself holds it by now.
    return _stand_in(t, t.inputs.read(parts, "{}(state, {})", _parts, *source.args))


def _parts(holder: Any, index: int, holders: int = 1) -> tuple[Any, ...] | None:
    """Returns an iterator's class followed by its state, or None. At most `holders` may refer to it."""
    if sys.getrefcount(holder[index]) - 1 > holders:
        return None
    kind = type(holder[index])
    if kind is _OVER_RANGE:
        _, (numbers,), done = holder[index].__reduce__()
        numbers = numbers[done:]
        return kind, numbers.start, numbers.stop, numbers.step
    if type(kind) is not type:
        return None
    if kind in PLAIN_ITERATORS:
        return kind, holder[index]
    if kind in _OVER_SEQUENCES:
        _, (sequence,), *position = holder[index].__reduce__()
        return (
            (kind, sequence, *position)
            if position and type(sequence) in (np.ndarray, list, tuple, str, bytes)
            else None
        )
    if kind is enumerate:
        inner = holder[index].__reduce__()[1]
        return (found := _parts(inner, 0, holders=2)) and (kind, found, inner[1])
    if kind is zip:
        _, inner, *is_strict = holder[index].__reduce__()
        each = [_parts(inner, at) for at in range(len(inner))]
        return (kind, *each) if each and all(each) and not is_strict else None
    return None


def _is_adoptable(parts: tuple[Any, ...]) -> bool:
    kind, first, *rest = parts
    if kind is enumerate or kind is zip:
        return _is_adoptable(first) and (kind is enumerate or all(map(_is_adoptable, rest)))
    return bool(first.dtype.kind in "biufc" or can_encode(first.dtype)) if kind is _OVER_ARRAY else can_be_live(first)


def _stand_in(t: Trace, parts: Input) -> Value:
    kind, first, *rest = (t.inputs.read(part, "{}[{}]", parts, at) for at, part in enumerate(parts.value))
    t.guards.require("{} is {} and len({}) == {}", kind, kind.value, parts, len(parts.value))
    if kind.value in PLAIN_ITERATORS:
        return first
    if kind.value is zip:
        return t.new(
            iterators.Zip, {"iterators": tuple(_stand_in(t, each) for each in (first, *rest)), "strict": False}
        )
    position = first if kind.value is _OVER_RANGE else rest[0]
    t.history.expect_change(position)
    if kind.value is _OVER_RANGE:
        return t.new(iterators.RangeIterator, {"current": first, "start": first, "stop": rest[0], "step": rest[1]})
    if kind.value is enumerate:
        return t.new(iterators.Enumerate, {"iterator": _stand_in(t, first), "count": position})
    t.type_of(first)
    if encoded.is_encoded(first):
        return encoded.resumed_iterator(t, first, position)
    sequence = as_ref(t, first) if t.type_of(first) is list else first
    return t.new(iterators.SequenceIterator, {"sequence": sequence, "index": position})
