"""`np.pad`."""

from typing import Any

import numpy as np

from sot_kernels.arrays.convert import as_count, asarray, assign, copy, numeric
from sot_kernels.arrays.functions.results import axis_order
from sot_kernels.arrays.functions.shapes.axes import along, flip, replaced
from sot_kernels.arrays.registry import implements
from sot_kernels.arrays.symbolic import Array, Int, Scalar, as_size, as_sizes, require
from sot_kernels.ir.builder import current

_SKIPPED = {"reflect": 1, "symmetric": 0, "wrap": 0}  # Elements at the edge that the border does not repeat.


@implements(np.pad)
def pad(array: Any, pad_width: Any, mode: Any = "constant", **options: Any) -> Array:
    array = asarray(array)
    require(array.ndim > 0 and mode in ("constant", "edge", *_SKIPPED))
    require(set(options) <= ({"constant_values"} if mode == "constant" else set()))
    given = _pairs(pad_width, array.ndim)
    require(all(numeric(width).dtype.kind == "i" for pair in given for width in pair))
    widths: list[Any] = [tuple(map(as_count, pair)) for pair in given]
    values = _fillers(options.get("constant_values", 0), array)
    shape = as_sizes(before + size + after for size, (before, after) in zip(array.shape, widths))
    padded = Array(current().buffer("empty", array.dtype, shape, order=axis_order("A", array.ndim, array)))
    assign(_window(padded, 0, array, widths), array)
    for axis, (before, after) in enumerate(widths):
        if as_size(before) == as_size(after) == 0:
            continue
        borders = (
            values[axis]
            if mode == "constant"
            else _borders(_window(padded, axis, array, widths), axis, mode, before, after)
        )
        view = _window(padded, axis + 1, array, widths).memory
        for start, width, border in zip(as_sizes((0, before + array.shape[axis])), as_sizes((before, after)), borders):
            place = view._replace(shape=replaced(view.shape, axis, width), start=replaced(view.start, axis, start))
            assign(Array(place), border)
    return padded


def _window(padded: Array, done: int, array: Array, widths: list[Any]) -> Array:
    """The part that has been filled once the first `done` axes have their borders."""
    view = padded.memory
    start = (0,) * done + as_sizes(before for before, _ in widths[done:])
    return Array(view._replace(shape=view.shape[:done] + array.memory.shape[done:], start=start))


def _borders(filled: Array, axis: int, mode: str, before: Int, after: Int) -> list[Array]:
    """They are read from the padded array, so that whatever computes its middle has one use and is inlined."""
    size: Any = filled.shape[axis]
    require(size > 0)
    if mode == "edge":
        return [copy(filled[along(axis, part)]) for part in (slice(1), slice(size - 1, None))]
    skip = _SKIPPED[mode]
    require(before <= size - skip)
    require(after <= size - skip)
    if mode == "wrap":
        return [copy(filled[along(axis, part)]) for part in (slice(size - before, None), slice(after))]
    parts = slice(skip, before + skip), slice(size - skip - after, size - skip)
    return [copy(flip(filled[along(axis, part)], axis)) for part in parts]


def _pairs(value: Any, rank: int) -> list[tuple[Any, Any]]:
    """A number, a pair or a pair for each axis, as the last of these."""
    rows = value if isinstance(value, list | tuple) else [value]
    nested = [isinstance(row, list | tuple) for row in rows]
    require(all(nested) or not any(nested))
    rows = rows if all(nested) else [rows]
    require(len(rows) in (1, rank) and {len(row) for row in rows} in ({1}, {2}))
    require(all(numeric(item).ndim == 0 for row in rows for item in row))
    return [(row[0], row[-1]) for row in rows] * (rank // len(rows))


def _fillers(values: Any, array: Array) -> list[tuple[Any, Any]]:
    """NumPy makes one array of the values before it casts them."""
    pairs = [tuple(map(numeric, pair)) for pair in _pairs(values, array.ndim)]
    common = np.result_type(*(value.dtype for pair in pairs for value in pair))

    def filler(value: Any) -> Any:
        value = value[()] if isinstance(value, Array) else value
        return Scalar(value.operand) if value.dtype == common else value.astype(common)

    return [(filler(before), filler(after)) for before, after in pairs]
