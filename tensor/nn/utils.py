"""Tools that work on a layer's parameters, as in `paddle.nn.utils`."""

import math
from collections.abc import Iterable
from typing import Any, TypeVar

from tensor.core import Tensor, describe, names
from tensor.nn.hooks import HookHandle
from tensor.nn.initializer import Assign
from tensor.nn.layer import Layer
from tensor.nn.layers.common import Linear
from tensor.nn.layers.convolution import Conv1DTranspose, Conv2DTranspose, Conv3DTranspose
from tensor.nn.parameter import Parameter
from tensor.ops import reduction
from tensor.ops.arguments import as_axis
from tensor.ops.creation import to_tensor
from tensor.ops.elementwise import clip, sqrt, square
from tensor.ops.network.norms import as_rows, normalize, power_iterations, spectral_normalized
from tensor.ops.random import randn
from tensor.ops.shape import concat, flatten, reshape, split, stack
from tensor.ops.writes import overwrite

__all__ = [
    "clip_grad_norm_",
    "clip_grad_value_",
    "parameters_to_vector",
    "remove_weight_norm",
    "spectral_norm",
    "vector_to_parameters",
    "weight_norm",
]

L = TypeVar("L", bound=Layer)


def _gradients(parameters: Tensor | Iterable[Tensor]) -> list[Tensor]:
    return [each.grad for each in ([parameters] if isinstance(parameters, Tensor) else parameters) if each._has_grad()]


def clip_grad_norm_(
    parameters: Tensor | Iterable[Tensor], max_norm: float, norm_type: float = 2.0, error_if_nonfinite: bool = False
) -> Tensor:
    """Scales the gradients in place, so that their joint norm is at most `max_norm`. Returns the norm that they had."""
    grads = _gradients(parameters)
    if not grads:
        return to_tensor(0.0)
    norms = [reduction.vector_norm(flatten(grad), norm_type) for grad in grads]
    total = reduction.vector_norm(stack(norms), norm_type)
    if error_if_nonfinite and not math.isfinite(total.item()):
        raise RuntimeError(f"clip_grad_norm_: the norm of the gradients is {total.item()}, so they cannot be scaled")
    factor = clip(max_norm / (total + 1e-6), None, 1.0)
    for grad in grads:
        overwrite(grad, grad * factor)
    return total


def clip_grad_value_(parameters: Tensor | Iterable[Tensor], clip_value: float) -> None:
    for grad in _gradients(parameters):
        overwrite(grad, clip(grad, -clip_value, clip_value))


def parameters_to_vector(parameters: Iterable[Tensor], name: str | None = None) -> Tensor:
    """A copy of all their elements, end to end."""
    vector = concat([flatten(each.detach()) for each in parameters])
    vector.stop_gradient = False
    return vector


def vector_to_parameters(vec: Tensor, parameters: Iterable[Tensor], name: str | None = None) -> None:
    targets = list(parameters)
    sizes = [each.size for each in targets]
    if vec.shape != [sum(sizes)]:
        raise ValueError(f"vector_to_parameters: the parameters have {sum(sizes)} elements, not a {describe(vec)}")
    for target, part in zip(targets, split(vec.detach(), sizes)):
        target.set_value(reshape(part, target.shape))


class _Derived:
    """A hook that computes a layer's weight from other parameters before each call."""

    def __init__(self, name: str, axis: int | None) -> None:
        self.name, self.axis = name, axis

    def __call__(self, layer: Layer, args: Any) -> None:
        setattr(layer, self.name, self.weight(layer))

    def weight(self, layer: Layer) -> Tensor:
        raise NotImplementedError


class _WeightNorm(_Derived):
    def lengths(self, weight: Tensor) -> Tensor:
        rows = flatten(weight) if self.axis is None else as_rows(weight, self.axis)
        return sqrt(reduction.sum(square(rows), -1) + 1e-12)

    def weight(self, layer: Layer) -> Tensor:
        direction, length = getattr(layer, f"{self.name}_v"), getattr(layer, f"{self.name}_g")
        shape = [-1 if axis == self.axis else 1 for axis in range(direction.ndim)]
        return direction * reshape(length / self.lengths(direction), shape)


class _SpectralNorm(_Derived):
    def __init__(self, name: str, axis: int, iterations: int, epsilon: float) -> None:
        super().__init__(name, axis)
        self.iterations, self.epsilon = iterations, epsilon

    def weight(self, layer: Layer) -> Tensor:
        weight, u, v = [getattr(layer, f"{self.name}_{part}") for part in ("orig", "u", "v")]
        count = self.iterations if layer.training else 0
        left, right = power_iterations(weight, self.axis, u, v, count, self.epsilon)
        if count:
            overwrite(u, left)
            overwrite(v, right)
        return spectral_normalized(weight, self.axis, left, right)


def _parameter(label: str, layer: Layer, name: str) -> Parameter:
    found = getattr(layer, name, None)
    if not isinstance(found, Parameter):
        raise ValueError(f"{label}: {type(layer).__name__}.{name} is not a parameter; it may be normalized already")
    return found


def _add_copy(layer: Layer, name: str, value: Tensor) -> None:
    made = layer.create_parameter(value.shape, dtype=value.dtype, default_initializer=Assign(value))
    layer.add_parameter(name, made)


def weight_norm(layer: L, name: str = "weight", dim: int | None = 0) -> L:
    """Replaces a weight by a direction `weight_v` and lengths `weight_g`, one for each index of the axis `dim`.

    With a `dim` of None or -1 there is one length for the whole weight.
    """
    weight = _parameter("weight_norm", layer, name)
    hook = _WeightNorm(name, None if dim in (None, -1) else as_axis(dim, weight.ndim))
    delattr(layer, name)
    _add_copy(layer, f"{name}_v", weight)
    _add_copy(layer, f"{name}_g", hook.lengths(weight.detach()))
    hook(layer, ())
    HookHandle(layer, hook, "before")
    return layer


def remove_weight_norm(layer: L, name: str = "weight") -> L:
    for handle in layer._hooks:
        if isinstance(handle.hook, _WeightNorm) and handle.hook.name == name:
            weight = handle.hook.weight(layer)
            for suffix in "", "_g", "_v":
                delattr(layer, name + suffix)
            _add_copy(layer, name, weight)
            handle.remove()
            return layer
    raise ValueError(f"remove_weight_norm: {type(layer).__name__}.{name} has no weight_norm")


def spectral_norm(
    layer: L, name: str = "weight", n_power_iterations: int = 1, eps: float = 1e-12, dim: int | None = None
) -> L:
    """Divides a weight by an estimate of its greatest singular value, which each call in training improves.

    The parameter becomes `weight_orig`. `dim` is the axis of the outputs.
    """
    weight = _parameter("spectral_norm", layer, name)
    if n_power_iterations < 1:
        raise ValueError(f"spectral_norm: n_power_iterations must be positive, not {n_power_iterations}")
    if dim is None:
        dim = int(isinstance(layer, Linear | Conv1DTranspose | Conv2DTranspose | Conv3DTranspose))
    axis = as_axis(dim, weight.ndim)
    delattr(layer, name)
    layer.add_parameter(f"{name}_orig", weight)
    setattr(layer, name, weight * 1.0)
    for part, size in zip("uv", as_rows(weight.detach(), axis).shape):
        layer.register_buffer(f"{name}_{part}", normalize(randn([size], dtype=weight.dtype), epsilon=eps))
    HookHandle(layer, _SpectralNorm(name, axis, n_power_iterations, eps), "before")
    return layer


__getattr__ = names.fallback(__name__)
