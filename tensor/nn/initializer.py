"""The first values of parameters."""

import math
import re
from statistics import NormalDist
from typing import Any

import numpy as np

from tensor.core import Tensor, names
from tensor.core.arrays import Shape
from tensor.ops import creation, random
from tensor.ops.arguments import refuse
from tensor.ops.writes import overwrite

__all__ = [
    "Assign",
    "Bilinear",
    "Constant",
    "Dirac",
    "Initializer",
    "KaimingNormal",
    "KaimingUniform",
    "Normal",
    "Orthogonal",
    "TruncatedNormal",
    "Uniform",
    "XavierNormal",
    "XavierUniform",
    "calculate_gain",
    "set_global_initializer",
]


class Initializer:
    """Calling one on a parameter fills it."""

    def __call__(self, param: Tensor, block: None = None) -> None:
        refuse(type(self).__name__, "block", block is not None)
        overwrite(param, self._values(tuple(param.shape), param.dtype))

    def _values(self, shape: Shape, dtype: Any) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} must define __call__")


class Constant(Initializer):
    def __init__(self, value: float = 0.0) -> None:
        self._value = value

    def _values(self, shape: Shape, dtype: Any) -> Tensor:
        return creation.full(shape, self._value, dtype)


class Assign(Initializer):
    def __init__(self, value: Any, name: str | None = None) -> None:
        self._value = np.array(value)

    def _values(self, shape: Shape, dtype: Any) -> Tensor:
        if self._value.shape != shape:
            raise ValueError(
                f"Assign: values of shape {list(self._value.shape)} do not fit a parameter of shape {list(shape)}"
            )
        return creation.to_tensor(self._value, dtype)


class Uniform(Initializer):
    def __init__(self, low: float = -1.0, high: float = 1.0, name: str | None = None) -> None:
        self._low, self._high = low, high

    def _values(self, shape: Shape, dtype: Any) -> Tensor:
        return random.uniform(shape, dtype, self._low, self._high)


class Normal(Initializer):
    def __init__(self, mean: float = 0.0, std: float = 1.0, name: str | None = None) -> None:
        self._mean, self._std = mean, std

    def _values(self, shape: Shape, dtype: Any) -> Tensor:
        return random.randn(shape, dtype=dtype) * self._std + self._mean


class TruncatedNormal(Initializer):
    """`a` and `b` bound the values themselves, not their distances from the mean."""

    def __init__(
        self, mean: float = 0.0, std: float = 1.0, a: float = -2.0, b: float = 2.0, name: str | None = None
    ) -> None:
        self._mean, self._std, self._bounds = mean, std, (a, b)

    def _values(self, shape: Shape, dtype: Any) -> Tensor:
        normal = NormalDist(self._mean, self._std)
        low, high = map(normal.cdf, self._bounds)
        if high - low > 0.5:  # Most draws fit, and drawing the others again is much faster than the quantiles are.
            return creation.to_tensor(self._redrawn(math.prod(shape)).reshape(shape), dtype)
        quantiles = np.clip(random.uniform(shape, "float64", low, high).numpy(), 1e-300, 1 - 1e-16)
        values = np.fromiter(map(normal.inv_cdf, quantiles.ravel().tolist()), np.float64).reshape(shape)
        return creation.to_tensor(np.clip(values, *self._bounds), dtype)

    def _redrawn(self, count: int) -> Any:
        values = random.randn([count], dtype="float64").numpy() * self._std + self._mean
        if (is_outside := (values < self._bounds[0]) | (values > self._bounds[1])).any():
            values[is_outside] = self._redrawn(int(is_outside.sum()))
        return values


def _fans(shape: Shape) -> tuple[int, int]:
    """A matrix is [inputs, outputs], but a kernel [outputs, inputs, *taps]."""
    if len(shape) <= 2:
        return (shape[0], shape[-1]) if shape else (1, 1)
    return shape[1] * math.prod(shape[2:]), shape[0] * math.prod(shape[2:])


class _Scaled(Initializer):
    _is_uniform = False

    def _deviation(self, fan_in: int, fan_out: int) -> float:
        raise NotImplementedError

    def _values(self, shape: Shape, dtype: Any) -> Tensor:
        std = self._deviation(*_fans(shape)) if all(shape) else 0.0
        bound = math.sqrt(3) * std
        return (Uniform(-bound, bound) if self._is_uniform else Normal(0.0, std))._values(shape, dtype)


class XavierNormal(_Scaled):
    def __init__(
        self, fan_in: float | None = None, fan_out: float | None = None, gain: float = 1.0, name: str | None = None
    ) -> None:
        self._fan_in, self._fan_out, self._gain = fan_in, fan_out, gain

    def _deviation(self, fan_in: int, fan_out: int) -> float:
        return self._gain * math.sqrt(2 / ((self._fan_in or fan_in) + (self._fan_out or fan_out)))


class XavierUniform(XavierNormal):
    _is_uniform = True


def calculate_gain(nonlinearity: str, param: float | None = None) -> float:
    """The factor on a weight's deviation that makes up for an activation. `param` is a leaky ReLU's slope."""
    gains = {"linear": 1, "sigmoid": 1, "tanh": 5 / 3, "selu": 0.75, "relu": math.sqrt(2)}
    gains["leaky_relu"] = math.sqrt(2 / (1 + (0.01 if param is None else param) ** 2))
    if re.fullmatch(r"conv[123]d(_transpose)?|conv_transpose[123]d", nonlinearity):
        return 1
    if nonlinearity not in gains:
        raise ValueError(f"nonlinearity must be a convolution or one of {list(gains)}, not {nonlinearity!r}")
    return gains[nonlinearity]


class KaimingNormal(_Scaled):
    def __init__(
        self, fan_in: float | None = None, negative_slope: float = 0.0, nonlinearity: str = "relu", mode: str = "fan_in"
    ) -> None:
        if mode not in ("fan_in", "fan_out"):
            raise ValueError(f"{type(self).__name__}: mode must be 'fan_in' or 'fan_out', not {mode!r}")
        self._fan, self._gain, self._mode = fan_in, calculate_gain(nonlinearity, negative_slope), mode

    def _deviation(self, fan_in: int, fan_out: int) -> float:
        return self._gain / math.sqrt(self._fan or (fan_in if self._mode == "fan_in" else fan_out))


class KaimingUniform(KaimingNormal):
    _is_uniform = True


class Orthogonal(Initializer):
    """The slices along the first axis are orthonormal, or those across it are, if there are fewer of them."""

    def __init__(self, gain: float = 1.0, name: str | None = None) -> None:
        self._gain = gain

    def _values(self, shape: Shape, dtype: Any) -> Tensor:
        if len(shape) < 2:
            raise ValueError(f"Orthogonal: the parameter needs two axes or more, but has shape {list(shape)}")
        rows, columns = shape[0], math.prod(shape[1:])
        q, r = np.linalg.qr(random.randn([max(rows, columns), min(rows, columns)], dtype="float64").numpy())
        q = q * np.sign(np.diagonal(r)) * self._gain  # With these signs, every orthogonal matrix is equally likely.
        return creation.to_tensor((q if rows >= columns else q.T).reshape(shape), dtype)


class Dirac(Initializer):
    """A convolution's weight that passes on as many of each group's input channels as it has outputs for."""

    def __init__(self, groups: int = 1, name: str | None = None) -> None:
        self._groups = groups

    def _values(self, shape: Shape, dtype: Any) -> Tensor:
        if len(shape) < 3 or self._groups < 1 or shape[0] % self._groups:
            raise ValueError(f"Dirac: {list(shape)} is not the shape of a kernel with groups={self._groups}")
        values, passed = np.zeros(shape), np.eye(shape[0] // self._groups, shape[1])
        values[(..., *[size // 2 for size in shape[2:]])] = np.tile(passed, (self._groups, 1))
        return creation.to_tensor(values, dtype)


class Bilinear(Initializer):
    """Makes a transposed convolution, with a group for each channel, enlarge an image bilinearly."""

    def _values(self, shape: Shape, dtype: Any) -> Tensor:
        if len(shape) != 4 or shape[2] != shape[3]:
            raise ValueError(f"Bilinear: {list(shape)} is not the shape of a square kernel")
        factor = math.ceil(shape[3] / 2)
        line = 1 - abs(np.arange(shape[3]) - (factor - 0.5 - factor % 2 / 2)) / factor
        return creation.to_tensor(np.broadcast_to(np.outer(line, line), shape), dtype)


_global: dict[bool, Initializer | None] = {False: None, True: None}  # By whether the parameter is a bias.


def set_global_initializer(weight_init: Initializer | None, bias_init: Initializer | None = None) -> None:
    """Replaces the layers' own defaults from now on. A `ParamAttr`'s initializer still wins. None undoes it."""
    _global.update({False: weight_init, True: bias_init})


def global_initializer(is_bias: bool) -> Initializer | None:
    return _global[bool(is_bias)]


__getattr__ = names.fallback(__name__)
