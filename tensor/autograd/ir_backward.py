"""Adds gradients to a static program."""

from collections.abc import Sequence
from typing import Any

from tensor.base import core
from tensor.core import Tensor, describe, mode, wrap
from tensor.core.trees import as_list
from tensor.ops.complex_numbers import conjugated
from tensor.ops.creation import ones_like
from tensor.static.building import default_main_program
from tensor.static.executor import pulled
from tensor.static.operation import Operation
from tensor.static.program import Program
from tensor.static.spelling import spelled

__all__ = ["grad"]


def grad(outputs: Any, inputs: Any, grad_outputs: Any = None, *, allow_unused: bool = False) -> list[Any]:
    """Appends the ops that compute the gradients for `inputs`, and returns their variables."""
    program, outputs, inputs = default_main_program(), as_list(outputs), as_list(inputs)
    if not mode.current().is_static or not all(id(x) in program._variables for x in outputs):
        raise ValueError("ir_backward.grad: the outputs must be variables of the current program, in static mode")
    depends = {id(x) for x in inputs if not x.stop_gradient}
    path = []
    for each in program.ops:
        if any(is_tracked and id(x) in depends for x, is_tracked in zip(each.operands, each.tracked)):
            depends.update(id(x) for x in each.results if not x.stop_gradient)
            path.append(each)
    grads: dict[int, Tensor] = {}

    def add(x: Tensor, more: Tensor | None) -> None:
        if more is not None:
            grads[id(x)] = grads[id(x)] + more if id(x) in grads else more

    with mode.switched(grad=False):
        given = [None] * len(outputs) if grad_outputs is None else as_list(grad_outputs)
        for output, seed in zip(outputs, given, strict=True):
            if seed is not None and (seed.shape != output.shape or seed.dtype != output.dtype):
                raise ValueError(f"ir_backward.grad: a {describe(seed)} cannot be the gradient of a {describe(output)}")
            if id(output) in depends:
                add(output, ones_like(output) if seed is None else conjugated(seed))
        for each in reversed(path):
            incoming = [grads.get(id(x)) for x in each.results]
            if any(x is not None for x in incoming):
                found = spelled(program, each, incoming) if core._switches["backward"] else None
                for x, more in zip(each.operands, found or _gradient_op(program, each, incoming)):
                    add(x, more)
    if not allow_unused and (unused := [at for at, x in enumerate(inputs) if id(x) not in grads]):
        raise ValueError(f"ir_backward.grad: the outputs do not depend on input {unused[0]}; allow_unused gives None")
    return [conjugated(grads[id(x)]) if id(x) in grads else None for x in inputs]


def _gradient_op(program: Program, forward: Operation, incoming: Sequence[Tensor | None]) -> list[Tensor | None]:
    with program._shapes.active():
        given = [None if x is None else program._symbol(x) for x in incoming]
        found = [None if each is None else wrap(each) for each in pulled(forward.results, forward.leaves, given)]
    if results := [x for x in found if x is not None]:
        program._append(Operation(f"{forward.label}_grad", None, list(incoming), results, forward=forward))
    return found
