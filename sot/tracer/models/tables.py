"""Lists and tuples of numbers, indexed by a value that only the running graph knows."""

from typing import Any

from kernels.arrays import calls, python_numbers
from kernels.arrays.convert import as_index, asarray
from kernels.ir.builder import NeedsConstant
from sot.tracer.models import arrays
from sot.tracer.trace import Trace
from sot.tracer.values import NUMBERS, NUMPY_SCALARS, Input, Value

_SAMPLE = 1000
_LARGEST_TABLE = 256


def number_type(items: Any) -> type | None:
    """The type of a real list's items, if they seem to be numbers of one type."""
    kind = type(items[0]) if items else None
    is_number = type(kind) is type and kind in NUMBERS | NUMPY_SCALARS
    return kind if is_number and all(type(item) is kind for item in items[:_SAMPLE]) else None


def outside_item(t: Trace, source: Input, index: Value) -> Value:
    """The graph reads the real list, and checks each item's type as it does."""
    kind = number_type(source.value)
    if kind is None:
        raise NeedsConstant
    handle = t.handle(source)
    return arrays.run(t, "indexing", lambda index: calls.item(handle, as_index(index), calls.Returns(kind)), index)


def known_item(t: Trace, items: tuple[Value, ...], index: Value) -> Value:
    kinds = {t.type_of(item) for item in items[: _LARGEST_TABLE + 1]}
    if len(items) > _LARGEST_TABLE or len(kinds) != 1 or not kinds <= NUMBERS | NUMPY_SCALARS:
        raise NeedsConstant
    (kind,) = kinds

    def look_up(items: tuple[Any, ...], index: Any) -> Any:
        found = asarray(items, kind)[as_index(index)]
        return python_numbers.as_python(found) if kind in NUMBERS else found

    return arrays.run(t, "indexing", look_up, items, index)
