"""Connectionist temporal classification: the loss of a label sequence whose timing is unknown.

The labels [a, b] become the states [blank, a, blank, b, blank]. At each step a path stays, moves on by one state, or
skips a blank between two different labels. The loss is minus the logarithm of the total probability of all paths.
"""

import numpy as np

from tensor.core import Tensor, arrays
from tensor.core.arrays import Array
from tensor.ops.define import primitive, signature
from tensor.ops.network.activations import log_softmax
from tensor.ops.network.losses import reduced
from tensor.ops.operands import cast, require_integers


def _arrivals(scores: Array, states: Array) -> Array:
    """For each step and state, the log-probability of all paths that lead there, without that step's own score."""
    may_skip = states[2:] != states[:-2]
    totals = np.full(scores.shape, -np.inf)
    totals[0, :2] = 0
    for step in range(1, len(scores)):
        last, now = totals[step - 1] + scores[step - 1], totals[step]
        now[:] = last
        now[1:] = np.logaddexp(now[1:], last[:-1])
        now[2:] = np.logaddexp(now[2:], np.where(may_skip, last[:-2], -np.inf))
    return totals


def _aligned(scores: Array, labels: Array, steps: Array, lengths: Array, blank: int, zero_infinity: bool) -> Array:
    """The gradient of each loss, [steps, batch, classes], followed by one more step that holds the losses."""
    result = np.zeros((len(scores) + 1, *scores.shape[1:]), scores.dtype)
    for sample, (count, length) in enumerate(zip(steps, lengths)):
        states = np.full(2 * length + 1, blank)
        states[1::2] = labels[sample, :length]
        own = scores[:count, sample][:, states]
        with np.errstate(all="ignore"):
            through = _arrivals(own, states) + own + _arrivals(own[::-1, ::-1], states[::-1])[::-1, ::-1]
            total = np.logaddexp.reduce(through[0])
        if total > -np.inf:
            np.subtract.at(result[:count, sample].T, states, np.exp(through - total).T)
        if total != -np.inf or not zero_infinity:
            result[-1, sample] = -total
    return result


@primitive
def _ctc_loss(
    scores: Array, labels: Array, steps: Array, lengths: Array, *, blank: int, by_time: bool, zero_infinity: bool
) -> tuple[Array, Array]:
    longest, batch, classes = scores.shape
    arrays.check((steps > 0) & (steps <= longest), ValueError, f"input_lengths must be from 1 to {longest}")
    arrays.check((lengths >= 0) & (lengths <= labels.shape[1]), ValueError, "label_lengths must fit the labels")
    is_padding = arrays.arange(labels.shape[1]) >= lengths[:, None]
    arrays.check(is_padding | ((labels >= 0) & (labels < classes)), ValueError, f"labels must be below {classes}")
    operands = scores, labels, steps, lengths, blank, zero_infinity
    both = arrays.in_numpy(_aligned, *operands, dtype=scores.dtype, shape=(longest + 1, batch, classes))
    return both[-1, :, 0].copy(), both[:-1] / steps[:, None].astype(scores.dtype) if by_time else both[:-1]


_ctc_loss.gradient(scores=lambda grad, saved: saved[0] * grad[:, None])


def ctc_loss(
    log_probs: Tensor,
    labels: Tensor,
    input_lengths: Tensor,
    label_lengths: Tensor,
    blank: int = 0,
    reduction: str = "mean",
    norm_by_times: bool = False,
    zero_infinity: bool = False,
) -> Tensor:
    """As in Paddle, `log_probs`, of [steps, batch, classes], goes through a softmax first.

    The mean is of the losses divided by their label lengths. `norm_by_times` divides only the gradient by the steps.
    """
    operands = log_probs, labels, input_lengths, label_lengths
    for each in operands[1:]:
        require_integers("ctc_loss", log_probs, each)
    ranks = [each.ndim for each in operands]
    if ranks != [3, 2, 1, 1] or any(each._data.shape[0] != log_probs._data.shape[1] for each in operands[1:]):
        raise ValueError(f"{signature('ctc_loss', operands)}: the shapes must be [t, n, classes], [n, l], [n] and [n]")
    if not 0 <= blank < log_probs._data.shape[2]:
        raise ValueError(f"ctc_loss: blank={blank} is not one of the classes")
    options = {"blank": arrays.fixed(blank), "by_time": bool(norm_by_times), "zero_infinity": bool(zero_infinity)}
    losses = _ctc_loss(log_softmax(log_probs), *operands[1:], **options)
    return reduced("ctc_loss", losses / cast(label_lengths, losses.dtype) if reduction == "mean" else losses, reduction)
