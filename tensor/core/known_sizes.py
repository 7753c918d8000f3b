"""Follows the sizes that `shape(x)` puts in a tensor, so that a trace still knows them when they are read back.

Without this, `reshape(y, [shape(x)[0] // 2, -1])` would load its size from memory, and no kernel after it could be
specialised. The tensors are computed all the same, and the graph drops those that nothing reads.
"""

import operator
import weakref
from collections.abc import Sequence
from typing import Any

import numpy as np

from sot_kernels.errors import Unsupported
from sot_kernels.ir.builder import Builder, current
from tensor.core import Tensor, arrays, clock, trees
from tensor.core.arrays import Shape

_ARITHMETIC = {
    "add": operator.add, "subtract": operator.sub, "multiply": operator.mul, "floor_divide": operator.floordiv,
}  # fmt: skip
_LARGEST = 2**24  # Of an operand. Larger ones might overflow, which a tensor's arithmetic does silently.


class _Known:
    """What is known in one graph."""

    def __init__(self) -> None:
        self.sizes: dict[Any, Shape] = {}  # By a tensor's view of its buffer.
        self.blocks: dict[Any, Any] = {}  # Where each buffer was made.
        self.read_elsewhere: set[Any] = set()  # The buffers that were read in another block, which may be in a loop.


_graphs: weakref.WeakKeyDictionary[Builder, _Known] = weakref.WeakKeyDictionary()


def of(x: Tensor) -> Shape | None:
    """Returns the elements of a tensor of at most one axis, if they are known and nothing has written to them."""
    if type(x._data) is np.ndarray or not arrays.is_symbolic() or current() not in _graphs:
        return None
    known, buffer = _graphs[current()], arrays.storage(x._data)
    if x._data.memory not in known.sizes or buffer in clock.symbolic_writes():
        return None
    if known.blocks[buffer] is not current().block:
        known.read_elsewhere.add(buffer)
    return known.sizes[x._data.memory]


def _remember(x: Tensor, sizes: Shape) -> None:
    known = _graphs.setdefault(current(), _Known())
    known.sizes[x._data.memory] = tuple(sizes)
    known.blocks.setdefault(arrays.storage(x._data), current().block)


def follow(name: str, args: Sequence[Any], attributes: dict[str, Any], result: Any) -> None:
    """Notes the elements of an op's results, if they follow from sizes that are known."""
    if name == "shape":
        return _remember(result, args[0]._data.shape)
    if current() not in _graphs:
        return None
    if not _graphs[current()].read_elsewhere.isdisjoint(clock.symbolic_writes()):
        raise Unsupported("it writes to a tensor of sizes that an earlier trip of a loop may have read")
    results = trees.as_list(result)
    if not results or results[0]._data.dtype not in (np.int32, np.int64) or results[0]._data.ndim > 1:
        return None
    operands = [of(arg) if isinstance(arg, Tensor) else (arg,) if arrays.is_int(arg) else None for arg in args]
    known = [each for each in operands if each is not None]
    if known and len(known) == len(operands):
        for each, sizes in zip(results, _elements(name, known, attributes)):
            _remember(each, sizes)


def _elements(name: str, operands: list[Shape], attributes: dict[str, Any]) -> list[Shape]:
    """Returns the elements of each of the op's results, or an empty list for an op that is not followed."""
    first = operands[0]
    if name == "unbind":
        return [(size,) for size in first]
    if name == "index" and len(operands) == 1 and len(attributes["pattern"]) == 2:
        at = attributes["pattern"][0]
        if type(at) is int:
            return [(first[at],)]
        is_fixed = type(at) is slice and all(type(end) in (int, type(None)) for end in (at.start, at.stop, at.step))
        return [first[at]] if is_fixed else []
    if any(type(size) is int and abs(size) > _LARGEST for each in operands for size in each):
        return []
    if name in ("cast", "concat", "stack"):
        return [tuple(size for each in operands for size in each)]
    if name in _ARITHMETIC and len(operands[1]) == 1 and (name != "floor_divide" or type(operands[1][0]) is int):
        return [tuple(_ARITHMETIC[name](size, operands[1][0]) for size in first)] if operands[1][0] != 0 else []
    return []
