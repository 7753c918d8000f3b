"""Follows derivatives through real Python objects, such as a list that grows in a loop.

Containers only move references, so they need no rules. As the graph runs, a `Ledger` keeps an adjoint for each boxed
number, by its identity, and a shadow for each array's memory. The tape keeps all those objects alive.
"""

from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from sot_kernels.derivatives.emitting import Emitter
from sot_kernels.ir.graph import Node

NDArray = np.ndarray[Any, Any]
_SEQUENCES = (list, tuple, deque)


class Ledger:
    def __init__(self) -> None:
        self._numbers: dict[int, Any] = {}
        self._memories: dict[int, tuple[NDArray, int, NDArray]] = {}  # An owner, its lowest address and its shadow.

    def add(self, number: object, adjoint: Any) -> None:
        key = id(number)
        self._numbers[key] = self._numbers[key] + adjoint if key in self._numbers else adjoint

    def add_to_each(self, numbers: list[Any], adjoint: Any) -> None:
        for number in numbers:
            self.add(number, adjoint)

    def take(self, number: Any, zero: Any) -> Any:
        """The result has the type of `zero`."""
        adjoint = self._numbers.pop(id(number), zero)
        return (
            adjoint if type(adjoint) is type(zero) else type(zero)(adjoint if zero.dtype.kind == "c" else adjoint.real)
        )

    def shadow(self, array: NDArray) -> NDArray:
        owner = array
        while isinstance(owner.base, np.ndarray):
            owner = owner.base
        if id(owner) not in self._memories:
            low, high = np.lib.array_utils.byte_bounds(owner)
            self._memories[id(owner)] = owner, low, np.zeros(high - low, np.uint8)
        _, low, memory = self._memories[id(owner)]
        if not array.size:
            return np.zeros_like(array)
        return np.ndarray(array.shape, array.dtype, memory, array.__array_interface__["data"][0] - low, array.strides)

    def share_out(self, join: Callable[[Any], NDArray], items: Any, adjoint: NDArray) -> None:
        """Reverses a function that joins nested sequences into an array, by applying it to the elements' numbers."""
        count = 0

        def numbered(item: Any) -> Any:
            nonlocal count
            if isinstance(item, _SEQUENCES):
                return [numbered(each) for each in item]
            if not isinstance(item, np.ndarray):
                count += 1
                return count - 1
            count += item.size
            return np.arange(count - item.size, count).reshape(item.shape)

        places = join(numbered(items))
        flat, at = np.zeros(count, adjoint.dtype), 0
        flat[places] = adjoint
        for leaf in _leaves(items):
            if not isinstance(leaf, np.ndarray):
                self.add(leaf, flat[at])
                at += 1
                continue
            part = flat[at : (at := at + leaf.size)].reshape(leaf.shape)
            if leaf.dtype.kind in "fc":
                shadow, part = self.shadow(leaf), part if leaf.dtype.kind == "c" else part.real
                if leaf.flags.forc:
                    shadow += part
                else:  # Its elements may overlap.
                    np.add.at(shadow, tuple(np.indices(leaf.shape, sparse=True)), part)

    def collect(self, items: Any, zero: Any) -> NDArray:
        """Reverses `tolist`, and gives the adjoints in a row."""
        return np.array([self.take(leaf, zero) for leaf in _leaves(items)], zero.dtype)


def frozen(items: Any) -> Any:
    """Returns nested sequences as they are now, with the same leaves."""
    return [frozen(each) for each in items] if isinstance(items, _SEQUENCES) else items


def _leaves(items: Any) -> Iterator[Any]:
    for item in items if isinstance(items, _SEQUENCES) else [items]:
        yield from _leaves(item) if isinstance(item, _SEQUENCES) else [item]


class Heap:
    """Emits the calls of a ledger, which the reverse pass makes only if it needs one."""

    def __init__(self, emitter: Emitter, opening: list[Node]) -> None:
        self._emitter, self._opening, self._exit = emitter, opening, emitter.exit
        self._ledger: Node | None = None

    def call(self, method: Callable[..., object], *args: Any) -> Node:
        emitter = self._emitter
        if self._ledger is None:
            with emitter.into(self._opening), emitter.leaving_by(self._exit):
                self._ledger = emitter.run(Ledger)
        return emitter.run(method, self._ledger, *args, ordered=True)

    def shadow(self, array: Node) -> Node:
        return self.call(Ledger.shadow, array)
