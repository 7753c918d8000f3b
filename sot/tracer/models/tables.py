"""Known lists and tuples of numbers, or of tuples of numbers, indexed by a value that only the running graph knows."""

from typing import Any

from sot.tracer.models import arrays
from sot.tracer.trace import Trace
from sot.tracer.values import NUMBERS, SCALARS, Either, Ref, Value
from sot_kernels.arrays import python_numbers
from sot_kernels.arrays.convert import as_index, asarray
from sot_kernels.errors import NeedsConstant

_LARGEST_TABLE = 256


def known_item(t: Trace, items: tuple[Value, ...], index: Value) -> Value:
    if any(type(item) in (Ref, Either) for item in items):
        raise NeedsConstant
    kinds = {t.type_of(item) for item in items[: _LARGEST_TABLE + 1]}
    if kinds == {tuple} and len(items) <= _LARGEST_TABLE:
        rows = [t.resolve(item) for item in items]
        if len({len(row) for row in rows}) == 1 and rows[0]:
            return tuple(known_item(t, column, index) for column in zip(*rows))
    if len(items) > _LARGEST_TABLE or len(kinds) != 1 or not kinds <= SCALARS:
        raise NeedsConstant
    (kind,) = kinds

    def look_up(items: tuple[Any, ...], index: Any) -> Any:
        found = asarray(items, kind)[as_index(index)]
        return python_numbers.as_python(found) if kind in NUMBERS else found

    return arrays.run(t, "indexing", look_up, items, index)
