"""Gradients of tensors."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sot_kernels.errors import Unsupported
from tensor.core import Tensor, arrays, clock, describe, tape, wrap
from tensor.core.arrays import Array
from tensor.core.mode import local
from tensor.core.plans import is_boundary
from tensor.core.trees import as_list
from tensor.ops.arguments import refuse
from tensor.ops.define import direct


def _seeds(outputs: Any, grads: Any) -> list[tuple[tape.Edge, Array]]:
    if local.mode.is_static:
        raise RuntimeError("a static program gets its gradients from autograd.ir_backward.grad")
    outputs = as_list(outputs)
    seeds = []
    for output, given in zip(outputs, [None] * len(outputs) if grads is None else as_list(grads), strict=True):
        data = output._data
        if given is not None and (given._data.shape != data.shape or given._data.dtype != data.dtype):
            raise ValueError(f"backward: a {describe(given)} cannot be the gradient of a {describe(output)}")
        if not output.stop_gradient:
            seed = arrays.ones(data.shape, data.dtype) if given is None else given._data.copy()
            seeds.append((output._node or output, seed))
    if arrays.is_symbolic() and any(map(is_boundary, tape.history(edge for edge, _ in seeds))):
        raise Unsupported("the gradient passes through ops that ran before this graph")
    return seeds


def _owned(grad: Array, taken: set[int]) -> Tensor:
    """A gradient may be a stretched view, or share its memory with another."""
    grad = arrays.asarray(grad)
    owner = arrays.storage(grad)
    is_own = type(grad) is np.ndarray and grad.flags.carray and grad.size == owner.size and id(owner) not in taken
    taken.add(id(owner))
    return wrap(grad if is_own else grad.copy())


@direct
def leaf_gradients(tensors: Any, grad_tensors: Any, retain_graph: bool) -> list[tuple[Any, Tensor]]:
    taken: set[int] = set()
    pairs = tape.backpropagate(_seeds(tensors, grad_tensors), retain=retain_graph)
    return [(leaf, _owned(found, taken)) for leaf, found in pairs]


@direct
def _accumulate(total: Tensor, more: Tensor) -> None:
    arrays.quietly()(np.add, total._data, more._data, out=total._data)
    clock.written(total._data)


def backward(tensors: Any, grad_tensors: Any = None, retain_graph: bool = False) -> None:
    """Adds to the `grad` of every leaf that the tensors depend on."""
    for leaf, found in leaf_gradients(tensors, grad_tensors, retain_graph):
        if leaf.stop_gradient:
            continue
        if leaf._grad is None:
            leaf._grad = found
        else:
            _accumulate(leaf._grad, found)


@direct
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
    """The gradients for `inputs`. No tensor's `grad` changes."""
    refuse("grad", "no_grad_vars", no_grad_vars is not None)
    if create_graph or not only_inputs:
        raise NotImplementedError("grad: create_graph=True and only_inputs=False are not supported")
    targets = [x._node or x for x in as_list(inputs)]
    pairs = tape.backpropagate(_seeds(outputs, grad_outputs), targets, bool(retain_graph))
    found = {id(edge): each for edge, each in pairs}
    for position, target in enumerate(targets):
        if id(target) not in found and not allow_unused:
            raise ValueError(
                f"grad: the outputs do not depend on input {position}; allow_unused=True gives None for it"
            )
    taken: set[int] = set()
    return [_owned(found[id(target)], taken) if id(target) in found else None for target in targets]
