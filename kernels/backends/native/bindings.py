"""Where a native function finds the values of a graph's nodes."""

import abc
import functools
import operator
from collections.abc import MutableMapping

from sot_kernels.backends.native import numbers
from sot_kernels.backends.native.llvm.module import Function, Variable
from sot_kernels.backends.native.llvm.values import I64, Value
from sot_kernels.backends.native.loops.alarms import Alarm
from sot_kernels.backends.native.loops.tripwires import Tripwire
from sot_kernels.backends.native.math import Number
from sot_kernels.ir.float_errors import Operation
from sot_kernels.ir.graph import Node, Operand
from sot_kernels.ir.sizes import Size


class Bindings(abc.ABC):
    """What a graph's own functions have in common with the bodies of its `trips` nodes."""

    fn: Function
    scalars: MutableMapping[Node, Number]
    data: MutableMapping[Node, Value]  # The address of each buffer.
    alarm: Alarm | Tripwire
    tripwire: Tripwire | None  # None if floating-point errors are told apart.
    out_of_memory: str  # A label.
    has_claimed: Variable | None = None  # None if the graph has no call that claims.

    @abc.abstractmethod
    def flags(self, operations: tuple[Operation, ...]) -> Value:
        """Where a kernel notes the errors of these operations."""

    def scalar(self, operand: Operand) -> Number:
        return self.scalars[operand] if isinstance(operand, Node) else numbers.constant(self.fn, operand)

    def integer(self, operand: Operand) -> Value:
        """An int or bool scalar."""
        value = self.scalar(operand)
        assert isinstance(value, Value)
        return value

    def size(self, size: Size) -> Value:
        if isinstance(size, int):
            return self.fn.const(I64, size)
        terms = []
        for monomial, factor in size.terms.items():
            factors = [self.integer(node) for node in monomial]
            if factor != 1 or not monomial:
                factors.append(self.fn.const(I64, factor))
            terms.append(functools.reduce(operator.mul, factors))
        return sum(terms[1:], terms[0])

    def amount(self, size: Size) -> int | Value:
        return size if isinstance(size, int) else self.size(size)

    def address(self, base: Node, offset: Size) -> Value:
        return self.data[base] + self.amount(offset)
