"""Distances between vectors."""

from tensor.core import Tensor
from tensor.ops.elementwise import clip, sqrt
from tensor.ops.reduction import sum, vector_norm


def cosine_similarity(x1: Tensor, x2: Tensor, axis: int = 1, eps: float = 1e-8) -> Tensor:
    """The product of the norms counts as at least `eps`."""
    if x1._data.shape != x2._data.shape:
        x1, x2 = x1 + 0 * x2.detach(), x2 + 0 * x1.detach()  # A norm must count the elements that broadcasting repeats.
    return sum(x1 * x2, axis) / sqrt(clip(sum(x1 * x1, axis) * sum(x2 * x2, axis), eps * eps))


def pairwise_distance(
    x: Tensor, y: Tensor, p: float = 2.0, epsilon: float = 1e-6, keepdim: bool = False, name: str | None = None
) -> Tensor:
    """Returns the `p`-norm of `x - y` along the last axis. `epsilon` is added to each difference."""
    return vector_norm(x - y + epsilon, p, -1, keepdim)
