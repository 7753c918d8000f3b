"""Loss functions.

As in Paddle, the targets of `kl_div` and of the binary cross-entropies get no gradient.
"""

from typing import Any

import numpy as np

from tensor.core import Tensor, arrays
from tensor.core.arrays import Array, Shape
from tensor.ops.arguments import as_axis, refuse
from tensor.ops.creation import detach
from tensor.ops.define import primitive, signature
from tensor.ops.elementwise import abs, exp, log, square
from tensor.ops.indexing import along_axis
from tensor.ops.network.activations import exp_below, log_sigmoid, log_softmax, softmax
from tensor.ops.network.arguments import require_floats, require_same_shape, require_vectors
from tensor.ops.network.common import check_range, one_hot
from tensor.ops.operands import cast, require_integers
from tensor.ops.reduction import mean, sum
from tensor.ops.search import where
from tensor.ops.shape import flatten, moveaxis, shape, squeeze, unsqueeze


def reduced(name: str, losses: Tensor, reduction: str, weights: Tensor | None = None) -> Tensor:
    """Applies a loss's `reduction`. With `weights`, the mean divides by their sum and not by the count."""
    if reduction not in ("mean", "sum", "none"):
        raise ValueError(f"{name}: reduction must be 'mean', 'sum' or 'none', not {reduction!r}")
    if reduction != "mean":
        return losses if reduction == "none" else sum(losses)
    if weights is None:
        return mean(losses)
    total = cast(sum(weights), losses.dtype)
    return sum(losses) / where(total == 0, 1.0, total)


def _require_alike(name: str, x: Tensor, label: Tensor) -> None:
    require_floats(name, x, label)
    require_same_shape(name, x, label)


def _picked(x: Array, label: Array, ignore: int) -> tuple[Array, Array, Array]:
    """Each row's labelled element, its label as a safe index, and whether it counts. All keep the last axis."""
    counts = label[..., None] != ignore
    places = np.where(counts, label[..., None], 0)
    check_range(places, x.shape[-1], "every label but ignore_index")
    return x[along_axis(x.shape, places, x.ndim - 1)], places, counts


def _less_at_labels(values: Array, places: Array, amounts: Array) -> Array:
    if type(values) is np.ndarray:
        values[along_axis(values.shape, places, values.ndim - 1)] -= amounts
        return values
    return values - np.where(places == arrays.arange(values.shape[-1]), amounts, 0)  # This fuses, unlike a store.


@primitive
def _cross_entropy_with_softmax(x: Array, label: Array, *, ignore: int) -> tuple[Array, ...]:
    picked, places, counts = _picked(x, label, ignore)
    top = x.max(axis=-1, keepdims=True)
    powers = exp_below(x, top)
    total = powers.sum(axis=-1, keepdims=True)
    # Native code computes the powers again faster than it stores and loads them. NumPy does not.
    kept = (powers,) if type(powers) is np.ndarray else (x, top)
    return np.where(counts, np.log(total) + (top - picked), 0)[..., 0], total, places, counts, *kept


def _cross_entropy_gradient(grad: Array, saved: tuple[Array, ...]) -> Array:
    total, places, counts, *kept = saved
    powers = kept[0] if len(kept) == 1 else exp_below(*kept)
    grad = np.where(counts, grad[..., None], 0)
    return _less_at_labels(powers * (grad / total), places, grad)


_cross_entropy_with_softmax.gradient(x=_cross_entropy_gradient)


@primitive
def _nll_loss(x: Array, label: Array, *, ignore: int) -> tuple[Array, ...]:
    picked, places, counts = _picked(x, label, ignore)
    return np.where(counts, -picked, 0)[..., 0], places, counts


def _nll_gradient(grad: Array, x_shape: Shape, saved: tuple[Array, ...]) -> Array:
    return _less_at_labels(arrays.zeros(x_shape, grad.dtype), saved[0], np.where(saved[1], grad[..., None], 0))


_nll_loss.gradient(x=_nll_gradient)


def _row_labels(name: str, x: Tensor, label: Tensor, axis: int) -> Tensor:
    """Returns the labels without the axis of the classes, which they may have at size 1."""
    require_integers(name, x, label)
    rows = squeeze(label, axis) if label.ndim == x.ndim else label
    if rows._data.shape != x._data.shape[:axis] + x._data.shape[axis + 1 :]:
        raise ValueError(f"{signature(name, (x, label))}: there must be one label for each row of classes")
    return rows


def _classes_last(x: Tensor, axis: int) -> Tensor:
    return x if axis == x.ndim - 1 else moveaxis(x, axis, -1)


def _by_class(name: str, losses: Tensor, label: Tensor, weight: Tensor | None, ignore: int, reduction: str) -> Tensor:
    if weight is None:
        # Paddle's cross_entropy counts the ignored rows in the mean if ignore_index is negative.
        skips = reduction == "mean" and (ignore >= 0 or name == "nll_loss")
        return reduced(name, losses, reduction, label != ignore if skips else None)
    counts = label != ignore
    weights = where(counts, weight[where(counts, label, 0)], 0.0)
    return reduced(name, losses * weights, reduction, weights)


def _soft_losses(
    scores: Tensor, label: Tensor, weight: Tensor | None, smoothing: float, reduction: str, counts: Tensor | None = None
) -> Tensor:
    """Returns the cross-entropy of soft labels and `scores`, which are log-probabilities with the classes last.

    As in Paddle, a whole row is weighed by its label's expected weight.
    """
    if smoothing:
        label = label * (1 - smoothing) + smoothing / arrays.fixed(label._data.shape[-1])
    label = label if counts is None else label * cast(unsqueeze(counts, -1), label.dtype)
    losses = -sum(where(label == 0, 0.0, scores) * label if label.stop_gradient else scores * label, -1)
    if weight is None:
        return reduced("cross_entropy", losses, reduction, counts)
    weights = sum(label * weight, -1)
    return reduced("cross_entropy", losses * weights, reduction, weights)


def cross_entropy(
    input: Tensor,
    label: Tensor,
    weight: Tensor | None = None,
    ignore_index: int = -100,
    reduction: str = "mean",
    soft_label: bool = False,
    axis: int = -1,
    use_softmax: bool = True,
    label_smoothing: float = 0.0,
    name: str | None = None,
) -> Tensor:
    name, axis, smoothing = "cross_entropy", as_axis(axis, input.ndim), float(label_smoothing)
    if not input.ndim or not 0 <= smoothing <= 1:
        raise ValueError(
            f"{signature(name, (input, label))}: the input needs classes, and label_smoothing must be in [0, 1]"
        )
    require_vectors(name, input, input._data.shape[axis], weight)
    x = _classes_last(input, axis)
    if soft_label or (smoothing and label._data.dtype.kind == "f"):
        refuse(name, "ignore_index with soft labels", ignore_index != -100)
        _require_alike(name, input, label)
        scores = log_softmax(x) if use_softmax else log(x)
        loss = _soft_losses(scores, _classes_last(label, axis), weight, smoothing, reduction)
    elif smoothing:
        rows = _row_labels(name, input, label, axis)
        counts = rows != ignore_index
        hot = cast(one_hot(where(counts, rows, 0), x._data.shape[-1]), x.dtype)
        loss = _soft_losses(log_softmax(x) if use_softmax else log(x), hot, weight, smoothing, reduction, counts)
    else:
        rows = _row_labels(name, input, label, axis)
        if use_softmax:
            loss = _cross_entropy_with_softmax(x, rows, ignore=ignore_index)
        else:
            # Only the labelled probability meets the logarithm, since the others may be 0.
            loss = -log(where(rows == ignore_index, 1.0, -_nll_loss(x, rows, ignore=ignore_index)))
        loss = _by_class(name, loss, rows, weight, ignore_index, reduction)
    return unsqueeze(loss, axis) if reduction == "none" and (label.ndim == input.ndim or smoothing) else loss


def softmax_with_cross_entropy(
    logits: Tensor,
    label: Tensor,
    soft_label: bool = False,
    ignore_index: int = -100,
    numeric_stable_mode: bool = True,
    return_softmax: bool = False,
    axis: int = -1,
) -> Any:
    """Each row's loss, with the axis of the classes kept at size 1. It is stable in either mode."""
    label = unsqueeze(label, axis) if label.ndim < logits.ndim else label
    losses = cross_entropy(logits, label, None, -100 if soft_label else ignore_index, "none", soft_label, axis)
    return (losses, softmax(logits, axis)) if return_softmax else losses


def label_smooth(
    label: Tensor, prior_dist: Tensor | None = None, epsilon: float = 0.1, name: str | None = None
) -> Tensor:
    """Moves a share `epsilon` of each one-hot row to `prior_dist`, or evenly to all classes."""
    if not 0 <= epsilon <= 1:
        raise ValueError(f"label_smooth: epsilon must be between 0 and 1, not {epsilon}")
    prior = 1 / arrays.fixed(label._data.shape[-1]) if prior_dist is None else detach(flatten(prior_dist))
    return label * (1 - epsilon) + prior * epsilon


def nll_loss(
    input: Tensor,
    label: Tensor,
    weight: Tensor | None = None,
    ignore_index: int = -100,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    """The classes are on axis 1."""
    rows = _row_labels("nll_loss", input, label, as_axis(1, input.ndim))
    require_vectors("nll_loss", input, input._data.shape[1], weight)
    losses = _nll_loss(_classes_last(input, 1), rows, ignore=ignore_index)
    return _by_class("nll_loss", losses, rows, None if weight is None else detach(weight), ignore_index, reduction)


def mse_loss(input: Tensor, label: Tensor, reduction: str = "mean", name: str | None = None) -> Tensor:
    return reduced("mse_loss", square(input - label), reduction)


def square_error_cost(input: Tensor, label: Tensor) -> Tensor:
    return square(input - label)


def l1_loss(input: Tensor, label: Tensor, reduction: str = "mean", name: str | None = None) -> Tensor:
    return reduced("l1_loss", abs(input - label), reduction)


def smooth_l1_loss(
    input: Tensor,
    label: Tensor,
    reduction: str = "mean",
    delta: float = 1.0,
    is_huber: bool = True,
    name: str | None = None,
) -> Tensor:
    _require_alike("smooth_l1_loss", input, label)
    gap = abs(input - label)
    losses = where(gap <= delta, gap * gap * 0.5, (gap - 0.5 * delta) * delta)
    return reduced("smooth_l1_loss", losses if is_huber else losses / delta if delta else gap, reduction)


@primitive
def _bce_loss(x: Array, label: Array) -> Array:
    arrays.check((x >= 0) & (x <= 1), ValueError, "the input must hold probabilities, between 0 and 1")
    yes, no = np.maximum(np.log(x), -100), np.maximum(np.log1p(-x), -100)
    return (label - 1) * no - label * yes


_bce_loss.gradient(x=lambda grad, x, label: grad * (x - label) / np.maximum(x * (1 - x), 1e-12))


def binary_cross_entropy(
    input: Tensor, label: Tensor, weight: Tensor | None = None, reduction: str = "mean", name: str | None = None
) -> Tensor:
    _require_alike("binary_cross_entropy", input, label)
    losses = _bce_loss(input, label)
    return reduced("binary_cross_entropy", losses if weight is None else losses * weight, reduction)


def binary_cross_entropy_with_logits(
    logit: Tensor,
    label: Tensor,
    weight: Tensor | None = None,
    reduction: str = "mean",
    pos_weight: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    _require_alike("binary_cross_entropy_with_logits", logit, label)
    label = detach(label)
    positive = label if pos_weight is None else detach(label * pos_weight)
    losses = (label - 1) * log_sigmoid(-logit) - positive * log_sigmoid(logit)
    return reduced("binary_cross_entropy_with_logits", losses if weight is None else losses * weight, reduction)


def kl_div(
    input: Tensor, label: Tensor, reduction: str = "mean", log_target: bool = False, name: str | None = None
) -> Tensor:
    _require_alike("kl_div", input, label)
    label = detach(label)
    if log_target:
        losses = exp(label) * (label - input)
    else:
        losses = where(label > 0, label * (log(where(label > 0, label, 1.0)) - input), 0.0)
    if reduction == "batchmean":
        return sum(losses) / cast(shape(input)[0], input.dtype)
    return reduced("kl_div", losses, reduction)
