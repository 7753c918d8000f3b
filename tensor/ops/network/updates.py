"""The optimizers' rules. Each changes a parameter and its state in place, with one store to each."""

from typing import Any

import numpy as np

from tensor.arrays import Array
from tensor.ops.define import primitive
from tensor.tape import written


def _add_into(target: Array, left: Array, right: Array) -> Array:
    np.add(left, right, out=target)
    written(target)
    return target


@primitive
def sgd_(weights: Array, grad: Array, rate: float) -> Array:
    return _add_into(weights, weights, grad * -rate)


@primitive
def momentum_(weights: Array, grad: Array, velocity: Array, rate: float, momentum: float, *, nesterov: bool) -> Array:
    _add_into(velocity, velocity * momentum, grad)
    return _add_into(weights, weights, (grad + velocity * momentum if nesterov else velocity) * -rate)


@primitive
def rmsprop_(
    weights: Array,
    grad: Array,
    velocity: Array,
    mean_square: Array,
    mean: Array | None,
    rate: float,
    rho: float,
    epsilon: float,
    momentum: float,
) -> Array:
    spread = _add_into(mean_square, mean_square * rho, grad * grad * (1 - rho))
    if mean is not None:
        spread = spread - np.square(_add_into(mean, mean * rho, grad * (1 - rho)))
    _add_into(velocity, velocity * momentum, grad * rate / np.sqrt(spread + epsilon))
    return _add_into(weights, weights, -velocity)


@primitive
def adam_(
    weights: Array,
    grad: Array,
    first: Array,
    second: Array,
    peak: Array | None,
    rate: float,
    beta1: float,
    beta2: float,
    epsilon: float,
    shrink: Any,
) -> Array:
    """`rate` and `epsilon` include the corrections for bias. The weights are first multiplied by `shrink`, if given."""
    _add_into(first, first * beta1, grad * (1 - beta1))
    _add_into(second, second * beta2, grad * grad * (1 - beta2))
    if peak is not None:
        second = np.maximum(peak, second, out=peak)
    step = first * -rate / (np.sqrt(second) + epsilon)
    return _add_into(weights, weights if shrink is None else weights * shrink, step)
