"""One step of a static program."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from tensor.core import Tensor, arrays, mode, trees, wrap
from tensor.ops.define import Op


@dataclass(frozen=True, eq=False)
class Origin:
    """The call of a public function that some operations came from."""

    function: Callable[..., Any]
    arguments: Any  # (args, kwargs)
    grad: bool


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
    origin: Origin | None = None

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
