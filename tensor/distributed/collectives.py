"""Paddle's collectives. Each has finished when it returns, passes no gradient, and can be part of a compiled graph."""

import pickle
from collections.abc import Sequence
from typing import Any

import numpy as np

from sot import skip
from tensor.core import Tensor, arrays, describe
from tensor.core.arrays import Array
from tensor.distributed import transfers
from tensor.distributed.groups import Group, agree, get_group, get_rank, get_world_size, number
from tensor.ops.define import direct, primitive
from tensor.ops.shape import stack, unbind
from tensor.ops.writes import overwrite


class ReduceOp:
    SUM, MAX, MIN, PROD, AVG = range(5)


class Task:
    """What a collective returns. There is nothing left to wait for, whatever `sync_op` said."""

    def wait(self) -> bool:
        return True

    def is_completed(self) -> bool:
        return True


_DONE = Task()


@primitive
def _collective(x: Array, *, transfer: Any, options: tuple[int, ...], leading: tuple[int, ...]) -> Array:
    return arrays.in_numpy(transfer, x, *options, dtype=x.dtype, shape=(*leading, *x.shape), ordered=True)


@direct
def _moved(name: str, transfer: str, x: Tensor, *options: int) -> Tensor:
    """Applies the function of that name in `transfers`."""
    if not isinstance(x, Tensor):
        raise TypeError(f"{name} needs a tensor, not a {describe(x)}")
    options = tuple(map(arrays.fixed, options))
    leading = (get_group(options[-1]).nranks,) if transfer == "gathered" else ()
    return _collective(x, transfer=getattr(transfers, transfer), options=options, leading=leading)


@direct
def _root(name: str, rank: int, id: int) -> int:
    group = get_group(arrays.fixed(id))
    place = group.get_group_rank(arrays.fixed(rank))
    if place < 0:
        raise ValueError(f"{name}: rank {rank} is not among the ranks {group.ranks}")
    return place


def _reduced(name: str, x: Tensor, op: int, group: Group | None) -> Tensor:
    if op not in (0, 1, 2, 3, 4):
        raise ValueError(f"{name}: op must be one of ReduceOp's, not {op!r}")
    if op == ReduceOp.AVG and not x.is_floating_point():
        raise TypeError(f"{name}: ReduceOp.AVG needs floats, not a {describe(x)}")
    return _moved(name, "reduced", x, op, number(group))


def _one_each(name: str, tensors: Sequence[Tensor] | None, group: Group | None, like: Tensor | None = None) -> Tensor:
    if tensors is None or len(tensors) != get_world_size(group):
        raise ValueError(f"{name} needs a list with one tensor for each of the {get_world_size(group)} ranks")
    if like is not None and (like.shape != tensors[0].shape or like.dtype != tensors[0].dtype):
        raise ValueError(f"{name}: a {describe(like)} cannot receive a {describe(tensors[0])}")
    return stack(tensors)


def all_reduce(tensor: Tensor, op: int = ReduceOp.SUM, group: Group | None = None, sync_op: bool = True) -> Task:
    """Replaces the tensor's elements by the combination of every rank's."""
    if get_rank(group) >= 0:
        overwrite(tensor, _reduced("all_reduce", tensor, op, group))
    return _DONE


def reduce(tensor: Tensor, dst: int, op: int = ReduceOp.SUM, group: Group | None = None, sync_op: bool = True) -> Task:
    """`all_reduce`, but only rank `dst` gets the result."""
    if get_rank(group) >= 0:
        root, result = _root("reduce", dst, number(group)), _reduced("reduce", tensor, op, group)
        if get_rank(group) == root:
            overwrite(tensor, result)
    return _DONE


def reduce_scatter(
    tensor: Tensor,
    tensor_list: Sequence[Tensor],
    op: int = ReduceOp.SUM,
    group: Group | None = None,
    sync_op: bool = True,
) -> Task:
    """Rank `i` gets the combination of every rank's `tensor_list[i]`."""
    if get_rank(group) >= 0:
        rows = _one_each("reduce_scatter", tensor_list, group, tensor)
        overwrite(tensor, _reduced("reduce_scatter", rows, op, group)[get_rank(group)])
    return _DONE


def broadcast(tensor: Tensor, src: int, group: Group | None = None, sync_op: bool = True) -> Task:
    if get_rank(group) >= 0:
        root = _root("broadcast", src, number(group))
        overwrite(tensor, _moved("broadcast", "broadcast", tensor, root, number(group)))
    return _DONE


def all_gather(tensor_list: list[Tensor], tensor: Tensor, group: Group | None = None, sync_op: bool = True) -> Task:
    """Replaces the list's items by every rank's tensor."""
    if get_rank(group) >= 0:
        tensor_list[:] = unbind(_moved("all_gather", "gathered", tensor, number(group)))
    return _DONE


def gather(
    tensor: Tensor,
    gather_list: list[Tensor] | None = None,
    dst: int = 0,
    group: Group | None = None,
    sync_op: bool = True,
) -> Task:
    """`all_gather`, but only the list of rank `dst` is filled."""
    if get_rank(group) < 0:
        return _DONE
    found = gather_list if get_rank(group) == _root("gather", dst, number(group)) else []
    if found is None:
        raise ValueError(f"gather: rank {dst} needs a gather_list")
    return all_gather(found, tensor, group)


def scatter(
    tensor: Tensor,
    tensor_list: Sequence[Tensor] | None = None,
    src: int = 0,
    group: Group | None = None,
    sync_op: bool = True,
) -> Task:
    """Rank `i` gets `tensor_list[i]` of rank `src`."""
    if get_rank(group) >= 0:
        root = _root("scatter", src, number(group))
        given = tensor_list if get_rank(group) == root else [tensor] * get_world_size(group)
        rows = _moved("scatter", "transposed", _one_each("scatter", given, group, tensor), number(group))
        overwrite(tensor, rows[root])
    return _DONE


def alltoall(
    out_tensor_list: list[Tensor], in_tensor_list: Sequence[Tensor], group: Group | None = None, sync_op: bool = True
) -> Task:
    """Item `j` of rank `i`'s result is item `i` of rank `j`'s input."""
    if get_rank(group) >= 0:
        rows = _one_each("alltoall", in_tensor_list, group)
        out_tensor_list[:] = unbind(_moved("alltoall", "transposed", rows, number(group)))
    return _DONE


def _peer(name: str, rank: int, group: Group | None) -> int:
    if _root(name, rank, number(group)) == get_rank(group):
        raise ValueError(f"{name}: rank {rank} is this rank itself")
    return rank


def send(tensor: Tensor, dst: int = 0, group: Group | None = None, sync_op: bool = True) -> Task:
    """It may wait until rank `dst` calls `recv`, so it cannot be asynchronous."""
    if not sync_op:
        raise NotImplementedError("send: sync_op=False is not implemented")
    _moved("send", "passed", tensor, get_rank(), _peer("send", dst, group))
    return _DONE


def recv(tensor: Tensor, src: int = 0, group: Group | None = None, sync_op: bool = True) -> Task:
    if not sync_op:
        raise NotImplementedError("recv: sync_op=False is not implemented")
    overwrite(tensor, _moved("recv", "passed", tensor, _peer("recv", src, group), get_rank()))
    return _DONE


@skip
def barrier(group: Group | None = None) -> None:
    """Waits until every rank of the group has called it."""
    if get_rank(group) >= 0 and get_world_size(group) > 1:
        agree(get_group(number(group)), "barrier()")


@skip
def all_gather_object(object_list: list[Any], obj: Any, group: Group | None = None) -> None:
    """Replaces the list's items by every rank's object, which travels as a pickle."""
    if get_rank(group) >= 0:
        own = np.frombuffer(pickle.dumps(obj), np.uint8)
        longest = transfers.reduced(np.array(own.size), ReduceOp.MAX, number(group))
        rows = transfers.gathered(np.pad(own, (0, longest - own.size)), number(group))
        object_list[:] = [pickle.loads(row.tobytes()) for row in rows]  # Pickle ignores the padding.


@skip
def broadcast_object_list(object_list: list[Any], src: int, group: Group | None = None) -> None:
    if get_rank(group) >= 0:
        root = _root("broadcast_object_list", src, number(group))
        found: list[Any] = []
        all_gather_object(found, object_list if get_rank(group) == root else None, group)
        object_list[:] = found[root]
