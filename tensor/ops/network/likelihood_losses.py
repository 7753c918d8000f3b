"""Losses for counts, for uncertain targets and for rare classes."""

import math

from tensor.core import Tensor, arrays
from tensor.core.arrays import Array
from tensor.ops.creation import detach
from tensor.ops.define import primitive, signature
from tensor.ops.elementwise import clip, exp, log, sigmoid, square
from tensor.ops.network.arguments import require_floats
from tensor.ops.network.common import one_hot
from tensor.ops.network.losses import binary_cross_entropy_with_logits, reduced
from tensor.ops.operands import cast
from tensor.ops.reduction import mean, sum
from tensor.ops.search import where
from tensor.ops.shape import flatten, squeeze, unsqueeze


def log_loss(input: Tensor, label: Tensor, epsilon: float = 1e-4, name: str | None = None) -> Tensor:
    """The binary cross-entropy of each probability, with `epsilon` inside the logarithms."""
    require_floats("log_loss", input, label)
    label = detach(label)
    return (label - 1) * log(1 - input + epsilon) - label * log(input + epsilon)


def sigmoid_focal_loss(
    logit: Tensor,
    label: Tensor,
    normalizer: Tensor | None = None,
    alpha: float = 0.25,
    gamma: float = 2.0,
    reduction: str = "sum",
    name: str | None = None,
) -> Tensor:
    """A binary cross-entropy in which the elements that are already right count for less."""
    losses, chance = binary_cross_entropy_with_logits(logit, label, reduction="none"), sigmoid(logit)
    wrong = chance * (1 - label) + (1 - chance) * label
    losses = losses * (label * alpha + (1 - label) * (1 - alpha)) * wrong**gamma
    return reduced("sigmoid_focal_loss", losses if normalizer is None else losses / normalizer, reduction)


def dice_loss(input: Tensor, label: Tensor, epsilon: float = 1e-5, name: str | None = None) -> Tensor:
    """`input` holds probabilities with the classes last, and `label` a class in a last axis of size 1."""
    if input.ndim < 2 or label._data.shape != (*input._data.shape[:-1], 1):
        raise ValueError(
            f"{signature('dice_loss', (input, label))}: the shapes must be [n, ..., classes] and [n, ..., 1]"
        )
    hot, input = flatten(cast(one_hot(squeeze(label, -1), input._data.shape[-1]), input.dtype), 1), flatten(input, 1)
    return mean(1 - sum(input * hot, 1) * 2 / (sum(input, 1) + sum(hot, 1) + epsilon))


def poisson_nll_loss(
    input: Tensor,
    label: Tensor,
    log_input: bool = True,
    full: bool = False,
    epsilon: float = 1e-8,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    """`full` adds Stirling's approximation of the logarithm of the label's factorial."""
    label = cast(label, input.dtype)
    losses = exp(input) - label * input if log_input else input - label * log(input + epsilon)
    if full:
        count = clip(label, 1.0)
        losses = losses + where(label > 1, count * log(count) - count + log(count * (2 * math.pi)) * 0.5, 0.0)
    return reduced("poisson_nll_loss", losses, reduction)


@primitive
def _at_least(variance: Array, *, least: float) -> Array:
    """The gradient passes as if nothing were clipped, so that a variance that is too small can grow."""
    arrays.check(variance >= 0, ValueError, "the variance must not be negative")
    return variance.clip(least, None)


_at_least.gradient(variance=lambda grad: grad)


def gaussian_nll_loss(
    input: Tensor,
    label: Tensor,
    variance: Tensor,
    full: bool = False,
    epsilon: float = 1e-6,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    """`variance` may lack the last axis."""
    require_floats("gaussian_nll_loss", input, label, variance)
    variance = _at_least(unsqueeze(variance, -1) if variance.ndim == input.ndim - 1 else variance, least=float(epsilon))
    losses = (log(variance) + square(input - label) / variance) * 0.5
    return reduced("gaussian_nll_loss", losses + 0.5 * math.log(2 * math.pi) if full else losses, reduction)
