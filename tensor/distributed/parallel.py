"""`DataParallel`: one copy of a model on each rank, kept equal by averaging the gradients.

While the wrapped layer runs, its parameters stand on the tape as the results of one op that changes nothing. That op is
older than all their uses, so `backward` reaches it once, with every gradient complete, and averages them in one
exchange. Being an ordinary op, it is part of a compiled step's graph too.
"""

import contextlib
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from tensor.core import Tensor, arrays
from tensor.core.arrays import Array
from tensor.core.mode import is_grad_enabled
from tensor.distributed import transfers
from tensor.distributed.collectives import ReduceOp, all_reduce, broadcast
from tensor.distributed.groups import Group, get_group, get_rank, get_world_size, number
from tensor.nn.layer import Layer
from tensor.ops.arguments import refuse
from tensor.ops.define import direct, primitive


@primitive
def _replicated(*xs: Array, group: int) -> list[Array]:
    return list(xs)


def _averaged(grad: list[Array], group: int) -> list[Array]:
    flat = np.concatenate([each.reshape(-1) for each in grad])
    mean = arrays.in_numpy(
        transfers.reduced, flat, ReduceOp.AVG, group, dtype=flat.dtype, shape=flat.shape, ordered=True
    )
    pieces, start = [], 0
    for each in grad:
        stop = start + math.prod(each.shape)
        pieces.append(mean[start:stop].reshape(each.shape))
        start = stop
    return pieces


_replicated.gradient(xs=_averaged)


@direct
def _attach(parameters: Sequence[Tensor], group: int) -> None:
    for parameter, result in zip(parameters, _replicated(*parameters, group=arrays.fixed(group))):
        parameter._node = result._node


@direct
def _release(parameters: Sequence[Tensor]) -> None:
    for parameter in parameters:
        parameter._node = None


class DataParallel(Layer):
    """Starts every rank from the first rank's state, and makes `backward` give the mean of the ranks' gradients.

    The buffer sizes change no result, and unused parameters are always allowed: their gradient counts as zeros.
    """

    def __init__(
        self,
        layers: Layer,
        strategy: None = None,
        comm_buffer_size: int = 25,
        last_comm_buffer_size: float = 1,
        find_unused_parameters: bool = False,
        group: Group | None = None,
    ) -> None:
        if not isinstance(layers, Layer):
            raise TypeError(f"DataParallel needs a Layer, not a {type(layers).__name__}")
        refuse("DataParallel", "strategy", strategy is not None)
        super().__init__()
        self._layers, self.group = layers, group
        self._is_shared = get_rank(group) >= 0 and get_world_size(group) > 1
        self._syncs, self._has_local_gradients = True, False
        if self._is_shared:
            for value in layers.state_dict().values():
                broadcast(value, get_group(number(group)).ranks[0], group)

    @property
    def _deployed(self) -> Layer:
        """What `jit.save` and `onnx.export` write."""
        return self._layers

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        if not self._is_shared or not is_grad_enabled():
            return self._layers(*inputs, **kwargs)
        if not self._syncs:
            self._has_local_gradients = True
            return self._layers(*inputs, **kwargs)
        parameters = [each for each in self._layers.parameters() if not each.stop_gradient]
        if self._has_local_gradients:
            self._average_gradients(parameters)
        _attach(parameters, number(self.group))
        try:
            return self._layers(*inputs, **kwargs)
        finally:
            _release(parameters)

    def _average_gradients(self, parameters: Sequence[Tensor]) -> None:
        self._has_local_gradients = False
        for each in parameters:
            if each.grad is None:
                each.grad = each._zeros()
            all_reduce(each.grad, ReduceOp.AVG, self.group)

    @contextlib.contextmanager
    def no_sync(self) -> Iterator[None]:
        """Inside, gradients accumulate on each rank alone. The next forward outside it averages them."""
        outer, self._syncs = self._syncs, False
        try:
            yield
        finally:
            self._syncs = outer

    def state_dict(self, *args: Any, **kwargs: Any) -> dict[str, Tensor]:
        """Has the wrapped layer's keys, so a checkpoint loads with or without the wrapper."""
        return self._layers.state_dict(*args, **kwargs)
