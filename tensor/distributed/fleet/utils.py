"""`recompute`, which trades time for memory.

The function runs as usual, and then its part of the tape is replaced by one node that has the same edges to the outside
and saves no activations. That node's backward runs the function again, and walks the new part of the tape.
"""

from collections.abc import Callable, Sequence
from typing import Any

from tensor.autograd import grad
from tensor.core import Tensor, arrays, clock, mode, tape, trees, wrap
from tensor.core.arrays import Array
from tensor.core.tape import Edge, TapeNode
from tensor.ops.creation import to_tensor
from tensor.ops.define import direct
from tensor.ops.random import get_rng_state, set_rng_state

__all__ = ["recompute"]


class _Stretch:
    """One run of a function: its result, the nodes that it made, and the edges that lead out of those."""

    def __init__(self, function: Callable[[], Any]) -> None:
        start = clock.now()
        self.result = function()

        def is_inner(edge: Edge | None) -> bool:
            return isinstance(edge, TapeNode) and edge.order > start

        made = {id(x): x for x in trees.leaves(self.result) if isinstance(x, Tensor) and is_inner(x._node)}
        self.outputs = list(made.values())
        inner: set[Any] = set()
        pending: list[Any] = [x._node for x in self.outputs]
        while pending:
            if (node := pending.pop()) not in inner:
                inner.add(node)
                pending += filter(is_inner, node.edges)
        self.nodes: list[TapeNode] = sorted(inner, key=lambda node: node.order)
        outer = [edge for node in self.nodes for edge in node.edges if not is_inner(edge)]
        self.edges = list({id(edge): edge for edge in outer if not getattr(edge, "stop_gradient", False)}.values())

    def gradients(self, parts: tape.Parts) -> list[Array]:
        """Returns one for each edge. The walk ends there, at leaves that take the edges' places."""
        leaves = {id(edge): to_tensor(0.0, stop_gradient=False) for edge in self.edges}
        for node in self.nodes:
            node.edges = [leaves.get(id(edge), edge) for edge in node.edges]
        # The tape carries the conjugates of the gradients that `grad` takes and gives.
        outputs, seeds = [self.outputs[at] for at in parts], [wrap(each.conj()) for each in parts.values()]
        found = grad(outputs, list(leaves.values()), seeds, allow_unused=True)
        return [None if each is None else each._data.conj() for each in found]


@direct
def _is_eager() -> bool:
    return not arrays.is_symbolic() and not mode.current().recorder


def recompute(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Returns `function(*args, **kwargs)`, whose activations are computed again in `backward` instead of being kept.

    Random draws are repeated, unless `preserve_rng_state=False`. In a compiled graph it is a plain call.
    """
    repeats_draws = kwargs.pop("preserve_rng_state", True)
    kwargs.pop("use_reentrant", None)  # It chooses between two ways of Paddle's to the same result.
    if not mode.is_grad_enabled() or not _is_eager():
        return function(*args, **kwargs)
    return _checkpointed(function, (args, kwargs), get_rng_state() if repeats_draws else None)


def _checkpointed(function: Callable[..., Any], given: Any, draws: list[Any] | None) -> Any:
    args, kwargs = trees.mapped(lambda each: each, given)  # The caller may go on to change its lists.
    first = _Stretch(lambda: function(*given[0], **given[1]))
    outline = [node.name for node in first.nodes], len(first.edges)

    def pull(parts: tape.Parts, saved: Any, wanted: Sequence[bool] | None) -> list[Array]:
        later = get_rng_state()
        set_rng_state(draws or later)
        try:
            with mode.switched(grad=True):
                again = _Stretch(lambda: function(*args, **kwargs))
        finally:
            set_rng_state(later)
        if ([node.name for node in again.nodes], len(again.edges)) != outline:
            raise RuntimeError("recompute: the function ran other ops in backward than it did in forward")
        return again.gradients(parts)

    read = [x._data for x in [*trees.leaves((args, kwargs)), *first.edges] if isinstance(x, Tensor)]
    node = TapeNode("recompute", pull, read, first.edges)
    for at, output in enumerate(first.outputs):
        output._node = tape.part(node, at)
    return first.result
