"""A kernel's arguments, and the addresses that it derives from them."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias, TypeGuard

import numpy as np

from sot_kernels.backends.native import numbers
from sot_kernels.backends.native.llvm.module import Function
from sot_kernels.backends.native.llvm.values import I64, PTR, Value
from sot_kernels.backends.native.loops.alarms import Alarm
from sot_kernels.backends.native.loops.lanes import Amount
from sot_kernels.backends.native.loops.tripwires import Tripwire
from sot_kernels.backends.native.math import Number
from sot_kernels.ir.float_errors import KINDS, Operation
from sot_kernels.ir.graph import Node
from sot_kernels.ir.sizes import Size
from sot_kernels.ir.views import View
from sot_kernels.passes.statements import Kernel

ARGUMENT_BYTES = 16
# Even a general kernel keeps these sizes and strides in its code, since they decide how it uses vectors.
LARGEST_FIXED = 64


class Address(NamedTuple):
    base: Node
    offset: Size


class Flags(NamedTuple):
    """The places of these operations in the log of floating-point errors, or else the tripwire's cell."""

    operations: tuple[Operation, ...]


class Chunks(NamedTuple):
    size: Size


Argument: TypeAlias = Node | Size | Address | Flags | Chunks


class Arguments:
    """Pointers arrive with their offsets applied, so that kernels which differ only in those share their code.

    A *general* kernel also takes its larger constant sizes as arguments, so that it serves layers of any width.
    """

    def __init__(self, fn: Function, kernel: Kernel, is_exact: bool, is_general: bool) -> None:
        self.fn, self.is_general = fn, is_general
        self.values: dict[Argument, Number] = {}
        self.origins: dict[tuple[Node, Size], Value] = {}
        self.chunks: Amount
        if isinstance(kernel.chunks, int) and (kernel.chunks == 1 or not is_general):
            self.chunks = kernel.chunks
        else:
            self._declare(Chunks(kernel.chunks))
            self.chunks = self._integer(Chunks(kernel.chunks))
        for statement in kernel.statements:
            for size in statement.shape:
                self._declare(size)
            for term in statement.terms:
                if isinstance(term.scalar, Node):
                    self._declare(term.scalar)
                elif term.view:
                    self._declare_view(term.view, kernel, is_index=term.op == "index")
            assert statement.target
            self._declare_view(statement.target, kernel)
        self.operations = tuple(kernel.operations)
        if self.operations:
            self._declare(Flags(self.operations))
        self.alarm: Alarm | Tripwire
        if is_exact or not self.operations:
            self.alarm = Alarm(fn, self._flags, lambda operation: len(KINDS) * self.operations.index(operation))
        else:
            self.alarm = Tripwire(fn, self._flags)

    def _flags(self) -> Value:
        return self._integer(Flags(self.operations))

    def _integer(self, argument: Argument) -> Value:
        """Returns an argument that is an integer or an address."""
        value = self.values[argument]
        assert isinstance(value, Value)
        return value

    def _is_fixed(self, argument: Argument) -> TypeGuard[int]:
        return type(argument) is int and (not self.is_general or abs(argument) <= LARGEST_FIXED)

    def _declare(self, argument: Argument) -> None:
        if not self._is_fixed(argument) and argument not in self.values:
            place = self.fn.params[0] + len(self.values) * ARGUMENT_BYTES
            if isinstance(argument, Node):
                self.values[argument] = numbers.load(place, argument.dtype)
            else:
                self.values[argument] = place.load(PTR if isinstance(argument, Address | Flags) else I64)

    def _declare_view(self, view: View, kernel: Kernel, is_index: bool = False) -> None:
        base, offset = view.base, view.offset
        for stride in view.strides:
            self._declare(stride)
        if is_index:
            self._declare(offset)
        elif base not in kernel.registers and (base, offset) not in self.origins:
            self.origins[base, offset] = self._origin(base, offset, base in kernel.partials)

    def _origin(self, base: Node, offset: Size, is_partial: bool) -> Value:
        for (other, known), pointer in self.origins.items():
            if other is base and self._is_fixed(distance := offset - known):
                return pointer + distance
        if base.op == "scratch":
            self._declare(offset)
            if (base, 0) not in self.origins:
                self.origins[base, 0] = self.fn.allocate(f"[{base.nbytes} x i8]", 64)
            return self.origins[base, 0] + self.amount(offset)
        self._declare(Address(base, offset))
        start = self._integer(Address(base, offset))
        if not is_partial:
            return start
        self._declare(base.strides[0])
        return start + self.fn.params[1] * self.amount(base.strides[0])

    def amount(self, size: Size) -> Amount:
        return size if self._is_fixed(size) else self._integer(size)

    def scalar(self, operand: Node | np.generic) -> Number:
        return self.values[operand] if isinstance(operand, Node) else numbers.constant(self.fn, operand)

    def distance(self, view: View, indices: Sequence[Value | None]) -> Amount:
        """From the view's first element to the one at these leading indices, where None is 0."""
        steps = [
            at * self.amount(stride) for at, stride in zip(indices, view.strides) if at is not None and stride != 0
        ]
        return sum(steps[1:], steps[0]) if steps else 0

    def address(self, view: View, indices: Sequence[Value | None]) -> Value:
        return self.origins[view.base, view.offset] + self.distance(view, indices)
