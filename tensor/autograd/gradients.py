"""Gradients of tensors. The tracer follows this module's code, so the user's own code is called from here."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tensor.autograd import hooks, py_layer, walks
from tensor.core import Tensor, arrays, clock
from tensor.core.trees import as_list
from tensor.ops.arguments import refuse
from tensor.ops.define import direct


def _walk(outputs: Any, grads: Any, inputs: list[Tensor] | None, retain: bool, create_graph: bool) -> list[Any]:
    """Returns what `walks.advance` finds, over all its stages."""
    pending = walks.seeds(as_list(outputs), None if grads is None else as_list(grads), create_graph)
    found, pending, question = walks.advance(pending, inputs, retain, create_graph)
    while question is not None:
        handle, call, given, is_real = question
        answer = py_layer.answer(handle, call, given, is_real, retain, create_graph)
        pending = pending + walks.answered(handle, answer, retain, create_graph)
        later, pending, question = walks.advance(pending, inputs, retain, create_graph)
        found = later if inputs is None else [old if new is None else new for old, new in zip(found, later)]
    return found


@direct
def _accumulate(total: Tensor, more: Tensor) -> None:
    arrays.quietly()(np.add, total._data, more._data, out=total._data)
    clock.written(total._data)


def backward(tensors: Any, grad_tensors: Any = None, retain_graph: bool = False) -> None:
    """Adds to the `grad` of every leaf that the tensors depend on."""
    for leaf, found in _walk(tensors, grad_tensors, None, bool(retain_graph), False):
        if leaf.stop_gradient:
            continue
        if leaf._hooks:
            found = hooks.hooked(leaf._hooks, found)
        if leaf._grad is None:
            leaf._grad = found
        else:
            _accumulate(leaf._grad, found)


def grad(
    outputs: Tensor | Sequence[Tensor],
    inputs: Tensor | Sequence[Tensor],
    grad_outputs: Any = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    only_inputs: bool = True,
    allow_unused: bool = False,
    no_grad_vars: None = None,
) -> list[Any]:
    """Returns the gradients for `inputs`. No tensor's `grad` changes.

    With `create_graph` they have a history of their own, so they can be differentiated, and the graph is retained.
    """
    refuse("grad", "no_grad_vars", no_grad_vars is not None)
    refuse("grad", "only_inputs=False", not only_inputs)
    inputs, create_graph = as_list(inputs), bool(create_graph)
    retain = create_graph if retain_graph is None else bool(retain_graph)
    found = _walk(outputs, grad_outputs, inputs, retain, create_graph)
    for position, x in enumerate(inputs):
        if found[position] is None and not allow_unused:
            raise ValueError(
                f"grad: the outputs do not depend on input {position}; allow_unused=True gives None for it"
            )
        if found[position] is not None and x._hooks:
            found[position] = hooks.hooked(x._hooks, found[position], create_graph)
    return found
