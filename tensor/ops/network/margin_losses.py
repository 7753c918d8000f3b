"""Losses that ask for a margin between scores or between distances."""

from tensor.core import Tensor
from tensor.ops.creation import detach
from tensor.ops.define import signature
from tensor.ops.elementwise import sqrt, square
from tensor.ops.indexing import take_along_axis
from tensor.ops.network.activations import log_sigmoid, relu
from tensor.ops.network.arguments import positions, require_same_shape
from tensor.ops.network.common import one_hot
from tensor.ops.network.losses import cross_entropy, reduced
from tensor.ops.operands import cast, require_integers
from tensor.ops.products import matmul
from tensor.ops.reduction import any, cumsum, mean, sum
from tensor.ops.search import where
from tensor.ops.shape import flatten, unsqueeze


def margin_ranking_loss(
    input: Tensor, other: Tensor, label: Tensor, margin: float = 0.0, reduction: str = "mean", name: str | None = None
) -> Tensor:
    """A label of 1 asks that `input` be the greater, and -1 that `other` be."""
    return reduced("margin_ranking_loss", relu((other - input) * label + margin), reduction)


def hinge_embedding_loss(
    input: Tensor, label: Tensor, margin: float = 1.0, reduction: str = "mean", name: str | None = None
) -> Tensor:
    losses = where(label == 1, input, 0.0) + where(label == -1, relu(margin - input), 0.0)
    return reduced("hinge_embedding_loss", losses, reduction)


def cosine_embedding_loss(
    input1: Tensor, input2: Tensor, label: Tensor, margin: float = 0, reduction: str = "mean", name: str | None = None
) -> Tensor:
    require_same_shape("cosine_embedding_loss", input1, input2)
    squares = (sum(square(input1), -1) + 1e-11) * (sum(square(input2), -1) + 1e-11)
    cosine = sum(input1 * input2, -1) / sqrt(squares)
    losses = where(label == 1, 1 - cosine, 0.0) + where(label == -1, relu(cosine - margin), 0.0)
    return reduced("cosine_embedding_loss", losses, reduction)


def soft_margin_loss(input: Tensor, label: Tensor, reduction: str = "mean", name: str | None = None) -> Tensor:
    require_same_shape("soft_margin_loss", input, label)
    return reduced("soft_margin_loss", -log_sigmoid(input * cast(label, input.dtype)), reduction)


def multi_label_soft_margin_loss(
    input: Tensor, label: Tensor, weight: Tensor | None = None, reduction: str = "mean", name: str | None = None
) -> Tensor:
    require_same_shape("multi_label_soft_margin_loss", input, label)
    label = cast(label, input.dtype)
    losses = (label - 1) * log_sigmoid(-input) - label * log_sigmoid(input)
    return reduced("multi_label_soft_margin_loss", mean(losses if weight is None else losses * weight, -1), reduction)


def multi_margin_loss(
    input: Tensor,
    label: Tensor,
    p: int = 1,
    margin: float = 1.0,
    weight: Tensor | None = None,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    require_integers("multi_margin_loss", input, label)
    if input.ndim != 2 or label.size != input._data.shape[0]:
        raise ValueError(f"{signature('multi_margin_loss', (input, label))}: there must be one label for each row")
    label = flatten(label)
    is_wrong = one_hot(label, input._data.shape[1]) == 0
    gaps = relu(margin - take_along_axis(input, unsqueeze(label, 1), 1) + input) ** p
    losses = mean(where(is_wrong, gaps, 0.0), 1)
    return reduced("multi_margin_loss", losses if weight is None else losses * weight[label], reduction)


def multi_label_margin_loss(input: Tensor, label: Tensor, reduction: str = "mean", name: str | None = None) -> Tensor:
    """A row of `label` lists that sample's classes, up to the first -1."""
    require_integers("multi_label_margin_loss", input, label)
    require_same_shape("multi_label_margin_loss", input, label)
    is_listed = cumsum(cast(label < 0, "int64"), -1) == 0
    classes = cast(where(is_listed, label, 0), "int64")
    is_target = any(unsqueeze(is_listed, -1) & (unsqueeze(classes, -1) == positions(input, axis=-1)), -2)
    gaps = relu(1 - unsqueeze(take_along_axis(input, classes, -1), -1) + unsqueeze(input, -2))
    counted = where(unsqueeze(is_listed, -1) & ~unsqueeze(is_target, -2), gaps, 0.0)
    return reduced("multi_label_margin_loss", mean(sum(counted, -2), -1), reduction)


def npair_loss(anchor: Tensor, positive: Tensor, labels: Tensor, l2_reg: float = 0.002) -> Tensor:
    labels = flatten(detach(labels))
    alike = cast(unsqueeze(labels, 1) == labels, anchor.dtype)
    alike = alike / sum(alike, 1, keepdim=True)
    losses = cross_entropy(matmul(anchor, positive, transpose_y=True), alike, reduction="none", soft_label=True)
    size = mean(sum(square(anchor), 1)) + mean(sum(square(positive), 1))
    return mean(sum(alike * losses, 0)) + size * (0.25 * l2_reg)
