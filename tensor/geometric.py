"""As in `paddle.geometric`: messages along the edges of a graph, gathered at its nodes."""

from typing import Any

from tensor.core import Tensor, describe, names
from tensor.ops import elementwise
from tensor.ops.arguments import as_int
from tensor.ops.creation import zeros
from tensor.ops.define import composite
from tensor.ops.indexing import gather
from tensor.ops.scattering import put_along_axis
from tensor.ops.shape import expand_as, reshape

__all__ = ["segment_max", "segment_mean", "segment_min", "segment_sum", "send_u_recv", "send_ue_recv", "send_uv"]

_REDUCTIONS = {"sum": "add", "mean": "mean", "max": "amax", "min": "amin"}
_MESSAGES = {
    "add": elementwise.add,
    "sub": elementwise.subtract,
    "mul": elementwise.multiply,
    "div": elementwise.divide,
}


def _received(messages: Tensor, targets: Tensor, reduce_op: str, count: Any) -> Tensor:
    """Returns a row for each of `count` nodes. One that gets no message is zeros."""
    if reduce_op not in _REDUCTIONS:
        raise ValueError(f"geometric: reduce_op must be one of {list(_REDUCTIONS)}, not {reduce_op!r}")
    if targets._data.shape != messages._data.shape[:1]:
        raise ValueError(f"geometric: a {describe(targets)} is not one index for each row of a {describe(messages)}")
    places = expand_as(reshape(targets, [-1] + [1] * (messages.ndim - 1)), messages)
    nodes = zeros([count, *messages._data.shape[1:]], messages.dtype)
    return put_along_axis(nodes, places, messages, 0, _REDUCTIONS[reduce_op], include_self=False)


def _message(x: Tensor, y: Tensor, message_op: str) -> Tensor:
    """Combines two rows for each edge. The rows are broadcast against each other."""
    if message_op not in _MESSAGES:
        raise ValueError(f"geometric: message_op must be one of {list(_MESSAGES)}, not {message_op!r}")
    rank = max(x.ndim, y.ndim)
    x, y = (reshape(each, [0, *[1] * (rank - each.ndim), *each._data.shape[1:]]) for each in (x, y))
    return _MESSAGES[message_op](x, y)


def _node_count(x: Tensor, out_size: Any) -> Any:
    return x._data.shape[0] if out_size is None or as_int(out_size) <= 0 else as_int(out_size)


@composite
def send_u_recv(
    x: Tensor,
    src_index: Tensor,
    dst_index: Tensor,
    reduce_op: str = "sum",
    out_size: Any = None,
    name: str | None = None,
) -> Tensor:
    return _received(gather(x, src_index), dst_index, reduce_op, _node_count(x, out_size))


@composite
def send_ue_recv(
    x: Tensor,
    y: Tensor,
    src_index: Tensor,
    dst_index: Tensor,
    message_op: str = "add",
    reduce_op: str = "sum",
    out_size: Any = None,
    name: str | None = None,
) -> Tensor:
    """Each message combines its source's row of `x` with its edge's row of `y`."""
    return _received(_message(gather(x, src_index), y, message_op), dst_index, reduce_op, _node_count(x, out_size))


@composite
def send_uv(
    x: Tensor, y: Tensor, src_index: Tensor, dst_index: Tensor, message_op: str = "add", name: str | None = None
) -> Tensor:
    """Returns a row for each edge, which combines its source's row of `x` with its target's row of `y`."""
    return _message(gather(x, src_index), gather(y, dst_index), message_op)


@composite
def _segments(data: Tensor, segment_ids: Tensor, reduce_op: str) -> Tensor:
    return _received(data, segment_ids, reduce_op, segment_ids.max() + 1)


def segment_sum(data: Tensor, segment_ids: Tensor, name: str | None = None) -> Tensor:
    return _segments(data, segment_ids, "sum")


def segment_mean(data: Tensor, segment_ids: Tensor, name: str | None = None) -> Tensor:
    return _segments(data, segment_ids, "mean")


def segment_max(data: Tensor, segment_ids: Tensor, name: str | None = None) -> Tensor:
    return _segments(data, segment_ids, "max")


def segment_min(data: Tensor, segment_ids: Tensor, name: str | None = None) -> Tensor:
    return _segments(data, segment_ids, "min")


__getattr__ = names.fallback(__name__)
