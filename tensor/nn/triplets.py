"""The triplet losses. They are not in `ops/`, since the tracer must follow the distance function that they call."""

from collections.abc import Callable

from tensor.core import Tensor
from tensor.ops.elementwise import minimum
from tensor.ops.network.activations import relu
from tensor.ops.network.distances import pairwise_distance
from tensor.ops.network.losses import reduced


def triplet_margin_with_distance_loss(
    input: Tensor,
    positive: Tensor,
    negative: Tensor,
    distance_function: Callable[[Tensor, Tensor], Tensor] | None = None,
    margin: float = 1.0,
    swap: bool = False,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    """With `swap`, the negative's distance is that from the nearer of the other two."""
    if margin < 0:
        raise ValueError(f"triplet_margin_loss: margin must not be negative, but is {margin}")
    distance = distance_function or pairwise_distance
    far = minimum(distance(input, negative), distance(positive, negative)) if swap else distance(input, negative)
    return reduced("triplet_margin_loss", relu(distance(input, positive) - far + margin), reduction)


def triplet_margin_loss(
    input: Tensor,
    positive: Tensor,
    negative: Tensor,
    margin: float = 1.0,
    p: float = 2,
    epsilon: float = 1e-6,
    swap: bool = False,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    return triplet_margin_with_distance_loss(
        input, positive, negative, lambda x, y: pairwise_distance(x, y, p, epsilon), margin, swap, reduction
    )
