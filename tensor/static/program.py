"""A static program: the list of the ops that were called while it was current."""

from __future__ import annotations

import copy
import sys
from collections.abc import Iterable, Sequence
from types import FrameType
from typing import Any, NamedTuple

import numpy as np

from sot_kernels.arrays.inputs import array_input
from sot_kernels.arrays.symbolic import Symbolic
from sot_kernels.errors import Unsupported
from sot_kernels.ir.builder import Builder
from sot_kernels.ir.graph import DECLINED, Exit
from tensor.core import Tensor, arrays, mode, trees
from tensor.ops.arguments import UnknownSize
from tensor.ops.define import Op, signature
from tensor.static import frames, origins
from tensor.static.input_spec import InputSpec
from tensor.static.operation import Operation, Origin, tensors_in


class Update(NamedTuple):
    """A step of an optimizer, which ends each run of a program."""

    optimizer: Any
    pairs: list[tuple[Tensor, Tensor]]  # Each parameter, and the variable of its gradient.


class _Shapes(Builder):
    """A builder that only works out the shapes and dtypes of a program's variables. Its graph is never run."""

    def failure(self) -> Exit:
        return DECLINED


class Program:
    """Its variables are tensors with no elements. Any other tensor that an op meets is read when the program runs."""

    def __init__(self) -> None:
        self.ops: list[Operation] = []
        self._feeds: dict[str, tuple[Tensor, InputSpec]] = {}
        self._variables: dict[int, Tensor] = {}
        self._compiled: dict[Any, Any] = {}
        self._shapes = _Shapes()
        self._updates: list[Update] = []
        self._caller: tuple[FrameType, Origin] | None = None  # The latest public call.

    def global_block(self) -> Program:
        return self

    def all_parameters(self) -> list[Any]:
        """Returns the parameters that its ops read."""
        return list({id(x): x for each in self.ops for x in each.operands if hasattr(x, "trainable")}.values())

    def clone(self, for_test: bool = False) -> Program:
        """Returns a program with the same variables and parameters, to which other ops can be added.

        With `for_test`, it has no gradients and no optimizer, and dropout and batch norm are in evaluation mode.
        """
        made = copy.copy(self)
        made.ops, made._variables, made._compiled, made._feeds = [], {}, {}, dict(self._feeds)
        made._updates = [] if for_test else list(self._updates)
        for each in origins.for_test(self) if for_test else self.ops:
            made._append(each)
        return made

    def __str__(self) -> str:
        return "\n".join(
            f"{signature(each.name(), each.operands)} -> {signature('', each.results)}" for each in self.ops
        )

    def _append(self, operation: Operation) -> None:
        self.ops.append(operation)
        self._variables.update((id(each), each) for each in operation.results)

    def _symbol(self, x: Tensor) -> arrays.Array:
        if type(x._data) is np.ndarray:
            return array_input(x._data, [False] * x.ndim)
        if id(x) not in self._variables:
            raise ValueError("this tensor is a variable of another program")
        return x._data

    def _record(self, op: Op, args: Sequence[Any], attributes: dict[str, Any]) -> Any:
        arguments = trees.mapped(_frozen, (tuple(args), attributes))
        operation = Operation(op.name, op, arguments, origin=self._origin())
        operands = operation.operands
        operation.tracked = [mode.current().grad and not x.stop_gradient for x in operands]
        if op.name == "set_value" and any(operation.tracked):
            raise NotImplementedError("a static program cannot change a tensor in place where a gradient passes")
        try:
            with self._shapes.active():
                result, operation.leaves = operation.apply(map(self._symbol, operands))
        except Unsupported as error:
            raise ValueError(str(error)) from None
        operation.results = tensors_in(result)
        self._append(operation)
        return result

    def _origin(self) -> Origin | None:
        if (found := frames.outermost_op(frames.callers(sys._getframe()))) is None:
            return None
        known, frame = found
        if self._caller is None or self._caller[0] is not frame:
            arguments = trees.mapped(_copied, known.arguments(frame))
            self._caller = frame, Origin(known.function, arguments, mode.current().grad)
        return self._caller[1]


def _frozen(value: Any) -> Any:
    if isinstance(value, Symbolic):
        raise UnknownSize
    return _copied(value)


def _copied(value: Any) -> Any:
    return value.copy() if isinstance(value, np.ndarray) else list(value) if isinstance(value, list) else value


def outline(labels: Iterable[str]) -> Program:
    """A program that only lists its ops."""
    program = Program()
    program.ops = [Operation(label) for label in labels]
    return program
