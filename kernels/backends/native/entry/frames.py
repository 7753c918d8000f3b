"""Keeps a function's values in memory, for the code that cannot have them in registers.

That is the routine that makes an exit's outputs, and any function that uses this one's nodes. A value is put in the
*frame* right where it is computed, so one store serves all its readers. That store is inserted when the first reader
asks, so nothing has to be known ahead. A function is given the addresses of the frames that it needs.
"""

from __future__ import annotations

import bisect
from collections.abc import Iterator, MutableMapping, Sequence
from typing import TypeVar

from sot_kernels.backends.native import numbers
from sot_kernels.backends.native.llvm.module import Function
from sot_kernels.backends.native.llvm.values import PTR, Value
from sot_kernels.backends.native.math import Number
from sot_kernels.ir.graph import Node

N = TypeVar("N", Value, Number)


class Frame:
    def __init__(self, fn: Function, outer: Sequence[Frame]) -> None:
        self.fn = fn
        self.outer = {each.fn: each for each in outer}  # In the order of the parameters that point to them.
        self._addresses = dict(zip(outer, fn.params))
        self._addresses[self] = Value(fn, PTR, "%frame")
        self._offsets: dict[str, int] = {}  # By type and name, since constants of two types may share a name.
        self._bytes = 0
        self._changes: list[int] = []  # The positions at which hot code starts and ends, in turns.

    def address_of(self, frame: Frame) -> Value:
        """Returns the address of this frame or of an outer one."""
        return self._addresses[frame]

    def reserve(self) -> int:
        """Returns the offset of a new word."""
        self._bytes += 8
        return self._bytes - 8

    def keep(self, value: Value) -> int:
        """Returns the offset of a word that holds one of this function's values, from when that is computed."""
        if not self.holds(value):
            self._offsets[str(value)] = offset = self.reserve()
            with self.fn.right_after(value):
                (self._addresses[self] + offset).store(value)
        return self._offsets[str(value)]

    def holds(self, value: Value) -> bool:
        return str(value) in self._offsets

    def fetch(self, value: Value) -> Value:
        """Returns a value of this function or of an outer one, for use in this function."""
        if value.fn is self.fn:
            return value
        if not value.name.startswith("%"):
            return Value(self.fn, value.type, value.name)
        owner = self.outer[value.fn]
        return (self._addresses[owner] + owner.keep(value)).load(value.type)

    def view(self, values: dict[Node, N]) -> MutableMapping[Node, N]:
        """Returns the values of all functions as this one sees them."""
        return _Fetching(self, values) if self.outer else values

    def note_heat(self, is_hot: bool) -> None:
        """Says whether the code that follows runs so often that a store in it has a cost."""
        if is_hot != len(self._changes) % 2:
            self._changes.append(self.fn.position)

    def is_hot(self, value: Value) -> bool:
        """Returns whether the value is computed in such code."""
        return bisect.bisect_left(self._changes, self.fn.position_of(value)) % 2 == 1

    def allocate(self) -> None:
        """Emitted once, when nothing more will be kept."""
        self.fn.at_start(f"%frame = alloca [{self._bytes} x i8], align 8")


class _Fetching(MutableMapping[Node, N]):
    """An outer function's value is loaded at each use, so it takes neither a register nor room on the stack."""

    def __init__(self, frame: Frame, values: dict[Node, N]) -> None:
        self._frame = frame
        self._values: dict[Node, N] = values

    def __getitem__(self, node: Node) -> N:
        value = self._values[node]
        return self._frame.fetch(value) if isinstance(value, Value) else numbers.each_part(self._frame.fetch, value)

    def __contains__(self, node: object) -> bool:
        return node in self._values

    def __setitem__(self, node: Node, value: N) -> None:
        self._values[node] = value

    def __delitem__(self, node: Node) -> None:
        del self._values[node]

    def __iter__(self) -> Iterator[Node]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)
