"""Ops whose forward and backward are the user's own functions on tensors."""

from collections.abc import Sequence
from typing import Any

from tensor.core import Tensor, arrays, describe, tape, wrap
from tensor.core.arrays import Array
from tensor.core.mode import local, no_grad
from tensor.core.trees import as_list


class PyLayerContext:
    """Carries what `forward` leaves for `backward`, as saved tensors or as attributes."""

    def __init__(self) -> None:
        self._saved: tuple[Any, ...] = ()
        self._constant: tuple[Tensor, ...] = ()

    def save_for_backward(self, *tensors: Any) -> None:
        self._saved = tensors

    def saved_tensor(self) -> tuple[Any, ...]:
        return self._saved

    def mark_non_differentiable(self, *args: Tensor) -> None:
        self._constant = args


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
        if local.mode.is_static:
            raise NotImplementedError("a PyLayer cannot be part of a static program")
        context = PyLayerContext()
        with no_grad():
            result = cls.forward(context, *args, **kwargs)
        inputs = [x for arg in (*args, *kwargs.values()) for x in as_list(arg) if isinstance(x, Tensor)]
        if not local.mode.grad or all(x.stop_gradient for x in inputs):
            return result
        results = as_list(result)
        likes = {at: (x._data.shape, x._data.dtype) for at, x in enumerate(results) if isinstance(x, Tensor)}
        fits = [None if x.stop_gradient else (x._data.shape, x._data.dtype) for x in inputs]

        def pull(parts: tape.Parts, saved: Any, wanted: Sequence[bool] | None) -> list[Array]:
            given = [wrap(parts[at].copy() if at in parts else arrays.zeros(*like)) for at, like in likes.items()]
            with no_grad():
                grads = as_list(cls.backward(saved[0], *given))
            if len(grads) != len(fits):
                raise ValueError(f"{cls.__name__}.backward gave {len(grads)} gradients for {len(fits)} tensors")
            return [_checked(cls, grad, *fit) for grad, fit in zip(grads, fits) if fit]

        watched = [x._data for x in context._saved if isinstance(x, Tensor)]
        node = tape.TapeNode(
            cls.__name__, pull, (context, watched), [x._node or x for x in inputs if not x.stop_gradient]
        )
        for at in likes:
            made, results[at] = results[at], wrap(results[at]._data)
            if made._data.dtype.kind == "f" and not any(made is each for each in context._constant):
                results[at]._node, results[at].stop_gradient = tape.part(node, at), False
        if isinstance(result, tuple):
            return tuple(results)
        return results if isinstance(result, list) else results[0]


def _checked(cls: type, grad: Any, shape: arrays.Shape, dtype: Any) -> Array:
    if grad is None:
        return None
    if not isinstance(grad, Tensor) or grad._data.shape != shape:
        raise ValueError(f"{cls.__name__}.backward gave a {describe(grad)} for an input of shape {list(shape)}")
    return grad._data.astype(dtype)
