"""Passes a gradient through one node of the tape so that the tape records that too, for `create_graph=True`.

The node's own rules run, on stand-ins (see `stand_ins.py`) that have the history of what the node saved. A rule that
cannot be recorded still gives its value, with a history that raises an error if a gradient ever reaches it.
"""

from collections.abc import Sequence
from typing import Any, NoReturn

from sot_kernels.errors import NeedsConstant, Unsupported
from tensor.autograd.stand_ins import recording, stand_in
from tensor.core import Tensor, arrays, clock, tape, trees, wrap
from tensor.core.arrays import Array
from tensor.core.tape import Edge, Parts, TapeNode
from tensor.ops import define
from tensor.ops.define import Derivative, primitive


def _pass_on(grad: Any, saved: object, wanted: object) -> tuple[Any]:
    return (grad,)


def with_history(data: Array, edge: Edge | None) -> Tensor:
    """Returns a tensor of this array whose gradient goes to the edge."""
    made = wrap(data)
    if edge is not None:
        made._node = edge if isinstance(edge, TapeNode) else TapeNode("a leaf", _pass_on, (), [edge])
        made.stop_gradient = False
    return made


def _refuse(grad: Any, saved: tuple[str], wanted: object) -> NoReturn:
    raise NotImplementedError(f"grad: {saved[0]}")


def dead_end(data: Array, edges: Sequence[Edge], reason: str) -> Tensor:
    """Returns a tensor that depends on the edges in a way that is not known. Differentiating it is an error."""
    return with_history(data, TapeNode("a gradient", _refuse, (reason,), edges) if edges else None)


@primitive
def tied(x: Array, source: Array) -> Array:
    """Copies a gradient, and makes it depend on its input, so that a constant one has a derivative of zeros."""
    return x.copy()


tied.gradient(x=lambda grad: grad, source=lambda grad, source_shape: arrays.zeros(source_shape, grad.dtype))


class Recorder:
    """Pulls gradients that are tensors through the nodes behind some roots."""

    def __init__(self, roots: Sequence[Edge]) -> None:
        for node in tape.history(roots):
            node.unpack()
        nodes = tape.history(roots)
        self._parts = {(id(node.edges[0]), node.saved): node for node in nodes if node.pull is tape.pull_part}

    def pull(self, node: TapeNode, grad: Any, wanted: Sequence[bool] | None) -> Sequence[Any]:
        if node.pull not in (define.pull_one, define.pull_several):
            return node.gradients(grad, wanted)  # It only hands the gradient on, or raises.
        node.require_intact()
        steps = node.saved
        if node.pull is define.pull_several:
            steps, results = steps
            grad = [grad[at] if at in grad else wrap(arrays.zeros(*like)) for at, like in enumerate(results)]
        try:
            return self._recorded(node, steps, grad, wanted)
        except NeedsConstant:
            raise
        except (AttributeError, NotImplementedError, TypeError, Unsupported) as error:
            reason = _reason(node, error)
        given = trees.as_list(grad)
        plain = Parts(enumerate(each._data for each in given)) if type(grad) is list else grad._data
        edges = [*node.edges, *[each._node or each for each in given if not each.stop_gradient]]
        return [None if each is None else dead_end(each, edges, reason) for each in node.gradients(plain, wanted)]

    def _recorded(self, node: TapeNode, steps: Any, grad: Any, wanted: Sequence[bool] | None) -> list[Tensor | None]:
        edges, given = dict(zip(_input_positions(steps), node.edges)), trees.mapped(stand_in, grad)
        is_several = type(grad) is list
        gates = [self._gate(node, at) for at in range(len(grad))] if is_several else [node]
        linked = []
        for derivative, reads, *fit in steps:
            pairs = zip(derivative.origins, reads)
            linked.append((derivative, [_linked(node, derivative, edges, gates, *pair) for pair in pairs], *fit))
        found = recording(define.apply_rules, (given, linked, wanted), {})
        for at, each in enumerate(given if is_several else ()):
            if not each.was_read:  # The rule would drop whatever reached this result.
                gates[at].pull, gates[at].saved = _refuse, (_reason(node, f"result {at} has no gradient"),)
        return found

    def _gate(self, node: TapeNode, index: int) -> TapeNode:
        """Returns a node of its own in front of one of several results."""
        return TapeNode(node.name, _pass_on, (), [self._parts.get((id(node), index)) or tape.part(node, index)])


def _reason(node: TapeNode, cause: object) -> str:
    return f"the gradient of {node.name} cannot be differentiated again ({cause})"


def _linked(
    node: TapeNode, derivative: Derivative, edges: dict[int, Edge], results: list[TapeNode], origin: Any, value: Any
) -> Any:
    """Returns a value that a rule reads, with its history."""
    if origin == "out" and type(value) is list:
        return [with_history(each, edge) if each.dtype.kind in "fc" else each for each, edge in zip(value, results)]
    if origin == "out":
        return with_history(value, node)
    if origin == "saved":
        return _replayed(node, derivative, edges) if define.holds_floats(value) else value
    if origin is None:
        return value
    return _inputs(value, origin, edges) if type(value) is tuple else _inputs([value], origin, edges)[0]


def _input_positions(steps: Any) -> list[int]:
    """Returns, for each of a node's edges, which of the op's inputs it belongs to."""
    positions = []
    for derivative, _, fits, dtype in steps:
        positions += [derivative.position + at for at, *_ in fits] if dtype is None else [derivative.position]
    return positions


def _inputs(values: Sequence[Any], first: int, edges: dict[int, Edge]) -> tuple[Any, ...]:
    return tuple(with_history(value, edges[at]) if at in edges else value for at, value in enumerate(values, first))


def _replayed(node: TapeNode, derivative: Derivative, edges: dict[int, Edge]) -> Any:
    """Runs the forward again, recorded, to learn how its intermediate arrays depend on its inputs."""
    if node.call is None:  # The op has several results, or ran in a compiled function that has returned.
        raise NotImplementedError("it reads intermediate values whose history was not kept")
    values, attributes = node.call
    if not clock.is_intact(values, node.order):
        raise NotImplementedError("its inputs were changed in place")
    return recording(derivative.op.forward, _inputs(values, 0, edges), attributes)[1:]
