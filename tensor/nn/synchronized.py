"""A batch norm over the batches of all ranks. `SyncBatchNorm` imports it, so that `nn` loads without `distributed`."""

import math
from typing import Any

from tensor.core import Tensor, arrays
from tensor.core.arrays import Array
from tensor.distributed import ReduceOp, get_world_size, is_initialized, transfers
from tensor.ops.creation import detach
from tensor.ops.define import direct, primitive
from tensor.ops.elementwise import rsqrt, square
from tensor.ops.network.arguments import channel_shape, channels_last, require_vectors
from tensor.ops.network.norms import affine
from tensor.ops.reduction import sum
from tensor.ops.shape import flatten
from tensor.ops.writes import overwrite

_WORLD = 0  # The number of the group of all ranks.


def _added_up(x: Array) -> Array:
    return arrays.in_numpy(transfers.reduced, x, ReduceOp.SUM, _WORLD, dtype=x.dtype, shape=x.shape, ordered=True)


@primitive
def _sum_over_ranks(x: Array) -> Array:
    return _added_up(x)


_sum_over_ranks.gradient(x=lambda grad: _added_up(grad))


@primitive
def _count_over_ranks(x: Array, *, axes: tuple[int, ...]) -> Array:
    """The ranks' batches may differ in size."""
    return _added_up(arrays.full((1,), math.prod([x.shape[axis] for axis in axes]), x.dtype))


@direct
def _batch_norm(x: Tensor, statistics: Any, scaling: Any, momentum: float, epsilon: float, data_format: str) -> Tensor:
    is_last = channels_last(data_format)
    channels = x.ndim - 1 if is_last else 1
    require_vectors("SyncBatchNorm", x, x._data.shape[channels], *statistics, *scaling)
    axes = tuple([axis for axis in range(x.ndim) if axis != channels])
    count = _count_over_ranks(x, axes=axes)
    mean = _sum_over_ranks(sum(x, axes, keepdim=True)) / count
    centered = x - mean
    variance = _sum_over_ranks(sum(square(centered), axes, keepdim=True)) / count
    for running, latest in zip(statistics, (mean, variance)):
        overwrite(running, running * momentum + flatten(detach(latest)) * (1 - momentum))
    weight, bias = scaling
    return affine(centered * rsqrt(variance + epsilon), weight, bias, channel_shape(x.ndim, is_last))


def across_ranks(layer: Any, x: Tensor) -> Tensor | None:
    """The layer's output in training, or None if this process trains alone."""
    if not is_initialized() or get_world_size() == 1:
        return None
    options = layer._momentum, layer._epsilon, layer._data_format
    return _batch_norm(x, (layer._mean, layer._variance), (layer.weight, layer.bias), *options)
