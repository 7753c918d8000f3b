"""A static program: the list of the ops that were called while it was current."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sot_kernels.arrays.inputs import array_input
from sot_kernels.arrays.symbolic import Symbolic
from sot_kernels.errors import Unsupported
from sot_kernels.ir.builder import Builder
from sot_kernels.ir.graph import DECLINED, Exit
from tensor.core import Tensor, arrays, mode, trees, wrap
from tensor.ops.arguments import UnknownSize
from tensor.ops.define import Op, signature
from tensor.static.input_spec import InputSpec


@dataclass(eq=False)
class Operation:
    """A call of `op` or, if `forward` is given, the gradient of that operation."""

    label: str
    op: Op | None = None
    arguments: Any = ()  # (args, attributes), or the gradients of the forward's results.
    results: list[Tensor] = field(default_factory=list)
    tracked: list[bool] = field(default_factory=list)  # For each operand, whether a gradient reaches it.
    forward: Operation | None = None
    leaves: list[Tensor] = field(default_factory=list)  # Where the results' own short tape ends.

    def name(self) -> str:
        return f"pd_op.{self.label}"

    @property
    def operands(self) -> list[Tensor]:
        return tensors_in(self.arguments)

    def apply(self, values: Iterable[arrays.Array]) -> tuple[Any, list[Tensor]]:
        """The op's result for other operands, and the leaves that stood for those."""
        assert self.op
        leaves = [wrap(value) for value in values]
        for leaf, is_tracked in zip(leaves, self.tracked):
            leaf.stop_gradient = not is_tracked
        rest = iter(leaves)
        args, attributes = trees.mapped(lambda each: next(rest) if isinstance(each, Tensor) else each, self.arguments)
        with mode.switched(grad=True, recorder=None, is_static=False):
            return self.op(*args, **attributes), leaves


def tensors_in(tree: Any) -> list[Tensor]:
    return [each for each in trees.leaves(tree) if isinstance(each, Tensor)]


class _Shapes(Builder):
    """Its graph is never run."""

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

    def global_block(self) -> Program:
        return self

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
        operation = Operation(op.name, op, arguments)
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


def _frozen(value: Any) -> Any:
    if isinstance(value, Symbolic):
        raise UnknownSize
    return value.copy() if isinstance(value, np.ndarray) else list(value) if isinstance(value, list) else value


def outline(labels: Iterable[str]) -> Program:
    """A program that only lists its ops."""
    program = Program()
    program.ops = [Operation(label) for label in labels]
    return program
