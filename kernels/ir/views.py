"""Views: affine windows on a buffer."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from sot_kernels.ir.sizes import Shape, Size, atoms, product

if TYPE_CHECKING:
    from sot_kernels.ir.graph import Node

DType: TypeAlias = np.dtype[Any]
Step: TypeAlias = tuple[int, Size]  # An axis of the base, and how far along it one step goes.
STILL: Step = (0, 0)
_WHOLE: tuple[Step, ...] = tuple((axis, 1) for axis in range(128))  # The steps of a whole buffer.


class View(NamedTuple):
    """Element `i` is the base's element at `start` plus `i[k]` of each of `steps`.

    Keeping the base's axes apart is what lets fusion recompute an element in place of loading it. A `flat` view
    (merged axes, a diagonal, another dtype) cannot: it sees its base as one axis of bytes.
    """

    base: Node
    dtype: DType
    shape: Shape
    start: Shape
    steps: tuple[Step, ...]
    flat: bool = False

    @staticmethod
    def of(base: Node) -> View:
        rank = len(base.shape)
        return View(base, base.dtype, base.shape, (0,) * rank, _WHOLE[:rank])

    @staticmethod
    def strided(base: Node, dtype: DType, shape: Shape, offset: Size, strides: Iterable[Size]) -> View:
        return View(base, dtype, shape, (offset,), tuple((0, stride) for stride in strides), True)

    @property
    def offset(self) -> Size:
        """In bytes, as strides are."""
        if self.flat:
            return self.start[0]
        offset: Size = sum(map(operator.mul, self.start, self.base.strides))
        return offset

    @property
    def strides(self) -> Shape:
        if self.flat:
            return tuple(step for _, step in self.steps)
        strides = self.base.strides
        return tuple([step and step * strides[axis] for axis, step in self.steps])

    @property
    def size(self) -> Size:
        return product(self.shape)

    def atoms(self) -> list[Node]:
        """Returns the nodes that its sizes are made of."""
        found = []
        for size in self.shape + self.start:
            if type(size) is not int:
                found.append(size)
        for _, size in self.steps:
            if type(size) is not int:
                found.append(size)
        return atoms(found) if found else []

    def remap(self, shape: Shape, start: Sequence[Size], steps: Iterable[Step]) -> View:
        """Returns a view of this view. `start` and `steps` are in terms of this one's axes.

        `start` may be short or empty: the axes that it leaves out start at 0.
        """
        if not self.flat and self.steps == _WHOLE[: len(start)] and self.start == (0,) * len(start):
            return View(
                self.base, self.dtype, shape, tuple(start), tuple([each if each[1] else STILL for each in steps])
            )
        origin = list(self.start)
        for index, (axis, step) in zip(start, self.steps):
            if index != 0 and step != 0:
                origin[axis] += index * step
        own = self.steps
        composed = tuple(
            STILL if step == 0 or own[axis][1] == 0 else (own[axis][0], own[axis][1] * step) for axis, step in steps
        )
        return View(self.base, self.dtype, shape, tuple(origin), composed, self.flat)

    def pick(self, axes: Sequence[int]) -> View:
        """These axes in this order, at index 0 of the others."""
        shape, steps = tuple(map(self.shape.__getitem__, axes)), tuple(map(self.steps.__getitem__, axes))
        return View(self.base, self.dtype, shape, self.start, steps, self.flat)

    def broadcast(self, shape: Shape) -> View:
        """Axes other than those of size 1 must be known to match."""
        if shape == self.shape:
            return self
        new = len(shape) - len(self.shape)
        steps = (
            STILL if have == 1 and want != 1 else step for have, want, step in zip(self.shape, shape[new:], self.steps)
        )
        return View(self.base, self.dtype, shape, self.start, (STILL,) * new + tuple(steps), self.flat)

    def same_elements(self, other: View) -> bool:
        """Whether the same index always names the same bytes in both."""
        return self == other or (
            (self.base, self.dtype, self.shape, self.offset) == (other.base, other.dtype, other.shape, other.offset)
            and all(size == 1 or a == b for size, a, b in zip(self.shape, self.strides, other.strides))
        )


def dense_strides(shape: Shape, itemsize: int, order: Sequence[int] | None = None) -> Shape:
    """`order` lists the axes from the outermost in memory; the default is C's."""
    strides: list[Size] = [0] * len(shape)
    stride: Size = itemsize
    for axis in reversed(range(len(shape)) if order is None else order):
        strides[axis] = stride
        stride = stride * shape[axis]
    return tuple(strides)
