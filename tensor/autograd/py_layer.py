"""Ops whose forward and backward are the user's own functions on tensors.

The tracer follows `apply` and `answer`, and through them the user's code. On the tape, a call is a node at which the
walk pauses (see `walks.py`). Its last edge is a `_Call`, which gets no gradient and only carries the context.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from tensor.autograd.higher_order import dead_end, with_history
from tensor.core import Tensor, arrays, describe, mode, tape, wrap
from tensor.core.mode import no_grad, set_grad_enabled
from tensor.core.trees import as_list
from tensor.ops.define import direct
from tensor.ops.operands import cast


class PyLayerContext:
    """Carries what `forward` leaves for `backward`, as saved tensors or as attributes."""

    def __init__(self) -> None:
        self._saved: tuple[Any, ...] = ()
        self._constant: tuple[Tensor, ...] = ()
        self._fills_zeros = True

    def save_for_backward(self, *tensors: Any) -> None:
        self._saved = tensors

    def saved_tensor(self) -> tuple[Any, ...]:
        return self._saved

    def mark_non_differentiable(self, *args: Tensor) -> None:
        self._constant = args

    def set_materialize_grads(self, value: bool) -> None:
        """With False, `backward` gets None and not zeros for a result that has no gradient."""
        self._fills_zeros = bool(value)


class _Call(Tensor):
    """Holds the layer and the context of one call. It is a tensor, since a traced tape may refer to no other object."""

    __slots__ = ("context", "layer")

    def __init__(self, layer: type["PyLayer"], context: PyLayerContext) -> None:
        self._data = self._node = None
        self.stop_gradient = True
        self.layer, self.context = layer, context


class PyLayer:
    """A subclass has static methods `forward(ctx, *args)` and `backward(ctx, *grads)`, and is used through `apply`.

    `backward` gives a gradient, or None, for each tensor among the arguments.
    """

    @staticmethod
    def forward(ctx: Any, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError("a PyLayer must define forward")

    @staticmethod
    def backward(ctx: Any, *args: Any) -> Any:
        raise NotImplementedError("a PyLayer must define backward")

    @classmethod
    def apply(cls, *args: Any, **kwargs: Any) -> Any:
        if mode.current().is_static:
            raise NotImplementedError("a PyLayer cannot be part of a static program")
        context = PyLayerContext()
        with no_grad():
            result = cls.forward(context, *args, **kwargs)
        inputs = [x for arg in (*args, *kwargs.values()) for x in as_list(arg) if isinstance(x, Tensor)]
        if not mode.current().grad or all(x.stop_gradient for x in inputs):
            return result
        results = as_list(result)
        outputs = [each if isinstance(each, Tensor) else None for each in results]
        saved = [each if isinstance(each, Tensor) else None for each in context._saved]
        linked = link(cls.__name__, _Call(cls, context), inputs, outputs, saved, context._constant)
        results = [old if new is None else new for old, new in zip(results, linked)]
        if isinstance(result, tuple):
            return tuple(results)
        return results if isinstance(result, list) else results[0]


_INPUT, _OTHER = -1, -2  # What a saved tensor is, if it is none of the results.


class _Facts(NamedTuple):
    """Names the parts of what the node saves. That is a plain tuple, so that a compiled graph can fill it in."""

    results: dict[int, Any]  # The shape and the dtype of each tensor, by its position.
    inputs: list[Any]  # The same, or None if it needs no gradient.
    watched: list[arrays.Array]  # The saved tensors' arrays, which must not change.
    origins: list[int]  # For each saved value, a result's position, _INPUT or _OTHER.


@direct
def link(name: str, call: Tensor, inputs: Any, outputs: Any, saved: Any, constant: Any) -> list[Tensor | None]:
    """Puts a call on the tape, and returns its results with their history. None stands for what is no tensor."""
    origins = {id(x): at for at, x in enumerate(outputs)} | {id(x): _INPUT for x in (*inputs, *constant, None)}
    facts = _Facts(
        {at: (x._data.shape, x._data.dtype) for at, x in enumerate(outputs) if x is not None},
        [None if x.stop_gradient else (x._data.shape, x._data.dtype) for x in inputs],
        [x._data for x in saved if x is not None],
        [origins.get(id(x), _OTHER) for x in saved],
    )
    edges = [x._node or x for x in inputs if not x.stop_gradient]
    node = tape.TapeNode(name, tape.pause, tuple(facts), [*edges, call])

    def linked(at: int, x: Tensor) -> Tensor:
        has_gradient = x._data.dtype.kind in "fc" and not any(x is each for each in constant)
        made = with_history(x._data, tape.part(node, at) if has_gradient else None)
        if has_gradient and arrays.is_symbolic():
            made._calls = (call,)
        return made

    return [None if x is None else linked(at, x) for at, x in enumerate(outputs)]


def question(node: tape.TapeNode, grads: dict[int, Tensor]) -> tuple[Any, ...]:
    """Returns the arguments of `answer`, for a node at which a walk has paused."""
    node.require_intact()
    results = _Facts(*node.saved).results
    given = [grads[at] if at in grads else wrap(arrays.zeros(*like)) for at, like in results.items()]
    return with_history(given[0]._data, node), node.edges[-1], given, [at in grads for at in results]


def answer(
    handle: Tensor, call: Any, given: list[Tensor], is_real: list[bool], retain: bool, create_graph: bool
) -> Any:
    """Returns what the layer's `backward` gives, as a list."""
    context = call.context
    saved = context._saved
    if create_graph:
        linked = _saved_with_history(handle, [each if isinstance(each, Tensor) else None for each in saved])
        context._saved = tuple([old if new is None else new for old, new in zip(saved, linked)])
    grads = [grad if has_one or context._fills_zeros else None for grad, has_one in zip(given, is_real)]
    with set_grad_enabled(create_graph):
        found = as_list(call.layer.backward(context, *grads))
    context._saved = saved if retain else ()
    return found


@direct
def _saved_with_history(handle: Tensor, saved: list[Tensor | None]) -> list[Tensor | None]:
    """Returns None for each value that is right as it is. `forward` ran unrecorded, so only its ends are known."""
    node = handle._node
    assert node
    reason = f"the backward of {node.name} cannot be differentiated again (it saves a tensor that forward made)"

    def linked(x: Tensor | None, origin: int) -> Tensor | None:
        if x is None or origin == _INPUT or x._data.dtype.kind not in "fc" or not x.stop_gradient:
            return None
        if origin == _OTHER:
            return dead_end(x._data, node.edges[:-1], reason)
        return with_history(x._data, tape.part(node, origin))

    return list(map(linked, saved, _Facts(*node.saved).origins))


def delivered(node: tape.TapeNode, grads: Sequence[Any]) -> list[tuple[tape.Edge, Tensor]]:
    """Returns the edges that get one of the gradients which `backward` gave, each with its own copy."""
    fits = _Facts(*node.saved).inputs
    if len(grads) != len(fits):
        raise ValueError(f"{node.name}.backward gave {len(grads)} gradients for {len(fits)} tensors")
    pairs = []
    for edge, (grad, (shape, dtype)) in zip(node.edges, [pair for pair in zip(grads, fits) if pair[1]]):
        if grad is None:
            continue
        if not isinstance(grad, Tensor) or grad._data.shape != shape:
            raise ValueError(f"{node.name}.backward gave a {describe(grad)} for an input of shape {list(shape)}")
        pairs.append((edge, cast(grad, dtype).clone()))
    return pairs
