"""One stage of a walk back along the tape: as far as the next `PyLayer`, or to the end.

The tracer calls `advance` on symbolic tensors, and cannot follow the user's code from inside it. So the walk pauses at
a `PyLayer`, whose backward `gradients.py` then calls in plain sight. What is pending in the meantime is held in
tensors, which the tracer can make real if it has to leave the graph. The tensor for an edge is called its handle.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sot_kernels.errors import Unsupported
from tensor.autograd import higher_order, hooks, py_layer
from tensor.core import Tensor, arrays, describe, mode, tape, wrap
from tensor.core.arrays import Array
from tensor.core.plans import is_boundary
from tensor.core.tape import Edge, Parts, TapeNode
from tensor.ops.complex_numbers import conjugated
from tensor.ops.define import direct

Pairs = list[tuple[Tensor, Tensor]]  # Handles, with their gradients as the tape carries them.


@direct
def seeds(outputs: Sequence[Tensor], grads: Sequence[Tensor | None] | None, create_graph: bool) -> Pairs:
    if mode.current().is_static:
        raise RuntimeError("a static program gets its gradients from autograd.ir_backward.grad")
    if grads is not None and len(grads) != len(outputs):
        raise ValueError(f"backward: {len(grads)} gradients were given for {len(outputs)} tensors")
    pairs = []
    for output, given in zip(outputs, grads or [None] * len(outputs)):
        data = output._data
        if given is not None and (given._data.shape != data.shape or given._data.dtype != data.dtype):
            raise ValueError(f"backward: a {describe(given)} cannot be the gradient of a {describe(output)}")
        if output.stop_gradient:
            continue
        if given is None:
            pairs.append((output, wrap(arrays.ones(data.shape, data.dtype))))
        else:
            with mode.switched(grad=create_graph):
                pairs.append((output, conjugated(given).clone()))
    return pairs


def _owned(grad: Array, taken: set[int]) -> Tensor:
    """Returns a gradient for the user, copied if it is a stretched view or shares memory with one already `taken`."""
    if type(grad) is not np.ndarray or grad.dtype.kind == "c":
        grad = arrays.asarray(arrays.conjugate(grad))
    owner = arrays.storage(grad)
    is_own = type(grad) is np.ndarray and grad.flags.carray and grad.size == owner.size and id(owner) not in taken
    taken.add(id(owner))
    return wrap(grad if is_own else grad.copy())


def _handle(edge: Edge, grad: Tensor) -> Tensor:
    return edge if isinstance(edge, Tensor) else higher_order.with_history(grad._data, edge)


class _Stage:
    """Converts to and from the gradients that a walk carries: tensors with `create_graph`, and otherwise arrays."""

    def __init__(self, create_graph: bool, keeps: bool) -> None:
        self.create_graph, self.keeps = create_graph, keeps
        self.taken: set[int] = set()

    def carried(self, grad: Tensor) -> Any:
        return grad if self.create_graph else grad._data

    def tensor(self, grad: Any) -> Tensor:
        return grad if self.create_graph else wrap(grad)

    def copied(self, grad: Any) -> Tensor:
        """Returns a gradient for the user's code, which may change it."""
        return conjugated(self.tensor(grad)).clone()

    def result(self, grad: Any, x: Tensor) -> Tensor:
        return higher_order.tied(conjugated(grad), x) if self.create_graph else _owned(grad, self.taken)

    def hooked(self, node: TapeNode, grad: Any) -> Any:
        return self.carried(conjugated(hooks.hooked(node._hooks, self.copied(grad), self.create_graph, self.keeps)))

    def handles(self, pending: Sequence[tuple[Edge, Any]]) -> Pairs:
        pairs: list[tuple[Edge, Any]] = []
        for edge, grad in pending:
            if isinstance(edge, TapeNode) and type(grad) is Parts:
                pairs += [(tape.part(edge, at), each) for at, each in grad.items()]
            else:
                pairs.append((edge, grad))
        return [(_handle(edge, self.tensor(grad)), self.tensor(grad)) for edge, grad in pairs]


@direct
def advance(pending: Pairs, inputs: Sequence[Tensor] | None, retain: bool, create_graph: bool) -> tuple[Any, Any, Any]:
    """Returns the gradients found, the pairs still pending, and the question for a `PyLayer` or None at the end.

    The gradients found are one or None for each of the `inputs`. Without those, they are pairs of a leaf and its own.
    """
    stage = _Stage(create_graph, keeps=inputs is None)
    starts = [(handle._node or handle, stage.carried(grad)) for handle, grad in pending]
    roots = [edge for edge, _ in starts]
    if arrays.is_symbolic() and any(map(is_boundary, tape.history(roots))):
        raise Unsupported("the gradient passes through ops that ran before this graph")
    targets = None if inputs is None else [x._node or x for x in inputs]
    with mode.switched(grad=create_graph):
        pull = higher_order.Recorder(roots).pull if create_graph else None
        reached, waiting = tape.walk(starts, targets, retain, pull, stage.hooked)
        if inputs is None or targets is None:
            found: list[Any] = [] if waiting else [(leaf, _owned(grad, stage.taken)) for leaf, grad in reached]
        else:
            grads = {id(edge): grad for edge, grad in reached}
            found = [stage.result(grads[id(e)], x) if id(e) in grads else None for e, x in zip(targets, inputs)]
        if not waiting:
            return found, [], None
        (node, parts), leaves = waiting[0], [pair for pair in reached if isinstance(pair[0], Tensor)]
        question = py_layer.question(node, {at: stage.copied(grad) for at, grad in parts.items()})
        return found, stage.handles([*waiting[1:], *leaves]), question


@direct
def answered(handle: Tensor, grads: Sequence[Any], retain: bool, create_graph: bool) -> Pairs:
    """Returns the pairs that are pending once a `PyLayer`'s backward has given these gradients."""
    assert handle._node
    with mode.switched(grad=create_graph):
        pairs = [(_handle(edge, grad), conjugated(grad)) for edge, grad in py_layer.delivered(handle._node, grads)]
    if not retain:
        handle._node.free()
    return pairs
